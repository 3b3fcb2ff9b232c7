#pragma once

// The work of a refresh: reading the catalog and the lists of shards into a PoolState.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/members.hpp"
#include "shardwell/os/detail/workers.hpp"
#include "shardwell/pool/detail/config_salvage.hpp"
#include "shardwell/pool/detail/pool_state.hpp"

namespace shardwell::detail {

/// The names in one folder of a device, or the reason why it could not be listed.
struct Listing {
  std::shared_ptr<Device> device;
  std::vector<std::string> names{};
  std::optional<std::string> failure{};
};

/// Lists `folder` on each of `devices` that is not null.
inline std::vector<Listing> list_each(const std::vector<std::shared_ptr<Device>>& devices,
                                      const char* folder) {
  auto listings = transformed(devices, [](const auto& device) { return Listing{device}; });
  parallel_for(listings.size(), threads_to_ask(listings), [&](std::size_t i) {
    if (devices[i])
      listings[i].failure = failure_of([&] { listings[i].names = devices[i]->list(folder); });
  });
  return listings;
}

/// Reads the records of the probed devices into `catalog`, preferring the devices that are cheap to
/// read. A device that cannot be listed is marked as missing. Returns the listings.
inline std::vector<Listing> list_and_read(const std::vector<DeviceProbe*>& probes,
                                          Catalog& catalog) {
  auto listings = list_each(transformed(probes, &DeviceProbe::device), kCatalogFolder);
  const auto& config = catalog.config();
  std::multimap<double, const Listing*> by_cost;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    DeviceProbe& probe = *probes[i];
    if (const auto& failure = listings[i].failure) probe.lose(*failure);
    if (!probe.device) continue;
    const DeviceRecord* record = config && probe.id ? config->find(*probe.id) : nullptr;
    const double cost = record != nullptr ? record->read_cost() : default_read_cost(probe.location);
    by_cost.emplace(cost * lag_penalty(*probe.device, listings), &listings[i]);
  }
  for (const auto& [cost, listing] : by_cost) catalog.list(listing->device, listing->names);
  catalog.read();
  return listings;
}

/// Calls `list_and_read` until no checkpoint has deleted records meanwhile.
inline void read_catalog(const std::vector<DeviceProbe*>& probes, Catalog& catalog) {
  std::vector<Listing> before;
  for (std::atomic<bool> is_whole = false; !is_whole.exchange(true);) {
    std::vector<Listing> listings = list_and_read(probes, catalog);
    parallel_for(probes.size(), threads_to_ask(listings), [&](std::size_t i) {
      if (!probes[i]->device) return;
      // A device whose checkpoint is lost always looks suspicious, but its names stay.
      if (!before.empty()) {
        sort_names(before[i].names);
        sort_names(listings[i].names);
        if (std::ranges::includes(listings[i].names, before[i].names)) return;
      }
      if (catalog.may_have_missed_records(probes[i]->device)) is_whole = false;
    });
    before = std::move(listings);
  }
}

/// Returns the devices that are present and that the latest configuration has not dropped.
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

/// Accepts as devices the locations that have no readable label but hold this store's files.
/// Returns whether there were any.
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

/// Reads the records of exactly the store's current devices. The records themselves say which those
/// are, so it repeats until that set is stable.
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

/// Reads the catalog and then the list of shards from the probed devices. In that order, every
/// arena that a record refers to is listed too. A device that cannot be listed counts as missing. A
/// dropped device is used only to learn of a newer configuration. Throws Unrecoverable if no
/// configuration can be read or inferred.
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
  PoolState state{{*config, match_members(probes, *config), std::move(catalog)}, {}};
  const auto listings = list_each(transformed(state.members, &Member::device), kArenaFolder);
  for (std::size_t index = 0; index < listings.size(); ++index) {
    if (const auto& failure = listings[index].failure) state.lose(index, *failure);
    state.add_shards(index, listings[index].names);
  }
  return state;
}

}  // namespace shardwell::detail
