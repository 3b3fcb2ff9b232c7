#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "shardwell/catalog/detail/members.hpp"
#include "shardwell/device/directory.hpp"
#include "shardwell/os/detail/folder.hpp"

namespace shardwell::detail {

/// Local copies of catalog records: of those that only remote devices have, so that opening a store
/// does not cost a request for each backup that it ever took, and of the configurations, against
/// damage. Only a device's listing says which records there are, and a copy is held against its
/// name, so the cache can do no harm. Thread-safe.
class RecordCache {
 public:
  /// With no folder, it keeps nothing.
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

  /// Remembers that a root record was confirmed. If it is later found unconfirmed, that is damage,
  /// and not what a killed command left.
  /// With the `record`, it can also be put back if it is removed from the devices.
  void note_confirmed(const RecordId& id, Block record) const { notes().add(id, record); }

  [[nodiscard]] std::optional<Buffer> find_confirmed(const RecordId& id) const {
    return notes().find(id);
  }

  [[nodiscard]] std::set<RecordId> confirmed() const {
    std::set<RecordId> ids;
    notes().for_each_file([&](const RecordId& id, const std::string&) { ids.insert(id); });
    return ids;
  }

  /// Removes the records for which `is_needed(id)` is false.
  template <class IsNeeded>
  void keep_only(IsNeeded is_needed) const {
    const auto prune = [&](const RecordId& id, const std::string& path) {
      if (!is_needed(id)) remove_file(path);
    };
    for_each_file(prune);
    notes().for_each_file(prune);
  }

 private:
  /// A file for each root record that was confirmed, in a folder beside this one.
  [[nodiscard]] RecordCache notes() const {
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
    try {
      if (!folder_.empty()) change();
    } catch (const IoError&) {
      return;
    }
  }

  std::string folder_;
};

}  // namespace shardwell::detail
