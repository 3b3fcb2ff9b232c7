#pragma once

// The puts of a Store, whose roots are in its catalog.

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/contents.hpp"
#include "shardwell/store/detail/publish.hpp"

namespace shardwell::detail {

/// The Contents of a Store. Thread-safe. The caller keeps `pool` and `store` alive.
class Puts final : public Contents {
 public:
  Puts(Pool& pool, ChunkStore& store, std::size_t threads)
      : Contents{store, threads}, pool_{&pool} {}

 private:
  void publish(ChunkWriter& writer, const std::vector<Buffer>& bodies,
               Progress& progress) override {
    try {
      detail::publish(*pool_, writer, bodies, progress);
    } catch (const GcConflict& error) {
      throw Conflict{error.what()};  // As a ChunkStore does.
    }
  }

  void drop(const RootId& root) override {
    pool_->catalog().publish_and_refresh({.tombstoned = {root}});
  }

  void refresh() override { store().begin(); }

  std::optional<Kept> find(const ChunkId& name) override {
    const std::lock_guard lock{mutex_};
    index_puts();
    const auto found = kept_.lower_bound({name, {}});
    if (found == kept_.end() || found->first.first != name) return std::nullopt;
    return Kept{found->first.second, found->second};
  }

  std::set<ChunkId> list() override {
    const std::lock_guard lock{mutex_};
    index_puts();
    std::set<ChunkId> names;
    for (const auto& [key, content] : kept_) names.insert(key.first);
    return names;
  }

  void require_nothing_hidden(const std::string& what) override {
    pool_->state()->catalog.require_nothing_hidden(what);
  }

  void explain_loss(const ChunkId& name, std::uint64_t /*settled*/) override {
    if (failure_of([&] { refresh(); })) return;
    // While a device is missing or a record is damaged, the put may only seem to be gone.
    const auto state = pool_->state();
    if (!state->any_missing() && !state->catalog.may_hide_roots() && !find(name))
      throw released(name);
  }

  /// Makes `kept_` describe the pool's current state.
  void index_puts() {
    const auto state = pool_->state();
    const RootSet::Roots& live = state->catalog.live_roots_by_id();
    const auto remove = [&](const auto& item) {
      if (const auto put = Put::of(*item.second)) kept_.erase({put->name, item.first});
    };
    const auto add = [&](const auto& item) {
      if (const auto put = Put::of(*item.second)) kept_[{put->name, item.first}] = put->content;
    };
    live.diff(indexed_, remove, add);
    indexed_ = live;
  }

  Pool* pool_;
  std::mutex mutex_;
  RootSet::Roots indexed_;
  std::map<std::pair<ChunkId, RootId>, Extent> kept_;  // The puts among `indexed_`.
};

}  // namespace shardwell::detail
