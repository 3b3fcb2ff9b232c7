#pragma once

// A numbered log for small, frequent commits, which stays out of the catalog.
//
// The device that decides a Sequence decides here too, by creating each entry if it is absent. An
// entry's name has the term, so a new decider overwrites nothing: before its term builds on older
// entries, it decides each of them again. A writer announces its entry and then looks at the
// catalog, where a new term or a root that makes the entry's number stale would show.

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/journal_files.hpp"
#include "shardwell/pool/detail/sequence.hpp"

namespace shardwell::detail {

/// A quick look takes in the deciding device, without which nothing is packed, and one other,
/// which tells whether it still decides.
enum class Look : bool { kQuick, kEveryDevice };

/// Whether the catalog has nothing that `seen` lacks. This is much quicker than a survey.
inline bool is_current(const Survey& seen, Look look) {
  try {
    bool needs_other = true;
    for (const Member& member : seen.members) {
      if (!member.device) continue;
      if (look == Look::kQuick && member.id != seen.catalog.term().decider &&
          !std::exchange(needs_other, false)) {
        continue;
      }
      const std::vector<std::string> names = member.device->list(kCatalogFolder);
      const auto is_known = [&](const std::string& name) {
        const auto id = record_named(name);
        return !id || seen.catalog.holders().contains(*id);
      };
      if (names.empty() || !std::ranges::all_of(names, is_known)) return false;
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// One process's view of a journal: the chain of entries after some base. Not thread-safe.
class Journal {
 public:
  Journal(Pool& pool, const JournalId& id) : pool_{&pool}, id_{id} {}

  [[nodiscard]] const JournalId& id() const noexcept { return id_; }
  [[nodiscard]] std::uint64_t last() const noexcept { return base_ + chain_.size(); }

  /// Forgets the chain. The next entry is number `base` + 1, and follows `tag`.
  void restart(std::uint64_t base, const EntryTag& tag) {
    base_ = base;
    base_tag_ = tag;
    chain_.clear();
    listed_in_.clear();
  }

  /// Takes in what others have added. Returns false if that replaced entries of the chain.
  bool extend(const Survey& seen) {
    const std::string term = term_suffix(seen.catalog.term());
    const auto is_current = [&](const Link& link) { return link.name.suffix == term; };
    if (listed_in_ == term && std::ranges::all_of(chain_, is_current) && probe(seen, term))
      return true;
    const std::vector<Link> before = std::exchange(chain_, {});
    listed_in_.clear();
    follow(seen, list_journals(seen), before);
    listed_in_ = term;
    const auto tag_of = [](const Link& link) { return link.entry.tag; };
    return std::ranges::mismatch(before, chain_, {}, tag_of, tag_of).in1 == before.end();
  }

  /// Why the chain stops short of entries that exist, if it does.
  [[nodiscard]] const std::string& breach() const noexcept { return breach_; }

  /// Of an entry in the chain.
  [[nodiscard]] const EntryTag& tag(std::uint64_t number) const {
    return chain_.at(number - base_ - 1).entry.tag;
  }

  /// Of an entry in the chain.
  Buffer body(const Survey& seen, std::uint64_t number) {
    const Link& link = chain_.at(number - base_ - 1);
    if (link.entry.code.empty()) return to_buffer(link.entry.body);
    return decode_shares(pool_->code(link.entry.code), link.entry,
                         get_shares(*pool_, seen, link.name, link.entry));
  }

  /// Sees to it that the chain is decided in the survey's term, and is on every device that is
  /// present. Returns whether it was so already. If not, look and extend before building on it.
  bool settle(const Survey& seen) {
    const std::string term = term_suffix(seen.catalog.term());
    const Member& decider = Sequence::decider(seen);
    bool was_settled = true;
    for (Link& link : chain_) {
      if (link.name.suffix != term) link.holders.clear();
      if (is_everywhere(seen, link)) continue;
      was_settled = false;
      link.name.suffix = term;
      if (!link.holders.contains(decider.id) && !decide(seen, decider, link)) {
        listed_in_.clear();
        break;
      }
      if (!spread(seen, link)) break;
    }
    return was_settled;
  }

  /// Adds an entry to a settled chain. Returns false if another writer was first. Otherwise the
  /// entry is durable, and it counts if the catalog is still as `seen` has it.
  bool append(const Survey& seen, const EntryTag& tag, Buffer body, Reserve reserve) {
    const Member& decider = Sequence::decider(seen);
    Link link{{id_, last() + 1, JournalName::Kind::kEntry, term_suffix(seen.catalog.term())},
              {tag, last_tag(), {}, std::move(body)}};
    store_body(seen, link, reserve);
    if (!decide(seen, decider, link)) {
      if (!link.entry.code.empty()) remove(seen, {link.entry.share_name(link.name)});
      return false;
    }
    spread(seen, link);
    chain_.push_back(std::move(link));
    return true;
  }

  /// Removes the objects up to `number`, which a confirmed root has taken the place of.
  void trim(const Survey& seen, std::uint64_t number) {
    const JournalName floor{id_, number, JournalName::Kind::kFloor, {}};
    const Buffer bytes = journal_object(seen, floor, {});
    pool_->on_working_devices(
        seen, [&](std::size_t, Device& device) { device.put(floor.path(), bytes); });
    remove(seen, objects_up_to(seen, number));
  }

  /// What `trim` would remove, in the order of their numbers.
  [[nodiscard]] std::vector<JournalName> objects_up_to(const Survey& seen,
                                                       std::uint64_t number) const {
    const JournalName floor{id_, number, JournalName::Kind::kFloor, {}};
    std::vector<JournalName> found;
    for (const auto& [name, holders] : list_journals(seen)) {
      if (name.journal == id_ && name.number <= number && name != floor) found.push_back(name);
    }
    return found;
  }

 private:
  /// With more, six copies would cost more than shards and their labels.
  static constexpr std::size_t kMostInlineBytes = 320;

  struct Link {
    JournalName name;
    JournalEntry entry;
    std::set<DeviceId> holders{};  ///< Those known to have it.
  };

  [[nodiscard]] EntryTag last_tag() const {
    return chain_.empty() ? base_tag_ : chain_.back().entry.tag;
  }

  static bool is_everywhere(const Survey& seen, const Link& link) {
    return std::ranges::all_of(seen.members, [&](const Member& member) {
      return !member.device || link.holders.contains(member.id);
    });
  }

  /// From the first intact copy. Damage to the others is for scrub to find.
  static std::optional<Link> read(const Survey& seen, const JournalName& name,
                                  const std::set<std::size_t>& holders) {
    const JournalCopy copy{seen, name, holders};
    if (copy.fault) return std::nullopt;
    return Link{name, JournalEntry::decode(copy.content), ids_of(seen, holders)};
  }

  static std::set<DeviceId> ids_of(const Survey& seen, const std::set<std::size_t>& devices) {
    std::set<DeviceId> ids;
    for (const std::size_t index : devices) ids.insert(seen.members[index].id);
    return ids;
  }

  /// Asks for the next entries by name, which is quicker than listing. Returns false if in doubt.
  bool probe(const Survey& seen, const std::string& term) {
    for (;;) {
      const JournalName name{id_, last() + 1, JournalName::Kind::kEntry, term};
      std::set<std::size_t> holders;
      for (std::size_t index = 0; index < seen.members.size(); ++index) {
        try {
          const auto& device = seen.members[index].device;
          if (device && device->size_bytes(name.path()) != UINT64_MAX) holders.insert(index);
        } catch (const NotFound&) {
          continue;
        } catch (const Error&) {
          return false;
        }
      }
      if (holders.empty()) return breach_.empty();
      auto link = read(seen, name, holders);
      if (!link || link->entry.parent != last_tag()) return false;
      chain_.push_back(std::move(*link));
    }
  }

  /// Of the entries with the next number that follow the chain, takes that of the latest term.
  void follow(const Survey& seen, const JournalListing& listing, const std::vector<Link>& known) {
    const auto first_of = [&](std::uint64_t number) {
      return listing.lower_bound({id_, number, JournalName::Kind::kEntry, {}});
    };
    const auto take = [&](const JournalName& name, const std::set<std::size_t>& holders) {
      if (chain_.size() < known.size() && known[chain_.size()].name == name &&
          !known[chain_.size()].holders.empty()) {
        const JournalEntry& entry = known[chain_.size()].entry;
        return std::optional{
            Link{name,
                 {entry.tag, entry.parent, entry.code, to_buffer(entry.body), entry.coded_bytes},
                 ids_of(seen, holders)}};
      }
      return read(seen, name, holders);
    };
    breach_.clear();
    for (std::uint64_t number = base_ + 1; last() + 1 == number; ++number) {
      for (auto next = first_of(number + 1); next != first_of(number) && last() < number;) {
        const auto& [name, holders] = *--next;
        if (name.kind != JournalName::Kind::kEntry) continue;
        std::optional<Link> link = take(name, holders);
        if (!link) {
          breach_ = "every copy of " + name.path() + " is damaged or forged";
          return;
        }
        if (link->entry.parent == last_tag()) chain_.push_back(std::move(*link));
      }
    }
    const std::string term = term_suffix(seen.catalog.term());
    for (auto next = first_of(last() + 1); next != first_of(UINT64_MAX); ++next) {
      if (next->first.suffix != term) continue;
      breach_ = "its entry is gone from the journal, which has " + next->first.path();
      return;
    }
  }

  /// Returns whether the decider now has this entry, and not another.
  static bool decide(const Survey& seen, const Member& decider, Link& link) {
    const Buffer bytes = journal_object(seen, link.name, link.entry.encode());
    if (!decider.device->create(link.name.path(), bytes)) {
      const auto there = read(seen, link.name, {seen.index_of(decider.id)});
      if (!there || there->entry.tag != link.entry.tag) return false;
    }
    link.holders.insert(decider.id);
    return true;
  }

  /// Returns false if a device failed, which `seen` does not know.
  bool spread(const Survey& seen, Link& link) {
    const Buffer bytes = journal_object(seen, link.name, link.entry.encode());
    std::vector<char> reached(seen.members.size());
    const bool whole = pool_->on_working_devices(seen, [&](std::size_t index, Device& device) {
      if (!link.holders.contains(seen.members[index].id)) device.put(link.name.path(), bytes);
      reached[index] = 1;
    });
    for (std::size_t index = 0; index < reached.size(); ++index) {
      if (reached[index] != 0) link.holders.insert(seen.members[index].id);
    }
    return whole;
  }

  void store_body(const Survey& seen, Link& link, Reserve reserve) {
    const Code code = pool_->code(seen.config.code);
    const auto claim_space = [&](std::uint64_t size_bytes) {
      return pool_->space().claim(seen, ArenaId{id_.bytes}, code, Placement(code.n(), kNowhere),
                                  size_bytes, reserve);
    };
    JournalEntry& entry = link.entry;
    if (entry.body.size() <= kMostInlineBytes) {
      claim_space(entry.body.size());
      return;
    }
    const std::vector<Buffer> shards = encode_body(code, id_, entry.body);
    const auto claim = claim_space(shards.front().size());
    Placement where = claim->placement;
    const bool whole = pool_->on_working_devices(seen, [&](std::size_t index, Device& device) {
      const Buffer share = join_share(shards, where, index);
      if (!share.empty()) device.put(entry.share_name(link.name).path(), share);
    });
    if (!whole && margin_of(code, pool_->survey()->adopt(where, seen)).devices < 1) {
      throw Error{"too many devices failed to keep this write safely" +
                  describe_missing(pool_->survey()->members)};
    }
    entry.code = code.spec();
    entry.coded_bytes = entry.body.size();
    entry.body = to_buffer(sha256(entry.body));
  }

  /// What cannot be removed, as with credentials that may only add, is left for a later trim.
  void remove(const Survey& seen, const std::vector<JournalName>& names) {
    pool_->on_devices(seen, [&](std::size_t, Device& device) {
      try {
        for (const JournalName& name : names) device.remove(name.path());
      } catch (const Error&) {
        return;
      }
    });
  }

  Pool* pool_;
  JournalId id_;
  std::uint64_t base_ = 0;
  EntryTag base_tag_;
  std::vector<Link> chain_;
  std::string listed_in_;  // The term in which the chain was last found by listing.
  std::string breach_;
};

}  // namespace shardwell::detail
