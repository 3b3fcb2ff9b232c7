#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/store.hpp"
#include "shardwell/volume/options.hpp"

namespace shardwell {

namespace detail {
class OpenVolume;
}

/// A writable folder in a store, in which every change is a version. Copies are the same open
/// volume. Any number of threads, processes and machines may use one, with no locks between them.
///
/// Each change is atomic, is durable on return, and returns its version. Each read sees all that
/// was acknowledged before it began. Paths are from the volume's top, and follow no symlink. What
/// POSIX would refuse is an IoError with its errno; an absent path or version is NotFound.
class Volume {
 public:
  Volume(const Store& store, const std::string& name, const VolumeOptions& options = {});

  [[nodiscard]] VolumeInfo info() const;

  /// The version that was the newest at `time`.
  [[nodiscard]] Version version_at(Time time) const;

  /// Makes the file and its folders if they are absent. Without an offset, it appends.
  Version write(std::string_view path, Block bytes, std::optional<std::uint64_t> offset = 0,
                const Basis& basis = {});

  /// Makes `bytes` the whole content of a file.
  Version replace(std::string_view path, Block bytes, const Basis& basis = {});

  /// Replaces a file's content with what `change` makes of it. An absent file counts as empty.
  Version update(std::string_view path, const std::function<Buffer(Block)>& change,
                 OnConflict on_conflict = OnConflict::kRetry);

  Version truncate(std::string_view path, std::uint64_t size_bytes, const Basis& basis = {});

  /// Makes an empty file, a folder, a symlink or a special file. Its time is now.
  Version create(std::string_view path, const Metadata& metadata, bool parents = false);

  /// Gives a file a second name.
  Version link(std::string_view path, std::string_view new_path);

  Version rename(std::string_view path, std::string_view new_path);
  Version remove(std::string_view path, bool recursive = false);
  Version set_attributes(std::string_view path, const AttributeChange& change);

  /// Makes a path, by default all, what it was at `to`. That is a new version, and loses no other.
  Version revert(Version to, std::string_view path = "");

  /// Less than `size_bytes` only at the end of the file.
  [[nodiscard]] Buffer read(std::string_view path, Version at = kNewest, std::uint64_t offset = 0,
                            std::uint64_t size_bytes = UINT64_MAX) const;

  [[nodiscard]] VolumeEntry entry(std::string_view path, Version at = kNewest) const;

  /// What is in the folder at `path`, or that entry itself if it is no folder.
  [[nodiscard]] std::vector<VolumeEntry> list(std::string_view path = "", Version at = kNewest,
                                              bool recursive = false) const;

  /// The kept versions from `first` to `last`, oldest first.
  [[nodiscard]] std::vector<VersionInfo> log(Version first = 0, Version last = kNewest) const;

  [[nodiscard]] std::vector<Change> diff(Version before, Version after = kNewest,
                                         std::string_view path = "") const;

  /// Keeps one version beyond the window, as an ordinary snapshot. It has the volume's name and
  /// the version's time, unless `options` say otherwise.
  BackupReport snapshot(Version at = kNewest, const BackupOptions& options = {},
                        Progress* progress = nullptr) const;

  /// Moves the journal into arenas now, which writers otherwise do from time to time.
  void pack();

 private:
  friend class VolumeFile;

  std::shared_ptr<detail::OpenVolume> open_;
};

/// In the order of their names, damaged ones too.
std::vector<VolumeInfo> list_volumes(const Store& store);

/// Deletes a volume and all its versions, whatever its window, and even if it is damaged. `gc`
/// then frees their space.
void delete_volume(Store& store, const std::string& name);

/// Drops the versions that have left their windows, packs every journal, and returns how many
/// versions it dropped. `Store::gc` does this too, and then frees their space. It passes over a
/// volume that is damaged or is an unchanged copy, and over all volumes while a device is missing.
///
/// The longest step of the clock is not counted in a version's age, since the clock may be wrong.
/// A `time` that is given is trusted instead.
std::uint64_t expire_versions(Store& store, std::optional<Time> time = std::nullopt);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/volume.hpp"
#endif
