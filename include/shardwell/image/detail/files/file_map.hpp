#pragma once

// Where the bytes of one file lie in its file system, and reading them from there.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/image/detail/files/lznt1.hpp"

namespace shardwell::detail::disk {

/// A file's bytes are either resident (held here) or in runs on the disk, and are zeros wherever
/// they are neither. Once it is built, it is thread-safe if its Slice is.
class FileMap {
 public:
  /// No file is larger, so that sums of offsets cannot overflow.
  static constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 62U;

  /// The parts of the file that this map leaves out, such as "the named stream 'x'".
  std::vector<std::string> omitted;

  /// Only the first `written_bytes` may be other than zeros.
  explicit FileMap(std::uint64_t size_bytes, std::uint64_t written_bytes = kMostBytes)
      : size_bytes_{size_bytes}, written_bytes_{std::min(size_bytes, written_bytes)} {
    require(size_bytes <= kMostBytes, "a file's size makes no sense");
  }

  [[nodiscard]] std::uint64_t size_bytes() const noexcept { return size_bytes_; }

  /// Says that the file begins with `bytes`.
  void set_resident(Block bytes) {
    resident_ = to_buffer(bytes.first(std::min<std::uint64_t>(bytes.size(), written_bytes_)));
  }

  /// Says that the file is compressed with LZNT1, in units of this size. A unit whose runs fill it
  /// is stored as it is.
  void set_compression_unit(std::uint64_t unit_bytes) { unit_bytes_ = unit_bytes; }

  /// Says that the bytes from `offset` lie at `place` in `slice`. Add runs in order of offset.
  void add(const Slice& slice, std::uint64_t offset, const DiskRange& place) {
    slice.check_holds(place.offset, place.size_bytes);
    require(runs_.empty() || offset >= runs_.back().end(), "a file's extents are out of order");
    mapped_bytes_ += place.size_bytes;
    require(mapped_bytes_ <= slice.size_bytes(), "a file is larger than its file system");
    if (!runs_.empty() && runs_.back().end() == offset &&
        runs_.back().place.end() == place.offset) {
      runs_.back().place.size_bytes += place.size_bytes;
    } else {
      runs_.push_back({offset, place});
    }
  }

  /// Whether two of its runs share a part of the disk.
  [[nodiscard]] bool overlaps_itself() const {
    std::vector<DiskRange> places;
    for (const Run& run : runs_) places.push_back(run.place);
    return RangeSet{std::move(places)}.size_bytes() != mapped_bytes_;
  }

  /// The ranges of the file that are not holes.
  [[nodiscard]] RangeSet data() const {
    RangeSet data = RangeSet::of({0, resident_.size()});
    for (const Run& run : runs_) data.append({run.offset, run.place.size_bytes});
    return data.widened(std::max<std::uint64_t>(unit_bytes_, 1), written_bytes_);
  }

  /// Fills `out` from `offset` of the file.
  void read(const Slice& slice, std::uint64_t offset, MutableBlock out) const {
    check_holds(offset, out.size());
    std::ranges::fill(out, std::byte{0});
    if (offset >= written_bytes_) return;
    out = out.first(std::min<std::uint64_t>(out.size(), written_bytes_ - offset));
    if (offset < resident_.size()) {
      const Block rest = Block{resident_}.subspan(offset);
      copy_bytes(rest.first(std::min(rest.size(), out.size())), out);
    }
    if (unit_bytes_ == 0) {
      read_runs(slice, offset, out);
    } else {
      read_units(slice, offset, out);
    }
  }

  /// Reads a structure of the file system, of which the caller has bounded the size.
  [[nodiscard]] Buffer read(const Slice& slice, const DiskRange& range) const {
    check_holds(range.offset, range.size_bytes);
    Buffer bytes(range.size_bytes);
    read(slice, range.offset, bytes);
    return bytes;
  }

 private:
  struct Run {
    std::uint64_t offset;  ///< In the file.
    DiskRange place;

    [[nodiscard]] std::uint64_t end() const noexcept { return offset + place.size_bytes; }
  };

  void check_holds(std::uint64_t offset, std::uint64_t size) const {
    require(offset <= size_bytes_ && size <= size_bytes_ - offset,
            "it refers to a place past the end of one of its tables");
  }

  /// Fills the parts of `out` that have runs, and returns how many bytes those are.
  std::size_t read_runs(const Slice& slice, std::uint64_t offset, MutableBlock out) const {
    const std::uint64_t end = offset + out.size();
    std::size_t filled = 0;
    auto run = std::partition_point(runs_.begin(), runs_.end(),
                                    [&](const Run& one) { return one.end() <= offset; });
    for (; run != runs_.end() && run->offset < end; ++run) {
      const std::uint64_t start = std::max(offset, run->offset);
      const MutableBlock part = out.subspan(start - offset, std::min(end, run->end()) - start);
      slice.read_into(run->place.offset + (start - run->offset), part);
      filled += part.size();
    }
    return filled;
  }

  void read_units(const Slice& slice, std::uint64_t offset, MutableBlock out) const {
    Buffer stored(unit_bytes_);
    Buffer decoded(unit_bytes_);
    while (!out.empty()) {
      const std::uint64_t skipped = offset % unit_bytes_;
      std::ranges::fill(stored, std::byte{0});
      const std::size_t filled = read_runs(slice, offset - skipped, stored);
      if (filled != unit_bytes_) {
        require(filled == 0 || Fields{stored}.u16(0) != 0, "a compressed file does not decode");
        decode_lznt1(Block{stored}.first(filled), decoded);
      }
      const std::size_t count = std::min<std::uint64_t>(out.size(), unit_bytes_ - skipped);
      copy_bytes(Block{filled == unit_bytes_ ? stored : decoded}.subspan(skipped, count), out);
      offset += count;
      out = out.subspan(count);
    }
  }

  std::uint64_t size_bytes_;
  std::uint64_t written_bytes_;
  std::uint64_t unit_bytes_ = 0;
  std::uint64_t mapped_bytes_ = 0;
  Buffer resident_;
  std::vector<Run> runs_;
};

}  // namespace shardwell::detail::disk
