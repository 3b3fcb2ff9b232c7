#pragma once

// Set arithmetic on the byte ranges of a disk.

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "shardwell/image/disk.hpp"

namespace shardwell::detail {

/// A set of bytes on a disk, kept as sorted ranges that neither overlap nor adjoin.
class RangeSet {
 public:
  RangeSet() = default;

  /// `ranges` are in any order, and may overlap.
  explicit RangeSet(std::vector<DiskRange> ranges) {
    std::ranges::sort(ranges, {}, &DiskRange::offset);
    for (const DiskRange& range : ranges) append(range);
  }

  static RangeSet of(const DiskRange& range) { return RangeSet{std::vector{range}}; }

  [[nodiscard]] const std::vector<DiskRange>& ranges() const noexcept { return ranges_; }

  /// Adds `range`, which must not start before the last range in the set does.
  void append(const DiskRange& range) {
    if (range.size_bytes == 0) return;
    if (ranges_.empty() || range.offset > ranges_.back().end()) return ranges_.push_back(range);
    DiskRange& last = ranges_.back();
    last.size_bytes = std::max(last.end(), range.end()) - last.offset;
  }

  /// Calls `visit(DiskRange)` with each part of the set that lies in `window`, in order.
  template <class Visit>
  void for_each_in(const DiskRange& window, Visit visit) const {
    if (window.size_bytes == 0) return;
    auto next = std::partition_point(ranges_.begin(), ranges_.end(), [&](const DiskRange& range) {
      return range.end() <= window.offset;
    });
    for (; next != ranges_.end() && next->offset < window.end(); ++next) {
      const std::uint64_t start = std::max(next->offset, window.offset);
      visit(DiskRange{start, std::min(next->end(), window.end()) - start});
    }
  }

  [[nodiscard]] std::uint64_t size_bytes(const DiskRange& window = {0, UINT64_MAX}) const {
    std::uint64_t total = 0;
    for_each_in(window, [&](const DiskRange& part) { total += part.size_bytes; });
    return total;
  }

  [[nodiscard]] bool touches(const DiskRange& window) const { return size_bytes(window) != 0; }

  /// Rounds each range outwards to multiples of `block_bytes`, but not past `disk_bytes`.
  [[nodiscard]] RangeSet widened(std::uint64_t block_bytes, std::uint64_t disk_bytes) const {
    RangeSet blocks;
    for_each_in({0, disk_bytes}, [&](const DiskRange& range) {
      const std::uint64_t start = range.offset / block_bytes * block_bytes;
      const std::uint64_t end = ((range.end() - 1) / block_bytes + 1) * block_bytes;
      blocks.append({start, std::min(end, disk_bytes) - start});
    });
    return blocks;
  }

  friend RangeSet operator-(const RangeSet& from, const RangeSet& taken) {
    RangeSet rest;
    for (const DiskRange& range : from.ranges_) {
      std::uint64_t start = range.offset;
      taken.for_each_in(range, [&](const DiskRange& part) {
        rest.append({start, part.offset - start});
        start = part.end();
      });
      rest.append({start, range.end() - start});
    }
    return rest;
  }

  friend RangeSet operator&(const RangeSet& a, const RangeSet& b) { return a - (a - b); }

  friend RangeSet operator|(const RangeSet& a, const RangeSet& b) {
    std::vector<DiskRange> both = a.ranges_;
    both.insert(both.end(), b.ranges_.begin(), b.ranges_.end());
    return RangeSet{std::move(both)};
  }

  friend bool operator==(const RangeSet&, const RangeSet&) = default;

 private:
  std::vector<DiskRange> ranges_;
};

}  // namespace shardwell::detail
