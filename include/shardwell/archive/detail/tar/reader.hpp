#pragma once

// Reads the members of a tar stream, through libarchive.

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>
#include <optional>
#include <string>
#include <system_error>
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
    if (!archive_) throw std::bad_alloc{};
    check(api_.read_support_format_tar(archive_.get()));
    if (api_.read_open(archive_.get(), this, nullptr, on_read, nullptr) == kOk) return;
    if (thrown_) std::rethrow_exception(thrown_);
    input_.refuse_start();
  }

  /// Returns the next member, or nothing once the whole stream has been read.
  std::optional<Member> next() {
    Header* header = nullptr;
    // libarchive converts names to the locale's character set, and normalises them if that is
    // UTF-8. When the set is ASCII, it warns and gives the bytes as they are.
    const int status =
        ascii_.during([&] { return api_.read_next_header(archive_.get(), &header); });
    if (status == kEnd && !thrown_) {
      input_.check_end(static_cast<std::uint64_t>(api_.read_header_position(archive_.get())),
                       consumed_bytes());
      return std::nullopt;
    }
    const bool has_raw_name =
        status == kWarning &&
        last_error(archive_.get()).find("can't be converted") != std::string::npos;
    check(has_raw_name ? kOk : status);
    Member member = describe(header);
    if (member.is_folder() && member.size_bytes != 0) check_listing(member);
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
  /// An exception must not pass through libarchive, so it is kept until the library has returned.
  static std::ptrdiff_t on_read(Archive* /*archive*/, void* context, const void** bytes) noexcept {
    auto& self = *static_cast<Reader*>(context);
    try {
      const Block block = self.input_.next();
      *bytes = block.data();
      return static_cast<std::ptrdiff_t>(block.size());
    } catch (...) {
      self.thrown_ = std::current_exception();
      return -1;
    }
  }

  void check(int status) const {
    if (thrown_) std::rethrow_exception(thrown_);
    if (status == kOk) return;
    const std::string place = last_name_.empty() ? "its start" : "or after '" + last_name_ + "'";
    refuse_stream("the tar stream is damaged or cut short at " + place + " (" +
                  last_error(archive_.get()) + ")");
  }

  Member describe(Header* header) {
    Member member{text_or_empty(api_.entry_pathname(header))};
    last_name_ = member.name;
    if (member.name.empty()) member.refuse("has no name");
    member.size_bytes = static_cast<std::uint64_t>(api_.entry_size(header));
    member.hard_link = text_or_empty(api_.entry_hardlink(header));
    if (member.hard_link.empty()) {
      read_metadata(header, member);
    } else if (member.size_bytes != 0) {
      member.refuse("is a hard link with data of its own");
    }
    return member;
  }

  /// In an incremental dump of GNU tar, a folder's data lists what it held. Each entry is a letter,
  /// a name and a zero byte. The letter N marks a file that the stream leaves out.
  void check_listing(const Member& folder) {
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
    read_content(folder, [](std::uint64_t /*size_bytes*/) {}, scan);
  }

  /// The mode in the header that was just read. libarchive 3.8 ignores that field if the member has
  /// an ACL, and so gives the mode 0 to a folder with only a default one. Returns nothing if a map
  /// of holes follows the header.
  [[nodiscard]] std::optional<std::uint32_t> mode_field() const {
    constexpr std::size_t kModeAt = 100, kModeBytes = 8, kMagicAt = 257;
    const std::string block = input_.block_before(consumed_bytes());
    if (block.empty() || block.compare(kMagicAt, 5, "ustar") != 0) return std::nullopt;
    std::uint32_t mode = 0;
    const char* const field = &block[kModeAt];
    if (std::from_chars(field, field + kModeBytes, mode, 8).ec != std::errc{}) return std::nullopt;
    return mode;
  }

  [[nodiscard]] std::uint64_t consumed_bytes() const {
    return static_cast<std::uint64_t>(api_.filter_bytes(archive_.get(), 0));
  }

  void read_metadata(Header* header, Member& member) {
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
    metadata.mode = mode_field().value_or(mode) & 07777U;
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
    read_attributes(header, metadata, losses);
    for (const std::string& loss : losses)
      problems_.push_back({member.name, member.name + " was stored without " + loss});
  }

  const Libarchive& api_ = libarchive();
  CharacterSet ascii_{"C"};
  Input input_;
  std::exception_ptr thrown_;
  std::string last_name_;
  std::vector<Problem> problems_;
  Handle<Archive, free_reader> archive_{api_.read_new()};
};

}  // namespace shardwell::detail::tar
