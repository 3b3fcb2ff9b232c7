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
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/ordered_log.hpp"
#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/pool/detail/journal_chain.hpp"

namespace shardwell::detail {

/// A journal's chain of entries, with all that writes to it. Not thread-safe.
class Journal : public JournalChain {
 public:
  using JournalChain::JournalChain;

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
};

}  // namespace shardwell::detail
