#pragma once

// Which variant of the kernels serves a shape: the built-in choice, or a tuner's.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <forward_list>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/error.hpp"
#include "shardwell/simd/dispatch.hpp"
#include "shardwell/simd/isa.hpp"
#include "shardwell/simd/shape.hpp"

namespace shardwell::simd {

/// The variant that measured best for a shape.
struct TunedVariant {
  Shape shape;
  Variant variant;
};

/// The built-in choice, which goes by how much memory the blocks cover.
inline Variant default_variant(const Shape& shape) {
  constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
  struct Habits {
    std::size_t prefetch_above_bytes;
    std::size_t prefetch_bytes;
    std::size_t stream_above_bytes;
  };
  // Measured on Ice Lake and on Zen 3, where a stream of stores is slow until far past the cache.
  static const Habits habits = detail::detect_cpu().slow_last_cache
                                   ? Habits{2 * kMebibyte, 512, 4 * kMebibyte}
                                   : Habits{12 * kMebibyte, 256, 128 * kMebibyte};
  const std::size_t covered_bytes = (shape.inputs + shape.outputs) * shape.block_bytes;
  return {.isa = active_isa(),
          .prefetch_bytes = covered_bytes > habits.prefetch_above_bytes ? habits.prefetch_bytes : 0,
          .streaming = covered_bytes > habits.stream_above_bytes};
}

/// The variants worth measuring for a shape, the default first.
inline std::vector<Variant> candidate_variants(const Shape& shape) {
  std::vector<Variant> variants{default_variant(shape)};
  const auto offer = [&](const Variant& variant) {
    if (std::find(variants.begin(), variants.end(), variant) != variants.end()) return;
    variants.push_back(variant);
  };
  const Variant usual = variants.front();
  for (const bool streaming : {false, true}) {
    for (const std::size_t prefetch_bytes : {0U, 256U, 1024U}) {
      offer({usual.isa, usual.tile_rows, usual.tile_bytes, prefetch_bytes, streaming});
    }
  }
  if (shape.outputs > 2) {
    const std::size_t half = std::min(shape.outputs, detail::kMaxPassRows) / 2;
    for (const std::size_t rows : {usual.tile_rows, half}) {
      for (const std::size_t bytes : {2048U, 32768U}) {
        offer({usual.isa, rows, bytes, usual.prefetch_bytes, usual.streaming});
      }
    }
  }
  for (const Isa isa : available_isas()) {
    if (isa_is_forced() || isa < Isa::kAvx2) continue;
    offer({isa, usual.tile_rows, usual.tile_bytes, usual.prefetch_bytes, usual.streaming});
  }
  return variants;
}

namespace detail {

inline std::atomic<const std::vector<TunedVariant>*> installed_variants{nullptr};

}  // namespace detail

/// From now on, in every thread, uses these in place of the defaults and of any installed before.
/// One serves its own matrix shape, on blocks from a quarter to four times its length that have the
/// same default variant, and so fit the same caches; the nearest wins. Those that contradict
/// SHARDWELL_ISA are left out.
///
/// Throws InvalidArgument, and changes nothing, if this CPU does not run one of them.
inline void install_variants(std::span<const TunedVariant> variants) {
  std::vector<TunedVariant> kept;
  for (const TunedVariant& tuned : variants) {
    if (isa_is_forced() && tuned.variant.isa != active_isa()) continue;
    detail::checked_kernels(tuned.variant.isa);
    // Shortest blocks first, so that looking one up is quickest where a call is shortest.
    auto place = kept.begin();
    while (place != kept.end() && place->shape.block_bytes <= tuned.shape.block_bytes) ++place;
    kept.insert(place, tuned);
  }
  // Readers take no lock, so no list is ever freed.
  static auto* const lists = new std::forward_list<std::vector<TunedVariant>>;
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  const auto* list = kept.empty() ? nullptr : &lists->emplace_front(std::move(kept));
  detail::installed_variants.store(list, std::memory_order_release);
}

/// The installed variant that serves `shape`, or else the default.
inline Variant variant_for(const Shape& shape) {
  const Variant usual = default_variant(shape);
  const auto* const installed = detail::installed_variants.load(std::memory_order_acquire);
  if (installed == nullptr) return usual;
  const Variant* nearest = nullptr;
  double least_ratio = 4;
  for (const auto& [tuned, variant] : *installed) {
    if (tuned.block_bytes / 4 > shape.block_bytes) break;
    if (tuned != Shape{shape.width, shape.inputs, shape.outputs, tuned.block_bytes}) continue;
    const auto [shorter, longer] = std::minmax(tuned.block_bytes, shape.block_bytes);
    if (shorter == 0 || default_variant(tuned) != usual) continue;
    const double ratio = static_cast<double>(longer) / static_cast<double>(shorter);
    if (ratio > least_ratio) continue;
    least_ratio = ratio;
    nearest = &variant;
  }
  return nearest == nullptr ? usual : *nearest;
}

}  // namespace shardwell::simd
