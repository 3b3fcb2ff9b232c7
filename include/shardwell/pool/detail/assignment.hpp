#pragma once

// Which position of the code goes to which of the devices that were chosen for an arena.

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/catalog/detail/members.hpp"
#include "shardwell/core/detail/lru.hpp"
#include "shardwell/os/detail/per_process.hpp"
#include "shardwell/pool/detail/margin.hpp"
#include "shardwell/reliability/placement.hpp"

namespace shardwell::detail {

/// The search takes milliseconds and always gives the same answer, so answers are kept.
inline std::vector<std::size_t> safest_slots(const Code& code,
                                             const std::vector<reliability::Slot>& slots) {
  struct Cache {
    std::mutex mutex;
    Lru<std::string, const std::vector<std::size_t>> known{1024};
  };
  auto& [mutex, known] = process_wide<Cache>();
  std::string key = code.spec();
  for (const reliability::Slot& slot : slots) {
    key += " " + device_text::shortest(slot.unavailability) + "," +
           std::to_string(slot.device.value_or(kNowhere)) + "," +
           std::to_string(slot.site.value_or(kNowhere));
  }
  const std::lock_guard lock{mutex};
  auto found = known.find(key);
  if (!found) {
    found = std::make_shared<const std::vector<std::size_t>>(
        reliability::place_blocks(reliability::minimal_erasures(code), slots).slot_of);
    known.insert(key, found, 1);
  }
  return *found;
}

/// The order of n `seats` in which data is least likely to be lost. Nothing if the code is MDS, so
/// that every order is alike, or if one of them has no failure rate.
inline std::optional<Placement> safest_order(const Code& code, std::vector<std::size_t> seats,
                                             const std::vector<Member>& members) {
  constexpr double kRepairYears = 7 / 365.25;
  if (code.distance() > code.m() || seats.size() != code.n()) return std::nullopt;
  std::ranges::sort(seats);
  std::vector<reliability::Slot> slots;
  std::map<std::size_t, std::size_t> devices;
  std::map<std::string, std::size_t> sites;
  for (const std::size_t index : seats) {
    const DeviceProperties& said = members[index].properties;
    if (!said.afr) return std::nullopt;
    slots.push_back({*said.afr * kRepairYears,
                     devices.try_emplace(index, devices.size()).first->second,
                     sites.try_emplace(said.site, sites.size()).first->second});
  }
  for (std::size_t i = 0; sites.size() == 1 && i < slots.size(); ++i) slots[i].site.reset();
  Placement where = safest_slots(code, slots);
  for (std::size_t& slot : where) slot = seats[slot];
  return where;
}

/// Gives device i `counts[i]` of the absent positions, the first ones first. Unless safety has
/// a say, data comes before parity, so the cheapest devices to read get the data; equals take
/// turns.
inline Placement seat(const Code& code, Placement where, const std::vector<Member>& members,
                      const std::vector<std::size_t>& counts, std::size_t rotation) {
  std::vector<std::size_t> seats;
  for (std::size_t round = 0; round < std::ranges::max(counts); ++round) {
    for (std::size_t i = 0; i < counts.size(); ++i) {
      if (counts[i] > round) seats.push_back(i);
    }
  }
  if (seats.empty()) return where;
  if (auto safest = safest_order(code, seats, members)) return std::move(*safest);
  std::rotate(seats.begin(), seats.begin() + static_cast<std::ptrdiff_t>(rotation % seats.size()),
              seats.end());
  std::ranges::stable_sort(seats, {}, [&](std::size_t i) { return members[i].read_cost(); });
  auto next = seats.begin();
  for (std::size_t position = 0; position < code.n() && next != seats.end(); ++position) {
    if (where[position] == kNowhere) where[position] = *next++;
  }
  return where;
}

}  // namespace shardwell::detail
