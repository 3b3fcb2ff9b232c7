#pragma once

// Reads the members of a tar stream, through libarchive.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/tar/attributes.hpp"
#include "shardwell/archive/detail/tar/input.hpp"
#include "shardwell/archive/detail/tar/member.hpp"
#include "shardwell/os/detail/locale.hpp"
#include "shardwell/store/snapshot_info.hpp"

namespace shardwell::detail::tar {

/// Every method throws FormatError if the stream is not sound, and passes on what `read` throws.
class Reader : Pinned {
 public:
  /// The caller keeps both arguments alive.
  Reader(const StreamReader& read, Progress& progress) : input_{read, progress} {
    check(api_.read_support_format_tar(archive_.get()));
    if (archive_.open() == kOk) return;
    archive_.rethrow();
    input_.refuse_start();
  }

  /// Returns the next member, or nothing once the whole stream has been read.
  std::optional<Member> next() {
    if (!last_name_.empty()) check(api_.read_data_skip(archive_.get()));
    const std::uint64_t start = consumed_bytes();
    input_.start_keeping(start);
    Header* header = nullptr;
    // libarchive converts names to the locale's character set, and normalises them if that is
    // UTF-8. When the set is ASCII, it warns and gives the bytes as they are.
    const int status =
        ascii_.during([&] { return api_.read_next_header(archive_.get(), &header); });
    archive_.rethrow();
    const RawHeaders raw = RawHeaders::parse(input_.stop_keeping(consumed_bytes()));
    if (status == kEnd) {
      input_.check_end(start, consumed_bytes());
      return std::nullopt;
    }
    check(status == kWarning && is_handled(last_error(archive_.get())) ? kOk : status);
    Member member = describe(header, raw);
    if (member.is_folder()) check_listing(member, raw);
    return member;
  }

  /// Gives the content of `member`, which `next` has just returned, in order: `hole(size_bytes)`
  /// for each run of zeros that the stream leaves out, and `data(block)` for the rest.
  template <class Hole, class Data>
  void read_content(const Member& member, Hole hole, Data data) {
    std::uint64_t done_bytes = 0;
    for (;;) {
      const void* bytes = nullptr;
      std::size_t size = 0;
      std::int64_t position = 0;
      const int status = api_.read_data_block(archive_.get(), &bytes, &size, &position);
      if (status == kEnd) break;
      check(status);
      const auto offset = static_cast<std::uint64_t>(position);
      if (offset < done_bytes || offset > member.size_bytes || size > member.size_bytes - offset)
        member.refuse("has a damaged map of its holes");
      hole(offset - done_bytes);
      data(Block{static_cast<const std::byte*>(bytes), size});
      done_bytes = offset + size;
    }
    hole(member.size_bytes - done_bytes);
  }

  /// The parts of the members so far that a snapshot cannot keep.
  [[nodiscard]] const std::vector<Problem>& problems() const noexcept { return problems_; }

 private:
  /// Whether a warning is of a name that is given as raw bytes, or of an ACL with a bad rule, which
  /// `read_attributes` reports.
  static bool is_handled(const std::string& warning) {
    return warning.find("can't be converted") != std::string::npos ||
           warning.starts_with("Parse error:  SCHILY.acl.");
  }

  void check(int status) const {
    archive_.rethrow();
    if (status == kOk) return;
    const std::string place = last_name_.empty() ? "its start" : "or after '" + last_name_ + "'";
    refuse_stream("the tar stream is damaged or cut short at " + place + " (" +
                  last_error(archive_.get()) + ")");
  }

  Member describe(Header* header, const RawHeaders& raw) {
    Member member{text_or_empty(api_.entry_pathname(header))};
    last_name_ = member.name;
    if (member.name.empty()) member.refuse("has no name");
    member.size_bytes = static_cast<std::uint64_t>(api_.entry_size(header));
    member.hard_link = text_or_empty(api_.entry_hardlink(header));
    if (member.hard_link.empty()) {
      read_metadata(header, raw, member);
    } else if (member.size_bytes != 0) {
      member.refuse("is a hard link with data of its own");
    }
    return member;
  }

  /// In an incremental dump of GNU tar, a folder lists what it held, as its data or in its pax
  /// header. Each entry is a letter, a name and a zero byte. The letter N marks a file that the
  /// stream leaves out.
  void check_listing(const Member& folder, const RawHeaders& raw) {
    bool starts_entry = true;
    const auto scan = [&](Block bytes) {
      for (const char letter : as_text(bytes)) {
        if (starts_entry && letter == 'N') {
          folder.refuse(
              "lists files that this incremental dump leaves out. Extract the dumps in order with "
              "tar --incremental, and back up the result");
        }
        starts_entry = letter == '\0';
      }
    };
    scan(as_block(raw.record("GNU.dumpdir")));
    if (folder.size_bytes != 0) read_content(folder, [](std::uint64_t /*size_bytes*/) {}, scan);
  }

  [[nodiscard]] std::uint64_t consumed_bytes() const {
    return static_cast<std::uint64_t>(api_.filter_bytes(archive_.get(), 0));
  }

  void read_metadata(Header* header, const RawHeaders& raw, Member& member) {
    const auto number = [&](auto value) {
      if (!std::in_range<std::uint32_t>(value))
        member.refuse("has an owner or device out of range");
      return static_cast<std::uint32_t>(value);
    };
    Metadata& metadata = member.metadata;
    const std::uint32_t mode = api_.entry_mode(header);
    const auto* const type = std::ranges::find(kTypeBits, mode & kTypeMask);
    if (type == kTypeBits.end()) member.refuse("is of no known type");
    metadata.type = static_cast<FileType>(type - kTypeBits.begin());
    metadata.mode = raw.mode.value_or(mode) & 07777U;
    metadata.uid = number(api_.entry_uid(header));
    metadata.gid = number(api_.entry_gid(header));
    metadata.modified = {api_.entry_mtime(header),
                         static_cast<std::uint32_t>(api_.entry_mtime_nsec(header))};
    if (metadata.type == FileType::kSymlink) {
      metadata.link_target = text_or_empty(api_.entry_symlink(header));
      if (metadata.link_target.empty()) member.refuse("is a symlink with no target");
    }
    if (metadata.type >= FileType::kCharDevice) {
      metadata.device_major = number(api_.entry_rdevmajor(header));
      metadata.device_minor = number(api_.entry_rdevminor(header));
    }
    std::vector<std::string> losses;
    read_attributes(header, raw, metadata, losses);
    for (const std::string& loss : losses)
      problems_.push_back({member.name, member.name + " was stored without " + loss});
  }

  const Libarchive& api_ = libarchive();
  CharacterSet ascii_{"C"};
  Input input_;
  std::string last_name_;
  std::vector<Problem> problems_;
  ReadHandle archive_{[this] { return input_.next(); }};
};

}  // namespace shardwell::detail::tar
