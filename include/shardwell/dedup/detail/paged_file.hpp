#pragma once

// The container format of the large cache files. A stream of bytes is stored in pages that each
// have a checksum, so that any range can be verified without reading the rest.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "shardwell/core/detail/wire.hpp"
#include "shardwell/hash/detail/xxh3.hpp"
#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

inline constexpr std::size_t kPageBytes = 4096;
inline constexpr std::size_t kPagePayloadBytes = kPageBytes - 16;

/// Computes a page's checksum. A page is its payload, the length of the stream up to the end of
/// that payload, and the checksum of those two.
inline std::uint64_t page_checksum(const std::byte* page) {
  return xxh3(Block{page, kPageBytes - 8});
}

/// Writes a stream of bytes to a file as pages.
class PagedWriter {
 public:
  /// The caller keeps `file` alive.
  explicit PagedWriter(const File& file) : file_{&file} {}

  [[nodiscard]] std::uint64_t size_bytes() const noexcept { return size_bytes_; }

  void write(Block bytes) {
    while (!bytes.empty()) {
      const std::size_t count =
          std::min(bytes.size(), kPagePayloadBytes - pages_.size() % kPageBytes);
      append(pages_, bytes.first(count));
      bytes = bytes.subspan(count);
      size_bytes_ += count;
      if (pages_.size() % kPageBytes == kPagePayloadBytes) end_page();
    }
  }

  /// Pads the last page and writes out all that is buffered. Call it once, after the last `write`.
  void finish() {
    if (pages_.size() % kPageBytes != 0) end_page();
    file_->write(pages_);
    pages_.clear();
  }

 private:
  static constexpr std::size_t kBufferedBytes = 64 * kPageBytes;

  void end_page() {
    while (pages_.size() % kPageBytes != kPagePayloadBytes) pages_.push_back(std::byte{0});
    WireWriter out{pages_};
    out.fixed(size_bytes_);
    out.fixed(page_checksum(&pages_[pages_.size() - (kPageBytes - 8)]));
    if (pages_.size() == kBufferedBytes) {
      file_->write(pages_);
      pages_.clear();
    }
  }

  const File* file_;
  Buffer pages_;
  std::uint64_t size_bytes_ = 0;
};

/// Reads ranges of the stream that a PagedWriter wrote. Throws FormatError for a damaged page or a
/// range beyond the end, and IoError for a page that cannot be read.
class PagedReader {
 public:
  explicit PagedReader(File file) : file_{std::move(file)} {
    const std::uint64_t pages = file_.size_bytes() / kPageBytes;
    if (pages == 0) return;
    size_bytes_ = load_little<std::uint64_t>(&read_pages(pages - 1, 1)[kPagePayloadBytes]);
  }

  [[nodiscard]] std::uint64_t size_bytes() const noexcept { return size_bytes_; }

  [[nodiscard]] Buffer read(std::uint64_t offset, std::uint64_t count) const {
    if (offset > size_bytes_ || count > size_bytes_ - offset) fail();
    Buffer bytes;
    if (count == 0) return bytes;
    const std::uint64_t first = offset / kPagePayloadBytes;
    const Buffer pages = read_pages(first, (offset + count - 1) / kPagePayloadBytes - first + 1);
    bytes.reserve(count);
    for (std::size_t page = 0, skip = offset % kPagePayloadBytes; bytes.size() < count; ++page) {
      const Block payload =
          Block{pages}.subspan(page * kPageBytes, kPagePayloadBytes).subspan(skip);
      append(bytes, payload.first(std::min<std::size_t>(payload.size(), count - bytes.size())));
      skip = 0;
    }
    return bytes;
  }

 private:
  [[noreturn]] void fail() const {
    throw FormatError{"the cache file " + file_.path() + " is damaged"};
  }

  [[nodiscard]] Buffer read_pages(std::uint64_t first, std::size_t count) const {
    Buffer pages(count * kPageBytes);
    file_.read_at(first * kPageBytes, pages);
    for (std::size_t i = 0; i < count; ++i) {
      const std::byte* page = &pages[i * kPageBytes];
      const auto end = load_little<std::uint64_t>(page + kPagePayloadBytes);
      if (load_little<std::uint64_t>(page + kPageBytes - 8) != page_checksum(page) ||
          (end - 1) / kPagePayloadBytes != first + i) {
        fail();
      }
    }
    return pages;
  }

  File file_;
  std::uint64_t size_bytes_ = 0;
};

}  // namespace shardwell::detail
