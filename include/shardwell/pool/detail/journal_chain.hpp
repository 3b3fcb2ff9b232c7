#pragma once

// Reading a journal: finding the chain of entries that counts, among those of several terms.
// journal.hpp says how they are written.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/journal_shares.hpp"

namespace shardwell::detail {

/// Which devices `is_current` asks. kQuick asks the leader, without which no journal is packed, and
/// one other device, which would show that the leader has been replaced.
enum class Freshness : bool { kQuick, kEveryDevice };

/// Whether `state` knows every catalog record that the devices list. This is much quicker than a
/// refresh. Returns false if a device cannot be listed.
inline bool is_current(const PoolState& state, Freshness freshness) {
  try {
    bool needs_other = true;
    for (const Member& member : state.members) {
      if (!member.device) continue;
      if (freshness == Freshness::kQuick && member.id != state.catalog.term().leader &&
          !std::exchange(needs_other, false)) {
        continue;
      }
      const std::vector<std::string> names = member.device->list(kCatalogFolder);
      const RecordListing& known = state.catalog.listing();
      const auto files = list_records(*member.device, names, known.open_page_of(member.device));
      const auto is_known = [&](const RecordFile& file) { return known.contains(file.id); };
      if (names.empty() || !std::ranges::all_of(files, is_known)) return false;
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// One process's view of a journal: the chain of entries after some base. Not thread-safe.
class JournalChain {
 public:
  /// The caller keeps `pool` alive.
  JournalChain(Pool& pool, const JournalId& id) : pool_{&pool}, id_{id} {}

  [[nodiscard]] const JournalId& id() const noexcept { return id_; }
  /// The number of the last entry in the chain, or of the base if the chain is empty.
  [[nodiscard]] std::uint64_t last() const noexcept { return base_ + chain_.size(); }

  /// Forgets the chain. The next entry is number `base` + 1, and follows `tag`.
  void restart(std::uint64_t base, const EntryTag& tag) {
    base_ = base;
    base_tag_ = tag;
    chain_.clear();
    listed_in_.clear();
  }

  /// Reads the entries that other writers have added. Returns false if an entry that was in the
  /// chain has been replaced or is gone.
  bool extend(const PoolState& state) {
    const std::string term = term_suffix(state.catalog.term());
    const auto is_current = [&](const Link& link) { return link.name.suffix == term; };
    if (listed_in_ == term && std::ranges::all_of(chain_, is_current) && probe(state, term))
      return true;
    const std::vector<Link> before = std::exchange(chain_, {});
    listed_in_.clear();
    follow(state, list_journals(state), before);
    listed_in_ = term;
    const auto tag_of = [](const Link& link) { return link.entry.tag; };
    return std::ranges::mismatch(before, chain_, {}, tag_of, tag_of).in1 == before.end();
  }

  /// Says why the chain ends before entries that exist on the devices. Empty if it does not.
  [[nodiscard]] const std::string& break_reason() const noexcept { return break_reason_; }

  /// Returns the tag of entry `number`, which must be in the chain.
  [[nodiscard]] const EntryTag& tag(std::uint64_t number) const {
    return chain_.at(number - base_ - 1).entry.tag;
  }

  /// Returns the body of entry `number`, which must be in the chain. Throws Unrecoverable if the
  /// body is in shares and cannot be decoded.
  Buffer body(const PoolState& state, std::uint64_t number) {
    const Link& link = chain_.at(number - base_ - 1);
    if (link.entry.code.empty()) return to_buffer(link.entry.body);
    const Code code = pool_->codes().get(link.entry.code);
    const auto decode = [&](const JournalFiles& files) {
      const auto shares = get_shares(*pool_, state, link.name, link.entry, files);
      return decode_shares(code, link.entry, shares);
    };
    // Listing is slow, so it first tries the names that the shares are likely to have.
    const std::size_t parts = divide_up(code.n(), state.members.size());
    if (auto found = try_value([&] { return decode(first_files(state, parts)); }))
      return std::move(*found);
    return decode(files_of(list_journals(state), link.entry.share_name(link.name)));
  }

 protected:
  /// Pairs of a device and a part. Unlike JournalFiles, they stay valid across refreshes.
  using Holders = std::set<std::pair<DeviceId, std::size_t>>;

  /// One entry of the chain.
  struct Link {
    JournalName name;
    JournalEntry entry;
    Holders holders{};  ///< The copies that are known.
  };

  [[nodiscard]] EntryTag last_tag() const {
    return chain_.empty() ? base_tag_ : chain_.back().entry.tag;
  }

  [[nodiscard]] std::size_t copies(const PoolState& state) const {
    return copies_of_entry(pool_->code(state), state);
  }

  /// Returns the first `parts` parts on each device that is present.
  static JournalFiles first_files(const PoolState& state, std::size_t parts) {
    JournalFiles files;
    for (std::size_t index = 0; index < state.members.size(); ++index) {
      for (std::size_t part = 0; state.members[index].device && part < parts; ++part)
        files.insert({index, part});
    }
    return files;
  }

  /// Reads an entry from its first intact copy, if any. Damage to the other copies is left to
  /// scrub.
  static std::optional<Link> read(const PoolState& state, const JournalName& name,
                                  const JournalFiles& holders) {
    const JournalCopy copy{state, name, holders};
    if (copy.fault) return std::nullopt;
    return Link{name, JournalEntry::decode(copy.content), ids_of(state, holders)};
  }

  static Holders ids_of(const PoolState& state, const JournalFiles& files) {
    Holders ids;
    for (const JournalFile& file : files) ids.emplace(state.members[file.device].id, file.part);
    return ids;
  }

  Pool* pool_;
  JournalId id_;
  std::vector<Link> chain_;
  std::string listed_in_;  // The term in which the chain was last found by listing.

 private:
  /// Extends the chain by asking for the next entries by name, which is quicker than listing.
  /// Returns false if the result is uncertain, so that the caller must list after all.
  bool probe(const PoolState& state, const std::string& term) {
    for (;;) {
      const JournalName name{id_, last() + 1, JournalName::Kind::kEntry, term};
      JournalFiles holders;
      for (const JournalFile& file : first_files(state, copies(state))) {
        try {
          if (state.members[file.device].device->size_bytes(name.path(file.part)) != UINT64_MAX)
            holders.insert(file);
        } catch (const NotFound&) {
          continue;
        } catch (const Error&) {
          return false;
        }
      }
      if (holders.empty()) return break_reason_.empty();
      auto link = read(state, name, holders);
      if (!link || link->entry.parent != last_tag()) return false;
      chain_.push_back(std::move(*link));
    }
  }

  /// Rebuilds the chain from a listing. At each number it takes, of the entries whose parent is the
  /// end of the chain, the one with the latest term. Entries in `known` are not read again.
  void follow(const PoolState& state, const JournalListing& listing,
              const std::vector<Link>& known) {
    const auto first_of = [&](std::uint64_t number) {
      return listing.lower_bound({id_, number, JournalName::Kind::kEntry, {}});
    };
    const auto take = [&](const JournalName& name, const JournalFiles& holders) {
      const std::size_t next = chain_.size();
      if (next < known.size() && known[next].name == name && !known[next].holders.empty())
        return std::optional{Link{name, known[next].entry, ids_of(state, holders)}};
      return read(state, name, holders);
    };
    break_reason_.clear();
    for (std::uint64_t number = base_ + 1; last() + 1 == number; ++number) {
      for (auto next = first_of(number + 1); next != first_of(number) && last() < number;) {
        const auto& [name, holders] = *--next;
        if (name.kind != JournalName::Kind::kEntry) continue;
        std::optional<Link> link = take(name, holders);
        if (!link && is_torn(state, listing, name)) continue;
        if (!link) {
          break_reason_ = "every copy of " + name.path() + " is damaged or forged";
          return;
        }
        if (link->entry.parent == last_tag()) chain_.push_back(std::move(*link));
      }
    }
    const std::string term = term_suffix(state.catalog.term());
    for (auto next = first_of(last() + 1); next != first_of(UINT64_MAX); ++next) {
      if (next->first.suffix != term || is_torn(state, listing, next->first)) continue;
      break_reason_ = "its entry is gone from the journal, which has " + next->first.path();
      return;
    }
  }

  std::uint64_t base_ = 0;
  EntryTag base_tag_;
  std::string break_reason_;
};

}  // namespace shardwell::detail
