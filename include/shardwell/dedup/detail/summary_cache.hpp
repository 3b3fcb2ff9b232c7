#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "shardwell/core/detail/lru.hpp"
#include "shardwell/dedup/detail/arena.hpp"
#include "shardwell/os/detail/ranges.hpp"

namespace shardwell::detail {

/// Reads the summaries of arenas, and keeps the latest in memory. One that cannot be read is not
/// tried again until its arena changes. Thread-safe, and it holds no lock while it reads.
class SummaryCache {
 public:
  struct Loaded {
    ArenaId arena;
    std::shared_ptr<const Summary> summary{};  ///< Null if it could not be read.
    std::string code{};
    std::uint64_t revision = 0;  ///< Of the arena, before it was read.
  };

  /// The caller keeps `arenas` and `policy` alive.
  SummaryCache(ArenaStore& arenas, const ChunkPolicy& policy, std::size_t budget_bytes)
      : arenas_{&arenas}, policy_{&policy}, summaries_{budget_bytes} {}

  /// Returns the arena's summary, or null if it cannot be read. Threads that want the same one wait
  /// for the first. If it must be read, so are those that `ahead` returns, side by side with it.
  std::shared_ptr<const Summary> get(const ArenaId& arena,
                                     const std::function<std::vector<ArenaId>()>& ahead = {}) {
    Lock lock{mutex_};
    if (auto summary = summaries_.find(arena)) return summary;
    lock.unlock();
    if (has_failed(arena)) return nullptr;
    std::vector<ArenaId> wanted = ahead ? ahead() : std::vector<ArenaId>{};
    lock.lock();
    loaded_.wait(lock, [&] { return !loading_.contains(arena); });
    if (auto summary = summaries_.find(arena)) return summary;
    std::erase_if(wanted, [&](const ArenaId& other) {
      return loading_.contains(other) || failures_.contains(other) || summaries_.find(other);
    });
    wanted.push_back(arena);
    return load(lock, wanted).back().summary;
  }

  /// Reads the summaries of `arenas`, and calls `take` for each that can be read.
  void read_each(const std::vector<ArenaId>& arenas,
                 const std::function<void(const Loaded&)>& take) {
    const auto wanted = filtered(arenas, [&](const ArenaId& arena) { return !has_failed(arena); });
    const std::size_t at_once = arenas_->is_remote() ? kRequestsAtOnce : 1;
    for (std::span<const ArenaId> rest = wanted; !rest.empty();) {
      const auto batch = rest.first(std::min(rest.size(), at_once));
      rest = rest.subspan(batch.size());
      Lock lock{mutex_};
      const std::vector<Loaded> loaded = load(lock, batch);
      lock.unlock();
      for (const Loaded& one : loaded) {
        if (one.summary) take(one);
      }
    }
  }

  void forget_summaries() {
    const std::lock_guard lock{mutex_};
    summaries_.clear();
  }

  void forget_failures() {
    const std::lock_guard lock{mutex_};
    failures_.clear();
    ++times_forgotten_;
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// Whether reading the arena's summary has failed, and the arena has not changed since.
  bool has_failed(const ArenaId& arena) {
    Lock lock{mutex_};
    const auto failure = failures_.find(arena);
    if (failure == failures_.end()) return false;
    const std::uint64_t revision = failure->second;
    lock.unlock();
    return revision == arenas_->stat(arena).revision;
  }

  [[nodiscard]] Loaded read(const ArenaId& arena) const {
    Loaded loaded{.arena = arena, .revision = arenas_->stat(arena).revision};
    try {
      loaded.summary = std::make_shared<const Summary>(read_summary({*arenas_, arena}, *policy_));
      loaded.code = arenas_->code_of(arena);
    } catch (const NewerFormat&) {
      throw;
    } catch (const Error&) {
      loaded.summary.reset();
    }
    return loaded;
  }

  /// Reads `arenas` side by side, and releases `lock` meanwhile.
  std::vector<Loaded> load(Lock& lock, std::span<const ArenaId> arenas) {
    loading_.insert(arenas.begin(), arenas.end());
    const auto relock = [&] {
      lock.lock();
      for (const ArenaId& arena : arenas) loading_.erase(loading_.find(arena));
      loaded_.notify_all();
    };
    std::vector<Loaded> loaded(arenas.size());
    const std::uint64_t times_forgotten = times_forgotten_;
    lock.unlock();
    try {
      parallel_for(arenas.size(), arenas.size(),
                   [&](std::size_t i) { loaded[i] = read(arenas[i]); });
    } catch (...) {
      relock();
      throw;
    }
    relock();
    for (const Loaded& one : loaded) {
      if (one.summary) {
        summaries_.insert(one.arena, one.summary, one.summary->memory_bytes());
      } else if (times_forgotten == times_forgotten_) {
        failures_[one.arena] = one.revision;
      }
    }
    return loaded;
  }

  ArenaStore* arenas_;
  const ChunkPolicy* policy_;
  std::mutex mutex_;
  Lru<ArenaId, const Summary> summaries_;
  std::map<ArenaId, std::uint64_t> failures_;  // Unreadable summaries, and at which revision.
  std::multiset<ArenaId> loading_;             // The summaries that some thread is reading.
  std::uint64_t times_forgotten_ = 0;
  std::condition_variable loaded_;
};

}  // namespace shardwell::detail
