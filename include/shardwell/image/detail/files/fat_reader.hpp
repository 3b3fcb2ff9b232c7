#pragma once

// Reads the files and folders of FAT12, FAT16 and FAT32.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/image/detail/files/file_system.hpp"
#include "shardwell/image/detail/formats/fat_shape.hpp"

namespace shardwell::detail::disk {

/// Lowers the letters of ASCII and Latin-1.
inline std::u16string lower_latin(std::u16string text) {
  for (char16_t& c : text) {
    if ((c >= u'A' && c <= u'Z') || (c >= 0xC0 && c <= 0xDE && c != 0xD7))
      c = static_cast<char16_t>(c + 32);
  }
  return text;
}

/// Puts the names of a FAT folder together. A long name is spread over the entries before the
/// file's own, which has only a short name of eight and three characters.
class FatNames {
 public:
  void add_long_part(const Fields& entry) {
    constexpr std::uint64_t kIsLast = 0x40;  // The parts come last first.
    if ((entry.u8(0) & kIsLast) != 0) {
      text_.clear();
      checksum_ = entry.u8(13);
    } else if (entry.u8(0) + 1 != number_ || entry.u8(13) != checksum_) {
      return forget();
    }
    number_ = entry.u8(0) & ~kIsLast;
    text_.insert(0, read_utf16(entry.bytes(1, 10)) + read_utf16(entry.bytes(14, 12)) +
                        read_utf16(entry.bytes(28, 4)));
  }

  void forget() { number_ = 0; }

  /// The name of a file's entry. Parts that do not belong to it are left over from a system that
  /// knew no long names, and are ignored.
  std::u16string name_of(const Fields& entry) {
    std::uint64_t sum = 0;
    for (std::uint64_t i = 0; i < 11; ++i) sum = ((sum << 7U | sum >> 1U) + entry.u8(i)) & 255U;
    if (std::exchange(number_, 0) == 1 && sum == checksum_)
      return text_.substr(0, text_.find(u'\0'));
    const std::u16string extension = short_part(entry, {8, 3}, 0x10);
    return short_part(entry, {0, 8}, 0x08) + (extension.empty() ? u"" : u"." + extension);
  }

 private:
  /// Decodes a part of a short name, which is in lower case if the entry has `lower_flag`. The disk
  /// does not say which code page it uses. This is the upper half of 850, as mtools assumes.
  static std::u16string short_part(const Fields& entry, const DiskRange& field,
                                   std::uint64_t lower_flag) {
    static constexpr std::u16string_view kCodePage =
        u"\u00C7\u00FC\u00E9\u00E2\u00E4\u00E0\u00E5\u00E7\u00EA\u00EB\u00E8\u00EF\u00EE\u00EC"
        u"\u00C4\u00C5\u00C9\u00E6\u00C6\u00F4\u00F6\u00F2\u00FB\u00F9\u00FF\u00D6\u00DC\u00F8"
        u"\u00A3\u00D8\u00D7\u0192\u00E1\u00ED\u00F3\u00FA\u00F1\u00D1\u00AA\u00BA\u00BF\u00AE"
        u"\u00AC\u00BD\u00BC\u00A1\u00AB\u00BB\u2591\u2592\u2593\u2502\u2524\u00C1\u00C2\u00C0"
        u"\u00A9\u2563\u2551\u2557\u255D\u00A2\u00A5\u2510\u2514\u2534\u252C\u251C\u2500\u253C"
        u"\u00E3\u00C3\u255A\u2554\u2569\u2566\u2560\u2550\u256C\u00A4\u00F0\u00D0\u00CA\u00CB"
        u"\u00C8\u0131\u00CD\u00CE\u00CF\u2518\u250C\u2588\u2584\u00A6\u00CC\u2580\u00D3\u00DF"
        u"\u00D4\u00D2\u00F5\u00D5\u00B5\u00FE\u00DE\u00DA\u00DB\u00D9\u00FD\u00DD\u00AF\u00B4"
        u"\u00AD\u00B1\u2017\u00BE\u00B6\u00A7\u00F7\u00B8\u00B0\u00A8\u00B7\u00B9\u00B3\u00B2"
        u"\u25A0\u00A0";
    std::u16string text;
    for (std::uint64_t at = field.offset; at < field.end(); ++at) {
      // A first byte of 0xE5 would mark the entry as deleted, so 5 stands for it.
      const std::uint64_t byte = at == 0 && entry.u8(0) == 5 ? 0xE5 : entry.u8(at);
      text += byte < 128 ? static_cast<char16_t>(byte) : kCodePage[byte - 128];
    }
    text.erase(text.find_last_not_of(u' ') + 1);
    return (entry.u8(12) & lower_flag) != 0 ? lower_latin(text) : text;
  }

  std::u16string text_;
  std::uint64_t number_ = 0;  // Of the part that was added last. The name is complete at one.
  std::uint64_t checksum_ = 0;
};

/// A handle is the offset of a file's entry, or zero for the root. Bare numbers are offsets of
/// fields in an entry.
class FatReader final : public FileSystem {
 public:
  explicit FatReader(const Slice& slice)
      : slice_{slice}, shape_{FatShape::read(slice).value_or(FatShape{})} {
    require(shape_.active_copy < shape_.copies, "its boot sector makes no sense");
    shape_.check(slice);
  }

  [[nodiscard]] FileHandle root() const override { return 0; }

  void check_clean() const override {
    require_clean(!shape_.dirty && shape_.is_marked_clean(table_entry(1)));
  }

  [[nodiscard]] FileFacts inspect(FileHandle file) const override {
    if (file == root()) return {windows_metadata(FileType::kFolder, 0, {}), 0, shape_.root_cluster};
    const Buffer bytes = slice_.read(file, FatShape::kEntryBytes);
    const Fields entry{bytes};
    const bool is_folder = (entry.u8(11) & kFolder) != 0;
    return {windows_metadata(is_folder ? FileType::kFolder : FileType::kFile, entry.u8(11),
                             time_of(entry.u16(24), entry.u16(22))),
            is_folder ? 0 : entry.u32(28), first_cluster(entry)};
  }

  [[nodiscard]] std::vector<FolderEntry> list(FileHandle folder) const override {
    std::vector<FolderEntry> entries;
    scan(folder, [&](const std::u16string& name, FileHandle file) {
      entries.push_back({to_utf8(name), file});
      return true;
    });
    return entries;
  }

  [[nodiscard]] std::optional<FolderEntry> find(FileHandle folder,
                                                const std::string& name) const override {
    const std::u16string wanted = lower_latin(to_utf16(name));
    std::optional<FolderEntry> found;
    scan(folder, [&](const std::u16string& other, FileHandle file) {
      if (lower_latin(other) != wanted) return true;
      // Linux can make two names that differ only in the case of a letter beyond ASCII.
      const bool is_exact = to_utf8(other) == name;
      if (is_exact || !found) found = {to_utf8(other), file};
      return !is_exact;
    });
    return found;
  }

  [[nodiscard]] FileMap map(FileHandle file) const override {
    const Buffer entry = slice_.read(file, FatShape::kEntryBytes);
    FileMap map{Fields{entry}.u32(28)};
    std::uint64_t cluster = first_cluster(Fields{entry});
    for (std::uint64_t offset = 0; offset < map.size_bytes(); offset += shape_.cluster_bytes) {
      if (offset != 0) cluster = table_entry(cluster);
      map.add(slice_, offset, place_of(cluster));
    }
    require(!map.overlaps_itself(), "a file's chain has a loop");
    return map;
  }

 private:
  static constexpr std::uint64_t kLabel = 0x08;
  static constexpr std::uint64_t kFolder = 0x10;
  static constexpr std::uint64_t kLongName = 0x0F;
  static constexpr std::uint64_t kDeleted = 0xE5;

  /// FAT has no time zone, so its times are taken as UTC.
  static Time time_of(std::uint64_t date, std::uint64_t time) {
    using namespace std::chrono;
    const year_month_day calendar{year{1980 + static_cast<int>(date >> 9U)},
                                  month{static_cast<unsigned>(date >> 5U & 15U)},
                                  day{static_cast<unsigned>(date & 31U)}};
    if (!calendar.ok()) return {};
    const std::uint64_t in_day = (time >> 11U) * 3600 + (time >> 5U & 63U) * 60 + (time & 31U) * 2;
    return {sys_seconds{sys_days{calendar}}.time_since_epoch().count() +
            static_cast<std::int64_t>(in_day)};
  }

  [[nodiscard]] std::uint64_t first_cluster(const Fields& entry) const {
    return entry.u16(26) | (shape_.bits == 32 ? entry.u16(20) << 16U : 0);
  }

  [[nodiscard]] std::uint64_t table_entry(std::uint64_t cluster) const {
    const std::uint64_t table = shape_.table.offset + shape_.active_copy * shape_.table.size_bytes;
    const DiskRange place = shape_.place_of_entry(cluster);
    return shape_.decode_entry(cluster, slice_.read(table + place.offset, place.size_bytes));
  }

  [[nodiscard]] DiskRange place_of(std::uint64_t cluster) const {
    require(cluster >= FatShape::kFirst && cluster < FatShape::kFirst + shape_.clusters,
            "a file's chain is broken");
    return {shape_.offset_of(cluster), shape_.cluster_bytes};
  }

  /// Calls `visit(name, handle)` for each entry of a folder, until it returns false.
  template <class Visit>
  void scan(FileHandle folder, Visit visit) const {
    FatNames names;
    if (folder == root() && shape_.bits != 32) {
      scan_entries(shape_.root, names, visit);
      return;
    }
    std::set<std::uint64_t> met;
    std::uint64_t cluster = inspect(folder).identity;
    do {
      require(met.insert(cluster).second, "a folder's chain has a loop");
      if (!scan_entries(place_of(cluster), names, visit)) return;
      cluster = table_entry(cluster);
    } while (cluster <= shape_.bad_mark());
  }

  /// Returns false if the folder ends in `place`, or if `visit` returned false.
  template <class Visit>
  bool scan_entries(const DiskRange& place, FatNames& names, Visit visit) const {
    const Buffer bytes = slice_.read(place.offset, place.size_bytes);
    for (std::uint64_t at = 0; at < bytes.size(); at += FatShape::kEntryBytes) {
      const Fields entry{Fields{bytes}.bytes(at, FatShape::kEntryBytes)};
      if (entry.u8(0) == 0) return false;
      const bool is_dot = entry.has(0, ".          ") || entry.has(0, "..         ");
      if (entry.u8(0) != kDeleted && (entry.u8(11) & 0x3FU) == kLongName) {
        names.add_long_part(entry);
      } else if (entry.u8(0) == kDeleted || (entry.u8(11) & kLabel) != 0 || is_dot) {
        names.forget();
      } else if (!visit(names.name_of(entry), place.offset + at)) {
        return false;
      }
    }
    return true;
  }

  Slice slice_;
  FatShape shape_;
};

}  // namespace shardwell::detail::disk
