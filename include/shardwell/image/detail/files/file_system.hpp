#pragma once

// The interface through which the files of ext, FAT and NTFS are read.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/detail/tree.hpp"
#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/image/detail/files/file_map.hpp"

namespace shardwell::detail::disk {

/// Stands for a file within one FileSystem, such as by the number of its inode.
using FileHandle = std::uint64_t;

struct FolderEntry {
  std::string name;  ///< As the disk has it, so possibly unsafe. Empty if it cannot be decoded.
  FileHandle file;
};

struct FileFacts {
  Metadata metadata;
  std::uint64_t size_bytes = 0;  ///< Zero unless it is a regular file.
  /// For a folder: a number that is the same however the folder is reached, which reveals loops.
  std::uint64_t identity = 0;
};

/// A file system that is read on demand, so that each call touches only the blocks on its way. Its
/// input is untrusted: a call does work in proportion to what it reads, and throws UnreliableLayout
/// for damage and for what is not supported. Call it from one thread.
class FileSystem : public Interface {
 public:
  [[nodiscard]] virtual FileHandle root() const = 0;

  /// Throws unless it was cleanly unmounted. Files can be read even so, but may be out of date.
  virtual void check_clean() const = 0;

  [[nodiscard]] virtual FileFacts inspect(FileHandle file) const = 0;

  /// The entries of a folder, in no order and without "." and "..".
  [[nodiscard]] virtual std::vector<FolderEntry> list(FileHandle folder) const = 0;

  /// Looks up a name in a folder, by the file system's own rules for upper and lower case.
  [[nodiscard]] virtual std::optional<FolderEntry> find(FileHandle folder,
                                                        const std::string& name) const = 0;

  /// Where the content of a regular file lies.
  [[nodiscard]] virtual FileMap map(FileHandle file) const = 0;
};

/// The metadata of a file of FAT or NTFS. Their owners and rights mean nothing here, so it belongs
/// to this user, and is private.
inline Metadata windows_metadata(FileType type, std::uint64_t attributes, Time modified) {
  constexpr std::uint64_t kReadOnly = 0x01;
  const std::uint32_t file_mode = (attributes & kReadOnly) != 0 ? 0400 : 0600;
  Metadata metadata = own_metadata(type, type == FileType::kFile ? file_mode : 0700);
  metadata.modified = modified;
  return metadata;
}

/// Reads little-endian UTF-16.
inline std::u16string read_utf16(Block bytes) {
  std::u16string text(bytes.size() / 2, u'\0');
  for (std::size_t i = 0; i < text.size(); ++i)
    text[i] = static_cast<char16_t>(Fields{bytes}.u16(2 * i));
  return text;
}

/// Returns an empty string if `text` is not valid.
inline std::string to_utf8(const std::u16string& text) {
  try {
    return std::filesystem::path{text}.string();
  } catch (const std::filesystem::filesystem_error&) {
    return {};
  }
}

/// Returns an empty string if `text` is not valid UTF-8.
inline std::u16string to_utf16(const std::string& text) {
  try {
    return std::filesystem::path{text}.u16string();
  } catch (const std::filesystem::filesystem_error&) {
    return {};
  }
}

}  // namespace shardwell::detail::disk
