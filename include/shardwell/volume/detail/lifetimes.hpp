#pragma once

// The versions at which part of a volume's tree holds anything.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/core/detail/wire.hpp"
#include "shardwell/volume/version.hpp"

namespace shardwell::detail {

/// A set of versions, kept as ranges. Each page of the tree is listed in its parent with the
/// versions at which some key under it has a value. A scan of one version can then skip the pages
/// whose keys were all removed before it, or added after it.
class Lifetimes {
 public:
  /// The versions from `begin` up to but not including `end`, which is kNewest if there is no end.
  struct Range {
    Version begin = 0;
    Version end = kNewest;

    [[nodiscard]] bool contains(Version at) const noexcept { return begin <= at && at < end; }
  };

  void add(Range range) {
    if (range.begin < range.end) ranges_.push_back(range);
  }

  void add(const Lifetimes& other) {
    ranges_.insert(ranges_.end(), other.ranges_.begin(), other.ranges_.end());
  }

  [[nodiscard]] bool contains(Version at) const {
    return std::ranges::any_of(ranges_, [&](const Range& range) { return range.contains(at); });
  }

  /// Encodes the set or, if it has too many ranges, a larger one without its shortest gaps.
  [[nodiscard]] std::string encode() const {
    std::vector<Range> ranges = joined(0);
    if (ranges.size() > kMaxRanges) {
      std::vector<Version> gaps;
      for (std::size_t i = 1; i < ranges.size(); ++i)
        gaps.push_back(ranges[i].begin - ranges[i - 1].end);
      std::ranges::sort(gaps, std::greater<>{});
      ranges = joined(gaps[kMaxRanges - 1]);
    }
    Buffer bytes;
    WireWriter out{bytes};
    out.varint(ranges.size());
    Version last = 0;
    for (const Range& range : ranges) {
      out.varint(range.begin - std::exchange(last, range.end));
      out.varint(range.end == kNewest ? 0 : range.end - range.begin);
    }
    return std::string{as_text(bytes)};
  }

  /// Empty `fields` stand for every version.
  static Lifetimes decode(std::string_view fields) {
    Lifetimes all;
    if (fields.empty()) {
      all.add(Range{});
      return all;
    }
    WireReader in{as_block(fields), "page of a volume"};
    Version last = 0;
    for (auto left = in.varint(kMaxRanges); left > 0; --left) {
      const Version begin = last + in.varint(kNewest - last);
      const Version length = in.varint(kNewest - begin);
      last = length == 0 ? kNewest : begin + length;
      all.add(Range{begin, last});
    }
    return all;
  }

 private:
  /// Enough for a leaf of the index in which every key has a range of its own.
  static constexpr std::size_t kMaxRanges = 64;

  /// Returns the ranges in order, with those that are at most `gap` versions apart joined.
  [[nodiscard]] std::vector<Range> joined(Version gap) const {
    std::vector<Range> sorted = ranges_;
    std::ranges::sort(sorted, std::less<>{}, &Range::begin);
    std::vector<Range> ranges;
    for (const Range& range : sorted) {
      if (ranges.empty() || range.begin - std::min(range.begin, ranges.back().end) > gap) {
        ranges.push_back(range);
      } else {
        ranges.back().end = std::max(ranges.back().end, range.end);
      }
    }
    return ranges;
  }

  std::vector<Range> ranges_;
};

}  // namespace shardwell::detail
