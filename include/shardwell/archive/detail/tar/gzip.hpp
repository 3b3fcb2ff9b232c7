#pragma once

// Decompresses gzip through zlib, since libarchive does not verify that format's checksum.
//
// Like libarchive, which depends on it, zlib is loaded on first use. The declarations are those of
// libz.so.1.

#include <cstddef>
#include <new>
#include <utility>

#include "shardwell/archive/detail/tar/read_handle.hpp"

namespace shardwell::detail::tar {

/// zlib's `z_stream`.
struct ZStream {
  const std::byte* next_in;
  unsigned avail_in;
  unsigned long total_in;
  std::byte* next_out;
  unsigned avail_out;
  unsigned long total_out;
  const char* message;
  void *state, *allocate, *release, *context;
  int data_type;
  unsigned long checksum, reserved;
};

struct Zlib {
  SharedLibrary library{"libz.so.1", "A tar in gzip needs zlib. Run: sudo apt-get install zlib1g"};
  LibraryFunction<int(ZStream*, int, const char*, int)> inflate_init{library, "inflateInit2_"};
  LibraryFunction<int(ZStream*, int)> inflate{library, "inflate"};
  LibraryFunction<int(ZStream*)> inflate_reset{library, "inflateReset"};
  LibraryFunction<int(ZStream*)> inflate_end{library, "inflateEnd"};
};

/// Throws Error if the system lacks the library. Thread-safe.
inline const Zlib& zlib() {
  static const Zlib loaded;
  return loaded;
}

/// Reads a gzip stream, or several that are joined. Only zeros may come between or after them.
class GzipReader : Pinned {
 public:
  explicit GzipReader(NextBytes next) : next_{std::move(next)} {
    constexpr int kGzipWithAnyWindow = 16 + 15;
    if (api_.inflate_init(&stream_, kGzipWithAnyWindow, "1", sizeof(ZStream)) != 0)
      throw std::bad_alloc{};
  }

  ~GzipReader() { api_.inflate_end(&stream_); }

  /// A NextBytes. Throws FormatError if the stream is damaged or cut short.
  Block next() {
    stream_.next_out = buffer_.data();
    stream_.avail_out = static_cast<unsigned>(buffer_.size());
    while (stream_.avail_out == buffer_.size()) {
      const bool has_input = refill();
      if (is_between_members_) {
        if (!has_input) return {};
        if (*stream_.next_in == std::byte{0}) {
          ++stream_.next_in;
          --stream_.avail_in;
          continue;
        }
        api_.inflate_reset(&stream_);
      }
      const int status = api_.inflate(&stream_, 0);
      is_between_members_ = status == kStreamEnd;
      if (status != 0 && status != kStreamEnd) {
        refuse_compressed("gzip", has_input ? text_or_empty(stream_.message) : "it ends early");
      }
    }
    return Block{buffer_}.first(buffer_.size() - stream_.avail_out);
  }

 private:
  static constexpr int kStreamEnd = 1;

  /// Returns whether there is any input left.
  bool refill() {
    if (stream_.avail_in == 0) {
      const Block bytes = next_();
      stream_.next_in = bytes.data();
      stream_.avail_in = static_cast<unsigned>(bytes.size());
    }
    return stream_.avail_in != 0;
  }

  const Zlib& api_ = zlib();
  NextBytes next_;
  ZStream stream_{};
  Buffer buffer_ = Buffer(std::size_t{256} << 10U);
  bool is_between_members_ = false;
};

}  // namespace shardwell::detail::tar
