#pragma once

// When each arena was last known to be whole on its media.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/catalog/detail/catalog_state.hpp"
#include "shardwell/core/detail/quantity.hpp"
#include "shardwell/os/detail/clock.hpp"
#include "shardwell/os/detail/pending_file.hpp"
#include "shardwell/shard/detail/xxh3.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell::detail {

/// The last that is known of an arena.
struct Check {
  enum class Kind : std::uint8_t { kDamaged, kWritten, kRead };

  /// How long a check is good for: what `status --check` allows between scrubs by default.
  static constexpr std::int64_t kDays = 35;

  Kind kind = Kind::kDamaged;
  Time time{};
  /// The runs since then that found the clock no further on than the run before them did. Each
  /// counts as a day, so that a check expires even if the clock stands still.
  std::int64_t stalls = 0;

  /// A time in the future is no check.
  [[nodiscard]] bool is_good_at(const Time& present) const {
    return kind != Kind::kDamaged && time <= present &&
           time.seconds > present.seconds - (kDays - stalls) * quantity::kDaySeconds;
  }
};

using Checks = std::map<ArenaId, Check>;

/// A file in the cache, to which any number of threads and processes append entries of one size. To
/// lose an entry only makes an arena's next check come sooner, so no method fails.
class CheckLog {
 public:
  explicit CheckLog(std::string path) : path_{std::move(path)} {}

  void note(const ArenaId& arena, Check::Kind kind) const {
    const auto failure =
        failure_of([&] { File::open(path_, kAppendFlags).write(encode(arena, {kind, now()})); });
    // It may be another user's file, and what it says of the arena is out of date.
    if (failure) try_remove_file(path_);
  }

  /// For a writer that is about to go by the checks.
  void note_run() const { note(kRun, Check::Kind::kRead); }

  /// The latest check of each arena that is not retired. It rewrites a file that has grown or is
  /// torn.
  [[nodiscard]] Checks read(const CatalogState& state) const {
    Buffer bytes;
    failure_of([&] { bytes = File::open(path_).read_all(kMaxRecordBytes); });
    Checks checks = replay(bytes);
    std::erase_if(checks, [&](const auto& item) { return state.is_retired(item.first); });
    if (bytes.size() % kEntryBytes != 0 || bytes.size() / kEntryBytes > 2 * checks.size() + 64) {
      failure_of([&] { rewrite(checks); });
    }
    return checks;
  }

  /// What the entries of a file add up to. Damaged ones are passed over.
  static Checks replay(Block bytes) {
    Checks checks;
    std::int64_t stalls = 0;
    for (; bytes.size() >= kEntryBytes; bytes = bytes.subspan(kEntryBytes)) {
      auto entry = decode(bytes.first(kEntryBytes));
      if (!entry) continue;
      auto& [arena, check] = *entry;
      if (arena == kRun && checks.contains(kRun) && check.time <= checks[kRun].time) ++stalls;
      check.stalls -= stalls;  // Those up to here came before it.
      checks[arena] = check;
    }
    for (auto& [arena, check] : checks) check.stalls += stalls;
    return checks;
  }

 private:
  static constexpr std::string_view kMagic = "SWCK";
  static constexpr std::size_t kBodyBytes = 5 + sizeof(ArenaId) + 1 + 8 + 4 + 1;
  static constexpr std::size_t kEntryBytes = kBodyBytes + 8;

  /// No arena has this name. Its entries are the times of runs.
  static constexpr ArenaId kRun{};

  static Buffer encode(const ArenaId& arena, const Check& check) {
    Buffer bytes = start_format(kMagic);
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
    std::optional<std::pair<ArenaId, Check>> decoded;
    failure_of([&] {
      WireReader in{body, "log of checks"};
      in.expect_format(kMagic, kFormatVersion);
      const auto arena = in.id<ArenaId>();
      const auto kind = static_cast<Check::Kind>(in.varint(2));
      const Time time{static_cast<std::int64_t>(in.fixed<std::uint64_t>()),
                      in.fixed<std::uint32_t>()};
      decoded.emplace(arena, Check{kind, time, in.fixed<std::uint8_t>()});
    });
    return decoded;
  }

  void rewrite(const Checks& checks) const {
    Buffer bytes;
    for (const auto& [arena, check] : checks) append(bytes, encode(arena, check));
    PendingFile file{path_};
    file.file().write(bytes);
    file.commit_unsynced();
  }

  std::string path_;
};

}  // namespace shardwell::detail
