#pragma once

// Adds one data block, or the change to one, to the parity of its stripe.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "shardwell/codes/block_indices.hpp"
#include "shardwell/codes/detail/block_checks.hpp"
#include "shardwell/codes/detail/engine.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/hints.hpp"
#include "shardwell/simd/detail/column_adder.hpp"
#include "shardwell/simd/dispatch.hpp"

namespace shardwell::detail {

/// How an Arithmetic uses the SIMD kernels. `multipliers` is null if it does not.
struct KernelField {
  explicit KernelField(const Arithmetic& arithmetic) {
    const gf::RegionMap empty = arithmetic.compile({});
    multipliers = empty.method().multipliers;
    layout = empty.method().layout;
  }

  std::shared_ptr<const simd::detail::Multipliers> multipliers;
  simd::detail::WordLayout layout{};
};

/// Multiplies by one column of a code's parity matrix. In each function, `terms` is one block or
/// two of one length, and their XOR is what is added.
class ParityUpdater {
 public:
  /// The caller keeps `engine` alive.
  explicit ParityUpdater(const Engine& engine) : engine_{&engine}, kernels_{engine.arithmetic()} {
    if (!kernels_.multipliers) return;
    const simd::detail::KernelSet& kernels = simd::detail::active_kernels();
    adder_.emplace(kernels, *kernels_.multipliers, kernels_.layout);
    if (engine.word_bytes() == 1 && engine.is_mds() &&
        engine.k() * engine.m() <= PacketColumns::kMaxEntries) {
      packets_ = {kernels, *kernels_.multipliers, engine.parity().row(0).data(), engine.m(),
                  engine.k()};
    }
  }

  /// Checks the arguments, and adds `terms` as data block `index`.
  SHARDWELL_ALWAYS_INLINE void add(std::size_t index, std::span<const Block> terms,
                                   std::span<const MutableBlock> parity) const {
    if (!packets_.takes(index, parity.size(), terms[0].size())) [[unlikely]]
      return check_and_add(index, terms, parity);
    if (!passes_quick_check(terms, parity, 1)) [[unlikely]]
      check_blocks_of(index, terms, parity);
    packets_.add(index, terms, parity);
  }

  /// Checks that each parity block that covers `index` has `size_bytes`, and that any other has too
  /// or is empty, and that none overlaps another block.
  SHARDWELL_NOINLINE void check_parity(std::size_t index, std::span<const Block> terms,
                                       std::span<const MutableBlock> parity,
                                       std::size_t size_bytes) const {
    check_whole_words(size_bytes, engine_->word_bytes());
    for (std::size_t r = 0; r < parity.size(); ++r) {
      if (parity[r].empty() && !engine_->covers(r, index)) continue;
      if (parity[r].empty() && size_bytes != 0) {
        refuse({"parity ", r, " covers data block ", index, ", so it must be given"});
      }
      check_length(parity[r], size_bytes);
    }
    check_disjoint(terms, parity);
  }

  /// Adds `terms` as the bytes from `offset` on of the sub-block that is column `column` of the
  /// matrix. `offset` is a multiple of simd::detail::kUnitBytes. Nothing is checked.
  SHARDWELL_NOINLINE void add_part(std::size_t column, std::size_t offset,
                                   std::span<const Block> terms,
                                   std::span<const MutableBlock> parity) const {
    if (terms[0].empty()) return;
    const std::size_t parts = engine_->sub_blocks();
    const std::size_t rows = parity.size() * parts;
    std::array<MutableBlock, kBatchRows> out;
    for (std::size_t first = 0; first < rows; first += kBatchRows) {
      const std::size_t count = std::min(kBatchRows, rows - first);
      for (std::size_t i = 0; i < count; ++i) {
        const MutableBlock block = parity[(first + i) / parts];
        const std::size_t start = (first + i) % parts * (block.size() / parts) + offset;
        out[i] = block.empty() ? block : block.subspan(start, terms[0].size());
      }
      if (adder_) {
        add_rows(column, first, terms, {out.data(), count});
      } else {
        add_rows_on_backend(column, first, terms, {out.data(), count});
      }
    }
  }

 private:
  using PacketColumns = simd::detail::PacketColumns;

  static constexpr std::size_t kBatchRows = 64;

  SHARDWELL_NOINLINE void check_blocks_of(std::size_t index, std::span<const Block> terms,
                                          std::span<const MutableBlock> parity) const {
    check_length(terms.back(), terms[0].size());
    check_parity(index, terms, parity, terms[0].size());
  }

  SHARDWELL_NOINLINE void check_and_add(std::size_t index, std::span<const Block> terms,
                                        std::span<const MutableBlock> parity) const {
    check_data_index(index, engine_->k());
    check_count(parity.size(), engine_->m(), "parity blocks");
    if (!passes_quick_check(terms, parity, engine_->word_bytes()))
      check_blocks_of(index, terms, parity);
    const std::size_t parts = engine_->sub_blocks();
    if (adder_ && parts == 1 && parity.size() <= kBatchRows)
      return add_rows(index, 0, terms, parity);
    const std::size_t size = terms[0].size() / parts;
    for (std::size_t s = 0; s < parts; ++s) {
      const std::array<Block, 2> cut{terms[0].subspan(s * size, size),
                                     terms.back().subspan(s * size, size)};
      add_part(index * parts + s, 0, {cut.data(), terms.size()}, parity);
    }
  }

  void add_rows(std::size_t column, std::size_t first_row, std::span<const Block> terms,
                std::span<const MutableBlock> out) const {
    std::array<std::uint32_t, kBatchRows> room;
    const gf::MatrixView factors = engine_->column(column, first_row, {room.data(), out.size()});
    adder_->add({factors.entries, factors.stride}, terms, out);
  }

  /// A backend takes one input for a column, so two terms are XORed first, a piece at a time.
  void add_rows_on_backend(std::size_t column, std::size_t first_row, std::span<const Block> terms,
                           std::span<const MutableBlock> out) const {
    std::array<std::uint32_t, kBatchRows> room;
    const gf::MatrixView factors = engine_->column(column, first_row, {room.data(), out.size()});
    const Arithmetic& arithmetic = engine_->arithmetic();
    if (terms.size() == 1) return arithmetic.multiply_matrix(factors, terms, out, true);

    alignas(64) std::array<std::byte, 8192> sum;
    std::array<MutableBlock, kBatchRows> pieces;
    for (std::size_t at = 0; at < terms[0].size(); at += sum.size()) {
      const MutableBlock piece{sum.data(), std::min(sum.size(), terms[0].size() - at)};
      copy_bytes(terms[0].subspan(at, piece.size()), piece);
      simd::detail::xor_into(piece, &terms[1][at]);
      for (std::size_t r = 0; r < out.size(); ++r) {
        pieces[r] = out[r].empty() ? out[r] : out[r].subspan(at, piece.size());
      }
      const Block in = piece;
      arithmetic.multiply_matrix(factors, {&in, 1}, {pieces.data(), out.size()}, true);
    }
  }

  const Engine* engine_;
  KernelField kernels_;
  std::optional<simd::detail::ColumnAdder> adder_;  // If the backend uses the kernels.
  PacketColumns packets_;
};

}  // namespace shardwell::detail
