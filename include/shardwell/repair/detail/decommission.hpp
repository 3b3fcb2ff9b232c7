#pragma once

// Replacing and retiring devices. It reads no chunk, and so needs no password.
//
// A device leaves in three steps: the configuration marks it as leaving, it is drained, and the
// configuration drops it. Running an interrupted command again finishes it. In a replacement, the
// new device joins in the first step and takes the old one's number.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/repair/detail/device_change.hpp"
#include "shardwell/repair/detail/drain.hpp"
#include "shardwell/repair/detail/join.hpp"

namespace shardwell::detail {

/// Takes one device out of the store whose STORE is at `folder`. The caller keeps `mover` alive.
class Decommission {
 public:
  Decommission(Mover& mover, std::string folder)
      : mover_{&mover}, pool_{&mover.pool()}, folder_{std::move(folder)}, guard_{mover} {}

  /// Moves or rebuilds the shards of `old_device` onto the new device `given`, and drops the old
  /// one.
  MoveReport replace(std::string_view old_device, const DeviceSpec& given) {
    const DeviceName name{old_device};
    DeviceSpec spec = absolute_spec(given);
    discover_member(*pool_, folder_, spec.location);
    const auto state = pool_->state();
    if (const std::size_t index = present_at(*state, spec.location); index != kNowhere) {
      require_to_have_replaced(*state, index, name);
      return finish(state->members[index].number);
    }
    const std::size_t index = name.require(*state);
    const Member& old = state->members[index];
    if (old.leaving) require_no_replacement(*state, old);
    if (spec.properties.site.empty()) spec.properties.site = old.properties.site;
    if (!spec.properties.read_cost && is_url(spec.location) == is_url(old.location)) {
      spec.properties.read_cost = old.properties.read_cost;
    }
    JoiningDevice joining{*pool_, folder_, spec, &old};
    joining.record.number = old.number;
    const Member member = joining.stand_in();
    const auto exchange = [&](Config& config) {
      if (config.find(joining.record.id) != nullptr) return;
      DeviceRecord& record = record_in(config, old);
      if (record.leaving &&
          std::ranges::count(config.devices, old.number, &DeviceRecord::number) > 1) {
        throw Error{"another command has begun to replace " + describe(state->members, index)};
      }
      DeviceRecord leaving = std::exchange(record, joining.record);
      leaving.leaving = true;
      leaving.location = old.location;
      config.devices.push_back(std::move(leaving));
      if (old.leaving) {  // It was being retired, so the store has one more device again.
        guard_.resize(config, &member);
      } else {
        guard_.exchange(config, member);
      }
    };
    Config next = state->config;
    exchange(next);
    const PoolState predicted = ProtectionGuard::predict_state(*state, next, &member);
    if (!preflight(predicted, predicted.members.size() - 1)) return mover_->report();

    joining.prepare();
    pool_->devices().excuse(old.id);
    transfer_leadership(pool_->catalog(), old.id);
    change_config(pool_->catalog(), exchange);
    add_location(folder_, spec.location);
    return finish(old.number);
  }

  /// Recodes old data to the given code, as far as is possible at the moment.
  using Recode = std::function<void(const std::string&)>;

  /// Moves or rebuilds the shards of `device` onto the other devices, and drops it.
  MoveReport retire(std::string_view device, const Recode& recode) {
    const DeviceName name{device};
    pool_->devices().begin();
    const auto state = pool_->state();
    const auto is_named = [&](const DeviceRecord& record) { return name.names(record); };
    if (name.find(*state) == kNowhere && std::ranges::any_of(state->config.dropped, is_named)) {
      if (!mover_->options().dry_run) finish_device_change(*pool_, folder_);
      recode_old_data(mover_->options().force, recode);
      return mover_->report();
    }
    const std::size_t index = name.require(*state);
    const Member& old = state->members[index];
    for (const Member& member : state->members) {
      if (member.leaving && member.number == old.number) require_no_replacement(*state, member);
    }
    if (count_present(state->members) == (old.takes_shards() ? 1U : 0U)) {
      throw Error{describe(state->members, index) +
                  " cannot be retired, as no other is left to take its shards. Use device replace"};
    }
    const auto mark = [&](Config& config) {
      DeviceRecord& record = record_in(config, old);
      record.location = old.location;
      if (!std::exchange(record.leaving, true)) guard_.resize(config, nullptr);
    };
    Config next = state->config;
    mark(next);
    if (!preflight(ProtectionGuard::predict_state(*state, next, nullptr), kNowhere)) {
      recode(next.code);
      return mover_->report();
    }

    pool_->devices().excuse(old.id);
    transfer_leadership(pool_->catalog(), old.id);
    change_config(pool_->catalog(), mark);
    // While the device is there, it protects the old data until that has the new code. If it is
    // dead, a recode has to wait until it is dropped.
    recode_old_data(guard_.allows_weaker(), recode);
    finish(old.number);
    recode_old_data(mover_->options().force, recode);
    return mover_->report();
  }

 private:
  static constexpr int kAttempts = 3;

  /// Throws unless the member `index` replaces, or has replaced, the device `name`. The command is
  /// then a rerun.
  static void require_to_have_replaced(const PoolState& state, std::size_t index,
                                       const DeviceName& name) {
    const Member& member = state.members[index];
    const auto is_predecessor = [&](const DeviceRecord& other) {
      return other.id != member.id && other.number == member.number &&
             (name.names(other) || name.names(member));
    };
    if (!member.leaving && (std::ranges::any_of(state.members, is_predecessor) ||
                            std::ranges::any_of(state.config.dropped, is_predecessor))) {
      return;
    }
    throw InvalidArgument{"the new device must be empty, and this is " +
                          describe(state.members, index)};
  }

  /// Throws if a replacement of the device `leaving` is under way.
  static void require_no_replacement(const PoolState& state, const Member& leaving) {
    const std::size_t replacement = replacement_of(state, leaving.number);
    if (replacement == kNowhere) return;
    throw Error{leaving.location + " is being replaced by " + describe(state.members, replacement) +
                ". Run that device replace again to finish it"};
  }

  /// Calls `recode` with the store's code. With `may_fail`, an error does not stop the command.
  void recode_old_data(bool may_fail, const Recode& recode) {
    const auto run = [&] { recode(pool_->state()->config.code); };
    if (!may_fail) return run();
    if (failure_of(run)) pool_->devices().begin();
  }

  /// Plans the drain of `predicted` without writing, and throws if the shards would not fit or
  /// would be less safe. Returns whether to go on, which is false in a dry run.
  bool preflight(const PoolState& predicted, std::size_t replacement) {
    const DrainPlan plan = Drain{*mover_, predicted, replacement}.plan();
    require_room(plan);
    guard_.require_safe(plan.moves, predicted);
    if (!mover_->options().dry_run) return true;
    mover_->expect(plan.moves);
    mover_->report().arenas_lost = plan.lost.size();
    return false;
  }

  /// Throws if the plan lacks room. `force` accepts less protection, but never the loss of readable
  /// data.
  void require_room(const DrainPlan& plan) const {
    const auto& arenas = mover_->options().force ? plan.would_be_lost : plan.short_of_room;
    if (arenas.empty()) return;
    throw IoError{"the devices that stay have no room for the shards of " +
                      std::to_string(arenas.size()) +
                      " arenas. Use a larger device, or free some space with forget and gc",
                  ENOSPC};
  }

  /// Drains the devices that are leaving, and drops those with this number.
  MoveReport finish(std::size_t number) {
    if (mover_->options().dry_run) {
      preflight(*pool_->state(), replacement_of(*pool_->state(), number));
      return mover_->report();
    }
    transfer_leadership(pool_->catalog());
    // An empty change puts the mark on every device before the drain refreshes.
    change_config(pool_->catalog(), [](Config&) {});
    const DrainPlan outcome = drain(number);
    mover_->report().arenas_lost = outcome.lost.size();
    require_room(outcome);
    if (!mover_->options().force) require_done(outcome, number);
    move_journals();
    pool_->catalog().replicate();
    require_replacement_present(*pool_->state(), number);
    transfer_leadership(pool_->catalog());
    change_config(pool_->catalog(), [&](Config& config) {
      const auto is_going = [&](const DeviceRecord& one) {
        return one.leaving && one.number == number;
      };
      std::ranges::copy_if(config.devices, std::back_inserter(config.dropped), is_going);
      std::erase_if(config.devices, is_going);
    });
    finish_device_change(*pool_, folder_);
    return mover_->report();
  }

  /// Drains until nothing fails, or the attempts run out. Returns the outcome of the last attempt.
  DrainPlan drain(std::size_t number) {
    for (int attempt = 1;; ++attempt) {
      pool_->refresh();
      const auto state = pool_->state();
      require_replacement_present(*state, number);
      // The shards of a leaving device that is missing are rebuilt from the others.
      leaving_is_missing_ = std::ranges::any_of(
          state->members, [](const Member& one) { return one.leaving && !one.device; });
      DrainPlan outcome =
          Drain{*mover_, *state, replacement_of(*state, number)}.run(attempt == kAttempts);
      if ((outcome.lost.empty() && outcome.failed.empty()) || attempt == kAttempts) return outcome;
    }
  }

  /// Completes the journals on the devices that stay. Unless forced, it throws if that fails,
  /// except for an entry that is lost even with the leaving devices present.
  void move_journals() {
    for (const JournalFault& fault : JournalScrubber{*pool_, true}.run()) {
      if (fault.repaired || mover_->options().force ||
          (fault.device == kNowhere && !leaving_is_missing_))
        continue;
      throw Error{"the journal of a volume could not be rebuilt: " + fault.object + ": " +
                  fault.cause + "\nRun this again, or give that up with --force"};
    }
  }

  /// Throws if dropping the device could lose something that it might still yield.
  void require_done(const DrainPlan& outcome, std::size_t number) const {
    if (outcome.stuck.empty() && (outcome.lost.empty() || !leaving_is_missing_)) return;
    const std::size_t count = std::max(outcome.lost.size(), outcome.stuck.size());
    throw Unrecoverable{
        std::to_string(count) + " arenas have too few good shards to be rebuilt; all others were" +
        describe_missing(pool_->state()->members) + "\nThe old device " + std::to_string(number) +
        " stays in the store, in case it can be read again. Bring back any device that you can "
        "and run this again, or give those arenas up with --force"};
  }

  Mover* mover_;
  Pool* pool_;
  std::string folder_;
  ProtectionGuard guard_;
  bool leaving_is_missing_ = false;
};

}  // namespace shardwell::detail
