#pragma once

// Remembers when each arena was last written, read back whole, or found damaged.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "shardwell/catalog/detail/catalog_state.hpp"
#include "shardwell/core/detail/quantity.hpp"
#include "shardwell/dedup/detail/fields.hpp"
#include "shardwell/hash/detail/xxh3.hpp"
#include "shardwell/os/detail/clock.hpp"
#include "shardwell/os/detail/pending_file.hpp"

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

/// A file of fixed-size entries in the cache, to which any number of threads and processes append.
/// Losing an entry only makes an arena's next check come sooner, so I/O errors are ignored.
class CheckLog {
 public:
  explicit CheckLog(std::string path) : path_{std::move(path)} {}

  /// Appends a check of `arena`, dated now.
  void note(const ArenaId& arena, Check::Kind kind) const {
    const auto failure =
        failure_of([&] { File::open(path_, kAppendFlags).write(encode(arena, {kind, now()})); });
    // The file may be another user's. What it says of this arena is now wrong, so it must go.
    if (failure) try_remove_file(path_);
  }

  /// Records that a writer is about to rely on the checks. See `Check::stalls`.
  void note_run() const { note(kRun, Check::Kind::kRead); }

  /// Returns the latest check of each arena that is in use, or may soon be. It also compacts the
  /// file if that has grown or ends in a torn entry.
  [[nodiscard]] Checks read(const CatalogState& state) const {
    Buffer bytes;
    failure_of([&] { bytes = File::open(path_).read_all(kMaxRecordBytes); });
    Checks checks = replay(bytes);
    // Checkpoints drop the retirements of deleted arenas. Ids begin with the time, so an arena that
    // is older than a committed one is seldom still waiting for its own commitment.
    const std::set<ArenaId>& committed = state.catalog.updates().committed;
    std::erase_if(checks, [&](const auto& item) {
      const ArenaId& arena = item.first;
      return state.is_retired(arena) ||
             (arena != kRun && state.catalog.log().checkpointed() != 0 &&
              !committed.contains(arena) && !committed.empty() && arena < *committed.rbegin());
    });
    if (bytes.size() % kEntryBytes != 0 || bytes.size() / kEntryBytes > 2 * checks.size() + 64) {
      failure_of([&] { rewrite(checks); });
    }
    return checks;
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

  void rewrite(const Checks& checks) const {
    Buffer bytes;
    for (const auto& [arena, check] : checks) append(bytes, encode(arena, check));
    replace_file_unsynced(path_, bytes);
  }

  std::string path_;
};

}  // namespace shardwell::detail
