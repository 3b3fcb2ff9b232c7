#pragma once

// Checking and mending the journals. Like the rest of the pool's upkeep, it needs no key.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/journal_census.hpp"

namespace shardwell::detail {

struct JournalFault {
  std::size_t device = kNowhere;  ///< kNowhere if the entry is lost.
  std::string object;
  std::string cause;
  bool repaired = false;
};

/// A repair leaves everything on the devices that stay, so it also serves one that is leaving.
class JournalScrubber {
 public:
  JournalScrubber(Pool& pool, bool repair) : pool_{&pool}, seen_{pool.survey()}, repair_{repair} {}

  std::vector<JournalFault> run() {
    const LiveJournals live{*seen_};
    for (const auto& [name, holders] : live.objects) {
      if (name.kind != JournalName::Kind::kShare) check_copies(name, holders);
    }
    if (faults_.empty() && live.gaps.empty()) return {};
    // What was packed meanwhile is meant to be gone.
    const LiveJournals still{*seen_};
    std::vector<JournalFault> faults;
    for (auto& [name, fault] : faults_) {
      if (still.objects.contains(name)) faults.push_back(std::move(fault));
    }
    for (const JournalName& gap : live.gaps) {
      if (!still.gaps.contains(gap)) continue;
      faults.push_back({kNowhere, gap.path(),
                        "no device has the entry of version " + std::to_string(gap.number) +
                            " of a volume, though later ones are there"});
    }
    return faults;
  }

 private:
  void check_copies(const JournalName& name, const std::set<std::size_t>& holders) {
    current_ = name;
    const bool is_entry = name.kind == JournalName::Kind::kEntry;
    const JournalCopy good{*seen_, name, holders};
    if (good.fault) {
      return note({is_entry ? kNowhere : *holders.begin(), name.path(),
                   "no copy of it is good: " + *good.fault});
    }
    for (std::size_t index = 0; index < seen_->members.size(); ++index) {
      if (holders.contains(index)) {
        const JournalCopy copy{*seen_, name, {index}};
        if (copy.fault || as_text(copy.stored) != as_text(good.stored))
          mend(index, name, good.stored, copy.fault.value_or("it is not as on the other devices"));
      } else if (repair_ && seen_->members[index].takes_shards()) {
        // An absent copy is what a killed writer leaves, and so is no damage.
        if (!put(index, name, good.stored))
          note({index, name.path(), "it could not be copied there"});
      }
    }
    if (!is_entry) return;
    const JournalEntry entry = JournalEntry::decode(good.content);
    if (!entry.code.empty()) check_shares(entry, entry.share_name(name));
  }

  void check_shares(const JournalEntry& entry, const JournalName& name) {
    const std::vector<Buffer> shares = get_shares(*pool_, *seen_, name, entry);
    const Code code = pool_->code(entry.code);
    std::vector<Buffer> shards;
    try {
      shards = encode_body(code, name.journal, decode_shares(code, entry, shares));
    } catch (const Unrecoverable& error) {
      return note({kNowhere, name.path(), error.what()});
    }
    Placement where(code.n(), kNowhere);
    for (std::size_t index = 0; index < shares.size(); ++index) {
      if (seen_->members[index].leaving) continue;
      for (const Block shard : split_share(shares[index])) {
        const auto same = [&](const Buffer& right) { return as_text(right) == as_text(shard); };
        const auto found = std::ranges::find_if(shards, same);
        if (found != shards.end()) where[static_cast<std::size_t>(found - shards.begin())] = index;
      }
    }
    where = pool_->fill(ArenaId{name.journal.bytes}, code, std::move(where), *seen_);
    for (std::size_t index = 0; index < shares.size(); ++index) {
      const Buffer right = join_share(shards, where, index);
      if (right.empty() || as_text(right) == as_text(shares[index])) continue;
      mend(index, name, right, shares[index].empty() ? "it is absent" : "it is damaged");
    }
  }

  void mend(std::size_t index, const JournalName& name, Block right, const std::string& cause) {
    note({index, name.path(), cause, repair_ && put(index, name, right)});
  }

  bool put(std::size_t index, const JournalName& name, Block bytes) {
    try {
      seen_->members[index].device->put(name.path(), bytes);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  void note(JournalFault fault) { faults_.emplace_back(current_, std::move(fault)); }

  Pool* pool_;
  std::shared_ptr<const Survey> seen_;
  bool repair_;
  JournalName current_;
  std::vector<std::pair<JournalName, JournalFault>> faults_;
};

}  // namespace shardwell::detail
