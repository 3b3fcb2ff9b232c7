#pragma once

// What the journals should hold, and how well that is kept, as far as shows without a key.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/journal_files.hpp"

namespace shardwell::detail {

/// One listing of the journals, less what their floors say is packed.
struct LiveJournals {
  /// With each journal's highest good floor, and any bad ones above it.
  JournalListing objects;
  std::map<JournalId, std::uint64_t> floors;
  /// The first number of each run that no device has, though one has a later entry.
  std::set<JournalName> gaps;

  explicit LiveJournals(const Survey& seen) : objects{list_journals(seen)} {
    using enum JournalName::Kind;
    std::map<JournalId, std::uint64_t> reached;  // A bad floor is a fault of its own, and no gap.
    for (auto next = objects.rbegin(); next != objects.rend(); ++next) {
      const auto& [name, holders] = *next;
      if (name.kind != kFloor || floors.contains(name.journal)) continue;
      reached.try_emplace(name.journal, name.number);
      if (!JournalCopy{seen, name, holders}.fault) floors[name.journal] = name.number;
    }
    std::erase_if(objects, [&](const auto& item) {
      const JournalName& name = item.first;
      const std::uint64_t floor = floors[name.journal];
      return name.number < floor || (name.number == floor && name.kind != kFloor);
    });
    for (const auto& [name, holders] : objects) {
      std::uint64_t& last = reached[name.journal];
      if (name.kind != kEntry || name.number <= last) continue;
      if (name.number - 1 > last) gaps.insert({name.journal, last + 1, kEntry, {}});
      last = name.number;
    }
  }
};

/// Where the commits that are not yet packed lie. It reads each entry, and the shares of one for
/// each set of devices that has any.
class JournalCensus {
 public:
  /// An entry's copies count as a mirror.
  std::vector<std::pair<Code, Placement>> placements;
  std::vector<std::size_t> lacking;  ///< For each device, what a repair would have to give it.
  bool any_lost = false;

  /// It lists twice, so that what is being written or packed meanwhile does not count.
  JournalCensus(Pool& pool, const Survey& seen) : lacking(seen.members.size()) {
    const LiveJournals before{seen};
    if (before.objects.empty()) return;
    const LiveJournals after{seen};
    any_lost = std::ranges::any_of(
        before.gaps, [&](const JournalName& gap) { return after.gaps.contains(gap); });
    Samples samples;
    for (const auto& [name, holders] : after.objects) {
      if (name.kind == JournalName::Kind::kEntry && before.objects.contains(name))
        add_entry(pool, seen, after.objects, name, before.objects.at(name) != holders, samples);
    }
    for (const auto& [kind, sample] : samples) add_shards(pool, seen, sample);
  }

 private:
  /// The smallest of some entries whose shares are on the same devices.
  struct Sample {
    JournalName name;
    JournalEntry entry;
    std::size_t count = 0;
  };
  using Samples = std::map<std::tuple<JournalId, std::string, std::set<std::size_t>>, Sample>;

  /// A packer removes objects only after it has raised the floor.
  static bool is_live(const Survey& seen, const JournalName& name) {
    return LiveJournals{seen}.objects.contains(name);
  }

  void add_entry(Pool& pool, const Survey& seen, const JournalListing& all, const JournalName& name,
                 bool is_spreading, Samples& samples) {
    const auto later = std::find_if(all.upper_bound(name), all.end(), [](const auto& item) {
      return item.first.kind == JournalName::Kind::kEntry;
    });
    const bool is_last = later == all.end() || later->first.journal != name.journal;
    if (!is_last && later->first.number == name.number) return;  // A later term has decided.
    const std::set<std::size_t>& holders = all.at(name);
    const JournalCopy copy{seen, name, holders};
    if (copy.fault) {
      any_lost = any_lost || is_live(seen, name);
      return;
    }
    JournalEntry entry = JournalEntry::decode(copy.content);
    // The last may be on its way to the devices. Two copies are enough for it to be acknowledged.
    const bool is_on_its_way = is_last && (is_spreading || holders.size() < 2) &&
                               2 * holders.size() <= seen.present_devices();
    if (!is_on_its_way) add_copies(pool, seen, holders);
    if (entry.code.empty()) return;
    const auto shares = all.find(entry.share_name(name));
    Sample& sample = samples[{name.journal, entry.code,
                              shares == all.end() ? std::set<std::size_t>{} : shares->second}];
    if (sample.count++ != 0 && sample.entry.coded_bytes <= entry.coded_bytes) return;
    sample.name = name;
    sample.entry = std::move(entry);
  }

  /// Copies on more devices than the code has parity are never the weakest thing.
  void add_copies(Pool& pool, const Survey& seen, const std::set<std::size_t>& holders) {
    const std::size_t enough = pool.code(seen.config.code).m() + 1;
    if (holders.size() >= enough) return;
    placements.emplace_back(pool.code("mirror:" + std::to_string(enough)),
                            Placement{holders.begin(), holders.end()});
    for (std::size_t index = 0; index < lacking.size(); ++index) {
      if (seen.members[index].takes_shards() && !holders.contains(index)) ++lacking[index];
    }
  }

  void add_shards(Pool& pool, const Survey& seen, const Sample& sample) {
    const Code code = pool.code(sample.entry.code);
    const std::vector<Buffer> shares = get_shares(pool, seen, sample.name, sample.entry);
    Placement where(code.n(), kNowhere);
    for (std::size_t index = 0; index < shares.size(); ++index) {
      for (const Block shard : split_share(shares[index]))
        failure_of([&] { mark(where, inspect_shard(shard).position, index); });
    }
    if (count_placed(where) < code.n() && !is_live(seen, sample.name)) return;
    // With devices to spare, an absent shard is taken to be on one that is missing.
    if (seen.present_devices() == seen.members.size() || count_present(seen.members) < code.n()) {
      const Placement whole = pool.fill(ArenaId{sample.name.journal.bytes}, code, where, seen);
      for (std::size_t position = 0; position < whole.size(); ++position) {
        if (whole[position] != where[position]) lacking[whole[position]] += sample.count;
      }
    }
    placements.emplace_back(code, std::move(where));
  }

  static void mark(Placement& where, std::size_t position, std::size_t index) {
    if (position < where.size()) where[position] = index;
  }
};

}  // namespace shardwell::detail
