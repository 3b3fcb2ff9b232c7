#pragma once

// A read-only view of a store's configuration, devices and catalog.

#include <algorithm>
#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "shardwell/catalog/detail/catalog.hpp"
#include "shardwell/catalog/detail/members.hpp"

namespace shardwell::detail {

/// Stands for "no device" where an index into `CatalogState::members` is expected.
inline constexpr std::size_t kNowhere = std::numeric_limits<std::size_t>::max();

/// A store's devices and records, as one refresh found them. It never changes once it is shared,
/// so any thread may read it.
struct CatalogState {
  Config config;
  std::vector<Member> members;  ///< In the order of the configuration.
  Catalog catalog;

  /// The device's index in `members`, or kNowhere if it is not, or no longer, one of the store's.
  [[nodiscard]] std::size_t index_of(const DeviceId& id) const {
    return index_if([&](const Member& member) { return member.id == id; });
  }

  /// The index of the first member for which `is_wanted(member)` holds, or kNowhere.
  template <class IsWanted>
  [[nodiscard]] std::size_t index_if(IsWanted is_wanted) const {
    const auto found = std::ranges::find_if(members, is_wanted);
    return found == members.end() ? kNowhere : static_cast<std::size_t>(found - members.begin());
  }

  /// Whether `index`, which may be kNowhere, is that of a device that is leaving.
  [[nodiscard]] bool is_leaving(std::size_t index) const {
    return index != kNowhere && members[index].leaving;
  }

  [[nodiscard]] std::size_t present_devices() const {
    return members.size() -
           static_cast<std::size_t>(std::ranges::count(members, nullptr, &Member::device));
  }

  [[nodiscard]] bool any_missing() const { return present_devices() < members.size(); }

  [[nodiscard]] std::vector<std::string> missing_locations() const {
    const auto is_missing = [](const Member& member) { return !member.device; };
    return transformed(filtered(members, is_missing), &Member::location);
  }

  /// Whether every device is present, and lists the record.
  [[nodiscard]] bool is_on_every_device(const RecordId& id) const {
    return std::ranges::all_of(members, [&](const Member& member) {
      return catalog.lists(id, member.device, record_path(id));
    });
  }

  /// Whether gc has published that it may delete the arena at any moment.
  [[nodiscard]] bool is_retired(const ArenaId& arena) const {
    return catalog.updates().retired.contains(arena);
  }

  /// Whether a writer has published that the arena was whole, so that an absent shard is damage.
  [[nodiscard]] bool is_committed(const ArenaId& arena) const {
    return catalog.updates().committed.contains(arena);
  }

  /// Whether the arena should be whole, even if no shard of it is left.
  [[nodiscard]] bool is_expected(const ArenaId& arena) const {
    return is_committed(arena) && !is_retired(arena);
  }

  /// The arenas for which `is_expected` holds.
  [[nodiscard]] std::vector<ArenaId> expected_arenas() const {
    const auto& committed = catalog.updates().committed;
    return filtered(std::vector(committed.begin(), committed.end()),
                    [&](const ArenaId& arena) { return !is_retired(arena); });
  }

  /// Decodes each live root with `Body::of`, and returns those that are of that kind.
  template <class Body>
  [[nodiscard]] std::vector<Body> roots_of_kind() const {
    std::vector<Body> bodies;
    for (const Root* root : catalog.live_roots()) {
      if (auto body = Body::of(*root)) bodies.push_back(std::move(*body));
    }
    return bodies;
  }
};

}  // namespace shardwell::detail
