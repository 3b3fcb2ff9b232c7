#pragma once

// A read-only view of a store's configuration, devices and catalog.

#include <algorithm>
#include <cstddef>
#include <limits>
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
    const auto found = std::ranges::find(members, id, &Member::id);
    return found == members.end() ? kNowhere : static_cast<std::size_t>(found - members.begin());
  }

  [[nodiscard]] std::size_t present_devices() const {
    return members.size() -
           static_cast<std::size_t>(std::ranges::count(members, nullptr, &Member::device));
  }

  /// Whether gc has published that it may delete the arena at any moment.
  [[nodiscard]] bool is_retired(const ArenaId& arena) const {
    return catalog.updates().retired.contains(arena);
  }

  /// Whether a writer has published that the arena was whole, so that an absent shard is damage.
  [[nodiscard]] bool is_committed(const ArenaId& arena) const {
    return catalog.updates().committed.contains(arena);
  }

  /// The arenas that should be whole: committed and not retired, even if no shard is left.
  [[nodiscard]] std::vector<ArenaId> expected_arenas() const {
    std::vector<ArenaId> expected;
    for (const ArenaId& arena : catalog.updates().committed) {
      if (!is_retired(arena)) expected.push_back(arena);
    }
    return expected;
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
