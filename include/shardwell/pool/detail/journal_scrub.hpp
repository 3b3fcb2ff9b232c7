#pragma once

// Checking and mending the journals. Like the rest of the pool's upkeep, it needs no key.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/journal_files.hpp"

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
    for (const auto& [name, holders] : live_entries()) check_entry(name, holders);
    if (faults_.empty()) return {};
    // What was packed meanwhile is meant to be gone.
    const JournalListing still = live_entries();
    std::vector<JournalFault> faults;
    for (auto& [name, fault] : faults_) {
      if (still.contains(name)) faults.push_back(std::move(fault));
    }
    return faults;
  }

 private:
  [[nodiscard]] JournalListing live_entries() const {
    JournalListing listing = list_journals(*seen_);
    std::map<JournalId, std::uint64_t> floors;
    for (const auto& [name, holders] : listing) {
      if (name.kind == JournalName::Kind::kFloor) floors[name.journal] = name.number;
    }
    std::erase_if(listing, [&](const auto& item) {
      const JournalName& name = item.first;
      return name.kind != JournalName::Kind::kEntry || name.number <= floors[name.journal];
    });
    return listing;
  }

  void check_entry(const JournalName& name, const std::set<std::size_t>& holders) {
    current_ = name;
    std::optional<JournalEntry> intact;
    std::vector<std::size_t> damaged;
    for (const std::size_t index : holders) {
      if (auto entry = get_entry(*seen_->members[index].device, name)) {
        intact = std::move(entry);
      } else {
        damaged.push_back(index);
      }
    }
    if (!intact)
      return note({kNowhere, name.path(), "every copy of this journal entry is damaged"});
    const Buffer bytes = intact->encode();
    for (const std::size_t index : damaged) mend(index, name, bytes, "its checksum is wrong");
    // An absent copy is what a killed writer leaves, and so is no damage.
    for (std::size_t index = 0; repair_ && index < seen_->members.size(); ++index) {
      if (!seen_->members[index].takes_shards() || holders.contains(index)) continue;
      if (!put(index, name, bytes)) note({index, name.path(), "it could not be copied there"});
    }
    if (!intact->code.empty()) check_shares(*intact, intact->share_name(name));
  }

  void check_shares(const JournalEntry& entry, const JournalName& name) {
    const std::vector<Buffer> shares = get_shares(*pool_, *seen_, name);
    const Code code = pool_->code(entry.code);
    std::vector<Buffer> shards;
    try {
      shards = encode_body(code, name.journal, decode_shares(entry, shares));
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

  void mend(std::size_t index, const JournalName& name, Block right, const char* cause) {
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
