#pragma once

// Standing in for a configuration record that is lost. Labels say which devices a store has, and
// shards name their own code, so that everything can still be read.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/catalog.hpp"
#include "shardwell/pool/detail/placement.hpp"
#include "shardwell/shard/shard_set.hpp"

namespace shardwell::detail {

/// Nothing, if the device is null or cannot be listed.
inline std::vector<std::string> names_in(const std::shared_ptr<Device>& device,
                                         const char* folder) {
  std::vector<std::string> names;
  if (device) failure_of([&] { names = device->list(folder); });
  return names;
}

/// The arena of which a name in the arenas' folder is a shard, if it is one.
inline std::optional<ArenaId> arena_named(std::string_view name) {
  return ArenaId::from_hex(name.substr(0, name.find('.')));
}

/// An object of a device that has no place in a configuration yet.
class LooseShard final : public ShardSource {
 public:
  LooseShard(const Device& device, std::string name) : device_{&device}, name_{std::move(name)} {}

  [[nodiscard]] std::uint64_t size_bytes() const override { return device_->size_bytes(name_); }
  void read(std::uint64_t offset, MutableBlock out) const override {
    device_->get(name_, offset, out);
  }

 private:
  const Device* device_;
  std::string name_;
};

/// An arena with the code that most of the newest data has. Each of `holders` has a `device`.
template <class Holders>
std::optional<ObjectInfo> typical_arena(const Holders& holders) {
  constexpr std::size_t kSampledArenas = 16;
  std::multimap<std::string, const Device*, std::greater<>> newest_first;
  for (const auto& holder : holders) {
    for (std::string& name : names_in(holder.device, kArenaFolder))
      newest_first.emplace(std::move(name), holder.device.get());
  }
  std::optional<ObjectInfo> typical;
  std::map<std::string, std::uint64_t> bytes_by_code;
  std::set<ArenaId> sampled;
  for (const auto& shard : newest_first) {
    const auto arena = arena_named(shard.first);
    if (sampled.size() == kSampledArenas) break;
    if (!arena || sampled.contains(*arena)) continue;
    failure_of([&] {
      const ObjectInfo object =
          inspect_shard(LooseShard{*shard.second, join_path(kArenaFolder, shard.first)}).object;
      const std::uint64_t size_bytes = bytes_by_code[Code{object.code}.spec()] += object.size_bytes;
      if (!typical || size_bytes > bytes_by_code[typical->code]) typical = object;
      sampled.insert(*arena);
    });
  }
  return typical;
}

/// For a store of which no configuration is left. Each location is taken to be one device.
inline std::optional<Config> infer_config(const std::vector<DeviceProbe>& probes,
                                          const Catalog& catalog) {
  constexpr std::size_t kChunkBytes = std::size_t{12} << 10U;  // Another only deduplicates less.
  // A record that is forged, forbidden or of a later release may be the configuration.
  if (catalog.unreadable().size() != catalog.damaged().size()) return std::nullopt;
  const std::optional<ObjectInfo> typical = typical_arena(probes);
  if (!typical && catalog.damaged().empty()) return std::nullopt;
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

/// A device gets shards only once a configuration names it. So one that has some, and that the
/// latest configuration has never heard of, joined by a later one that is lost.
inline std::optional<Config> with_strangers(const std::vector<DeviceProbe>& probes, Config config) {
  bool any = false;
  for (const DeviceProbe& probe : probes) {
    if (!probe.id || config.find(*probe.id) != nullptr || config.has_dropped(*probe.id) ||
        names_in(probe.device, kArenaFolder).empty()) {
      continue;
    }
    const auto replaced = std::ranges::find_if(config.devices, [&](const DeviceRecord& said) {
      return said.location == probe.location && !said.leaving &&
             std::ranges::count(probes, std::optional{said.id}, &DeviceProbe::id) == 0;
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

/// Nothing if the catalog's own configuration will do, or if none can be inferred.
inline std::optional<Config> salvage_config(const std::vector<DeviceProbe>& probes,
                                            const Catalog& catalog) {
  if (const auto& config = catalog.config()) return with_strangers(probes, *config);
  return infer_config(probes, catalog);
}

/// Whether a medium with no readable label has something that only this store can have put there:
/// one of its shards or records, or its id in what is left of a label.
inline bool belongs_to(const Catalog& catalog, const std::shared_ptr<Device>& medium) {
  const auto is_our_shard = [&](const std::string& name) {
    const auto arena = arena_named(name);
    return arena && catalog.facts().committed.contains(*arena);
  };
  const auto is_our_record = [&](const std::string& name) {
    const auto id = record_named(name);
    return id && catalog.has_met(*id);
  };
  const auto names_us = [&](const char* name) {
    Buffer label;
    failure_of([&] { label = get_whole(*medium, name); });
    return as_text(label).find(as_text(catalog.store().bytes)) != std::string_view::npos;
  };
  return std::ranges::any_of(names_in(medium, kArenaFolder), is_our_shard) ||
         std::ranges::any_of(names_in(medium, kCatalogFolder), is_our_record) ||
         std::ranges::any_of(kLabelNames, names_us);
}

}  // namespace shardwell::detail
