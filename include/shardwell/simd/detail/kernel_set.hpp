#pragma once

// What the kernels of one instruction set offer, and the arguments that they take.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "shardwell/core/bytes.hpp"
#include "shardwell/simd/detail/byte_map.hpp"

namespace shardwell::simd::detail {

/// Long blocks are cut at multiples of this, which every group of planes divides.
inline constexpr std::size_t kUnitBytes = 256;
inline constexpr std::size_t kLineBytes = 64;
/// In the split-plane layout, this many words keep their bytes of equal significance together.
inline constexpr std::size_t kGroupWords = 64;
inline constexpr std::size_t kHalfGroupWords = 32;
inline constexpr std::size_t kMaxPassRows = 10;
inline constexpr std::size_t kMaxPassColumns = 32;
inline constexpr std::size_t kMaxColumnRows = 4;
/// Codes of four data and two parity blocks, the commonest small shape, have kernels of their own.
inline constexpr std::size_t kSmallColumns = 4;
/// With fewer rows, a kernel has too little arithmetic to hide the cost of
/// Access::prefetch_columns.
inline constexpr std::size_t kLeastRowsToLookAcross = 4;
/// The room for one pass's byte maps, which are written on the stack.
inline constexpr std::size_t kMaxPassMapBytes = 16384;
/// The same for one-byte words. It is apart because some of ISA-L's callers have stacks of 16 KiB.
inline constexpr std::size_t kMaxBytePassMapBytes = 5120;

constexpr std::size_t max_pass_columns(std::size_t word_bytes) noexcept {
  return word_bytes == 4 ? kMaxPassColumns / 2 : kMaxPassColumns;
}

/// Where the bytes of a word lie in a block. It makes no difference to words of one byte.
enum class WordLayout : std::uint8_t {
  kStandard,  ///< Side by side, lowest first.
  kPlanes,    ///< Groups of kGroupWords words: the lowest byte of each, then the next, and so on.
  /// For 16-bit words only, as in Leopard: groups of kHalfGroupWords low bytes and then as many
  /// high bytes. A block may end with a shorter group, of n low bytes and then n high bytes.
  kPlanes32,
};

/// How a kernel reads and writes memory.
struct Access {
  bool accumulate = false;  ///< XORs into the outputs.
  bool streaming = false;   ///< Stores past the cache. Needs outputs aligned to kLineBytes.
  WordLayout layout = WordLayout::kStandard;
  /// While it reads one input, a kernel may prefetch from the one this many further on. So the list
  /// of inputs must be that much longer.
  std::uint8_t prefetch_columns = 0;
  std::size_t prefetch_bytes = 0;
};

/// The masks for multiplying 64 bits of packed words by two, in a field where that is a shift and a
/// conditional XOR.
struct Doubling {
  std::uint64_t top_bits = 0;  ///< The highest bit of each word.
  std::uint64_t carries = 0;   ///< In each word, twice its highest bit.
  unsigned width = 0;
};

/// A piece of a matrix whose outputs fit in registers.
struct Piece {
  std::size_t rows = 0;
  std::size_t columns = 0;
  /// The number of leading columns that are all ones. They are XORed in, and have no maps.
  std::size_t plain_columns = 0;
  /// The byte maps, indexed by column, byte of the input word, row and byte of the output word.
  const std::byte* maps = nullptr;

  /// The number of leading columns that the XOR leaves out. If it is not zero, no column is plain.
  std::size_t lead_omits = 0;
  /// Whether the XOR gives the sum of all rows, from which the kernel then subtracts the other
  /// rows.
  bool lead_is_sum = false;

  const Doubling* doubling = nullptr;  ///< For KernelSet::twice.
};

/// A kernel takes an input for each column and an output for each row, and processes their bytes
/// from `begin` to `end`. Those are at least one vector, and whole words or whole groups of planes.
/// To stream, they must be whole cache lines. An output may be one of the inputs, unless the kernel
/// leads with XOR and the bytes are not whole vectors.
using PassKernel = void (*)(const Piece& piece, const Block* in, const MutableBlock* out,
                            const Access& access, std::size_t begin, std::size_t end);
/// Adds to each output the image of `in` under its own map. The words are bytes, and `size` of them
/// fill at least one vector. Unless `other` is null, it is XORed into the input first.
using ColumnKernel = void (*)(const std::byte* in, const std::byte* other, const std::byte* maps,
                              std::span<const MutableBlock> out, std::size_t size);
/// `rows` holds for each row its output, its number of inputs and those inputs. Takes any length.
using XorKernel = void (*)(std::span<const std::uint32_t> rows, const Block* in,
                           const MutableBlock* out, const Access& access, std::size_t begin,
                           std::size_t end);

/// The kernels for words of one size.
struct WordKernels {
  std::size_t max_rows = 0;
  /// Element r takes r + 1 rows.
  std::array<PassKernel, kMaxPassRows> dot{};
  /// One row and one column, which may be the same block.
  PassKernel scale = nullptr;
};

struct FftKernelSet;

struct KernelSet {
  Form form = Form::kImages;
  std::size_t vector_bytes = 0;
  std::array<WordKernels, 3> words{};
  /// Like WordKernels::dot, for one-byte words and two rows or more, leading with XOR.
  std::size_t max_xor_led_rows = 0;
  std::array<PassKernel, kMaxPassRows> xor_led_dot{};
  /// Faster kernels for one-byte words, exactly two rows and kSmallColumns columns, with no plain
  /// column and at most one omitted. A set has both or neither.
  PassKernel dot_small = nullptr;
  PassKernel xor_led_small = nullptr;
  std::size_t max_column_rows = 0;
  /// Element r takes r + 1 rows, and the last one takes any multiple of that.
  std::array<ColumnKernel, kMaxColumnRows> add_column{};
  /// The same, for a first map that is the identity. They may be the same kernels.
  std::array<ColumnKernel, kMaxColumnRows> xor_led_add_column{};
  PassKernel twice = nullptr;
  XorKernel xor_rows = nullptr;
  const FftKernelSet* fft = nullptr;

  /// `word_bytes` is 1, 2 or 4.
  [[nodiscard]] constexpr const WordKernels& for_words(std::size_t word_bytes) const noexcept {
    return words[word_bytes / 2];
  }

  /// Chooses the kernel for `piece`, whose maps are yet to be written. If that is one of the small
  /// ones, it also sets the piece's plain columns to none.
  [[nodiscard]] constexpr PassKernel choose(Piece& piece, std::size_t word_bytes,
                                            bool leads_with_xor) const noexcept {
    if (piece.rows == 2 && piece.columns == kSmallColumns && piece.lead_omits <= 1 &&
        word_bytes == 1 && dot_small != nullptr) {
      piece.plain_columns = 0;
      return leads_with_xor ? xor_led_small : dot_small;
    }
    return (leads_with_xor ? xor_led_dot : for_words(word_bytes).dot)[piece.rows - 1];
  }
};

/// XORs `to.size()` bytes into `to`. For tables and the ends of blocks; kernels do the bulk.
inline void xor_into(MutableBlock to, const std::byte* from) noexcept {
  std::size_t at = 0;
  for (std::uint64_t a = 0, b = 0; to.size() - at >= sizeof a; at += sizeof a) {
    std::memcpy(&a, &to[at], sizeof a);
    std::memcpy(&b, from + at, sizeof b);
    a ^= b;
    std::memcpy(&to[at], &a, sizeof a);
  }
  for (; at < to.size(); ++at) to[at] ^= from[at];
}

}  // namespace shardwell::simd::detail
