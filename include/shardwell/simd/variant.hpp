#pragma once

// Chooses the Variant with which the kernels run a Shape: the built-in choice, or one that a tuner
// has installed.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/core/detail/installed.hpp"
#include "shardwell/simd/dispatch.hpp"
#include "shardwell/simd/isa.hpp"
#include "shardwell/simd/shape.hpp"

namespace shardwell::simd {

/// The variant that measured best for a shape.
struct TunedVariant {
  Shape shape;
  Variant variant;
};

namespace detail {

/// The limit on the inputs of one pass, for shapes at which more would evict each other from the
/// cache.
inline constexpr std::size_t kFewColumns = 10;

/// The total size of the input and output blocks, which decides what cache they fit in.
constexpr std::size_t covered_bytes(const Shape& shape) noexcept {
  return (shape.inputs + shape.outputs) * shape.block_bytes;
}

inline constexpr std::size_t kShortBytes = 4096;

/// Whether the blocks are so short that their default variant is the same on every CPU: one strip,
/// with no limit on a pass, no prefetching and no streaming.
constexpr bool is_short(const Shape& shape) noexcept {
  return shape.block_bytes <= kShortBytes && covered_bytes(shape) <= std::size_t{1} << 20U;
}

/// The built-in choice for `shape` with `isa` on `cpu`.
constexpr Variant default_variant_on(const CpuFeatures& cpu, Isa isa, const Shape& shape) noexcept {
  constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
  const std::size_t covered = covered_bytes(shape);
  Variant variant{.isa = isa};
  if (is_short(shape)) return variant;
  if (cpu.slow_last_cache) {  // As measured on Ice Lake.
    variant.prefetch_bytes = covered > 2 * kMebibyte ? 512 : 0;
    variant.streaming = covered > 4 * kMebibyte;
    return variant;
  }
  // As measured on Zen 3 and Zen 5. Their streaming stores are slow until well past the cache.
  const bool is_large = covered > 12 * kMebibyte;
  const bool is_past_second_cache = covered > kMebibyte;
  variant.streaming = covered > (cpu.many_way_caches ? 48 : 128) * kMebibyte;
  // A tile of AVX2 is one cache line, and is prefetched in any case. Looking ahead is then free.
  if (is_large || (is_past_second_cache && isa == Isa::kAvx2)) variant.prefetch_bytes = 256;
  // A few blocks have too few reads in flight to hide the delay of memory, unless they look
  // further.
  if (is_large && !cpu.many_way_caches && shape.inputs <= 4) variant.prefetch_bytes = 768;
  // Fewer inputs at a time evict each other less, but each further pass reads the outputs again and
  // sets up every tile again. With many ways, that pays only where the arithmetic is nearly free.
  if (!is_past_second_cache) return variant;
  const bool has_few_outputs = shape.outputs <= 6;
  // Until a few blocks are well past the last cache, AVX2 is faster without looking ahead. A pass
  // may then prefetch across its inputs instead.
  if (isa == Isa::kAvx2 && !cpu.many_way_caches && has_few_outputs && shape.inputs <= kFewColumns &&
      covered <= 48 * kMebibyte) {
    variant.prefetch_bytes = 0;
  }
  const bool gains_by_passes = cpu.many_way_caches
                                   ? has_few_outputs && !is_large && isa == Isa::kGfni512
                                   : has_few_outputs || covered > 48 * kMebibyte;
  if (gains_by_passes && shape.inputs > kFewColumns && shape.inputs <= kMaxPassColumns) {
    const bool fills_eight_ways = has_few_outputs && !cpu.many_way_caches;
    variant.tile_columns = fills_eight_ways ? 7 : kFewColumns;
    variant.tile_bytes = fills_eight_ways && !is_large ? 65536 : 16384;
  } else if (!has_few_outputs && !cpu.many_way_caches) {
    variant.tile_bytes = 2048;  // Then the inputs are still at hand for the next rows.
  }
  return variant;
}

}  // namespace detail

/// Returns the built-in choice for `shape`, which depends mainly on the total size of its blocks.
inline Variant default_variant(const Shape& shape) {
  return detail::default_variant_on(detail::this_cpu(), active_isa(), shape);
}

/// The variants worth measuring for a shape, the default first.
inline std::vector<Variant> candidate_variants(const Shape& shape) {
  std::vector<Variant> variants{default_variant(shape)};
  const auto offer = [&](Variant variant) {
    // Leaves out what can make no difference to blocks of this length.
    if (variant.prefetch_bytes >= shape.block_bytes) return;
    if (std::min(variant.tile_bytes, variants[0].tile_bytes) >= shape.block_bytes) {
      variant.tile_bytes = variants[0].tile_bytes;
    }
    if (std::find(variants.begin(), variants.end(), variant) != variants.end()) return;
    variants.push_back(variant);
  };
  const auto [isa, rows, bytes, prefetch_bytes, streaming, columns] = variants.front();
  // Where the blocks fit in a cache, streaming can win a race and then be half as fast in use.
  const bool may_stream = detail::covered_bytes(shape) > (4U << 20U);
  for (const bool other_streaming : {false, may_stream}) {
    for (const std::size_t other_prefetch_bytes : {0U, 256U, 1024U}) {
      offer({isa, rows, bytes, other_prefetch_bytes, other_streaming, columns});
    }
  }
  if (shape.outputs > 2) {
    const std::size_t half = std::min(shape.outputs, detail::kMaxPassRows) / 2;
    for (const std::size_t other_rows : {rows, half}) {
      for (const std::size_t other_bytes : {2048U, 32768U}) {
        offer({isa, other_rows, other_bytes, prefetch_bytes, streaming, columns});
      }
    }
  }
  if (shape.inputs > detail::kFewColumns) {
    offer({isa, rows, bytes, prefetch_bytes, streaming, columns == 0 ? detail::kFewColumns : 0});
  }
  for (const Isa other : available_isas()) {
    if (isa_is_forced() || other < Isa::kAvx2) continue;
    offer({other, rows, bytes, prefetch_bytes, streaming, columns});
  }
  return variants;
}

namespace detail {

inline ::shardwell::detail::Installed<TunedVariant> installed_variants;

/// A filter that spares short blocks the search of `installed_variants`. There is a word for each
/// bit width of a length, in which a shape's bit is set if some variant may serve it.
inline std::array<std::atomic<std::uint64_t>, 14> tuned_short_shapes{};

constexpr std::uint64_t shape_bit(const Shape& shape) noexcept {
  return std::uint64_t{1} << (shape.inputs * 11 + shape.outputs) % 64;
}

inline void filter_short_shapes(std::span<const TunedVariant> variants) {
  for (std::size_t width = 0; width < tuned_short_shapes.size(); ++width) {
    const std::size_t limit = std::size_t{1} << width;
    std::uint64_t bits = 0;
    for (const auto& [shape, variant] : variants) {
      const bool is_near = shape.block_bytes / 4 < limit && shape.block_bytes >= limit / 8;
      // A profile installs a default only to keep a neighbour's variant away.
      if (is_near && variant != default_variant(shape)) bits |= shape_bit(shape);
    }
    tuned_short_shapes[width].store(bits, std::memory_order_relaxed);
  }
}

/// Whether the blocks are short and certain to get their default variant. Takes about a nanosecond.
inline bool is_short_and_untuned(const Shape& shape) noexcept {
  if (!is_short(shape)) return false;
  const auto width = static_cast<unsigned>(64 - std::countl_zero<std::uint64_t>(shape.block_bytes));
  return (tuned_short_shapes[width].load(std::memory_order_relaxed) & shape_bit(shape)) == 0;
}

}  // namespace detail

/// Makes every thread use `variants` from now on, in place of the defaults and of any installed
/// before. A tuned variant applies to its own matrix shape, on blocks from a quarter to four times
/// its length that have the same default variant (and so fit the same caches). If several apply,
/// the nearest in length wins. Variants that contradict SHARDWELL_ISA are ignored.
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
  detail::filter_short_shapes(kept);
  detail::installed_variants.replace(std::move(kept));
}

/// The installed variant that serves `shape`, or else the default.
inline Variant variant_for(const Shape& shape) {
  const Variant usual = default_variant(shape);
  const Variant* nearest = nullptr;
  double least_ratio = 4;
  for (const auto& [tuned, variant] : detail::installed_variants.get()) {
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
