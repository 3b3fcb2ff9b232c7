#pragma once

// The files inside a disk image, read with no mount and no privileges.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/store.hpp"
#include "shardwell/image/disk.hpp"

namespace shardwell {

namespace detail {
struct SnapshotRoot;
}  // namespace detail

/// Lists the partitions of a snapshot of a disk, by number. A disk with no table has one, numbered
/// zero. Throws InvalidArgument unless the snapshot is of a single file or device, and FormatError
/// if its partition table is damaged.
std::vector<PartitionInfo> list_partitions(const Store& store, std::string_view snapshot);

/// The ext2, ext3, ext4, FAT or NTFS file system in one partition of an image. Only the blocks on
/// the way to a file are fetched. Thread-safe, and may outlive its Store.
///
/// Paths start at the root of the file system, and symlinks are not followed. What is damaged or
/// cannot be decoded, such as an encrypted file, is a FormatError that names the cause.
class PartitionReader {
 public:
  /// Throws as `list_partitions` does, NotFound if there is no partition `number`, and FormatError
  /// if it has no file system that can be read.
  PartitionReader(const Store& store, std::string_view snapshot, std::uint32_t number);

  /// A sentence for each reason why its files may differ from what a mount would show, such as a
  /// journal that needs replay. Show these to the user.
  [[nodiscard]] const std::vector<std::string>& warnings() const noexcept { return warnings_; }

  /// Like `Store::list`.
  [[nodiscard]] Cursor<Entry> list(std::string_view path = "", bool recursive = false) const;

  /// Like `Store::read`.
  void read(std::string_view path, const std::function<void(Block)>& sink,
            Progress* progress = nullptr) const;

  /// Like `Store::restore`. If some files cannot be decoded, it restores the others and then
  /// throws an Error that names them.
  RestoreReport restore(const std::string& target, const RestoreOptions& options = {},
                        Progress* progress = nullptr) const;

 private:
  std::shared_ptr<detail::Session> session_;
  std::shared_ptr<const detail::SnapshotRoot> snapshot_;
  std::uint32_t number_;
  std::vector<std::string> warnings_;
};

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/partition.hpp"
#endif
