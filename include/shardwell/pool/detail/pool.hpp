#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/detail/lru.hpp"
#include "shardwell/dedup/detail/arena_id.hpp"
#include "shardwell/pool/detail/check_log.hpp"
#include "shardwell/pool/detail/coding.hpp"
#include "shardwell/pool/detail/device_shard.hpp"
#include "shardwell/pool/detail/health_log.hpp"
#include "shardwell/pool/detail/pool_state.hpp"
#include "shardwell/pool/detail/rollback_guard.hpp"
#include "shardwell/pool/detail/space.hpp"
#include "shardwell/shard/encode.hpp"
#include "shardwell/shard/shard_set.hpp"

namespace shardwell::detail {

struct PoolSettings {
  StoreId store;
  /// Asked at each look, since a device may be added at any time.
  std::function<std::vector<std::string>()> locations;
  DeviceOpener open;
  std::string health_path;
  bool parallel = true;          ///< Write to all devices at once, each from a thread of its own.
  std::string seen_path{};       ///< For the RollbackGuard of an encrypted store.
  std::string records_folder{};  ///< For the RecordCache.
  std::string seen_volumes_path{};  ///< For the JournalRollbackGuard.

  /// For the CheckLog, which is in the cache beside the records.
  [[nodiscard]] std::string checks_path() const {
    return join_path(parent_path(records_folder), "checks.log");
  }
};

/// Arenas as shards across devices, and the catalog. Thread-safe.
class Pool {
 public:
  using Reserve = detail::Reserve;

  static constexpr const char* kNoLabel = "its labels cannot be read";
  static constexpr const char* kUnreadableArena = "its arena cannot be read whole";

  explicit Pool(PoolSettings settings)
      : settings_{std::move(settings)},
        health_{settings_.health_path},
        checks_{settings_.checks_path()} {
    refresh();
  }

  /// Starts an operation: tries again the devices that failed in an earlier one, and looks.
  void begin() {
    {
      const std::lock_guard lock{mutex_};
      aside_.clear();
      excused_.reset();
    }
    refresh();
  }

  /// Until the next operation, treats a device that is about to leave as one that is leaving: if it
  /// is full or read-only, it goes without new records, and is still read.
  void excuse(const DeviceId& id) {
    const std::lock_guard lock{mutex_};
    excused_ = id;
  }

  /// Looks at the devices again. Returns whether the shards are other than they were.
  bool refresh() { return look(false); }

  /// Like `refresh`, but reads again the records that earlier looks have read.
  void reread_records() { look(true); }

  [[nodiscard]] std::shared_ptr<const PoolState> state() const {
    const std::lock_guard lock{mutex_};
    return state_;
  }

  [[nodiscard]] const PoolSettings& settings() const noexcept { return settings_; }
  [[nodiscard]] HealthLog& health() noexcept { return health_; }
  [[nodiscard]] const CheckLog& checks() const noexcept { return checks_; }

  [[nodiscard]] Checks read_checks() const {
    return checks_.read([seen = state()](const ArenaId& arena) { return seen->is_retired(arena); });
  }

  /// Lets the pool read the roots of an encrypted store, and sign records.
  void unlock(std::shared_ptr<const Keyring> keyring) {
    const std::lock_guard one_at_a_time{refresh_mutex_};
    auto unlocked = std::make_shared<PoolState>(*state());
    unlocked->catalog.unlock(std::move(keyring));
    const std::lock_guard lock{mutex_};
    adopt(std::move(unlocked));
  }

  /// Null unless the store is encrypted and unlocked.
  [[nodiscard]] std::shared_ptr<const Keyring> keys() const { return state()->catalog.keyring(); }

  /// Empty, or a sentence on what the last look lacked of the catalog that was seen before.
  [[nodiscard]] std::string rollback() const {
    const std::lock_guard lock{mutex_};
    return rollback_;
  }

  /// Building a code can be slow, and a store has few.
  Code code(const std::string& spec) {
    const std::lock_guard lock{mutex_};
    return codes_.try_emplace(spec, spec).first->second;
  }

  /// The code for an arena that is written now. With devices missing, the strong code may be the
  /// weaker one, and is then not used.
  Code code_to_write(bool strong) {
    const auto seen = state();
    Code ordinary = code(seen->config.code);
    if (!strong || seen->config.strong_code.empty()) return ordinary;
    const Code other = code(seen->config.strong_code);
    return is_as_strong(other, ordinary, seen->members) ? other : ordinary;
  }

  /// Empty if no shard of the arena is known. The devices are places among the members of `seen`.
  [[nodiscard]] Placement placement(const ArenaId& arena, const PoolState& seen) const {
    const std::lock_guard lock{mutex_};
    if (const auto found = written_.find(arena); found != written_.end()) {
      return seen.adopt(found->second, *state_);
    }
    const auto found = state_->arenas.find(arena);
    return found == state_->arenas.end() ? Placement{} : seen.adopt(found->second, *state_);
  }

  /// For one who asks only which shards there are, and which of them share a device.
  [[nodiscard]] Placement placement(const ArenaId& arena) const {
    return placement(arena, *state());
  }

  /// Without the shards in which damage has been seen. Nor those of an arena that is not yet
  /// committed, on a device that is leaving: they may have come too late to be moved.
  [[nodiscard]] Placement intact_placement(const ArenaId& arena, const PoolState& seen) const {
    Placement intact = placement(arena, seen);
    for (const auto& [position, cause] : health_.faults(arena)) {
      if (position < intact.size()) intact[position] = kNowhere;
    }
    for (std::size_t& index : intact) {
      if (index != kNowhere && seen.members[index].leaving && !seen.is_committed(arena)) {
        index = kNowhere;
      }
    }
    return intact;
  }

  [[nodiscard]] Placement intact_placement(const ArenaId& arena) const {
    return intact_placement(arena, *state());
  }

  /// Whether more of the arena's shards are absent or known to be damaged than its code allows.
  /// Bad blocks in many shards need not share a stripe, so only reading tells if any data is lost.
  bool may_be_lost(const ArenaId& arena, const std::string& spec) {
    const Code own = code(spec);
    return margin_by_distance(own, {own, intact_placement(arena)}).shards < 0;
  }

  /// `where`, with a device for each absent shard that has one to go to.
  Placement fill(const ArenaId& arena, const Code& code, Placement where, const PoolState& seen) {
    if (count_placed(where) >= code.n()) return where;
    return place(arena, code, std::move(where), seen.members, space_.rooms(seen));
  }

  [[nodiscard]] SpaceKeeper& space() noexcept { return space_; }

  /// Stores `bytes` durably, and returns the bytes written to devices. A device that fails is set
  /// aside, as if it were missing, and its shards go elsewhere or are left out.
  std::uint64_t write(const ArenaId& arena, const Code& code, Block bytes, Reserve reserve) {
    const EncodedArena shards{code, bytes, shard_options(arena, state()->config)};
    const std::uint64_t shard_bytes = shards[0].size();
    auto seen = state();
    Placement where(code.n(), kNowhere);
    for (bool whole = false; !whole;) {
      const auto claim = space_.claim(*seen, arena, code, where, shard_bytes, reserve);
      Placement stored = where;
      whole = on_working_devices(*seen, [&](std::size_t index, Device& device) {
        for (std::size_t position = 0; position < where.size(); ++position) {
          if (claim->placement[position] != index || where[position] != kNowhere) continue;
          device.put(shard_path(arena, position), shards[position]);
          stored[position] = index;
        }
      });
      const auto latest = state();
      where = latest->adopt(stored, *seen);
      seen = latest;
    }
    checks_.note(arena, Check::Kind::kWritten);
    const std::lock_guard lock{mutex_};
    written_[arena] = state_->adopt(where, *seen);
    open_.erase(arena);
    return shard_bytes * count_placed(where);
  }

  /// The arena's shards by position, with nulls for those that are absent.
  [[nodiscard]] ShardSources sources(const ArenaId& arena) const {
    const auto seen = state();
    const Placement where = placement(arena, *seen);
    std::vector<std::shared_ptr<const ShardSource>> sources(where.size());
    for (std::size_t position = 0; position < where.size(); ++position) {
      if (where[position] == kNowhere || !seen->members[where[position]].device) continue;
      sources[position] = std::make_shared<DeviceShard>(seen->members[where[position]],
                                                        shard_path(arena, position), seen);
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
    const auto seen = state_;
    lock.unlock();
    std::shared_ptr<ShardSet> shards;
    try {
      shards = open_afresh(arena);
    } catch (const Unrecoverable&) {
      distrust(arena, kNoLabel);
      throw;
    }
    lock.lock();
    if (seen == state_) open_.insert(arena, shards, 1);
    return shards;
  }

  /// A verified read, through parity where it must. Damage that it meets is logged.
  void read(const ArenaId& arena, std::uint64_t offset, MutableBlock out) {
    const auto shards = open(arena);
    try {
      shards->read(offset, out);
    } catch (const Unrecoverable&) {
      health_.load();  // A scrub may have cleared faults that this process takes to be logged.
      for (const ShardFault& fault : shards->faults()) log_fault(arena, fault);
      throw;
    }
    for (const ShardFault& fault : shards->faults()) log_fault(arena, fault);
  }

  /// Has the next read of the arena come from the media.
  void uncache(const ArenaId& arena) {
    const auto seen = state();
    const Placement where = placement(arena, *seen);
    for (std::size_t position = 0; position < where.size(); ++position) {
      if (where[position] != kNowhere && seen->members[where[position]].device)
        seen->members[where[position]].device->uncache(shard_path(arena, position));
    }
    const std::lock_guard lock{mutex_};
    open_.erase(arena);
  }

  /// Remembers that a shard is damaged, unless it has only gone or is out of reach.
  void log_fault(const ArenaId& arena, const ShardFault& fault) {
    const auto seen = state();
    const Placement where = placement(arena, *seen);
    if (fault.position >= where.size() || where[fault.position] == kNowhere) return;
    if (health_.faults(arena).contains(fault.position)) return;
    const Device& device = *seen->members[where[fault.position]].device;
    // One that has been moved is not damaged, and one that is lost shows in the next listing.
    if (!is_out_of_reach(device) && is_gone(device, shard_path(arena, fault.position))) return;
    if (is_out_of_reach(device)) {  // That is no damage, and is not to be remembered.
      const std::lock_guard lock{mutex_};
      open_.erase(arena);
    } else {
      health_.add(arena, fault.position, fault.reason);
      checks_.note(arena, Check::Kind::kDamaged);
    }
  }

  /// For an arena that is wrong with no one shard to blame.
  void distrust(const ArenaId& arena, const char* cause = kUnreadableArena) {
    const std::size_t positions = placement(arena).size();
    for (std::size_t position = 0; position < positions; ++position)
      log_fault(arena, {position, cause});
  }

  /// A record as it is kept on a device. Everything that is written to a catalog comes from here.
  [[nodiscard]] Buffer stored_form(Block record) const {
    if (!is_encrypted(settings_.store)) return to_buffer(record);
    if (const auto keyring = keys()) return seal_record(record, *keyring);
    const std::string_view text = as_text(record);
    if (text.starts_with(Term::kMagic) ||
        (text.starts_with(Config::kMagic) &&
         state()->catalog.accepts_unsigned(Config::decode(record)))) {
      return to_buffer(record);
    }
    throw PasswordError{"the store is encrypted, and this change needs its password"};
  }

  /// Copies a record durably to every device that is present.
  RecordId publish(Block record) { return publish_stored(stored_form(record)); }

  RecordId publish_stored(Block stored) {
    const auto id = digest_as<RecordId>(stored);
    const auto seen = state();
    on_working_devices(*seen, [&](std::size_t, Device& device) {
      for (const std::string& path : record_paths(id, seen->members.size()))
        device.put(path, stored);
    });
    return id;
  }

  /// Gives each present device the records that it lacks, having been away or cut off.
  void spread_records() {
    const auto seen = state();
    on_working_devices(*seen, [&](std::size_t number, Device& device) {
      for (const auto& [id, copies] : seen->catalog.holders()) {
        if (seen->catalog.is_spent(id) || seen->catalog.unreadable().contains(id)) continue;
        for (const std::string& path : record_paths(id, seen->members.size())) {
          if (seen->catalog.lists(id, seen->members[number].device, path)) continue;
          if (const auto bytes = seen->catalog.get(id)) device.put(path, *bytes);
        }
      }
    });
  }

  /// Runs `work(number, device)` for each present device, and then throws the first failure.
  template <class Work>
  void on_devices(const PoolState& seen, Work work) const {
    std::vector<std::future<void>> results;
    for (std::size_t number = 0; number < seen.members.size(); ++number) {
      if (!seen.members[number].device) continue;
      results.push_back(std::async(settings_.parallel ? std::launch::async : std::launch::deferred,
                                   [&, number] { work(number, *seen.members[number].device); }));
    }
    for (auto& result : results) result.get();
  }

  /// The same, but a device that fails is set aside until the next operation. Returns whether none
  /// did. It throws if one is only full, or if the others are too few to store anything.
  template <class Work>
  bool on_working_devices(const PoolState& seen, Work work) {
    std::vector<std::exception_ptr> failures(seen.members.size());
    std::vector<std::string> causes(seen.members.size());
    on_devices(seen, [&](std::size_t index, Device& device) {
      try {
        work(index, device);
      } catch (const Error& error) {
        if (is_excused(seen, index)) return;
        if (!is_device_failure(error)) throw;
        failures[index] = std::current_exception();
        causes[index] = std::string{"it failed while in use: "} + error.what();
      }
    });
    const auto first = std::ranges::find_if(failures, [](const auto& one) { return !!one; });
    if (first == failures.end()) return true;
    const Code used = code(seen.config.code);
    const std::lock_guard one_at_a_time{refresh_mutex_};
    auto rest = std::make_shared<PoolState>(*state());
    SetAside failed;
    for (std::size_t i = 0; i < failures.size(); ++i) {
      if (!failures[i]) continue;
      failed[seen.members[i].location] = causes[i];
      const std::size_t index = rest->index_of(seen.members[i].id);
      if (index != kNowhere) rest->lose(index, causes[i]);
    }
    if (margin_of_new_data(used, rest->members).shards < 0) std::rethrow_exception(*first);
    const std::lock_guard lock{mutex_};
    aside_.merge(failed);
    adopt(std::move(rest));
    return false;
  }

 private:
  static constexpr std::size_t kOpenArenas = 256;

  bool look(bool afresh) {
    const std::lock_guard one_at_a_time{refresh_mutex_};
    std::unique_lock lock{mutex_};
    const auto before = state_;
    const auto written_before = written_;
    const SetAside aside = aside_;
    lock.unlock();
    Catalog catalog = before ? before->catalog : Catalog{settings_.store};
    if (afresh) catalog.restart();
    const RollbackGuard guard{settings_.seen_path, settings_.store};
    catalog.trust(guard.records());
    catalog.use_cache(RecordCache{settings_.records_folder});
    auto after = std::make_shared<const PoolState>(read_pool_state(
        probe_devices(settings_.store, settings_.locations(), settings_.open, aside),
        std::move(catalog)));
    std::string rollback = guard.check_and_record(*after);
    health_.load();
    lock.lock();
    for (const auto& [arena, placement] : written_before) written_.erase(arena);
    adopt(after);
    rollback_ = std::move(rollback);
    return !before || before->arenas != after->arenas;
  }

  /// Never the only device that is there to take a record.
  [[nodiscard]] bool is_excused(const PoolState& seen, std::size_t index) const {
    const std::lock_guard lock{mutex_};
    const auto is_going = [&](const Member& one) { return one.leaving || one.id == excused_; };
    const auto stays = [&](const Member& one) { return one.device && !is_going(one); };
    return is_going(seen.members[index]) && std::ranges::any_of(seen.members, stays);
  }

  static bool is_device_failure(const Error& error) {
    const auto* refusal = dynamic_cast<const IoError*>(&error);
    if (refusal == nullptr) return dynamic_cast<const Cancelled*>(&error) == nullptr;
    return refusal->number() != ENOSPC && refusal->number() != EDQUOT;
  }

  /// With both locks held.
  void adopt(std::shared_ptr<const PoolState> latest) {
    for (auto& [arena, where] : written_) where = latest->adopt(where, *state_);
    state_ = std::move(latest);
    open_.clear();
  }

  PoolSettings settings_;
  HealthLog health_;
  CheckLog checks_;
  SpaceKeeper space_;
  std::mutex refresh_mutex_;
  mutable std::mutex mutex_;
  std::shared_ptr<const PoolState> state_;
  std::map<ArenaId, Placement> written_;  // Since the survey.
  SetAside aside_;
  std::optional<DeviceId> excused_;
  std::string rollback_;
  Lru<ArenaId, ShardSet> open_{kOpenArenas};
  std::map<std::string, Code> codes_;
};

}  // namespace shardwell::detail
