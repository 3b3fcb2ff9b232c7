#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/catalog.hpp"
#include "shardwell/pool/detail/members.hpp"
#include "shardwell/pool/detail/placement.hpp"

namespace shardwell::detail {

inline std::string shard_path(const ArenaId& arena, std::size_t position) {
  return join_path(kArenaFolder, arena.hex() + "." + std::to_string(position));
}

/// What one look at the devices found. It never changes, so threads share it freely.
struct Survey {
  Config config;
  std::vector<Member> members;  ///< By device number.
  Catalog catalog;
  std::map<ArenaId, Placement> arenas;  ///< Each arena of which some shard was listed.

  [[nodiscard]] std::size_t present_devices() const {
    return members.size() -
           static_cast<std::size_t>(std::ranges::count(members, nullptr, &Member::device));
  }

  [[nodiscard]] bool is_retired(const ArenaId& arena) const {
    return catalog.facts().retired.contains(arena);
  }

  [[nodiscard]] bool is_committed(const ArenaId& arena) const {
    return catalog.facts().committed.contains(arena);
  }

  /// The arenas that should be whole: committed and not retired, even if no shard is left.
  [[nodiscard]] std::vector<ArenaId> expected_arenas() const {
    std::vector<ArenaId> expected;
    for (const ArenaId& arena : catalog.facts().committed) {
      if (!is_retired(arena)) expected.push_back(arena);
    }
    return expected;
  }

  /// Calls `visit(device number, name, size)` for each listed shard of the arena that is still
  /// there.
  template <class Visit>
  void for_each_shard(const ArenaId& arena, Visit visit) const {
    const auto found = arenas.find(arena);
    for (std::size_t position = 0; found != arenas.end() && position < found->second.size();
         ++position) {
      const std::size_t number = found->second[position];
      if (number == kNowhere) continue;
      const std::string name = shard_path(arena, position);
      std::uint64_t size_bytes = 0;
      try {
        size_bytes = members[number].device->size_bytes(name);
      } catch (const NotFound&) {
        continue;
      } catch (const IoError&) {
        size_bytes = 0;  // It can still be removed.
      }
      visit(number, name, size_bytes);
    }
  }

  void list_shards(std::size_t number) {
    constexpr std::size_t kIdDigits = 2 * sizeof(ArenaId);
    for (const std::string& name : members[number].device->list(kArenaFolder)) {
      const auto arena = ArenaId::from_hex(std::string_view{name}.substr(0, kIdDigits));
      if (!arena || name.size() <= kIdDigits + 1) continue;
      std::uint16_t position = 0;
      std::from_chars(name.data() + kIdDigits + 1, name.data() + name.size(), position);
      if (join_path(kArenaFolder, name) != shard_path(*arena, position)) continue;
      Placement& placement = arenas[*arena];
      if (placement.size() <= position) placement.resize(std::size_t{position} + 1, kNowhere);
      placement[position] = number;
    }
  }
};

/// Reads the labels, then the catalog, then the list of shards. In that order, every arena that a
/// record refers to is listed too. A device that cannot be listed counts as missing.
inline Survey take_survey(std::vector<Sighting> sightings, Catalog catalog) {
  const auto lose = [](Member& member, const Error& error) {
    member.device.reset();
    member.absence = error.what();
  };
  std::string absences;
  for (Sighting& seen : sightings) {
    try {
      if (seen.member.device) catalog.list(seen.member.device);
    } catch (const Error& error) {
      lose(seen.member, error);
      seen.number.reset();
    }
    if (!seen.member.absence.empty()) {
      absences += "\n" + seen.member.location + " is missing: " + seen.member.absence;
    }
  }
  catalog.read();
  const std::optional<Config> config = catalog.config();
  if (!config) {
    for (const auto& [id, cause] : catalog.unreadable()) {
      absences += "\nrecord " + id.hex() + " is unreadable: " + cause;
    }
    throw Unrecoverable{"no device has a readable copy of the store's configuration" + absences};
  }
  Survey survey{*config, arrange(sightings, *config), std::move(catalog), {}};
  for (std::size_t number = 0; number < survey.members.size(); ++number) {
    try {
      if (survey.members[number].device) survey.list_shards(number);
    } catch (const Error& error) {
      lose(survey.members[number], error);
    }
  }
  return survey;
}

}  // namespace shardwell::detail
