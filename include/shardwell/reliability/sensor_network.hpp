#pragma once

// Nodes that store data and reach each other by radio, and which of them form a group.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/reliability/position.hpp"
#include "shardwell/reliability/regional_event.hpp"

namespace shardwell::reliability {

/// A device at a known position.
struct StorageNode {
  std::string name{};
  Position position{};

  /// Failures a year, while it is working. It may be above one. The default is the model's.
  std::optional<double> afr{};
  std::optional<double> capacity_bytes{};  ///< The default is no limit.
};

/// How far apart the members of a group are. The default is the nearest nodes.
struct Spread {
  /// Each member is the nearest node that is further than this from all the earlier ones or, if
  /// there is none, the node that is furthest from them.
  double spacing_meters = 0;

  /// This many members after the first are its nearest neighbours, whatever the spacing.
  std::size_t near_nodes = 0;
};

/// Nodes that pass messages on for each other. A message takes the fewest hops, and the traffic
/// between two nodes is shared evenly among the routes that do. Safe to use from many threads.
class SensorNetwork {
 public:
  /// Two nodes hear each other if they are within `range_meters`. Throws InvalidArgument for an
  /// invalid node, unless there are from 2 to kMaxPositions, and if one cannot reach the others.
  SensorNetwork(std::vector<StorageNode> nodes, double range_meters) : nodes_{std::move(nodes)} {
    detail::check_between(static_cast<double>(size()), 2, kMaxPositions, "the number of nodes");
    detail::check_between(range_meters, 1e-3, 1e9, "the radio's range, in metres,");
    for (const StorageNode& from : nodes_) {
      detail::check_between(from.afr.value_or(0), 0, 1e4, "a node's failures a year");
      detail::check_between(from.capacity_bytes.value_or(1), 1, 1e20, "a node's capacity");
      for (const StorageNode& to : nodes_) {
        links_.push_back({.meters = distance_meters(from.position, to.position)});
      }
    }
    for (std::size_t from = 0; from < size(); ++from) find_routes(from, range_meters);
  }

  [[nodiscard]] std::size_t size() const noexcept { return nodes_.size(); }
  [[nodiscard]] const std::vector<StorageNode>& nodes() const noexcept { return nodes_; }

  /// Returns how many times a message is sent on its way. Nodes are given by their indices.
  [[nodiscard]] std::size_t hops(std::size_t from, std::size_t to) const noexcept {
    return link(from, to).hops;
  }

  /// Returns the share of the traffic from `from` to `to` that `node` handles. It is 1 at the ends.
  [[nodiscard]] double share_through(std::size_t node, std::size_t from,
                                     std::size_t to) const noexcept {
    const Link& before = link(from, node);
    const Link& after = link(to, node);
    if (before.hops + after.hops != hops(from, to)) return 0;
    return before.routes * after.routes / link(from, to).routes;
  }

  /// Returns `origin` and the nodes that hold its data with it, `count` in all. Throws
  /// InvalidArgument if there is no such node, or there are too few.
  [[nodiscard]] std::vector<std::size_t> choose_group(std::size_t origin, std::size_t count,
                                                      const Spread& spread = {}) const {
    detail::check_between(spread.spacing_meters, 0, 1e10, "a spacing, in metres,");
    if (origin >= size()) shardwell::detail::refuse({"there is no node ", origin});
    if (count > size()) {
      shardwell::detail::refuse(
          {"a group of ", count, " needs more than these ", size(), " nodes"});
    }
    std::vector<std::size_t> group{origin};
    while (group.size() < count) {
      group.push_back(
          next_member(group, group.size() > spread.near_nodes ? spread.spacing_meters : 0));
    }
    return group;
  }

 private:
  struct Link {
    double meters = 0;
    std::size_t hops = 0;
    double routes = 0;  // How many routes have that many hops.
  };

  [[nodiscard]] const Link& link(std::size_t from, std::size_t to) const noexcept {
    return links_[from * size() + to];
  }

  /// Counts the shortest routes from one node, by a breadth-first search.
  void find_routes(std::size_t from, double range_meters) {
    const std::span<Link> row = std::span{links_}.subspan(from * size(), size());
    row[from].routes = 1;
    std::vector<std::size_t> reached{from};
    for (std::size_t i = 0; i < reached.size(); ++i) {
      const std::size_t via = reached[i];
      for (std::size_t to = 0; to < size(); ++to) {
        if (link(via, to).meters > range_meters * (1 + 1e-9)) continue;
        if (row[to].routes == 0) {
          row[to].hops = row[via].hops + 1;
          reached.push_back(to);
        }
        if (row[to].hops == row[via].hops + 1) row[to].routes += row[via].routes;
      }
    }
    if (reached.size() < size()) refuse_gap(reached, range_meters);
  }

  [[noreturn]] void refuse_gap(const std::vector<std::size_t>& reached, double range_meters) const {
    std::tuple narrowest{std::numeric_limits<double>::infinity(), size(), size()};
    for (std::size_t to = 0; to < size(); ++to) {
      if (link(reached[0], to).routes != 0) continue;
      for (const std::size_t from : reached) {
        narrowest = std::min(narrowest, std::tuple{link(from, to).meters, from, to});
      }
    }
    const auto [meters, from, to] = narrowest;
    shardwell::detail::refuse({"with a radio range of ", detail::distance_text(range_meters),
                               " there is no route from ", nodes_[from].name, " to ",
                               nodes_[to].name, ", which is ",
                               detail::distance_text(std::ceil(meters)),
                               " away. Give the real range, or add nodes between them"});
  }

  [[nodiscard]] std::size_t next_member(const std::vector<std::size_t>& group,
                                        double spacing_meters) const {
    // The least key wins: a node that is spaced enough, then the widest gap, then the nearest.
    std::optional<std::tuple<bool, double, std::size_t, double, std::size_t>> best;
    for (std::size_t node = 0; node < size(); ++node) {
      if (std::ranges::count(group, node) != 0) continue;
      double gap = std::numeric_limits<double>::infinity();
      for (const std::size_t member : group) gap = std::min(gap, link(member, node).meters);
      const bool is_close = spacing_meters > 0 && gap <= spacing_meters;
      const Link& way = link(group[0], node);
      const std::tuple key{is_close, is_close ? -gap : 0.0, way.hops, way.meters, node};
      if (!best || key < *best) best = key;
    }
    return std::get<4>(*best);
  }

  std::vector<StorageNode> nodes_;
  std::vector<Link> links_;  // A row for each node.
};

}  // namespace shardwell::reliability
