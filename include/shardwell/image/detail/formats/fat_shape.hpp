#pragma once

// Where the parts of a FAT12, FAT16 or FAT32 file system lie, from its boot sector.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "shardwell/image/detail/formats/slice.hpp"

namespace shardwell::detail::disk {

/// Bare numbers are offsets of fields in the boot sector.
struct FatShape {
  static constexpr std::uint64_t kFirst = 2;  ///< The number of the first cluster.
  static constexpr std::uint64_t kLeastFat16 = 4085;
  static constexpr std::uint64_t kEntryBytes = 32;  ///< Of a folder.

  std::uint64_t size_bytes = 0;
  std::uint64_t cluster_bytes = 0;
  std::uint64_t clusters = 0;
  std::uint64_t bits = 0;
  std::uint64_t copies = 0;
  DiskRange table;  ///< The first copy.
  DiskRange root;   ///< Empty in FAT32. The clusters follow it.
  std::uint64_t root_cluster = 0;
  bool dirty = false;
  std::uint64_t active_copy = 0;  ///< Not zero only if FAT32 keeps just that copy up to date.

  /// Returns nothing if `slice` does not begin with the boot sector of a FAT.
  static std::optional<FatShape> read(const Slice& slice) {
    if (!slice.has(510, "\x55\xAA")) return std::nullopt;
    const Buffer bytes = slice.read(0, 512);
    const Fields boot{bytes};
    const std::uint64_t sector = boot.u16(11);
    const bool is_32 = boot.u16(22) == 0;
    FatShape shape;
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
    if (is_32 && (boot.u16(40) & 0x80U) != 0) shape.active_copy = boot.u16(40) & 15U;
    shape.dirty = (boot.u8(is_32 ? 65 : 37) & 3U) != 0;
    return shape;
  }

  /// Throws UnreliableLayout unless its table can be read with certainty.
  void check(const Slice& slice) const {
    require(size_bytes <= slice.size_bytes(), "it is larger than the space it is in");
    require(used_table_bytes() <= table.size_bytes && kFirst + clusters <= bad_mark(),
            "its table is too small");
    if (bits == 16 && clusters < kLeastFat16 + 2) {
      throw UnreliableLayout{"systems disagree on whether one of its size is FAT12 or FAT16"};
    }
  }

  [[nodiscard]] std::uint64_t used_table_bytes() const {
    return divide_up((kFirst + clusters) * bits, 8);
  }

  [[nodiscard]] std::uint64_t mask() const {
    return (std::uint64_t{1} << std::min<std::uint64_t>(bits, 28)) - 1;
  }

  /// The table entry that marks a bad cluster. Any larger entry ends a chain.
  [[nodiscard]] std::uint64_t bad_mark() const { return mask() - 8; }

  /// The bytes of the table that hold the entry of `cluster`.
  [[nodiscard]] DiskRange place_of_entry(std::uint64_t cluster) const {
    return {cluster * bits / 8, bits == 32 ? 4U : 2U};
  }

  /// The entry of `cluster`, given the bytes at its place.
  [[nodiscard]] std::uint64_t decode_entry(std::uint64_t cluster, Block bytes) const {
    const Fields field{bytes};
    return (bits == 32 ? field.u32(0) : field.u16(0) >> (cluster * bits % 8)) & mask();
  }

  /// Windows clears the top bit of entry 1 while it is mounted, and the next after an error.
  [[nodiscard]] bool is_marked_clean(std::uint64_t entry_1) const {
    return bits == 12 || entry_1 > mask() - (mask() + 1) / 4;
  }

  [[nodiscard]] std::uint64_t offset_of(std::uint64_t cluster) const {
    return root.end() + (cluster - kFirst) * cluster_bytes;
  }
};

}  // namespace shardwell::detail::disk
