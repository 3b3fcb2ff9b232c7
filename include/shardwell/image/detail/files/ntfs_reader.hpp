#pragma once

// Reads the files and folders of NTFS.

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/image/detail/files/ntfs_table.hpp"

namespace shardwell::detail::disk {

/// The b-tree of a folder's names. Bare numbers are offsets of fields in on-disk structures.
class NtfsIndex {
 public:
  struct Item {
    /// Empty for the item that ends a node, which is there only for its child.
    std::u16string name;
    std::uint64_t reference = 0;
    bool is_shown = false;  ///< It is no short alias, and none of the file system's own files.
    std::optional<std::uint64_t> child{};  ///< The node of the names that sort before this one.
  };

  NtfsIndex(const Slice& slice, const NtfsTable& table, std::uint64_t folder) : slice_{slice} {
    constexpr std::u16string_view kName = u"$I30";
    const NtfsFile file = table.read(folder);
    root_ = table.value(file, NtfsAttribute::kIndexRoot, kName);
    block_bytes_ = Fields{root_}.u32(8);
    require(std::has_single_bit(block_bytes_) && block_bytes_ >= 512 && block_bytes_ <= 65536,
            kDamage);
    unit_bytes_ = block_bytes_ >= table.shape().cluster_bytes ? table.shape().cluster_bytes : 512;
    const auto pieces = file.pieces(NtfsAttribute::kIndexBlocks, kName);
    if (!pieces.empty()) blocks_ = table.map(pieces);
  }

  [[nodiscard]] std::vector<Item> top() const { return parse(Fields{root_}, 16); }

  /// Reads a child. Each may be read only once, which stops loops.
  std::vector<Item> child(std::uint64_t number) {
    require(met_.insert(number).second && number < blocks_.size_bytes() / unit_bytes_, kDamage);
    Buffer block = blocks_.read(slice_, {number * unit_bytes_, block_bytes_});
    require(Fields{block}.has(0, "INDX") && Fields{block}.u64(16) == number, kDamage);
    apply_ntfs_fixups(block);
    return parse(Fields{block}, 24);
  }

 private:
  static constexpr const char* kDamage = "a folder makes no sense";

  static std::vector<Item> parse(const Fields& node, std::uint64_t header) {
    constexpr std::uint64_t kHasChild = 1;
    constexpr std::uint64_t kIsEnd = 2;
    constexpr std::uint64_t kShortAlias = 2;
    constexpr std::uint64_t kOwnFiles = 16;
    const Fields used{node.bytes(header, node.u32(header + 4))};
    std::vector<Item> items;
    for (std::uint64_t at = used.u32(0);; at += used.u16(at + 8)) {
      require(used.u16(at + 8) >= 16, kDamage);
      const Fields entry{used.bytes(at, used.u16(at + 8))};
      Item& item = items.emplace_back();
      if ((entry.u16(12) & kHasChild) != 0) item.child = entry.u64(entry.bytes().size() - 8);
      if ((entry.u16(12) & kIsEnd) != 0) return items;
      item.name = read_utf16(entry.bytes(82, 2 * entry.u8(80)));
      item.reference = entry.u64(0);
      item.is_shown =
          entry.u8(81) != kShortAlias && (item.reference & NtfsTable::kNumberMask) >= kOwnFiles;
    }
  }

  Slice slice_;
  Buffer root_;
  FileMap blocks_{0};
  std::uint64_t block_bytes_ = 0;
  std::uint64_t unit_bytes_ = 0;  // The unit in which children are numbered.
  std::set<std::uint64_t> met_;
};

/// A handle is a reference to a record. Bare numbers are offsets of fields in on-disk structures.
class NtfsReader final : public FileSystem {
 public:
  explicit NtfsReader(const Slice& slice) : slice_{slice}, table_{slice} {}

  [[nodiscard]] FileHandle root() const override { return kRoot; }

  void check_clean() const override {
    check_ntfs_flags(Fields{table_.value(table_.read(kVolume), NtfsAttribute::kVolumeInformation)});
    const FileMap log = map(kLog);
    for (const std::uint64_t offset : kNtfsRestartPages) {
      check_ntfs_restart_page(Fields{log.read(slice_, {offset, 512})});
    }
  }

  [[nodiscard]] FileFacts inspect(FileHandle handle) const override {
    const NtfsFile file = table_.read(handle);
    const Buffer standard = table_.value(file, NtfsAttribute::kStandardInformation);
    const std::string target = link_target(file);
    FileType type = file.is_folder() ? FileType::kFolder : FileType::kFile;
    if (!target.empty()) type = FileType::kSymlink;
    FileFacts facts{
        windows_metadata(type, Fields{standard}.u32(32), time_of(Fields{standard}.u64(8))),
        type == FileType::kFile ? NtfsTable::size_of(file.pieces(NtfsAttribute::kData)) : 0,
        handle & NtfsTable::kNumberMask};
    facts.metadata.link_target = target;
    const auto names = std::ranges::count_if(file.attributes, [](const NtfsAttribute& one) {
      return one.is(NtfsAttribute::kFileName) && one.is_resident() && one.value().u8(65) != 2;
    });
    if (type != FileType::kFolder && names > 1) facts.metadata.link_group = facts.identity;
    return facts;
  }

  [[nodiscard]] std::vector<FolderEntry> list(FileHandle folder) const override {
    NtfsIndex index{slice_, table_, folder};
    std::vector<FolderEntry> entries;
    std::vector<std::uint64_t> unread;
    for (std::vector<NtfsIndex::Item> node = index.top();;) {
      for (const NtfsIndex::Item& item : node) {
        if (item.is_shown) entries.push_back({to_utf8(item.name), item.reference});
        if (item.child) unread.push_back(*item.child);
      }
      if (unread.empty()) return entries;
      node = index.child(unread.back());
      unread.pop_back();
    }
  }

  /// Descends the folder's b-tree, which sorts names as upper case first and then as they are. A
  /// name that differs only in case is returned if there is no exact one.
  [[nodiscard]] std::optional<FolderEntry> find(FileHandle folder,
                                                const std::string& name) const override {
    const std::u16string exact = to_utf16(name);
    const std::u16string upper = to_upper(exact);
    NtfsIndex index{slice_, table_, folder};
    std::optional<FolderEntry> found;
    for (std::vector<NtfsIndex::Item> node = index.top();;) {
      auto item = node.begin();
      for (; item + 1 != node.end(); ++item) {
        const std::u16string other = to_upper(item->name);
        if (item->is_shown && other == upper) found = {to_utf8(item->name), item->reference};
        if (item->is_shown && item->name == exact) return found;
        if (other == upper ? item->name > exact : other > upper) break;
      }
      if (!item->child) return found;
      node = index.child(*item->child);
    }
  }

  [[nodiscard]] FileMap map(FileHandle handle) const override {
    const NtfsFile file = table_.read(handle);
    if (!file.pieces(NtfsAttribute::kReparsePoint).empty()) {
      refuse_reparse_point(Fields{table_.value(file, NtfsAttribute::kReparsePoint)}.u32(0));
    }
    FileMap map = table_.map(file.pieces(NtfsAttribute::kData));
    std::set<std::string> streams;
    for (const NtfsAttribute& one : file.attributes) {
      if (one.fields.u32(0) == NtfsAttribute::kData && !one.name().empty())
        streams.insert(to_utf8(read_utf16(one.name())));
    }
    for (const std::string& stream : streams)
      map.omitted.push_back("its named stream '" + stream + "'");
    return map;
  }

 private:
  // The numbers of the file system's own files.
  static constexpr std::uint64_t kLog = 2;
  static constexpr std::uint64_t kVolume = 3;
  static constexpr std::uint64_t kRoot = 5;
  static constexpr std::uint64_t kUpperCase = 10;

  /// NTFS counts tenths of microseconds from the start of 1601.
  static Time time_of(std::uint64_t ticks) {
    constexpr std::uint64_t kTicksInSecond = 10'000'000;
    constexpr std::int64_t kSecondsTo1970 = 11'644'473'600;
    return {static_cast<std::int64_t>(ticks / kTicksInSecond) - kSecondsTo1970,
            static_cast<std::uint32_t>(ticks % kTicksInSecond * 100)};
  }

  /// A reparse point hands a file to a driver of Windows, so its own data is not its content.
  [[noreturn]] static void refuse_reparse_point(std::uint64_t tag) {
    constexpr std::uint64_t kCompactOs = 0x80000017;
    constexpr std::uint64_t kDeduplicated = 0x80000013;
    std::string what = "a reparse point, such as a cloud drive makes";
    if (tag == kCompactOs) what = "compressed with CompactOS (WOF)";
    if (tag == kDeduplicated) what = "kept by Windows Server's deduplication";
    throw UnreliableLayout{"it is " + what + ", which is not supported"};
  }

  /// Where a symlink or a junction leads, with slashes for backslashes. Empty for other files.
  [[nodiscard]] std::string link_target(const NtfsFile& file) const {
    constexpr std::uint64_t kJunction = 0xA0000003;
    constexpr std::uint64_t kSymlink = 0xA000000C;
    constexpr std::uint64_t kLinuxSymlink = 0xA000001D;
    if (file.pieces(NtfsAttribute::kReparsePoint).empty()) return interix_target(file);
    const Buffer bytes = table_.value(file, NtfsAttribute::kReparsePoint);
    const Fields point{bytes};
    const std::uint64_t tag = point.u32(0);
    std::string target;
    if (tag == kLinuxSymlink) {
      target = as_text(point.bytes(12, point.u16(4) - 4));
    } else if (tag == kSymlink || tag == kJunction) {
      const std::uint64_t names = tag == kSymlink ? 20 : 16;
      target = to_utf8(read_utf16(point.bytes(names + point.u16(8), point.u16(10))));
      if (target.starts_with("\\??\\")) target.erase(0, 4);
      std::ranges::replace(target, '\\', '/');
    } else {
      return {};
    }
    require(!target.empty() && target.find('\0') == std::string::npos, "a symlink makes no sense");
    return target;
  }

  /// The same for a symlink that ntfs-3g made: a system file that begins with a signature.
  [[nodiscard]] std::string interix_target(const NtfsFile& file) const {
    constexpr std::uint64_t kIsSystem = 0x04;
    constexpr std::uint64_t kIsEncrypted = 0x4000;
    constexpr std::uint64_t kMostBytes = 8200;
    constexpr std::string_view kSignature = "IntxLNK\1";
    const auto data = file.pieces(NtfsAttribute::kData);
    const Buffer standard = table_.value(file, NtfsAttribute::kStandardInformation);
    if (data.empty() || (Fields{standard}.u32(32) & (kIsSystem | kIsEncrypted)) != kIsSystem)
      return {};
    const std::uint64_t size = NtfsTable::size_of(data);
    if (size <= kSignature.size() || size > kMostBytes) return {};
    const Buffer bytes = table_.value(file, NtfsAttribute::kData);
    if (!Fields{bytes}.has(0, kSignature)) return {};
    const std::string target = to_utf8(read_utf16(Block{bytes}.subspan(kSignature.size())));
    return target.find('\0') == std::string::npos ? target : "";
  }

  /// Each file system has its own table of upper case, which is read only for letters beyond ASCII.
  [[nodiscard]] std::u16string to_upper(std::u16string text) const {
    for (char16_t& c : text) {
      if (c >= u'a' && c <= u'z') c = static_cast<char16_t>(c - 32);
      if (c < 128) continue;
      if (!upper_case_) upper_case_ = map(kUpperCase);
      c = read_utf16(upper_case_->read(slice_, {2 * std::uint64_t{c}, 2})).front();
    }
    return text;
  }

  Slice slice_;
  NtfsTable table_;
  mutable std::optional<FileMap> upper_case_;
};

}  // namespace shardwell::detail::disk
