#pragma once

// The state behind a Volume, and the operations that its methods are built from.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/detail/quantity.hpp"
#include "shardwell/volume/detail/writes.hpp"
#include "shardwell/volume/options.hpp"

namespace shardwell::detail {

using VolumeAction = VersionInfo::Action;

inline constexpr std::uint64_t kDefaultWindowSeconds = std::uint64_t{30} * 24 * 3600;

/// The state that the copies of a Volume and its open files share. It keeps the session alive, and
/// gives the child of a fork a Replica of its own.
class OpenVolume {
 public:
  OpenVolume(std::shared_ptr<Session> session, std::string name)
      : session_{std::move(session)},
        name_{std::move(name)},
        replica_{[this](const Replica*) { return std::make_shared<Replica>(*session_, name_); }} {}

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] Replica& replica() const { return replica_.get(); }

 private:
  std::shared_ptr<Session> session_;
  std::string name_;
  PerProcess<Replica> replica_;
};

/// Returns the file at `path` in version `at`, or throws NotFound.
inline SharedFile require_file(History& history, const std::string& path, Version at) {
  SharedFile file = history.file(path, at);
  if (!file)
    throw NotFound{"version " + std::to_string(at) + " of the volume has nothing at " + path};
  return file;
}

/// Returns the version that `before` stands for in a diff of `path`. Throws NotFound unless it is
/// kept, and it or `after` has something at `path`.
inline Version require_comparable(History& history, const std::string& path, Version before,
                                  Version after) {
  if (before == kNewest) before = history.newest();
  require_kept(history, before);
  if (!history.file(path, before) && !history.file(path, after))
    throw NotFound{"neither version has anything at " + path};
  return before;
}

/// Commits `batch` to the file at `given_path`, after checking for conflicts as `basis` directs. An
/// absent file is created, unless the batch is a single truncation.
inline Version commit_batch(Replica& replica, std::string_view given_path, const WriteBatch& batch,
                            const Basis& basis) {
  const std::string path = volume_path(given_path);
  refuse_retry(basis.on_conflict);
  return commit_writes(replica, batch, [&](Edit& edit, const StoredBytes& stored) {
    History& history = edit.history();
    if (basis.version != kNewest && basis.on_conflict == OnConflict::kError) {
      require_kept(history, basis.version);
      batch.require_no_conflict(history, path, basis.version, history.file(path, basis.version),
                                edit.find(path));
    }
    const bool only_resizes = batch.steps.size() == 1 && !batch.steps.front().bytes;
    if (only_resizes) edit.require(path);
    batch.apply(edit, path, edit.regular_file(path), stored);
  });
}

/// Appends the entries of `folder`, whose path is `path`, to `entries`.
inline void add_entries(History& history, const std::string& path, InodeNumber folder, Version at,
                        bool recursive, std::vector<VolumeEntry>& entries) {
  for (const auto& [name, inode] : history.children(folder, at)) {
    const std::string below = path_below(path, name);
    entries.push_back(history.file(inode, at)->at(below));
    if (recursive) add_entries(history, below, inode, at, true, entries);
  }
}

/// Adds to `edit` the change, if any, that opening with `options` requires: it creates the volume
/// or lengthens its window. A new volume has an index if `is_indexed` is set.
inline void open_volume(Edit& edit, const std::string& name, const VolumeOptions& options,
                        bool is_indexed = false) {
  VolumeSettings settings = edit.history().settings();
  if (!settings.exists) {
    if (!options.create) throw NotFound{"the store has no volume named '" + name + "'"};
    edit.make_top();
    settings = {options.window_seconds.value_or(kDefaultWindowSeconds), edit.version(), true,
                edit.tag(), is_indexed};
  } else if (options.window_seconds.value_or(settings.window_seconds) == settings.window_seconds) {
    return;
  } else if (*options.window_seconds < settings.window_seconds) {
    constexpr std::uint64_t kDay = quantity::kDaySeconds;
    const std::uint64_t seconds = settings.window_seconds;
    const std::string window = seconds > kDay && seconds % kDay == 0
                                   ? std::to_string(seconds / kDay) + " days"
                                   : std::to_string(seconds) + " seconds";
    throw InvalidArgument{"volume " + name + " keeps its versions for " + window +
                          ", and that can only be lengthened"};
  }
  settings.window_seconds = options.window_seconds.value_or(settings.window_seconds);
  edit.set(settings);
  edit.describe(VolumeAction::kWindow, "", 0, settings.window_seconds);
}

inline VolumeInfo info_of(const std::string& name, History& history) {
  const VolumeSettings settings = history.settings();
  return {name, settings.window_seconds, settings.oldest, history.newest()};
}

}  // namespace shardwell::detail
