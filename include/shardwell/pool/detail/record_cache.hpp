#pragma once

#include <fcntl.h>

#include <optional>
#include <string>
#include <utility>

#include "shardwell/device/directory.hpp"
#include "shardwell/pool/detail/members.hpp"

namespace shardwell::detail {

/// Local copies of catalog records that only remote devices have, so that opening a store does not
/// cost a request for each backup that it ever took. Only a device's listing says which records
/// there are, and a copy is held against its name, so the cache can do no harm. Thread-safe.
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
      ::mkdir(folder_.c_str(), 0700);
      File::open(join_path(folder_, id.hex()), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600)
          .write(bytes);
    });
  }

  /// Removes the records for which `listed.contains(id)` is false.
  template <class Listed>
  void keep_only(const Listed& listed) const {
    if_possible([&] {
      if (!status_of(folder_)) return;
      for (const std::string& name : list_folder(folder_)) {
        const auto id = RecordId::from_hex(name);
        if (id && !listed.contains(*id)) remove_file(join_path(folder_, name));
      }
    });
  }

 private:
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
