#pragma once

// The pool as the deduplication layer sees it: an ArenaStore.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shardwell/dedup/detail/arena_store.hpp"
#include "shardwell/hash/detail/xxh3.hpp"
#include "shardwell/pool/detail/forged_shards.hpp"
#include "shardwell/pool/detail/pool_sink.hpp"

namespace shardwell::detail {

/// Keeps a ChunkStore's arenas in a pool. ArenaStore has the contract of each method.
class PoolArenas final : public ArenaStore {
 public:
  /// The caller keeps `pool` alive.
  explicit PoolArenas(Pool& pool) : pool_{&pool} {}

  [[nodiscard]] Listing list() const override {
    const auto state = pool_->state();
    Listing listing;
    if (!state->lists_all) listing = {recorded_in(*state), tabled_in(state)};
    const ShardListing& shards = state->shards;
    if (state->lists_all && shards.size() > pool_->limits().table_arenas) {
      const auto for_each = [shards](const auto& visit) {
        for (std::size_t row = 0; row < shards.size(); ++row) visit(shards.arena(row));
        return true;
      };
      return {{}, OlderArenas{{}, shards.size(), for_each}};
    }
    for (std::size_t row = 0; row < shards.size(); ++row) listing.arenas.insert(shards.arena(row));
    return listing;
  }

  [[nodiscard]] Stat stat(const ArenaId& arena) const override {
    const auto state = pool_->state();
    const Placement where = pool_->placements().of(arena, *state);
    if (where.empty())
      return {state->is_expected(arena) ? Stat::Presence::kOffline : Stat::Presence::kGone};
    return {Stat::Presence::kPresent, xxh3(std::as_bytes(std::span{where}))};
  }

  std::uint64_t size_bytes(const ArenaId& arena) override {
    return pool_->shards().open(arena)->size_bytes();
  }

  void read(const ArenaId& arena, std::uint64_t offset, MutableBlock out) override {
    pool_->shards().read(arena, offset, out);
  }

  std::unique_ptr<ArenaSink> open_sink(const ArenaSink::Options& options) override {
    return std::make_unique<PoolSink>(*pool_, options);
  }

  [[nodiscard]] ChunkFormat format() const override {
    return pool_->state()->config.chunk_format();
  }

  /// The chunk may be in an arena that no record names.
  void refresh() override { pool_->devices().list_all(); }
  void begin() override { pool_->devices().begin(); }

  [[nodiscard]] std::uint64_t revision() const override {
    return pool_->devices().shard_revision();
  }

  [[nodiscard]] bool is_remote() const override { return any_remote(pool_->state()->members); }

  std::string code_of(const ArenaId& arena) override {
    return pool_->shards().open(arena)->code().spec();
  }

  /// Prefers a sound arena with the strong code, then any sound one, and then any committed one.
  std::vector<ArenaFilter> preferences() override {
    const auto is_sound = std::make_shared<Soundness>(*pool_);
    std::vector<ArenaFilter> filters;
    if (const std::string strong = pool_->state()->config.strong_code; !strong.empty()) {
      filters.emplace_back(
          [=](const ArenaFacts& arena) { return arena.code == strong && (*is_sound)(arena); });
    }
    filters.emplace_back([=](const ArenaFacts& arena) { return (*is_sound)(arena); });
    filters.emplace_back(
        [this](const ArenaFacts& arena) { return pool_->state()->is_committed(arena.id); });
    return filters;
  }

  void uncache(const ArenaId& arena) override { pool_->shards().uncache(arena); }

  std::optional<Copy> find_authentic_copy(const ArenaId& arena,
                                          const std::function<void(const Copy&)>& verify) override {
    const auto copy_of = [](const std::shared_ptr<ShardSet>& shards) {
      return Copy{shards->size_bytes(),
                  [shards](std::uint64_t offset, MutableBlock out) { shards->read(offset, out); }};
    };
    const auto authentic = find_authentic_shards(*pool_, arena, [&](const auto& shards) {
      verify(copy_of(shards));
      return true;
    });
    if (!authentic) return std::nullopt;
    for (const std::size_t position : authentic->left_out)
      pool_->health().add(arena, position, kForgedShard);
    return copy_of(authentic->shards);
  }

  void report_corruption(const ArenaId& arena) override { pool_->shards().mark_all_damaged(arena); }
  void report_lost_chunk() override { pool_->health().set(HealthLog::Flag::kTrees, true); }

  [[nodiscard]] std::string describe_offline() const override {
    return describe_missing(pool_->state()->members);
  }

 private:
  static std::optional<OlderArenas> tabled_in(const std::shared_ptr<const PoolState>& state) {
    Buffer ids;
    std::uint64_t count = 0;
    for (const Checkpoint::Table& table : state->catalog.log().tables()) {
      append(ids, table.id.bytes);
      count += table.arenas;
    }
    if (ids.empty()) return std::nullopt;
    return OlderArenas{digest_as<ArenaSetId>(ids), count,
                       [state](const auto& visit) { return state->for_each_in_tables(visit); }};
  }

  /// The arenas whose placements are in no table. Each result is a changed copy of the one before.
  ArenaIds recorded_in(const PoolState& state) const {
    const std::lock_guard lock{mutex_};
    const auto& placed = state.catalog.updates().placed;
    placed.diff(
        placed_, [&](const auto& item) { recorded_.erase(item.first); },
        [&](const auto& item) { recorded_.insert(item.first); });
    placed_ = placed;
    return recorded_;
  }

  Pool* pool_;
  mutable std::mutex mutex_;
  mutable CowMap<ArenaId, RecordedPlacement> placed_;  // As of the last `recorded_in`.
  mutable ArenaIds recorded_;
};

}  // namespace shardwell::detail
