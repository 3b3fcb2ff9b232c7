#pragma once

// Reconstructing a configuration whose record is lost. Labels say which devices a store has, and
// shards name their own code, so all data can still be read.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/catalog.hpp"
#include "shardwell/pool/detail/placement.hpp"
#include "shardwell/pool/detail/pool_state.hpp"
#include "shardwell/shard/shard_set.hpp"

namespace shardwell::detail {

/// Lists a folder of a device. Returns no names if the device is null or cannot be listed.
inline std::vector<std::string> names_in(const std::shared_ptr<Device>& device,
                                         const std::string& folder) {
  if (!device) return {};
  return try_value([&] { return device->list(folder); }).value_or(std::vector<std::string>{});
}

/// Returns the arenas and positions of a device's shards: all that are not fanned out, and a sample
/// of the others.
inline std::vector<std::pair<ArenaId, std::size_t>> sample_shards(
    const std::shared_ptr<Device>& device) {
  constexpr std::size_t kSampledFolders = 16;
  std::vector<std::string> names = names_in(device, kArenaFolder);
  std::vector<std::string> folders = shard_subfolders(names_in(device, kFanOutFolder));
  folders.resize(std::min(folders.size(), kSampledFolders));
  for (const std::string& folder : folders)
    std::ranges::copy(names_in(device, folder), std::back_inserter(names));
  std::vector<std::pair<ArenaId, std::size_t>> shards;
  for (const std::string& name : names) {
    if (const auto shard = shard_named(name)) shards.push_back(*shard);
  }
  return shards;
}

/// Samples the newest arenas, and describes one with the code that holds most of their bytes. Each
/// element of `holders` has a `device`. Returns nothing if no shard can be read.
template <class Holders>
std::optional<ObjectInfo> typical_arena(const Holders& holders) {
  constexpr std::size_t kSampledArenas = 16;
  std::multimap<ArenaId, DeviceShard, std::greater<>> newest_first;
  for (const auto& holder : holders) {
    for (const auto& [arena, position] : sample_shards(holder.device)) {
      newest_first.emplace(std::piecewise_construct, std::tuple{arena},
                           std::tuple{holder.device, shard_path(arena, position)});
    }
  }
  std::optional<ObjectInfo> typical;
  std::map<std::string, std::uint64_t> bytes_by_code;
  std::set<ArenaId> sampled;
  for (const auto& shard : newest_first) {
    if (sampled.size() == kSampledArenas) break;
    if (sampled.contains(shard.first)) continue;
    failure_of([&] {
      const ObjectInfo object = inspect_shard(shard.second).object;
      const std::uint64_t size_bytes = bytes_by_code[Code{object.code}.spec()] += object.size_bytes;
      if (!typical || size_bytes > bytes_by_code[typical->code]) typical = object;
      sampled.insert(shard.first);
    });
  }
  return typical;
}

/// Infers a configuration for a store that has none left, with one device for each location.
/// Returns nothing if the real one may still exist, or if there is no sign of a store.
inline std::optional<Config> infer_config(const std::vector<DeviceProbe>& probes,
                                          const Catalog& catalog) {
  // A wrong guess only deduplicates less.
  constexpr std::size_t kChunkBytes = std::size_t{12} << 10U;
  // A record that is forged, forbidden or of a later release may be the configuration.
  if (catalog.faults().unreadable().size() != catalog.faults().damaged().size())
    return std::nullopt;
  const std::optional<ObjectInfo> typical = typical_arena(probes);
  if (!typical && catalog.faults().damaged().empty()) return std::nullopt;
  Config config{};
  config.store = catalog.store();
  for (const DeviceProbe& probe : probes) {
    const auto id = probe.device && probe.id
                        ? *probe.id
                        : digest_as<DeviceId>(as_block(config.store.hex() + probe.location));
    if (!probe.location.empty() && config.find(id) == nullptr)
      config.devices.push_back({id, config.devices.size(), probe.location});
  }
  config.code = typical ? typical->code : default_code(config.devices.size());
  config.inner_parity = typical ? typical->inner_parity : InnerParity{};
  config.chunk_bytes = kChunkBytes;
  return config;
}

/// Adds to `config` the devices that hold shards but that it does not know. A device gets shards
/// only once a configuration names it, so these joined in a later configuration that is lost.
/// Returns nothing if there are none.
inline std::optional<Config> with_unknown_devices(const std::vector<DeviceProbe>& probes,
                                                  Config config) {
  bool any = false;
  for (const DeviceProbe& probe : probes) {
    if (!probe.id || config.find(*probe.id) != nullptr || config.has_dropped(*probe.id) ||
        !probe.device || try_value([&] { return holds_shards(*probe.device); }) != true) {
      continue;
    }
    const auto replaced = std::ranges::find_if(config.devices, [&](const DeviceRecord& record) {
      return record.location == probe.location && !record.leaving &&
             std::ranges::count(probes, std::optional{record.id}, &DeviceProbe::id) == 0;
    });
    if (replaced == config.devices.end()) {
      config.devices.push_back({*probe.id, config.next_number(), probe.location});
    } else {
      replaced->id = *probe.id;  // It keeps the number and the site of the one that was there.
    }
    any = true;
  }
  if (!any) return std::nullopt;
  return config;
}

/// Returns a substitute for a lost configuration. Returns nothing if the catalog's own is complete,
/// or if none can be inferred.
inline std::optional<Config> salvage_config(const std::vector<DeviceProbe>& probes,
                                            const Catalog& catalog) {
  if (const auto& config = catalog.config()) return with_unknown_devices(probes, *config);
  return infer_config(probes, catalog);
}

/// Whether a location with no readable label holds something that only this store can have put
/// there: one of its shards or records, or its id in the remains of a label.
inline bool belongs_to(const Catalog& catalog, const std::shared_ptr<Device>& medium) {
  const auto is_our_shard = [&](const auto& shard) {
    return catalog.updates().committed.contains(shard.first);
  };
  const auto is_our_record = [&](const std::string& name) {
    const auto id = record_named(name);
    return id && catalog.has_record(*id);
  };
  const auto names_us = [&](const char* name) {
    Buffer label;
    failure_of([&] { label = get_whole(*medium, name); });
    return as_text(label).find(as_text(catalog.store().bytes)) != std::string_view::npos;
  };
  return std::ranges::any_of(sample_shards(medium), is_our_shard) ||
         std::ranges::any_of(names_in(medium, kCatalogFolder), is_our_record) ||
         std::ranges::any_of(Label::kNames, names_us);
}

}  // namespace shardwell::detail
