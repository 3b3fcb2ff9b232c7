#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/records.hpp"
#include "shardwell/core/time.hpp"
#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/os/detail/clock.hpp"
#include "shardwell/os/detail/environment.hpp"
#include "shardwell/os/detail/locks.hpp"
#include "shardwell/os/detail/pending_file.hpp"
#include "shardwell/pool/scrub_part.hpp"

namespace shardwell::detail {

/// Remembers the damage that reads and scrubs have found. The file is in the STORE folder, because
/// a reader writes nothing to a device, and outside the cache, because only a full scrub could
/// rebuild it. Thread-safe, and several processes may share the file.
class HealthLog {
 public:
  using Faults = std::map<std::size_t, std::string>;  ///< The cause, by the position of the shard.

  /// A suspicion about the whole store. It stays set until a scrub clears it.
  enum class Flag : std::uint8_t {
    kTrees,     ///< A chunk could not be read, so some root may be broken.
    kJournals,  ///< A commit to a volume could not be read.
    kLog,       ///< This log was unreadable, so it may have forgotten damage.
  };

  /// The most parts that a scrub can be divided into.
  static constexpr std::size_t kMostParts = 4096;

  explicit HealthLog(std::string path) : path_{std::move(path)} {}

  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  /// Reads the changes that other processes have saved.
  void load() {
    const std::lock_guard lock{mutex_};
    reload();
  }

  [[nodiscard]] Faults faults(const ArenaId& arena) const {
    const std::lock_guard lock{mutex_};
    const auto found = state_.faults.find(arena);
    return found == state_.faults.end() ? Faults{} : found->second;
  }

  /// The arenas of which some damage is logged.
  [[nodiscard]] std::vector<ArenaId> damaged_arenas() const {
    const std::lock_guard lock{mutex_};
    std::vector<ArenaId> arenas;
    for (const auto& [arena, faults] : state_.faults) {
      if (arena != kWholeStore && !faults.empty()) arenas.push_back(arena);
    }
    return arenas;
  }

  /// Whether no damage is logged and no flag is set.
  [[nodiscard]] bool is_clean() const {
    const std::lock_guard lock{mutex_};
    return std::ranges::all_of(state_.faults, [](const auto& item) { return item.second.empty(); });
  }

  [[nodiscard]] bool has(Flag flag) const {
    return faults(kWholeStore).contains(static_cast<std::size_t>(flag));
  }

  [[nodiscard]] std::optional<Time> last_scrub() const {
    const std::lock_guard lock{mutex_};
    return state_.last_scrub;
  }

  /// Returns the arena at which the last scrub of `part` stopped, if that scrub was interrupted.
  [[nodiscard]] std::optional<ArenaId> reached(const ScrubPart& part) const {
    const std::lock_guard lock{mutex_};
    return state_.parts.size() == part.of ? state_.parts[part.number - 1].reached : std::nullopt;
  }

  /// Tries a write, and returns the cause if changes cannot be saved. Being denied access to
  /// another user's STORE is expected, and is not reported.
  [[nodiscard]] std::optional<std::string> write_failure() const {
    try {
      PendingFile{path_}.file().write(start_record(kMagic));
      return std::nullopt;
    } catch (const IoError& error) {
      const auto folder = status_of(parent_path(path_));
      if (error.number() == EACCES && folder && folder->uid() != user_id()) return std::nullopt;
      return error.what();
    }
  }

  /// Logs one damaged shard. If it is logged already, the earlier cause is kept.
  void add(const ArenaId& arena, std::size_t position, const std::string& cause) {
    change([&] { state_.faults[arena].try_emplace(position, cause); });
  }

  void set(Flag flag, bool holds) {
    change([&] { state_.set(flag, holds); });
  }

  /// Replaces all that is logged about an arena with the result of a new check.
  void replace(const ArenaId& arena, Faults found) {
    if (found == faults(arena)) return;
    change([&] { state_.faults[arena] = std::move(found); });
  }

  /// Records that a scrub of `part` has read every arena up to `arena`, so that it can be resumed.
  void reached(const ScrubPart& part, const ArenaId& arena) {
    change([&] { state_.entry(part).reached = arena; });
  }

  /// Records the end of a scrub of `part`, and forgets the faults of arenas that are gone. `since`
  /// is the time of the scrub's oldest check, or nothing if it could not read every device. Once
  /// every part has been scrubbed, `last_scrub` is the time of the one that was scrubbed longest
  /// ago.
  void scrubbed(const ScrubPart& part, std::optional<Time> since,
                const std::function<bool(const ArenaId&)>& is_gone) {
    change([&] {
      std::erase_if(state_.faults, [&](const auto& item) { return is_gone(item.first); });
      state_.entry(part).reached.reset();
      if (!since) return;
      state_.entry(part).done = since;
      // A time in the future comes from a wrong clock, and is no evidence of a scrub.
      const auto has_passed = [present = now()](const std::optional<Time>& time) {
        return time && *time <= present;
      };
      if (!std::ranges::all_of(state_.parts, has_passed, &Part::done)) return;
      const std::optional<Time> oldest = std::ranges::min(state_.parts, {}, &Part::done).done;
      state_.last_scrub =
          has_passed(state_.last_scrub) ? std::max(state_.last_scrub, oldest) : oldest;
      state_.set(Flag::kLog, false);
    });
  }

 private:
  static constexpr std::string_view kMagic = "SWHL";

  /// The flags are stored as the faults of this id, which no arena has.
  static constexpr ArenaId kWholeStore{};

  struct Part {
    std::optional<Time> done;
    std::optional<ArenaId> reached;
  };

  struct State {
    std::optional<Time> last_scrub;
    std::vector<Part> parts;
    std::map<ArenaId, Faults> faults;

    Part& entry(const ScrubPart& part) {
      if (parts.size() != part.of) parts.assign(part.of, {});
      return parts[part.number - 1];
    }

    void set(Flag flag, bool holds) {
      Faults& flags = faults[kWholeStore];
      flags.erase(static_cast<std::size_t>(flag));
      if (holds) flags.emplace(static_cast<std::size_t>(flag), "");
    }
  };

  static State decode(Block bytes) {
    WireReader in = open_checked_record(bytes, kMagic, "health log");
    State state;
    if (in.varint(1) != 0) state.last_scrub = read_time(in);
    state.parts.resize(in.varint(kMostParts));
    for (Part& part : state.parts) {
      if (in.varint(1) != 0) part.done = read_time(in);
      if (in.varint(1) != 0) part.reached = in.id<ArenaId>();
    }
    // Only the first release fills in these: a count of devices, and the roots that were broken.
    in.varint();
    state.set(Flag::kTrees, !in.raw(in.varint(in.rest().size()) * sizeof(RootId)).empty());
    while (!in.done()) {
      Faults& faults = state.faults[in.id<ArenaId>()];
      const std::size_t position = in.varint();
      faults[position] = in.text();
    }
    return state;
  }

  static Buffer encode(const State& state) {
    return make_checked_record(kMagic, [&](WireWriter& out) {
      out.varint(state.last_scrub ? 1 : 0);
      if (state.last_scrub) write_time(out, *state.last_scrub);
      out.varint(state.parts.size());
      for (const auto& [done, reached] : state.parts) {
        out.varint(done ? 1 : 0);
        if (done) write_time(out, *done);
        out.varint(reached ? 1 : 0);
        if (reached) out.raw(reached->bytes);
      }
      out.varint(0);
      out.varint(0);
      for (const auto& [arena, faults] : state.faults) {
        for (const auto& [position, cause] : faults) {
          out.raw(arena.bytes);
          out.varint(position);
          out.text(cause);
        }
      }
    });
  }

  /// Reloads the file. If it is absent or unreadable, the damage known to this process is kept.
  void reload() {
    try {
      if (!status_of(path_)) return on_disk_.reset();
      Buffer bytes = File::open(path_).read_all(kMaxRecordBytes);
      if (bytes == on_disk_) return;
      state_ = decode(on_disk_.emplace(std::move(bytes)));
    } catch (const Error&) {
      state_.parts.clear();
      state_.set(Flag::kLog, true);
    }
  }

  /// Applies a change to what is on disk now, so that it does not undo what others have saved.
  template <class Change>
  void change(Change apply) {
    const std::lock_guard lock{mutex_};
    const FolderLock folder_lock{parent_path(path_)};
    reload();
    apply();
    Buffer bytes = encode(state_);
    if (bytes == on_disk_) return;
    // A read-only or full STORE must not stop a restore. `status` reports it.
    best_effort<IoError>([&] {
      replace_file_unsynced(path_, bytes);
      on_disk_ = std::move(bytes);
    });
  }

  std::string path_;
  mutable std::mutex mutex_;
  std::optional<Buffer> on_disk_;  // As this process last read or wrote it.
  State state_;
};

}  // namespace shardwell::detail
