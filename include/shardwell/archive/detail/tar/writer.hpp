#pragma once

// Writes members as a pax tar stream, through libarchive.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <new>
#include <string>
#include <vector>

#include "shardwell/archive/detail/tar/attributes.hpp"
#include "shardwell/archive/detail/tar/member.hpp"
#include "shardwell/os/detail/locale.hpp"

namespace shardwell::detail::tar {

/// A part of a sparse file that is not a hole.
struct DataRange {
  std::uint64_t offset = 0;
  std::uint64_t size_bytes = 0;
};

/// Every method passes on what the sink throws. Only `finish` ends the stream, so one that was
/// abandoned does not look whole.
class Writer : Pinned {
 public:
  /// The caller keeps `sink` alive.
  explicit Writer(const std::function<void(Block)>& sink) : sink_{&sink} {
    if (!archive_) throw std::bad_alloc{};
    check(api_.write_set_format_pax(archive_.get()));
    // By default each attribute is also written in a form at which GNU tar warns.
    check(api_.write_set_options(archive_.get(), "xattrheader=SCHILY"));
    check(api_.write_set_bytes_per_block(archive_.get(), 25 * kRecordBytes));
    check(api_.write_set_bytes_in_last_block(archive_.get(), kRecordBytes));
    check(api_.write_open(archive_.get(), this, nullptr, on_write, nullptr));
  }

  ~Writer() { sink_ = nullptr; }

  /// Starts a member. If `ranges` are given, the rest of the file is recorded as holes.
  void begin(const Member& member, const std::vector<DataRange>& ranges = {}) {
    const Handle<Header, free_header> header{api_.entry_new()};
    if (!header) throw std::bad_alloc{};
    describe(member, header.get());
    for (const auto& [offset, size_bytes] : ranges) {
      api_.entry_sparse_add_entry(header.get(), static_cast<std::int64_t>(offset),
                                  static_cast<std::int64_t>(size_bytes));
    }
    // Names in pax are UTF-8. libarchive warns of one that is not, and marks it as raw bytes.
    const int status =
        utf8_.during([&] { return api_.write_header(archive_.get(), header.get()); });
    check(status == kWarning ? kOk : status);
  }

  /// Appends to the content of the current member. Give the zeros of its holes too.
  void write(Block bytes) {
    const std::ptrdiff_t count = api_.write_data(archive_.get(), bytes.data(), bytes.size());
    check(count < 0 ? static_cast<int>(count) : kOk);
  }

  void finish() { check(api_.write_close(archive_.get())); }

 private:
  /// Tar programs pad a stream to a multiple of this.
  static constexpr int kRecordBytes = 10240;

  static std::ptrdiff_t on_write(Archive* /*archive*/, void* context, const void* bytes,
                                 std::size_t size) noexcept {
    auto& self = *static_cast<Writer*>(context);
    if (self.sink_ == nullptr) return -1;
    return self.guard_.run([&] {
      (*self.sink_)(Block{static_cast<const std::byte*>(bytes), size});
      return size;
    });
  }

  void check(int status) const {
    guard_.rethrow();
    if (status != kOk) throw Error{"cannot write the tar stream: " + last_error(archive_.get())};
  }

  void describe(const Member& member, Header* header) const {
    const Metadata& metadata = member.metadata;
    api_.entry_copy_pathname(header, member.name.c_str());
    api_.entry_set_mode(header,
                        kTypeBits.at(static_cast<std::size_t>(metadata.type)) | metadata.mode);
    api_.entry_set_uid(header, metadata.uid);
    api_.entry_set_gid(header, metadata.gid);
    api_.entry_set_mtime(header, metadata.modified.seconds, metadata.modified.nanoseconds);
    api_.entry_set_size(header, static_cast<std::int64_t>(member.size_bytes));
    api_.entry_set_rdevmajor(header, metadata.device_major);
    api_.entry_set_rdevminor(header, metadata.device_minor);
    if (!member.hard_link.empty()) {
      api_.entry_copy_hardlink(header, member.hard_link.c_str());
    } else if (metadata.type == FileType::kSymlink) {
      api_.entry_copy_symlink(header, metadata.link_target.c_str());
    }
    // libarchive would rewrite such a name as proper UTF-8. A group name that it cannot convert
    // makes it write all the member's names as raw bytes, and readers then go by the gid.
    if (has_surrogate(member.name) || has_surrogate(member.hard_link + metadata.link_target))
      api_.entry_copy_gname(header, "\xff");
    write_attributes(header, metadata);
  }

  /// Whether `name` has half of a UTF-16 pair in three bytes, as Java and Windows can write it.
  static bool has_surrogate(const std::string& name) {
    return std::ranges::adjacent_find(name, [](char first, char second) {
             return first == '\xed' && static_cast<unsigned char>(second) >= 0xa0;
           }) != name.end();
  }

  const Libarchive& api_ = libarchive();
  CharacterSet utf8_{"C.UTF-8"};
  const std::function<void(Block)>* sink_;
  CallbackGuard guard_;
  Handle<Archive, free_writer> archive_{api_.write_new()};  // Last, since freeing it writes.
};

}  // namespace shardwell::detail::tar
