#pragma once

// Code, the class through which every erasure code encodes, repairs and verifies blocks.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/codes/algorithm.hpp"
#include "shardwell/codes/backend.hpp"
#include "shardwell/codes/block_indices.hpp"
#include "shardwell/codes/detail/block_checks.hpp"
#include "shardwell/codes/detail/engine.hpp"
#include "shardwell/codes/detail/parity_update.hpp"
#include "shardwell/codes/repair_plan.hpp"
#include "shardwell/codes/spec.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/hints.hpp"

namespace shardwell {

class RepairWorkspace;  // In repair_workspace.hpp.

/// An erasure code of any family. Blocks 0 to k-1 of a stripe are its data and the rest its parity.
///
/// A Code never changes, is cheap to copy, and is safe to use from many threads. The blocks of one
/// call have one length, a multiple of `word_bytes()`, at any alignment, and no block that is
/// written overlaps another. A call that breaks these rules throws InvalidArgument and writes
/// nothing.
class Code {
 public:
  /// Creates the code that `spec` names, such as "rs:10+4". Throws InvalidArgument for a bad spec,
  /// with a message that says what would be accepted.
  explicit Code(std::string_view spec) : Code{*parse_spec(spec)} {}
  /// Creates the code that `family` describes, and keeps no reference to `family`. Throws
  /// InvalidArgument if its field needs a backend to be given, or is too small for the code.
  explicit Code(const Family& family) : Code{family, Algorithm::kAuto} {}

  /// Encodes and repairs with `algorithm` alone. Throws InvalidArgument if it cannot compute the
  /// code.
  Code(std::string_view spec, Algorithm algorithm) : Code{*parse_spec(spec), algorithm} {}
  Code(const Family& family, Algorithm algorithm)
      : Code{family, detail::default_arithmetic(family.field()), algorithm} {}

  /// Computes with a copy of `backend`, a gf::Field or a gf::AnyField, instead of the SIMD default.
  /// The bytes produced are the same: InvalidArgument is thrown for a backend whose field is not
  /// the spec's, and for one of your own that fails a test of its operations. That test takes
  /// milliseconds, so reuse the Code.
  template <class Backend>
  Code(std::string_view spec, const Backend& backend) : Code{*parse_spec(spec), backend} {}
  template <class Backend>
  Code(const Family& family, const Backend& backend)
      : Code{family, detail::checked_arithmetic(family, backend), Algorithm::kAuto} {}

  /// The canonical spec, which parses back to the same code.
  [[nodiscard]] const std::string& spec() const noexcept { return engine_->spec(); }
  /// The number of data blocks in a stripe.
  [[nodiscard]] std::size_t k() const noexcept { return engine_->k(); }
  /// The number of parity blocks in a stripe.
  [[nodiscard]] std::size_t m() const noexcept { return engine_->m(); }
  /// The number of blocks in a stripe, k + m.
  [[nodiscard]] std::size_t n() const noexcept { return engine_->n(); }

  /// The code survives the loss of any `distance() - 1` blocks. If the family does not state its
  /// distance, the first call searches for a fraction of a second at most, so the result may be
  /// only a lower bound.
  [[nodiscard]] std::size_t distance() const;

  /// Whether some loss of `distance()` blocks is known to lose data.
  [[nodiscard]] bool distance_is_exact() const;

  /// The m rows of k coefficients under the identity in the generator matrix. Throws
  /// InvalidArgument if they are more than kMaxCoefficients.
  [[nodiscard]] const gf::Matrix& parity_matrix() const { return engine_->parity(); }

  /// How `encode_blocks` computes: Algorithm::kMatrix or Algorithm::kFft.
  [[nodiscard]] Algorithm algorithm() const noexcept { return engine_->algorithm(); }

  /// The field of the parity matrix. A flat XOR code reports GF(2^8), with coefficients 0 and 1.
  [[nodiscard]] const FieldSpec& field() const noexcept { return engine_->field(); }

  /// The number of equal parts that a block is cut into, so that a repair can read only some. It
  /// is 1 except for `less`, whose parity_matrix() has a row and a column for each sub-block.
  [[nodiscard]] std::size_t sub_blocks() const noexcept { return engine_->sub_blocks(); }

  /// Block lengths are multiples of this.
  [[nodiscard]] std::size_t word_bytes() const noexcept { return engine_->word_bytes(); }

  /// Computes the m parity blocks of k data blocks. Allocates nothing.
  void encode_blocks(std::span<const Block> data, std::span<const MutableBlock> parity) const {
    detail::check_count(data.size(), k(), "data blocks");
    detail::check_count(parity.size(), m(), "parity blocks");
    detail::check_blocks(data, parity, word_bytes());
    engine_->encode(data, parity);
  }

  /// Adds data block `index` to `parity`. From zeros, adding each data block once, in any order,
  /// gives the stripe's parity. A parity block that does not cover this one is not touched, and may
  /// be empty. Allocates nothing.
  SHARDWELL_ALWAYS_INLINE void accumulate_parity(std::size_t index, Block block,
                                                 std::span<const MutableBlock> parity) const {
    updater_->add(index, {&block, 1}, parity);
  }

  /// Updates `parity` for a change of data block `index` from `old_block` to `new_block`, without
  /// reading the other data blocks. The rules for `parity` are those of `accumulate_parity`.
  void update_parity(std::size_t index, Block old_block, Block new_block,
                     std::span<const MutableBlock> parity) const {
    const std::array<Block, 2> both{old_block, new_block};
    updater_->add(index, both, parity);
  }

  /// Whether the blocks that are not in `lost` determine all the data.
  [[nodiscard]] bool can_recover(BlockIndices lost) const { return unrecoverable(lost).empty(); }

  /// Returns the blocks in `lost` that cannot be rebuilt from the others, in ascending order.
  [[nodiscard]] std::vector<std::size_t> unrecoverable(BlockIndices lost) const;

  /// Returns the cheapest way to rebuild the blocks in `lost`. Throws Unrecoverable if there is
  /// none. The code caches its first 128 small plans that have no costs and no unavailable blocks,
  /// so asking for one of those again costs almost nothing.
  [[nodiscard]] RepairPlan plan_repair(BlockIndices lost, const RepairOptions& options = {}) const;

  /// Rebuilds the blocks in `lost` from the others of the n `blocks`, in place. Throws
  /// Unrecoverable, and writes nothing, if they do not determine them all.
  void repair_blocks(std::span<const MutableBlock> blocks, BlockIndices lost) const {
    rebuild(blocks, lost, {});
  }

  /// The same, but plans in `workspace` and so allocates nothing, even for a new pattern of losses.
  /// Throws InvalidArgument if the workspace was made for another code.
  inline void repair_blocks(std::span<const MutableBlock> blocks, BlockIndices lost,
                            RepairWorkspace& workspace) const;

  /// Blocks in `unavailable` are missing too, but are not wanted. They are neither read nor
  /// written, and may be empty.
  inline void repair_blocks(std::span<const MutableBlock> blocks, BlockIndices lost,
                            BlockIndices unavailable, RepairWorkspace& workspace) const;

  /// Rebuilds each block in `lost` that the others determine. Returns the rest, which it leaves
  /// as they were.
  [[nodiscard]] std::vector<std::size_t> repair_partially(std::span<const MutableBlock> blocks,
                                                          BlockIndices lost) const;

  /// Whether the n `blocks`, ignoring those in `lost`, satisfy the code's parity checks. Wrong
  /// blocks are always detected if they and the lost blocks together are fewer than `distance()`.
  /// Throws Unrecoverable if so many are lost that nothing can be checked.
  [[nodiscard]] bool verify(std::span<const Block> blocks, BlockIndices lost = {}) const;

  /// Returns the wrong blocks, in ascending order. The answer is certain if twice their number plus
  /// the number lost is below `distance()`. With more damage it throws Unrecoverable, unless the
  /// stripe happens to look like other data with less damage, which no code can detect without
  /// checksums.
  [[nodiscard]] std::vector<std::size_t> locate_corruption(std::span<const Block> blocks,
                                                           BlockIndices lost = {}) const;

  /// Finds the wrong blocks as `locate_corruption` does, and rebuilds them and the `lost` blocks in
  /// place. Returns the wrong blocks. Throws Unrecoverable if it cannot locate or rebuild them.
  std::vector<std::size_t> correct(std::span<const MutableBlock> blocks,
                                   BlockIndices lost = {}) const;

  /// Codes with one spec produce the same bytes.
  friend bool operator==(const Code& a, const Code& b) noexcept { return a.spec() == b.spec(); }

  /// For the library's own use.
  friend const detail::Engine& engine_of(const Code& code) noexcept { return *code.engine_; }
  /// For the library's own use.
  friend const detail::ParityUpdater& updater_of(const Code& code) noexcept {
    return *code.updater_;
  }

  /// For the library's own use: the code whose blocks are the sub-blocks of `code`, on the same
  /// backend.
  friend Code lane_code_of(const Code& code) {
    return code.sub_blocks() == 1 ? code : code.lanes();
  }

 private:
  /// A Code never evicts a plan, so it keeps only those with at most this many coefficients.
  static constexpr std::size_t kMaxCachedCoefficients = 1024;

  Code(const Family& family, detail::SharedArithmetic arithmetic, Algorithm algorithm);

  [[nodiscard]] Code lanes() const;

  void rebuild(std::span<const MutableBlock> blocks, BlockIndices lost,
               const std::vector<std::size_t>& unavailable) const;

  std::shared_ptr<const detail::Engine> engine_;
  std::shared_ptr<const detail::ParityUpdater> updater_;
};

/// A Code whose type names its backend: `LinearCode<gf::Log<8>>{"rs:10+4"}`.
template <class Backend>
class LinearCode : public Code {
 public:
  explicit LinearCode(std::string_view spec, const Backend& backend = {}) : Code{spec, backend} {}
  explicit LinearCode(const Family& family, const Backend& backend = {}) : Code{family, backend} {}
};

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_CODES
#include "shardwell/impl/code.hpp"
#endif
