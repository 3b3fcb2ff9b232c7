#pragma once

// Which bytes of a disk matter. Only what a sound file system calls free is left out, so boot
// loaders, the gaps between partitions and whatever is not understood are all kept.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/disk/ext.hpp"
#include "shardwell/archive/detail/disk/fat.hpp"
#include "shardwell/archive/detail/disk/ntfs.hpp"
#include "shardwell/archive/detail/disk/partitions.hpp"
#include "shardwell/archive/detail/disk/swap.hpp"

namespace shardwell::detail::disk {

struct Layout {
  std::vector<DiskRegion> regions;
  RangeSet allocated;
};

struct Signature {
  const char* name;
  std::uint64_t offset;
  std::string_view magic;
};

inline const char* first_match(const Slice& slice, std::span<const Signature> signatures) {
  for (const Signature& signature : signatures) {
    if (slice.has(signature.offset, signature.magic)) return signature.name;
  }
  return nullptr;
}

/// The format of a file that holds a virtual disk in some encoding, or null if it is raw.
inline const char* container_format(const Slice& file) {
  static constexpr auto kContainers = std::to_array<Signature>({
      {"qcow2", 0, "QFI\xFB"},
      {"VMDK", 0, "KDMV"},
      {"VMDK", 0, "COWD"},
      {"VMDK", 0, "# Disk DescriptorFile"},
      {"VHDX", 0, "vhdxfile"},
      {"VHD", 0, "conectix"},
      {"VDI", 64, "\x7F\x10\xDA\xBE"},
  });
  return first_match(file, kContainers);
}

/// Contents whose free space cannot be found. They may have been made over an older file system
/// whose signature they left in place.
inline const char* foreign_content(const Slice& slice) {
  static constexpr auto kForeign = std::to_array<Signature>({
      {"bcache", 4120, "\xC6\x85\x73\xF6"},
      {"bitlocker", 3, "-FVE-FS-"},
      {"bitlocker", 424, "\x3B\xD6\x67\x49\x29\x2E\xD8\x4A"},  // To Go, which poses as FAT.
      {"btrfs", 65600, "_BHRfS_M"},
      {"exfat", 3, "EXFAT   "},
      {"f2fs", 1024, "\x10\x20\xF5\xF2"},
      {"gfs2", 65536, {"\x01\x16\x19\x70\0\0\0\x01", 8}},
      {"iso9660", 32769, "CD001"},
      {"jfs", 32768, "JFS1"},
      {"luks", 0, "LUKS\xBA\xBE"},
      {"lvm", 512, "LABELONE"},
      {"raid", 0, "\xFC\x4E\x2B\xA9"},
      {"raid", 4096, "\xFC\x4E\x2B\xA9"},
      {"reiserfs", 65588, "ReIsEr"},
      {"udf", 32769, "BEA01"},
      {"ufs", 66908, "\x19\x01\x54\x19"},
      {"xfs", 0, "XFSB"},
      {"zfs", 16396, {"\0\0\0\x24\0\0\0\x20\0\0\0\x07version", 19}},
  });
  return first_match(slice, kForeign);
}

struct Content {
  const char* name;
  RangeSet (*free_space)(const Slice&);  ///< Null if it cannot be found.
};

/// All that `slice` has the signature of.
inline std::vector<Content> recognise(const Slice& slice) {
  std::vector<Content> found{{Ext::name(slice), Ext::free_space},
                             {Fat::name(slice), Fat::free_space},
                             {Ntfs::name(slice), Ntfs::free_space},
                             {Swap::name(slice), Swap::free_space},
                             {foreign_content(slice), nullptr}};
  std::erase_if(found, [](const Content& content) { return content.name == nullptr; });
  return found;
}

/// Fills in what `region` holds, and adds its free space to `free`.
inline void examine(const ReadAt& read, DiskRegion& region, RangeSet& free) {
  const Slice slice{read, region};
  const std::vector<Content> found = recognise(slice);
  region.content = found.size() == 1 ? found.front().name : "unknown";
  try {
    if (found.empty()) throw Doubt{"it has no file system that is known"};
    if (found.size() > 1) {
      throw Doubt{std::string{"it looks like both "} + found[0].name + " and " + found[1].name};
    }
    if (found.front().free_space == nullptr) throw Doubt{"its free space cannot be found"};
    found.front().free_space(slice).for_each_in({0, region.size_bytes}, [&](const DiskRange& part) {
      free.append({region.offset + part.offset, part.size_bytes});
      region.free_bytes += part.size_bytes;
    });
  } catch (const Doubt& doubt) {
    region.note = doubt.what();
  }
}

/// Throws only what `read` throws, and calls it only within the disk.
inline Layout read_layout(const ReadAt& read, std::uint64_t size_bytes,
                          std::uint64_t sector_bytes = kMbrBytes) {
  const DiskRange whole{0, size_bytes};
  const Slice disk{read, whole};
  std::vector<DiskRegion> regions;
  try {
    regions = read_partitions(disk, sector_bytes);
    if (const auto found = recognise(disk); !regions.empty() && !found.empty()) {
      throw Doubt{std::string{"the disk also looks like "} + found.front().name};
    }
  } catch (const Doubt& doubt) {
    return {{{whole, 0, "partition table", 0, doubt.what()}}, RangeSet::of(whole)};
  }
  if (regions.empty()) regions.push_back({whole});
  RangeSet free;
  for (DiskRegion& region : regions) examine(read, region, free);
  return {std::move(regions), RangeSet::of(whole) - free};
}

}  // namespace shardwell::detail::disk
