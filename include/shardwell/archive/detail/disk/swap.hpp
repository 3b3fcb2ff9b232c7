#pragma once

// Linux swap space, of which only the first page outlasts a restart.

#include <cstdint>
#include <string_view>

#include "shardwell/archive/detail/disk/slice.hpp"

namespace shardwell::detail::disk {

class Swap {
 public:
  /// Null if `slice` does not look like one.
  static const char* name(const Slice& slice) { return page_bytes(slice) == 0 ? nullptr : "swap"; }

  static RangeSet free_space(const Slice& slice) {
    const std::uint64_t page = page_bytes(slice);
    if (!slice.has(page - kMagic.size(), kMagic)) throw Doubt{"a system is hibernating in it"};
    const Buffer bytes = slice.read(1024, 8);
    const Fields header{bytes};
    require(header.u32(0) == 1 && slice.holds(page, header.u32(4) * page),
            "its header makes no sense");
    return RangeSet::of({page, header.u32(4) * page});
  }

 private:
  static constexpr std::string_view kMagic = "SWAPSPACE2";

  /// The signature ends the first page. Zero if there is none.
  static std::uint64_t page_bytes(const Slice& slice) {
    for (std::uint64_t page = 4096; page <= 65536 && page <= slice.size_bytes(); page *= 2) {
      const Buffer bytes = slice.read(page - kMagic.size(), kMagic.size());
      if (as_text(bytes) == kMagic) return page;
      for (const char* hibernating : {"S1SUSPEND", "S2SUSPEND", "ULSUSPEND", "LINHIB0001"}) {
        if (as_text(bytes).starts_with(hibernating)) return page;
      }
    }
    return 0;
  }
};

}  // namespace shardwell::detail::disk
