#pragma once

// The superblock and the groups of ext2, ext3 and ext4, and their free space.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/image/detail/formats/ext_files.hpp"

namespace shardwell::detail::disk {

/// Reads an ext2, ext3 or ext4 file system. Bare numbers are offsets of fields in its on-disk
/// structures.
class Ext : Pinned {
 public:
  /// Returns "ext2", "ext3" or "ext4", or null if `slice` has none of them.
  static const char* name(const Slice& slice) {
    if (!slice.holds(kSuperOffset, kSuperBytes) || !slice.has(kSuperOffset + 56, "\x53\xEF")) {
      return nullptr;
    }
    const Buffer bytes = slice.read(kSuperOffset, kSuperBytes);
    const Fields super{bytes};
    if (super.u32(96) >= kExtents || super.u32(100) >= kHugeFile) return "ext4";
    return (super.u32(92) & kJournal) != 0 ? "ext3" : "ext2";
  }

  /// Whether `slice` is an ext file system that was last mounted at "/".
  static bool was_root(const Slice& slice) {
    return name(slice) != nullptr && slice.has(kSuperOffset + 136, {"/\0", 2});
  }

  /// The free ranges. Throws UnreliableLayout unless each bitmap agrees with its checksum, with its
  /// group's count of free blocks, and with the locations of the file system's own tables and of
  /// every file.
  static RangeSet free_space(const Slice& slice) {
    const Ext ext{slice};
    if (ext.has_ro_compat(~kKnownRoCompat)) throw UnreliableLayout{kUnknownFeature};
    ext.check_state();
    const std::vector<Group> groups = ext.read_groups();
    const RangeSet tables = ext.tables(groups);
    RangeSet free;
    for (std::uint64_t number = 0; number < groups.size(); ++number) {
      require(ext.append_free(free, number, groups[number], tables) == groups[number].free_clusters,
              "a block bitmap disagrees with its count of free blocks");
    }
    require((free & tables).ranges().empty(), "a block bitmap calls its own tables free");
    ExtFiles files{slice, {ext.block_bytes_, ext.blocks_, ext.inode_bytes_}, free};
    for (const Group& group : groups) files.check_table(group.inode_table, group.inodes);
    ext.check_journal();
    return free;
  }

  static std::uint64_t crc32c(std::uint64_t state, Block bytes) {
    return crc<0x82F63B78>(state, bytes);
  }

  /// Reads the superblock. Throws UnreliableLayout if it is damaged, or has a feature that a reader
  /// must know and this one does not.
  explicit Ext(const Slice& slice) : slice_{slice}, bytes_{slice.read(kSuperOffset, kSuperBytes)} {
    check_superblock();
    const std::uint64_t cluster_log = super_.u32(has_ro_compat(kClusters) ? 28 : 24);
    require(super_.u32(24) <= 6 && cluster_log >= super_.u32(24) && cluster_log <= 20,
            "its block size makes no sense");
    block_bytes_ = std::uint64_t{1024} << super_.u32(24);
    cluster_bytes_ = std::uint64_t{1024} << cluster_log;
    blocks_ = super_.u32(4) | (has_incompat(k64Bit) ? super_.u32(336) << 32U : 0);
    require(blocks_ <= slice.size_bytes() / block_bytes_, "it is larger than the space it is in");
    first_block_ = super_.u32(20);
    group_blocks_ = super_.u32(32);
    group_clusters_ = group_blocks_ * block_bytes_ / cluster_bytes_;
    descriptor_bytes_ = has_incompat(k64Bit) ? super_.u16(254) : 32;
    require(first_block_ == (cluster_bytes_ == 1024 ? 1U : 0U) && first_block_ < blocks_ &&
                group_clusters_ >= 8 && group_clusters_ <= 8 * block_bytes_ &&
                group_clusters_ == super_.u32(36) &&
                group_clusters_ * cluster_bytes_ == group_blocks_ * block_bytes_ &&
                std::has_single_bit(descriptor_bytes_) && descriptor_bytes_ >= 32 &&
                descriptor_bytes_ <= 1024,
            "its superblock makes no sense");
    groups_ = divide_up(blocks_ - first_block_, group_blocks_);
    require(groups_ <= kMostGroups && groups_ * super_.u32(40) == super_.u32(0),
            "its counts of groups and inodes disagree");
    inode_bytes_ = super_.u32(76) == 0 ? 128 : super_.u16(88);
    require(
        std::has_single_bit(inode_bytes_) && inode_bytes_ >= 128 && inode_bytes_ <= block_bytes_,
        "its inode size makes no sense");
    inode_table_blocks_ = divide_up(super_.u32(40) * inode_bytes_, block_bytes_);
    seed_ =
        has_incompat(kChecksumSeed) ? super_.u32(624) : crc32c(UINT32_MAX, super_.bytes(104, 16));
  }

  [[nodiscard]] const Fields& superblock() const noexcept { return super_; }
  [[nodiscard]] std::uint64_t block_bytes() const noexcept { return block_bytes_; }

  /// What the checksums of metadata start from, or nothing if it has none.
  [[nodiscard]] std::optional<std::uint64_t> checksum_seed() const {
    return has_ro_compat(kMetadataChecksums) ? std::optional{seed_} : std::nullopt;
  }

  [[nodiscard]] Buffer read_inode(std::uint64_t number) const {
    require(number != 0 && number <= super_.u32(0), "a name leads to no inode");
    const std::uint64_t group = (number - 1) / super_.u32(40);
    const std::uint64_t table = parse_group(group, read_descriptors(group)).inode_table;
    return slice_.read(table * block_bytes_ + (number - 1) % super_.u32(40) * inode_bytes_,
                       inode_bytes_);
  }

  /// Throws unless the superblock says that it was cleanly unmounted, with no errors.
  void check_state() const {
    require((super_.u16(58) & 2U) == 0, "it has recorded errors");
    require_clean(super_.u16(58) == 1 && !has_incompat(kNeedsRecovery) &&
                  !has_ro_compat(kHasOrphans) && super_.u32(232) == 0);
  }

  /// Throws unless the journal is empty. The superblock's recovery flag can be clear while the
  /// journal still holds changes, which e2fsck would replay.
  void check_journal() const {
    constexpr std::uint64_t kUsesExtents = 0x80000;
    constexpr int kMostLevels = 6;
    const std::uint64_t number = super_.u32(224);
    if ((super_.u32(92) & kJournal) == 0 || number == 0) return;
    require(number <= super_.u32(0), "its journal is missing");
    const Buffer inode = read_inode(number);
    std::uint64_t first = Fields{inode}.u32(40);
    if ((Fields{inode}.u32(32) & kUsesExtents) != 0) {
      // A node of an extent tree is a header of 12 bytes, and then entries of 12.
      Buffer node = to_buffer(Fields{inode}.bytes(40, 24));
      for (int level = 0; level < kMostLevels && Fields{node}.u16(6) != 0; ++level) {
        node = slice_.read((Fields{node}.u32(16) | Fields{node}.u16(20) << 32U) * block_bytes_, 24);
      }
      first = Fields{node}.u32(20) | Fields{node}.u16(18) << 32U;
    }
    const Buffer journal = slice_.read(first * block_bytes_, 32);
    require(Fields{journal}.has(0, "\xC0\x3B\x39\x98"), "its journal is missing");
    require_clean(Fields{journal}.u32(28) == 0);  // Where a replay would start.
  }

 private:
  static constexpr const char* kUnknownFeature = "it has a feature that this release does not know";
  static constexpr std::uint64_t kSuperOffset = 1024;
  static constexpr std::uint64_t kSuperBytes = 1024;
  static constexpr std::uint64_t kMostGroups = std::uint64_t{1} << 24U;
  static constexpr std::uint64_t kInodeUninit = 0x1;
  static constexpr std::uint64_t kBlockUninit = 0x2;

  // Compatible features, which any reader may ignore.
  static constexpr std::uint64_t kJournal = 0x4;
  static constexpr std::uint64_t kSparseSuper2 = 0x200;
  // Incompatible features, which a reader must know.
  static constexpr std::uint64_t kNeedsRecovery = 0x4;
  static constexpr std::uint64_t kMetaGroups = 0x10;
  static constexpr std::uint64_t kExtents = 0x40;
  static constexpr std::uint64_t k64Bit = 0x80;
  static constexpr std::uint64_t kChecksumSeed = 0x2000;
  static constexpr std::uint64_t kKnownIncompat = 0x3E7D6;
  // Read-only compatible features, which a writer must know.
  static constexpr std::uint64_t kSparseSuper = 0x1;
  static constexpr std::uint64_t kHugeFile = 0x8;
  static constexpr std::uint64_t kGroupChecksums = 0x10;
  static constexpr std::uint64_t kClusters = 0x200;
  static constexpr std::uint64_t kMetadataChecksums = 0x400;
  static constexpr std::uint64_t kHasOrphans = 0x10000;
  static constexpr std::uint64_t kKnownRoCompat = 0x1F77B;

  struct Group {
    std::uint64_t block_bitmap;
    std::uint64_t inode_bitmap;
    std::uint64_t inode_table;
    std::uint64_t free_clusters;
    std::uint64_t bitmap_checksum;
    std::uint64_t inodes;  ///< How many inodes are initialised. The rest may hold anything.
    bool has_bitmap;       ///< If not, the group has never held anything but tables.
  };

  [[nodiscard]] bool has_incompat(std::uint64_t features) const {
    return (super_.u32(96) & features) != 0;
  }

  [[nodiscard]] bool has_ro_compat(std::uint64_t features) const {
    return (super_.u32(100) & features) != 0;
  }

  void check_superblock() const {
    if (super_.u32(76) > 1 || has_incompat(~kKnownIncompat))
      throw UnreliableLayout{kUnknownFeature};
    require(!has_ro_compat(kMetadataChecksums) ||
                crc32c(UINT32_MAX, super_.bytes(0, 1020)) == super_.u32(1020),
            "the checksum of its superblock is wrong");
  }

  [[nodiscard]] bool has_superblock(std::uint64_t group) const {
    if (group == 0) return true;
    if ((super_.u32(92) & kSparseSuper2) != 0) {
      return group == super_.u32(588) || group == super_.u32(592);
    }
    if (!has_ro_compat(kSparseSuper)) return true;
    for (const std::uint64_t base : {3U, 5U, 7U}) {
      std::uint64_t power = 1;
      while (power < group) power *= base;
      if (power == group) return true;
    }
    return false;
  }

  [[nodiscard]] std::uint64_t start_of(std::uint64_t group) const {
    return first_block_ + group * group_blocks_;
  }

  [[nodiscard]] std::uint64_t after_superblock(std::uint64_t group) const {
    if (group == 0) return kSuperOffset / block_bytes_ + 1;
    return start_of(group) + (has_superblock(group) ? 1 : 0);
  }

  [[nodiscard]] std::uint64_t descriptors_in_block() const {
    return block_bytes_ / descriptor_bytes_;
  }

  /// How many blocks of group descriptors follow a superblock. With the meta_bg feature, each
  /// further block is stored in the groups that it describes.
  [[nodiscard]] std::uint64_t leading_descriptor_blocks() const {
    return has_incompat(kMetaGroups) ? super_.u32(260) : divide_up(groups_, descriptors_in_block());
  }

  void check_descriptor(std::uint64_t number, const Fields& descriptor) const {
    std::array<std::byte, 4> place{};
    store_little(place.data(), static_cast<std::uint32_t>(number));
    const Block head = descriptor.bytes(0, 30);
    const Block tail = descriptor.bytes().subspan(32);
    std::uint64_t sum = seed_;
    if (has_ro_compat(kMetadataChecksums)) {
      const std::array<std::byte, 2> blank{};
      for (const Block part : {Block{place}, head, Block{blank}, tail}) sum = crc32c(sum, part);
    } else if (has_ro_compat(kGroupChecksums)) {
      sum = UINT16_MAX;
      for (const Block part : {super_.bytes(104, 16), Block{place}, head, tail}) {
        sum = crc<0xA001>(sum, part);
      }
    } else {
      return;
    }
    require((sum & UINT16_MAX) == descriptor.u16(30), "the checksum of a group is wrong");
  }

  /// The block that holds the descriptor of `group`.
  [[nodiscard]] Buffer read_descriptors(std::uint64_t group) const {
    const std::uint64_t index = group / descriptors_in_block();
    const std::uint64_t at = index < leading_descriptor_blocks()
                                 ? after_superblock(0) + index
                                 : after_superblock(index * descriptors_in_block());
    return slice_.read(at * block_bytes_, block_bytes_);
  }

  [[nodiscard]] Group parse_group(std::uint64_t number, Block block) const {
    const std::uint64_t slot = number % descriptors_in_block();
    const Fields fields{Fields{block}.bytes(slot * descriptor_bytes_, descriptor_bytes_)};
    check_descriptor(number, fields);
    const bool wide = descriptor_bytes_ >= 64;
    const auto place = [&](std::uint64_t at) {
      const std::uint64_t found = fields.u32(at) | (wide ? fields.u32(at + 32) << 32U : 0);
      require(found >= after_superblock(0) && found < blocks_, "a group's table is misplaced");
      return found;
    };
    const auto number_at = [&](std::uint64_t at) {
      return fields.u16(at) | (wide ? fields.u16(at + 32) << 16U : 0);
    };
    const bool lazy = has_ro_compat(kGroupChecksums | kMetadataChecksums);
    const std::uint64_t flags = lazy ? fields.u16(18) : 0;
    const std::uint64_t inodes = super_.u32(40);
    const std::uint64_t unused = lazy ? fields.u16(28) | (wide ? fields.u16(50) << 16U : 0) : 0;
    require(unused <= inodes, "its counts of groups and inodes disagree");
    return {place(0),
            place(4),
            place(8),
            number_at(12),
            number_at(24),
            (flags & kInodeUninit) != 0 ? 0 : inodes - unused,
            (flags & kBlockUninit) == 0};
  }

  [[nodiscard]] std::vector<Group> read_groups() const {
    std::vector<Group> groups;
    Buffer block;
    for (std::uint64_t number = 0; number < groups_; ++number) {
      if (number % descriptors_in_block() == 0) block = read_descriptors(number);
      groups.push_back(parse_group(number, block));
    }
    return groups;
  }

  /// The clusters that hold superblocks, descriptors, bitmaps and inodes.
  [[nodiscard]] RangeSet tables(const std::vector<Group>& groups) const {
    std::vector<DiskRange> ranges;
    const auto add = [&](std::uint64_t block, std::uint64_t count) {
      require(count <= blocks_ - block, "a group's table is misplaced");
      ranges.push_back({block * block_bytes_, count * block_bytes_});
    };
    for (std::uint64_t number = 0; number < groups_; ++number) {
      std::uint64_t end = after_superblock(number);
      const std::uint64_t slot = number % descriptors_in_block();
      if (number / descriptors_in_block() >= leading_descriptor_blocks()) {
        if (slot <= 1 || slot == descriptors_in_block() - 1) ++end;
      } else if (has_superblock(number)) {
        end += leading_descriptor_blocks() + super_.u16(206);
      }
      add(start_of(number), end - start_of(number));
      add(groups[number].block_bitmap, 1);
      add(groups[number].inode_bitmap, 1);
      add(groups[number].inode_table, inode_table_blocks_);
    }
    return RangeSet{std::move(ranges)}.widened(cluster_bytes_, blocks_ * block_bytes_);
  }

  /// Appends the free ranges of a group to `free`, and returns how many clusters they hold.
  std::uint64_t append_free(RangeSet& free, std::uint64_t number, const Group& group,
                            const RangeSet& tables) const {
    const std::uint64_t start = start_of(number);
    const DiskRange range{start * block_bytes_,
                          std::min(group_blocks_, blocks_ - start) * block_bytes_};
    require(range.size_bytes % cluster_bytes_ == 0, "it ends inside a cluster");
    if (!group.has_bitmap) {
      const RangeSet unused = RangeSet::of(range) - tables;
      for (const DiskRange& part : unused.ranges()) free.append(part);
      return unused.size_bytes() / cluster_bytes_;
    }
    const Buffer bitmap = slice_.read(group.block_bitmap * block_bytes_, block_bytes_);
    const std::uint64_t mask = descriptor_bytes_ >= 64 ? UINT32_MAX : UINT16_MAX;
    require(!has_ro_compat(kMetadataChecksums) ||
                (crc32c(seed_, Block{bitmap}.first(group_clusters_ / 8)) & mask) ==
                    group.bitmap_checksum,
            "the checksum of a block bitmap is wrong");
    return append_clear_bits(free, bitmap, range.size_bytes / cluster_bytes_,
                             {range.offset, cluster_bytes_});
  }

  Slice slice_;
  Buffer bytes_;
  Fields super_{bytes_};  // The superblock.
  std::uint64_t block_bytes_ = 0;
  std::uint64_t cluster_bytes_ = 0;
  std::uint64_t blocks_ = 0;
  std::uint64_t first_block_ = 0;
  std::uint64_t groups_ = 0;
  std::uint64_t group_blocks_ = 0;
  std::uint64_t group_clusters_ = 0;
  std::uint64_t descriptor_bytes_ = 0;
  std::uint64_t inode_bytes_ = 0;
  std::uint64_t inode_table_blocks_ = 0;
  std::uint64_t seed_ = 0;
};

}  // namespace shardwell::detail::disk
