#pragma once

// The bytes of a tar stream on their way to libarchive, and the checks that it does not make.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "shardwell/archive/detail/tar/decompressor.hpp"

namespace shardwell::detail::tar {

/// Reads a stream in pieces, and remembers enough of it to show a member's headers and to judge its
/// end. Offsets count the bytes after decompression.
class Input {
 public:
  /// The caller keeps both arguments alive.
  Input(const StreamReader& read, Progress& progress) : source_{read, progress} {}

  /// A NextBytes.
  Block next() {
    if (has_ended_) return {};
    keep_until(size_bytes_);
    const Block bytes = source_.next();
    latest_ = as_text(bytes);
    if (const std::size_t last = latest_.find_last_not_of('\0'); last != std::string_view::npos)
      zeros_from_ = size_bytes_ + last + 1;
    size_bytes_ += bytes.size();
    has_ended_ = bytes.empty();
    return bytes;
  }

  /// Starts to keep the bytes from `offset` on, which must not lie before those that `next`
  /// returned last. At first, they are kept from the start of the stream.
  void start_keeping(std::uint64_t offset) {
    if (keeps_from_ == offset) return;
    keeps_from_ = offset;
    kept_.clear();
  }

  /// Stops keeping bytes, and returns those before `offset`. They are valid until it starts again.
  std::string_view stop_keeping(std::uint64_t offset) {
    keep_until(offset);
    keeps_from_.reset();
    return kept_;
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
    if (size_bytes_ == 0) refuse_stream("the tar stream is empty");
    refuse_stream("the stream is not in tar format, or its first header is damaged or cut short");
  }

 private:
  /// Adds to `kept_` what it lacks of the latest bytes, up to offset `end`.
  void keep_until(std::uint64_t end) {
    if (!keeps_from_) return;
    const std::uint64_t from = *keeps_from_ + kept_.size();
    const std::uint64_t latest_from = size_bytes_ - latest_.size();
    if (latest_from <= from && from < end) kept_ += latest_.substr(from - latest_from, end - from);
  }

  Decompressor source_;
  std::string_view latest_;  // What `next` returned last.
  std::optional<std::uint64_t> keeps_from_ = 0;
  std::string kept_;
  std::uint64_t size_bytes_ = 0;
  std::uint64_t zeros_from_ = 0;  // All that was read from this offset on is zero.
  bool has_ended_ = false;
};

}  // namespace shardwell::detail::tar
