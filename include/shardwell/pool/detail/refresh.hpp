#pragma once

// The work of a refresh: reading the catalog and the lists of shards into a PoolState.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/members.hpp"
#include "shardwell/os/detail/workers.hpp"
#include "shardwell/pool/detail/config_salvage.hpp"
#include "shardwell/pool/detail/pool_state.hpp"

namespace shardwell::detail {

/// Lists the records of the probed devices, from the page that `first_page(name)` gives for each.
/// A device that cannot be listed is marked as missing, and left out. Those that are cheap to read
/// come first.
inline std::vector<DeviceRecords> list_catalogs(
    const std::vector<DeviceProbe*>& probes, const std::optional<Config>& config,
    const std::function<Page(const std::string& name)>& first_page) {
  auto listed = transformed(probes, [](const DeviceProbe* probe) {
    return DeviceRecords{probe->id.value_or(DeviceId{}).hex() + probe->location, probe->device,
                         probe->location};
  });
  parallel_for(probes.size(), threads_to_ask(listed), [&](std::size_t i) {
    const Device& device = *listed[i].device;
    auto names = std::exchange(probes[i]->record_names, {});
    const auto failure = failure_of([&] {
      if (!names) names = device.list(kCatalogFolder);
      listed[i].files = list_records(device, *names, first_page(listed[i].name));
    });
    if (failure) probes[i]->lose(*failure);
  });
  std::multimap<double, std::size_t> by_cost;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    const DeviceProbe& probe = *probes[i];
    if (!probe.device) continue;
    const DeviceRecord* record = config && probe.id ? config->find(*probe.id) : nullptr;
    const double cost = record != nullptr ? record->read_cost() : default_read_cost(probe.location);
    by_cost.emplace(cost * lag_penalty(*probe.device, listed), i);
  }
  return transformed(by_cost, [&](const auto& item) { return std::move(listed[item.second]); });
}

/// Whether a checkpoint may have torn the `listing` of a catalog, which `catalog` has read since.
/// `earlier` are the listings before it, if any.
inline bool may_be_torn(const DeviceRecords& listing, const std::vector<DeviceRecords>& earlier,
                        const Catalog& catalog) {
  // A device whose checkpoint is lost always looks suspicious, but its files stay.
  const auto before = std::ranges::find(earlier, listing.device, &DeviceRecords::device);
  if (before != earlier.end() && std::ranges::includes(listing.files, before->files)) return false;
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
inline std::vector<DeviceRecords> read_whole_catalog(std::vector<DeviceProbe>& probes,
                                                     Catalog& catalog) {
  for (;;) {
    std::vector<DeviceProbe*> asked = current_devices(probes, catalog);
    auto listings = list_catalogs(asked, catalog.config(), [](auto& /*name*/) { return Page{}; });
    catalog.read(RecordListing{listings});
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
                                       std::vector<DeviceRecords>& listings) {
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
    for (const auto& [id, cause] : catalog.faults().unreadable()) {
      causes += "\nrecord " + id.hex() + " is unreadable: " + cause;
    }
    throw Unrecoverable{"no device has a readable copy of the store's configuration" + causes};
  }
  return {*config, match_members(probes, *config), std::move(catalog)};
}

/// Reads the checkpoint's tables into `state.tabled`. In place of one that is lost, it takes the
/// listed arenas that the table could have had, so that they stay committed.
inline void read_all_tables(PoolState& state, const std::shared_ptr<ScratchMemory>& memory) {
  struct Owned {
    std::shared_ptr<ScratchMemory> memory;
    ArenaList arenas;
  };
  const auto owned = std::make_shared<Owned>(Owned{memory, ArenaList{memory.get()}});
  ArenaList& tabled = owned->arenas;
  tabled.reserve(state.recorded_arenas());
  state.has_lost_table =
      !state.for_each_in_tables([&](const ArenaId& id) { tabled.push_back(id); });
  for (std::size_t row = 0; state.has_lost_table && row < state.shards.size(); ++row) {
    const ArenaId& arena = state.shards.arena(row);
    if (!state.catalog.updates().placed.contains(arena) && state.recorded_placement(arena))
      tabled.push_back(arena);
  }
  if (!std::ranges::is_sorted(tabled)) std::ranges::sort(tabled);
  tabled.erase(std::unique(tabled.begin(), tabled.end()), tabled.end());
  state.tabled = {owned, &tabled};
}

/// What a refresh is to list.
struct ShardScope {
  bool lists_all = false;
  std::shared_ptr<ScratchMemory> memory = std::make_shared<ScratchMemory>("", SIZE_MAX);
};

/// Lists the shards into `state`. A device that cannot be listed counts as missing. The subfolders
/// are listed only if `scope` asks for all, or if the space that they take is needed and is not
/// recorded.
inline void list_shards(PoolState& state, const ShardScope& scope) {
  ShardListing::Builder builder{state.members, scope.memory};
  builder.list({kArenaFolder});
  state.move_marks = builder.move_marks;
  state.lists_all = scope.lists_all || state.must_measure_use();
  if (state.lists_all) {
    const std::set<std::string> subfolders = builder.list({kFanOutFolder});
    builder.list({subfolders.begin(), subfolders.end()});
  }
  const auto failures = builder.failures;
  state.shards = std::move(builder).finish();
  for (const auto& [index, cause] : failures) state.lose(index, cause);
}

/// Lists the shards, and returns whether the `listings` of the catalog can be trusted. The two
/// share a round trip.
inline bool finish_refresh(PoolState& state, const ShardScope& scope,
                           const std::vector<DeviceRecords>& listings,
                           const std::vector<DeviceRecords>& earlier) {
  std::atomic<bool> is_torn = false;
  parallel_for(1 + listings.size(), threads_to_ask(listings), [&](std::size_t i) {
    if (i == 0) {
      list_shards(state, scope);
    } else if (may_be_torn(listings[i - 1], earlier, state.catalog)) {
      is_torn = true;
    }
  });
  if (state.lists_all && !is_torn) read_all_tables(state, scope.memory);
  return !is_torn;
}

/// Reads the catalog and then the list of shards from the probed devices. In that order, every
/// arena that a record refers to is listed too. Throws as `read_catalog_state` does.
inline PoolState read_pool_state(std::vector<DeviceProbe> probes, Catalog catalog,
                                 const ShardScope& scope = {}) {
  for (std::vector<DeviceRecords> earlier, records;; earlier = std::move(records)) {
    PoolState state{read_catalog_state(probes, std::move(catalog), records)};
    // A table also seems lost if a new checkpoint has just replaced it.
    if (!finish_refresh(state, scope, records, earlier) ||
        (state.has_lost_table && std::ranges::any_of(records, [&](const DeviceRecords& one) {
           return may_be_torn(one, earlier, state.catalog);
         }))) {
      catalog = std::move(state.catalog);
      continue;
    }
    const auto is_checkpointed = [](const DeviceRecords& one) {
      return can_read_start(*one.device, kCheckpointedName);
    };
    state.catalog.set_checkpoint_lost(!earlier.empty() &&
                                      state.catalog.log().checkpoints().empty() &&
                                      std::ranges::any_of(records, is_checkpointed));
    return state;
  }
}

/// Whether `extend_pool_state` is worth trying.
inline bool can_extend(const Catalog& catalog) {
  return catalog.listing().has_pages() && !catalog.is_config_lost() &&
         !catalog.is_checkpoint_lost() && catalog.removed_roots().empty();
}

/// Like `read_pool_state`, but lists only the pages that were open in `before`. Returns nothing if
/// more has happened than that records were added: a device has come or gone, a record has been
/// deleted, or there is a new configuration or checkpoint.
inline std::optional<PoolState> extend_pool_state(std::vector<DeviceProbe> probes,
                                                  const PoolState& before,
                                                  const ShardScope& scope) {
  Catalog catalog = before.catalog;
  RecordListing listing = catalog.listing();
  const auto listings = list_catalogs(
      current_devices(probes, catalog), catalog.config(),
      [&](const auto& name) { return listing.open_page_of(name).value_or(listing.open_page()); });
  if (!listing.extend(listings)) return std::nullopt;
  catalog.read(std::move(listing));
  if (catalog.config_positions() != before.catalog.config_positions() ||
      catalog.log().checkpoints().size() != before.catalog.log().checkpoints().size() ||
      catalog.log().checkpointed() != before.catalog.log().checkpointed()) {
    return std::nullopt;
  }
  PoolState state{
      {before.config, match_members(probes, before.config), std::move(catalog), before.tables}};
  state.tables->forget_failures();
  if (!finish_refresh(state, scope, listings, {})) return std::nullopt;
  return state;
}

}  // namespace shardwell::detail
