#pragma once

// Checks the buffers of a call: they have one length, in whole words, and no output overlaps
// another block. The `check_` functions throw InvalidArgument.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "shardwell/codes/detail/message.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/hints.hpp"

namespace shardwell::detail {

inline std::uintptr_t address_of(Block block) noexcept {
  return reinterpret_cast<std::uintptr_t>(block.data());
}

/// Whether `a` and `b`, which have the same length, share any byte.
inline bool overlap(Block a, Block b) noexcept {
  return !a.empty() && address_of(a) - address_of(b) + a.size() - 1 < 2 * a.size() - 1;
}

// The messages are built out of line, so that the checks are small enough to be inlined.
[[noreturn]] SHARDWELL_NOINLINE inline void refuse_count(std::size_t given, std::size_t wanted,
                                                         const char* what) {
  refuse({"this code has ", wanted, " ", what, ", but was given ", given});
}

[[noreturn]] SHARDWELL_NOINLINE inline void refuse_length(std::size_t given, std::size_t wanted) {
  refuse({"the blocks of a stripe must be of one length, but one has ", wanted,
          " bytes and another ", given,
          ". Pad data with zeros before encoding it, and give a damaged block as lost"});
}

/// `what` is a plural, such as "data blocks".
inline void check_count(std::size_t given, std::size_t wanted, const char* what) {
  if (given != wanted) refuse_count(given, wanted, what);
}

inline void check_length(Block block, std::size_t size_bytes) {
  if (block.size() != size_bytes) refuse_length(block.size(), size_bytes);
}

inline bool is_whole_words(std::size_t size_bytes, std::size_t word_bytes) noexcept {
  return word_bytes == 1 || size_bytes % word_bytes == 0;
}

inline void check_whole_words(std::size_t size_bytes, std::size_t word_bytes) {
  if (!is_whole_words(size_bytes, word_bytes)) [[unlikely]] {
    refuse({"this code needs blocks whose length is a multiple of ", word_bytes, " bytes, not ",
            size_bytes, ". Pad them with zeros"});
  }
}

[[noreturn]] inline void refuse_overlap() {
  refuse({"an output block overlaps another block. Give each output memory of its own"});
}

/// The two blocks have the same length.
inline void check_apart(Block output, Block other) {
  if (overlap(output, other)) [[unlikely]]
    refuse_overlap();
}

/// The addresses of some outputs in ascending order, for finding overlap by binary search.
class SortedOutputs {
 public:
  /// The most outputs. They are held on the stack, so that checking allocates nothing.
  static constexpr std::size_t kCapacity = 2048;

  /// Throws InvalidArgument if two of `out` overlap.
  explicit SortedOutputs(std::span<const MutableBlock> out) {
    bool is_sorted = true;
    for (const Block block : out) {
      if (block.empty()) continue;
      is_sorted &= count_ == 0 || extents_[count_ - 1].end <= address_of(block);
      extents_[count_++] = {address_of(block), address_of(block) + block.size()};
    }
    if (is_sorted) return;
    sort();
    for (std::size_t i = 1; i < count_; ++i) {
      if (extents_[i].begin < extents_[i - 1].end) refuse_overlap();
    }
  }

  /// Throws InvalidArgument if `block` overlaps one of the outputs.
  void check_apart_from(Block block) const {
    const std::uintptr_t begin = address_of(block);
    const std::uintptr_t end = begin + block.size();
    if (count_ == 0 || end <= extents_[0].begin || begin >= extents_[count_ - 1].end) return;
    std::size_t last = 0;  // The last output that begins before `end`.
    for (std::size_t left = count_; left > 1; left -= left / 2) {
      last += extents_[last + left / 2].begin < end ? left / 2 : 0;
    }
    if (begin < extents_[last].end && begin != end) refuse_overlap();
  }

 private:
  struct Extent {
    std::uintptr_t begin, end;
  };

  /// A Shell sort: as quick as an insertion sort on a few, and a fraction of the code of std::sort.
  void sort() {
    for (const std::size_t gap : {701U, 301U, 132U, 57U, 23U, 10U, 4U, 1U}) {
      for (std::size_t i = gap; i < count_; ++i) {
        const Extent moved = extents_[i];
        std::size_t at = i;
        for (; at >= gap && extents_[at - gap].begin > moved.begin; at -= gap) {
          extents_[at] = extents_[at - gap];
        }
        extents_[at] = moved;
      }
    }
  }

  std::size_t count_ = 0;
  std::array<Extent, kCapacity> extents_;
};

/// Checks that no output overlaps another block. The lengths may differ, and may be zero. Each
/// block is searched for once in every batch of outputs, and the widest code has 32 batches.
SHARDWELL_NOINLINE inline void check_disjoint(std::span<const Block> in,
                                              std::span<const MutableBlock> out) {
  for (std::size_t first = 0; first < out.size(); first += SortedOutputs::kCapacity) {
    const SortedOutputs batch{
        out.subspan(first, std::min(SortedOutputs::kCapacity, out.size() - first))};
    for (const Block block : in) batch.check_apart_from(block);
    for (const Block block : out.first(first)) batch.check_apart_from(block);
  }
}

SHARDWELL_NOINLINE inline void check_any_arrangement(std::span<const Block> in,
                                                     std::span<const MutableBlock> out,
                                                     std::size_t word_bytes) {
  if (in.empty() && out.empty()) return;
  const std::size_t size_bytes = in.empty() ? out[0].size() : in[0].size();
  for (const Block block : in) check_length(block, size_bytes);
  for (const Block block : out) check_length(block, size_bytes);
  check_whole_words(size_bytes, word_bytes);
  check_disjoint(in, out);
}

/// Accepts, in linear time, the usual arrangement of valid blocks: the outputs lie at ascending
/// addresses, with no input among them. Blocks that fail may still be valid, so the caller then
/// sorts them.
SHARDWELL_ALWAYS_INLINE inline bool passes_quick_check(std::span<const Block> in,
                                                       std::span<const MutableBlock> out,
                                                       std::size_t word_bytes) noexcept {
  if (out.empty()) [[unlikely]]
    return false;
  const std::size_t size_bytes = out[0].size();
  std::uintptr_t end = 0;
  for (const Block block : out) {
    if (address_of(block) < end || block.size() != size_bytes) [[unlikely]]
      return false;
    end = address_of(block) + size_bytes;
  }
  const std::uintptr_t first_clash = address_of(out[0]) - size_bytes + 1;
  for (const Block block : in) {
    if (address_of(block) - first_clash < end - first_clash || block.size() != size_bytes)
        [[unlikely]]
      return false;
  }
  return is_whole_words(size_bytes, word_bytes);
}

SHARDWELL_ALWAYS_INLINE inline void check_blocks(std::span<const Block> in,
                                                 std::span<const MutableBlock> out,
                                                 std::size_t word_bytes) {
  if (!passes_quick_check(in, out, word_bytes)) [[unlikely]] {
    check_any_arrangement(in, out, word_bytes);
  }
}

}  // namespace shardwell::detail
