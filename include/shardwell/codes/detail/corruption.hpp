#pragma once

// Finding wrong blocks from the parity alone.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/codes/detail/berlekamp_massey.hpp"
#include "shardwell/codes/detail/block_checks.hpp"
#include "shardwell/codes/detail/dependent_set.hpp"
#include "shardwell/codes/detail/engine.hpp"
#include "shardwell/codes/detail/words.hpp"

namespace shardwell::detail {

/// Scans a stripe with the SIMD kernels until a word breaks a parity check. It decodes that word to
/// find the wrong blocks, excludes them from the checks, and continues. So only a few words need
/// the slow decoder.
class CorruptionSearch {
 public:
  /// The caller keeps `engine` and `blocks` alive. The blocks in `lost` are not read.
  CorruptionSearch(const Engine& engine, std::span<const Block> blocks, BlockIndices lost)
      : engine_{&engine}, blocks_{blocks}, lost_{engine.distinct(lost)}, checks_{engine.checks()} {
    check_count(blocks.size(), engine.n(), "blocks");
    for (const std::size_t block : lost_) checks_.remove(block);
    if (checks_.unused_count() == 0) {
      throw Unrecoverable{join({"cannot verify this stripe: without ", name_blocks(lost_),
                                ", no parity is left over to check the others with"})};
    }
    present_ = engine.all_except(lost_);
    size_bytes_ = blocks[present_[0]].size();
    check_whole_words(size_bytes_, engine.word_bytes());
    for (const std::size_t block : present_) check_length(blocks[block], size_bytes_);
  }

  [[nodiscard]] bool is_consistent() const { return !first_mismatch(checks_, 0); }

  /// Returns the wrong blocks in ascending order. Throws Unrecoverable if there are more than the
  /// code's distance allows it to locate.
  [[nodiscard]] std::vector<std::size_t> locate() const {
    ParityChecks rest = checks_;
    std::vector<std::size_t> wrong;
    for (auto at = first_mismatch(rest, 0); at; at = first_mismatch(rest, at->byte)) {
      const std::size_t distance = engine_->distance().at_least;
      const std::size_t limit = distance > lost_.size() ? (distance - lost_.size() - 1) / 2 : 0;
      const std::size_t known = wrong.size();
      for (const std::size_t block : wrong_in_word(*at, limit)) {
        if (rest.remove(block)) wrong.push_back(block);
      }
      if (wrong.size() == known || wrong.size() > limit) {
        throw Unrecoverable{
            join({"this stripe is corrupt near byte ", at->byte, ", and code ",
                  quote(engine_->spec()), " can locate at most ", limit, " wrong blocks with ",
                  lost_.size(), " lost. If you know which, repair them as lost"})};
      }
    }
    return engine_->distinct(wrong);
  }

 private:
  static constexpr std::size_t kTileBytes = 4096;
  static constexpr std::uint64_t kLocateSteps = std::uint64_t{1} << 30U;

  /// The unused equations over the present blocks, and `spare` columns of zeros.
  [[nodiscard]] gf::Matrix equations(const ParityChecks& checks, std::size_t spare) const {
    gf::Matrix rows(checks.unused_count(), present_.size() + spare);
    for (std::size_t r = 0; r < rows.rows(); ++r) {
      for (std::size_t i = 0; i < present_.size(); ++i) rows(r, i) = checks.unused(r)[present_[i]];
    }
    return rows;
  }

  /// Returns a word at which one of `checks` fails, or nothing. The scan goes tile by tile, starts
  /// with the tile that holds byte `from`, and stops in the first tile with a failure.
  [[nodiscard]] std::optional<WordPosition> first_mismatch(const ParityChecks& checks,
                                                           std::size_t from) const {
    const gf::RegionMap map = engine_->arithmetic().compile(equations(checks, 0));
    const std::size_t tile_bytes = std::min(kTileBytes, size_bytes_);
    Buffer sums(checks.unused_count() * tile_bytes);
    std::vector<Block> in(present_.size());
    std::vector<MutableBlock> out(checks.unused_count());
    for (std::size_t start = from - from % kTileBytes; start < size_bytes_; start += kTileBytes) {
      const std::size_t size = std::min(kTileBytes, size_bytes_ - start);
      for (std::size_t i = 0; i < in.size(); ++i) in[i] = blocks_[present_[i]].subspan(start, size);
      for (std::size_t r = 0; r < out.size(); ++r) out[r] = {&sums[r * size], size};
      map.apply(in, out);
      if (sums[0] == std::byte{} &&
          std::memcmp(sums.data(), sums.data() + 1, out.size() * size - 1) == 0) {
        continue;
      }
      std::size_t at = 0;
      while (sums[at] == std::byte{}) ++at;
      return WordPosition{start + at % size, (sums[at] & std::byte{15}) == std::byte{} ? 4U : 0U};
    }
    return std::nullopt;
  }

  /// Returns at most `limit` blocks whose words at `at` explain the failed checks, or an empty
  /// list.
  [[nodiscard]] std::vector<std::size_t> wrong_in_word(WordPosition at, std::size_t limit) const {
    std::vector<std::uint32_t> words(engine_->n());
    for (const std::size_t block : present_)
      words[block] = read_word(engine_->field(), blocks_[block], at);
    const Arithmetic& field = engine_->arithmetic();
    if (const WeightedPoints code = engine_->weighted_points(); !code.points.empty()) {
      return locate_errors(field, code, words, lost_, limit);
    }
    // The syndrome becomes one more column. The blocks that it depends on are the wrong ones.
    gf::Matrix rows = equations(checks_, 1);
    for (std::size_t r = 0; r < rows.rows(); ++r) {
      for (std::size_t i = 0; i < present_.size(); ++i) {
        rows(r, present_.size()) ^= field.mul(rows(r, i), words[present_[i]]);
      }
    }
    ParityChecks extended{std::move(rows), field};
    extended.remove(present_.size());
    const DependentSetSearch search{extended, first_combination(present_.size()), limit,
                                    kLocateSteps};
    if (search.gave_up()) {
      throw Unrecoverable{
          join({"this stripe has more than ", search.cleared(),
                " wrong blocks, which is too many to search for in a code this wide"})};
    }
    std::vector<std::size_t> wrong = search.found();
    for (std::size_t& block : wrong) block = present_[block];
    return wrong;
  }

  const Engine* engine_;
  std::span<const Block> blocks_;
  std::vector<std::size_t> lost_;
  std::vector<std::size_t> present_;
  ParityChecks checks_;  // With the lost blocks removed.
  std::size_t size_bytes_ = 0;
};

}  // namespace shardwell::detail
