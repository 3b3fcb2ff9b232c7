#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "shardwell/pool/detail/journal_files.hpp"
#include "shardwell/pool/detail/rollback_guard.hpp"

namespace shardwell::detail {

/// For each journal, the last entry that was acknowledged through this STORE. The loss of a
/// journal's last entry leaves no gap in the numbers, so only this record can reveal it. Each
/// commit rewrites it, so it has a small file of its own, apart from SeenRecords.
struct SeenEntries {
  static constexpr std::string_view kMagic = "SWSJ";

  struct Mark {
    std::uint64_t number = 0;
    EntryTag tag{};
  };

  StoreId store;
  std::map<JournalId, Mark> marks{};

  static std::string describe_gone(const std::string& volume, std::uint64_t number) {
    return "version " + std::to_string(number) + " of " + volume +
           " was written through this STORE, and is gone";
  }

  /// Describes a remembered entry that is neither on a device nor packed. Empty if there is none.
  [[nodiscard]] std::string missing_from(const PoolState& state) const {
    auto wanted = marks;
    // A listing made during packing may show neither the entry nor the floor that replaces it.
    for (int attempt = 0; attempt < 3 && !wanted.empty(); ++attempt) {
      LiveJournals live{state};
      std::erase_if(wanted, [&](const auto& item) {
        const JournalName own{item.first, item.second.number, JournalName::Kind::kEntry, {}};
        const auto next = live.objects.lower_bound(own);
        return own.number <= live.floors[own.journal] ||
               (next != live.objects.end() && next->first.path().starts_with(own.path()));
      });
    }
    return wanted.empty() ? "" : describe_gone("a volume", wanted.begin()->second.number);
  }

  [[nodiscard]] Buffer encode() const {
    return make_checked_record(kMagic, [&](WireWriter& out) {
      out.raw(store.bytes);
      for (const auto& [journal, mark] : marks) {
        out.raw(journal.bytes);
        out.varint(mark.number);
        out.raw(mark.tag.bytes);
      }
    });
  }

  static SeenEntries decode(WireReader in) {
    in.expect_format(kMagic, kRecordVersion);
    SeenEntries seen{in.id<StoreId>()};
    while (!in.done()) {
      Mark& mark = seen.marks[in.id<JournalId>()];
      mark = {in.varint(INT64_MAX), in.id<EntryTag>()};
    }
    return seen;
  }
};

inline RollbackGuard<SeenEntries> journal_guard(const PoolSettings& settings) {
  return {settings.seen_volumes_path, settings.store};
}

}  // namespace shardwell::detail
