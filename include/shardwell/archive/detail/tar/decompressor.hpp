#pragma once

// Gives the bytes of a tar stream that may be compressed.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/archive/detail/tar/gzip.hpp"
#include "shardwell/archive/detail/tar/headers.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/core/stream.hpp"

namespace shardwell::detail::tar {

/// A kind of compression, as the first bytes of a stream show it.
struct Compression {
  const char* name;
  std::size_t magic_at;
  std::string_view magic;
  /// Turns on libarchive's filter for it. Null for gzip.
  Libarchive::Function<int(Archive*)> Libarchive::* support;
};

inline constexpr std::array<Compression, 6> kCompressions{{
    {"gzip", 0, "\x1f\x8b", nullptr},
    {"bzip2", 4, "1AY&SY", &Libarchive::read_support_filter_bzip2},
    {"xz", 0, "\xfd\x37zXZ", &Libarchive::read_support_filter_xz},
    {"zstd", 0, "\x28\xb5\x2f\xfd", &Libarchive::read_support_filter_zstd},
    {"zstd", 0, "\x50\x2a\x4d\x18", &Libarchive::read_support_filter_zstd},  // As pzstd starts.
    {"lz4", 0, "\x04\x22\x4d\x18", &Libarchive::read_support_filter_lz4},
}};

/// The compression of the stream whose first block is `start`, or null if it has none.
inline const Compression* compression_of(std::string_view start) {
  if (is_ustar(start)) return nullptr;
  for (const Compression& one : kCompressions) {
    if (start.size() > one.magic_at && start.substr(one.magic_at).starts_with(one.magic))
      return &one;
  }
  return nullptr;
}

/// Decompresses through one of libarchive's filters, each of which verifies its checksums. Only
/// zeros may follow the compressed data.
class FilterReader : Pinned {
 public:
  FilterReader(const Compression& compression, NextBytes next)
      : name_{compression.name}, next_{std::move(next)}, archive_{[this] { return next_input(); }} {
    // Any other status means that libarchive would start a program to do it.
    if ((api_.*compression.support)(archive_.get()) != kOk) {
      refuse_stream("this system's libarchive cannot read " + name_ +
                    ". Decompress it on the way in, as in: --tar --from-command -- " + name_ +
                    " -dc FILE");
    }
    check(api_.read_support_format_raw(archive_.get()));
    check(archive_.open());
    Header* only = nullptr;
    check(api_.read_next_header(archive_.get(), &only));
  }

  /// A NextBytes. Throws FormatError if the stream is damaged or cut short.
  Block next() {
    const void* bytes = nullptr;
    std::size_t size = 0;
    std::int64_t position = 0;
    const int status = api_.read_data_block(archive_.get(), &bytes, &size, &position);
    check(status == kEnd ? kOk : status);
    if (status != kEnd) return {static_cast<const std::byte*>(bytes), size};
    // The filters for bzip2 and lz4 end without a word at anything that is not of their format.
    while (!next_input().empty()) {
    }
    if (std::cmp_less(api_.filter_bytes(archive_.get(), kInput), data_end_))
      refuse_compressed(name_, "other data follows it");
    return {};
  }

 private:
  static constexpr int kInput = -1;  // The number of the filter that reads the compressed bytes.

  Block next_input() {
    const Block bytes = next_();
    const std::size_t last = as_text(bytes).find_last_not_of('\0');
    if (last != std::string_view::npos) data_end_ = input_bytes_ + last + 1;
    input_bytes_ += bytes.size();
    return bytes;
  }

  void check(int status) const {
    archive_.rethrow();
    if (status != kOk) refuse_compressed(name_, last_error(archive_.get()));
  }

  const Libarchive& api_ = libarchive();
  std::string name_;
  NextBytes next_;
  std::uint64_t input_bytes_ = 0;
  std::uint64_t data_end_ = 0;  // Just past the last byte of the input so far that is not zero.
  ReadHandle archive_;
};

/// Reads a stream in pieces, and decompresses it if its first bytes call for that. Every method
/// passes on what `read` throws.
class Decompressor : Pinned {
 public:
  /// The caller keeps both arguments alive. `progress` counts the bytes before decompression.
  Decompressor(const StreamReader& read, Progress& progress) : read_{&read}, progress_{&progress} {
    while (unread_bytes_ < kBlockBytes && !has_ended_) fill();
    const Compression* compression = compression_of(as_text(Block{buffer_}.first(unread_bytes_)));
    if (compression == nullptr) return;
    const auto raw = [this] { return next_raw(); };
    if (compression->support == nullptr) {
      gzip_.emplace(raw);
    } else {
      filter_.emplace(*compression, raw);
    }
  }

  /// A NextBytes.
  Block next() {
    progress_->advance();
    return gzip_ ? gzip_->next() : filter_ ? filter_->next() : next_raw();
  }

 private:
  Block next_raw() {
    while (unread_bytes_ == 0 && !has_ended_) fill();
    return Block{buffer_}.first(std::exchange(unread_bytes_, 0));
  }

  void fill() {
    const auto count = read_into(*read_, MutableBlock{buffer_}.subspan(unread_bytes_));
    progress_->advance(count.value_or(0));
    unread_bytes_ += count.value_or(0);
    has_ended_ = count == std::size_t{0};
  }

  const StreamReader* read_;
  Progress* progress_;
  Buffer buffer_ = Buffer(std::size_t{256} << 10U);
  std::size_t unread_bytes_ = 0;  // At the start of `buffer_`.
  bool has_ended_ = false;
  std::optional<GzipReader> gzip_;
  std::optional<FilterReader> filter_;
};

}  // namespace shardwell::detail::tar
