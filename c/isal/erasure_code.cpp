// The functions that take tables.

#include <isa-l/erasure_code.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <new>

#include "product.hpp"

namespace shardwell::isal {
namespace {

/// The matrix that a caller's tables stand for. Byte 1 of a table is its constant times one.
struct Tables {
  const unsigned char* first;
  std::size_t columns;

  std::uint8_t operator()(std::size_t r, std::size_t c) const {
    return first[(r * columns + c) * kTableBytes + 1];
  }

  /// The part of the matrix whose corner is at row `r` and column `c`.
  [[nodiscard]] Tables from(std::size_t r, std::size_t c) const {
    return {first + (r * columns + c) * kTableBytes, columns};
  }
};

/// Adds `in` times the first constant of each row of `tables` to that row's output, from byte
/// `begin` on. There are few enough rows for one kernel, and `size` is at least one vector.
template <std::size_t MapBytes>
SHARDWELL_ALWAYS_INLINE inline void add_to_few(const Kernels& all, Tables tables, std::size_t rows,
                                               const std::byte* in, unsigned char* const* out,
                                               std::size_t begin, std::size_t size) {
  using namespace simd::detail;
  std::array<std::byte, kMaxColumnRows * MapBytes> maps;
  BlockList<MutableBlock, kMaxColumnRows> blocks;
  for (std::size_t r = 0; r < rows; ++r) {
    std::memcpy(&maps[r * MapBytes], &all.maps[tables(r, 0) * MapBytes], MapBytes);
    ::new (&blocks.at[r]) MutableBlock{reinterpret_cast<std::byte*>(out[r]) + begin, size};
  }
  const auto& add = tables(0, 0) == 1 ? all.set->xor_led_add_column : all.set->add_column;
  add[rows - 1](in + begin, nullptr, maps.data(), {blocks.at, rows}, size);
}

/// The same for any number of rows. The input goes in strips, which stay in the first cache while
/// the outputs go by.
template <std::size_t MapBytes>
SHARDWELL_NOINLINE void add_to_many(const Kernels& all, Tables tables, std::size_t rows,
                                    const std::byte* in, unsigned char* const* out,
                                    std::size_t size) {
  constexpr std::size_t kStripBytes = 8192;
  const std::size_t most = all.set->max_column_rows;
  for (std::size_t begin = 0, length = 0; begin != size; begin += length) {
    length = size - begin < kStripBytes + simd::detail::kLineBytes ? size - begin : kStripBytes;
    for (std::size_t top = 0; top < rows; top += most) {
      add_to_few<MapBytes>(all, tables.from(top, 0), std::min(rows - top, most), in, out + top,
                           begin, length);
    }
  }
}

template <std::size_t MapBytes>
SHARDWELL_ALWAYS_INLINE inline void add_column(const Kernels& all, Tables tables, std::size_t rows,
                                               const std::byte* in, unsigned char* const* out,
                                               std::size_t size) {
  if (rows > all.set->max_column_rows)
    return add_to_many<MapBytes>(all, tables, rows, in, out, size);
  add_to_few<MapBytes>(all, tables, rows, in, out, 0, size);
}

}  // namespace
}  // namespace shardwell::isal

using namespace shardwell::isal;
using std::size_t;

// NOLINTBEGIN(readability-non-const-parameter): the types are ISA-L's.

void ec_encode_data(int size, int k, int rows, unsigned char* tables, unsigned char** in,
                    unsigned char** out) {
  if (size <= 0 || k < 0 || rows <= 0) return;
  const auto columns = static_cast<size_t>(k);
  Product{Tables{tables, columns},  static_cast<size_t>(rows), columns, in, out,
          static_cast<size_t>(size)}
      .write();
}

void ec_encode_data_update(int size, int k, int rows, int column, unsigned char* tables,
                           unsigned char* in, unsigned char** out) {
  using shardwell::simd::detail::Form;
  if (size <= 0 || rows <= 0) return;
  const Kernels& all = kernels();
  const auto matrix = Tables{tables, static_cast<size_t>(k)}.from(0, static_cast<size_t>(column));
  const auto height = static_cast<size_t>(rows);
  const auto length = static_cast<size_t>(size);
  const auto* const bytes = reinterpret_cast<const std::byte*>(in);
  if (length < all.set->vector_bytes) [[unlikely]] {
    for (size_t r = 0; r < height; ++r) add_multiple(out[r], in, length, matrix(r, 0));
  } else if (all.set->form == Form::kNibbles) {
    add_column<form_bytes(Form::kNibbles)>(all, matrix, height, bytes, out, length);
  } else {
    add_column<form_bytes(Form::kAffine)>(all, matrix, height, bytes, out, length);
  }
}

void gf_vect_dot_prod(int size, int k, unsigned char* tables, unsigned char** in,
                      unsigned char* out) {
  ec_encode_data(size, k, 1, tables, in, &out);
}

void gf_vect_mad(int size, int k, int column, unsigned char* tables, unsigned char* in,
                 unsigned char* out) {
  ec_encode_data_update(size, k, 1, column, tables, in, &out);
}

int gf_vect_mul(int size, unsigned char* table, void* in, void* out) {
  if (size % 32 != 0) return 1;
  auto* from = static_cast<unsigned char*>(in);
  gf_vect_dot_prod(size, 1, table, &from, static_cast<unsigned char*>(out));
  return 0;
}

// NOLINTEND(readability-non-const-parameter)
