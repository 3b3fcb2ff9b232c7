#pragma once

// Which objects of the journals are still needed.

#include <cstdint>
#include <iterator>
#include <map>
#include <set>

#include "shardwell/pool/detail/journal_files.hpp"

namespace shardwell::detail {

/// One listing of the journals, without the objects that are packed and the entries that are torn.
struct LiveJournals {
  /// It includes each journal's highest good floor, and any bad floors above that.
  JournalListing objects;
  /// For each journal, the number of its highest good floor.
  std::map<JournalId, std::uint64_t> floors;
  /// The first entry of each run of numbers that no device has, although a later entry exists.
  std::set<JournalName> gaps;

  explicit LiveJournals(const PoolState& state) : objects{list_journals(state)} {
    using enum JournalName::Kind;
    std::map<JournalId, std::uint64_t> reached;  // A bad floor is reported as itself, not as a gap.
    for (auto next = objects.rbegin(); next != objects.rend(); ++next) {
      const auto& [name, holders] = *next;
      if (name.kind != kFloor || floors.contains(name.journal)) continue;
      reached.try_emplace(name.journal, name.number);
      if (!JournalCopy{state, name, holders}.fault) floors[name.journal] = name.number;
    }
    std::erase_if(objects, [&](const auto& item) {
      const JournalName& name = item.first;
      const std::uint64_t floor = floors[name.journal];
      return name.number < floor || (name.number == floor && name.kind != kFloor);
    });
    for (auto next = objects.begin(); next != objects.end();)
      next = is_torn(state, objects, next->first) ? objects.erase(next) : std::next(next);
    for (const auto& [name, holders] : objects) {
      std::uint64_t& last = reached[name.journal];
      if (name.kind != kEntry || name.number <= last) continue;
      if (name.number - 1 > last) gaps.insert({name.journal, last + 1, kEntry, {}});
      last = name.number;
    }
  }
};

}  // namespace shardwell::detail
