#pragma once

// Volume, and the functions that list, delete and expire a store's volumes.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/store.hpp"
#include "shardwell/volume/link.hpp"
#include "shardwell/volume/options.hpp"

namespace shardwell {

namespace detail {
class OpenVolume;
}

/// A writable folder in a store, in which every change is a version. Copies share one open volume.
/// Any number of threads, processes and machines may use a volume at once, with no locks on the
/// devices.
///
/// Each method that changes the volume is atomic, is durable on return, and returns the version
/// that it made. Each read sees every change that was acknowledged before the read began. Paths are
/// relative to the top of the volume, and symlinks are not followed. An operation that POSIX would
/// refuse throws IoError with that errno. An absent path or version throws NotFound.
class Volume {
 public:
  /// Opens the volume `name`, and by default creates it if it does not exist. Throws
  /// InvalidArgument unless the name has 1 to 255 bytes, or if `options` would shorten the window.
  Volume(const Store& store, const std::string& name, const VolumeOptions& options = {});

  /// Returns the window, and the range of versions that are kept now.
  [[nodiscard]] VolumeInfo info() const;

  /// Returns the version that was the newest at `time`. Throws NotFound if none so old is kept.
  [[nodiscard]] Version version_at(Time time) const;

  /// Writes `bytes` at `offset`, or appends them if that is std::nullopt. Creates the file and its
  /// folders if they are absent. Throws Conflict as `basis` directs.
  Version write(std::string_view path, Block bytes, std::optional<std::uint64_t> offset = 0,
                const Basis& basis = {});

  /// Makes `bytes` the whole content of a file, which is created if it is absent.
  Version replace(std::string_view path, Block bytes, const Basis& basis = {});

  /// Reads a file, and replaces its content with what `change` returns for it. An absent file
  /// counts as empty. By default, `change` is called again if another writer changes the file
  /// meanwhile.
  Version update(std::string_view path, const std::function<Buffer(Block)>& change,
                 OnConflict on_conflict = OnConflict::kRetry);

  /// Cuts an existing file to `size_bytes`, or extends it with zeros.
  Version truncate(std::string_view path, std::uint64_t size_bytes, const Basis& basis = {});

  /// Creates an empty file, a folder, a symlink or a special file, and with `parents` the missing
  /// folders above it. Its modification time is the current time, not that in `metadata`.
  Version create(std::string_view path, const Metadata& metadata, bool parents = false);

  /// Makes `new_path` a hard link to the file at `path`. For a directed link, see `add_link`.
  Version link(std::string_view path, std::string_view new_path);

  /// Renames as POSIX does: whatever is at `new_path` is replaced, unless it is a folder that is
  /// not empty. A file that loses its last name this way passes its links on to the new one.
  Version rename(std::string_view path, std::string_view new_path);
  /// Removes a name. A folder must be empty, unless `recursive` is set. A file's links, in both
  /// directions, go with its last name.
  Version remove(std::string_view path, bool recursive = false);
  /// Changes the mode, owner, modification time or extended attributes of `path`.
  Version set_attributes(std::string_view path, const AttributeChange& change);

  /// Sets and removes attributes of `path` by their keys. A key is the name of an extended
  /// attribute, from which "user." may be left out. Makes no version if nothing changes.
  Version tag(std::string_view path, const AttributeUpdates& updates);

  /// Adds a directed link between two existing files or folders, which follows them through
  /// renames. Makes no version if they have a link with just these attributes. Releases from before
  /// links cannot use the volume afterwards.
  Version add_link(std::string_view source, std::string_view target,
                   const AttributeMap& attributes = {});

  /// Removes the links from `source` to `target` that `where` selects. Throws NotFound if it
  /// selects none.
  Version remove_links(std::string_view source, std::string_view target,
                       const LinkFilter& where = {});

  /// Changes the attributes of the links that `remove_links` would remove. Links that end up with
  /// the same attributes become one.
  Version tag_links(std::string_view source, std::string_view target,
                    const AttributeUpdates& updates, const LinkFilter& where = {});

  /// Restores `path`, by default the whole volume, to its state at version `to`. The result is a
  /// new version, so the versions in between are kept. The links that lead from the restored
  /// files are restored too, and a file that is brought back regains those that led to it.
  Version revert(Version to, std::string_view path = "");

  /// Reads part of a file at version `at`. The result is shorter than `size_bytes` only at the end
  /// of the file.
  [[nodiscard]] Buffer read(std::string_view path, Version at = kNewest, std::uint64_t offset = 0,
                            std::uint64_t size_bytes = UINT64_MAX) const;

  /// Returns the attributes of `path` at version `at`, as `lstat` does.
  [[nodiscard]] VolumeEntry entry(std::string_view path, Version at = kNewest) const;

  /// Lists the folder at `path`. If `path` is not a folder, the result is its own entry.
  [[nodiscard]] std::vector<VolumeEntry> list(std::string_view path = "", Version at = kNewest,
                                              bool recursive = false) const;

  /// Lists the links that lead from `path`, or as `options` direct. The nearest come first, and
  /// then they are in the order of their paths. Each is listed once, even in a cycle.
  [[nodiscard]] std::vector<VolumeLink> links(std::string_view path,
                                              const LinkOptions& options = {}) const;

  /// Lists the files and folders that have all of `attributes`, under each of their names and in
  /// the order of those. Keys are as for `tag`, and there must be at least one. If the volume has
  /// an index at that version, the work is bounded by the matches of the rarest attribute.
  [[nodiscard]] std::vector<VolumeEntry> query(const AttributeMap& attributes,
                                               Version at = kNewest) const;

  /// Lists the links that have all of `attributes`, by default every link, in the order of their
  /// paths.
  [[nodiscard]] std::vector<VolumeLink> query_links(const AttributeMap& attributes = {},
                                                    Version at = kNewest) const;

  /// The kept versions from `first` to `last`, oldest first.
  [[nodiscard]] std::vector<VersionInfo> log(Version first = 0, Version last = kNewest) const;

  /// Lists what was added, removed or changed under `path` between two versions. The links that
  /// lead from a file count as its metadata.
  [[nodiscard]] std::vector<Change> diff(Version before, Version after = kNewest,
                                         std::string_view path = "") const;

  /// Lists the links from at or under `path` that only one of two versions has. A link that has
  /// only followed a rename, or a file's replacement, is not listed.
  [[nodiscard]] std::vector<LinkChange> diff_links(Version before, Version after = kNewest,
                                                   std::string_view path = "") const;

  /// Saves one version as an ordinary snapshot, which outlasts the window. The snapshot has the
  /// volume's name and the version's time, unless `options` say otherwise. It has attributes but no
  /// directed links: if the version has any, the report's `problems` say so.
  BackupReport snapshot(Version at = kNewest, const BackupOptions& options = {},
                        Progress* progress = nullptr) const;

  /// Moves the journal into arenas now, which writers otherwise do from time to time.
  void pack();

 private:
  friend class VolumeFile;

  std::shared_ptr<detail::OpenVolume> open_;
};

/// Lists the store's volumes, including damaged ones, in the order of their names.
std::vector<VolumeInfo> list_volumes(const Store& store);

/// Deletes a volume and all its versions, whatever its window, and even if it is damaged. `gc`
/// then frees their space.
void delete_volume(Store& store, const std::string& name);

/// Drops the versions that have left their windows, packs every journal, and returns how many
/// versions it dropped. `Store::gc` does this too, and then frees their space. A volume that is
/// damaged or is an unchanged copy keeps its versions, and nothing is done while a device is
/// missing.
///
/// By default, the longest step of the clock is left out of a version's age, since the clock may
/// have jumped. If `time` is given, it is trusted as the current time instead.
std::uint64_t expire_versions(Store& store, std::optional<Time> time = std::nullopt);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/volume.hpp"
#include "shardwell/impl/volume_links.hpp"
#endif
