#pragma once

// Aligned Fixed-size Chunking (Lin, Hibler, Eide and Ricci, 2015). Allocated ranges are cut at
// multiples of the block size on the disk and padded with zeros, so allocating or freeing one
// range changes no block of any other.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "shardwell/image/detail/formats/slice.hpp"

namespace shardwell::detail::disk {

inline constexpr std::size_t kLeastBlockBytes = 512;
inline constexpr std::size_t kMostBlockBytes = std::size_t{1} << 20U;

inline void check_block_bytes(std::size_t block_bytes) {
  if (!std::has_single_bit(block_bytes) || block_bytes < kLeastBlockBytes ||
      block_bytes > kMostBlockBytes) {
    throw InvalidArgument{
        "the block size of an image must be a power of two from 512 bytes to 1 MiB, not " +
        std::to_string(block_bytes) + " bytes"};
  }
}

inline bool is_zero(Block bytes) noexcept {
  return bytes.empty() || (bytes.front() == std::byte{0} &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

/// Fills `out` with the disk's bytes from `offset`. Only allocated ranges are read; the rest of
/// `out` is set to zeros.
inline void read_padded(const ReadAt& read, const RangeSet& allocated, std::uint64_t offset,
                        MutableBlock out) {
  std::size_t done = 0;
  allocated.for_each_in({offset, out.size()}, [&](const DiskRange& part) {
    const std::size_t start = part.offset - offset;
    std::memset(out.data() + done, 0, start - done);
    read(part.offset, out.subspan(start, part.size_bytes));
    done = start + part.size_bytes;
  });
  if (done < out.size()) std::memset(out.data() + done, 0, out.size() - done);
}

/// Cuts the blocks of one disk. `block_bytes` is a power of two, at most kMostBlockBytes.
class AlignedCutter {
 public:
  /// The caller keeps `read` and `allocated` alive.
  AlignedCutter(const ReadAt& read, const RangeSet& allocated, std::uint64_t disk_bytes,
                std::size_t block_bytes)
      : read_{&read},
        allocated_{&allocated},
        blocks_{allocated.widened(block_bytes, disk_bytes)},
        block_bytes_{block_bytes},
        buffer_(kMostBlockBytes) {}

  /// Calls `take(offset, Block)`, in order, for each block in `window` that is not all zeros once
  /// it is padded. `window` must start and end on block boundaries.
  template <class Take>
  void cut(const DiskRange& window, Take take) {
    blocks_.for_each_in(window, [&](const DiskRange& run) {
      for (std::uint64_t offset = run.offset; offset < run.end(); offset += buffer_.size()) {
        const MutableBlock bytes = MutableBlock{buffer_}.first(
            std::min<std::uint64_t>(buffer_.size(), run.end() - offset));
        read_padded(*read_, *allocated_, offset, bytes);
        for (std::size_t at = 0; at < bytes.size(); at += block_bytes_) {
          const Block block = bytes.subspan(at, std::min(block_bytes_, bytes.size() - at));
          if (!is_zero(block)) take(offset + at, block);
        }
      }
    });
  }

 private:
  const ReadAt* read_;
  const RangeSet* allocated_;
  RangeSet blocks_;
  std::size_t block_bytes_;
  Buffer buffer_;
};

}  // namespace shardwell::detail::disk
