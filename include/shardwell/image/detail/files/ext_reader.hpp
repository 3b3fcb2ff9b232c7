#pragma once

// Reads the files and folders of ext2, ext3 and ext4.

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/image/detail/files/ext_inode.hpp"
#include "shardwell/image/detail/files/ext_name_hash.hpp"

namespace shardwell::detail::disk {

/// A handle is the number of an inode. Bare numbers are offsets of fields in on-disk structures.
class ExtReader final : public FileSystem {
 public:
  explicit ExtReader(const Slice& slice) : slice_{slice}, ext_{slice} {}

  [[nodiscard]] FileHandle root() const override { return 2; }

  void check_clean() const override {
    ext_.check_state();
    ext_.check_journal();
  }

  [[nodiscard]] FileFacts inspect(FileHandle file) const override { return inode(file).facts(); }
  [[nodiscard]] FileMap map(FileHandle file) const override { return inode(file).map(); }

  [[nodiscard]] std::vector<FolderEntry> list(FileHandle folder) const override {
    const ExtInode node = inode(folder);
    std::vector<FolderEntry> entries;
    scan(node, node.map(), [&](FolderEntry entry) {
      entries.push_back(std::move(entry));
      return true;
    });
    return entries;
  }

  /// Tries the block that the folder's index gives. The index is only a hint: if the name is not
  /// there, as with a rare kind of hash or a collision, every block is searched.
  [[nodiscard]] std::optional<FolderEntry> find(FileHandle folder,
                                                const std::string& name) const override {
    const ExtInode node = inode(folder);
    const FileMap content = node.map();
    std::optional<FolderEntry> found;
    const auto differs = [&](FolderEntry entry) {
      if (entry.name == name) found = std::move(entry);
      return !found;
    };
    if (node.is_indexed()) scan_block(node, content, indexed_block(content, name), differs);
    if (!found) scan(node, content, differs);
    return found;
  }

 private:
  [[nodiscard]] ExtInode inode(FileHandle file) const { return {slice_, ext_, file}; }

  [[nodiscard]] Buffer read_block(const FileMap& content, std::uint64_t number) const {
    return content.read(slice_, {number * ext_.block_bytes(), ext_.block_bytes()});
  }

  /// Calls `visit(FolderEntry)` for each entry of a folder, until it returns false.
  template <class Visit>
  void scan(const ExtInode& node, const FileMap& content, Visit visit) const {
    const RangeSet data = content.data();
    if (node.is_inline()) {
      // The first four bytes are the number of its parent.
      require(data.size_bytes() >= 4, "a folder makes no sense");
      scan_entries(Fields{content.read(slice_, {4, data.size_bytes() - 4})}, 0, visit);
      return;
    }
    require(data.touches({0, 1}), "a folder makes no sense");
    for (const DiskRange& range : data.ranges()) {
      for (std::uint64_t at = range.offset; at < range.end(); at += ext_.block_bytes()) {
        if (!scan_block(node, content, at / ext_.block_bytes(), visit)) return;
      }
    }
  }

  template <class Visit>
  bool scan_block(const ExtInode& node, const FileMap& content, std::uint64_t number,
                  Visit visit) const {
    constexpr std::string_view kChecksumEntry{"\0\0\0\0\x0C\0\0\xDE", 8};
    const Buffer bytes = read_block(content, number);
    const Fields block{bytes};
    const std::uint64_t tail = bytes.size() - 12;
    if (block.has(tail, kChecksumEntry) && !is_index(node, block, number))
      node.check_checksum(block, tail, tail + 8);
    return scan_entries(block, number == 0 ? 2 : 0, visit);
  }

  /// An index hides in the first block, and in blocks that seem to have one unused entry.
  static bool is_index(const ExtInode& node, const Fields& block, std::uint64_t number) {
    return node.is_indexed() && (number == 0 || block.u16(4) >= block.bytes().size() - 1);
  }

  /// The first `dots` entries may be "." and "..". Returns false if `visit` did.
  template <class Visit>
  static bool scan_entries(const Fields& block, std::uint64_t dots, Visit visit) {
    constexpr std::uint64_t kLongest = 65536;  // Which does not fit its field.
    for (std::uint64_t at = 0, index = 0; at < block.bytes().size(); ++index) {
      const std::uint64_t stated = block.u16(at + 4);
      const std::uint64_t size = stated == 0 || stated == kLongest - 1 ? kLongest : stated;
      require(size % 4 == 0 && size >= 8 + block.u8(at + 6) && size <= block.bytes().size() - at,
              "a folder makes no sense");
      const std::string name{as_text(block.bytes(at + 8, block.u8(at + 6)))};
      const bool is_dot = index < dots && (name == "." || name == "..");
      if (block.u32(at) != 0 && !is_dot && !visit(FolderEntry{name, block.u32(at)})) return false;
      at += size;
    }
    return true;
  }

  /// The block of an indexed folder that should hold `name`.
  [[nodiscard]] std::uint64_t indexed_block(const FileMap& content, const std::string& name) const {
    constexpr std::uint64_t kHalfMd4 = 1;
    constexpr std::uint64_t kUnsignedNames = 2;
    constexpr std::uint64_t kMostLevels = 3;
    const Buffer top = read_block(content, 0);
    const std::uint64_t levels = Fields{top}.u8(30) + 1;
    if (Fields{top}.u8(28) != kHalfMd4 || levels > kMostLevels) return 0;
    const Fields& super = ext_.superblock();
    Md4State seed{};
    for (std::size_t i = 0; i < seed.size(); ++i)
      seed[i] = static_cast<std::uint32_t>(super.u32(236 + 4 * i));
    const std::uint64_t hash = ext_name_hash(name, seed, (super.u32(352) & kUnsignedNames) == 0);
    std::uint64_t number = 0;
    for (std::uint64_t level = 0; level < levels; ++level) {
      // Each entry is the least hash in a block, and that block. The first has a count instead.
      const Buffer block = read_block(content, number);
      const Fields entries{Block{block}.subspan(level == 0 ? 32 : 8)};
      std::uint64_t next = 1;
      while (next < entries.u16(2) && entries.u32(8 * next) <= hash) ++next;
      number = entries.u32(8 * next - 4);
    }
    return number;
  }

  Slice slice_;
  Ext ext_;
};

}  // namespace shardwell::detail::disk
