#pragma once

// The tuning cases that compare kernel variants: one for each matrix and block length.

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "shardwell/codes/detail/message.hpp"
#include "shardwell/gf/region_map.hpp"
#include "shardwell/simd/variant.hpp"
#include "shardwell/tune/detail/tuning_case.hpp"

namespace shardwell::tune::detail {

inline std::string size_text(std::size_t bytes) {
  if (bytes % (1U << 20U) == 0) return join({bytes >> 20U, " MiB"});
  return bytes % 1024 == 0 ? join({bytes / 1024, " KiB"}) : join({bytes, " B"});
}

/// Returns a name such as "avx2 rows=2 tile=2048 prefetch=512 streaming". Settings that are off or
/// at their default are left out.
inline std::string variant_name(const simd::Variant& variant) {
  std::string text{simd::name(variant.isa)};
  if (variant.tile_rows != 0) text += join({" rows=", variant.tile_rows});
  if (variant.tile_columns != 0) text += join({" columns=", variant.tile_columns});
  if (variant.tile_bytes != simd::Variant{}.tile_bytes)
    text += join({" tile=", variant.tile_bytes});
  if (variant.prefetch_bytes != 0) text += join({" prefetch=", variant.prefetch_bytes});
  return variant.streaming ? text + " streaming" : text;
}

/// `title` says what the map does, such as "rs:10+4 encode".
inline TuningCase kernel_case(const std::string& title, const gf::RegionMap& map,
                              std::size_t block_bytes) {
  const simd::Shape shape = map.shape(block_bytes);
  const std::vector<simd::Variant> variants = simd::candidate_variants(shape);
  std::vector<Contender> contenders;
  for (const simd::Variant& variant : variants) contenders.push_back({variant_name(variant)});
  const auto prepare = [=] {
    const auto blocks = std::make_shared<Stripe>(shape.inputs, shape.outputs, block_bytes);
    const auto shared_map = std::make_shared<const gf::RegionMap>(map);
    std::vector<Trial> trials;
    for (const simd::Variant& variant : variants) {
      trials.emplace_back([shared_map, blocks, variant] {
        shared_map->apply(blocks->in(), blocks->out(), variant);
        return blocks->sample();
      });
    }
    return trials;
  };
  const auto record = [=](Profile& profile, std::size_t winner, Speeds speeds) {
    profile.set(KernelChoice{shape, variants[winner], speeds});
  };
  return {title + " " + size_text(block_bytes), contenders, shape.inputs * block_bytes, prepare,
          record};
}

}  // namespace shardwell::tune::detail
