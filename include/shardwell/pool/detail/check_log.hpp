#pragma once

// Remembers when each arena was last written, read back whole, or found damaged.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/detail/quantity.hpp"
#include "shardwell/dedup/detail/fields.hpp"
#include "shardwell/hash/detail/xxh3.hpp"
#include "shardwell/os/detail/clock.hpp"
#include "shardwell/os/detail/pending_file.hpp"
#include "shardwell/pool/detail/pool_state.hpp"

namespace shardwell::detail {

/// The latest event that says something about an arena's health.
struct Check {
  enum class Kind : std::uint8_t { kDamaged, kWritten, kRead };

  /// How long a check stays valid. It is what `status --check` allows between scrubs by default.
  static constexpr std::int64_t kDays = 35;

  Kind kind = Kind::kDamaged;
  Time time{};
  /// How many later runs found that the clock had not advanced since the run before. Each counts as
  /// a day, so that a check expires even if the clock stands still.
  std::int64_t stalls = 0;

  /// Whether the arena was found whole recently enough. A check dated in the future is not valid.
  [[nodiscard]] bool is_good_at(const Time& present) const {
    return kind != Kind::kDamaged && time <= present &&
           time.seconds > present.seconds - (kDays - stalls) * quantity::kDaySeconds;
  }
};

using Checks = std::map<ArenaId, Check>;

/// Files of fixed-size entries in the cache, to which any number of threads and processes append.
/// There is one for each folder of shards, so that a small backup reads little of a large store's.
/// Losing an entry only makes an arena's next check come sooner, so I/O errors are ignored.
class CheckLog {
 public:
  /// Finds the latest checks, and reads each file when it is first needed. The caller keeps the log
  /// alive. Not thread-safe.
  class Reader {
   public:
    /// A writer that is about to rely on the checks passes `is_run`. See `Check::stalls`.
    Reader(const CheckLog& log, bool is_run) : log_{&log}, is_run_{is_run} {}

    /// The result is not good at any time if the arena has no check.
    Check latest(const ArenaId& arena, const CatalogState& state) {
      const auto [file, is_new] = files_.try_emplace(log_->path_of(arena));
      if (is_new && is_run_) append_to(file->first, kRun, Check::Kind::kRead);
      if (is_new) file->second = read(file->first, state);
      const auto found = file->second.find(arena);
      return found == file->second.end() ? Check{} : found->second;
    }

   private:
    const CheckLog* log_;
    bool is_run_;
    std::map<std::string, Checks> files_;
  };

  explicit CheckLog(std::string folder) : folder_{std::move(folder)} {}

  /// Appends a check of `arena`, dated now.
  void note(const ArenaId& arena, Check::Kind kind) const {
    append_to(path_of(arena), arena, kind);
  }

  /// Drops the checks of the fanned-out arenas that `state`, which lists all, does not have.
  void prune(const PoolState& state) const {
    for (const std::string& name :
         try_value([&] { return list_folder(folder_); }).value_or(std::vector<std::string>{})) {
      if (!name.starts_with("checks.") || name == "checks.log") continue;
      const std::string path = join_path(folder_, name);
      Checks checks = read(path, state);
      const auto is_gone = [&](const auto& item) {
        return item.first != kRun && !state.arenas().contains(item.first);
      };
      const bool has_shrunk = std::erase_if(checks, is_gone) != 0;
      if (checks.size() == checks.count(kRun)) {
        try_remove_file(path);
      } else if (has_shrunk) {
        rewrite(path, checks);
      }
    }
  }

  /// Returns the latest check of each arena in a file's bytes. Damaged entries are skipped.
  static Checks replay(Block bytes) {
    Checks checks;
    std::int64_t stalls = 0;
    for (; bytes.size() >= kEntryBytes; bytes = bytes.subspan(kEntryBytes)) {
      auto entry = decode(bytes.first(kEntryBytes));
      if (!entry) continue;
      auto& [arena, check] = *entry;
      if (arena == kRun && checks.contains(kRun) && check.time <= checks[kRun].time) ++stalls;
      check.stalls -= stalls;  // Only the stalls after this entry count against it.
      checks[arena] = check;
    }
    for (auto& [arena, check] : checks) check.stalls += stalls;
    return checks;
  }

 private:
  static constexpr std::string_view kMagic = "SWCK";
  static constexpr std::size_t kBodyBytes = 5 + sizeof(ArenaId) + 1 + 8 + 4 + 1;
  static constexpr std::size_t kEntryBytes = kBodyBytes + 8;

  /// The times of runs are stored under this id, which no arena has.
  static constexpr ArenaId kRun{};

  static Buffer encode(const ArenaId& arena, const Check& check) {
    Buffer bytes = start_record(kMagic);
    WireWriter out{bytes};
    out.raw(arena.bytes);
    out.fixed(static_cast<std::uint8_t>(check.kind));
    out.fixed(static_cast<std::uint64_t>(check.time.seconds));
    out.fixed(check.time.nanoseconds);
    out.fixed(static_cast<std::uint8_t>(std::min(check.stalls, std::int64_t{Check::kDays})));
    out.fixed(xxh3(bytes));
    return bytes;
  }

  static std::optional<std::pair<ArenaId, Check>> decode(Block entry) {
    const Block body = entry.first(kBodyBytes);
    if (load_little<std::uint64_t>(&entry[kBodyBytes]) != xxh3(body)) return std::nullopt;
    return try_value([&] {
      WireReader in = open_record(body, kMagic, "log of checks");
      const auto arena = in.id<ArenaId>();
      const auto kind = static_cast<Check::Kind>(in.varint(2));
      const Time time{static_cast<std::int64_t>(in.fixed<std::uint64_t>()),
                      in.fixed<std::uint32_t>()};
      return std::pair{arena, Check{kind, time, in.fixed<std::uint8_t>()}};
    });
  }

  [[nodiscard]] std::string path_of(const ArenaId& arena) const {
    const std::string part = is_fanned_out(arena) ? "." + base_name(shard_folder(arena)) : "";
    return join_path(folder_, "checks" + part + ".log");
  }

  static void append_to(const std::string& path, const ArenaId& arena, Check::Kind kind) {
    const auto failure =
        failure_of([&] { File::open(path, kAppendFlags).write(encode(arena, {kind, now()})); });
    // The file may be another user's. What it says of this arena is now wrong, so it must go.
    if (failure) try_remove_file(path);
  }

  /// Whether the arena has probably been deleted. Checkpoints drop the retirements of deleted
  /// arenas, and asking the tables about a whole file would read them all.
  static bool is_likely_gone(const ArenaId& arena, const Check& check, const CatalogState& state,
                             const Time& present) {
    constexpr std::int64_t kKeptSeconds = 400 * quantity::kDaySeconds;
    if (state.is_retired(arena)) return true;
    if (arena == kRun || state.catalog.log().checkpointed() == 0) return false;
    if (is_fanned_out(arena)) return check.time.seconds < present.seconds - kKeptSeconds;
    // Ids begin with the time, so an arena that is older than a committed one is seldom still
    // waiting for its own commitment.
    const ArenaIds& committed = state.catalog.updates().committed;
    return !committed.contains(arena) && !committed.empty() && arena < committed.back();
  }

  /// Returns the latest check of each arena of a file that is in use, or may soon be. It also
  /// compacts the file if that has grown or ends in a torn entry.
  static Checks read(const std::string& path, const CatalogState& state) {
    Buffer bytes;
    failure_of([&] { bytes = File::open(path).read_all(kMaxRecordBytes); });
    Checks checks = replay(bytes);
    std::erase_if(checks, [&, present = now()](const auto& item) {
      return is_likely_gone(item.first, item.second, state, present);
    });
    if (bytes.size() % kEntryBytes != 0 || bytes.size() / kEntryBytes > 2 * checks.size() + 64) {
      rewrite(path, checks);
    }
    return checks;
  }

  static void rewrite(const std::string& path, const Checks& checks) {
    Buffer bytes;
    for (const auto& [arena, check] : checks) append(bytes, encode(arena, check));
    failure_of([&] { replace_file_unsynced(path, bytes); });
  }

  std::string folder_;
};

}  // namespace shardwell::detail
