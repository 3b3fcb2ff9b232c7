#pragma once

// Finds the partitions of a disk, and opens the file system in one.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "shardwell/image/detail/files/ext_reader.hpp"
#include "shardwell/image/detail/files/fat_reader.hpp"
#include "shardwell/image/detail/files/ntfs_reader.hpp"
#include "shardwell/image/detail/layout.hpp"

namespace shardwell::detail::disk {

/// The names of the file systems whose files can be read, and whose signature `slice` has.
inline std::vector<std::string> readable_formats(const Slice& slice) {
  std::vector<std::string> names;
  for (const char* name : {Ext::name(slice), Fat::name(slice), Ntfs::name(slice)}) {
    if (name != nullptr) names.emplace_back(name);
  }
  return names;
}

/// The partitions of a disk, by number. The whole disk is number 0 if it has no table, or if it has
/// a file system's signature all the same. Throws UnreliableLayout if the table is damaged.
inline std::vector<Partition> find_partitions(const Slice& disk) {
  const bool is_file_system = !readable_formats(disk).empty();
  std::vector<Partition> partitions;
  try {
    partitions = read_partitions(disk, kMbrBytes);
  } catch (const UnreliableLayout&) {
    if (!is_file_system) throw;  // If it is one, its boot code only resembles a table.
  }
  if (partitions.empty() || is_file_system) partitions.push_back({{{0, disk.size_bytes()}}});
  std::ranges::sort(partitions, {}, &Partition::partition);
  return partitions;
}

/// What `slice` holds, such as "ext4", "lvm" or "unknown".
inline std::string content_of(const Slice& slice) {
  const std::vector<Format> found = probe_formats(slice);
  return found.empty() ? "unknown" : found.front().name;
}

/// Throws UnreliableLayout unless `slice` has exactly one file system that can be read.
inline std::unique_ptr<FileSystem> open_file_system(const Slice& slice) {
  const std::vector<std::string> names = readable_formats(slice);
  if (names.empty()) {
    throw UnreliableLayout{"its content is " + content_of(slice) +
                           ", and only ext2, ext3, ext4, FAT and NTFS can be read"};
  }
  if (names.size() > 1)
    throw UnreliableLayout{"it looks like both " + names[0] + " and " + names[1]};
  if (Ext::name(slice) != nullptr) return std::make_unique<ExtReader>(slice);
  if (Ntfs::name(slice) != nullptr) return std::make_unique<NtfsReader>(slice);
  return std::make_unique<FatReader>(slice);
}

/// The reasons why the files that are read from `slice` may not be those that a mount would show.
inline std::vector<std::string> doubts_about(const Slice& slice, const FileSystem& files) {
  std::vector<std::string> doubts;
  try {
    files.check_clean();
  } catch (const UnreliableLayout& error) {
    doubts.push_back(std::string{error.what()} +
                     ". No journal is replayed and nothing is repaired, so files that were being "
                     "changed may be missing, old or wrong");
  }
  if (const char* other = foreign_content(slice)) {
    doubts.push_back(std::string{"it also looks like "} + other +
                     ", so its file system may be an old one, or only a part of one");
  }
  return doubts;
}

}  // namespace shardwell::detail::disk
