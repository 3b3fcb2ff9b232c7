#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/time.hpp"
#include "shardwell/os/detail/pending_file.hpp"
#include "shardwell/pool/detail/records.hpp"

namespace shardwell::detail {

/// The damage that reads and scrubs from this STORE have met. It is kept there because a reader
/// writes nothing to a device, and outside the cache because only a scrub can rebuild it.
/// Thread-safe.
class HealthLog {
 public:
  using Faults = std::map<std::size_t, std::string>;  ///< Position to cause.

  explicit HealthLog(std::string path) : path_{std::move(path)} {}

  /// Takes in what other processes have saved.
  void load() {
    const std::lock_guard lock{mutex_};
    try {
      const Buffer bytes = File::open(path_).read_all(kMaxRecordBytes);
      WireReader in = checked(bytes, "health log");
      in.expect_format(kMagic, kFormatVersion);
      last_scrub_ = in.varint(1) != 0 ? std::optional{read_time(in)} : std::nullopt;
      scrubbed_devices_ = in.varint();
      broken_.resize(in.varint(in.rest().size()));
      for (RootId& root : broken_) root = in.id<RootId>();
      faults_.clear();
      while (!in.done()) {
        Faults& faults = faults_[in.id<ArenaId>()];
        const std::size_t position = in.varint();
        faults[position] = in.text();
      }
    } catch (const Error&) {
      return;  // What this process knows stands.
    }
  }

  [[nodiscard]] Faults faults(const ArenaId& arena) const {
    const std::lock_guard lock{mutex_};
    const auto found = faults_.find(arena);
    return found == faults_.end() ? Faults{} : found->second;
  }

  [[nodiscard]] std::optional<Time> last_scrub() const {
    const std::lock_guard lock{mutex_};
    return last_scrub_;
  }

  /// The roots that the last scrub could not read whole, unless it had fewer `devices` to read.
  [[nodiscard]] std::vector<RootId> broken(std::size_t devices) const {
    const std::lock_guard lock{mutex_};
    return devices <= scrubbed_devices_ ? broken_ : std::vector<RootId>{};
  }

  void add(const ArenaId& arena, std::size_t position, const std::string& cause) {
    const std::lock_guard lock{mutex_};
    if (faults_[arena].try_emplace(position, cause).second) save();
  }

  /// Replaces everything with the findings of a whole scrub.
  void scrubbed(Time when, std::map<ArenaId, Faults> faults, std::vector<RootId> broken,
                std::size_t devices) {
    const std::lock_guard lock{mutex_};
    last_scrub_ = when;
    faults_ = std::move(faults);
    broken_ = std::move(broken);
    scrubbed_devices_ = devices;
    save();
  }

 private:
  static constexpr std::string_view kMagic = "SWHL";

  void save() const {
    Buffer bytes = start_format(kMagic);
    WireWriter out{bytes};
    out.varint(last_scrub_ ? 1 : 0);
    if (last_scrub_) write_time(out, *last_scrub_);
    out.varint(scrubbed_devices_);
    out.varint(broken_.size());
    for (const RootId& root : broken_) out.raw(root.bytes);
    for (const auto& [arena, faults] : faults_) {
      for (const auto& [position, cause] : faults) {
        out.raw(arena.bytes);
        out.varint(position);
        out.text(cause);
      }
    }
    try {
      PendingFile file{path_};
      file.file().write(with_checksum(std::move(bytes)));
      file.commit_unsynced();
    } catch (const IoError&) {
      return;  // A read-only or full STORE must not stop a restore.
    }
  }

  std::string path_;
  mutable std::mutex mutex_;
  std::optional<Time> last_scrub_;
  std::map<ArenaId, Faults> faults_;
  std::vector<RootId> broken_;
  std::size_t scrubbed_devices_ = 0;
};

}  // namespace shardwell::detail
