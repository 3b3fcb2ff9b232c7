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

/// A key for private files, which its user keeps. The store has no copy, so losing the key loses
/// the files that only it opens. Immutable, and safe to share between threads.
class UserKey {
 public:
  /// What a key is used for.
  enum class Kind : std::uint8_t {
    kIdentity,  ///< One user's private key. Others share files with its public key.
    kMap,       ///< An anonymous key. Whoever has it can read and remove the files stored with it.
    kSecret,    ///< Opens nothing. Users who store with the same secret deduplicate together.
  };

  /// Returns a new random key.
  static UserKey generate(Kind kind);

  /// Parses the result of `text`, or the contents of a key file. Throws InvalidArgument if it is
  /// mistyped, or is a public key.
  static UserKey parse(std::string_view text);
  /// Reads and parses the key file at `path`, which may be a pipe.
  static UserKey load(const std::string& path);

  /// Writes a key file that only this user may read. Throws Error if `path` exists.
  void save(const std::string& path) const;

  [[nodiscard]] Kind kind() const noexcept { return kind_; }

  /// Returns the key as one line of text, which must be kept secret.
  [[nodiscard]] std::string text() const;

  /// Returns an identity's public key, which is safe to give out. Throws InvalidArgument for the
  /// other kinds.
  [[nodiscard]] std::string public_key() const;

 private:
  friend class PrivateFiles;

  UserKey(Kind kind, const detail::Secret& secret);

  Kind kind_;
  std::shared_ptr<const detail::Secret> secret_;
};

/// Describes a stored private file or folder. Its content never changes, but its readers can.
struct PrivateFile {
  std::string id;  ///< 32 hexadecimal digits.
  std::string name;
  Time time;
  std::uint64_t files = 0;  ///< The number of entries that are not folders.
  std::uint64_t size_bytes = 0;
  std::string owner;                 ///< The owner's verified public key; empty for a map key.
  std::vector<std::string> readers;  ///< Their public keys. Only the owner sees this list.
};

/// The options of PrivateFiles::put.
struct PrivateOptions {
  /// A key of kind kSecret. The content deduplicates with whatever was stored with the same secret.
  /// By default it deduplicates only with what the same user key stored.
  std::optional<UserKey> secret{};
  /// The name to store it under. The default is the last part of the path.
  std::string name{};
  /// Patterns of paths to leave out, as in BackupOptions.
  std::vector<std::string> exclude{};
  /// Stores the file even if, with devices missing, it would not survive the loss of one more.
  bool allow_unprotected = false;
};

/// The result of PrivateFiles::put.
struct PrivateReport : PrivateFile {
  std::uint64_t stored_bytes = 0;            ///< Bytes added to the devices, with parity.
  std::vector<Problem> problems;             ///< What could not be stored.
  std::vector<std::string> missing_devices;  ///< The locations of absent devices.
};

/// The private files of a store that one identity or map key can open. Thread-safe.
///
/// A `file` argument is a file's id, the first eight or more digits of its id, or a name, which
/// means the newest file of that name. A name matches only this key's own files, since anybody can
/// share a file of any name with you. If nothing matches, NotFound is thrown.
class PrivateFiles {
 public:
  /// Throws InvalidArgument if `key` is a deduplication secret.
  PrivateFiles(Store store, UserKey key);

  /// Stores a file, or a folder with its files, folders and symlinks, their permission bits and
  /// their times. It is durable on return. Each chunk that the store already has is read back and
  /// compared, and is stored again if it differs.
  PrivateReport put(const std::string& path, const PrivateOptions& options = {},
                    Progress* progress = nullptr);

  /// Lists the files that this key can open, oldest first.
  [[nodiscard]] std::vector<PrivateFile> list() const;

  /// Restores `file` to `target`, which must not exist. Each file appears whole and verified, or
  /// not at all. If some are lost, the others are written and then Unrecoverable names the lost
  /// ones.
  RestoreReport get(std::string_view file, const std::string& target,
                    Progress* progress = nullptr) const;

  /// Lets the users with these public keys read a file that this identity owns.
  PrivateFile share(std::string_view file, const std::vector<std::string>& readers);

  /// Removes `readers` by encrypting the file's map under a new key, which they are not given. That
  /// cannot take back what they have already read or kept. Here a name means every file of that
  /// name that this identity owns. Throws NotFound if one of `readers` has no access.
  PrivateFile revoke(std::string_view file, const std::vector<std::string>& readers);

  /// Removes a file that this key owns, for all its readers. `gc` then frees the chunks that nobody
  /// else needs.
  PrivateFile remove(std::string_view file);

 private:
  Store store_;
  UserKey key_;
};

/// Removes a private file by its whole id, without any key. It is for the store's administrator,
/// when a file's key is lost or the file is damaged and so stops `gc`.
void discard_private_file(Store& store, std::string_view id);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/private_files.hpp"
#endif
