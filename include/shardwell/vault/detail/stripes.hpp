#pragma once

// Dealing shards into stripes, and completing a stripe with pads and parity.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/crypto/detail/random.hpp"
#include "shardwell/vault/detail/shape.hpp"

namespace shardwell::detail::vault {

/// The numbers below `count`, in an order that nobody can predict.
inline std::vector<std::size_t> shuffled(std::size_t count) {
  std::vector<std::uint64_t> noise(count);
  if (count != 0) fill_random(std::as_writable_bytes(std::span{noise}));
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = 1; i < count; ++i) std::swap(order[i], order[noise[i] % (i + 1)]);
  return order;
}

struct Seat {
  std::size_t stripe = 0;
  std::size_t archive = 0;
};

struct Seating {
  std::size_t stripes = 0;
  std::vector<Seat> seats{};  ///< For each shard of each object.
};

/// Seats shards at random. No two of one object share an archive or a stripe.
inline Seating seat_shards(const Shape& shape, std::size_t objects) {
  struct Table {
    std::uint64_t taken = 0;  // A bit for each archive.
    std::size_t shards = 0;
    std::size_t last_object = SIZE_MAX;
  };
  const std::size_t each = shape.shards_per_object();
  const std::size_t room = shape.shards_per_stripe();
  std::vector<Table> tables(std::max(each, (objects * each + room - 1) / room));
  Seating seating;
  for (std::size_t object = 0; object < objects; ++object) {
    const std::vector<std::size_t> archives = shuffled(shape.archives);
    for (const std::size_t archive : std::span{archives}.first(each)) {
      const std::uint64_t bit = std::uint64_t{1} << archive;
      std::size_t chosen = tables.size();
      for (const std::size_t i : shuffled(tables.size())) {
        const Table& table = tables[i];
        if (table.shards == room || table.last_object == object || (table.taken & bit) != 0) {
          continue;
        }
        chosen = i;
        break;
      }
      if (chosen == tables.size()) tables.emplace_back();
      tables[chosen] = {tables[chosen].taken | bit, tables[chosen].shards + 1, object};
      seating.seats.push_back({chosen, archive});
    }
  }
  seating.stripes = tables.size();
  return seating;
}

/// Fills the empty ones of `blocks`, so that all make a stripe of `code`: m with parity, and the
/// rest with pads from `fill`. The code is MDS, so any of these, as many as there are pads, are
/// together uniform whatever the shards are. Nothing then tells parity from pads.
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
