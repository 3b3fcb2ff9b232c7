#pragma once

// The public interface of a vault. Its functions are defined in impl/vault.hpp.

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/device/device.hpp"
#include "shardwell/vault/types.hpp"

namespace shardwell {

/// Keeps files secret without a key, by splitting them over independent archives. Fewer archives
/// than a quorum learn nothing about the files. A local folder holds an index, which makes reads
/// fast and can be recovered from the archives.
///
/// Every method is safe to call from many threads and processes. Methods that write wait for each
/// other. A `file` argument is a name or an id, and NotFound is thrown if no file has it.
/// `open_device` turns an archive's location into a Device; by default only folders are accepted. A
/// method that takes a `progress` throws Cancelled once that is cancelled.
class Vault {
 public:
  /// Creates a vault with its index in the new or empty folder `path`. Each of `archives` must be
  /// an empty location. Throws InvalidArgument if the layout is invalid, if there are too few
  /// archives for it (at least `fragments * shards`), or if one location is inside another.
  static Vault create(const std::string& path, const std::vector<std::string>& archives,
                      const VaultLayout& layout = {}, DeviceOpener open_device = {});

  /// Opens the vault whose index is in `path`. Throws NotFound if there is none, and FormatError if
  /// its settings are damaged.
  static Vault open(const std::string& path, DeviceOpener open_device = {});

  /// Builds the index at `path` from the shards alone, or completes the index that is there.
  /// `archives` may be in any order; if it is empty, the locations in the existing index are used.
  /// Nothing is written to any archive. Throws Unrecoverable if there is no index and fewer than a
  /// quorum of archives are found.
  static VaultRecovery recover(const std::string& path, const std::vector<std::string>& archives,
                               DeviceOpener open_device = {}, Progress* progress = nullptr);

  /// Stores a file, which is durable on return. Every archive must be present. Throws Conflict if
  /// `name` is taken, and InvalidArgument unless it has from 1 to 512 bytes.
  VaultFile put(const std::string& name, const VaultSource& source, Progress* progress = nullptr);
  /// Stores a file whose content is in memory.
  VaultFile put(const std::string& name, Block bytes, Progress* progress = nullptr);

  /// Passes a file's content to `sink`, and returns a warning for each archive that was missing or
  /// had a bad shard. Throws Unrecoverable if too few good shards are left, possibly after `sink`
  /// has received the start of the file.
  std::vector<std::string> get(const std::string& file, const VaultSink& sink,
                               Progress* progress = nullptr) const;
  /// Returns a file's whole content, and discards the warnings.
  [[nodiscard]] Buffer get(const std::string& file, Progress* progress = nullptr) const;

  /// Like `get`, but writes to the new file `target`, which only its owner can read. `target`
  /// appears complete or not at all. Throws IoError if it already exists.
  std::vector<std::string> save(const std::string& file, const std::string& target,
                                Progress* progress = nullptr) const;

  /// Returns the files in order of name. Only the index is read.
  [[nodiscard]] std::vector<VaultFile> list() const;

  /// Deletes the file's blocks from every archive, all of which must be present.
  VaultFile remove(const std::string& file, Progress* progress = nullptr);

  /// Reports which archives are present and which files are readable. Only the archives' labels and
  /// the index are read.
  [[nodiscard]] VaultStatus status() const;

  /// Checks each block against its checksum and the index, and checks the archives against each
  /// other with algebraic signatures. With `repair`, bad blocks are rebuilt. `progress` counts
  /// stripes.
  VaultAudit audit(bool repair = false, Progress* progress = nullptr);

  /// Rebuilds archive `number` at `location`, which must be empty or hold part of that archive, and
  /// repairs the other archives as well. No archive sees another's blocks, and the index's file
  /// entries are not needed. An interrupted rebuild is finished by calling this again. Throws
  /// Unrecoverable if more archives are missing than the parity covers.
  VaultAudit rebuild(std::size_t number, const std::string& location, Progress* progress = nullptr);

 private:
  Vault(std::string path, DeviceOpener open_device)
      : path_{std::move(path)}, open_device_{std::move(open_device)} {}

  std::string path_;
  DeviceOpener open_device_;
};

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/vault.hpp"
#endif
