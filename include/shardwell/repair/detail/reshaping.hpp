#pragma once

// What a change of devices does to a store's protection: a default code follows the number of
// devices, and a change after which the store would survive less is refused.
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

/// Judges changes of the configuration in the pool's last survey. `newcomer` is the device that
/// `next` adds, or null.
class Reshaping {
 public:
  explicit Reshaping(Mover& mover)
      : mover_{&mover},
        pool_{&mover.pool()},
        allow_weaker_{mover.options().allow_weaker || mover.options().force} {}

  [[nodiscard]] bool allows_weaker() const noexcept { return allow_weaker_; }

  /// For a change in the number of devices. It gives `next` its code: `code` if there is one, in
  /// the form that `choose_code` takes.
  void resize(Config& next, const Member* newcomer, const std::optional<std::string>& code = {}) {
    const auto state = pool_->state();
    const PoolState supposed = suppose(*state, next, newcomer);
    const Survival before = baseline(*state, next);
    Outlook after{*pool_, supposed};
    const bool is_default = has_default_code(state->config);
    next.code_origin = is_default ? CodeOrigin::kDefault : CodeOrigin::kChosen;
    std::string advice = newcomer == nullptr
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
      if (is_better && can_recode(supposed, usual.code)) {
        next = usual;
      } else if (is_better) {
        advice =
            "To get " + usual.code + ", it needs every device, and room to recode. See to that, or";
      }
    }
    require_no_weaker(before, after.of_all(next), next, advice);
  }

  /// For a device that takes another's place.
  void exchange(const Config& next, const Member& newcomer) {
    const auto state = pool_->state();
    require_no_weaker(baseline(*state, next),
                      Outlook{*pool_, suppose(*state, next, &newcomer)}.of_all(next), next,
                      "Check that the new device is mounted, on a disk of its own, or");
  }

  /// For a change of properties. To name the sites that devices were at all along adds no risk.
  void redescribe(const Config& next) {
    const auto state = pool_->state();
    Survival after = Outlook{*pool_, suppose(*state, next, nullptr)}.of_all(next);
    after.of[Survival::kSites].fatal.clear();
    require_no_weaker(baseline(*state, next), after, next, "Recode first, or");
  }

  /// Gives `config` the default code for its devices, if its own is a default that has fallen
  /// behind and nothing speaks against that.
  void catch_up(Config& config) {
    const auto state = pool_->state();
    const Config usual = with_default_code(config);
    if (!has_default_code(config) || usual.code == config.code) return;
    Outlook outlook{*pool_, *state};
    if (weakening(outlook.of_all(config), outlook.of_all(usual))) return;
    if (can_recode(*state, usual.code)) config = usual;
  }

  /// Throws if, for lack of room in the right places, `moves` would leave an arena weaker than both
  /// it and the store are now. Those that do not have the code of `supposed` are to be recoded.
  void require_safe(const std::vector<Move>& moves, const PoolState& supposed) {
    if (allow_weaker_) return;
    const Survival promised = baseline(*pool_->state(), supposed.config);
    FailureDomains domains{supposed.members};
    for (const Move& move : moves) {
      const ArenaShape* shape = mover_->shape(move.arena);
      if (shape == nullptr || shape->code.spec() != supposed.config.code) continue;
      const Placement& listed = supposed.arenas.at(move.arena);
      Placement where = move.applied_to(listed);
      const auto is_leaving = [&](std::size_t i) {
        return i != kNowhere && supposed.members[i].leaving;
      };
      std::ranges::replace_if(where, is_leaving, kNowhere);
      const Survival& after = domains.survival(shape->code, where);
      const auto how = weakening(domains.survival(shape->code, listed), after);
      if (how && weakening(promised, after)) {
        throw would_weaken("where there is room for it, some data " + *how,
                           "Free some space or add a device, or");
      }
    }
  }

  /// What a look would find under the configuration `next`. The members keep their places.
  static PoolState suppose(const PoolState& state, const Config& next, const Member* newcomer) {
    PoolState supposed = state;
    supposed.serial = PoolState::next_serial();
    supposed.config = next;
    if (newcomer != nullptr && state.index_of(newcomer->id) == kNowhere)
      supposed.members.push_back(*newcomer);
    for (Member& member : supposed.members) {
      const DeviceRecord* said = next.find(member.id);
      member.leaving = said == nullptr || said->leaving;
      if (said != nullptr) member.properties = said->properties;
    }
    return supposed;
  }

 private:
  static Config with_default_code(Config config) {
    choose_code(config, "");
    return config;
  }

  /// What the store must go on surviving. A dead device that leaves has taken its share of that
  /// already, but is no reason to settle for surviving no loss at all.
  Survival baseline(const PoolState& state, const Config& next) {
    Outlook outlook{*pool_, state};
    Survival whole = outlook.of_all(state.config);
    const auto dead = std::ranges::find_if(state.members, [&](const Member& member) {
      const DeviceRecord* said = next.find(member.id);
      return !member.device && !member.leaving && said != nullptr && said->leaving;
    });
    if (dead == state.members.end()) return whole;
    Survival left = outlook.of_all(state.config, state.index_of(dead->id));
    int& devices = left.of[Survival::kDevices].losses;
    devices = std::max(devices, std::min(whole.of[Survival::kDevices].losses, 1));
    return left;
  }

  /// Whether the devices that stay are all there, could hold the data under `spec`, and have the
  /// room to begin.
  bool can_recode(const PoolState& supposed, const std::string& spec) {
    if (count_present(supposed.members) < count_staying(supposed.members)) return false;
    const std::vector<double> rooms = pool_->space().rooms(supposed);
    std::vector<double> emptied = rooms;
    std::uint64_t data_bytes = 0;
    std::uint64_t largest_bytes = 0;
    for (const auto& [arena, where] : supposed.arenas) {
      const ArenaShape* shape = mover_->shape(arena);
      if (shape == nullptr || supposed.is_retired(arena)) continue;
      data_bytes += shape->shard_bytes * shape->code.k();
      largest_bytes = std::max(largest_bytes, shape->shard_bytes * shape->code.k());
      for (const std::size_t index : where) {
        if (index != kNowhere) emptied[index] += static_cast<double>(shape->shard_bytes);
      }
    }
    const Code code = pool_->codes().get(spec);
    const auto usable = [&](const std::vector<double>& room) {
      return usable_bytes(code, shares_of(code, supposed.members, room), room).value_or(UINT64_MAX);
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
