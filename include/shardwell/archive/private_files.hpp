#pragma once

// Files that deduplicate among users who cannot read each other's. docs/guides/sharing.md is the
// guide, and docs/reference/security.md says what this does and does not hide.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/store.hpp"

namespace shardwell {

namespace detail {
class Secret;
}  // namespace detail

/// A key that users keep for themselves. No store has a copy: what it opens is lost with it.
class UserKey {
 public:
  enum class Kind : std::uint8_t {
    kIdentity,  ///< One user's. Others share files with its public key.
    kMap,       ///< Nobody's. Holding it is the right to what is stored under it.
    kSecret,    ///< Opens nothing. Those who store with the same one deduplicate with each other.
  };

  static UserKey generate(Kind kind);

  /// Takes what `text` gives, or the whole of a key file.
  static UserKey parse(std::string_view text);
  static UserKey load(const std::string& path);

  /// Makes a file that only this user may read. It never replaces one.
  void save(const std::string& path) const;

  [[nodiscard]] Kind kind() const noexcept { return kind_; }

  /// The key itself, as one line.
  [[nodiscard]] std::string text() const;

  /// An identity's, which is no secret. Throws InvalidArgument for the other kinds.
  [[nodiscard]] std::string public_key() const;

 private:
  friend class PrivateFiles;

  UserKey(Kind kind, const detail::Secret& secret);

  Kind kind_;
  std::shared_ptr<const detail::Secret> secret_;
};

/// A file or a folder, as it was stored. It never changes, but who may read it does.
struct PrivateFile {
  std::string id;  ///< 32 hexadecimal digits.
  std::string name;
  Time time;
  std::uint64_t files = 0;  ///< Everything but folders.
  std::uint64_t size_bytes = 0;
  std::string owner;                 ///< A public key, which is proven. Empty under a map key.
  std::vector<std::string> readers;  ///< Whom it is shared with. Only its owner sees them.
};

struct PrivateOptions {
  /// Sets whom the content deduplicates with. By default, only with what the same key stored.
  std::optional<UserKey> secret{};
  /// By default the last part of the path.
  std::string name{};
  /// As in BackupOptions.
  std::vector<std::string> exclude{};
  bool allow_unprotected = false;
};

struct PrivateReport : PrivateFile {
  std::uint64_t stored_bytes = 0;            ///< What it added to the devices, with parity.
  std::vector<Problem> problems;             ///< What was left out.
  std::vector<std::string> missing_devices;  ///< Their locations.
};

/// What one identity or map key can see of a store. Thread-safe.
///
/// Wherever a file is asked for, give its id, eight or more digits of that, or its name, which
/// means the newest. Anybody can share anything with you, so a name never means another owner's.
class PrivateFiles {
 public:
  PrivateFiles(Store store, UserKey key);

  /// Stores a file, or a folder with its files, folders and symlinks, their permission bits and
  /// their times. It is durable on return. Each chunk that the store has already is read back and
  /// compared, and stored again if it is not what its name says.
  PrivateReport put(const std::string& path, const PrivateOptions& options = {},
                    Progress* progress = nullptr);

  /// Oldest first.
  [[nodiscard]] std::vector<PrivateFile> list() const;

  /// Makes `target`, which must not exist. Each file appears whole and verified, or not at all. If
  /// some cannot be had, the others are written and then Unrecoverable names the rest.
  RestoreReport get(std::string_view file, const std::string& target,
                    Progress* progress = nullptr) const;

  /// Lets these public keys read a file that this identity owns.
  PrivateFile share(std::string_view file, const std::vector<std::string>& readers);

  /// Seals the file's map under a new key, which these do not get. That cannot take back what they
  /// have read or kept. Here a name means every file of that name that this identity owns.
  PrivateFile revoke(std::string_view file, const std::vector<std::string>& readers);

  /// Removes a file for all its readers. `gc` then frees the chunks that nobody else needs.
  PrivateFile remove(std::string_view file);

 private:
  Store store_;
  UserKey key_;
};

/// Removes a private file by its whole id, with no key. It is for whoever runs the store, when a
/// file is broken and so stops `gc`, or its key is lost.
void discard_private_file(Store& store, std::string_view id);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/private_files.hpp"
#endif
