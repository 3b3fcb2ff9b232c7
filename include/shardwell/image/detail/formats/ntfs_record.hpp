#pragma once

// One record of an NTFS master file table: a file's attributes, and where their data lies.

#include <cstdint>
#include <optional>
#include <vector>

#include "shardwell/image/detail/formats/slice.hpp"

namespace shardwell::detail::disk {

/// One attribute of a file. Its data is either resident (inside the record) or in runs of clusters.
struct NtfsAttribute {
  static constexpr std::uint64_t kStandardInformation = 0x10;
  static constexpr std::uint64_t kList = 0x20;
  static constexpr std::uint64_t kFileName = 0x30;
  static constexpr std::uint64_t kVolumeInformation = 0x70;
  static constexpr std::uint64_t kData = 0x80;
  static constexpr std::uint64_t kIndexRoot = 0x90;
  static constexpr std::uint64_t kIndexBlocks = 0xA0;
  static constexpr std::uint64_t kReparsePoint = 0xC0;

  Fields fields;

  /// Whether it has this type and no name.
  [[nodiscard]] bool is(std::uint64_t type) const {
    return fields.u32(0) == type && fields.u8(9) == 0;
  }
  [[nodiscard]] bool is_resident() const { return fields.u8(8) == 0; }

  /// Its name, in UTF-16.
  [[nodiscard]] Block name() const {
    return fields.u8(9) == 0 ? Block{} : fields.bytes(fields.u16(10), 2 * fields.u8(9));
  }

  /// The data of a resident attribute.
  [[nodiscard]] Fields value() const {
    return Fields{fields.bytes(fields.u16(20), fields.u32(16))};
  }

  /// How many bytes of a non-resident attribute's data have been written.
  [[nodiscard]] std::uint64_t written_bytes() const { return fields.u64(56); }

  /// The ranges that hold its data, in order and without holes. `clusters` is the size of the file
  /// system. A resident attribute has none.
  [[nodiscard]] std::vector<DiskRange> runs(std::uint64_t cluster_bytes,
                                            std::uint64_t clusters) const {
    std::vector<DiskRange> found;
    if (is_resident()) return found;
    for_each_run(clusters, [&](std::optional<std::uint64_t> start, std::uint64_t length) {
      if (start) found.push_back({*start * cluster_bytes, length * cluster_bytes});
    });
    return found;
  }

  /// Calls `visit(start, length)`, in clusters, for each run of a non-resident attribute. A hole
  /// has no start.
  template <class Visit>
  void for_each_run(std::uint64_t clusters, Visit visit) const {
    std::uint64_t at = fields.u16(32);
    // Reads the next `width` bytes as a signed little-endian number.
    const auto take = [&](std::uint64_t width) {
      require(width <= 8, "a list of runs makes no sense");
      std::uint64_t value = width != 0 && fields.u8(at + width - 1) >= 0x80 ? UINT64_MAX : 0;
      for (std::uint64_t i = width; i-- > 0;) value = value << 8U | fields.u8(at + i);
      at += width;
      return value;
    };
    for (std::uint64_t start = 0; fields.u8(at) != 0;) {
      const std::uint64_t widths = fields.u8(at++);
      const std::uint64_t length = take(widths & 15U);
      if (widths >> 4U == 0) {
        visit(std::nullopt, length);
        continue;
      }
      start += take(widths >> 4U);
      require(start < clusters && length <= clusters - start, "a file lies past its end");
      visit(start, length);
    }
  }
};

/// On the disk, the last two bytes of each sector of a record or an index block are replaced by a
/// sequence number that reveals a torn write. This checks those numbers and puts the real bytes
/// back.
inline void apply_ntfs_fixups(MutableBlock bytes) {
  constexpr std::uint64_t kStride = 512;
  const Fields record{bytes};
  const std::uint64_t saved = record.u16(4);
  require(record.u16(6) == bytes.size() / kStride + 1, "a file's record makes no sense");
  for (std::uint64_t i = 1; i <= bytes.size() / kStride; ++i) {
    require(record.u16(i * kStride - 2) == record.u16(saved), "a file's record is torn");
    store_little(&bytes[i * kStride - 2], static_cast<std::uint16_t>(record.u16(saved + 2 * i)));
  }
}

/// Applies the fixups to a record, and returns its attributes, which point into `bytes`. Returns
/// none if the record is not in use.
inline std::vector<NtfsAttribute> read_ntfs_record(MutableBlock bytes) {
  const Fields record{bytes};
  if (record.u32(0) == 0) return {};
  require(record.has(0, "FILE"), "a file's record has no signature");
  if ((record.u16(22) & 1U) == 0) return {};
  apply_ntfs_fixups(bytes);
  std::vector<NtfsAttribute> attributes;
  for (std::uint64_t at = record.u16(20); record.u32(at) != UINT32_MAX; at += record.u32(at + 4)) {
    require(record.u32(at + 4) >= 24, "an attribute is too short");
    attributes.push_back({Fields{record.bytes(at, record.u32(at + 4))}});
  }
  return attributes;
}

}  // namespace shardwell::detail::disk
