#pragma once

// Checks that no file of an ext2, ext3 or ext4 file system uses a block that the bitmaps call free.

#include <algorithm>
#include <cstdint>

#include "shardwell/image/detail/formats/slice.hpp"

namespace shardwell::detail::disk {

/// If a disk lost a write, a bitmap can have a valid checksum and still be older than the files.
/// e2fsck could rebuild it from the inodes, but not in a backup that had skipped those blocks.
class ExtFiles {
 public:
  struct Shape {
    std::uint64_t block_bytes;
    std::uint64_t blocks;
    std::uint64_t inode_bytes;  ///< A power of two, at most a block.
  };

  /// The caller keeps `free` alive.
  ExtFiles(const Slice& slice, const Shape& shape, const RangeSet& free) noexcept
      : slice_{slice}, shape_{shape}, free_{&free}, unread_bytes_{slice.size_bytes()} {}

  /// Checks the first `inodes` of the table at `block`.
  void check_table(std::uint64_t block, std::uint64_t inodes) {
    constexpr std::uint64_t kStepBytes = std::uint64_t{1} << 20U;
    const std::uint64_t size = inodes * shape_.inode_bytes;
    for (std::uint64_t done = 0; done < size; done += kStepBytes) {
      const Buffer table =
          read(block * shape_.block_bytes + done, std::min(kStepBytes, size - done));
      for (std::uint64_t at = 0; at < table.size(); at += shape_.inode_bytes) {
        check_inode(Fields{Fields{table}.bytes(at, shape_.inode_bytes)});
      }
    }
  }

 private:
  static constexpr std::uint64_t kMapBytes = 60;

  /// Reads metadata, up to a total of the file system's size. A sound file system never needs a
  /// block read twice, so the limit only stops a damaged one from causing endless work.
  Buffer read(std::uint64_t offset, std::uint64_t size) {
    require(size <= unread_bytes_, "its files share their maps");
    unread_bytes_ -= size;
    return slice_.read(offset, size);
  }

  void check_run(std::uint64_t block, std::uint64_t count) const {
    require(block < shape_.blocks && count <= shape_.blocks - block, "a file lies past its end");
    require(!free_->touches({block * shape_.block_bytes, count * shape_.block_bytes}),
            "a block bitmap calls a part of a file free");
  }

  Buffer read_map(std::uint64_t block) {
    check_run(block, 1);
    return read(block * shape_.block_bytes, shape_.block_bytes);
  }

  void check_inode(const Fields& inode) {
    constexpr std::uint64_t kFolder = 0x4;
    constexpr std::uint64_t kFile = 0x8;
    constexpr std::uint64_t kSymlink = 0xA;
    constexpr std::uint64_t kHasExtents = 0x80000;
    constexpr std::uint64_t kIsInline = 0x10000000;
    constexpr std::uint64_t kDirectBlocks = 12;
    if (inode.u16(26) == 0) return;  // It has no links.
    const std::uint64_t attributes =
        inode.u32(104) | (shape_.blocks > UINT32_MAX ? inode.u16(118) << 32U : 0);
    if (attributes != 0) check_run(attributes, 1);
    const std::uint64_t type = inode.u16(0) >> 12U;
    const bool has_map =
        type == kFolder || type == kFile || (type == kSymlink && inode.u32(4) >= kMapBytes);
    if (!has_map || (inode.u32(32) & kIsInline) != 0) return;
    const Fields map{inode.bytes(40, kMapBytes)};
    if ((inode.u32(32) & kHasExtents) != 0) return check_extents(map, map.u16(6));
    for (std::uint64_t i = 0; i < kMapBytes / 4; ++i) {
      check_indirect(map.u32(4 * i), i < kDirectBlocks ? 0 : i + 1 - kDirectBlocks);
    }
  }

  void check_extents(const Fields& node, std::uint64_t depth) {
    constexpr std::uint64_t kEntryBytes = 12;
    constexpr std::uint64_t kMostDepth = 5;
    constexpr std::uint64_t kUnwritten = 32768;  // Added to the length of an unwritten extent.
    for (std::uint64_t i = 1; i <= node.u16(2); ++i) {
      require(node.has(0, "\x0A\xF3") && node.u16(6) == depth && depth <= kMostDepth,
              "a file's extents make no sense");
      const Fields entry{node.bytes(i * kEntryBytes, kEntryBytes)};
      if (depth == 0) {
        const std::uint64_t length = entry.u16(4);
        check_run(entry.u32(8) | entry.u16(6) << 32U,
                  length > kUnwritten ? length - kUnwritten : length);
      } else {
        const Buffer child = read_map(entry.u32(4) | entry.u16(8) << 32U);
        check_extents(Fields{child}, depth - 1);
      }
    }
  }

  /// Checks one block pointer. Zero is a hole. At depth zero it points to data, and otherwise to a
  /// block of further pointers.
  void check_indirect(std::uint64_t block, std::uint64_t depth) {
    if (block == 0) return;
    if (depth == 0) return check_run(block, 1);
    const Buffer list = read_map(block);
    for (std::uint64_t at = 0; at < list.size(); at += 4) {
      check_indirect(Fields{list}.u32(at), depth - 1);
    }
  }

  Slice slice_;
  Shape shape_;
  const RangeSet* free_;
  std::uint64_t unread_bytes_;
};

}  // namespace shardwell::detail::disk
