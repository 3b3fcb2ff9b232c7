#pragma once

// Assigns shards to stripes and archives, and completes each stripe with random pads and parity.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/codes/detail/combinations.hpp"
#include "shardwell/core/detail/divide_up.hpp"
#include "shardwell/crypto/detail/random.hpp"
#include "shardwell/vault/detail/shape.hpp"

namespace shardwell::detail::vault {

/// Returns the numbers below `count` in a cryptographically random order.
inline std::vector<std::size_t> shuffled(std::size_t count) {
  std::vector<std::uint64_t> noise(count);
  if (count != 0) fill_random(std::as_writable_bytes(std::span{noise}));
  std::vector<std::size_t> order = first_combination(count);
  for (std::size_t i = 1; i < count; ++i) std::swap(order[i], order[noise[i] % (i + 1)]);
  return order;
}

/// Where one shard goes: the index of a stripe in its batch, and the number of an archive.
struct ShardSlot {
  std::size_t stripe = 0;
  std::size_t archive = 0;
};

struct ShardPlacement {
  std::size_t stripes = 0;
  std::vector<ShardSlot> slots{};  ///< For each shard of each object.
};

/// Assigns the shards of `objects` objects to stripes and archives at random. No two shards of one
/// object share an archive or a stripe.
inline ShardPlacement place_shards(const Shape& shape, std::size_t objects) {
  struct StripeLoad {
    std::uint64_t taken = 0;  // A bit for each archive.
    std::size_t shards = 0;
    std::size_t last_object = SIZE_MAX;
  };
  const std::size_t each = shape.shards_per_object();
  const std::size_t room = shape.shards_per_stripe();
  std::vector<StripeLoad> loads(std::max<std::size_t>(each, divide_up(objects * each, room)));
  ShardPlacement placement;
  for (std::size_t object = 0; object < objects; ++object) {
    const std::vector<std::size_t> archives = shuffled(shape.archives);
    for (const std::size_t archive : std::span{archives}.first(each)) {
      const std::uint64_t bit = std::uint64_t{1} << archive;
      const std::vector<std::size_t> order = shuffled(loads.size());
      const auto fitting = std::ranges::find_if(order, [&](std::size_t i) {
        const StripeLoad& load = loads[i];
        return load.shards < room && load.last_object != object && (load.taken & bit) == 0;
      });
      const std::size_t chosen = fitting == order.end() ? loads.size() : *fitting;
      if (chosen == loads.size()) loads.emplace_back();
      loads[chosen] = {loads[chosen].taken | bit, loads[chosen].shards + 1, object};
      placement.slots.push_back({chosen, archive});
    }
  }
  placement.stripes = loads.size();
  return placement;
}

/// Fills the empty buffers in `blocks` so that together they form a codeword of `code`: m become
/// parity, and the rest become random pads from `fill`. The code is MDS, so any set of these blocks
/// that is no larger than the number of pads is uniformly random whatever the shards are. Parity
/// therefore cannot be told from pads.
template <class Fill>
void complete_stripe(const Code& code, std::vector<Buffer>& blocks, std::size_t block_bytes,
                     Fill fill) {
  std::vector<std::size_t> parity;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (!blocks[i].empty()) continue;
    blocks[i].resize(block_bytes);
    if (parity.size() < code.m()) {
      parity.push_back(i);
    } else {
      fill(MutableBlock{blocks[i]});
    }
  }
  code.repair_blocks(std::vector<MutableBlock>(blocks.begin(), blocks.end()), parity);
}

}  // namespace shardwell::detail::vault
