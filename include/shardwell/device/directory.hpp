#pragma once

// The Device for a folder on a local or mounted file system.

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "shardwell/device/device.hpp"
#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/os/detail/block_device.hpp"
#include "shardwell/os/detail/page_cache.hpp"
#include "shardwell/os/detail/pending_file.hpp"
#include "shardwell/os/detail/ranges.hpp"

namespace shardwell {

/// Stores each object as a file under a folder. A put writes a temporary file, syncs it and renames
/// it into place. Failures of the file system are thrown as IoError.
class DirectoryDevice final : public Device {
 public:
  /// Does not touch `path`, which need not exist yet.
  explicit DirectoryDevice(std::string path) : path_{std::move(path)} {}

  void prepare() override { detail::make_folders(path_, 0700); }

  void put(const std::string& name, Block bytes) override { write(name, bytes, /*replace=*/true); }

  bool create(const std::string& name, Block bytes) override {
    return write(name, bytes, /*replace=*/false);
  }

  void get(const std::string& name, std::uint64_t offset, MutableBlock out) const override {
    open(name).read_at(offset, out);
  }

  void uncache(const std::string& name) const override {
    const std::optional<detail::File> found = try_open({}, detail::join_path(path_, name));
    if (!found) return;
    detail::best_effort<IoError>([&] {
      if (!found->status().is_folder()) return detail::drop_cached_pages(*found);
      detail::for_each_name(*found, [&](std::string_view inner) {
        if (const auto file = try_open(*found, std::string{inner}))
          detail::drop_cached_pages(*file);
      });
    });
  }

  [[nodiscard]] std::uint64_t size_bytes(const std::string& name) const override {
    return open(name).size_bytes();
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override {
    std::vector<std::string> names = all_files(folder);
    std::erase_if(names, is_temporary);
    return names;
  }

  void remove(const std::string& name) override { remove_many({&name, 1}); }

  /// Syncs each folder once, and removes the inner folders that it has emptied.
  void remove_many(std::span<const std::string> names) override {
    std::set<std::string> changed;
    const auto sync = [&] {
      for (const std::string& folder : changed) sync_and_prune(folder);
    };
    try {
      for (const std::string& name : names) {
        const std::string path = detail::join_path(path_, name);
        if (!detail::status_of(path)) continue;
        detail::remove_file(path);
        changed.insert(folder_of(name));
      }
    } catch (const IoError&) {
      // A second call would find the first files absent, and so would not sync their folders.
      detail::best_effort<IoError>(sync);
      throw;
    }
    sync();
  }

  void sweep(const std::string& folder) override {
    std::vector<std::string> left;
    for (const std::string& name : all_files(folder)) {
      if (is_temporary(name)) left.push_back(detail::join_path(folder, name));
    }
    remove_many(left);
  }

  [[nodiscard]] std::optional<DeviceSpace> space() const override {
    std::error_code error;
    const std::filesystem::space_info found = std::filesystem::space(path_, error);
    if (error || found.capacity == 0) return std::nullopt;
    return DeviceSpace{found.available, found.capacity};
  }

  [[nodiscard]] std::string disk() const override {
    const auto found = detail::status_of(path_);
    return found ? detail::disk_under(found->file_system()) : path_;
  }

 private:
  static constexpr int kPutAttempts = 8;

  static bool is_temporary(const std::string& name) {
    return name.starts_with(detail::kTemporaryPrefix);
  }

  /// The name of the folder that holds `name`, which is empty for the top level.
  static std::string folder_of(const std::string& name) {
    const std::size_t slash = name.rfind('/');
    return slash == std::string::npos ? "" : name.substr(0, slash);
  }

  /// Runs `step`, which may fail because another process has just removed an empty folder.
  template <class Step>
  static void unless_pruned(Step step) {
    try {
      step();
    } catch (const IoError& error) {
      if (error.number() != ENOENT) throw;
    }
  }

  void sync_and_prune(std::string folder) const {
    unless_pruned([&] { detail::sync_folder(detail::join_path(path_, folder)); });
    while (!folder_of(folder).empty() &&
           detail::try_remove_folder(detail::join_path(path_, folder)))
      folder = folder_of(folder);
  }

  static std::optional<detail::File> try_open(const detail::File& folder, const std::string& name) {
    return detail::try_value<IoError>(
        [&] { return folder.open_at(name, detail::kNonblockingFlags); });
  }

  [[nodiscard]] detail::File open(const std::string& name) const {
    try {
      return detail::File::open(detail::join_path(path_, name));
    } catch (const IoError& error) {
      if (error.number() == ENOENT) throw NotFound{error.what()};
      throw;
    }
  }

  /// Like `list`, but includes temporary files.
  [[nodiscard]] std::vector<std::string> all_files(const std::string& folder) const {
    std::vector<std::string> names;
    if (const std::optional<detail::File> found = open_folder(folder))
      detail::for_each_name(*found, [&](std::string_view name) { names.emplace_back(name); });
    return names;
  }

  /// Returns nothing if the folder is absent, and throws NotFound if the whole device is.
  [[nodiscard]] std::optional<detail::File> open_folder(const std::string& folder) const {
    try {
      return detail::File::open(detail::join_path(path_, folder), detail::kFolderFlags);
    } catch (const IoError& error) {
      if (error.number() != ENOENT) throw;
      if (!detail::status_of(path_)) throw NotFound{"the folder " + path_ + " does not exist"};
      return std::nullopt;
    }
  }

  /// Returns false if the object exists and `replace` is not set.
  bool write(const std::string& name, Block bytes, bool replace) {
    const std::string path = detail::join_path(path_, name);
    for (int attempt = 1;; ++attempt) {
      try {
        detail::PendingFile pending{path};
        pending.file().write(bytes);
        if (replace) pending.commit();
        if (!replace && !pending.commit_if_absent()) return false;
        // Another writer may have made an inner folder, and not yet synced the one around it.
        for (std::string outer = folder_of(folder_of(name)); !outer.empty();
             outer = folder_of(outer))
          detail::sync_folder(detail::join_path(path_, outer));
        return true;
      } catch (const IoError& error) {
        // ENOENT means that the object's folder does not exist yet, or that a concurrent sweep
        // removed the temporary file. Both are cured by another attempt.
        if (error.number() != ENOENT || attempt == kPutAttempts) throw;
      }
      if (list("").empty()) {
        throw IoError{"cannot write to " + path_ + ", which is empty and may be unmounted", ENODEV};
      }
      for (std::size_t end = name.find('/'); end != std::string::npos;
           end = name.find('/', end + 1)) {
        const std::string folder = detail::join_path(path_, name.substr(0, end));
        unless_pruned([&] { detail::make_folders(folder, 0700); });
      }
    }
  }

  std::string path_;
};

}  // namespace shardwell
