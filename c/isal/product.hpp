#pragma once

// Multiplies blocks by a matrix that is seen for the first time. ISA-L's interface has no handle in
// which to keep a compiled matrix, so short blocks go straight to the kernels.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <new>
#include <span>
#include <vector>

#include "field.hpp"
#include "shardwell/core/detail/hints.hpp"
#include "shardwell/simd/detail/compiled_matrix.hpp"
#include "shardwell/simd/detail/pass.hpp"

namespace shardwell::isal {

/// Never destroyed, because ISA-L's functions also work while a program exits.
inline const simd::detail::Multipliers& multipliers() {
  static const auto* const instance = new simd::detail::Multipliers{
      8, [](std::uint32_t a, std::uint32_t b) {
        return product(static_cast<std::uint8_t>(a), static_cast<std::uint8_t>(b));
      }};
  return *instance;
}

/// The outputs that one call computes from its inputs. `constant(row, column)` gives an entry of
/// the matrix. `Byte` is the type to which the caller's pointers point.
template <class Byte, class Constant>
struct Product {
  /// ISA-L reads all inputs before it writes up to this many outputs, and callers rely on it.
  static constexpr std::size_t kMaxRowsInPlace = 6;

  Constant constant;
  std::size_t rows;
  std::size_t columns;
  Byte* const* in;
  Byte* const* out;
  std::size_t size;

  /// Writes the outputs. There is at least one, and `size` is not zero.
  void write() const noexcept {
    const Kernels& all = kernels();
    const bool is_one_pass =
        rows <= all.set->words[0].max_rows && columns <= simd::detail::kMaxPassColumns;
    const bool is_long = (rows + columns) * size > kCompileFromBytes;
    if ((is_long || !is_one_pass) && is_in_place()) [[unlikely]] {
      if (!is_one_pass) return write_through_copies();
    } else if (is_long && all.is_active && write_compiled()) {
      return;
    }
    compute(all, 0, size, out);
  }

  /// Whether the outputs already hold what write() would write. There are at most kMaxRowsInPlace.
  [[nodiscard]] bool holds() const noexcept {
    bool is_equal = true;
    for_each_strip([&](std::byte* theirs, Block ours) {
      is_equal = is_equal && std::memcmp(theirs, ours.data(), ours.size()) == 0;
    });
    return is_equal;
  }

 private:
  /// From here on, prefetching and the order of passes gain more than compiling costs.
  static constexpr std::size_t kCompileFromBytes = std::size_t{1} << 20U;

  /// It is small because some of ISA-L's callers have stacks of 16 KiB.
  static constexpr std::size_t kStripsBytes = 2048;

  static std::byte* bytes(void* pointer) { return static_cast<std::byte*>(pointer); }

  [[nodiscard]] bool is_in_place() const {
    return rows <= kMaxRowsInPlace &&
           std::find_first_of(out, out + rows, in, in + columns) != out + rows;
  }

  SHARDWELL_NOINLINE void write_through_copies() const {
    for_each_strip(
        [](std::byte* theirs, Block ours) { std::memcpy(theirs, ours.data(), ours.size()); });
  }

  /// Computes the outputs strip by strip on the stack, and gives `use` each with its place.
  template <class Use>
  void for_each_strip(const Use& use) const {
    using simd::detail::kLineBytes;
    alignas(kLineBytes) std::array<unsigned char, kStripsBytes> room;
    const std::size_t strip_bytes = kStripsBytes / rows / kLineBytes * kLineBytes;
    std::array<Byte*, kMaxRowsInPlace> strips{};
    for (std::size_t r = 0; r < rows; ++r) strips[r] = &room[r * strip_bytes];
    for (std::size_t begin = 0; begin < size; begin += strip_bytes) {
      const std::size_t length = std::min(strip_bytes, size - begin);
      compute(kernels(), begin, length, strips.data());
      for (std::size_t r = 0; r < rows; ++r) use(bytes(out[r]) + begin, {bytes(strips[r]), length});
    }
  }

  /// Returns false, having written nothing, if there is no memory for it.
  SHARDWELL_NOINLINE bool write_compiled() const {
    try {
      std::vector<std::uint32_t> entries(rows * columns);
      std::vector<Block> inputs(columns);
      std::vector<MutableBlock> outputs(rows);
      for (std::size_t c = 0; c < columns; ++c) inputs[c] = {bytes(in[c]), size};
      for (std::size_t r = 0; r < rows; ++r) {
        outputs[r] = {bytes(out[r]), size};
        for (std::size_t c = 0; c < columns; ++c) entries[r * columns + c] = constant(r, c);
      }
      simd::detail::CompiledMatrix matrix{&multipliers()};
      matrix.assign(entries, rows, columns);
      matrix.run({inputs, outputs});
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  /// Computes `length` bytes from `begin` of each output, into `to`.
  void compute(const Kernels& all, std::size_t begin, std::size_t length, Byte* const* to) const {
    using namespace simd::detail;
    const KernelSet& set = *all.set;
    BlockList<Block, kMaxPassColumns> inputs;
    BlockList<MutableBlock, kMaxPassRows> outputs;
    alignas(kLineBytes) std::array<std::byte, kMaxBytePassMapBytes> maps;
    Piece piece{.maps = maps.data()};
    std::size_t left = 0;
    do {
      piece.columns = Steps::next_part(left, columns, kMaxPassColumns).count;
      for (std::size_t c = 0; c < piece.columns; ++c) {
        ::new (&inputs.at[c]) Block{bytes(in[left + c]) + begin, length};
      }
      for (std::size_t top = 0; top != rows; top += piece.rows) {
        const PassKernel kernel = cut_piece(all, top, left, piece, maps.data());
        for (std::size_t r = 0; r < piece.rows; ++r) {
          ::new (&outputs.at[r]) MutableBlock{bytes(to[top + r]), length};
        }
        const Strip strip{0, length, {.accumulate = left != 0}};
        if (piece.rows == 1 && piece.plain_columns == piece.columns && length >= set.vector_bytes) {
          xor_all(set, {inputs.at, piece.columns}, outputs.at[0], strip.access);
        } else {
          run_pass(set, kernel, piece, inputs.at, outputs.at, strip);
        }
      }
      left += piece.columns;
    } while (left != columns);
  }

  /// The kernel for XOR has longer tiles than the others.
  static void xor_all(const simd::detail::KernelSet& set, std::span<const Block> inputs,
                      MutableBlock output, const simd::detail::Access& access) {
    std::array<std::uint32_t, 2 + simd::detail::kMaxPassColumns> row;
    row[0] = 0;
    row[1] = static_cast<std::uint32_t>(inputs.size());
    for (std::uint32_t c = 0; c < row[1]; ++c) row[2 + c] = c;
    set.xor_rows({row.data(), 2 + inputs.size()}, inputs.data(), &output, access, 0, output.size());
  }

  /// Completes `piece`, whose corner is at `top` and `left` and whose columns are set. Writes its
  /// `maps`, and returns its kernel. A first row and first columns of ones need only XOR.
  simd::detail::PassKernel cut_piece(const Kernels& all, std::size_t top, std::size_t left,
                                     simd::detail::Piece& piece, std::byte* maps) const {
    using namespace simd::detail;
    const KernelSet& set = *all.set;
    const std::size_t right = left + piece.columns;
    std::size_t ones_end = left;
    while (ones_end != right && constant(top, ones_end) == 1) ++ones_end;
    const bool leads = ones_end == right && rows - top > 1 && set.max_xor_led_rows > 1 &&
                       ((size & (set.vector_bytes - 1)) == 0 || !is_in_place());
    piece.rows =
        Steps::next_part(top, rows, leads ? set.max_xor_led_rows : set.words[0].max_rows).count;
    const std::size_t bottom = top + piece.rows;

    const auto is_plain = [&](std::size_t c) {
      for (std::size_t r = top + 1; r != bottom; ++r) {
        if (constant(r, c) != 1) return false;
      }
      return true;
    };
    std::size_t plain_end = left;
    while (plain_end != ones_end && is_plain(plain_end)) ++plain_end;
    piece.plain_columns = plain_end - left;
    const PassKernel kernel = set.choose(piece, 1, leads);

    const std::size_t mapped_left = left + piece.plain_columns;
    const std::size_t mapped_top = leads ? top + 1 : top;
    if (set.form == Form::kNibbles) {
      gather<form_bytes(Form::kNibbles)>(all, mapped_top, bottom, mapped_left, right, maps);
    } else {
      gather<form_bytes(Form::kAffine)>(all, mapped_top, bottom, mapped_left, right, maps);
    }
    return kernel;
  }

  /// Writes the maps of a rectangle of the matrix, column by column.
  template <std::size_t MapBytes>
  void gather(const Kernels& all, std::size_t top, std::size_t bottom, std::size_t left,
              std::size_t right, std::byte* maps) const {
    const Constant entry = constant;  // A copy, which the stores cannot change.
    const std::size_t column_bytes = (bottom - top) * MapBytes;
    for (std::size_t r = top; r != bottom; ++r, maps += MapBytes) {
      std::byte* to = maps;
      SHARDWELL_UNROLL(4)
      for (std::size_t c = left; c != right; ++c, to += column_bytes) {
        std::memcpy(to, all.maps.data() + entry(r, c) * MapBytes, MapBytes);
      }
    }
  }
};

template <class Byte, class Constant>
Product(Constant, std::size_t, std::size_t, Byte* const*, Byte* const*, std::size_t)
    -> Product<Byte, Constant>;

}  // namespace shardwell::isal
