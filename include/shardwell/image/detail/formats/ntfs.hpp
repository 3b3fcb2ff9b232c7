#pragma once

// The free space of NTFS, from its file $Bitmap.

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "shardwell/image/detail/formats/ntfs_record.hpp"
#include "shardwell/image/detail/formats/ntfs_shape.hpp"

namespace shardwell::detail::disk {

/// Reads an NTFS file system. Bare numbers are offsets of fields in its on-disk structures.
class Ntfs {
 public:
  /// Returns "ntfs", or null if `slice` does not have its signature.
  static const char* name(const Slice& slice) {
    return slice.has(3, "NTFS    ") ? "ntfs" : nullptr;
  }

  /// The free ranges. The bitmap has no checksum, so this throws UnreliableLayout if any file's
  /// record uses a cluster that the bitmap calls free.
  static RangeSet free_space(const Slice& slice) {
    const Ntfs ntfs{slice};
    RangeSet free;
    try {
      ntfs.check_flags();
      ntfs.check_log();
      ntfs.check_shadow_copies();
      free = ntfs.read_bitmap();
    } catch (const UnreliableLayout&) {
      // This throws Hibernation if that is the cause, which affects other partitions too.
      ntfs.check_files({});
      throw;
    }
    ntfs.check_files(free);
    return free;
  }

 private:
  // The numbers of the file system's own files.
  static constexpr std::uint64_t kTable = 0;
  static constexpr std::uint64_t kLog = 2;
  static constexpr std::uint64_t kVolume = 3;
  static constexpr std::uint64_t kRoot = 5;
  static constexpr std::uint64_t kBitmap = 6;

  static constexpr std::uint64_t kStepBytes = std::uint64_t{1} << 20U;

  struct Stream {
    std::vector<DiskRange> runs;
    std::uint64_t size_bytes = 0;
  };

  explicit Ntfs(const Slice& slice) : slice_{slice}, shape_{slice} {
    // The table's first record says where the others are.
    table_ = {{{shape_.table_offset, shape_.record_bytes}}, shape_.record_bytes};
    table_ = data_of(kTable);
  }

  [[nodiscard]] Buffer read(const Stream& stream, std::uint64_t offset, std::uint64_t size) const {
    require(offset + size <= stream.size_bytes, "one of its own files is too short");
    Buffer bytes;
    for (const DiskRange& run : stream.runs) {
      const std::uint64_t skip = std::min(offset, run.size_bytes);
      const std::uint64_t count = std::min(run.size_bytes - skip, size - bytes.size());
      if (count != 0) append(bytes, slice_.read(run.offset + skip, count));
      offset -= skip;
    }
    return bytes;
  }

  /// The content of one of the file system's own files.
  [[nodiscard]] Stream data_of(std::uint64_t file) const {
    Buffer record = read(table_, file * shape_.record_bytes, shape_.record_bytes);
    for (const NtfsAttribute& attribute : read_ntfs_record(record)) {
      if (!attribute.is(NtfsAttribute::kData) || attribute.is_resident()) continue;
      Stream stream{attribute.runs(shape_.cluster_bytes, shape_.clusters),
                    attribute.written_bytes()};
      std::uint64_t mapped = 0;
      for (const DiskRange& run : stream.runs) mapped += run.size_bytes;
      require(mapped == RangeSet{stream.runs}.size_bytes(), "one of its own files overlaps itself");
      if (mapped < stream.size_bytes)
        throw UnreliableLayout{"one of its own files is in too many fragments"};
      return stream;
    }
    throw UnreliableLayout{"it is damaged (one of its own files is missing)"};
  }

  void check_flags() const {
    Buffer record = read(table_, kVolume * shape_.record_bytes, shape_.record_bytes);
    for (const NtfsAttribute& attribute : read_ntfs_record(record)) {
      if (!attribute.is(NtfsAttribute::kVolumeInformation) || !attribute.is_resident()) continue;
      return check_ntfs_flags(attribute.value());
    }
    throw UnreliableLayout{"it is damaged (one of its own files is missing)"};
  }

  void check_log() const {
    const Stream log = data_of(kLog);
    for (const std::uint64_t offset : kNtfsRestartPages) {
      check_ntfs_restart_page(Fields{read(log, offset, 512)});
    }
  }

  /// Throws if the volume has shadow copies, which go on using the free clusters of deleted files.
  void check_shadow_copies() const {
    constexpr std::uint64_t kHeader = 0x1E00;
    if (slice_.has(kHeader, "\x6B\x87\x08\x38\x76\xC1\x48\x4E\xB7\xAE\x04\x04\x6E\x6C\xC7\x52") &&
        Fields{slice_.read(kHeader + 48, 8)}.u64(0) != 0) {
      throw UnreliableLayout{"it has shadow copies, which keep data in its free space"};
    }
  }

  [[nodiscard]] RangeSet read_bitmap() const {
    const Stream bitmap = data_of(kBitmap);
    RangeSet free;
    for (std::uint64_t first = 0; first < shape_.clusters; first += 8 * kStepBytes) {
      const std::uint64_t bits = std::min(8 * kStepBytes, shape_.clusters - first);
      append_clear_bits(free, read(bitmap, first / 8, divide_up(bits, 8)), bits,
                        {first * shape_.cluster_bytes, shape_.cluster_bytes});
    }
    return free;
  }

  static bool names_hibernation_file(const NtfsAttribute& attribute) {
    constexpr std::string_view kName = "hiberfil.sys";
    constexpr std::uint64_t kNumberMask = (std::uint64_t{1} << 48U) - 1;
    if (!attribute.is(NtfsAttribute::kFileName) || !attribute.is_resident()) return false;
    const Fields name = attribute.value();
    if ((name.u64(0) & kNumberMask) != kRoot || name.u8(64) != kName.size()) return false;
    for (std::size_t i = 0; i < kName.size(); ++i) {
      if ((name.u16(66 + 2 * i) | 0x20U) != static_cast<unsigned char>(kName[i])) return false;
    }
    return true;
  }

  void check_file(MutableBlock record, const RangeSet& free) const {
    bool may_hibernate = false;
    for (const NtfsAttribute& attribute : read_ntfs_record(record)) {
      const std::vector<DiskRange> runs = attribute.runs(shape_.cluster_bytes, shape_.clusters);
      for (const DiskRange& run : runs) {
        require(!free.touches(run), "its bitmap calls a part of a file free");
      }
      may_hibernate = may_hibernate || names_hibernation_file(attribute);
      if (may_hibernate && attribute.is(NtfsAttribute::kData) && !runs.empty()) {
        check_hibernation_file(slice_, runs.front().offset);
      }
    }
  }

  void check_files(const RangeSet& free) const {
    for (std::uint64_t offset = 0; offset < table_.size_bytes; offset += kStepBytes) {
      Buffer records = read(table_, offset, std::min(kStepBytes, table_.size_bytes - offset));
      for (std::uint64_t at = 0; at + shape_.record_bytes <= records.size();
           at += shape_.record_bytes) {
        check_file(MutableBlock{records}.subspan(at, shape_.record_bytes), free);
      }
    }
  }

  Slice slice_;
  NtfsShape shape_;
  Stream table_;
};

}  // namespace shardwell::detail::disk
