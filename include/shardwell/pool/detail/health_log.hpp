#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/time.hpp"
#include "shardwell/os/detail/pending_file.hpp"
#include "shardwell/pool/detail/records.hpp"
#include "shardwell/pool/scrub_report.hpp"

namespace shardwell::detail {

/// The damage that reads and scrubs from this STORE have met. It is kept there because a reader
/// writes nothing to a device, and outside the cache because only a scrub can rebuild it.
/// Thread-safe.
class HealthLog {
 public:
  using Faults = std::map<std::size_t, std::string>;  ///< Position to cause.

  static constexpr std::size_t kMostParts = 4096;

  explicit HealthLog(std::string path) : path_{std::move(path)} {}

  /// Takes in what other processes have saved.
  void load() {
    const std::lock_guard lock{mutex_};
    catch_up();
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
    catch_up();
    if (faults_[arena].try_emplace(position, cause).second) save();
  }

  /// For one who has checked the arena.
  void replace(const ArenaId& arena, Faults faults) {
    const std::lock_guard lock{mutex_};
    const auto known = faults_.find(arena);
    if (known == faults_.end() ? faults.empty() : known->second == faults) return;
    catch_up();
    faults_.erase(arena);
    if (!faults.empty()) faults_[arena] = std::move(faults);
    save();
  }

  /// A scrub of `part` has read every arena up to this one.
  void reached(const ScrubPart& part, const ArenaId& arena) {
    const std::lock_guard lock{mutex_};
    catch_up();
    entry(part).reached = arena;
    save();
  }

  /// Nothing unless the last scrub of `part` was interrupted.
  [[nodiscard]] std::optional<ArenaId> reached(const ScrubPart& part) const {
    const std::lock_guard lock{mutex_};
    return parts_.size() == part.of ? parts_[part.number - 1].reached : std::nullopt;
  }

  /// The store counts as scrubbed at the time of the part that has waited longest.
  void scrubbed(const ScrubPart& part, Time when,
                const std::function<bool(const ArenaId&)>& is_gone) {
    const std::lock_guard lock{mutex_};
    catch_up();
    entry(part) = {when, std::nullopt};
    last_scrub_ = std::max(last_scrub_, std::ranges::min(parts_, {}, &Part::done).done);
    if (part.of == 1) last_scrub_ = when;  // Even if a clock ran ahead before.
    std::erase_if(faults_, [&](const auto& item) { return is_gone(item.first); });
    save();
  }

  /// What a scrub found by following every root, with this many devices present.
  void found_broken(std::vector<RootId> broken, std::size_t devices) {
    const std::lock_guard lock{mutex_};
    catch_up();
    broken_ = std::move(broken);
    scrubbed_devices_ = devices;
    save();
  }

 private:
  static constexpr std::string_view kMagic = "SWHL";

  struct Part {
    std::optional<Time> done;
    std::optional<ArenaId> reached;
  };

  Part& entry(const ScrubPart& part) {
    if (parts_.size() != part.of) parts_.assign(part.of, {});
    return parts_[part.number - 1];
  }

  /// Each change starts with this, so that a long scrub does not undo what others save meanwhile.
  void catch_up() {
    try {
      Buffer bytes = File::open(path_).read_all(kMaxRecordBytes);
      if (bytes == on_disk_) return;
      on_disk_ = std::move(bytes);
      WireReader in = checked(on_disk_, "health log");
      in.expect_format(kMagic, kFormatVersion);
      last_scrub_ = in.varint(1) != 0 ? std::optional{read_time(in)} : std::nullopt;
      parts_.resize(in.varint(kMostParts));
      for (Part& part : parts_) {
        part.done = in.varint(1) != 0 ? std::optional{read_time(in)} : std::nullopt;
        part.reached = in.varint(1) != 0 ? std::optional{in.id<ArenaId>()} : std::nullopt;
      }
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

  void save() {
    Buffer bytes = start_format(kMagic);
    WireWriter out{bytes};
    out.varint(last_scrub_ ? 1 : 0);
    if (last_scrub_) write_time(out, *last_scrub_);
    out.varint(parts_.size());
    for (const auto& [done, reached] : parts_) {
      out.varint(done ? 1 : 0);
      if (done) write_time(out, *done);
      out.varint(reached ? 1 : 0);
      if (reached) out.raw(reached->bytes);
    }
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
      bytes = with_checksum(std::move(bytes));
      file.file().write(bytes);
      file.commit_unsynced();
      on_disk_ = std::move(bytes);
    } catch (const IoError&) {
      return;  // A read-only or full STORE must not stop a restore.
    }
  }

  std::string path_;
  mutable std::mutex mutex_;
  Buffer on_disk_;  // As this process last read or wrote it.
  std::optional<Time> last_scrub_;
  std::vector<Part> parts_;
  std::map<ArenaId, Faults> faults_;
  std::vector<RootId> broken_;
  std::size_t scrubbed_devices_ = 0;
};

}  // namespace shardwell::detail
