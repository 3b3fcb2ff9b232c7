#pragma once

// The free space of FAT12, FAT16 and FAT32, from their allocation tables.

#include <cstdint>
#include <optional>
#include <vector>

#include "shardwell/image/detail/formats/fat_shape.hpp"

namespace shardwell::detail::disk {

/// Reads a FAT file system. Bare numbers are offsets of fields in its on-disk structures.
class Fat {
 public:
  /// Returns "fat12", "fat16" or "fat32", or null if `slice` has none of them.
  static const char* name(const Slice& slice) {
    const std::optional<Shape> shape = Shape::read(slice);
    if (!shape) return nullptr;
    if (shape->bits == 32) return "fat32";
    return shape->bits == 16 ? "fat16" : "fat12";
  }

  /// The free ranges. FAT has no checksums, so this throws UnreliableLayout unless the copies of
  /// the table are equal, and every file has a chain of clusters that is long enough and is not
  /// shared.
  static RangeSet free_space(const Slice& slice) {
    const std::optional<Shape> shape = Shape::read(slice);
    require(shape.has_value(), "its boot sector makes no sense");
    Fat fat{slice, *shape};
    fat.check_folders();
    RangeSet free;
    for (std::uint64_t cluster = kFirst; cluster < kFirst + shape->clusters; ++cluster) {
      if (fat.entry(cluster) == 0) free.append({shape->offset_of(cluster), shape->cluster_bytes});
    }
    return free;
  }

 private:
  using Shape = FatShape;

  static constexpr std::uint64_t kFirst = Shape::kFirst;
  static constexpr std::uint64_t kEntryBytes = Shape::kEntryBytes;

  Fat(const Slice& slice, const Shape& shape) : slice_{slice}, shape_{shape} {
    shape.check(slice);
    const std::uint64_t table_bytes = shape.used_table_bytes();
    require_clean(!shape.dirty);
    table_ = slice.read(shape.table.offset, table_bytes);
    require(entry(0) >= (shape.mask() & ~std::uint64_t{15}), "its table has no signature");
    require_clean(shape.is_marked_clean(entry(1)));
    for (std::uint64_t copy = 1; copy < shape.copies; ++copy) {
      require(slice.read(shape.table.offset + copy * shape.table.size_bytes, table_bytes) == table_,
              "the copies of its table differ");
    }
    claimed_.resize(kFirst + shape.clusters);
  }

  [[nodiscard]] std::uint64_t entry(std::uint64_t cluster) const {
    const DiskRange place = shape_.place_of_entry(cluster);
    return shape_.decode_entry(cluster, Fields{table_}.bytes(place.offset, place.size_bytes));
  }

  /// Marks a chain as belonging to one file, and returns its size in bytes.
  std::uint64_t claim(std::uint64_t cluster) {
    std::uint64_t size_bytes = 0;
    do {
      require(cluster >= kFirst && cluster < claimed_.size(), "a file's chain is broken");
      require(!claimed_[cluster], "two files share a cluster");
      claimed_[cluster] = true;
      size_bytes += shape_.cluster_bytes;
      cluster = entry(cluster);
    } while (cluster <= shape_.bad_mark());
    return size_bytes;
  }

  /// Checks the files in some folder entries, and queues the subfolders. Returns false if the
  /// folder ends among these entries.
  bool check_entries(Block entries) {
    constexpr std::uint64_t kLabel = 0x08;
    constexpr std::uint64_t kFolder = 0x10;
    for (; entries.size() >= kEntryBytes; entries = entries.subspan(kEntryBytes)) {
      const Fields file{entries};
      if (file.u8(0) == 0) return false;
      const bool deleted = file.u8(0) == 0xE5;
      if (deleted || file.u8(0) == '.' || (file.u8(11) & kLabel) != 0) continue;
      const std::uint64_t first = file.u16(26) | (shape_.bits == 32 ? file.u16(20) << 16U : 0);
      if ((file.u8(11) & kFolder) != 0) {
        claim(first);
        folders_.push_back(first);
      } else {
        require((first == 0 ? 0 : claim(first)) >= file.u32(28), "a file's chain is too short");
        if (first != 0 && file.has(0, "HIBERFILSYS")) {
          check_hibernation_file(slice_, shape_.offset_of(first));
        }
      }
    }
    return true;
  }

  void check_folders() {
    if (shape_.bits == 32) {
      claim(shape_.root_cluster);
      folders_.push_back(shape_.root_cluster);
    } else {
      check_entries(slice_.read(shape_.root.offset, shape_.root.size_bytes));
    }
    while (!folders_.empty()) {
      std::uint64_t cluster = folders_.back();
      folders_.pop_back();
      while (cluster < shape_.bad_mark() &&
             check_entries(slice_.read(shape_.offset_of(cluster), shape_.cluster_bytes))) {
        cluster = entry(cluster);
      }
    }
  }

  Slice slice_;
  Shape shape_;
  Buffer table_;
  std::vector<bool> claimed_;
  // The first clusters of the folders that are still to be read.
  std::vector<std::uint64_t> folders_;
};

}  // namespace shardwell::detail::disk
