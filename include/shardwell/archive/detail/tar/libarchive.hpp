#pragma once

// The part of libarchive's interface that the tar code uses.
//
// The library is loaded on first use. So only those who use tar need it or pay for loading it, and
// a wheel does not carry it and the large libraries that it depends on. The declarations are those
// of libarchive.so.13.

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <exception>
#include <string>
#include <string_view>

#include "shardwell/core/detail/handle.hpp"
#include "shardwell/os/detail/shared_library.hpp"

namespace shardwell::detail::tar {

struct Archive;  ///< libarchive's `struct archive`: a stream that is being read or written.
struct Header;   ///< Its `struct archive_entry`: the fields of one member.

// What its functions return. Every other value is a failure.
inline constexpr int kOk = 0;
inline constexpr int kEnd = 1;
inline constexpr int kWarning = -20;

/// The bits of a mode that give its type, and their value for each FileType.
inline constexpr std::uint32_t kTypeMask = 0170000;
inline constexpr std::array<std::uint32_t, 7> kTypeBits{0100000, 0040000, 0120000, 0010000,
                                                        0140000, 0020000, 0060000};

/// Tar streams consist of blocks of this size.
inline constexpr std::uint64_t kBlockBytes = 512;

struct Libarchive {
  template <class Signature>
  using Function = LibraryFunction<Signature>;
  using OnOpenOrClose = int (*)(Archive*, void*);
  using OnRead = std::ptrdiff_t (*)(Archive*, void*, const void**);
  using OnWrite = std::ptrdiff_t (*)(Archive*, void*, const void*, std::size_t);

  SharedLibrary library{"libarchive.so.13",
                        "Tar needs libarchive. Run: sudo apt-get install libarchive13"};

  // Streams in either direction.
  Function<const char*(Archive*)> error_string{library, "archive_error_string"};
  Function<std::int64_t(Archive*, int)> filter_bytes{library, "archive_filter_bytes"};

  // Reading.
  Function<Archive*()> read_new{library, "archive_read_new"};
  Function<int(Archive*)> read_free{library, "archive_read_free"};
  Function<int(Archive*)> read_support_format_tar{library, "archive_read_support_format_tar"};
  Function<int(Archive*)> read_support_format_raw{library, "archive_read_support_format_raw"};
  Function<int(Archive*)> read_support_filter_bzip2{library, "archive_read_support_filter_bzip2"};
  Function<int(Archive*)> read_support_filter_xz{library, "archive_read_support_filter_xz"};
  Function<int(Archive*)> read_support_filter_zstd{library, "archive_read_support_filter_zstd"};
  Function<int(Archive*)> read_support_filter_lz4{library, "archive_read_support_filter_lz4"};
  Function<int(Archive*, void*, OnOpenOrClose, OnRead, OnOpenOrClose)> read_open{
      library, "archive_read_open"};
  Function<int(Archive*, Header**)> read_next_header{library, "archive_read_next_header"};
  Function<int(Archive*, const void**, std::size_t*, std::int64_t*)> read_data_block{
      library, "archive_read_data_block"};
  Function<int(Archive*)> read_data_skip{library, "archive_read_data_skip"};

  // Writing.
  Function<Archive*()> write_new{library, "archive_write_new"};
  Function<int(Archive*)> write_free{library, "archive_write_free"};
  Function<int(Archive*)> write_set_format_pax{library, "archive_write_set_format_pax"};
  Function<int(Archive*, const char*)> write_set_options{library, "archive_write_set_options"};
  Function<int(Archive*, int)> write_set_bytes_per_block{library,
                                                         "archive_write_set_bytes_per_block"};
  Function<int(Archive*, int)> write_set_bytes_in_last_block{
      library, "archive_write_set_bytes_in_last_block"};
  Function<int(Archive*, void*, OnOpenOrClose, OnWrite, OnOpenOrClose)> write_open{
      library, "archive_write_open"};
  Function<int(Archive*, Header*)> write_header{library, "archive_write_header"};
  Function<std::ptrdiff_t(Archive*, const void*, std::size_t)> write_data{library,
                                                                          "archive_write_data"};
  Function<int(Archive*)> write_close{library, "archive_write_close"};

  // The fields of a member that was read.
  Function<const char*(Header*)> entry_pathname{library, "archive_entry_pathname"};
  Function<const char*(Header*)> entry_hardlink{library, "archive_entry_hardlink"};
  Function<const char*(Header*)> entry_symlink{library, "archive_entry_symlink"};
  Function<std::uint32_t(Header*)> entry_mode{library, "archive_entry_mode"};
  Function<std::int64_t(Header*)> entry_uid{library, "archive_entry_uid"};
  Function<std::int64_t(Header*)> entry_gid{library, "archive_entry_gid"};
  Function<std::int64_t(Header*)> entry_size{library, "archive_entry_size"};
  Function<std::time_t(Header*)> entry_mtime{library, "archive_entry_mtime"};
  Function<long(Header*)> entry_mtime_nsec{library, "archive_entry_mtime_nsec"};
  Function<std::uint64_t(Header*)> entry_rdevmajor{library, "archive_entry_rdevmajor"};
  Function<std::uint64_t(Header*)> entry_rdevminor{library, "archive_entry_rdevminor"};
  Function<int(Header*)> entry_xattr_reset{library, "archive_entry_xattr_reset"};
  Function<int(Header*, const char**, const void**, std::size_t*)> entry_xattr_next{
      library, "archive_entry_xattr_next"};
  Function<int(Header*, int)> entry_acl_reset{library, "archive_entry_acl_reset"};
  Function<int(Header*, int, int*, int*, int*, int*, const char**)> entry_acl_next{
      library, "archive_entry_acl_next"};

  // The fields of a member that is to be written.
  Function<Header*()> entry_new{library, "archive_entry_new"};
  Function<void(Header*)> entry_free{library, "archive_entry_free"};
  Function<void(Header*, const char*)> entry_copy_pathname{library, "archive_entry_copy_pathname"};
  Function<void(Header*, const char*)> entry_copy_hardlink{library, "archive_entry_copy_hardlink"};
  Function<void(Header*, const char*)> entry_copy_symlink{library, "archive_entry_copy_symlink"};
  Function<void(Header*, const char*)> entry_copy_gname{library, "archive_entry_copy_gname"};
  Function<void(Header*, std::uint32_t)> entry_set_mode{library, "archive_entry_set_mode"};
  Function<void(Header*, std::int64_t)> entry_set_uid{library, "archive_entry_set_uid"};
  Function<void(Header*, std::int64_t)> entry_set_gid{library, "archive_entry_set_gid"};
  Function<void(Header*, std::int64_t)> entry_set_size{library, "archive_entry_set_size"};
  Function<void(Header*, std::time_t, long)> entry_set_mtime{library, "archive_entry_set_mtime"};
  Function<void(Header*, std::uint64_t)> entry_set_rdevmajor{library,
                                                             "archive_entry_set_rdevmajor"};
  Function<void(Header*, std::uint64_t)> entry_set_rdevminor{library,
                                                             "archive_entry_set_rdevminor"};
  Function<void(Header*, const char*, const void*, std::size_t)> entry_xattr_add_entry{
      library, "archive_entry_xattr_add_entry"};
  Function<int(Header*, int, int, int, int, const char*)> entry_acl_add_entry{
      library, "archive_entry_acl_add_entry"};
  Function<int(Header*, const char*, int)> entry_acl_from_text{library,
                                                               "archive_entry_acl_from_text"};
  Function<void(Header*, std::int64_t, std::int64_t)> entry_sparse_add_entry{
      library, "archive_entry_sparse_add_entry"};
};

/// Throws Error if the system lacks the library. Thread-safe.
inline const Libarchive& libarchive() {
  static const Libarchive loaded;
  return loaded;
}

inline void free_reader(Archive* archive) { libarchive().read_free(archive); }
inline void free_writer(Archive* archive) { libarchive().write_free(archive); }
inline void free_header(Header* header) { libarchive().entry_free(header); }

/// The library gives a null pointer for a text that is not set.
inline std::string text_or_empty(const char* text) { return text == nullptr ? "" : text; }

inline std::string last_error(Archive* archive) {
  return text_or_empty(libarchive().error_string(archive));
}

/// An exception must not pass through libarchive, so this keeps it until the library has returned.
class CallbackGuard {
 public:
  /// Returns the count that `callback` gives, or -1 if it or an earlier one has thrown.
  template <class Callback>
  std::ptrdiff_t run(Callback callback) noexcept {
    try {
      return thrown_ ? -1 : static_cast<std::ptrdiff_t>(callback());
    } catch (...) {
      thrown_ = std::current_exception();
      return -1;
    }
  }

  void rethrow() const {
    if (thrown_) std::rethrow_exception(thrown_);
  }

 private:
  std::exception_ptr thrown_;
};

[[noreturn]] inline void refuse_stream(const std::string& cause) {
  throw FormatError{cause + ". No snapshot was made"};
}

[[noreturn]] inline void refuse_compressed(const std::string& format, const std::string& cause) {
  refuse_stream("the " + format + " stream is damaged or cut short (" + cause + ")");
}

}  // namespace shardwell::detail::tar
