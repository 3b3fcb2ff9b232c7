#pragma once

// The signatures of formats that are recognised but not read.

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "shardwell/image/detail/formats/slice.hpp"

namespace shardwell::detail::disk {

/// Magic bytes at a fixed offset, which identify the format `name`.
struct Signature {
  const char* name;
  std::uint64_t offset;
  std::string_view magic;
  /// If this is not zero, `offset` counts back from the end of the slice, after the slice's size is
  /// rounded down to a multiple of this.
  std::uint64_t end_alignment = 0;

  [[nodiscard]] bool is_in(const Slice& slice) const {
    if (end_alignment == 0) return slice.has(offset, magic);
    const std::uint64_t end = slice.size_bytes() / end_alignment * end_alignment;
    return end >= offset && slice.has(end - offset, magic);
  }
};

inline const char* first_match(const Slice& slice, std::span<const Signature> signatures) {
  for (const Signature& signature : signatures) {
    if (signature.is_in(slice)) return signature.name;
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

/// Detects formats whose free space cannot be read here, and returns the name or null. One of them
/// may have been made over an older file system whose signature survives, and whose bitmaps must
/// then not be trusted.
inline const char* foreign_content(const Slice& slice) {
  constexpr std::string_view kUfs1{"\x54\x19\x01\0", 4};
  constexpr std::string_view kUfs1BigEndian{"\0\x01\x19\x54", 4};
  constexpr std::string_view kUfs2 = "\x19\x01\x54\x19";
  constexpr std::string_view kUfs2BigEndian = "\x19\x54\x01\x19";
  constexpr std::string_view kZfs{"\0\0\0\x24\0\0\0\x20\0\0\0\x07version", 19};
  static constexpr auto kForeign = std::to_array<Signature>({
      {"apfs", 32, "NXSB"},
      {"asm", 32, "ORCLDISK"},
      {"bcache", 4120, "\xC6\x85\x73\xF6"},
      {"bitlocker", 3, "-FVE-FS-"},
      {"bitlocker", 424, "\x3B\xD6\x67\x49\x29\x2E\xD8\x4A"},  // To Go, which poses as FAT.
      {"bluestore", 0, "bluestore block device"},
      {"bsd", 512, "\x57\x45\x56\x82"},
      {"btrfs", 65600, "_BHRfS_M"},
      {"exfat", 3, "EXFAT   "},
      {"f2fs", 1024, "\x10\x20\xF5\xF2"},
      {"gfs2", 65536, {"\x01\x16\x19\x70\0\0\0\x01", 8}},
      {"hfsplus", 1024, {"H+\0\x04", 4}},
      {"hfsplus", 1024, {"HX\0\x05", 4}},
      {"iso9660", 32769, "CD001"},
      {"jfs", 32768, "JFS1"},
      {"luks", 0, "LUKS\xBA\xBE"},
      {"luks", 16384, "SKUL\xBA\xBE"},
      {"luks", 32768, "SKUL\xBA\xBE"},
      {"lvm", 0, "LABELONE"},
      {"lvm", 512, "LABELONE"},
      {"lvm", 1024, "LABELONE"},
      {"lvm", 1536, "LABELONE"},
      {"ocfs2", 1024, "OCFSV2"},
      {"ocfs2", 2048, "OCFSV2"},
      {"ocfs2", 4096, "OCFSV2"},
      {"ocfs2", 8192, "OCFSV2"},
      {"raid", 0, "\xFC\x4E\x2B\xA9"},
      {"raid", 4096, "\xFC\x4E\x2B\xA9"},
      {"reiser4", 65536, "ReIsEr4"},
      {"reiserfs", 65588, "ReIsEr"},
      {"udf", 32769, "BEA01"},
      {"ufs", 9564, kUfs1},
      {"ufs", 9564, kUfs1BigEndian},
      {"ufs", 9564, kUfs2},
      {"ufs", 9564, kUfs2BigEndian},
      {"ufs", 66908, kUfs1},
      {"ufs", 66908, kUfs1BigEndian},
      {"ufs", 66908, kUfs2},
      {"ufs", 66908, kUfs2BigEndian},
      {"ufs", 263516, kUfs1},
      {"ufs", 263516, kUfs1BigEndian},
      {"ufs", 263516, kUfs2},
      {"ufs", 263516, kUfs2BigEndian},
      {"vmfs", 1048576, "\x0D\xD0\x01\xC0"},
      {"vmfs", 2097152, "\x5E\xF1\xAB\x2F"},
      {"xfs", 0, "XFSB"},
      {"zfs", 16396, kZfs},
      {"zfs", 278540, kZfs},
      // RAID sets and the like that keep their metadata at the end of a member. Creating one leaves
      // any older signature at the start in place.
      {"drbd", 4096 - 60, "\x83\x74\x02", 4096},
      {"geom", 512, "GEOM::", 512},
      {"geom", 4096, "GEOM::", 4096},
      {"raid", 65536, "\xFC\x4E\x2B\xA9", 65536},  // Linux md 0.90, in either byte order.
      {"raid", 65536, "\xA9\x2B\x4E\xFC", 65536},
      {"raid", 8192, "\xFC\x4E\x2B\xA9", 4096},  // Linux md 1.0.
      {"raid", 512, "\xDE\x11\xDE\x11", 512},    // SNIA DDF.
      {"raid", 512, "\x11\xDE\x11\xDE", 512},
      {"raid", 257 * 512, "\xDE\x11\xDE\x11", 512},
      {"raid", 257 * 512, "\x11\xDE\x11\xDE", 512},
      {"raid", 63 * 512, "Promise Technology, Inc.", 512},
      {"raid", 11 * 512, "\xF3\x16\x78\x5A", 512},  // HighPoint 45x.
      {"raid", 512, "\x55\xAA\x01", 512},           // VIA.
      {"raid", 512, {"JM\0\x01", 4}, 512},          // JMicron.
      {"raid", 512, "\x37\xFC\x4D\x1E", 512},       // Adaptec.
      {"raid", 512, "$XIDE$", 512},                 // LSI.
      {"raid", 1024, "Intel Raid ISM Cfg Sig. ", 512},
      {"raid", 8192, "Intel Raid ISM Cfg Sig. ", 4096},
      {"raid", 1024, "NVIDIA", 512},
  });
  return first_match(slice, kForeign);
}

}  // namespace shardwell::detail::disk
