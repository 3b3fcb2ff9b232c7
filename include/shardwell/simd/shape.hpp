#pragma once

// Describes a job for the kernels (Shape), and the tunable ways of running it (Variant).

#include <cstddef>

#include "shardwell/simd/isa.hpp"

namespace shardwell::simd {

/// A matrix and the length of the blocks that it is applied to.
struct Shape {
  unsigned width = 8;  ///< The width of the field, in bits.
  std::size_t inputs = 1;
  std::size_t outputs = 1;
  std::size_t block_bytes = 0;

  bool operator==(const Shape&) const = default;
};

/// A way to run the kernels. It changes speed, never bytes.
struct Variant {
  Isa isa = Isa::kScalar;
  /// The most outputs that one pass over the inputs holds in registers. Zero: as many as fit.
  std::size_t tile_rows = 0;
  /// If there are several passes, how much of each block all of them finish before moving on.
  /// Rounded up to a multiple of 256.
  std::size_t tile_bytes = 8192;
  /// How far ahead to prefetch. Zero: not at all.
  std::size_t prefetch_bytes = 0;
  /// Whether outputs are stored past the cache, where their alignment allows it.
  bool streaming = false;
  /// The most inputs that one pass reads side by side. Zero: as many as it can. A limit helps
  /// because blocks that are a power of two apart compete for the same few ways of a cache.
  std::size_t tile_columns = 0;

  bool operator==(const Variant&) const = default;
};

}  // namespace shardwell::simd
