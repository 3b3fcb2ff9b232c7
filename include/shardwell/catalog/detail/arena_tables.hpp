#pragma once

// The arenas of a large store are too many for its checkpoint, which every process reads. They are
// in tables instead, each of which is read only when one of its arenas is asked about.

#include <charconv>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/catalog/detail/checkpoint.hpp"
#include "shardwell/catalog/detail/record_files.hpp"
#include "shardwell/core/detail/lru.hpp"

namespace shardwell::detail {

inline constexpr const char* kTableFolder = "tables";

/// Some of a checkpoint's committed arenas, with their placements.
struct ArenaTable {
  static constexpr std::string_view kMagic = "SWAT";

  /// `placements` is as for `write_placements`.
  template <class Pairs>
  static Buffer encode(const Pairs& placements) {
    return make_record(kMagic, [&](WireWriter& out) { write_placements(out, placements); });
  }

  /// The result points into `bytes`. Throws FormatError if they are invalid.
  static PlacementRows decode(Block bytes) {
    WireReader in = open_record(bytes, kMagic, "table of arenas");
    return PlacementRows{in};
  }
};

/// The paths of a table on each device of a store that has this many `devices`.
inline std::vector<std::string> table_paths(const Checkpoint::Table& table, std::size_t devices) {
  return copy_paths(join_path(kTableFolder, std::to_string(table.epoch) + "." + table.id.hex()),
                    devices);
}

/// The epoch of the checkpoint that a file in the folder of tables was written for, if any.
inline std::optional<Epoch> epoch_of_table(std::string_view name) {
  const std::size_t dot = name.find('.');
  if (dot == std::string_view::npos || !record_named(name.substr(dot + 1))) return std::nullopt;
  return parse_number(name.substr(0, dot));
}

/// Keeps the tables that were read last. Thread-safe, and it holds no lock while it reads.
class TableCache {
 public:
  /// Returns null if `read` gives nothing. It is then not called again until `forget_failures`.
  std::shared_ptr<const Buffer> get(const RecordId& id,
                                    const std::function<std::optional<Buffer>()>& read) {
    std::unique_lock lock{mutex_};
    if (auto table = tables_.find(id)) return table;
    if (failures_.contains(id)) return nullptr;
    lock.unlock();
    std::optional<Buffer> bytes = read();
    lock.lock();
    if (!bytes) {
      failures_.insert(id);
      return nullptr;
    }
    auto table = std::make_shared<const Buffer>(std::move(*bytes));
    tables_.insert(id, table, table->size());
    return table;
  }

  void forget_failures() {
    const std::lock_guard lock{mutex_};
    failures_.clear();
  }

 private:
  static constexpr std::size_t kBudgetBytes = std::size_t{8} << 20U;

  std::mutex mutex_;
  Lru<RecordId, const Buffer> tables_{kBudgetBytes};
  std::set<RecordId> failures_;
};

}  // namespace shardwell::detail
