#pragma once

// Matching the devices that were found to the devices that a store's configuration lists.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/config.hpp"
#include "shardwell/catalog/detail/device_probe.hpp"
#include "shardwell/device/device.hpp"

namespace shardwell::detail {

/// One of a store's devices: its entry in the configuration, and whether it is present. `location`
/// is where it was found or looked for, which may differ from the configuration's.
struct Member : DeviceRecord {
  std::shared_ptr<Device> device{};  ///< Null if it is missing.
  std::string absence{};             ///< Why it is missing.
  bool label_damaged = false;

  /// Whether new shards may be written to this device.
  [[nodiscard]] bool takes_shards() const noexcept { return device && !leaving; }

  [[nodiscard]] Label label(const StoreId& store) const { return {store, id}; }

  /// Marks the device as missing.
  void lose(std::string cause) {
    device.reset();
    absence = std::move(cause);
  }
};

/// For each device of the configuration, returns the probe that found it or that explains why it is
/// missing, or else null. A matching label counts most, then a matching location, then the same
/// index in both lists.
inline std::vector<const DeviceProbe*> match_probes(const std::vector<DeviceProbe>& probes,
                                                    const Config& config) {
  std::vector<const DeviceProbe*> matched(config.devices.size());
  const auto pair_off = [&](auto fits) {
    for (std::size_t i = 0; i < matched.size(); ++i) {
      for (std::size_t j = 0; matched[i] == nullptr && j < probes.size(); ++j) {
        if (fits(probes[j], config.devices[i], i == j) &&
            std::ranges::count(matched, &probes[j]) == 0) {
          matched[i] = &probes[j];
        }
      }
    }
  };
  const auto unlabelled = [](const DeviceProbe& probe) { return probe.device && !probe.id; };
  using Probe = const DeviceProbe&;
  using Record = const DeviceRecord&;
  pair_off([](Probe probe, Record record, bool) { return probe.device && probe.id == record.id; });
  pair_off([&](Probe probe, Record record, bool) {
    return unlabelled(probe) && probe.location == record.location;
  });
  pair_off([&](Probe probe, Record, bool same_index) { return unlabelled(probe) && same_index; });
  pair_off([&](Probe probe, Record, bool) { return unlabelled(probe); });
  pair_off([](Probe probe, Record record, bool) { return probe.location == record.location; });
  pair_off([](Probe probe, Record, bool same_index) {
    return same_index && !probe.device && !probe.location.empty();
  });
  return matched;
}

/// Returns a Member for each device of the configuration, in its order. Any other device that was
/// found is left out, such as one that has been retired or replaced, or a clone of a member.
inline std::vector<Member> match_members(const std::vector<DeviceProbe>& probes,
                                         const Config& config) {
  const std::vector<const DeviceProbe*> matched = match_probes(probes, config);
  std::vector<Member> members;
  for (const DeviceRecord& record : config.devices) {
    const DeviceProbe* probe = matched[members.size()];
    Member& member = members.emplace_back(Member{record});
    if (probe != nullptr) member.location = probe->location;
    if (probe != nullptr && probe->device && probe->id.value_or(record.id) == record.id) {
      member.device = probe->device;
      member.label_damaged = probe->label_damaged;
    } else if (probe != nullptr && !probe->device) {
      member.absence = probe->absence;
    } else if (std::ranges::count(probes, record.location, &DeviceProbe::location) != 0) {
      member.absence = "another device of this store is in its place";
    } else {
      member.absence = "it was not attached";
    }
  }
  return members;
}

/// Names a device for a message. `index` is its index in `members`, which may differ from its
/// number.
inline std::string describe(const std::vector<Member>& members, std::size_t index) {
  return "device " + std::to_string(members[index].number) + " (" + members[index].location + ")";
}

/// For the end of a message: a line break and an explanation for each missing device.
inline std::string describe_missing(const std::vector<Member>& members) {
  std::string text;
  for (std::size_t i = 0; i < members.size(); ++i) {
    if (!members[i].device)
      text += "\n" + describe(members, i) + " is missing: " + members[i].absence;
  }
  return text;
}

}  // namespace shardwell::detail
