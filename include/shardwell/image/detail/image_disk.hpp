#pragma once

// The file of a snapshot, read as a disk.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "shardwell/archive/detail/restore/outcome.hpp"
#include "shardwell/archive/detail/snapshots.hpp"
#include "shardwell/dedup/detail/random_access.hpp"
#include "shardwell/image/detail/files/partition_choice.hpp"

namespace shardwell::detail {

/// Runs `read`. If it finds a file system damaged or unsupported, throws UnreadableSource, whose
/// message begins with `subject`.
template <class Read>
auto reading(const std::string& subject, Read read) {
  try {
    return read();
  } catch (const disk::UnreliableLayout& error) {
    throw UnreadableSource{(subject.empty() ? "" : subject + ": ") + error.what()};
  }
}

/// Gives slices of an image. A read fetches only the groups of chunks that hold its range.
class ImageDisk : Pinned {
 public:
  /// The caller keeps `store` alive. Throws InvalidArgument unless the snapshot is of one file.
  ImageDisk(ChunkStore& store, const SnapshotRoot& snapshot)
      : store_{&store}, content_{snapshot.top.content}, name_{snapshot.describe()} {
    if (snapshot.top.metadata.type != FileType::kFile) {
      throw InvalidArgument{name_ + " is not a disk image, so it has no partitions"};
    }
  }

  /// For the content of files. It may be read from many threads.
  [[nodiscard]] disk::Slice data(const DiskRange& range) const { return {read_, range}; }

  /// For a file system's own tables, which are read a few bytes at a time. It has a cache, and is
  /// for one thread.
  [[nodiscard]] disk::Slice tables(const DiskRange& range) const { return {read_cached_, range}; }

  [[nodiscard]] std::vector<disk::Partition> partitions() const {
    return reading("cannot read the partition table of " + name_,
                   [&] { return disk::find_partitions(tables({0, content_.size})); });
  }

  /// Throws NotFound if there is no such partition.
  [[nodiscard]] DiskRange partition(std::uint32_t number) const {
    std::string numbers;
    for (const disk::Partition& one : partitions()) {
      if (one.partition == number) return {one.offset, one.size_bytes};
      numbers += (numbers.empty() ? "" : ", ") + std::to_string(one.partition);
    }
    throw NotFound{name_ + " has no partition " + std::to_string(number) + ". " +
                   (numbers == "0" ? "It has no partition table, so give 0 for the whole disk"
                                   : "It has " + numbers)};
  }

 private:
  static constexpr std::size_t kPageBytes = 4096;
  static constexpr std::size_t kCacheBytes = std::size_t{8} << 20U;

  void read_pages(std::uint64_t offset, MutableBlock out) {
    while (!out.empty()) {
      const std::size_t skipped = offset % kPageBytes;
      const std::uint64_t start = offset - skipped;
      std::shared_ptr<Buffer> page = pages_.find(start);
      if (!page) {
        page = std::make_shared<Buffer>(std::min<std::uint64_t>(kPageBytes, content_.size - start));
        read_(start, *page);
        pages_.insert(start, page, kPageBytes);
      }
      const std::size_t count = std::min(out.size(), kPageBytes - skipped);
      copy_bytes(Block{*page}.subspan(skipped, count), out);
      offset += count;
      out = out.subspan(count);
    }
  }

  ChunkStore* store_;
  Extent content_;
  std::string name_;
  Lru<std::uint64_t, Buffer> pages_{kCacheBytes};
  disk::ReadAt read_ = [this](std::uint64_t offset, MutableBlock out) {
    read_range(*store_, content_, offset, out);
  };
  disk::ReadAt read_cached_ = std::bind_front(&ImageDisk::read_pages, this);
};

/// Describes each partition, and tries to open its file system.
inline std::vector<PartitionInfo> describe_partitions(const ImageDisk& image) {
  return transformed(image.partitions(), [&](const disk::Partition& one) {
    const disk::Slice slice = image.tables(one);
    PartitionInfo info{{one.offset, one.size_bytes}, one.partition, disk::content_of(slice)};
    try {
      info.notes = disk::doubts_about(slice, *disk::open_file_system(slice));
      info.readable = true;
    } catch (const disk::UnreliableLayout& error) {
      info.notes = {error.what()};
    }
    return info;
  });
}

}  // namespace shardwell::detail
