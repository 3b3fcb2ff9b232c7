#pragma once

// The work of a refresh: reading the catalog and the lists of shards into a PoolState.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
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
inline std::vector<Listing> read_catalog(const std::vector<DeviceProbe*>& probes,
                                         Catalog& catalog) {
  const auto unlisted = [](const DeviceProbe* one) {
    return one->record_names ? nullptr : one->device;
  };
  auto listings = list_each(transformed(probes, unlisted), kCatalogFolder);
  for (std::size_t i = 0; i < probes.size(); ++i) {
    if (auto names = std::exchange(probes[i]->record_names, {}))
      listings[i] = {probes[i]->device, std::move(*names)};
  }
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

/// Whether a checkpoint may have torn the `listing` of a catalog, which `catalog` has read since.
/// `earlier` are the listings before it, if any.
inline bool may_be_torn(const Listing& listing, const std::vector<Listing>& earlier,
                        const Catalog& catalog) {
  if (!listing.device || listing.failure) return false;
  // A device whose checkpoint is lost always looks suspicious, but its names stay.
  const auto before = std::ranges::find(earlier, listing.device, &Listing::device);
  if (before != earlier.end()) {
    const std::set<std::string_view> names{listing.names.begin(), listing.names.end()};
    const auto has_stayed = [&](const std::string& name) { return names.contains(name); };
    if (std::ranges::all_of(before->names, has_stayed)) return false;
  }
  return catalog.may_have_missed_records(listing.device);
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
/// are, so it repeats until that set is stable. Returns the last listings.
inline std::vector<Listing> read_whole_catalog(std::vector<DeviceProbe>& probes, Catalog& catalog) {
  for (;;) {
    std::vector<DeviceProbe*> asked = current_devices(probes, catalog);
    std::vector<Listing> listings = read_catalog(asked, catalog);
    std::erase_if(asked, [](const DeviceProbe* probe) { return !probe->device; });
    if (asked != current_devices(probes, catalog)) {
      catalog.restart();
    } else if (!identify(probes, catalog)) {
      return listings;
    }
  }
}

/// Reads the catalog from the probed devices, and sets `listings` to theirs. A dropped device is
/// used only to learn of a newer configuration. Throws Unrecoverable if no configuration can be
/// read or inferred.
inline CatalogState read_catalog_state(std::vector<DeviceProbe>& probes, Catalog catalog,
                                       std::vector<Listing>& listings) {
  listings = read_whole_catalog(probes, catalog);
  std::optional<Config> config = salvage_config(probes, catalog);
  if (config) {  // A device may have joined, and got shards, since the catalog was read.
    listings = read_whole_catalog(probes, catalog);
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
  return {*config, match_members(probes, *config), std::move(catalog)};
}

/// Reads the catalog and then the list of shards from the probed devices. In that order, every
/// arena that a record refers to is listed too. A device that cannot be listed counts as missing.
/// Throws as `read_catalog_state` does.
inline PoolState read_pool_state(std::vector<DeviceProbe> probes, Catalog catalog) {
  for (std::vector<Listing> earlier, records;; earlier = std::move(records)) {
    PoolState state{read_catalog_state(probes, std::move(catalog), records), {}};
    std::vector<Listing> shards;
    std::atomic<bool> is_torn = false;
    // The look for checkpoints shares its round trip with the listing of the shards.
    parallel_for(1 + records.size(), threads_to_ask(records), [&](std::size_t i) {
      if (i == 0) {
        shards = list_each(transformed(state.members, &Member::device), kArenaFolder);
      } else if (may_be_torn(records[i - 1], earlier, state.catalog)) {
        is_torn = true;
      }
    });
    if (is_torn) {
      catalog = std::move(state.catalog);
      continue;
    }
    const auto is_checkpointed = [](const Listing& one) {
      return one.device && !one.failure && can_read_start(*one.device, kCheckpointedName);
    };
    state.catalog.set_checkpoint_lost(!earlier.empty() &&
                                      state.catalog.log().checkpoints().empty() &&
                                      std::ranges::any_of(records, is_checkpointed));
    for (std::size_t index = 0; index < shards.size(); ++index) {
      if (const auto& failure = shards[index].failure) state.lose(index, *failure);
      state.add_shards(index, shards[index].names);
    }
    return state;
  }
}

}  // namespace shardwell::detail
