#pragma once

// Keeps a change of devices from weakening a store. A default code follows the number of devices,
// and a change after which the store would survive less is refused.
//
// The code changes in the same record as the devices, so no data is ever written with a code that
// was meant for other devices. Old data stays as it is until it is recoded.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/pool/detail/survival.hpp"
#include "shardwell/repair/detail/mover.hpp"

namespace shardwell::detail {

/// Compares a proposed configuration, `next`, with the pool's latest state. Its checks throw Error
/// if the store would survive less, unless the mover's options allow that. `joining` is the device
/// that `next` adds, or null. The caller keeps `mover` alive.
class ProtectionGuard {
 public:
  explicit ProtectionGuard(Mover& mover)
      : mover_{&mover},
        pool_{&mover.pool()},
        allow_weaker_{mover.options().allow_weaker || mover.options().force} {}

  [[nodiscard]] bool allows_weaker() const noexcept { return allow_weaker_; }

  /// Checks a change in the number of devices, and sets the code of `next`. That is `code` if
  /// given, in the form that `choose_code` takes. Otherwise a default code follows the devices
  /// where it can.
  void resize(Config& next, const Member* joining, const std::optional<std::string>& code = {}) {
    const auto state = pool_->state();
    const PoolState predicted = predict_state(*state, next, joining);
    const Survival before = baseline(*state, next);
    SurvivalForecast after{*pool_, predicted};
    const bool is_default = has_default_code(state->config);
    next.code_origin = is_default ? CodeOrigin::kDefault : CodeOrigin::kChosen;
    std::string advice = joining == nullptr
                             ? "Add a device or recode first, or"
                             : "Check that the new device is mounted, on a disk of its own. Give a "
                               "code that suits the devices with --code, or";
    if (code) {
      choose_code(next, *code);
      next.code = usable_code(next.code, next).spec();
    } else if (const Config usual = with_default_code(next);
               is_default && usual.code != next.code) {
      const bool is_better =
          !weakening(before, after.of_all(usual)) || weakening(before, after.of_all(next));
      if (is_better && can_recode(predicted, usual.code)) {
        next = usual;
      } else if (is_better) {
        advice =
            "To get " + usual.code + ", it needs every device, and room to recode. See to that, or";
      }
    }
    require_no_weaker(before, after.of_all(next), next, advice);
  }

  /// Checks the replacement of one device by another.
  void exchange(const Config& next, const Member& joining) {
    const auto state = pool_->state();
    require_no_weaker(baseline(*state, next),
                      SurvivalForecast{*pool_, predict_state(*state, next, &joining)}.of_all(next),
                      next, "Check that the new device is mounted, on a disk of its own, or");
  }

  /// Checks a change of device properties. Naming the sites that devices were at all along adds no
  /// risk, so a greater number of fatal sites is accepted.
  void change_properties(const Config& next) {
    const auto state = pool_->state();
    Survival after = SurvivalForecast{*pool_, predict_state(*state, next, nullptr)}.of_all(next);
    after.of[Survival::kSites].fatal.clear();
    require_no_weaker(baseline(*state, next), after, next, "Recode first, or");
  }

  /// If `config` has the default code for an earlier number of devices, gives it the present
  /// default, provided that this is no weaker and the data can be recoded.
  void update_default_code(Config& config) {
    const auto state = pool_->state();
    const Config usual = with_default_code(config);
    if (!has_default_code(config) || usual.code == config.code) return;
    SurvivalForecast forecast{*pool_, *state};
    if (weakening(forecast.of_all(config), forecast.of_all(usual))) return;
    if (can_recode(*state, usual.code)) config = usual;
  }

  /// Throws if, for lack of room in the right places, `moves` would leave an arena weaker than both
  /// it and the store are now. Arenas with another code than that of `predicted` are skipped, since
  /// they are to be recoded.
  void require_safe(const std::vector<Move>& moves, const PoolState& predicted) {
    if (allow_weaker_) return;
    const Survival promised = baseline(*pool_->state(), predicted.config);
    FailureDomains domains{predicted.members};
    for (const Move& move : moves) {
      const ArenaShape* shape = mover_->shape(move.arena);
      if (shape == nullptr || shape->code.spec() != predicted.config.code) continue;
      const Placement listed = predicted.arenas().of(move.arena);
      const Placement where = predicted.without_leaving(move.applied_to(listed));
      const Survival& after = domains.survival(shape->code, where);
      const auto how = weakening(domains.survival(shape->code, listed), after);
      if (how && weakening(promised, after)) {
        throw would_weaken("where there is room for it, some data " + *how,
                           "Free some space or add a device, or");
      }
    }
  }

  /// Returns the state that a refresh would find under `next`. Existing members keep their indices.
  static PoolState predict_state(const PoolState& state, const Config& next,
                                 const Member* joining) {
    PoolState predicted = state;
    predicted.serial = PoolState::next_serial();
    predicted.config = next;
    if (joining != nullptr && state.index_of(joining->id) == kNowhere)
      predicted.members.push_back(*joining);
    for (Member& member : predicted.members) {
      const DeviceRecord* record = next.find(member.id);
      member.leaving = record == nullptr || record->leaving;
      if (record != nullptr) member.properties = record->properties;
    }
    return predicted;
  }

 private:
  static Config with_default_code(Config config) {
    choose_code(config, "");
    return config;
  }

  /// Returns what the store must go on surviving. If a dead device is leaving, its shards count as
  /// lost already, but a store that was meant to survive losing a device must still survive one.
  Survival baseline(const PoolState& state, const Config& next) {
    SurvivalForecast forecast{*pool_, state};
    Survival whole = forecast.of_all(state.config);
    const std::size_t dead = state.index_if([&](const Member& member) {
      const DeviceRecord* record = next.find(member.id);
      return !member.device && !member.leaving && record != nullptr && record->leaving;
    });
    if (dead == kNowhere) return whole;
    Survival left = forecast.of_all(state.config, dead);
    int& devices = left.of[Survival::kDevices].losses;
    devices = std::max(devices, std::min(whole.of[Survival::kDevices].losses, 1));
    return left;
  }

  /// Whether the devices that stay are all present, could hold the data under `spec`, and have
  /// enough free space to begin recoding.
  bool can_recode(const PoolState& predicted, const std::string& spec) {
    if (count_present(predicted.members) < count_staying(predicted.members)) return false;
    const std::vector<double> rooms = pool_->space().rooms(predicted);
    std::vector<double> emptied = rooms;
    std::uint64_t data_bytes = 0;
    std::uint64_t largest_bytes = 0;
    for (const auto& [arena, where] : predicted.arenas()) {
      const ArenaShape* shape = mover_->shape(arena);
      if (shape == nullptr || predicted.is_retired(arena)) continue;
      data_bytes += shape->shard_bytes * shape->code.k();
      largest_bytes = std::max(largest_bytes, shape->shard_bytes * shape->code.k());
      for (const std::size_t index : where) {
        if (index != kNowhere) emptied[index] += static_cast<double>(shape->shard_bytes);
      }
    }
    const Code code = pool_->codes().get(spec);
    const auto usable = [&](const std::vector<double>& room) {
      return usable_bytes(code, shares_of(code, predicted.members, room), room)
          .value_or(UINT64_MAX);
    };
    return usable(emptied) >= data_bytes + largest_bytes && usable(rooms) / 2 >= largest_bytes;
  }

  void require_no_weaker(const Survival& before, const Survival& after, const Config& next,
                         const std::string& advice) const {
    const auto how = weakening(before, after);
    if (!how || allow_weaker_) return;
    throw would_weaken("after that change, with " + next.code + ", the store " + *how, advice);
  }

  Mover* mover_;
  Pool* pool_;
  bool allow_weaker_;
};

}  // namespace shardwell::detail
