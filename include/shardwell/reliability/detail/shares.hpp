#pragma once

// Decides how many of an arena's shards each device should get. First, limits are set so that the
// arena survives as many lost devices as possible. Within those limits, each device gets a share in
// proportion to its free space.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "shardwell/codes/code.hpp"

namespace shardwell::detail {

/// The indices of the devices that can take shards, grouped by site.
using Sites = std::vector<std::vector<std::size_t>>;

/// The free space that is assumed for a device with no known limit.
inline constexpr double kUnlimitedBytes = 0x1p63;

/// A weight that is far greater than the free space of any device.
inline constexpr double kGreatestWeight = 0x1p90;

/// The limits on how the shards of one arena are spread over the devices that take shards.
struct Limits {
  std::size_t shards = 0;    ///< How many shards are placed. The rest wait for missing devices.
  std::size_t least = 0;     ///< The minimum for each device.
  std::size_t most = 0;      ///< The maximum for each device.
  std::size_t per_site = 0;  ///< The maximum for each site.
};

/// Returns how many shards each device holds if `shards` are spread round-robin over `devices`.
inline std::vector<std::size_t> even_loads(std::size_t shards, std::size_t devices) {
  std::vector<std::size_t> loads(devices, devices == 0 ? 0 : shards / devices);
  for (std::size_t i = 0; devices != 0 && i < shards % devices; ++i) ++loads[i];
  return loads;
}

/// Returns how many devices can be lost, the fullest first, without losing more than `spare`
/// shards.
inline int devices_within(std::vector<std::size_t> loads, std::size_t spare) {
  std::ranges::sort(loads, std::greater{});
  int devices = 0;
  for (const std::size_t load : loads) {
    if (load == 0 || load > spare) break;
    spare -= load;
    ++devices;
  }
  return devices;
}

/// Returns the limits for `code` on the devices in `sites`. `all` counts the missing devices too.
/// If enough devices are present for one shard each, the missing ones are skipped; otherwise their
/// shards are left unplaced. A site gets no more shards than the code can lose, provided that the
/// other sites can take the rest.
inline Limits limits_of(const Code& code, const Sites& sites, std::size_t all) {
  const std::size_t n = code.n();
  const std::size_t spare = code.distance() - 1;
  std::size_t present = 0;
  for (const std::vector<std::size_t>& site : sites) present += site.size();
  if (present == 0) return {};
  Limits limits{n, n / all, (n + all - 1) / all, n};
  if (present < all && present < n) {
    limits.shards = present * limits.least + std::min(present, n % all);
    return limits;
  }
  // Uneven loads use unequal disks better, so they are allowed if as many devices can still be
  // lost.
  const auto survived = static_cast<std::size_t>(devices_within(even_loads(n, all), spare));
  if (all < n && survived != 0 && spare / survived >= limits.most) {
    limits.least = 0;
    limits.most = spare / survived;
  }
  std::size_t fit = 0;
  for (const std::vector<std::size_t>& site : sites) {
    if (site.size() * limits.least > spare) return limits;
    fit += std::min(spare, site.size() * limits.most);
  }
  if (fit >= n) limits.per_site = spare;
  return limits;
}

/// The fewest and the most shards of an arena that one device may get, and its weight between
/// those.
struct Quota {
  std::size_t least = 0;
  std::size_t most = 0;
  double weight = 1;  ///< From 1 to kGreatestWeight.
};

/// Returns the mean number of shards for each device. The shares add up to `total`, or to as many
/// as the limits allow. They are proportional to the weights, except where a limit applies
/// (water-filling). With free space as the weight, no other shares store more before a device is
/// full.
inline std::vector<double> shares_of(const std::vector<Quota>& quotas, const Sites& sites,
                                     std::size_t per_site, std::size_t total) {
  const auto share = [&](std::size_t i, double level) {
    return std::clamp(level * quotas[i].weight, static_cast<double>(quotas[i].least),
                      static_cast<double>(quotas[i].most));
  };
  const auto sum = [&](const std::vector<std::size_t>& site, double level) {
    double added = 0;
    for (const std::size_t i : site) added += share(i, level);
    return added;
  };
  const auto level_for = [](std::size_t wanted, const auto& reached) {
    double low = 0x1p-128;
    double high = 0x1p16;
    for (int step = 0; step < 60; ++step) {
      const double middle = std::sqrt(low * high);
      (reached(middle) < static_cast<double>(wanted) ? low : high) = middle;
    }
    return high;
  };
  std::vector<double> ceilings(sites.size());
  std::ranges::transform(sites, ceilings.begin(), [&](const std::vector<std::size_t>& site) {
    return level_for(per_site, [&](double level) { return sum(site, level); });
  });
  const double level = level_for(total, [&](double tried) {
    double added = 0;
    for (std::size_t s = 0; s < sites.size(); ++s)
      added += sum(sites[s], std::min(tried, ceilings[s]));
    return added;
  });
  std::vector<double> shares(quotas.size());
  for (std::size_t s = 0; s < sites.size(); ++s) {
    for (const std::size_t i : sites[s]) shares[i] = share(i, std::min(level, ceilings[s]));
  }
  return shares;
}

/// Returns each device's quota of a new arena, weighted by its free bytes in `rooms`.
inline std::vector<Quota> quotas_of(const Limits& limits, const std::vector<double>& rooms) {
  std::vector<Quota> quotas(rooms.size());
  std::ranges::transform(rooms, quotas.begin(), [&](double room) {
    return Quota{limits.least, limits.most, std::max(room, 1.0)};
  });
  return quotas;
}

/// Returns each device's mean number of shards of a new arena.
inline std::vector<double> shares_of(const Limits& limits, const Sites& sites,
                                     const std::vector<double>& rooms) {
  return shares_of(quotas_of(limits, rooms), sites, limits.per_site, limits.shards);
}

/// Returns how many bytes of data can be stored at these `shares` before a device's free space in
/// `rooms` runs out. Returns nothing if there is no limit.
inline std::optional<std::uint64_t> usable_bytes(const Code& code,
                                                 const std::vector<double>& shares,
                                                 const std::vector<double>& rooms) {
  if (std::ranges::max(shares) == 0) return 0;
  double per_shard = kUnlimitedBytes;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    if (shares[i] > 0) per_shard = std::min(per_shard, std::max(rooms[i], 1.0) / shares[i]);
  }
  const double usable = per_shard * static_cast<double>(code.k());
  if (per_shard >= kUnlimitedBytes / 512 || usable >= kUnlimitedBytes) return std::nullopt;
  return static_cast<std::uint64_t>(usable);
}

}  // namespace shardwell::detail
