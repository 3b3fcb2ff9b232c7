#pragma once

// Which device gets which shard, and how many more losses that survives.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/pool/detail/members.hpp"

namespace shardwell::detail {

/// For each position of a code, the number of the device that holds its shard.
using Placement = std::vector<std::size_t>;
inline constexpr std::size_t kNowhere = std::numeric_limits<std::size_t>::max();

/// How many more losses are sure to be survived, whichever they are. -1 if data is lost already.
struct Margin {
  int shards = 0;
  int devices = 0;

  [[nodiscard]] bool covers(const Margin& other) const noexcept {
    return shards >= other.shards && devices >= other.devices;
  }
};

inline Margin weaker(const Margin& a, const Margin& b) noexcept {
  return {std::min(a.shards, b.shards), std::min(a.devices, b.devices)};
}

/// Positions past the end of `placement` count as missing.
inline Margin margin_of(const Code& code, const Placement& placement) {
  std::vector<std::size_t> missing;
  std::map<std::size_t, int> held;
  for (std::size_t position = 0; position < code.n(); ++position) {
    if (position >= placement.size() || placement[position] == kNowhere) {
      missing.push_back(position);
    } else {
      ++held[placement[position]];
    }
  }
  if (missing.size() >= code.distance())
    return code.can_recover(missing) ? Margin{} : Margin{-1, -1};
  Margin margin{static_cast<int>(code.distance() - 1 - missing.size()), 0};
  std::vector<int> loads;
  loads.reserve(held.size());
  for (const auto& [device, count] : held) loads.push_back(count);
  std::ranges::sort(loads, std::greater{});
  int spare = margin.shards;
  for (const int load : loads) {
    spare -= load;
    if (spare >= 0) ++margin.devices;
  }
  return margin;
}

/// Deals `n` shards round the devices, starting at `turn`. While there are enough devices for one
/// shard each, a missing one is passed over; otherwise its shards are left out.
inline Placement place(std::size_t n, const std::vector<Member>& members, std::size_t turn) {
  std::vector<std::size_t> ring;
  for (std::size_t i = 0; i < members.size(); ++i) ring.push_back(members[i].device ? i : kNowhere);
  if (ring.size() - static_cast<std::size_t>(std::ranges::count(ring, kNowhere)) >= n) {
    std::erase(ring, kNowhere);
  }
  Placement placement(n);
  for (std::size_t position = 0; position < n; ++position) {
    placement[position] = ring[(turn + position) % ring.size()];
  }
  return placement;
}

/// Where the shards of an arena go. The turn comes from the random part of its name.
inline Placement home_of(const ArenaId& arena, std::size_t n, const std::vector<Member>& members) {
  return place(n, members, load_little<std::uint32_t>(&arena.bytes[12]));
}

/// Where an absent shard belongs: its own device if that has less than its share of the arena, or
/// else another that has. Nowhere, if its own is missing.
inline std::size_t vacancy(const ArenaId& arena, const Placement& where, std::size_t position,
                           const std::vector<Member>& members) {
  const auto has_room = [&](std::size_t number) {
    const auto held = static_cast<std::size_t>(std::ranges::count(where, number));
    return members[number].device && held * members.size() < where.size();
  };
  const std::size_t own = home_of(arena, where.size(), members)[position];
  if (own == kNowhere || has_room(own)) return own;
  for (std::size_t number = 0; number < members.size(); ++number) {
    if (has_room(number)) return number;
  }
  return kNowhere;
}

/// The least margin that data written now would have.
inline Margin margin_of_new_data(const Code& code, const std::vector<Member>& members) {
  Margin least = margin_of(code, place(code.n(), members, 0));
  for (std::size_t turn = 1; turn < members.size(); ++turn) {
    least = weaker(least, margin_of(code, place(code.n(), members, turn)));
  }
  return least;
}

/// Two losses from four devices up, one from two or three, and on one device bit rot alone.
inline std::string default_code(std::size_t devices) {
  switch (devices) {
    case 1:
      return "rs:8+2";
    case 2:
      return "rs:1+1";
    case 3:
      return "rs:2+1";
    case 4:
      return "rs:2+2";
    case 5:
      return "rs:3+2";
    default:
      return "rs:4+2";
  }
}

}  // namespace shardwell::detail
