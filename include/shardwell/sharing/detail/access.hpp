#pragma once

// Finding the private files that a user can open, and changing who may read them.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/sharing/detail/credentials.hpp"
#include "shardwell/sharing/detail/key_text.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// A private file that a user can open. An interrupted change can leave a file with several roots;
/// `readers` is then the union of theirs.
struct VisibleFile {
  PrivateMap map;
  Readers readers;
  std::vector<RootId> roots;

  [[nodiscard]] std::string describe() const { return map.id().hex() + " (" + map.name + ")"; }
};

/// Returns the unconfirmed roots of private files, such as a killed command leaves. A repair could
/// confirm them, so code that replaces or removes a file's roots must tombstone these too.
inline RootsByFile unconfirmed_private_roots(const PoolState& state) {
  std::vector<const Root*> roots;
  for (const RecordId& record : state.catalog.unconfirmed())
    std::ranges::copy(state.catalog.roots_of(record), std::back_inserter(roots));
  return roots_by_file(roots);
}

/// Refreshes the store, and returns the files that `credentials` open, oldest first.
inline std::vector<VisibleFile> list_visible_files(Session& session,
                                                   const Credentials& credentials) {
  session.chunks().begin();
  const auto state = session.pool().state();
  std::map<PrivateId, VisibleFile> files_by_id;
  for (const Root* root : state->catalog.live_roots()) {
    const auto sealed = PrivateRoot::of(root->body);
    if (!sealed) continue;
    auto opened = credentials.open(*sealed);
    if (!opened) continue;
    VisibleFile& file = files_by_id[sealed->id];
    file.map = std::move(opened->map);
    file.readers.merge(opened->readers);
    file.roots.push_back(root->id);
  }
  RootsByFile unconfirmed = unconfirmed_private_roots(*state);
  for (auto& [id, file] : files_by_id)
    std::ranges::copy(unconfirmed[id], std::back_inserter(file.roots));
  std::vector<VisibleFile> all = take_values(files_by_id);
  std::ranges::stable_sort(all, {}, [](const VisibleFile& file) { return file.map.time; });
  return all;
}

/// Finds a file by its id, by the name of one of the user's own files, or by a prefix of its id, in
/// that order. Throws NotFound if there is none, and InvalidArgument for an ambiguous prefix.
inline VisibleFile find_visible_file(Session& session, const Credentials& credentials,
                                     std::string_view wanted) {
  constexpr std::size_t kMinDigits = 8;
  if (wanted.empty()) throw InvalidArgument{"the private file's id or name is empty"};
  const std::vector<VisibleFile> all = list_visible_files(session, credentials);
  const VisibleFile* named = nullptr;
  std::vector<const VisibleFile*> prefixed;
  std::string hint;
  for (const VisibleFile& file : all) {
    const std::string id = file.map.id().hex();
    if (id == wanted) return file;
    if (wanted.size() >= kMinDigits && id.starts_with(wanted)) prefixed.push_back(&file);
    if (file.map.name != wanted) continue;
    if (file.map.owner == credentials.public_key()) named = &file;
    hint =
        ". Another user has shared one of that name: check its owner in the list, and give its id";
  }
  if (named != nullptr) return *named;
  if (prefixed.size() == 1) return *prefixed.front();
  const std::string quoted = "'" + std::string{wanted} + "'";
  if (!prefixed.empty())
    throw InvalidArgument{quoted + " could mean several files. Give the whole id"};
  session.catalog().state()->catalog.require_nothing_hidden("the private file " + quoted);
  throw NotFound{"this key has no file with the name or id " + quoted + hint};
}

/// Like `find_visible_file`, but throws InvalidArgument unless the user owns the file.
inline VisibleFile find_owned_file(Session& session, const Credentials& credentials,
                                   std::string_view wanted) {
  VisibleFile file = find_visible_file(session, credentials, wanted);
  if (file.map.owner != credentials.public_key()) {
    throw InvalidArgument{"only its owner can share, revoke or remove " + file.describe()};
  }
  return file;
}

/// Tombstones every root of the file `id`, and returns whether there were any. It refreshes and
/// repeats until none is left, since a concurrent share may publish another.
inline bool remove_private_roots(Pool& pool, const PrivateId& id) {
  for (int attempt = 0; attempt < kPublishAttempts; ++attempt) {
    const auto state = pool.state();
    std::vector<RootId> roots = roots_by_file(state->catalog.live_roots())[id];
    std::ranges::copy(unconfirmed_private_roots(*state)[id], std::back_inserter(roots));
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
inline VisibleFile change_readers(Session& session, const Credentials& credentials,
                                  VisibleFile file, const std::function<void(Readers&)>& change) {
  for (int attempt = 0; attempt < kPublishAttempts; ++attempt) {
    Readers readers = file.readers;
    change(readers);
    readers.erase(credentials.public_key());
    if (readers == file.readers && file.roots.size() == 1) return file;
    if (readers.size() > kMaxReaders) {
      throw InvalidArgument{"a file has at most " + std::to_string(kMaxReaders) + " readers"};
    }
    const Buffer body = credentials.seal(file.map, readers).encode();
    // Missing devices need not stop this: only a catalog record is new, and a device that misses it
    // still has the old one.
    ChunkWriter writer{session.chunks(), {.threads = session.threads(), .allow_unprotected = true}};
    copy_missing({Root{{}, body}}, session.chunks(), writer, no_progress());
    const RootId published = publish_root(session.pool(), writer, body);
    const auto state = session.pool().state();
    const bool is_stale = std::ranges::any_of(
        file.roots, [&](const RootId& root) { return state->catalog.was_removed(root); });
    session.catalog().tombstone(is_stale ? std::vector{published} : file.roots);
    file = find_visible_file(session, credentials, file.map.id().hex());
  }
  throw Conflict{"other commands kept changing the readers of " + file.describe()};
}

/// Removes `revoked` from the readers of the file `wanted` and, if that is a name, of the user's
/// other files of that name. Returns the file that `wanted` finds. Throws NotFound, having changed
/// nothing, if one of `revoked` can read none of them.
inline VisibleFile revoke_readers(Session& session, const Credentials& credentials,
                                  std::string_view wanted, const Readers& revoked) {
  const VisibleFile file = find_owned_file(session, credentials, wanted);
  std::vector<VisibleFile> versions = list_visible_files(session, credentials);
  std::erase_if(versions, [&](const VisibleFile& one) {
    return one.map.id() == file.map.id() || one.map.name != wanted ||
           one.map.owner != credentials.public_key();
  });
  versions.push_back(file);
  for (const ExchangePoint& reader : revoked) {
    const auto has_reader = [&](const VisibleFile& one) { return one.readers.contains(reader); };
    if (std::ranges::any_of(versions, has_reader)) continue;
    throw NotFound{file.describe() + " is not shared with " + public_key_text(reader)};
  }
  for (VisibleFile& version : versions) {
    version = change_readers(session, credentials, version, [&](Readers& all) {
      for (const ExchangePoint& reader : revoked) all.erase(reader);
    });
  }
  return versions.back();
}

/// Parses the public keys that a user gave to `share` or `revoke`. Throws InvalidArgument if there
/// are none, if one is the user's own, or if the user has a map key and not an identity.
inline Readers parse_readers(const Credentials& credentials,
                             const std::vector<std::string>& texts) {
  if (!credentials.is_identity()) {
    throw InvalidArgument{
        "a map key has no list of readers. To share its files, hand over the key. To take that "
        "back, store them under a new key and remove these"};
  }
  if (texts.empty()) throw InvalidArgument{"no reader was given"};
  Readers readers;
  for (const std::string& text : texts) readers.insert(parse_public_key(text));
  if (readers.contains(credentials.public_key())) {
    throw InvalidArgument{"that is your own public key, and an owner can always read"};
  }
  return readers;
}

}  // namespace shardwell::detail
