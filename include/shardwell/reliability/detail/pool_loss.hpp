#pragma once

// The chance of loss for many stripes on one set of devices, as in a store.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/reliability/assumptions.hpp"
#include "shardwell/reliability/detail/erasure_oracle.hpp"
#include "shardwell/reliability/detail/loss_by_pattern.hpp"
#include "shardwell/reliability/yearly_loss.hpp"

namespace shardwell::reliability::detail {

struct PoolDevice {
  std::optional<double> afr{};
  std::string site{};
  std::string disk{};  ///< Devices with the same `disk` fail together, at the worst of their rates.
  double rebuild_hours = 0;  ///< Added to the time of a repair.
};

/// A code and the devices that its blocks are on. Many arenas may share one such layout.
struct Stripe {
  Code code;

  /// For each block, the index of its device. A block whose index is missing or out of range is
  /// lost.
  std::vector<std::size_t> device_of;
};

/// Returns a failure domain for each disk and, if there are several, for each site. Their `blocks`
/// are indices of devices.
inline std::vector<FailureDomain> domains_of(std::span<const PoolDevice> devices,
                                             const Assumptions& assumed) {
  std::vector<FailureDomain> domains;
  std::map<std::string, std::size_t> disks;
  std::map<std::string, std::vector<std::size_t>> sites;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    const PoolDevice& device = devices[i];
    const std::size_t place = device.disk.empty()
                                  ? domains.size()
                                  : disks.try_emplace(device.disk, domains.size()).first->second;
    if (place == domains.size()) domains.emplace_back();
    FailureDomain& disk = domains[place];
    const double rate = device.afr.value_or(assumed.afr);
    for (const double figure : {rate, assumed.repair_hours, device.rebuild_hours, assumed.site_afr,
                                assumed.site_repair_hours}) {
      if (!(figure >= 0 && figure <= 1e18)) {
        shardwell::detail::refuse({"a failure rate and a repair time must be from 0 to 1e18"});
      }
    }
    disk.blocks.push_back(i);
    disk.afr = std::max(disk.afr, rate);
    disk.repair_hours = std::max(disk.repair_hours, assumed.repair_hours + device.rebuild_hours);
    sites[device.site].push_back(i);
  }
  if (sites.size() < 2) return domains;
  for (auto& [name, members] : sites) {
    domains.push_back({std::move(members), assumed.site_afr, assumed.site_repair_hours});
  }
  return domains;
}

/// Adapts many stripes to PatternWalk's `Checks` interface. Each device plays the part of a block,
/// and losing it is fatal if that is fatal to any stripe.
class PoolChecks {
 public:
  PoolChecks(std::span<const Stripe> stripes, std::size_t devices) : held_(devices) {
    oracles_.reserve(stripes.size());
    for (const auto& [code, device_of] : stripes) {
      ErasureOracle& oracle = oracles_.emplace_back(code);
      for (std::size_t block = 0; block < code.n(); ++block) {
        if (block < device_of.size() && device_of[block] < devices) {
          held_[device_of[block]].push_back({oracles_.size() - 1, block});
        } else if (!oracle.lose(block)) {
          is_lost_ = true;
        }
      }
    }
  }

  [[nodiscard]] bool is_lost() const noexcept { return is_lost_; }
  [[nodiscard]] std::size_t blocks() const noexcept { return held_.size(); }
  [[nodiscard]] std::size_t load(std::size_t device) const noexcept { return held_[device].size(); }

  bool freeze(std::size_t device) {
    const std::vector<Held>& held = held_[device];
    for (std::size_t i = 0; i < held.size(); ++i) {
      if (oracles_[held[i].stripe].lose(held[i].block)) continue;
      while (i > 0) oracles_[held[--i].stripe].restore();
      return false;
    }
    down_.push_back(device);
    return true;
  }

  [[nodiscard]] bool can_remove(std::size_t device) {
    if (!freeze(device)) return false;
    undo();
    return true;
  }

  void undo() {
    for (const Held& held : held_[down_.back()]) oracles_[held.stripe].restore();
    down_.pop_back();
  }

 private:
  struct Held {
    std::size_t stripe;
    std::size_t block;
  };

  std::vector<ErasureOracle> oracles_;
  std::vector<std::vector<Held>> held_;
  std::vector<std::size_t> down_;
  bool is_lost_ = false;
};

/// Returns `yearly_loss` for one stripe, given domains that list devices. It is used for a lone MDS
/// stripe, which needs no enumeration of patterns.
inline double yearly_stripe_loss(const Stripe& stripe, std::size_t devices,
                                 std::vector<FailureDomain> domains) {
  std::vector<std::vector<std::size_t>> held(devices + 1);
  for (std::size_t block = 0; block < stripe.code.n(); ++block) {
    const std::size_t device = block < stripe.device_of.size() ? stripe.device_of[block] : devices;
    held[std::min(device, devices)].push_back(block);
  }
  for (FailureDomain& domain : domains) {
    for (const std::size_t device : std::exchange(domain.blocks, {})) {
      domain.blocks.insert(domain.blocks.end(), held[device].begin(), held[device].end());
    }
  }
  return yearly_loss(stripe.code, domains, held.back());
}

/// The chance that any of the `stripes` loses data within a year, in the model of `yearly_loss`.
/// A failure that is fatal to several counts once. Give each distinct stripe once.
///
/// Where there are too many patterns of failure they are sampled, and the work is then in
/// proportion to `effort`. Throws InvalidArgument for a rate or a time that is negative.
[[nodiscard]] inline double yearly_pool_loss(std::span<const Stripe> stripes,
                                             std::span<const PoolDevice> devices,
                                             const Assumptions& assumed = {}, double effort = 1) {
  std::vector<FailureDomain> domains = domains_of(devices, assumed);
  if (stripes.size() == 1 && engine_of(stripes[0].code).is_mds()) {
    return yearly_stripe_loss(stripes[0], devices.size(), std::move(domains));
  }
  PoolChecks checks{stripes, devices.size()};
  if (checks.is_lost()) return 1;
  std::size_t most = 1;
  for (FailureDomain& domain : domains) {
    std::erase_if(domain.blocks, [&](std::size_t device) { return checks.load(device) == 0; });
    for (const std::size_t device : domain.blocks) most = std::max(most, checks.load(device));
  }
  std::erase_if(domains, [](const FailureDomain& domain) {
    return domain.blocks.empty() || domain.afr == 0;
  });
  if (domains.empty()) return 0;
  const double steps =
      std::clamp(effort, 0.0, 1e3) * std::min(0x1p16, 0x1p20 / static_cast<double>(most));
  PatternWalk walk{std::move(checks), domains, static_cast<std::size_t>(steps)};
  return -std::expm1(-walk.losses_per_year());
}

}  // namespace shardwell::reliability::detail
