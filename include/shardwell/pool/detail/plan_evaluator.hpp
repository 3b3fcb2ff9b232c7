#pragma once

// Predicts how a store would fare with a code, by running the real placement on imaginary devices.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/device/memory.hpp"
#include "shardwell/pool/detail/placement.hpp"
#include "shardwell/pool/detail/space.hpp"
#include "shardwell/pool/plan_options.hpp"
#include "shardwell/reliability/analysis.hpp"
#include "shardwell/reliability/detail/pool_loss.hpp"
#include "shardwell/reliability/detail/regional_loss.hpp"

namespace shardwell::detail {

/// A rough evaluation looks at one placement, and does not search for the safest order of blocks.
enum class Precision : bool { kRough, kFull };

/// Returns the position of `device`, or else the one that the other `devices` of its site share.
/// Throws InvalidArgument if there is none: to leave the device out would make it seem safe.
inline reliability::Position position_of(const PlannedDevice& device,
                                         std::span<const PlannedDevice> devices) {
  if (device.position) return *device.position;
  const std::string& site = device.spec.properties.site;
  std::optional<reliability::Position> shared;
  for (const PlannedDevice& other : devices) {
    if (site.empty() || other.spec.properties.site != site || !other.position) continue;
    if (shared && shared != other.position) {
      refuse({device.spec.location, " has no position, and the others at ", site, " have several"});
    }
    shared = other.position;
  }
  if (shared) return *shared;
  refuse({device.spec.location,
          " has no position, which regional events need. Give its latitude "
          "and longitude, or its x and y. For a bucket, give those of its data centre"});
}

/// Evaluates candidate codes on one set of planned devices.
class PlanEvaluator {
 public:
  /// The caller keeps the arguments alive. Throws InvalidArgument if a device's properties are
  /// invalid.
  PlanEvaluator(std::span<const PlannedDevice> devices, const PlanOptions& options)
      : devices_{devices}, options_{&options} {
    const auto stand_in = std::make_shared<MemoryDevice>();
    for (const auto& [spec, watts, position] : devices) {
      Member member;
      member.location = spec.location;
      member.properties = spec.properties;
      member.device = stand_in;
      member.properties.afr.reset();
      unrated_.push_back(member);
      member.properties.afr = spec.properties.afr.value_or(options.assumptions.afr);
      member.properties.check();
      members_.push_back(std::move(member));
      const auto& size = spec.properties.capacity_bytes;
      rooms_.push_back(size ? static_cast<double>(*size - reserve_bytes({*size, *size}))
                            : kUnlimitedBytes);
    }
    sites_ = sites_of(members_);
    if (options.events.empty()) return;
    const std::vector<reliability::Position> positions =
        transformed(devices, [&](const PlannedDevice& one) { return position_of(one, devices); });
    regions_ = reliability::regional_domains(positions, options.events);
  }

  /// Returns the devices, with the assumed failure rate filled in where none was given.
  [[nodiscard]] std::vector<DeviceSpec> specs() const {
    return transformed(members_,
                       [](auto& one) { return DeviceSpec{one.location, one.properties}; });
  }

  /// Computes a code's capacity, power and chance of loss. Throws InvalidArgument if it is too
  /// wide.
  [[nodiscard]] Proposal evaluate(const Code& code, Precision precision, Progress& progress) const {
    if (code.n() > kMaxPlannedBlocks) {
      refuse({"a plan takes codes of at most ", kMaxPlannedBlocks, " blocks, and ",
              quote(code.spec()), " has ", code.n(), ". Use analyze or simulate for it"});
    }
    Proposal proposal{.code = code.spec(), .shares = shares_of(code, members_, rooms_)};
    reliability::Merits& merits = proposal.merits;
    const auto usable = usable_bytes(code, proposal.shares, rooms_);
    merits.usable_bytes =
        usable ? static_cast<double>(*usable) : std::numeric_limits<double>::infinity();
    merits.overhead = static_cast<double>(code.n()) / static_cast<double>(code.k());
    merits.repair_reads = reliability::detail::recovery_size(code, {.steps = 1U << 22U}).blocks;
    proposal.power = power_of(code);
    merits.watts = proposal.power.watts;

    const std::vector<std::vector<std::size_t>> loads = loads_of(proposal.shares);
    const bool searches = precision == Precision::kFull && loads.size() <= kMostSearches;
    std::vector<reliability::detail::Stripe> stripes;
    for (const std::vector<std::size_t>& counts : loads) {
      progress.advance();
      const Placement nowhere(code.n(), kNowhere);
      stripes.push_back({code, assign(code, nowhere, searches ? members_ : unrated_, counts, 0)});
      if (precision == Precision::kRough) break;
    }
    const std::vector<reliability::detail::PoolDevice> pool = pool_of(code, proposal);
    if (precision == Precision::kRough) {
      merits.yearly_loss = rough_loss(stripes, pool, loads.size());
      return proposal;
    }
    merits.yearly_loss =
        reliability::detail::yearly_regional_loss(stripes, pool, regions_, options_->assumptions);
    describe_margins(stripes, proposal);
    if (loads.size() == 1 && code.distance() <= code.m()) proposal.placement = stripes[0].device_of;
    return proposal;
  }

 private:
  // With more distinct loads than this, the search for the safest order is skipped as too slow.
  static constexpr std::size_t kMostSearches = 16;

  /// Returns the distinct ways in which `shares` may be rounded to whole blocks for each device.
  [[nodiscard]] std::vector<std::vector<std::size_t>> loads_of(
      const std::vector<double>& shares) const {
    std::set<std::vector<std::size_t>> loads;
    for (std::uint32_t chance = 1024; chance < 1U << 20U; chance += 2048) {
      loads.insert(round_shares(shares, sites_, chance));
    }
    return {loads.begin(), loads.end()};
  }

  /// Describes the devices for the loss model, with rebuild times if a bandwidth is given.
  [[nodiscard]] std::vector<reliability::detail::PoolDevice> pool_of(
      const Code& code, const Proposal& proposal) const {
    const reliability::Merits& merits = proposal.merits;
    const auto& speed = options_->bandwidth_bytes_per_second;
    if (speed && std::isinf(merits.usable_bytes)) {
      refuse({"the time of a rebuild follows from a capacity, and these devices have no limit"});
    }
    std::vector<reliability::detail::PoolDevice> pool;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      pool.push_back({members_[i].properties.afr, members_[i].properties.site});
      if (speed)
        pool.back().rebuild_hours = rebuild_hours(code, merits, proposal.shares[i], *speed);
    }
    return pool;
  }

  /// Returns the time to rebuild a full device that holds `share` blocks of each stripe, as it
  /// counts towards a loss.
  ///
  /// The cheap repair of an LRC or a LESS code is for one lost block. On the way to a loss, each
  /// further failure makes a repair read k blocks. The chance of loss is in proportion to the
  /// product of those outages, so their geometric mean stands for them all. A flat XOR code has
  /// other short equations to fall back on, and keeps its cheap repairs.
  [[nodiscard]] double rebuild_hours(const Code& code, const reliability::Merits& merits,
                                     double share, double bytes_per_second) const {
    const auto k = static_cast<double>(code.k());
    const auto hours = [&](double reads) {
      // One pass over k blocks rebuilds all that a device holds of a stripe.
      return merits.usable_bytes / k * std::min(share * reads, k) / bytes_per_second / 3600;
    };
    const double cheap = hours(merits.repair_reads);
    if (engine_of(code).is_xor() || cheap >= hours(k) || code.distance() < 2) return cheap;
    const double wait = options_->assumptions.repair_hours;
    const double weight = 1 / static_cast<double>(code.distance() - 1);
    const double mean = std::pow(wait + cheap, weight) * std::pow(wait + hours(k), 1 - weight);
    return std::max(mean - wait, cheap);
  }

  /// Extrapolates the yearly chance of loss from one placement to `placements` of them. Each
  /// further placement adds its own fatal sets of disks, until all sets are fatal. Placements share
  /// their sites, so the loss of sites and regions counts once.
  [[nodiscard]] double rough_loss(std::span<const reliability::detail::Stripe> one,
                                  std::span<const reliability::detail::PoolDevice> pool,
                                  std::size_t placements) const {
    constexpr double kEffort = 1.0 / 32;
    reliability::Assumptions assumed = options_->assumptions;
    const double loss =
        reliability::detail::yearly_regional_loss(one, pool, regions_, assumed, kEffort);
    const Code& code = one[0].code;
    if (code.n() >= pool.size()) return loss;
    assumed.site_afr = 0;
    const double of_disks =
        sites_.size() < 2 && regions_.empty()
            ? loss
            : reliability::detail::yearly_pool_loss(one, pool, assumed, kEffort);
    const double all_sets = reliability::detail::binomial(pool.size(), code.distance()) /
                            reliability::detail::binomial(code.n(), code.distance());
    const auto apart = static_cast<double>(placements);
    // Neighbouring placements share most of their devices, and so many of their fatal sets.
    const double fresh = static_cast<double>(code.distance()) / static_cast<double>(code.n());
    return std::min(loss + of_disks * std::min((apart - 1) * fresh, all_sets - 1), 1.0);
  }

  /// Fills in the losses of devices and sites that every one of `stripes` survives.
  void describe_margins(const std::vector<reliability::detail::Stripe>& stripes,
                        Proposal& proposal) const {
    proposal.survives_devices = std::numeric_limits<int>::max();
    proposal.survives_sites = std::numeric_limits<int>::max();
    std::vector<std::size_t> site_of(members_.size());
    for (std::size_t site = 0; site < sites_.size(); ++site) {
      for (const std::size_t device : sites_[site]) site_of[device] = site;
    }
    for (const auto& [code, where] : stripes) {
      proposal.survives_devices =
          std::min(proposal.survives_devices, margin_of(code, where).devices);
      const Placement by_site = transformed(where, [&](std::size_t i) { return site_of.at(i); });
      proposal.survives_sites = std::min(proposal.survives_sites, margin_of(code, by_site).devices);
    }
    proposal.survives_site = proposal.survives_sites > 0;
  }

  /// Estimates power, taking every disk to draw the mean. Each site with a disk has its own
  /// controller.
  [[nodiscard]] reliability::PowerUse power_of(const Code& code) const {
    reliability::PowerModel model = options_->power;
    model.check();
    std::size_t disks = 0;
    double awake = 0;
    double housing = 0;
    for (const std::vector<std::size_t>& site : sites_) {
      const std::size_t before = disks;
      for (const std::size_t i : site) {
        if (!devices_[i].watts && is_url(members_[i].location)) continue;
        awake += devices_[i].watts.value_or(model.awake_watts);
        ++disks;
      }
      housing += model.housing_watts(disks - before);
    }
    model.awake_watts = disks == 0 ? 0 : awake / static_cast<double>(disks);
    model.asleep_watts = std::min(model.asleep_watts, model.awake_watts);
    model.controller_watts = housing;
    model.enclosure_watts = 0;
    return reliability::power_use(code, disks, model);
  }

  std::span<const PlannedDevice> devices_;
  const PlanOptions* options_;
  std::vector<Member> members_;
  std::vector<Member> unrated_;  // Without failure rates, so that `assign` does not search.
  std::vector<double> rooms_;
  Sites sites_;
  std::vector<reliability::FailureDomain> regions_;  // The sets of devices that an event can take.
};

}  // namespace shardwell::detail
