#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>

#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// Gives chunks new copies in their own store, under the ordinary code or the strong one, and then
/// commits the arenas that hold them. It may use the space that backups leave free.
class Copier {
 public:
  Copier(Session& session, Progress& progress)
      : catalog_{&session.catalog()},
        store_{&session.chunks()},
        threads_{session.threads()},
        progress_{&progress} {}

  void add(const Place& place, bool strong) {
    lanes_.try_emplace(strong, *this, strong).first->second.transfer.add(place);
  }

  /// Commits an arena that is whole already, and that an interrupted run may have left.
  void keep(const ArenaId& arena) {
    if (!catalog_->state()->is_committed(arena)) commitment_.committed.insert(arena);
  }

  /// Returns false, and commits nothing, if a copy is not sound after a `look`. Throws
  /// Unrecoverable if a chunk cannot be read.
  bool commit(const std::function<void()>& look) {
    for (auto& [strong, lane] : lanes_) {
      lane.transfer.finish();
      lane.writer.flush();
    }
    // Another gc may have taken a half-written copy for a leftover. From now on, it sees it whole.
    if (!lanes_.empty()) look();
    for (auto& [strong, lane] : lanes_) {
      if (!lane.writer.recheck()) return false;
      commitment_.committed.insert(lane.writer.relied_on().begin(), lane.writer.relied_on().end());
    }
    if (!commitment_.committed.empty()) catalog_->publish(commitment_.encode());
    return true;
  }

  [[nodiscard]] std::uint64_t written_bytes() const {
    std::uint64_t sum = 0;
    for (const auto& [strong, lane] : lanes_) sum += lane.writer.totals().device_bytes;
    return sum;
  }

 private:
  struct Lane {
    Lane(const Copier& copier, bool strong)
        : writer{*copier.store_,
                 {.threads = copier.threads_, .reserve = Reserve::kUse, .strong = strong}},
          transfer{*copier.store_, writer, *copier.progress_} {}

    ChunkWriter writer;
    Transfer transfer;
  };

  ReplicatedCatalog* catalog_;
  ChunkStore* store_;
  std::size_t threads_;
  Progress* progress_;
  std::map<bool, Lane> lanes_;
  CatalogUpdate commitment_;
};

}  // namespace shardwell::detail
