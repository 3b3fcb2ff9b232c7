#pragma once

// What the journals should hold, and how well that is kept, as far as shows without a key.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/journal_shares.hpp"

namespace shardwell::detail {

/// One listing of the journals, less what their floors say is packed, and what is torn.
struct LiveJournals {
  /// With each journal's highest good floor, and any bad ones above it.
  JournalListing objects;
  std::map<JournalId, std::uint64_t> floors;
  /// The first number of each run that no device has, though one has a later entry.
  std::set<JournalName> gaps;

  explicit LiveJournals(const PoolState& state) : objects{list_journals(state)} {
    using enum JournalName::Kind;
    std::map<JournalId, std::uint64_t> reached;  // A bad floor is a fault of its own, and no gap.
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

/// Where the commits that are not yet packed lie. It reads each entry, and the shares of one for
/// each set of devices that has any.
class JournalCensus {
 public:
  /// An entry's copies count as a mirror.
  std::vector<std::pair<Code, Placement>> placements;
  std::vector<std::size_t> lacking;  ///< For each device, what a repair would have to give it.
  bool any_lost = false;

  /// It lists twice, so that what is being written or packed meanwhile does not count.
  JournalCensus(Pool& pool, const PoolState& state) : lacking(state.members.size()) {
    const LiveJournals before{state};
    if (before.objects.empty()) return;
    const LiveJournals after{state};
    any_lost = std::ranges::any_of(
        before.gaps, [&](const JournalName& gap) { return after.gaps.contains(gap); });
    Samples samples;
    for (const auto& [name, holders] : after.objects) {
      if (name.kind == JournalName::Kind::kEntry && before.objects.contains(name))
        add_entry(pool, state, after.objects, name, before.objects.at(name) != holders, samples);
    }
    for (const auto& [kind, sample] : samples)
      add_shards(pool, state, sample, std::get<JournalFiles>(kind));
  }

 private:
  /// The smallest of some entries whose shares are on the same devices.
  struct Sample {
    JournalName name;
    JournalEntry entry;
    std::size_t count = 0;
  };
  using Samples = std::map<std::tuple<JournalId, std::string, JournalFiles>, Sample>;

  /// A packer removes objects only after it has raised the floor.
  static bool is_live(const PoolState& state, const JournalName& name) {
    return LiveJournals{state}.objects.contains(name);
  }

  void add_entry(Pool& pool, const PoolState& state, const JournalListing& all,
                 const JournalName& name, bool is_spreading, Samples& samples) {
    const auto later = std::find_if(all.upper_bound(name), all.end(), [](const auto& item) {
      return item.first.kind == JournalName::Kind::kEntry;
    });
    const bool is_last = later == all.end() || later->first.journal != name.journal;
    if (!is_last && later->first.number == name.number) return;  // A later term has decided.
    const JournalFiles& holders = all.at(name);
    const JournalCopy copy{state, name, holders};
    if (copy.fault) {
      any_lost = any_lost || is_live(state, name);
      return;
    }
    JournalEntry entry = JournalEntry::decode(copy.content);
    // The last may be on its way to the devices. Two copies are enough for it to be acknowledged.
    const std::size_t parts = copies_of_entry(pool.codes().get(state.config.code), state);
    const bool is_on_its_way = is_last && (is_spreading || holders.size() < 2) &&
                               2 * holders.size() <= parts * state.present_devices();
    if (!is_on_its_way) add_copies(pool, state, holders, parts);
    if (entry.code.empty()) return;
    Sample& sample = samples[{name.journal, entry.code, files_of(all, entry.share_name(name))}];
    if (sample.count++ != 0 && sample.entry.coded_bytes <= entry.coded_bytes) return;
    sample.name = name;
    sample.entry = std::move(entry);
  }

  /// Copies on more devices than the code has parity are never the weakest thing.
  void add_copies(Pool& pool, const PoolState& state, const JournalFiles& holders,
                  std::size_t parts) {
    const std::size_t enough = pool.codes().get(state.config.code).m() + 1;
    Placement where;
    for (const JournalFile& file : holders) where.push_back(file.device);
    if (std::set<std::size_t>{where.begin(), where.end()}.size() >= enough) return;
    placements.emplace_back(
        pool.codes().get("mirror:" + std::to_string(std::max(enough, where.size()))), where);
    for (std::size_t index = 0; index < lacking.size(); ++index) {
      for (std::size_t part = 0; state.members[index].takes_shards() && part < parts; ++part) {
        if (!holders.contains({index, part})) ++lacking[index];
      }
    }
  }

  void add_shards(Pool& pool, const PoolState& state, const Sample& sample,
                  const JournalFiles& files) {
    const Code code = pool.codes().get(sample.entry.code);
    Placement where(code.n(), kNowhere);
    for (const JournalShare& share : get_shares(pool, state, sample.name, sample.entry, files)) {
      for (const Block shard : split_share(share.bytes))
        failure_of([&] { mark(where, inspect_shard(shard).position, share.file.device); });
    }
    if (count_placed(where) < code.n() && !is_live(state, sample.name)) return;
    // With devices to spare, an absent shard is taken to be on one that is missing.
    if (state.present_devices() == state.members.size() ||
        count_present(state.members) < code.n()) {
      const Placement whole =
          pool.space().fill(state, ArenaId{sample.name.journal.bytes}, code, where);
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
