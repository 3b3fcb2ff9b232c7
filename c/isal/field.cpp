// Elements, matrices and tables.

#include "field.hpp"

#include <isa-l/erasure_code.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <exception>

#include "shardwell/simd/dispatch.hpp"

namespace shardwell::isal {
namespace {

/// Writes the identity, and below it `entry(row, column)`.
template <class Entry>
void write_generator(unsigned char* matrix, int n, int k, const Entry& entry) {
  for (int r = 0; r < n; ++r) {
    for (int c = 0; c < k; ++c)
      *matrix++ = r < k ? static_cast<unsigned char>(r == c) : entry(r, c);
  }
}

}  // namespace

Kernels::Kernels() noexcept {
  using namespace simd::detail;
  try {
    set = &active_kernels();
    is_active = true;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "libshardwell_isal uses its slow scalar kernels: %s\n", error.what());
    set = &compiled_kernels(simd::Isa::kScalar);
  }
  for (std::size_t constant = 0; constant < 256; ++constant) {
    ByteMap map{};
    for (std::size_t bit = 0; bit < map.size(); ++bit) {
      map[bit] = product(static_cast<std::uint8_t>(constant), power_of_two(bit));
    }
    write_form(map, Form::kNibbles, &tables[constant * kTableBytes]);
    write_form(map, set->form, &maps[constant * form_bytes(set->form)]);
  }
}

}  // namespace shardwell::isal

using namespace shardwell::isal;

unsigned char gf_mul(unsigned char a, unsigned char b) { return product(a, b); }

unsigned char gf_inv(unsigned char a) { return a == 0 ? a : kLog.power[kOrder - kLog.of[a]]; }

void gf_gen_rs_matrix(unsigned char* matrix, int n, int k) {
  write_generator(matrix, n, k, [k](int r, int c) {
    return power_of_two(static_cast<std::size_t>(r - k) * static_cast<std::size_t>(c));
  });
}

void gf_gen_cauchy1_matrix(unsigned char* matrix, int n, int k) {
  write_generator(matrix, n, k,
                  [](int r, int c) { return gf_inv(static_cast<unsigned char>(r ^ c)); });
}

int gf_invert_matrix(unsigned char* matrix, unsigned char* inverse, int rows) {
  gf_gen_rs_matrix(inverse, rows, rows);  // The identity.
  const auto n = static_cast<std::size_t>(std::max(rows, 0));
  for (std::size_t c = 0; c < n; ++c) {
    std::size_t pivot = c;
    while (pivot < n && matrix[pivot * n + c] == 0) ++pivot;
    if (pivot == n) return -1;
    const std::uint8_t scale = gf_inv(matrix[pivot * n + c]);
    for (unsigned char* const half : {matrix, inverse}) {
      unsigned char* const row = half + c * n;
      if (pivot != c) std::swap_ranges(row, row + n, half + pivot * n);
      for (std::size_t i = 0; i < n && scale != 1; ++i) row[i] = product(row[i], scale);
    }
    for (std::size_t r = 0; r < n; ++r) {
      const std::uint8_t factor = matrix[r * n + c];
      if (r == c || factor == 0) continue;
      add_multiple(matrix + r * n + c, matrix + c * n + c, n - c, factor);
      add_multiple(inverse + r * n, inverse + c * n, n, factor);
    }
  }
  return 0;
}

void gf_vect_mul_init(unsigned char constant, unsigned char* table) {
  ec_init_tables(1, 1, &constant, table);
}

// NOLINTNEXTLINE(readability-non-const-parameter)
void ec_init_tables(int k, int rows, unsigned char* matrix, unsigned char* tables) {
  const std::byte* const all = kernels().tables.data();
  for (int r = 0; r < rows; ++r) {
    for (int c = 0; c < k; ++c, tables += kTableBytes) {
      std::memcpy(tables, all + *matrix++ * kTableBytes, kTableBytes);
    }
  }
}
