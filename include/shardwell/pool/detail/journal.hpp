#pragma once

// A numbered log for commits that are too small and frequent for the catalog.
//
// Writers race to create each entry on the leader, the same device that orders the catalog's
// OrderedLog. An entry's name includes the term, so a new leader overwrites nothing: older entries
// are created again under the new term before anything is appended to them. After it has written an
// entry, a writer checks the catalog for a new term or root that would make the entry stale.
//
// A torn entry is never removed, because its writer may only be slow. A new term supersedes it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/ordered_log.hpp"
#include "shardwell/os/detail/best_effort.hpp"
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
class Journal {
 public:
  /// The caller keeps `pool` alive.
  Journal(Pool& pool, const JournalId& id) : pool_{&pool}, id_{id} {}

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

  /// Creates the chain's entries on the leader in the current term, and copies them to every device
  /// that is present. Returns true if there was nothing to do. Otherwise the caller must refresh
  /// and `extend` again before it appends.
  bool replicate(const PoolState& state) {
    const std::string term = term_suffix(state.catalog.term());
    const Member& leader = OrderedLog::leader(state);
    const Holders everywhere = ids_of(state, first_files(state, copies(state)));
    bool was_replicated = true;
    for (Link& link : chain_) {
      if (link.name.suffix != term) link.holders.clear();
      if (std::ranges::includes(link.holders, everywhere)) continue;
      was_replicated = false;
      link.name.suffix = term;
      if (!link.holders.contains({leader.id, 0}) && !create_on_leader(state, leader, link)) {
        listed_in_.clear();
        break;
      }
      if (!copy_to_devices(state, link)) break;
    }
    return was_replicated;
  }

  /// Adds an entry, once `replicate` has returned true. Returns false if another writer took the
  /// number first. Otherwise the entry is durable, and it is committed provided that the catalog
  /// has not changed since `state`, which the caller must check.
  bool append(const PoolState& state, const EntryTag& tag, Buffer body, Reserve reserve) {
    const Member& leader = OrderedLog::leader(state);
    Link link{{id_, last() + 1, JournalName::Kind::kEntry, term_suffix(state.catalog.term())},
              {tag, last_tag(), {}, std::move(body)}};
    const JournalFiles written = store_body(state, link, reserve);
    if (!create_on_leader(state, leader, link)) {
      const JournalName shares = link.entry.share_name(link.name);
      if (!link.entry.code.empty()) remove(state, {{shares, written}});
      return false;
    }
    copy_to_devices(state, link);
    chain_.push_back(std::move(link));
    return true;
  }

  /// Records on each device that the entries up to `number` are packed.
  void put_floor(const PoolState& state, std::uint64_t number) {
    const JournalName floor{id_, number, JournalName::Kind::kFloor, {}};
    const Buffer bytes = journal_object(state, floor, {});
    const std::size_t parts = copies(state);
    pool_->devices().on_working_devices(state, [&](std::size_t, Device& device) {
      for (std::size_t part = 0; part < parts; ++part) device.put(floor.path(part), bytes);
    });
  }

  /// Raises the floor to `number` and removes the objects up to it, which a confirmed root
  /// replaces.
  void trim(const PoolState& state, std::uint64_t number) {
    put_floor(state, number);
    remove(state, objects_up_to(state, number));
  }

  /// Lists the objects that `trim` would remove.
  [[nodiscard]] JournalListing objects_up_to(const PoolState& state, std::uint64_t number) const {
    const JournalName floor{id_, number, JournalName::Kind::kFloor, {}};
    return filtered(list_journals(state), [&](const auto& item) {
      return item.first.journal == id_ && item.first.number <= number && item.first != floor;
    });
  }

 private:
  /// A larger body is erasure-coded, because six copies of it would take more space than shards and
  /// their labels.
  static constexpr std::size_t kMostInlineBytes = 320;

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

  /// Creates the entry on the leader unless its name is taken. Returns whether the leader now has
  /// this entry and not another writer's.
  bool create_on_leader(const PoolState& state, const Member& leader, Link& link) {
    const Buffer bytes = journal_object(state, link.name, link.entry.encode());
    if (!leader.device->create(link.name.path(), bytes)) {
      const auto there = read(state, link.name, {JournalFile{state.index_of(leader.id), 0}});
      if (!there) new_term_if_torn(state, link.name);
      if (!there || there->entry.tag != link.entry.tag) return false;
    }
    link.holders.emplace(leader.id, 0);
    return true;
  }

  /// If the entry `name` is torn, starts a new term with the same leader, which frees its number.
  void new_term_if_torn(const PoolState& state, const JournalName& name) {
    const JournalListing listing = list_journals(state);
    if (!listing.contains(name) || !is_torn(state, listing, name)) return;
    const Term term = state.catalog.term();
    pool_->refresh();
    if (pool_->state()->catalog.term() == term)
      pool_->catalog().publish(Term{term.number + 1, term.leader}.encode());
    pool_->refresh();
  }

  /// Writes the copies of the entry that are missing. Returns false if a device failed, in which
  /// case `state` is out of date.
  bool copy_to_devices(const PoolState& state, Link& link) {
    const Buffer bytes = journal_object(state, link.name, link.entry.encode());
    const std::size_t parts = copies(state);
    std::vector<char> reached(state.members.size());
    const bool whole =
        pool_->devices().on_working_devices(state, [&](std::size_t index, Device& device) {
          for (std::size_t part = 0; part < parts; ++part) {
            if (!link.holders.contains({state.members[index].id, part}))
              device.put(link.name.path(part), bytes);
          }
          reached[index] = 1;
        });
    for (std::size_t index = 0; index < reached.size(); ++index) {
      for (std::size_t part = 0; reached[index] != 0 && part < parts; ++part)
        link.holders.emplace(state.members[index].id, part);
    }
    return whole;
  }

  /// Checks that the entry's body fits on the devices. A body too large to go inline is written as
  /// shares and replaced by its hash. Returns the files that may then hold those shares.
  JournalFiles store_body(const PoolState& state, Link& link, Reserve reserve) {
    const Code code = pool_->code(state);
    const auto claim_space = [&](std::uint64_t size_bytes) {
      return pool_->space().claim(state, ArenaId{id_.bytes}, code, Placement(code.n(), kNowhere),
                                  size_bytes, reserve);
    };
    JournalEntry& entry = link.entry;
    if (entry.body.size() <= kMostInlineBytes) {
      claim_space(entry.body.size());
      return {};
    }
    const std::vector<Buffer> shards = encode_body(code, id_, entry.body);
    const auto claim = claim_space(shards.front().size() * copies_of_shard(state));
    Placement where = claim->placement;
    std::vector<std::size_t> parts(state.members.size());
    const bool whole =
        pool_->devices().on_working_devices(state, [&](std::size_t index, Device& device) {
          for (std::size_t i = 0; i < where.size() * copies_of_shard(state); ++i) {
            if (where[i % where.size()] != index) continue;
            device.put(entry.share_name(link.name).path(parts[index]++),
                       share_of(shards[i % where.size()]));
          }
        });
    if (!whole && margin_of(code, pool_->state()->translate(where, state)).devices < 1) {
      throw Error{"too many devices failed to keep this write safely" +
                  describe_missing(pool_->state()->members)};
    }
    entry.code = code.spec();
    entry.coded_bytes = entry.body.size();
    entry.body = to_buffer(sha256(entry.body));
    return first_files(state, std::ranges::max(parts));
  }

  /// Removes `objects`. Failures, as with append-only credentials, are left for a later trim.
  void remove(const PoolState& state, const JournalListing& objects) {
    pool_->devices().on_devices(state, [&](std::size_t index, Device& device) {
      best_effort([&] {
        for (const auto& [name, files] : objects) {
          for (const JournalFile& file : files) {
            if (file.device == index) device.remove(name.path(file.part));
          }
        }
      });
    });
  }

  Pool* pool_;
  JournalId id_;
  std::uint64_t base_ = 0;
  EntryTag base_tag_;
  std::vector<Link> chain_;
  std::string listed_in_;  // The term in which the chain was last found by listing.
  std::string break_reason_;
};

}  // namespace shardwell::detail
