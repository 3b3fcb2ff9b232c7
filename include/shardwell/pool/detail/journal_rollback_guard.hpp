#pragma once

// What a RollbackGuard is to an encrypted store's catalog, for any store's journals. It has a file
// of its own, which stays small, since each commit rewrites it.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/pool/detail/journal_census.hpp"
#include "shardwell/pool/detail/rollback_guard.hpp"

namespace shardwell::detail {

/// For each journal, the last entry that was acknowledged through a STORE.
struct SeenEntries {
  static constexpr std::string_view kMagic = "SWSJ";

  struct Mark {
    std::uint64_t number = 0;
    EntryTag tag{};
  };

  StoreId store;
  std::map<JournalId, Mark> marks{};

  [[nodiscard]] Buffer encode() const {
    Buffer bytes = start_format(kMagic);
    WireWriter out{bytes};
    out.raw(store.bytes);
    for (const auto& [journal, mark] : marks) {
      out.raw(journal.bytes);
      out.varint(mark.number);
      out.raw(mark.tag.bytes);
    }
    return with_checksum(std::move(bytes));
  }

  static SeenEntries decode(WireReader in) {
    in.expect_format(kMagic, kFormatVersion);
    SeenEntries seen{in.id<StoreId>()};
    while (!in.done()) {
      Mark& mark = seen.marks[in.id<JournalId>()];
      mark = {in.varint(INT64_MAX), in.id<EntryTag>()};
    }
    return seen;
  }
};

/// The last entry of a journal leaves no gap if it vanishes, so only its writer can miss it.
class JournalRollbackGuard {
 public:
  explicit JournalRollbackGuard(const PoolSettings& settings)
      : store_{settings.store}, path_{settings.seen_volumes_path} {}

  /// Its number is zero if there is none. Ask before looking at the journal.
  [[nodiscard]] SeenEntries::Mark mark(const JournalId& journal) const {
    return load_seen<SeenEntries>(path_, store_).marks[journal];
  }

  /// Returns the mark that now stands.
  SeenEntries::Mark remember(const JournalId& journal, const SeenEntries::Mark& mark) {
    if (path_.empty()) return {};
    auto seen = load_seen<SeenEntries>(path_, store_);
    seen.marks[journal] = mark;
    save_seen(path_, seen.encode());
    return mark;
  }

  [[nodiscard]] std::string complaint(const std::string& volume, std::uint64_t number) const {
    return "version " + std::to_string(number) + " of " + volume +
           " was written through this STORE, and is gone. The devices were rolled back or damaged, "
           "or the newest are missing. Bring back any that is, and run scrub --repair. To give up "
           "what is then still gone, remove " +
           path_;
  }

  /// A sentence on an entry that is neither on a device nor packed, or an empty one.
  [[nodiscard]] std::string check_and_record(const PoolState& survey) const {
    auto wanted = load_seen<SeenEntries>(path_, store_).marks;
    // A listing that races a packer may have neither the entry nor the floor.
    for (int look = 0; look < 3 && !wanted.empty(); ++look) {
      LiveJournals live{survey};
      std::erase_if(wanted, [&](const auto& item) {
        const JournalName own{item.first, item.second.number, JournalName::Kind::kEntry, {}};
        const auto next = live.objects.lower_bound(own);
        return own.number <= live.floors[own.journal] ||
               (next != live.objects.end() && next->first.path().starts_with(own.path()));
      });
    }
    return wanted.empty() ? "" : complaint("a volume", wanted.begin()->second.number);
  }

 private:
  StoreId store_;
  std::string path_;
};

}  // namespace shardwell::detail
