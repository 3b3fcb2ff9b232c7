#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/record_files.hpp"
#include "shardwell/device/directory.hpp"
#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/os/detail/folder.hpp"

namespace shardwell::detail {

/// Keeps local copies of some catalog records. Those on remote devices are cached so that opening a
/// store does not cost a request for each backup ever taken. Configurations are cached in case
/// every device's copy is damaged.
///
/// The devices' listings alone decide which records exist, and each copy is verified against its
/// name, so a stale or damaged cache does no harm. I/O errors are ignored. Thread-safe.
class RecordCache {
 public:
  /// If `folder` is empty, the cache keeps nothing.
  explicit RecordCache(std::string folder = {}) : folder_{std::move(folder)} {}

  [[nodiscard]] std::optional<Buffer> find(const RecordId& id) const {
    if (folder_.empty()) return std::nullopt;
    return get_record(DirectoryDevice{folder_}, id.hex(), id);
  }

  void add(const RecordId& id, Block bytes) const {
    if_possible([&] {
      try_make_private_folder(folder_);
      File::open(join_path(folder_, id.hex()), kTruncateFlags, 0600).write(bytes);
    });
  }

  /// Remembers that a root record was confirmed. If the record is later found unconfirmed, the
  /// cause is then known to be damage and not a killed command. The copy of `record` lets a repair
  /// put it back if it disappears from the devices.
  void note_confirmed(const RecordId& id, Block record) const { confirmed_cache().add(id, record); }

  /// Returns the record that was given to `note_confirmed`, if that copy is intact.
  [[nodiscard]] std::optional<Buffer> find_confirmed(const RecordId& id) const {
    return confirmed_cache().find(id);
  }

  /// The records for which `note_confirmed` was called.
  [[nodiscard]] std::set<RecordId> confirmed() const {
    std::set<RecordId> ids;
    confirmed_cache().for_each_file(
        [&](const RecordId& id, const std::string&) { ids.insert(id); });
    return ids;
  }

  /// When `note_confirmed` was called for each of those records.
  [[nodiscard]] std::vector<Time> confirmation_times() const {
    std::vector<Time> times;
    confirmed_cache().for_each_file([&](const RecordId&, const std::string& path) {
      if (const auto status = status_of(path)) times.push_back(status->modified());
    });
    return times;
  }

  /// Removes the records for which `is_needed(id)` is false.
  template <class IsNeeded>
  void keep_only(IsNeeded is_needed) const {
    const auto prune = [&](const RecordId& id, const std::string& path) {
      if (!is_needed(id)) remove_file(path);
    };
    for_each_file(prune);
    confirmed_cache().for_each_file(prune);
  }

 private:
  /// The cache of confirmed root records, which is in a folder beside this one.
  [[nodiscard]] RecordCache confirmed_cache() const {
    return RecordCache{folder_.empty() ? "" : folder_ + ".confirmed"};
  }

  template <class Visit>
  void for_each_file(Visit visit) const {
    if_possible([&] {
      if (!status_of(folder_)) return;
      for (const std::string& name : list_folder(folder_)) {
        if (const auto id = RecordId::from_hex(name)) visit(*id, join_path(folder_, name));
      }
    });
  }

  template <class Change>
  void if_possible(Change change) const {
    if (!folder_.empty()) best_effort<IoError>(change);
  }

  std::string folder_;
};

}  // namespace shardwell::detail
