#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/lru.hpp"
#include "shardwell/pool/detail/arena_id.hpp"
#include "shardwell/pool/detail/health_log.hpp"
#include "shardwell/pool/detail/space.hpp"
#include "shardwell/pool/detail/survey.hpp"
#include "shardwell/shard/encode.hpp"
#include "shardwell/shard/shard_set.hpp"

namespace shardwell::detail {

class DeviceShard final : public ShardSource {
 public:
  DeviceShard(std::shared_ptr<Device> device, std::string name)
      : device_{std::move(device)}, name_{std::move(name)} {}

  [[nodiscard]] std::uint64_t size_bytes() const override { return device_->size_bytes(name_); }
  void read(std::uint64_t offset, MutableBlock out) const override {
    device_->get(name_, offset, out);
  }

 private:
  std::shared_ptr<Device> device_;
  std::string name_;
};

struct PoolSettings {
  StoreId store;
  std::vector<std::string> locations;
  DeviceOpener open;
  std::string health_path;
  bool parallel = true;  ///< Write to all devices at once, each from a thread of its own.
};

/// Arenas as shards across devices, and the catalog. Thread-safe.
class Pool {
 public:
  enum class Reserve : bool { kKeep, kUse };

  explicit Pool(PoolSettings settings)
      : settings_{std::move(settings)}, health_{settings_.health_path} {
    refresh();
  }

  /// Looks at the devices again. Returns whether the shards are other than they were.
  bool refresh() {
    const std::lock_guard one_at_a_time{refresh_mutex_};
    std::unique_lock lock{mutex_};
    const auto before = survey_;
    const auto written_before = written_;
    lock.unlock();
    auto after = std::make_shared<const Survey>(
        take_survey(look_for(settings_.store, settings_.locations, settings_.open),
                    before ? before->catalog : Catalog{}));
    health_.load();
    lock.lock();
    survey_ = after;
    for (const auto& [arena, placement] : written_before) written_.erase(arena);
    open_.clear();
    return !before || before->arenas != after->arenas;
  }

  [[nodiscard]] std::shared_ptr<const Survey> survey() const {
    const std::lock_guard lock{mutex_};
    return survey_;
  }

  [[nodiscard]] HealthLog& health() noexcept { return health_; }

  /// Building a code can be slow, and a store has few.
  Code code(const std::string& spec) {
    const std::lock_guard lock{mutex_};
    return codes_.try_emplace(spec, spec).first->second;
  }

  /// Empty if no shard of the arena is known.
  [[nodiscard]] Placement placement(const ArenaId& arena) const {
    const std::lock_guard lock{mutex_};
    if (const auto found = written_.find(arena); found != written_.end()) return found->second;
    const auto found = survey_->arenas.find(arena);
    return found == survey_->arenas.end() ? Placement{} : found->second;
  }

  /// Without the shards in which damage has been seen.
  [[nodiscard]] Placement intact_placement(const ArenaId& arena) const {
    Placement intact = placement(arena);
    for (const auto& [position, cause] : health_.faults(arena)) {
      if (position < intact.size()) intact[position] = kNowhere;
    }
    return intact;
  }

  /// Stores `bytes` durably, and returns the bytes written to devices.
  std::uint64_t write(const ArenaId& arena, const Code& code, Block bytes, Reserve reserve) {
    const auto seen = survey();
    const std::vector<Buffer> shards =
        encode_shards(code, bytes, {.object = ObjectId{arena.bytes}});
    const Placement placement = home_of(arena, code.n(), seen->members);
    const std::uint64_t shard_bytes = shards.front().size();
    const auto claim =
        reserve == Reserve::kKeep ? space_.claim(seen->members, placement, shard_bytes) : nullptr;
    on_devices(*seen, [&](std::size_t number, Device& device) {
      for (std::size_t position = 0; position < placement.size(); ++position) {
        if (placement[position] == number)
          device.put(shard_path(arena, position), shards[position]);
      }
    });
    const std::lock_guard lock{mutex_};
    written_[arena] = placement;
    open_.erase(arena);
    return shard_bytes *
           (placement.size() - static_cast<std::size_t>(std::ranges::count(placement, kNowhere)));
  }

  /// The arena's shards by position, with nulls for those that are absent.
  [[nodiscard]] ShardSources sources(const ArenaId& arena) const {
    const Placement where = placement(arena);
    const auto seen = survey();
    std::vector<std::shared_ptr<const ShardSource>> sources(where.size());
    for (std::size_t position = 0; position < where.size(); ++position) {
      if (where[position] == kNowhere || !seen->members[where[position]].device) continue;
      sources[position] = std::make_shared<DeviceShard>(seen->members[where[position]].device,
                                                        shard_path(arena, position));
    }
    return sources;
  }

  /// The arena's shards, with no memory of earlier reads. Throws Unrecoverable if none is good.
  [[nodiscard]] std::shared_ptr<ShardSet> open_afresh(const ArenaId& arena) const {
    return std::make_shared<ShardSet>(ObjectId{arena.bytes}, sources(arena));
  }

  std::shared_ptr<ShardSet> open(const ArenaId& arena) {
    std::unique_lock lock{mutex_};
    if (auto shards = open_.find(arena)) return shards;
    const auto seen = survey_;
    lock.unlock();
    auto shards = open_afresh(arena);
    lock.lock();
    if (seen == survey_) open_.insert(arena, shards, 1);
    return shards;
  }

  /// A verified read, through parity where it must. Damage that it meets is logged.
  void read(const ArenaId& arena, std::uint64_t offset, MutableBlock out) {
    const auto shards = open(arena);
    try {
      shards->read(offset, out);
    } catch (const Unrecoverable&) {
      log_faults(arena, *shards);
      throw;
    }
    log_faults(arena, *shards);
  }

  /// Copies a record durably to every device that is present.
  RecordId announce(Block record) {
    const auto id = digest_as<RecordId>(record);
    const auto seen = survey();
    on_devices(*seen, [&](std::size_t, Device& device) {
      for (const std::string& path : record_paths(id, seen->members.size()))
        device.put(path, record);
    });
    return id;
  }

  /// Gives each present device the records that it lacks, having been away or cut off.
  void spread_records() {
    const auto seen = survey();
    on_devices(*seen, [&](std::size_t number, Device& device) {
      for (const auto& [id, copies] : seen->catalog.holders()) {
        if (seen->catalog.is_spent(id)) continue;
        for (const std::string& path : record_paths(id, seen->members.size())) {
          if (seen->catalog.lists(id, seen->members[number].device, path)) continue;
          if (const auto bytes = seen->catalog.get(id)) device.put(path, *bytes);
        }
      }
    });
  }

  /// Runs `work(number, device)` for each present device, and then throws the first failure.
  template <class Work>
  void on_devices(const Survey& seen, Work work) const {
    std::vector<std::future<void>> results;
    for (std::size_t number = 0; number < seen.members.size(); ++number) {
      if (!seen.members[number].device) continue;
      results.push_back(std::async(settings_.parallel ? std::launch::async : std::launch::deferred,
                                   [&, number] { work(number, *seen.members[number].device); }));
    }
    for (auto& result : results) result.get();
  }

 private:
  static constexpr std::size_t kOpenArenas = 256;

  void log_faults(const ArenaId& arena, const ShardSet& shards) {
    for (const ShardFault& fault : shards.faults()) {
      const Placement where = placement(arena);
      if (fault.position < where.size() && where[fault.position] != kNowhere) {
        health_.add(arena, fault.position, fault.reason);
      }
    }
  }

  PoolSettings settings_;
  HealthLog health_;
  SpaceKeeper space_;
  std::mutex refresh_mutex_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Survey> survey_;
  std::map<ArenaId, Placement> written_;  // Since the survey.
  Lru<ArenaId, ShardSet> open_{kOpenArenas};
  std::map<std::string, Code> codes_;
};

}  // namespace shardwell::detail
