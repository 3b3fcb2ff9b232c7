#pragma once

// Finding the private files that a user can open, and changing who may read them.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/sharing/detail/record.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// A private file that a user can open. An interrupted change can leave a file with several roots;
/// `readers` is then the union of theirs.
struct Holding {
  PrivateMap map;
  Readers readers;
  std::vector<RootId> roots;

  [[nodiscard]] std::string describe() const { return map.id().hex() + " (" + map.name + ")"; }
};

/// Returns the unconfirmed roots of private files, such as a killed command leaves, with the ids of
/// their files. A repair could confirm them, so code that replaces or removes a file's roots must
/// tombstone these too.
inline std::vector<std::pair<PrivateId, RootId>> unconfirmed_private_roots(const PoolState& state) {
  std::vector<std::pair<PrivateId, RootId>> found;
  for (const RecordId& record : state.catalog.unconfirmed()) {
    for (const Root* root : state.catalog.roots_of(record)) {
      if (const auto sealed = PrivateRoot::of(root->body)) found.emplace_back(sealed->id, root->id);
    }
  }
  return found;
}

/// Refreshes the store, and returns the files that `credentials` open, oldest first.
inline std::vector<Holding> list_holdings(Session& session, const Keyholder& holder) {
  session.chunks().begin();
  const auto state = session.pool().state();
  std::map<PrivateId, Holding> by_id;
  for (const Root* root : state->catalog.live_roots()) {
    const auto sealed = PrivateRoot::of(root->body);
    if (!sealed) continue;
    auto opened = holder.open(*sealed);
    if (!opened) continue;
    Holding& holding = by_id[sealed->id];
    holding.map = std::move(opened->map);
    holding.readers.merge(opened->readers);
    holding.roots.push_back(root->id);
  }
  for (const auto& [file, root] : unconfirmed_private_roots(*state)) {
    if (const auto found = by_id.find(file); found != by_id.end())
      found->second.roots.push_back(root);
  }
  std::vector<Holding> all;
  all.reserve(by_id.size());
  for (auto& [id, holding] : by_id) all.push_back(std::move(holding));
  std::stable_sort(all.begin(), all.end(),
                   [](const Holding& a, const Holding& b) { return a.map.time < b.map.time; });
  return all;
}

/// Finds a file by its id, by the name of one of the user's own files, or by a prefix of its id, in
/// that order. Throws NotFound if there is none, and InvalidArgument for an ambiguous prefix.
inline Holding find_holding(Session& session, const Keyholder& holder, std::string_view wanted) {
  constexpr std::size_t kLeastDigits = 8;
  if (wanted.empty()) throw InvalidArgument{"the private file's id or name is empty"};
  const std::vector<Holding> all = list_holdings(session, holder);
  const Holding* named = nullptr;
  std::vector<const Holding*> prefixed;
  std::string hint;
  for (const Holding& holding : all) {
    const std::string id = holding.map.id().hex();
    if (id == wanted) return holding;
    if (wanted.size() >= kLeastDigits && id.starts_with(wanted)) prefixed.push_back(&holding);
    if (holding.map.name != wanted) continue;
    if (holding.map.owner == holder.self()) named = &holding;
    hint =
        ". Another user has shared one of that name: check its owner in the list, and give its id";
  }
  if (named != nullptr) return *named;
  if (prefixed.size() == 1) return *prefixed.front();
  const std::string quoted = "'" + std::string{wanted} + "'";
  if (prefixed.empty())
    session.catalog().state()->catalog.require_nothing_hidden("the private file " + quoted);
  if (prefixed.empty()) throw NotFound{"this key has no file with the name or id " + quoted + hint};
  throw InvalidArgument{quoted + " could mean several files. Give the whole id"};
}

/// Like `find_visible_file`, but throws InvalidArgument unless the user owns the file.
inline Holding find_own_holding(Session& session, const Keyholder& holder,
                                std::string_view wanted) {
  Holding holding = find_holding(session, holder, wanted);
  if (holding.map.owner != holder.self()) {
    throw InvalidArgument{"only its owner can share, revoke or remove " + holding.describe()};
  }
  return holding;
}

/// Tombstones every root of the file `id`, and returns whether there were any. It refreshes and
/// repeats until none is left, since a concurrent share may publish another.
inline bool remove_private_roots(Pool& pool, const PrivateId& id) {
  for (int attempt = 0; attempt < kPublishAttempts; ++attempt) {
    const auto state = pool.state();
    std::vector<RootId> roots;
    for (const Root* root : state->catalog.live_roots()) {
      const auto sealed = PrivateRoot::of(root->body);
      if (sealed && sealed->id == id) roots.push_back(root->id);
    }
    for (const auto& [file, root] : unconfirmed_private_roots(*state)) {
      if (file == id) roots.push_back(root);
    }
    if (roots.empty()) return attempt > 0;
    pool.catalog().tombstone(roots);
    pool.refresh();
  }
  throw Conflict{"other commands kept changing the private file " + id.hex()};
}

/// Applies `change` to a file's readers, by publishing one new root and tombstoning the old ones.
/// It repeats until a refresh shows one root with the wanted readers, and returns the file then.
///
/// If another command has tombstoned one of the old roots meanwhile, the new root is withdrawn
/// instead, so that a share cannot undo a concurrent revocation or removal.
inline Holding change_readers(Session& session, const Keyholder& holder, Holding holding,
                              const std::function<void(Readers&)>& change) {
  for (int attempt = 0; attempt < kPublishAttempts; ++attempt) {
    Readers readers = holding.readers;
    change(readers);
    readers.erase(holder.self());
    if (readers == holding.readers && holding.roots.size() == 1) return holding;
    if (readers.size() > kMostReaders) {
      throw InvalidArgument{"a file has at most " + std::to_string(kMostReaders) + " readers"};
    }
    const Buffer body = holder.seal(holding.map, readers).encode();
    // Missing devices need not stop this: only a catalog record is new, and a device that misses it
    // still has the old one.
    ChunkWriter writer{session.chunks(), {.threads = session.threads(), .allow_unprotected = true}};
    copy_missing({Root{{}, body}}, session.chunks(), writer, unwatched());
    const std::vector<RootId> published = publish(session.pool(), writer, {body}, unwatched());
    const auto state = session.pool().state();
    const bool is_stale = std::ranges::any_of(holding.roots, [&](const RootId& root) {
      return state->catalog.facts().tombstoned.contains(root);
    });
    session.catalog().tombstone(is_stale ? published : holding.roots);
    holding = find_holding(session, holder, holding.map.id().hex());
  }
  throw Conflict{"other commands kept changing the readers of " + holding.describe()};
}

}  // namespace shardwell::detail
