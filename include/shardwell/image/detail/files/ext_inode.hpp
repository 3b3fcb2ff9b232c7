#pragma once

// One inode of ext2, ext3 or ext4: its metadata, its attributes, and where its blocks are.

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "shardwell/image/detail/files/file_system.hpp"
#include "shardwell/image/detail/formats/ext.hpp"

namespace shardwell::detail::disk {

/// Converts an ACL from the form that ext stores to the form that Linux's system calls take. In the
/// stored one, only the entries for a named user or group have an id.
inline std::string convert_ext_acl(const Fields& stored) {
  constexpr std::uint64_t kNamedUser = 2;
  constexpr std::uint64_t kNamedGroup = 8;
  require(stored.u32(0) == 1, "an ACL makes no sense");
  std::string acl{"\2\0\0\0", 4};
  for (std::uint64_t at = 4; at < stored.bytes().size();) {
    const bool has_id = stored.u16(at) == kNamedUser || stored.u16(at) == kNamedGroup;
    const Block entry = stored.bytes(at, has_id ? 8 : 4);
    acl.append(as_text(entry)).append(8 - entry.size(), '\xFF');
    at += entry.size();
  }
  return acl;
}

/// Bare numbers are offsets of fields in the on-disk structures.
class ExtInode : Pinned {
 public:
  /// Reads the inode and verifies its checksum. The caller keeps `ext` alive.
  ExtInode(const Slice& slice, const Ext& ext, std::uint64_t number)
      : slice_{slice}, ext_{&ext}, number_{number}, bytes_{ext.read_inode(number)} {
    require(inode_.u16(26) != 0, "a name leads to a deleted inode");
    if (const auto seed = ext.checksum_seed()) {
      std::array<std::byte, 4> place{};
      store_little(place.data(), static_cast<std::uint32_t>(number));
      seed_ = Ext::crc32c(Ext::crc32c(*seed, place), inode_.bytes(100, 4));
      check_own_checksum();
    }
  }

  [[nodiscard]] bool is_indexed() const { return has_flag(kIsIndexed); }
  [[nodiscard]] bool is_inline() const { return has_flag(kIsInline); }

  /// Throws if the checksum that follows the first `size` of a block of this inode is wrong.
  void check_checksum(const Fields& block, std::uint64_t size, std::uint64_t sum_at) const {
    require(!seed_ || Ext::crc32c(*seed_, block.bytes(0, size)) == block.u32(sum_at),
            "the checksum of a folder or of a file's extents is wrong");
  }

  [[nodiscard]] FileFacts facts() const {
    FileFacts facts{{}, type() == FileType::kFile ? size_bytes() : 0, number_};
    Metadata& metadata = facts.metadata;
    metadata.type = type();
    metadata.mode = static_cast<std::uint32_t>(inode_.u16(0) & 07777U);
    metadata.uid = static_cast<std::uint32_t>(inode_.u16(2) | inode_.u16(120) << 16U);
    metadata.gid = static_cast<std::uint32_t>(inode_.u16(24) | inode_.u16(122) << 16U);
    metadata.modified = modified();
    if (metadata.type != FileType::kFolder && inode_.u16(26) > 1) metadata.link_group = number_;
    if (metadata.type == FileType::kSymlink) metadata.link_target = link_target();
    if (metadata.type >= FileType::kCharDevice) {
      // The first word has small numbers. If it is zero, the second has them, and can hold more.
      const auto device = static_cast<std::uint32_t>(inode_.u32(inode_.u32(40) != 0 ? 40 : 44));
      metadata.device_major = device >> 8U & 0xFFFU;
      metadata.device_minor = (device & 0xFFU) | (device >> 12U & 0xFFF00U);
    }
    metadata.attributes = attributes();
    metadata.attributes.erase(kInlineData);
    return facts;
  }

  /// The content of a file, a folder or a long symlink.
  [[nodiscard]] FileMap map() const {
    require_plain();
    if (!is_inline()) return map_blocks();
    FileMap map{size_bytes()};
    map.set_resident(
        as_block(std::string{as_text(pointers().bytes())} + attributes()[kInlineData]));
    return map;
  }

 private:
  using Attributes = std::map<std::string, std::string>;

  static constexpr std::uint64_t kIsEncrypted = 0x800;
  static constexpr std::uint64_t kIsIndexed = 0x1000;
  static constexpr std::uint64_t kHasExtents = 0x80000;
  static constexpr std::uint64_t kIsInline = 0x10000000;
  static constexpr std::uint64_t kOldInodeBytes = 128;
  static constexpr std::uint64_t kPointerBytes = 60;
  static constexpr std::uint64_t kAttributeMagic = 0xEA020000;
  /// The attribute that holds what does not fit of a file that is stored in its inode.
  static constexpr const char* kInlineData = "system.data";

  /// A map in the making, and the blocks that were read for it.
  struct Mapping {
    FileMap map;
    std::set<std::uint64_t> read{};
  };

  [[nodiscard]] bool has_flag(std::uint64_t flag) const { return (inode_.u32(32) & flag) != 0; }
  [[nodiscard]] Fields pointers() const { return Fields{inode_.bytes(40, kPointerBytes)}; }

  /// Where the fixed fields end. A large inode has attributes from there on.
  [[nodiscard]] std::uint64_t fields_end() const {
    return kOldInodeBytes + (bytes_.size() > kOldInodeBytes ? inode_.u16(128) : 0);
  }

  void require_plain() const {
    if (has_flag(kIsEncrypted)) throw UnreliableLayout{"it is encrypted, with fscrypt"};
  }

  void check_own_checksum() const {
    const bool is_wide = fields_end() >= 132;
    Buffer blanked = bytes_;
    store_little<std::uint16_t>(&blanked[124], 0);
    if (is_wide) store_little<std::uint16_t>(&blanked[130], 0);
    const std::uint64_t sum = Ext::crc32c(*seed_, blanked);
    require((sum & UINT16_MAX) == inode_.u16(124) && (!is_wide || sum >> 16U == inode_.u16(130)),
            "the checksum of an inode is wrong");
  }

  [[nodiscard]] FileType type() const {
    constexpr std::array<std::uint64_t, 7> kCodes{8, 4, 10, 1, 12, 2, 6};  // In FileType's order.
    const auto* const found = std::ranges::find(kCodes, inode_.u16(0) >> 12U);
    require(found != kCodes.end(), "an inode has no type");
    return static_cast<FileType>(found - kCodes.begin());
  }

  [[nodiscard]] std::uint64_t size_bytes() const {
    constexpr std::uint64_t kLargeFolders = 0x4000;
    const bool is_wide =
        type() == FileType::kFile || (ext_->superblock().u32(96) & kLargeFolders) != 0;
    const std::uint64_t size = inode_.u32(4) | (is_wide ? inode_.u32(108) << 32U : 0);
    require(size >> 32U < ext_->block_bytes(), "a file's size makes no sense");
    return size;
  }

  [[nodiscard]] Time modified() const {
    // The extra word has nanoseconds, above two more bits of seconds.
    const std::uint64_t extra = fields_end() >= 140 ? inode_.u32(136) : 0;
    return {static_cast<std::int32_t>(inode_.u32(16)) + static_cast<std::int64_t>(extra % 4 << 32U),
            static_cast<std::uint32_t>(std::min<std::uint64_t>(extra / 4, 999'999'999))};
  }

  [[nodiscard]] std::string link_target() const {
    require_plain();
    const std::uint64_t size = size_bytes();
    require(size != 0 && size <= ext_->block_bytes(), "a symlink makes no sense");
    const Buffer target =
        size < kPointerBytes ? to_buffer(pointers().bytes(0, size)) : map().read(slice_, {0, size});
    require(as_text(target).find('\0') == std::string_view::npos, "a symlink makes no sense");
    return std::string{as_text(target)};
  }

  [[nodiscard]] Buffer read_block(std::uint64_t block) const {
    return slice_.read(place_of(block, 1).offset, ext_->block_bytes());
  }

  [[nodiscard]] DiskRange place_of(std::uint64_t block, std::uint64_t count) const {
    require(block != 0 && block < slice_.size_bytes() / ext_->block_bytes(),
            "a file lies past its end");
    return {block * ext_->block_bytes(), count * ext_->block_bytes()};
  }

  [[nodiscard]] Buffer read_map_block(Mapping& mapping, std::uint64_t block) const {
    require(mapping.read.insert(block).second, "a file's map has a loop");
    return read_block(block);
  }

  [[nodiscard]] FileMap map_blocks() const {
    constexpr std::uint64_t kDirectBlocks = 12;
    Mapping mapping{FileMap{size_bytes()}};
    if (has_flag(kHasExtents)) {
      add_extents(mapping, pointers(), pointers().u16(6));
      return std::move(mapping.map);
    }
    for (std::uint64_t i = 0, first = 0, span = 1; i < kPointerBytes / 4; ++i, first += span) {
      if (i >= kDirectBlocks) span *= ext_->block_bytes() / 4;
      add_indirect(mapping, pointers().u32(4 * i), first, span);
    }
    return std::move(mapping.map);
  }

  void add_extents(Mapping& mapping, const Fields& node, std::uint64_t depth) const {
    constexpr std::uint64_t kEntryBytes = 12;
    constexpr std::uint64_t kMostDepth = 5;
    constexpr std::uint64_t kMostWritten = 32768;  // A longer extent is unwritten: it is zeros.
    require(node.has(0, "\x0A\xF3") && node.u16(6) == depth && depth <= kMostDepth &&
                node.u16(2) <= node.u16(4),
            "a file's extents make no sense");
    for (std::uint64_t i = 1; i <= node.u16(2); ++i) {
      const Fields entry{node.bytes(i * kEntryBytes, kEntryBytes)};
      if (depth != 0) {
        const Buffer block = read_map_block(mapping, entry.u32(4) | entry.u16(8) << 32U);
        const Fields child{block};
        const std::uint64_t end = (child.u16(4) + 1) * kEntryBytes;
        check_checksum(child, end, end);
        add_extents(mapping, child, depth - 1);
      } else if (entry.u16(4) <= kMostWritten) {
        require(entry.u16(4) != 0, "a file's extents make no sense");
        mapping.map.add(slice_, entry.u32(0) * ext_->block_bytes(),
                        place_of(entry.u32(8) | entry.u16(6) << 32U, entry.u16(4)));
      }
    }
  }

  /// Adds the `span` blocks of the file from `first` on, for which one pointer stands. Zero is a
  /// hole. With a span of one it points to data, and otherwise to a block of further pointers.
  void add_indirect(Mapping& mapping, std::uint64_t block, std::uint64_t first,
                    std::uint64_t span) const {
    const std::uint64_t offset = first * ext_->block_bytes();
    if (block == 0 || offset >= mapping.map.size_bytes()) return;
    if (span == 1) return mapping.map.add(slice_, offset, place_of(block, 1));
    const Buffer list = read_map_block(mapping, block);
    const std::uint64_t count = list.size() / 4;
    for (std::uint64_t i = 0; i < count; ++i) {
      add_indirect(mapping, Fields{list}.u32(4 * i), first + i * (span / count), span / count);
    }
  }

  [[nodiscard]] Attributes attributes() const {
    Attributes found;
    if (const std::uint64_t at = fields_end();
        at + 8 <= bytes_.size() && inode_.u32(at) == kAttributeMagic) {
      add_attributes(found, Fields{inode_.bytes().subspan(at + 4)}, 0);
    }
    if (const std::uint64_t block = inode_.u32(104) | inode_.u16(118) << 32U; block != 0) {
      const Buffer bytes = read_block(block);
      require(Fields{bytes}.u32(0) == kAttributeMagic, "a file's attributes make no sense");
      check_attribute_checksum(block, bytes);
      add_attributes(found, Fields{bytes}, 32);
    }
    return found;
  }

  /// Files may share a block of attributes, so its checksum depends on its number and on no inode.
  void check_attribute_checksum(std::uint64_t block, Buffer bytes) const {
    const auto seed = ext_->checksum_seed();
    if (!seed) return;
    const std::uint64_t stated = Fields{bytes}.u32(16);
    store_little<std::uint32_t>(&bytes[16], 0);
    std::array<std::byte, 8> place{};
    store_little(place.data(), block);
    require(Ext::crc32c(Ext::crc32c(*seed, place), bytes) == stated,
            "the checksum of a file's attributes is wrong");
  }

  /// Adds the attributes whose entries begin `at` an offset of `area`, which also has their values.
  void add_attributes(Attributes& found, const Fields& area, std::uint64_t at) const {
    constexpr std::uint64_t kMostTotalBytes = std::uint64_t{16} << 20U;
    // An entry gives the start of its name by a number. The other numbers are for internal use.
    static const std::map<std::uint64_t, std::string> kPrefixes{{1, "user."},
                                                                {2, "system.posix_acl_access"},
                                                                {3, "system.posix_acl_default"},
                                                                {4, "trusted."},
                                                                {6, "security."},
                                                                {7, "system."}};
    for (std::uint64_t total = 0; area.u32(at) != 0; at += 16 + divide_up(area.u8(at), 4) * 4) {
      const auto prefix = kPrefixes.find(area.u8(at + 1));
      if (prefix == kPrefixes.end()) continue;
      const std::uint64_t size = area.u32(at + 8);
      total += size;
      require(total <= kMostTotalBytes, "a file's attributes make no sense");
      // A large value is the content of an inode of its own.
      const std::uint64_t holder = area.u32(at + 4);
      const Buffer value =
          holder != 0 ? ExtInode{slice_, *ext_, holder}.map_blocks().read(slice_, {0, size})
                      : to_buffer(area.bytes(size == 0 ? 0 : area.u16(at + 2), size));
      const bool is_acl = prefix->second.starts_with("system.posix_acl");
      found[prefix->second + std::string{as_text(area.bytes(at + 16, area.u8(at)))}] =
          is_acl ? convert_ext_acl(Fields{value}) : std::string{as_text(value)};
    }
  }

  Slice slice_;
  const Ext* ext_;
  std::uint64_t number_;
  Buffer bytes_;
  Fields inode_{bytes_};
  std::optional<std::uint64_t> seed_;  // What the checksums of its blocks start from.
};

}  // namespace shardwell::detail::disk
