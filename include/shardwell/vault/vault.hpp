#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/device/device.hpp"
#include "shardwell/vault/types.hpp"

namespace shardwell {

/// Files split over independent archives, so that a few of them learn nothing and enough of them
/// give everything. There is no key. The vault's own folder holds an index, which makes reads fast
/// and can be recovered from the archives.
///
/// Every method is safe from many threads and processes; those that write take turns. A `file` is
/// a name or an id. `open_device` turns locations into devices, and by default takes folders only.
class Vault {
 public:
  /// `archives` are empty, and at least `fragments * shards` in number.
  static Vault create(const std::string& path, const std::vector<std::string>& archives,
                      const VaultLayout& layout = {}, DeviceOpener open_device = {});

  static Vault open(const std::string& path, DeviceOpener open_device = {});

  /// Builds the index at `path` from the shards alone, or completes the one that is there.
  /// `archives` come in any order; none means those that `path` knows. It writes to no archive.
  static VaultRecovery recover(const std::string& path, const std::vector<std::string>& archives,
                               DeviceOpener open_device = {}, Progress* progress = nullptr);

  /// The file is durable on return. It needs every archive, and throws Conflict if `name` is taken.
  VaultFile put(const std::string& name, const VaultSource& source, Progress* progress = nullptr);
  VaultFile put(const std::string& name, Block bytes, Progress* progress = nullptr);

  /// Returns a warning for each archive that it had to read around. Throws Unrecoverable, perhaps
  /// after `sink` has had the start of the file, if too few good shards are left.
  std::vector<std::string> get(const std::string& file, const VaultSink& sink,
                               Progress* progress = nullptr) const;
  [[nodiscard]] Buffer get(const std::string& file, Progress* progress = nullptr) const;

  /// Like `get`, into a new file that only its owner can read. That appears whole or not at all.
  std::vector<std::string> save(const std::string& file, const std::string& target,
                                Progress* progress = nullptr) const;

  /// In order of name. It reads no archive.
  [[nodiscard]] std::vector<VaultFile> list() const;

  /// Deletes the file's blocks from every archive, all of which must be present.
  VaultFile remove(const std::string& file, Progress* progress = nullptr);

  /// Reads only the archives' labels and the index.
  [[nodiscard]] VaultStatus status() const;

  /// Checks each block against its checksum and the index, and the archives against each other by
  /// signatures. With `repair`, bad blocks are rebuilt. Progress is in stripes.
  VaultAudit audit(bool repair = false, Progress* progress = nullptr);

  /// Rebuilds the archive `number` at `location`, which is empty or holds part of that archive,
  /// and repairs the others on the way. No archive gets another's blocks, and the index is not
  /// needed. If it is cut short, call it again.
  VaultAudit rebuild(std::size_t number, const std::string& location, Progress* progress = nullptr);

 private:
  Vault(std::string path, DeviceOpener open_device)
      : path_{std::move(path)}, open_device_{std::move(open_device)} {}

  std::string path_;
  DeviceOpener open_device_;
};

}  // namespace shardwell

#include "shardwell/vault/detail/vault.inl"
