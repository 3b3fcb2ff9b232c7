#pragma once

// One group of sensor nodes, as a plan sees it.

#include <cstddef>
#include <utility>
#include <vector>

#include "shardwell/reliability/detail/loss_by_subset.hpp"
#include "shardwell/reliability/energy.hpp"

namespace shardwell::reliability::detail {

/// The nodes that hold one node's data, and the failures that take some of them.
class SensorGroup {
 public:
  /// `nodes` begins with the node whose data it is. One that fails alone is back in `repair_hours`.
  SensorGroup(std::vector<std::size_t> nodes, const SensorNetwork& network,
              const SensorModel& model, double repair_hours)
      : nodes_{std::move(nodes)} {
    std::vector<Position> positions;
    for (std::size_t member = 0; member < nodes_.size(); ++member) {
      const StorageNode& node = network.nodes()[nodes_[member]];
      positions.push_back(node.position);
      domains_.push_back({Members{1} << member, node.afr.value_or(model.afr), repair_hours});
    }
    for (const FailureDomain& region : regional_domains(positions, model.events)) {
      Members members = 0;
      for (const std::size_t member : region.blocks) members |= Members{1} << member;
      domains_.push_back({members, region.afr, region.repair_hours});
    }
  }

  [[nodiscard]] const std::vector<std::size_t>& nodes() const noexcept { return nodes_; }
  [[nodiscard]] const std::vector<GroupDomain>& domains() const noexcept { return domains_; }

  /// Swaps the blocks of the members after the first, as long as that makes it rarer for one event
  /// to lose data. So the few fatal sets of an XOR code come to lie on nodes that are far apart.
  void separate_fatal_sets(const SurvivedSets& survived) {
    double least = fatal_per_year(survived);
    for (bool has_gained = least > 0; std::exchange(has_gained, false);) {
      for (std::size_t a = 1; a < nodes_.size(); ++a) {
        for (std::size_t b = a + 1; b < nodes_.size(); ++b) {
          swap_members(a, b);
          if (const double rate = fatal_per_year(survived); rate < least * (1 - 1e-6)) {
            least = rate;
            has_gained = true;
          } else {
            swap_members(a, b);
          }
        }
      }
    }
  }

 private:
  [[nodiscard]] double fatal_per_year(const SurvivedSets& survived) const noexcept {
    double rate = 0;
    for (const GroupDomain& domain : domains_) {
      if (survived.is_fatal(domain.members)) rate += domain.afr;
    }
    return rate;
  }

  void swap_members(std::size_t a, std::size_t b) noexcept {
    std::swap(nodes_[a], nodes_[b]);
    const Members both = (Members{1} << a) | (Members{1} << b);
    for (GroupDomain& domain : domains_) {
      const Members held = domain.members & both;
      if (held != 0 && held != both) domain.members ^= both;
    }
  }

  std::vector<std::size_t> nodes_;
  std::vector<GroupDomain> domains_;
};

}  // namespace shardwell::reliability::detail
