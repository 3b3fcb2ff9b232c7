#pragma once

#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/device/device.hpp"
#include "shardwell/os/detail/disk.hpp"
#include "shardwell/os/detail/page_cache.hpp"
#include "shardwell/os/detail/pending_file.hpp"

namespace shardwell {

/// A device in a folder: each object is a file.
class DirectoryDevice final : public Device {
 public:
  explicit DirectoryDevice(std::string path) : path_{std::move(path)} {}

  void prepare() override { detail::make_folders(path_, 0700); }

  void put(const std::string& name, Block bytes) override {
    write(name, bytes, [](detail::PendingFile& file) {
      file.commit();
      return true;
    });
  }

  bool create(const std::string& name, Block bytes) override {
    return write(name, bytes, [](detail::PendingFile& file) { return file.commit_if_absent(); });
  }

  void get(const std::string& name, std::uint64_t offset, MutableBlock out) const override {
    open(name).read_at(offset, out);
  }

  void uncache(const std::string& name) const override {
    const std::optional<detail::File> found = try_open({}, detail::join_path(path_, name));
    if (!found) return;
    try {
      if (!S_ISDIR(found->status().st_mode)) return detail::drop_cached_pages(*found);
      detail::for_each_name(*found, [&](std::string_view inner) {
        if (const auto file = try_open(*found, std::string{inner}))
          detail::drop_cached_pages(*file);
      });
    } catch (const IoError&) {
      return;
    }
  }

  [[nodiscard]] std::uint64_t size_bytes(const std::string& name) const override {
    return open(name).size_bytes();
  }

  [[nodiscard]] std::vector<std::string> list(const std::string& folder) const override {
    std::vector<std::string> names = list_all(folder);
    std::erase_if(names, is_temporary);
    return names;
  }

  void remove(const std::string& name) override {
    const std::string path = detail::join_path(path_, name);
    if (!detail::status_of(path)) return;
    detail::remove_file(path);
    detail::sync_folder(detail::parent_path(path));
  }

  void sweep(const std::string& folder) override {
    for (const std::string& name : list_all(folder)) {
      if (is_temporary(name)) remove(detail::join_path(folder, name));
    }
  }

  [[nodiscard]] std::optional<DeviceSpace> space() const override {
    struct statvfs found{};
    if (::statvfs(path_.c_str(), &found) != 0 || found.f_blocks == 0) return std::nullopt;
    return DeviceSpace{found.f_bavail * found.f_frsize, found.f_blocks * found.f_frsize};
  }

  [[nodiscard]] std::string disk() const override {
    const auto found = detail::status_of(path_);
    return found ? detail::disk_under(found->st_dev) : path_;
  }

 private:
  static constexpr int kPutAttempts = 8;

  static bool is_temporary(const std::string& name) {
    return name.starts_with(detail::kTemporaryPrefix);
  }

  static std::optional<detail::File> try_open(const detail::File& folder, const std::string& name) {
    try {
      return folder.open_at(name, O_RDONLY | O_NONBLOCK);
    } catch (const IoError&) {
      return std::nullopt;
    }
  }

  [[nodiscard]] detail::File open(const std::string& name) const {
    try {
      return detail::File::open(detail::join_path(path_, name));
    } catch (const IoError& error) {
      if (error.number() == ENOENT) throw NotFound{error.what()};
      throw;
    }
  }

  [[nodiscard]] std::vector<std::string> list_all(const std::string& folder) const {
    try {
      return detail::list_folder(detail::join_path(path_, folder));
    } catch (const IoError& error) {
      if (error.number() != ENOENT) throw;
      if (!detail::status_of(path_)) throw NotFound{"the folder " + path_ + " does not exist"};
      return {};
    }
  }

  template <class Commit>
  bool write(const std::string& name, Block bytes, Commit commit) {
    const std::string path = detail::join_path(path_, name);
    for (int attempt = 1;; ++attempt) {
      try {
        detail::PendingFile pending{path};
        pending.file().write(bytes);
        return commit(pending);
      } catch (const IoError& error) {
        // Either the object's folder is yet to be made, or a sweep took the temporary file.
        if (error.number() != ENOENT || attempt == kPutAttempts) throw;
      }
      if (list("").empty()) {
        throw IoError{"cannot write to " + path_ + ", which is empty and may be unmounted", ENODEV};
      }
      detail::make_folders(detail::parent_path(path), 0700);
    }
  }

  std::string path_;
};

}  // namespace shardwell
