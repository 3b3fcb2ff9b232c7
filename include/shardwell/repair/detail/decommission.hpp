#pragma once

// Replacing and retiring devices. It reads no chunk, and so needs no password.
//
// A device leaves in three steps, each of which a second run finds done or does again: the
// configuration marks it as leaving, it is drained, and the configuration drops it. To replace it
// is the same, with a newcomer that joins in the first step and takes its number.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/repair/detail/drain.hpp"
#include "shardwell/repair/detail/join.hpp"

namespace shardwell::detail {

/// Sees one device out.
class Departure {
 public:
  Departure(Mover& mover, std::string folder)
      : mover_{&mover}, pool_{&mover.pool()}, folder_{std::move(folder)}, reshaping_{mover} {}

  MoveReport replace(std::string_view old_device, const DeviceSpec& given) {
    const DeviceName name{old_device};
    DeviceSpec spec = absolute_spec(given);
    look_for_member(*pool_, folder_, spec.location);
    const auto state = pool_->state();
    if (const std::size_t index = present_at(*state, spec.location); index != kNowhere) {
      require_to_have_replaced(*state, index, name);
      return finish(state->members[index].number);
    }
    const std::size_t index = name.require(*state);
    const Member& old = state->members[index];
    if (old.leaving) require_no_heir(*state, old);
    if (spec.properties.site.empty()) spec.properties.site = old.properties.site;
    if (!spec.properties.read_cost && is_url(spec.location) == is_url(old.location)) {
      spec.properties.read_cost = old.properties.read_cost;
    }
    Newcomer newcomer{*pool_, folder_, spec, &old};
    newcomer.record.number = old.number;
    const Member member = newcomer.supposed();
    const auto exchange = [&](Config& config) {
      if (config.find(newcomer.record.id) != nullptr) return;
      DeviceRecord& record = record_in(config, old);
      if (record.leaving &&
          std::ranges::count(config.devices, old.number, &DeviceRecord::number) > 1) {
        throw Error{"another command has begun to replace " + describe(state->members, index)};
      }
      DeviceRecord leaving = std::exchange(record, newcomer.record);
      leaving.leaving = true;
      leaving.location = old.location;
      config.devices.push_back(std::move(leaving));
      if (old.leaving) {  // It was being retired, so the store has one more device again.
        reshaping_.resize(config, &member);
      } else {
        reshaping_.exchange(config, member);
      }
    };
    Config next = state->config;
    exchange(next);
    const PoolState supposed = Reshaping::suppose(*state, next, &member);
    if (!rehearse(supposed, supposed.members.size() - 1)) return mover_->report();

    newcomer.prepare();
    pool_->devices().excuse(old.id);
    hand_over(pool_->catalog(), old.id);
    change_config(pool_->catalog(), exchange);
    add_location(folder_, spec.location);
    return finish(old.number);
  }

  /// Gives old data the code that it is passed, as far as it can now.
  using Recode = std::function<void(const std::string&)>;

  MoveReport retire(std::string_view device, const Recode& recode) {
    const DeviceName name{device};
    pool_->devices().begin();
    const auto state = pool_->state();
    const auto is_named = [&](const DeviceRecord& record) { return name.names(record); };
    if (name.find(*state) == kNowhere && std::ranges::any_of(state->config.dropped, is_named)) {
      if (!mover_->options().dry_run) settle(*pool_, folder_);
      recode_old_data(mover_->options().force, recode);
      return mover_->report();
    }
    const std::size_t index = name.require(*state);
    const Member& old = state->members[index];
    for (const Member& member : state->members) {
      if (member.leaving && member.number == old.number) require_no_heir(*state, member);
    }
    if (count_present(state->supposing_left(index).members) == 0) {
      throw Error{describe(state->members, index) +
                  " cannot be retired, as no other is left to take its shards. Use device replace"};
    }
    const auto mark = [&](Config& config) {
      DeviceRecord& record = record_in(config, old);
      record.location = old.location;
      if (!std::exchange(record.leaving, true)) reshaping_.resize(config, nullptr);
    };
    Config next = state->config;
    mark(next);
    if (!rehearse(Reshaping::suppose(*state, next, nullptr), kNowhere)) {
      recode(next.code);
      return mover_->report();
    }

    pool_->devices().excuse(old.id);
    hand_over(pool_->catalog(), old.id);
    change_config(pool_->catalog(), mark);
    // While the device is there, it protects the old data until that has the new code. If it is
    // dead, a recode has to wait until it is dropped.
    recode_old_data(reshaping_.allows_weaker(), recode);
    finish(old.number);
    recode_old_data(mover_->options().force, recode);
    return mover_->report();
  }

 private:
  static constexpr int kAttempts = 3;

  static void require_to_have_replaced(const PoolState& state, std::size_t index,
                                       const DeviceName& name) {
    const Member& member = state.members[index];
    const auto is_forerunner = [&](const DeviceRecord& other) {
      return other.id != member.id && other.number == member.number &&
             (name.names(other) || name.names(member));
    };
    if (!member.leaving && (std::ranges::any_of(state.members, is_forerunner) ||
                            std::ranges::any_of(state.config.dropped, is_forerunner))) {
      return;
    }
    throw InvalidArgument{"the new device must be empty, and this is " +
                          describe(state.members, index)};
  }

  static void require_no_heir(const PoolState& state, const Member& leaving) {
    const std::size_t heir = heir_of(state, leaving.number);
    if (heir == kNowhere) return;
    throw Error{leaving.location + " is being replaced by " + describe(state.members, heir) +
                ". Run that device replace again to finish it"};
  }

  /// If it `may_fail`, what it could not recode is only reported.
  void recode_old_data(bool may_fail, const Recode& recode) {
    const auto run = [&] { recode(pool_->state()->config.code); };
    if (!may_fail) return run();
    if (failure_of(run)) pool_->devices().begin();
  }

  /// Throws if the shards would not fit. Returns whether to go on, which a dry run does not.
  bool rehearse(const PoolState& supposed, std::size_t heir) {
    const DrainPlan plan = Drain{*mover_, supposed, heir}.plan();
    require_room(plan);
    reshaping_.require_safe(plan.moves, supposed);
    if (!mover_->options().dry_run) return true;
    mover_->expect(plan.moves);
    mover_->report().arenas_lost = plan.lost.size();
    return false;
  }

  /// Force accepts less protection, but never the loss of what can be read.
  void require_room(const DrainPlan& plan) const {
    const auto& arenas = mover_->options().force ? plan.starved : plan.cramped;
    if (arenas.empty()) return;
    throw IoError{"the devices that stay have no room for the shards of " +
                      std::to_string(arenas.size()) +
                      " arenas. Use a larger device, or free some space with forget and gc",
                  ENOSPC};
  }

  /// Drains the devices that are leaving, and drops those with this number.
  MoveReport finish(std::size_t number) {
    if (mover_->options().dry_run) {
      rehearse(*pool_->state(), heir_of(*pool_->state(), number));
      return mover_->report();
    }
    hand_over(pool_->catalog());
    change_config(pool_->catalog(),
                  [](Config&) {});  // The mark is on every device before the drain looks.
    const DrainPlan outcome = drain(number);
    mover_->report().arenas_lost = outcome.lost.size();
    require_room(outcome);
    if (!mover_->options().force) require_done(outcome, number);
    move_journals();
    pool_->catalog().replicate();
    require_heir(*pool_->state(), number);
    hand_over(pool_->catalog());
    change_config(pool_->catalog(), [&](Config& config) {
      const auto is_going = [&](const DeviceRecord& one) {
        return one.leaving && one.number == number;
      };
      std::ranges::copy_if(config.devices, std::back_inserter(config.dropped), is_going);
      std::erase_if(config.devices, is_going);
    });
    settle(*pool_, folder_);
    return mover_->report();
  }

  DrainPlan drain(std::size_t number) {
    for (int attempt = 1;; ++attempt) {
      pool_->refresh();
      const auto state = pool_->state();
      require_heir(*state, number);
      // One that cannot be read now is as if it were gone, and its shards are rebuilt.
      blind_ = std::ranges::any_of(state->members,
                                   [](const Member& one) { return one.leaving && !one.device; });
      DrainPlan outcome = Drain{*mover_, *state, heir_of(*state, number)}.run(attempt == kAttempts);
      if ((outcome.lost.empty() && outcome.failed.empty()) || attempt == kAttempts) return outcome;
    }
  }

  void move_journals() {
    for (const JournalFault& fault : JournalScrubber{*pool_, true}.run()) {
      if (fault.repaired || mover_->options().force || (fault.device == kNowhere && !blind_))
        continue;
      throw Error{"the journal of a volume could not be rebuilt: " + fault.object + ": " +
                  fault.cause + "\nRun this again, or give that up with --force"};
    }
  }

  void require_done(const DrainPlan& outcome, std::size_t number) const {
    if (outcome.stuck.empty() && (outcome.lost.empty() || !blind_)) return;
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
  Reshaping reshaping_;
  bool blind_ = false;
};

}  // namespace shardwell::detail
