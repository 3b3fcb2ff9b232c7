#pragma once

// The boot sector of NTFS, and the marks that say whether it was cleanly unmounted. Bare numbers
// are offsets of fields in its on-disk structures.

#include <array>
#include <bit>
#include <cstdint>

#include "shardwell/image/detail/formats/slice.hpp"

namespace shardwell::detail::disk {

struct NtfsShape {
  static constexpr std::uint64_t kMostClusterBytes = std::uint64_t{2} << 20U;

  std::uint64_t cluster_bytes = 0;
  std::uint64_t record_bytes = 0;
  std::uint64_t clusters = 0;
  std::uint64_t table_offset = 0;  ///< Where the master file table begins.

  explicit NtfsShape(const Slice& slice) {
    const Buffer bytes = slice.read(0, 512);
    const Fields boot{bytes};
    // A size is a count of units or, as a negative byte, a power of two.
    const auto size = [&](std::uint64_t at, std::uint64_t unit, std::uint64_t unit_of_powers) {
      const std::uint64_t code = boot.u8(at);
      return code > 0xE0 ? unit_of_powers << (256 - code) : code * unit;
    };
    const std::uint64_t sector = boot.u16(11);
    cluster_bytes = size(13, sector, sector);
    record_bytes = size(64, cluster_bytes, 1);
    require(sector >= 256 && std::has_single_bit(cluster_bytes) &&
                cluster_bytes <= kMostClusterBytes && std::has_single_bit(record_bytes) &&
                record_bytes >= 512 && record_bytes <= 65536,
            "its boot sector makes no sense");
    require(boot.u64(40) <= slice.size_bytes() / sector, "it is larger than the space it is in");
    clusters = boot.u64(40) * sector / cluster_bytes;
    require(boot.u64(48) < clusters, "its boot sector makes no sense");
    table_offset = boot.u64(48) * cluster_bytes;
  }
};

/// Throws unless the volume information of the file $Volume says that all is in order.
inline void check_ntfs_flags(const Fields& information) {
  // The mask has every flag but 0x80, which only says that Windows makes no short names.
  constexpr std::uint64_t kUnfinishedWork = 0xFF7F;
  if (information.u8(8) != 3) throw UnreliableLayout{"this release does not know its version"};
  require_clean((information.u16(10) & kUnfinishedWork) == 0);
}

/// The offsets of the two restart pages in the journal, $LogFile.
inline constexpr std::array<std::uint64_t, 2> kNtfsRestartPages{0, 4096};

/// Throws unless a restart page is blank, or says that there is nothing to replay. It must also be
/// of version 1: Windows leaves it at version 2 while it keeps changes in memory, as in fast
/// start-up.
inline void check_ntfs_restart_page(const Fields& page) {
  if (page.u64(0) == UINT64_MAX) return;
  require_clean(page.has(0, "RSTR") && page.u16(28) == 1);
  const std::uint64_t area = page.u16(24);
  require_clean(page.u16(area + 12) == UINT16_MAX || (page.u16(area + 14) & 2U) != 0);
}

}  // namespace shardwell::detail::disk
