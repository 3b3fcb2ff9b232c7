#pragma once

// The definitions of what archive/private_files.hpp declares.

#include <algorithm>
#include <utility>

#include "shardwell/archive/private_files.hpp"
#include "shardwell/sharing/detail/holdings.hpp"
#include "shardwell/sharing/detail/key_text.hpp"
#include "shardwell/sharing/detail/tree.hpp"

namespace shardwell {
namespace detail {

/// Like KeyText::decode, but throws InvalidArgument for a public key.
inline KeyText decode_user_key(std::string_view text, const std::string& what) {
  KeyText found = KeyText::decode(text, what);
  if (found.kind == KeyText::Kind::kPublic) {
    throw InvalidArgument{what + " is a public key, which opens nothing"};
  }
  return found;
}

inline Keyholder keyholder_of(UserKey::Kind kind, const Secret& key) {
  return {key, kind == UserKey::Kind::kIdentity};
}

inline PrivateFile private_file_of(const PrivateMap& map, const Readers& readers) {
  PrivateFile file{map.id().hex(), map.name, map.time, map.files, map.content.size, {}, {}};
  if (map.owner != ExchangePoint{}) file.owner = public_key_text(map.owner);
  for (const ExchangePoint& reader : readers) file.readers.push_back(public_key_text(reader));
  return file;
}

/// Parses the public keys that a user gave to `share` or `revoke`. Throws InvalidArgument if there
/// are none, if one is the user's own, or if the user has a map key and not an identity.
inline Readers parse_readers(const Keyholder& holder, const std::vector<std::string>& texts) {
  if (!holder.is_identity()) {
    throw InvalidArgument{
        "a map key has no list of readers. To share its files, hand over the key. To take that "
        "back, store them under a new key and remove these"};
  }
  if (texts.empty()) throw InvalidArgument{"no reader was given"};
  Readers readers;
  for (const std::string& text : texts) readers.insert(parse_public_key(text));
  if (readers.contains(holder.self())) {
    throw InvalidArgument{"that is your own public key, and an owner can always read"};
  }
  return readers;
}

}  // namespace detail

SHARDWELL_INLINE UserKey::UserKey(Kind kind, const detail::Secret& secret)
    : kind_{kind}, secret_{std::make_shared<const detail::Secret>(secret)} {}

SHARDWELL_INLINE UserKey UserKey::generate(Kind kind) { return {kind, detail::Secret::random()}; }

SHARDWELL_INLINE UserKey UserKey::parse(std::string_view text) {
  const detail::KeyText found = detail::decode_user_key(text, "the text");
  return {static_cast<Kind>(found.kind), found.key};
}

SHARDWELL_INLINE UserKey UserKey::load(const std::string& path) {
  if (path.starts_with("shardwell1-") && !detail::status_of(path)) {
    throw InvalidArgument{"give the path of a key file, and not the key itself"};
  }
  const detail::File file = detail::File::open(path);  // It may be a pipe.
  Buffer bytes(detail::KeyText::kMostFileBytes);
  std::size_t size = 0;
  while (const std::size_t count = file.read_some(MutableBlock{bytes}.subspan(size))) size += count;
  const detail::KeyText found = detail::decode_user_key(as_text(bytes).substr(0, size), path);
  return {static_cast<Kind>(found.kind), found.key};
}

SHARDWELL_INLINE void UserKey::save(const std::string& path) const {
  if (path.empty()) throw InvalidArgument{"the key file's path is empty"};
  const std::string comment = kind_ == Kind::kIdentity ? "# " + public_key() + "\n" : "";
  detail::PendingFile pending{path, 0600};
  pending.file().write(as_block(comment + text() + "\n"));
  if (!pending.commit_if_absent()) {
    throw Error{path + " exists, and may be the only copy of a key. Choose another path"};
  }
}

SHARDWELL_INLINE std::string UserKey::text() const {
  return detail::KeyText{static_cast<detail::KeyText::Kind>(kind_), *secret_}.encode();
}

SHARDWELL_INLINE std::string UserKey::public_key() const {
  if (kind_ != Kind::kIdentity) throw InvalidArgument{"only an identity has a public key"};
  return detail::public_key_text(detail::ExchangeKey{*secret_}.public_key());
}

SHARDWELL_INLINE PrivateFiles::PrivateFiles(Store store, UserKey key)
    : store_{std::move(store)}, key_{std::move(key)} {
  if (key_.kind() == UserKey::Kind::kSecret) {
    throw InvalidArgument{"a deduplication secret opens nothing. Give an identity or a map key"};
  }
}

SHARDWELL_INLINE PrivateReport PrivateFiles::put(const std::string& path,
                                                 const PrivateOptions& options,
                                                 Progress* progress) {
  if (options.secret && options.secret->kind() != UserKey::Kind::kSecret) {
    throw InvalidArgument{"the deduplication secret is another kind of key"};
  }
  if (options.name.size() > detail::kMostPrivateNameBytes)
    throw InvalidArgument{"the name is too long"};
  detail::Session& session = *detail::session_of(store_);
  const detail::Keyholder holder = detail::keyholder_of(key_.kind(), *key_.secret_);
  const detail::Secret own = holder.own_secret();
  const detail::Source source{{path}, {.exclude = options.exclude}, session.own_folders()};
  Progress& watched = detail::or_unwatched(progress);
  detail::PrivateMap map;
  map.salt = detail::random_id<detail::PrivateId>();
  map.owner = holder.self();
  map.name = options.name.empty() ? detail::base_name(source.top()) : options.name;
  map.time = detail::now();
  return detail::retry_on_gc_conflict([&] {
    session.chunks().begin();
    detail::ChunkWriter writer{session.chunks(),
                               {.threads = session.threads(),
                                .compare_by_value = true,
                                .allow_unprotected = options.allow_unprotected}};
    detail::PrivateTreeWriter tree{writer, own, options.secret ? *options.secret->secret_ : own,
                                   watched};
    source.walk(tree, watched);
    tree.finish(map);
    detail::publish(session.pool(), writer, {holder.seal(map, {}).encode()}, watched);
    PrivateReport report{detail::private_file_of(map, {}),
                         writer.totals().device_bytes,
                         std::move(tree.problems),
                         {}};
    const auto state = session.pool().state();
    for (const detail::Member& member : state->members) {
      if (!member.device) report.missing_devices.push_back(member.location);
    }
    return report;
  });
}

SHARDWELL_INLINE std::vector<PrivateFile> PrivateFiles::list() const {
  const detail::Keyholder holder = detail::keyholder_of(key_.kind(), *key_.secret_);
  std::vector<PrivateFile> files;
  for (const detail::Holding& one : detail::list_holdings(*detail::session_of(store_), holder)) {
    files.push_back(detail::private_file_of(one.map, one.readers));
  }
  return files;
}

SHARDWELL_INLINE RestoreReport PrivateFiles::get(std::string_view file, const std::string& target,
                                                 Progress* progress) const {
  detail::Session& session = *detail::session_of(store_);
  const detail::Holding holding =
      detail::find_holding(session, detail::keyholder_of(key_.kind(), *key_.secret_), file);
  detail::PrivateTreeReader reader{session.chunks(), holding.map, session.reading_threads(),
                                   detail::or_unwatched(progress)};
  RestoreReport report = reader.run(target);
  report.snapshot = holding.map.id().hex();
  return report;
}

SHARDWELL_INLINE PrivateFile PrivateFiles::share(std::string_view file,
                                                 const std::vector<std::string>& readers) {
  detail::Session& session = *detail::session_of(store_);
  const detail::Keyholder holder = detail::keyholder_of(key_.kind(), *key_.secret_);
  const detail::Readers added = detail::parse_readers(holder, readers);
  const detail::Holding changed =
      detail::change_readers(session, holder, detail::find_own_holding(session, holder, file),
                             [&](detail::Readers& all) { all.insert(added.begin(), added.end()); });
  return detail::private_file_of(changed.map, changed.readers);
}

SHARDWELL_INLINE PrivateFile PrivateFiles::revoke(std::string_view file,
                                                  const std::vector<std::string>& readers) {
  detail::Session& session = *detail::session_of(store_);
  const detail::Keyholder holder = detail::keyholder_of(key_.kind(), *key_.secret_);
  const detail::Readers revoked = detail::parse_readers(holder, readers);
  const detail::Holding holding = detail::find_own_holding(session, holder, file);
  std::vector<detail::Holding> versions = detail::list_holdings(session, holder);
  std::erase_if(versions, [&](const detail::Holding& one) {
    return one.map.id() == holding.map.id() || one.map.name != file ||
           one.map.owner != holder.self();
  });
  versions.push_back(holding);
  for (const detail::ExchangePoint& reader : revoked) {
    const auto has_reader = [&](const detail::Holding& one) {
      return one.readers.contains(reader);
    };
    if (std::ranges::any_of(versions, has_reader)) continue;
    throw NotFound{holding.describe() + " is not shared with " + detail::public_key_text(reader)};
  }
  for (detail::Holding& version : versions) {
    version = detail::change_readers(session, holder, version, [&](detail::Readers& all) {
      for (const detail::ExchangePoint& reader : revoked) all.erase(reader);
    });
  }
  return detail::private_file_of(versions.back().map, versions.back().readers);
}

SHARDWELL_INLINE PrivateFile PrivateFiles::remove(std::string_view file) {
  detail::Session& session = *detail::session_of(store_);
  const detail::Keyholder holder = detail::keyholder_of(key_.kind(), *key_.secret_);
  const detail::Holding holding = detail::find_own_holding(session, holder, file);
  detail::remove_private_roots(session.pool(), holding.map.id());
  return detail::private_file_of(holding.map, holding.readers);
}

SHARDWELL_INLINE void discard_private_file(Store& store, std::string_view id) {
  const auto wanted = detail::PrivateId::from_hex(id);
  if (!wanted) throw InvalidArgument{"give the file's whole id, which is 32 hexadecimal digits"};
  detail::Session& session = *detail::session_of(store);
  session.chunks().begin();
  if (!detail::remove_private_roots(session.pool(), *wanted)) {
    throw NotFound{"no private file has the id " + std::string{id}};
  }
}

}  // namespace shardwell
