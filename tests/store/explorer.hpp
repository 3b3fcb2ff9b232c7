#pragma once

// Runs a few processes against one another in every order that could make a difference.
//
// Each stops before every device operation, and the explorer lets one go on at a time. Two orders
// that differ only by swapping operations which cannot affect each other are the same to every
// process, so one of each such class is run (dynamic partial-order reduction, with sleep sets).

#include <semaphore.h>

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <functional>
#include <optional>
#include <stdexcept>
#include <thread>
#include <vector>

#include "store/fixtures.hpp"

namespace shardwell::testing {

/// Replaces the standard semaphore, which in gcc 12 spins and can miss a wake-up.
class Semaphore {
 public:
  Semaphore() { ::sem_init(&semaphore_, 0, 0); }
  void release() { ::sem_post(&semaphore_); }
  void acquire() {
    while (::sem_wait(&semaphore_) != 0) {
    }
  }

 private:
  sem_t semaphore_{};
};

class Explorer {
 public:
  /// The code of one simulated process. It must open its devices with the hook, and must not throw.
  using Process = std::function<void(const Hook&)>;

  struct Scenario {
    std::function<void()> reset;
    std::vector<Process> processes;
    std::function<void()> check;  ///< Called in each new state of the devices, and at the end.
  };

  /// Returns the number of complete orders.
  static std::size_t explore(const Scenario& scenario) {
    std::vector<Choice> path;
    std::size_t orders = 0;
    do {
      orders += Explorer{scenario}.run(path) ? 1U : 0U;
    } while (!::testing::Test::HasFailure() && backtrack(path));
    return orders;
  }

 private:
  static constexpr std::size_t kMostProcesses = 3;
  using Set = std::bitset<kMostProcesses>;
  using Clock = std::array<std::size_t, kMostProcesses>;

  /// Object names are random, so an operation is identified by its folder alone. That can only
  /// overestimate conflicts.
  struct Step {
    Access access;
    bool in_catalog;
    bool in_arenas;

    bool operator==(const Step&) const = default;

    [[nodiscard]] bool conflicts(const Step& other) const {
      const auto [first, second] = std::minmax(access, other.access);
      const bool overlap = (in_catalog && other.in_catalog) || (in_arenas && other.in_arenas);
      return overlap && first != second && first <= Access::kRemove &&
             !(first == Access::kPut && second == Access::kGet);  // Only what was listed is read.
    }
  };

  struct Choice {
    std::size_t process;
    Set wanted;  ///< The processes to try at this point.
    Set asleep;  ///< The processes whose next step leads only to orders already run.
    std::optional<Step> step;
    /// A vector clock: for each process, how much of the path must precede this step.
    Clock clock{};
  };

  struct Runner {
    Semaphore go;
    std::optional<Step> next;
    std::thread thread;
  };

  explicit Explorer(const Scenario& scenario)
      : scenario_{&scenario}, runners_(scenario.processes.size()) {
    scenario.reset();
    for (std::size_t i = 0; i < runners_.size(); ++i) {
      runners_[i].thread = std::thread{[this, i] {
        scenario_->processes[i](
            [this, i](const Operation& operation) { pause(runners_[i], operation); });
        runners_[i].next.reset();
        paused_.release();
      }};
      paused_.acquire();
    }
  }

  void pause(Runner& runner, const Operation& operation) {
    // Labels never change, and a record is removed only once it has no effect.
    if (!operation.is_among_shards() &&
        (!operation.in("catalog") || operation.access == Access::kGet))
      return;
    runner.next = Step{operation.access, operation.in("catalog"),
                       operation.is_among_shards() || operation.name.ends_with("arenas")};
    paused_.release();
    runner.go.acquire();
  }

  void let_go(std::size_t process) {
    runners_[process].go.release();
    paused_.acquire();
  }

  [[nodiscard]] std::optional<std::size_t> first_awake(Set asleep) const {
    for (std::size_t i = 0; i < runners_.size(); ++i) {
      if (runners_[i].next && !asleep[i]) return i;
    }
    return std::nullopt;
  }

  /// Follows `path` and extends it. Returns false if it ran into orders that are already known.
  bool run(std::vector<Choice>& path) {
    Set asleep;
    for (std::size_t depth = 0;; ++depth) {
      if (depth == path.size()) {
        const auto process = first_awake(asleep);
        if (!process) break;
        path.push_back({*process, {}, asleep, {}, {}});
      }
      Choice& choice = path[depth];
      const std::optional<Step> step = runners_[choice.process].next;
      const bool is_new = !choice.step;
      if (!step || (!is_new && choice.step != step)) {
        ADD_FAILURE() << "a process did something else when its order was repeated";
        break;
      }
      choice.step = step;
      if (is_new) note_races(path);
      asleep = choice.asleep;
      for (std::size_t i = 0; i < runners_.size(); ++i) {
        if (asleep[i] && runners_[i].next->conflicts(*step)) asleep[i] = false;
      }
      let_go(choice.process);
      if (is_new && step->access <= Access::kRemove) scenario_->check();
    }
    const bool complete = !first_awake({});
    while (const auto process = first_awake({})) let_go(*process);
    for (Runner& runner : runners_) runner.thread.join();
    scenario_->check();
    return complete;
  }

  /// Finds each earlier step that conflicts with the last one and could have come after it, and
  /// schedules the other order for exploration.
  void note_races(std::vector<Choice>& path) const {
    Choice& last = path.back();
    last.clock = {};
    const auto own = std::find_if(path.rbegin() + 1, path.rend(), [&](const Choice& choice) {
      return choice.process == last.process;
    });
    if (own != path.rend()) last.clock = own->clock;
    for (std::size_t i = path.size() - 1; i-- > 0;) {
      Choice& earlier = path[i];
      if (i < last.clock[earlier.process] || !earlier.step->conflicts(*last.step)) continue;
      // Any process with a step in between may have to go first for the two to swap.
      for (std::size_t j = i + 1; j < path.size(); ++j) earlier.wanted.set(path[j].process);
      for (std::size_t p = 0; p < kMostProcesses; ++p)
        last.clock[p] = std::max(last.clock[p], earlier.clock[p]);
    }
    last.clock[last.process] = path.size();
  }

  static bool backtrack(std::vector<Choice>& path) {
    for (; !path.empty(); path.pop_back()) {
      Choice& choice = path.back();
      choice.asleep.set(choice.process);
      choice.step.reset();
      for (choice.process = 0; choice.process < kMostProcesses; ++choice.process) {
        if (choice.wanted[choice.process] && !choice.asleep[choice.process]) return true;
      }
    }
    return false;
  }

  const Scenario* scenario_;
  std::vector<Runner> runners_;
  Semaphore paused_;
};

}  // namespace shardwell::testing
