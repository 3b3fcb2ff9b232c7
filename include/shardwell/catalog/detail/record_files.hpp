#pragma once

// Where catalog records are kept on a device, and reading one copy of a record.

#include <array>
#include <cerrno>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/records.hpp"
#include "shardwell/device/device.hpp"
#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

inline constexpr const char* kCopySuffix = ".copy";
inline constexpr const char* kCatalogFolder = "catalog";
inline constexpr const char* kArenaFolder = "arenas";
/// Has the subfolders for the shards of arenas that are fanned out.
inline constexpr const char* kFanOutFolder = "shards";
/// Where a repair puts the files that it takes out of the catalog folder.
inline constexpr const char* kStrayFolder = "stray";
/// An object that a device gets before a checkpoint first deletes anything from it.
inline constexpr const char* kCheckpointedName = "checkpointed";

/// Reads all of a small object. Throws FormatError if it is longer than any record can be.
inline Buffer get_whole(const Device& device, const std::string& name) {
  Buffer bytes = device.get_start(name, kMaxRecordBytes + 1);
  if (bytes.size() > kMaxRecordBytes) throw FormatError{name + " is too long to be a record"};
  return bytes;
}

/// Whether the object is certainly absent. Any failure other than NotFound gives false.
inline bool is_gone(const Device& device, const std::string& name) {
  try {
    std::array<std::byte, 1> first{};
    device.get(name, 0, first);
    return false;
  } catch (const Error& error) {
    return dynamic_cast<const NotFound*>(&error) != nullptr;
  }
}

/// Whether the object is certainly there, and not empty.
inline bool can_read_start(const Device& device, const std::string& name) {
  std::array<std::byte, 1> first{};
  return best_effort([&] { device.get(name, 0, first); });
}

/// Whether an error says that a file is in the place of a folder.
inline bool is_no_folder(const IoError& error) { return error.number() == ENOTDIR; }

/// Lists a folder. If that is inside another, a stray file of its name counts as an empty one.
inline std::vector<std::string> list_inner_folder(const Device& device, const std::string& folder) {
  try {
    return device.list(folder);
  } catch (const IoError& error) {
    if (!is_no_folder(error) || folder.find('/') == std::string::npos) throw;
    return {};
  }
}

inline std::string record_path(const RecordId& id) { return join_path(kCatalogFolder, id.hex()); }

/// The paths of an object on each device of a store that has this many `devices`. A lone device
/// keeps two copies, so that the object survives damage to one.
inline std::vector<std::string> copy_paths(const std::string& path, std::size_t devices) {
  if (devices > 1) return {path};
  return {path, path + kCopySuffix};
}

/// The `copy_paths` of a record that is in no page. Only roots and updates may be in one.
inline std::vector<std::string> record_paths(const RecordId& id, std::size_t devices) {
  return copy_paths(record_path(id), devices);
}

/// Parses a part of a file's name that `std::to_string` wrote. Returns nothing for any other text.
inline std::optional<std::uint64_t> parse_number(std::string_view text) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return text == std::to_string(number) ? std::optional{number} : std::nullopt;
}

/// The record that a file of this name in the catalog folder holds, or nothing for any other file.
inline std::optional<RecordId> record_named(std::string_view name) {
  if (name.ends_with(kCopySuffix)) name = name.substr(0, name.rfind('.'));
  return RecordId::from_hex(name);
}

/// Reads one copy of a record and verifies it against `id`. Returns nothing if the copy is absent,
/// unreadable or damaged.
inline std::optional<Buffer> get_record(const Device& device, const std::string& path,
                                        const RecordId& id) {
  std::optional<Buffer> bytes;
  best_effort([&] { bytes = get_whole(device, path); });
  return bytes && digest_as<RecordId>(*bytes) == id ? std::move(bytes) : std::nullopt;
}

}  // namespace shardwell::detail
