#pragma once

// The cost function that the search for a placement minimises.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "shardwell/codes/detail/message.hpp"
#include "shardwell/reliability/minimal_erasures.hpp"
#include "shardwell/reliability/slot.hpp"

namespace shardwell::reliability::detail {

/// Computes a placement's exposure, the inverse of its Relative MTTDL Estimate: the sum, over the
/// minimal erasures, of the probability that all of an erasure's slots are down at once.
class Exposure {
 public:
  /// The caller keeps `erasures` alive.
  Exposure(const MinimalErasures& erasures, std::span<const Slot> slots, double site_unavailability)
      : erasures_{&erasures}, site_down_{site_unavailability} {
    if (slots.size() != erasures.blocks) {
      shardwell::detail::refuse(
          {"a placement of ", erasures.blocks, " blocks needs as many slots, not ", slots.size()});
    }
    check_share(site_unavailability);
    const std::vector<std::size_t> devices = first_with_same(slots, &Slot::device);
    const std::vector<std::size_t> sites = first_with_same(slots, &Slot::site);
    // If all slots are at one site, its loss affects every placement alike and is left out.
    const bool one_site = std::count(sites.begin(), sites.end(), 0U) == std::ssize(sites);
    for (std::size_t i = 0; i < slots.size(); ++i) {
      check_share(slots[i].unavailability);
      const bool has_site = slots[i].site && !one_site && site_down_ > 0;
      places_.push_back({slots[i].unavailability, devices[i], has_site ? sites[i] : kNoSite});
      if (devices[i] != i) places_[i].shared = places_[devices[i]].shared = true;
      independent_ = independent_ && devices[i] == i && !has_site;
    }
  }

  [[nodiscard]] std::size_t blocks() const noexcept { return places_.size(); }
  [[nodiscard]] const std::vector<std::vector<std::size_t>>& sets() const noexcept {
    return erasures_->sets;
  }
  [[nodiscard]] double down(std::size_t slot) const noexcept { return places_[slot].down; }

  /// Returns whether swapping the blocks in two slots can never change the exposure.
  [[nodiscard]] bool alike(std::size_t a, std::size_t b) const noexcept {
    const Place& x = places_[a];
    const Place& y = places_[b];
    return x.down == y.down && x.site == y.site &&
           (x.device == y.device || (!x.shared && !y.shared));
  }

  [[nodiscard]] double of(std::span<const std::size_t> slot_of) noexcept {
    double sum = 0;
    for (const std::vector<std::size_t>& set : sets()) sum += of(set, slot_of);
    steps_ += blocks();
    return sum;
  }

  [[nodiscard]] double of(const std::vector<std::size_t>& set,
                          std::span<const std::size_t> slot_of) noexcept {
    steps_ += independent_ ? set.size() : set.size() * set.size();
    if (!independent_) return with_sharing(set, slot_of);
    double chance = 1;
    for (const std::size_t block : set) chance *= places_[slot_of[block]].down;
    return chance;
  }

  [[nodiscard]] std::uint64_t steps() const noexcept { return steps_; }
  void spend(std::uint64_t steps) noexcept { steps_ += steps; }

 private:
  static constexpr std::size_t kNoSite = ~std::size_t{0};
  struct Place {
    double down;
    std::size_t device;
    std::size_t site;
    bool shared = false;
  };

  static void check_share(double share) {
    if (!(share >= 0 && share <= 1))
      shardwell::detail::refuse({"an unavailability is a share from 0 to 1"});
  }

  /// Returns, for each slot, the index of the first slot with the same `label`, or its own index if
  /// it has no label.
  static std::vector<std::size_t> first_with_same(std::span<const Slot> slots,
                                                  std::optional<std::size_t> Slot::* label) {
    std::vector<std::size_t> first(slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      first[i] = slots[i].*label ? 0 : i;
      while (slots[first[i]].*label != slots[i].*label) ++first[i];
    }
    return first;
  }

  /// Returns the probability that all of a set's slots are down, when slots share devices or sites.
  /// Each device counts once, and all the devices of a site are down if the site is.
  [[nodiscard]] double with_sharing(const std::vector<std::size_t>& set,
                                    std::span<const std::size_t> slot_of) const noexcept {
    const auto place = [&](std::size_t i) -> const Place& { return places_[slot_of[set[i]]]; };
    const auto first_with = [&](std::size_t Place::* label, std::size_t i) {
      std::size_t first = 0;
      while (place(first).*label != place(i).*label) ++first;
      return first == i;
    };
    double chance = 1;
    for (std::size_t i = 0; i < set.size(); ++i) {
      if (!first_with(&Place::site, i)) continue;
      double devices = 1;
      for (std::size_t j = i; j < set.size(); ++j) {
        if (place(j).site == place(i).site && first_with(&Place::device, j)) {
          devices *= place(j).down;
        }
      }
      chance *= place(i).site == kNoSite ? devices : site_down_ + (1 - site_down_) * devices;
    }
    return chance;
  }

  const MinimalErasures* erasures_;
  double site_down_;
  std::vector<Place> places_;
  bool independent_ = true;
  std::uint64_t steps_ = 0;
};

}  // namespace shardwell::reliability::detail
