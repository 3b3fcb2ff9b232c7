#pragma once

// The definitions of what archive/private_files.hpp declares.

#include <utility>

#include "shardwell/archive/private_files.hpp"
#include "shardwell/sharing/detail/access.hpp"
#include "shardwell/sharing/detail/key_text.hpp"
#include "shardwell/sharing/detail/tree.hpp"

namespace shardwell {
namespace detail {

inline Credentials credentials_of(UserKey::Kind kind, const Secret& key) {
  return {key, kind == UserKey::Kind::kIdentity};
}

inline PrivateFile private_file_of(const VisibleFile& visible) {
  const PrivateMap& map = visible.map;
  PrivateFile file{map.id().hex(), map.name, map.time, map.files, map.content.size, {}, {}};
  if (map.owner != ExchangePoint{}) file.owner = public_key_text(map.owner);
  file.readers = transformed(visible.readers, public_key_text);
  return file;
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
  Buffer bytes(detail::KeyText::kMaxFileBytes);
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
  if (options.name.size() > detail::kMaxPrivateNameBytes)
    throw InvalidArgument{"the name is too long"};
  detail::Session& session = *detail::session_of(store_);
  const detail::Credentials credentials = detail::credentials_of(key_.kind(), *key_.secret_);
  const detail::Secret own = credentials.own_secret();
  const detail::Source source{{path}, {.exclude = options.exclude}, session.own_folders()};
  Progress& watched = detail::or_no_progress(progress);
  detail::PrivateMap map;
  map.salt = detail::random_id<detail::PrivateId>();
  map.owner = credentials.public_key();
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
    detail::publish_root(session.pool(), writer, credentials.seal(map, {}).encode(), watched);
    return PrivateReport{detail::private_file_of({map, {}, {}}), writer.totals().device_bytes,
                         std::move(tree.problems), session.pool().state()->missing_locations()};
  });
}

SHARDWELL_INLINE std::vector<PrivateFile> PrivateFiles::list() const {
  const detail::Credentials credentials = detail::credentials_of(key_.kind(), *key_.secret_);
  return detail::transformed(detail::list_visible_files(*detail::session_of(store_), credentials),
                             detail::private_file_of);
}

SHARDWELL_INLINE RestoreReport PrivateFiles::get(std::string_view file, const std::string& target,
                                                 Progress* progress) const {
  detail::Session& session = *detail::session_of(store_);
  const detail::VisibleFile found =
      detail::find_visible_file(session, detail::credentials_of(key_.kind(), *key_.secret_), file);
  detail::PrivateTreeReader reader{session.chunks(), found.map, session.reading_threads(),
                                   detail::or_no_progress(progress)};
  RestoreReport report = reader.run(target);
  report.written = report.files;
  report.snapshot = found.map.id().hex();
  return report;
}

SHARDWELL_INLINE PrivateFile PrivateFiles::share(std::string_view file,
                                                 const std::vector<std::string>& readers) {
  detail::Session& session = *detail::session_of(store_);
  const detail::Credentials credentials = detail::credentials_of(key_.kind(), *key_.secret_);
  const detail::Readers added = detail::parse_readers(credentials, readers);
  return detail::private_file_of(detail::change_readers(
      session, credentials, detail::find_owned_file(session, credentials, file),
      [&](detail::Readers& all) { all.insert(added.begin(), added.end()); }));
}

SHARDWELL_INLINE PrivateFile PrivateFiles::revoke(std::string_view file,
                                                  const std::vector<std::string>& readers) {
  detail::Session& session = *detail::session_of(store_);
  const detail::Credentials credentials = detail::credentials_of(key_.kind(), *key_.secret_);
  const detail::Readers revoked = detail::parse_readers(credentials, readers);
  return detail::private_file_of(detail::revoke_readers(session, credentials, file, revoked));
}

SHARDWELL_INLINE PrivateFile PrivateFiles::remove(std::string_view file) {
  detail::Session& session = *detail::session_of(store_);
  const detail::Credentials credentials = detail::credentials_of(key_.kind(), *key_.secret_);
  const detail::VisibleFile found = detail::find_owned_file(session, credentials, file);
  detail::remove_private_roots(session.pool(), found.map.id());
  return detail::private_file_of(found);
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
