#pragma once

// What the tests of codes share: a random stripe, and linear algebra that owes the engine nothing.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/codes.hpp"

namespace shardwell::codes_test {

using Bytes = std::vector<std::byte>;
using Indices = std::vector<std::size_t>;

inline Bytes random_bytes(std::size_t size, std::mt19937& random) {
  Bytes bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

/// Seeded random data and its parity.
struct Stripe {
  Stripe(const Code& code, std::size_t block_bytes, unsigned seed = 1) {
    std::mt19937 random{seed};
    for (std::size_t i = 0; i < code.n(); ++i) blocks.push_back(random_bytes(block_bytes, random));
    code.encode_blocks(std::span<const Block>{view()}.first(code.k()),
                       std::span<const MutableBlock>{edit()}.subspan(code.k()));
  }

  [[nodiscard]] std::vector<Block> view() const { return {blocks.begin(), blocks.end()}; }
  [[nodiscard]] std::vector<MutableBlock> edit() { return {blocks.begin(), blocks.end()}; }

  /// A copy in which the `lost` blocks hold other bytes.
  [[nodiscard]] Stripe without(const Indices& lost) const {
    Stripe copy = *this;
    for (const std::size_t block : lost)
      copy.blocks[block].assign(blocks[0].size(), std::byte{0xA5});
    return copy;
  }

  /// Whether `plan`, given only the blocks that it names, reproduces those that it rebuilds.
  [[nodiscard]] bool is_rebuilt_by(const RepairPlan& plan) const {
    std::vector<Block> in;
    for (const std::size_t block : plan.reads()) in.emplace_back(blocks[block]);
    std::vector<Bytes> out(plan.rebuilds().size(), Bytes(blocks[0].size()));
    plan.execute(in, std::vector<MutableBlock>(out.begin(), out.end()));
    for (std::size_t i = 0; i < out.size(); ++i) {
      if (out[i] != blocks[plan.rebuilds()[i]]) return false;
    }
    return true;
  }

  bool operator==(const Stripe&) const = default;

  std::vector<Bytes> blocks;
};

/// A set of blocks, for codes of at most 64.
using Mask = std::uint64_t;

inline Indices indices_of(Mask mask) {
  Indices indices;
  for (; mask != 0; mask &= mask - 1) {
    indices.push_back(static_cast<std::size_t>(std::countr_zero(mask)));
  }
  return indices;
}

inline Mask mask_of(std::span<const std::size_t> indices) {
  Mask mask = 0;
  for (const std::size_t index : indices) mask |= Mask{1} << index;
  return mask;
}

inline Mask all_blocks(const Code& code) { return (Mask{1} << code.n()) - 1; }

/// Every set of `size` of the `n` blocks.
inline std::vector<Mask> subsets(std::size_t n, std::size_t size) {
  std::vector<Mask> masks;
  for (Mask mask = (Mask{1} << size) - 1; mask < Mask{1} << n;) {
    masks.push_back(mask);
    const Mask carried = mask + (mask & -mask);
    mask = carried | ((mask ^ carried) >> 2U) / (mask & -mask);
  }
  return masks;
}

inline Indices random_subset(std::size_t n, std::size_t size, std::mt19937& random) {
  Indices indices(n);
  for (std::size_t i = 0; i < n; ++i) indices[i] = i;
  for (std::size_t i = 0; i < size; ++i) std::swap(indices[i], indices[i + random() % (n - i)]);
  indices.resize(size);
  return indices;
}

/// A product in the default field of that width, bit by bit.
inline std::uint32_t slow_product(std::uint64_t a, std::uint32_t b, unsigned width) {
  std::uint64_t product = 0;
  for (; b != 0; b >>= 1U) {
    if ((b & 1U) != 0) product ^= a;
    a <<= 1U;
    if (a >> width != 0) a ^= gf::default_polynomial(width);
  }
  return static_cast<std::uint32_t>(product);
}

/// The rank of the generator's rows for the blocks in `known`.
inline std::size_t rank_of(const Code& code, Mask known) {
  const Indices missing = indices_of(~known & ((Mask{1} << code.k()) - 1));
  const std::size_t width = missing.size();
  std::vector<std::uint32_t> cells;
  for (const std::size_t r : indices_of(known >> code.k())) {
    for (const std::size_t j : missing) cells.push_back(code.parity_matrix()(r, j));
  }
  // Each pivot row cancels its column everywhere, itself included.
  const unsigned bits = code.field().width;
  std::size_t rank = code.k() - width;
  std::vector<std::uint32_t> pivot(width);
  for (std::size_t column = 0; column < width; ++column) {
    std::size_t at = 0;
    while (at < cells.size() && cells[at + column] == 0) at += width;
    if (at == cells.size()) continue;
    ++rank;
    std::copy_n(&cells[at], width, pivot.data());
    for (; at < cells.size(); at += width) {
      std::uint32_t* const row = &cells[at];
      const std::uint32_t lead = row[column];
      for (std::size_t j = column; j < width && lead != 0; ++j) {
        row[j] = slow_product(row[j], pivot[column], bits) ^ slow_product(pivot[j], lead, bits);
      }
    }
  }
  return rank;
}

inline bool determines(const Code& code, Mask known, Mask wanted) {
  return rank_of(code, known) == rank_of(code, known | wanted);
}

inline bool survives(const Code& code, Mask lost) {
  return rank_of(code, all_blocks(code) & ~lost) == code.k();
}

inline std::size_t count_fatal(const Code& code, std::size_t losses) {
  std::size_t count = 0;
  for (const Mask lost : subsets(code.n(), losses)) count += survives(code, lost) ? 0U : 1U;
  return count;
}

/// The message of the `Thrown` that `action` throws.
template <class Thrown = InvalidArgument, class Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

inline std::vector<std::vector<std::uint32_t>> rows_of(const gf::Matrix& matrix) {
  std::vector<std::vector<std::uint32_t>> rows;
  for (std::size_t r = 0; r < matrix.rows(); ++r) {
    rows.emplace_back(matrix.row(r).begin(), matrix.row(r).end());
  }
  return rows;
}

}  // namespace shardwell::codes_test
