#pragma once

// A read-only view of a store's configuration, devices and catalog.

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/catalog/detail/arena_tables.hpp"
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
  std::shared_ptr<TableCache> tables = std::make_shared<TableCache>();
  /// The arenas of all the checkpoint's tables in order, if the refresh has read them.
  std::shared_ptr<const ArenaList> tabled{};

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

  /// Whether some device has a stated capacity, so that writers must know how full it is.
  [[nodiscard]] bool any_limited() const {
    return index_if([](const Member& one) { return !!one.properties.capacity_bytes; }) != kNowhere;
  }

  [[nodiscard]] bool any_missing() const { return present_devices() < members.size(); }

  [[nodiscard]] std::vector<std::string> missing_locations() const {
    const auto is_missing = [](const Member& member) { return !member.device; };
    return transformed(filtered(members, is_missing), &Member::location);
  }

  /// Whether every device is present, and lists the record, which must be in no page.
  [[nodiscard]] bool is_on_every_device(const RecordId& id) const {
    return std::ranges::all_of(members, [&](const Member& member) {
      return catalog.listing().lists(member.device, {id});
    });
  }

  /// Whether gc has published that it may delete the arena at any moment.
  [[nodiscard]] bool is_retired(const ArenaId& arena) const {
    return catalog.updates().retired.contains(arena);
  }

  /// Whether a writer has published that the arena was whole, so that an absent shard is damage.
  /// It may read a table.
  [[nodiscard]] bool is_committed(const ArenaId& arena) const {
    if (catalog.updates().committed.contains(arena)) return true;
    if (tabled) return std::ranges::binary_search(*tabled, arena);
    const auto where = find_in_tables(arena);
    return where && where->is_known;
  }

  /// Whether the arena is neither committed nor retired. If it has shards, it belongs to a write
  /// that is still running, or that was killed.
  [[nodiscard]] bool is_unclaimed(const ArenaId& arena) const {
    return !is_retired(arena) && !is_committed(arena);
  }

  /// Whether the arena should be whole, even if no shard of it is left.
  [[nodiscard]] bool is_expected(const ArenaId& arena) const {
    return is_committed(arena) && !is_retired(arena);
  }

  /// Whether the catalog knows of any arena that is fanned out.
  [[nodiscard]] bool has_fanned_out() const {
    return !catalog.updates().placed.empty() || !catalog.log().table_lists().empty();
  }

  /// About how many it knows of.
  [[nodiscard]] std::size_t recorded_arenas() const {
    std::size_t count = catalog.updates().placed.size();
    for (const auto& list : catalog.log().table_lists()) count += list.size() * list.front().arenas;
    return count;
  }

  /// Where the catalog says that the shards of an arena that is fanned out are. Returns nothing if
  /// it knows of no such arena, and an empty placement if it cannot tell. It may read a table.
  [[nodiscard]] std::optional<RecordedPlacement> recorded_placement(const ArenaId& arena) const {
    const auto& placed = catalog.updates().placed;
    if (const auto found = placed.find(arena); found != placed.end()) return found->second;
    auto found = find_in_tables(arena);
    return found ? std::optional{std::move(found->where)} : std::nullopt;
  }

  /// Returns the bytes of one of the checkpoint's tables, or null if no device has them intact.
  [[nodiscard]] std::shared_ptr<const Buffer> read_table(const Checkpoint::Table& table) const {
    return tables->get(table.id, [&]() -> std::optional<Buffer> {
      auto present = filtered(members, [](const Member& member) { return !!member.device; });
      std::ranges::stable_sort(present, {}, &Member::read_cost);
      for (const Member& member : present) {
        for (const std::string& path : table_paths(table, 1)) {
          if (auto bytes = get_record(*member.device, path, table.id)) return bytes;
        }
      }
      return std::nullopt;
    });
  }

  /// Calls `visit(arena)` for each arena of the tables. Returns false if it had to skip a table
  /// that cannot be read.
  template <class Visit>
  bool for_each_in_tables(const Visit& visit) const {
    bool is_whole = true;
    for (const Checkpoint::Table& table : catalog.log().tables()) {
      const auto bytes = read_table(table);
      is_whole = is_whole && bytes;
      if (!bytes) continue;
      const PlacementRows rows = ArenaTable::decode(*bytes);
      for (std::size_t row = 0; row < rows.size(); ++row) visit(rows.arena(row));
    }
    return is_whole;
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

 private:
  struct Tabled {
    bool is_known;  ///< False if the table that would have the arena cannot be read.
    RecordedPlacement where;
  };

  [[nodiscard]] std::optional<Tabled> find_in_tables(const ArenaId& arena) const {
    std::optional<Tabled> found;
    if (!is_fanned_out(arena)) return found;
    for (const auto& list : catalog.log().table_lists()) {
      const auto table = std::ranges::lower_bound(list, arena, {}, &Checkpoint::Table::last);
      if (table == list.end()) continue;
      const auto bytes = read_table(*table);
      if (!bytes) found = Tabled{false, {}};
      if (auto where = bytes ? ArenaTable::decode(*bytes).find(arena) : std::nullopt)
        return Tabled{true, std::move(*where)};
    }
    return found;
  }
};

}  // namespace shardwell::detail
