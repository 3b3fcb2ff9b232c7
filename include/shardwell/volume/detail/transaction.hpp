#pragma once

// Collecting the records of a volume's next version.

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <utility>

#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/crypto/detail/random.hpp"
#include "shardwell/os/detail/clock.hpp"
#include "shardwell/volume/detail/history.hpp"

namespace shardwell::detail {

/// Builds the next version of a History. Its records are staged there, so reads at `version()` see
/// the changes so far. `take_commit` and the destructor both take them out again.
///
/// The caller keeps `history` alive, and has only one Transaction on it at a time.
class Transaction : Pinned {
 public:
  /// How the version is dated. Times in the log never decrease, so one reading of a clock that is
  /// ahead would affect all later versions. Automatic changes avoid that risk with kAfterParent.
  enum class Timestamp : bool { kNow, kAfterParent };

  explicit Transaction(History& history, Timestamp timestamp = Timestamp::kNow)
      : history_{&history}, parent_{history.line(history.newest())} {
    line_.info.version = history.newest() + 1;
    line_.last_inode = parent_.last_inode;
    line_.tag = random_id<EntryTag>();
    Time earliest = parent_.info.time;
    // Versions are at least a microsecond apart, so that their times still differ in programs that
    // have only that resolution.
    earliest.nanoseconds += 1000;
    if (earliest.nanoseconds > 999'999'999) earliest = {earliest.seconds + 1, 0};
    line_.info.time = std::max(timestamp == Timestamp::kNow ? now() : earliest, earliest);
    line_.info.time.nanoseconds -= line_.info.time.nanoseconds % 1000;
  }
  ~Transaction() { unstage(); }

  [[nodiscard]] History& history() const noexcept { return *history_; }
  [[nodiscard]] Version version() const noexcept { return line_.info.version; }
  [[nodiscard]] const EntryTag& tag() const noexcept { return line_.tag; }
  [[nodiscard]] bool is_empty() const noexcept { return keys_.empty(); }

  /// Sets the line that the log shows for this version.
  void describe(VersionInfo::Action action, const std::string& path, std::uint64_t offset = 0,
                std::uint64_t size_bytes = 0, const std::string& new_path = {}) {
    line_.info = {version(), line_.info.time, action, path, new_path, offset, size_bytes};
  }

  /// The keys that have been staged.
  [[nodiscard]] const std::set<std::string>& keys() const noexcept { return keys_; }

  /// Returns this version's record of `key`. It starts empty, which removes the key.
  Value& stage(const std::string& key) {
    keys_.insert(key);
    return history_->stage({key, version()});
  }

  void set(const VolumeSettings& settings) { stage(kSettingsKey) = settings.encode(); }

 protected:
  [[nodiscard]] Time time() const noexcept { return line_.info.time; }

  InodeNumber new_inode() noexcept { return ++line_.last_inode; }
  void reserve_top_inode() noexcept { line_.last_inode = std::max(line_.last_inode, kTopInode); }

  /// Adds the line of the log, and returns all the records as a commit.
  Commit take_commit() {
    stage(kLogKey) = line_.encode();
    return {parent_.tag, unstage()};
  }

 private:
  VersionRecords unstage() {
    VersionRecords records;
    for (const std::string& key : std::exchange(keys_, {}))
      records.emplace(VersionedKey{key, version()}, history_->unstage({key, version()}));
    return records;
  }

  History* history_;
  LogLine parent_;
  LogLine line_;
  std::set<std::string> keys_;
};

}  // namespace shardwell::detail
