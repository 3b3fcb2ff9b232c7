#pragma once

// The free space of FAT12, FAT16 and FAT32, from their allocation tables.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "shardwell/image/detail/formats/slice.hpp"

namespace shardwell::detail::disk {

/// Reads a FAT file system. Bare numbers are offsets of fields in its on-disk structures.
class Fat {
 public:
  /// Returns "fat12", "fat16" or "fat32", or null if `slice` has none of them.
  static const char* name(const Slice& slice) {
    const std::optional<Shape> shape = read_shape(slice);
    if (!shape) return nullptr;
    if (shape->bits == 32) return "fat32";
    return shape->bits == 16 ? "fat16" : "fat12";
  }

  /// The free ranges. FAT has no checksums, so this throws UnreliableLayout unless the copies of
  /// the table are equal, and every file has a chain of clusters that is long enough and is not
  /// shared.
  static RangeSet free_space(const Slice& slice) {
    const std::optional<Shape> shape = read_shape(slice);
    require(shape.has_value(), "its boot sector makes no sense");
    Fat fat{slice, *shape};
    fat.check_folders();
    RangeSet free;
    for (std::uint64_t cluster = kFirst; cluster < kFirst + shape->clusters; ++cluster) {
      if (fat.entry(cluster) == 0) free.append({fat.offset_of(cluster), shape->cluster_bytes});
    }
    return free;
  }

 private:
  static constexpr std::uint64_t kFirst = 2;
  static constexpr std::uint64_t kLeastFat16 = 4085;
  static constexpr std::uint64_t kEntryBytes = 32;

  struct Shape {
    std::uint64_t size_bytes = 0;
    std::uint64_t cluster_bytes = 0;
    std::uint64_t clusters = 0;
    std::uint64_t bits = 0;
    std::uint64_t copies = 0;
    DiskRange table;  ///< The first copy.
    DiskRange root;   ///< Empty in FAT32. The clusters follow it.
    std::uint64_t root_cluster = 0;
    bool dirty = false;
  };

  static std::optional<Shape> read_shape(const Slice& slice) {
    if (!slice.has(510, "\x55\xAA")) return std::nullopt;
    const Buffer bytes = slice.read(0, 512);
    const Fields boot{bytes};
    const std::uint64_t sector = boot.u16(11);
    const bool is_32 = boot.u16(22) == 0;
    Shape shape;
    shape.size_bytes = (boot.u16(19) != 0 ? boot.u16(19) : boot.u32(32)) * sector;
    shape.cluster_bytes = boot.u8(13) * sector;
    shape.copies = boot.u8(16);
    shape.table = {boot.u16(14) * sector, (is_32 ? boot.u32(36) : boot.u16(22)) * sector};
    if ((boot.u8(0) != 0xEB && boot.u8(0) != 0xE9) || sector < 512 || sector > 4096 ||
        !std::has_single_bit(shape.cluster_bytes) || shape.copies == 0 || shape.copies > 4 ||
        shape.table.offset == 0 || shape.table.size_bytes == 0 || is_32 != (boot.u16(17) == 0)) {
      return std::nullopt;
    }
    shape.root = {shape.table.offset + shape.copies * shape.table.size_bytes,
                  divide_up(boot.u16(17) * kEntryBytes, sector) * sector};
    if (shape.root.end() >= shape.size_bytes) return std::nullopt;
    shape.clusters = (shape.size_bytes - shape.root.end()) / shape.cluster_bytes;
    shape.bits = shape.clusters < kLeastFat16 ? 12 : 16;
    if (is_32) shape.bits = 32;
    shape.root_cluster = is_32 ? boot.u32(44) : 0;
    shape.dirty = (boot.u8(is_32 ? 65 : 37) & 3U) != 0;
    return shape;
  }

  Fat(const Slice& slice, const Shape& shape) : slice_{slice}, shape_{shape} {
    require(shape.size_bytes <= slice.size_bytes(), "it is larger than the space it is in");
    const std::uint64_t table_bytes = divide_up((kFirst + shape.clusters) * shape.bits, 8);
    require(table_bytes <= shape.table.size_bytes && kFirst + shape.clusters <= bad_mark(),
            "its table is too small");
    if (shape.bits == 16 && shape.clusters < kLeastFat16 + 2) {
      throw UnreliableLayout{"systems disagree on whether one of its size is FAT12 or FAT16"};
    }
    require_clean(!shape.dirty);
    table_ = slice.read(shape.table.offset, table_bytes);
    require(entry(0) >= (mask() & ~std::uint64_t{15}), "its table has no signature");
    // Windows clears the top bit of this entry while it is mounted, and the next after an error.
    require_clean(shape.bits == 12 || entry(1) > mask() - (mask() + 1) / 4);
    for (std::uint64_t copy = 1; copy < shape.copies; ++copy) {
      require(slice.read(shape.table.offset + copy * shape.table.size_bytes, table_bytes) == table_,
              "the copies of its table differ");
    }
    claimed_.resize(kFirst + shape.clusters);
  }

  [[nodiscard]] std::uint64_t mask() const {
    return (std::uint64_t{1} << std::min<std::uint64_t>(shape_.bits, 28)) - 1;
  }

  /// The table entry that marks a bad cluster. Any larger entry ends a chain.
  [[nodiscard]] std::uint64_t bad_mark() const { return mask() - 8; }

  [[nodiscard]] std::uint64_t entry(std::uint64_t cluster) const {
    const std::uint64_t bit = cluster * shape_.bits;
    const Fields table{table_};
    return (shape_.bits == 32 ? table.u32(bit / 8) : table.u16(bit / 8) >> (bit % 8)) & mask();
  }

  [[nodiscard]] std::uint64_t offset_of(std::uint64_t cluster) const {
    return shape_.root.end() + (cluster - kFirst) * shape_.cluster_bytes;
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
    } while (cluster <= bad_mark());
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
          check_hibernation_file(slice_, offset_of(first));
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
      while (cluster < bad_mark() &&
             check_entries(slice_.read(offset_of(cluster), shape_.cluster_bytes))) {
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
