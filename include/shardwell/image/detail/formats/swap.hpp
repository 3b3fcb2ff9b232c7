#pragma once

// The free space of Linux swap. After a shutdown, only its first page (the header) matters.

#include <cstdint>
#include <string_view>

#include "shardwell/image/detail/formats/slice.hpp"

namespace shardwell::detail::disk {

class Swap {
 public:
  /// Returns "swap", or null if `slice` does not have its signature.
  static const char* name(const Slice& slice) {
    return page_bytes(slice, kMagic) != 0 || is_hibernating(slice) ? "swap" : nullptr;
  }

  /// Everything after the header. Nothing inside the partition can confirm that this is unused, so
  /// `require_shutdown_for_swap` in layout.hpp checks the rest of the disk too.
  static RangeSet free_space(const Slice& slice) {
    if (is_hibernating(slice)) throw Hibernation{System::kLinux};
    const std::uint64_t page = page_bytes(slice, kMagic);
    const Buffer bytes = slice.read(1024, 8);
    const Fields header{bytes};
    require(page != 0 && header.u32(0) == 1, "its header makes no sense");
    const std::uint64_t last_page = header.u32(4);
    if (last_page + 1 != slice.size_bytes() / page) {
      throw UnreliableLayout{"its header is for a space of another size, so it may be an old one"};
    }
    return RangeSet::of({page, last_page * page});
  }

 private:
  static constexpr std::string_view kMagic = "SWAPSPACE2";

  /// Finds the page size, from the fact that `signature` is in the last ten bytes of the first
  /// page. Returns zero if it is not there for any page size.
  static std::uint64_t page_bytes(const Slice& slice, std::string_view signature) {
    for (std::uint64_t page = 4096; page <= 65536 && page <= slice.size_bytes(); page *= 2) {
      if (slice.has(page - kMagic.size(), signature)) return page;
    }
    return 0;
  }

  static bool is_hibernating(const Slice& slice) {
    for (const char* signature : {"S1SUSPEND", "S2SUSPEND", "ULSUSPEND", "LINHIB0001"}) {
      if (page_bytes(slice, signature) != 0) return true;
    }
    return slice.has(0, "\xED\xC3\x02\xE9\x98\x56\xE5\x0C");  // TuxOnIce.
  }
};

}  // namespace shardwell::detail::disk
