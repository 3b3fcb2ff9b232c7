#pragma once

// The bytes of a tar stream on their way to libarchive, and the checks that it does not make.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/archive/detail/tar/libarchive.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/core/stream.hpp"

namespace shardwell::detail::tar {

[[noreturn]] inline void refuse_stream(const std::string& cause) {
  throw FormatError{cause + ". No snapshot was made"};
}

/// Reads a stream in pieces, and remembers enough of it to judge its start and its end.
class Input {
 public:
  /// The caller keeps both arguments alive.
  Input(const StreamReader& read, Progress& progress) : read_{&read}, progress_{&progress} {}

  /// Returns the next bytes, which are valid until the next call. They are empty only at the end.
  Block next() {
    if (has_ended_) return {};
    tail_ += latest_.substr(latest_.size() - std::min<std::size_t>(latest_.size(), kBlockBytes));
    tail_.erase(0, tail_.size() - std::min<std::size_t>(tail_.size(), kBlockBytes));
    std::optional<std::size_t> count;
    while (!count) {
      count = (*read_)(buffer_);
      if (count > buffer_.size())
        throw InvalidArgument{"the stream gave more bytes than it was asked for"};
      progress_->advance(count.value_or(0));
    }
    const Block bytes = Block{buffer_}.first(*count);
    latest_ = as_text(bytes);
    start_ += latest_.substr(0, kMagicBytes - start_.size());
    if (const std::size_t last = latest_.find_last_not_of('\0'); last != std::string_view::npos)
      zeros_from_ = size_bytes_ + last + 1;
    size_bytes_ += bytes.size();
    has_ended_ = bytes.empty();
    return bytes;
  }

  /// The block that ends at offset `end`, or an empty string if it is not among the latest bytes.
  [[nodiscard]] std::string block_before(std::uint64_t end) const {
    if (end > size_bytes_ || size_bytes_ - end > latest_.size()) return {};
    const std::size_t count = latest_.size() - (size_bytes_ - end);
    if (count >= kBlockBytes) return std::string{latest_.substr(count - kBlockBytes, kBlockBytes)};
    if (tail_.size() + count < kBlockBytes) return {};
    return tail_.substr(tail_.size() + count - kBlockBytes).append(latest_.substr(0, count));
  }

  /// Reads the rest of the stream, and throws FormatError unless it ends as a whole one does.
  /// libarchive has looked for another member from offset `from` to `to`, and found none. It
  /// reports the same for a stream that is cut between two members, and for a zeroed header.
  void check_end(std::uint64_t from, std::uint64_t to) {
    while (zeros_from_ <= to && !next().empty()) {
    }
    if (zeros_from_ > to) {
      refuse_stream("the tar stream has more data after an end marker at byte " +
                    std::to_string(from) + ", so it is damaged or is several streams joined");
    }
    if (to < std::max(from, zeros_from_) + 2 * kBlockBytes)
      refuse_stream("the tar stream is cut short: it has no end marker");
  }

  /// Throws FormatError for a stream whose first header cannot be read.
  [[noreturn]] void refuse_start() const {
    // libarchive could decompress these, but it would not notice a wrong checksum in gzip.
    static constexpr std::array<std::pair<std::string_view, const char*>, 5> kCompressors{
        {{"\x1f\x8b", "gzip"},
         {"BZh", "bzip2"},
         {"\xfd\x37zXZ", "xz"},
         {"\x28\xb5\x2f\xfd", "zstd"},
         {"\x04\x22\x4d\x18", "lz4"}}};
    for (const auto& [magic, program] : kCompressors) {
      if (!start_.starts_with(magic)) continue;
      refuse_stream(std::string{"the stream is compressed with "} + program +
                    ". Decompress it on the way in, as in: --tar --from-command -- " + program +
                    " -dc FILE");
    }
    if (size_bytes_ == 0) refuse_stream("the tar stream is empty");
    refuse_stream("the stream is not in tar format, or its first header is damaged or cut short");
  }

 private:
  static constexpr std::size_t kMagicBytes = 8;

  const StreamReader* read_;
  Progress* progress_;
  Buffer buffer_ = Buffer(std::size_t{256} << 10U);
  std::string_view latest_;  // What `next` returned last.
  std::string tail_;         // Up to a block of the bytes before those.
  std::string start_;        // The first kMagicBytes of the stream.
  std::uint64_t size_bytes_ = 0;
  std::uint64_t zeros_from_ = 0;  // All that was read from this offset on is zero.
  bool has_ended_ = false;
};

}  // namespace shardwell::detail::tar
