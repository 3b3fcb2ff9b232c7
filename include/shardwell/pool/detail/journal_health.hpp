#pragma once

// Finds how well the journals are protected, for `status`. It needs no key.

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/journal_files.hpp"
#include "shardwell/pool/detail/journal_shares.hpp"

namespace shardwell::detail {

/// Finds where the commits that are not yet packed are stored. It reads every entry. Of the entries
/// whose shares are in the same files on the same devices, it reads the shares of only one.
class JournalHealth {
 public:
  /// The code and placement of each sample of shares, and of each entry that has too few copies.
  /// The copies of an entry are described as a mirror code.
  std::vector<std::pair<Code, Placement>> placements;
  std::vector<std::size_t> lacking;  ///< For each device, how many files a repair would add.
  bool any_lost = false;             ///< Whether some entry has no good copy.

  /// Lists the journals twice, so as to ignore what is being written or packed meanwhile.
  JournalHealth(Pool& pool, const PoolState& state) : lacking(state.members.size()) {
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
  /// The smallest of `count` entries whose shares are on the same devices.
  struct Sample {
    JournalName name;
    JournalEntry entry;
    std::size_t count = 0;
  };
  using Samples = std::map<std::tuple<JournalId, std::string, JournalFiles>, Sample>;

  /// Lists again, to tell a lost object from one that was just packed. That works because packing
  /// raises the floor before it removes anything.
  static bool is_live(const PoolState& state, const JournalName& name) {
    return LiveJournals{state}.objects.contains(name);
  }

  void add_entry(Pool& pool, const PoolState& state, const JournalListing& all,
                 const JournalName& name, bool is_spreading, Samples& samples) {
    const JournalName* later = next_entry(all, name);
    if (later != nullptr && later->number == name.number) return;  // A later term replaces it.
    const JournalFiles& holders = all.at(name);
    const JournalCopy copy{state, name, holders};
    if (copy.fault) {
      any_lost = any_lost || is_live(state, name);
      return;
    }
    JournalEntry entry = JournalEntry::decode(copy.content);
    // The last entry may still be being copied to the devices, and is then not judged.
    const std::size_t parts = copies_of_entry(pool.code(state), state);
    const bool is_on_its_way = later == nullptr && (is_spreading || holders.size() < 2) &&
                               2 * holders.size() <= parts * state.present_devices();
    if (!is_on_its_way) add_copies(pool, state, holders, parts);
    if (entry.code.empty()) return;
    Sample& sample = samples[{name.journal, entry.code, files_of(all, entry.share_name(name))}];
    if (sample.count++ != 0 && sample.entry.coded_bytes <= entry.coded_bytes) return;
    sample.name = name;
    sample.entry = std::move(entry);
  }

  /// Records an entry's copies, unless they are on more devices than the code has parity shards, in
  /// which case the entry is safer than any arena.
  void add_copies(Pool& pool, const PoolState& state, const JournalFiles& holders,
                  std::size_t parts) {
    const std::size_t enough = pool.code(state).m() + 1;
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
      for (const Block shard : split_share(share.bytes)) {
        std::size_t position = kNowhere;
        failure_of([&] { position = inspect_shard(shard).position; });
        if (position < where.size()) where[position] = share.file.device;
      }
    }
    if (count_placed(where) < code.n() && !is_live(state, sample.name)) return;
    // If devices are missing and the rest still number at least n, an absent shard is assumed to be
    // on a missing device, and is not counted as lacking.
    if (!state.any_missing() || count_present(state.members) < code.n()) {
      const Placement whole =
          pool.space().fill(state, ArenaId{sample.name.journal.bytes}, code, where);
      for (std::size_t position = 0; position < whole.size(); ++position) {
        if (whole[position] != where[position]) lacking[whole[position]] += sample.count;
      }
    }
    placements.emplace_back(code, std::move(where));
  }
};

}  // namespace shardwell::detail
