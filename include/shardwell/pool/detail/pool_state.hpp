#pragma once

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/catalog_state.hpp"
#include "shardwell/catalog/detail/members.hpp"
#include "shardwell/pool/detail/config_salvage.hpp"
#include "shardwell/pool/detail/margin.hpp"

namespace shardwell::detail {

inline std::string shard_path(const ArenaId& arena, std::size_t position) {
  return join_path(kArenaFolder, arena.hex() + "." + std::to_string(position));
}

/// What one refresh found: the devices and the catalog, and where the shards are. A Placement
/// holds indices into its `members`. It never changes once it is shared, so any thread may read it.
struct PoolState : CatalogState {
  std::map<ArenaId, Placement> arenas;  ///< Each arena of which some shard was listed.
  /// The second copies of shards, which a move leaves for a while: each a position and a device.
  std::multimap<ArenaId, std::pair<std::size_t, std::size_t>> spares{};
  /// Tells this look from every other of the process.
  std::uint64_t serial = next_serial();

  /// The refreshes of one pool count from 1.
  std::uint64_t refresh_number = 0;

  static std::uint64_t next_serial() {
    static std::atomic<std::uint64_t> last{0};
    return ++last;
  }

  /// A placement that was made with `other`, in the terms of this, and without what is missing.
  [[nodiscard]] Placement adopt(Placement where, const PoolState& other) const {
    if (&other == this) return where;
    for (std::size_t& index : where) {
      if (index != kNowhere) index = index_of(other.members[index].id);
      if (index != kNowhere && !members[index].device) index = kNowhere;
    }
    return where;
  }

  /// What a look would find if a device had been marked as leaving.
  [[nodiscard]] PoolState supposing_left(std::size_t index) const {
    PoolState supposed = *this;
    supposed.serial = next_serial();
    supposed.members[index].leaving = true;
    return supposed;
  }

  /// Counts a device as missing, and its shards as absent.
  void lose(std::size_t index, std::string cause) {
    members[index].lose(std::move(cause));
    std::erase_if(spares, [&](const auto& spare) { return spare.second.second == index; });
    for (auto& [arena, where] : arenas) std::ranges::replace(where, index, kNowhere);
  }

  /// Calls `visit(device, name, size)` for each listed copy of a shard of the arena that is still
  /// there.
  template <class Visit>
  void for_each_shard(const ArenaId& arena, Visit visit) const {
    for (const auto& [position, index] : copies(arena)) {
      const std::string name = shard_path(arena, position);
      std::uint64_t size_bytes = 0;
      try {
        size_bytes = members[index].device->size_bytes(name);
      } catch (const NotFound&) {
        continue;
      } catch (const IoError&) {
        size_bytes = 0;  // It can still be removed.
      }
      visit(index, name, size_bytes);
    }
  }

  /// The position and the device of each listed shard of the arena, and then of each spare.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::size_t>> copies(
      const ArenaId& arena) const {
    std::vector<std::pair<std::size_t, std::size_t>> all;
    const auto found = arenas.find(arena);
    for (std::size_t i = 0; found != arenas.end() && i < found->second.size(); ++i) {
      if (found->second[i] != kNowhere) all.emplace_back(i, found->second[i]);
    }
    for (auto [spare, end] = spares.equal_range(arena); spare != end; ++spare) {
      all.push_back(spare->second);
    }
    return all;
  }

  void add_shards(std::size_t index, const std::vector<std::string>& names) {
    constexpr std::size_t kIdDigits = 2 * sizeof(ArenaId);
    for (const std::string& name : names) {
      const auto arena = ArenaId::from_hex(std::string_view{name}.substr(0, kIdDigits));
      if (!arena || name.size() <= kIdDigits + 1) continue;
      std::uint16_t position = 0;
      std::from_chars(name.data() + kIdDigits + 1, name.data() + name.size(), position);
      if (join_path(kArenaFolder, name) != shard_path(*arena, position)) continue;
      Placement& placement = arenas[*arena];
      if (placement.size() <= position) placement.resize(std::size_t{position} + 1, kNowhere);
      std::size_t other = std::exchange(placement[position], index);
      if (other == kNowhere) continue;
      // Of two copies, the one that counts is on a device that stays, and has fewer others.
      if (!members[other].leaving &&
          (members[index].leaving ||
           std::ranges::count(placement, index) > std::ranges::count(placement, other))) {
        std::swap(other, placement[position]);
      }
      spares.insert({*arena, {position, other}});
    }
  }
};

/// The names in a folder of a device, or else why they cannot be had.
struct Listing {
  std::shared_ptr<Device> device;
  std::vector<std::string> names{};
  std::optional<std::string> failure{};
};

inline void list_each(std::vector<Listing>& listings, const char* folder) {
  parallel_for(listings.size(), threads_to_ask(listings), [&](std::size_t i) {
    try {
      if (listings[i].device) listings[i].names = listings[i].device->list(folder);
    } catch (const Error& error) {
      listings[i].failure = error.what();
    }
  });
}

/// Reads the records of the sighted devices, those that are cheap to read first.
inline void read_catalog(const std::vector<DeviceProbe*>& probes, Catalog& catalog) {
  std::vector<Listing> listings;
  listings.reserve(probes.size());
  for (const DeviceProbe* probe : probes) listings.push_back({probe->device});
  list_each(listings, kCatalogFolder);
  const auto& config = catalog.config();
  std::multimap<double, const Listing*> by_cost;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    DeviceProbe& probe = *probes[i];
    if (const auto& failure = listings[i].failure) probe.lose(*failure);
    if (!probe.device) continue;
    const DeviceRecord* said = config && probe.id ? config->find(*probe.id) : nullptr;
    const double cost = said != nullptr ? said->read_cost() : default_read_cost(probe.location);
    by_cost.emplace(cost * lag_penalty(*probe.device, listings), &listings[i]);
  }
  for (const auto& [cost, listing] : by_cost) catalog.list(listing->device, listing->names);
  catalog.read();
}

/// Those that the latest configuration has, or might have.
inline std::vector<DeviceProbe*> current_devices(std::vector<DeviceProbe>& probes,
                                                 const Catalog& catalog) {
  std::vector<DeviceProbe*> current;
  const auto& config = catalog.config();
  for (DeviceProbe& probe : probes) {
    if (probe.device && (!config || !probe.id || !config->has_dropped(*probe.id))) {
      current.push_back(&probe);
    }
  }
  return current;
}

/// Takes for devices those media without a label that the catalog shows to be the store's. Returns
/// whether there were any.
inline bool identify(std::vector<DeviceProbe>& probes, const Catalog& catalog) {
  bool any = false;
  for (DeviceProbe& probe : probes) {
    if (!probe.unidentified || !belongs_to(catalog, probe.unidentified)) continue;
    probe.device = std::exchange(probe.unidentified, nullptr);
    probe.store = catalog.store();
    probe.absence.clear();
    any = true;
  }
  return any;
}

/// Reads the records of all the sighted devices that count, and of no other.
inline void read_whole_catalog(std::vector<DeviceProbe>& probes, Catalog& catalog) {
  for (;;) {
    std::vector<DeviceProbe*> asked = current_devices(probes, catalog);
    read_catalog(asked, catalog);
    std::erase_if(asked, [](const DeviceProbe* probe) { return !probe->device; });
    if (asked != current_devices(probes, catalog)) {
      catalog.restart();
    } else if (!identify(probes, catalog)) {
      return;
    }
  }
}

/// Reads the labels, then the catalog, then the list of shards. In that order, every arena that a
/// record refers to is listed too. A device that cannot be listed counts as missing. One that the
/// store has dropped may tell of a newer configuration, and nothing else that it says counts.
inline PoolState read_pool_state(std::vector<DeviceProbe> probes, Catalog catalog) {
  read_whole_catalog(probes, catalog);
  std::optional<Config> config = salvage_config(probes, catalog);
  if (config) {  // A device may have joined, and got shards, since the catalog was read.
    read_whole_catalog(probes, catalog);
    config = salvage_config(probes, catalog);
  }
  catalog.set_config_lost(config.has_value());
  if (!config) config = catalog.config();
  if (!config) {
    std::string causes;
    for (const DeviceProbe& probe : probes) {
      if (!probe.absence.empty()) causes += "\n" + probe.location + " is missing: " + probe.absence;
    }
    for (const auto& [id, cause] : catalog.unreadable()) {
      causes += "\nrecord " + id.hex() + " is unreadable: " + cause;
    }
    throw Unrecoverable{"no device has a readable copy of the store's configuration" + causes};
  }
  PoolState state{{*config, arrange(probes, *config), std::move(catalog)}, {}};
  std::vector<Listing> listings;
  listings.reserve(state.members.size());
  for (const Member& member : state.members) listings.push_back({member.device});
  list_each(listings, kArenaFolder);
  for (std::size_t index = 0; index < listings.size(); ++index) {
    if (const auto& failure = listings[index].failure) state.lose(index, *failure);
    state.add_shards(index, listings[index].names);
  }
  return state;
}

}  // namespace shardwell::detail
