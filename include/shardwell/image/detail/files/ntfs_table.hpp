#pragma once

// The master file table of NTFS: gathers a file's attributes, and finds where their data lies.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/image/detail/files/file_system.hpp"
#include "shardwell/image/detail/formats/ntfs_record.hpp"
#include "shardwell/image/detail/formats/ntfs_shape.hpp"

namespace shardwell::detail::disk {

/// The attributes of one file. They point into its records, so move it and do not copy it.
struct NtfsFile {
  std::vector<Buffer> records;
  std::vector<NtfsAttribute> attributes;

  [[nodiscard]] bool is_folder() const { return (Fields{records.front()}.u16(22) & 2U) != 0; }

  /// The pieces of one attribute, in order. One with many runs is split over several records.
  [[nodiscard]] std::vector<NtfsAttribute> pieces(std::uint64_t type,
                                                  std::u16string_view name = {}) const {
    std::vector<NtfsAttribute> found;
    for (const NtfsAttribute& one : attributes) {
      if (one.fields.u32(0) == type && read_utf16(one.name()) == name) found.push_back(one);
    }
    std::ranges::sort(found, {}, [](const NtfsAttribute& piece) {
      return piece.is_resident() ? 0 : piece.fields.u64(16);
    });
    return found;
  }
};

/// A *reference* to a file is the number of its record, below 16 bits that count how often the
/// record has been reused. Bare numbers are offsets of fields in on-disk structures.
class NtfsTable {
 public:
  static constexpr std::uint64_t kNumberMask = (std::uint64_t{1} << 48U) - 1;

  explicit NtfsTable(const Slice& slice)
      : slice_{slice}, shape_{slice}, table_{shape_.record_bytes} {
    // The table is itself a file. Its first record maps enough of it to find its other records.
    table_.add(slice, 0, {shape_.table_offset, shape_.record_bytes});
    NtfsFile first;
    add_record(first, 0, 0);
    table_ = map(first.pieces(NtfsAttribute::kData), /*is_whole=*/false);
    const NtfsFile whole = read(0);
    table_ = map(whole.pieces(NtfsAttribute::kData));
  }

  [[nodiscard]] const NtfsShape& shape() const noexcept { return shape_; }

  [[nodiscard]] NtfsFile read(std::uint64_t reference) const {
    constexpr std::uint64_t kLeastEntryBytes = 26;
    NtfsFile file;
    add_record(file, reference, 0);
    if (file.pieces(NtfsAttribute::kList).empty()) return file;
    const Buffer bytes = value(file, NtfsAttribute::kList);
    const Fields list{bytes};
    std::set<std::uint64_t> met{reference & kNumberMask};
    for (std::uint64_t at = 0; at < bytes.size(); at += list.u16(at + 4)) {
      require(list.u16(at + 4) >= kLeastEntryBytes, "a list of attributes makes no sense");
      if (met.insert(list.u64(at + 16) & kNumberMask).second)
        add_record(file, list.u64(at + 16), reference & kNumberMask);
    }
    return file;
  }

  /// All the data of a small attribute.
  [[nodiscard]] Buffer value(const NtfsFile& file, std::uint64_t type,
                             std::u16string_view name = {}) const {
    constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 20U;
    const FileMap data = map(file.pieces(type, name));
    require(data.size_bytes() <= kMostBytes, "an attribute is too long");
    return data.read(slice_, {0, data.size_bytes()});
  }

  /// The size of the data of an attribute, given its pieces.
  static std::uint64_t size_of(const std::vector<NtfsAttribute>& pieces) {
    require(!pieces.empty(), "a file lacks an attribute");
    const NtfsAttribute& first = pieces.front();
    const std::uint64_t size = first.is_resident() ? first.fields.u32(16) : first.fields.u64(48);
    require(size <= FileMap::kMostBytes, "a file's size makes no sense");
    return size;
  }

  /// Where the data of an attribute lies. If it `is_whole`, the pieces must cover all of it.
  [[nodiscard]] FileMap map(const std::vector<NtfsAttribute>& pieces, bool is_whole = true) const {
    FileMap map = begin_map(pieces);
    if (pieces.front().is_resident()) return map;
    const std::uint64_t unit = shape_.cluster_bytes;
    std::uint64_t mapped = 0;  // In clusters.
    for (const NtfsAttribute& piece : pieces) {
      require(!piece.is_resident() && piece.fields.u64(16) == mapped, "a file's runs have a gap");
      piece.for_each_run(
          shape_.clusters, [&](std::optional<std::uint64_t> at, std::uint64_t count) {
            require(count <= FileMap::kMostBytes / unit - mapped, "a list of runs makes no sense");
            if (at) map.add(slice_, mapped * unit, {*at * unit, count * unit});
            mapped += count;
          });
    }
    require(!is_whole || mapped * unit >= map.size_bytes(), "a file's runs have a gap");
    return map;
  }

 private:
  /// Adds a record, which must belong to the file numbered `base`, or be a file's first if that is
  /// zero.
  void add_record(NtfsFile& file, std::uint64_t reference, std::uint64_t base) const {
    const std::uint64_t number = reference & kNumberMask;
    Buffer& bytes = file.records.emplace_back(
        table_.read(slice_, {number * shape_.record_bytes, shape_.record_bytes}));
    const std::vector<NtfsAttribute> attributes = read_ntfs_record(bytes);
    const Fields record{bytes};
    require(!attributes.empty() && (reference == number || reference >> 48U == record.u16(16)) &&
                (record.u64(32) & kNumberMask) == base,
            "a name leads to a deleted file");
    file.attributes.insert(file.attributes.end(), attributes.begin(), attributes.end());
  }

  /// A map that lacks only the runs.
  [[nodiscard]] FileMap begin_map(const std::vector<NtfsAttribute>& pieces) const {
    constexpr std::uint64_t kIsEncrypted = 0x4000;
    constexpr std::uint64_t kLznt1 = 1;
    constexpr std::uint64_t kUnitLog = 4;
    const std::uint64_t size = size_of(pieces);
    const NtfsAttribute& first = pieces.front();
    // In a folder's index, the flag says only that new files are to be encrypted.
    if (first.fields.u32(0) == NtfsAttribute::kData && (first.fields.u16(12) & kIsEncrypted) != 0)
      throw UnreliableLayout{"it is encrypted, with EFS"};
    FileMap map{size, first.is_resident() ? size : first.written_bytes()};
    if (first.is_resident()) {
      map.set_resident(first.value().bytes());
    } else if (first.fields.u32(0) == NtfsAttribute::kData && first.fields.u8(12) != 0) {
      if (first.fields.u8(12) != kLznt1 || first.fields.u8(34) != kUnitLog ||
          shape_.cluster_bytes > 4096) {
        throw UnreliableLayout{"it is compressed in a way that is not supported"};
      }
      map.set_compression_unit(shape_.cluster_bytes << kUnitLog);
    }
    return map;
  }

  Slice slice_;
  NtfsShape shape_;
  FileMap table_;
};

}  // namespace shardwell::detail::disk
