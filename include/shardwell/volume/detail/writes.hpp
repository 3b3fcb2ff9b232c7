#pragma once

// Reading and changing a volume through its Replica, with the check for conflicts with other
// writers. A small write travels in its journal entry. A large one would be copied several times in
// memory on that path, so its bytes are first stored as chunks, as a backup's are, and the entry
// only refers to them.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/dedup/detail/ingest.hpp"
#include "shardwell/volume/detail/edit.hpp"
#include "shardwell/volume/detail/replica.hpp"

namespace shardwell::detail {

/// Throws NotFound if the volume is deleted, or if version `at` has expired or does not exist yet.
inline void require_kept(History& history, Version at) {
  const VolumeSettings settings = history.settings();
  if (!settings.exists) throw NotFound{"the volume has been deleted"};
  if (at >= settings.oldest && at <= history.newest()) return;
  throw NotFound{"the volume has no version " + std::to_string(at) + ". It keeps " +
                 std::to_string(settings.oldest) + " to " + std::to_string(history.newest())};
}

/// The bytes of a batch's writes, end to end, if they are already stored in chunks. Without a
/// value, the bytes go into the journal entry.
using StoredBytes = std::optional<Extent>;

/// Writes and truncations of one file that are committed as one version. The caller keeps the
/// written bytes alive.
struct WriteBatch {
  /// A write of `bytes` at `offset`. Without `bytes`, it sets the file's size to `offset`.
  struct Step {
    std::optional<std::uint64_t> offset;  ///< Nothing for an append.
    std::optional<Block> bytes;
  };

  std::vector<Step> steps;

  /// Whether the file was replaced or removed between `base` and `now`, or changed in a range that
  /// this batch overwrites or cuts off. An append overwrites nothing.
  [[nodiscard]] bool conflicts(History& history, const FileState& base,
                               const FileState& now) const {
    if (base.inode != 0 && base.inode != now.inode) return true;
    return std::ranges::any_of(steps, [&](const Step& step) {
      if (!step.offset) return false;
      if (!step.bytes && base.size_bytes != now.size_bytes && now.size_bytes > *step.offset)
        return true;
      const std::uint64_t end = step.bytes ? *step.offset + step.bytes->size() : UINT64_MAX;
      return !history.same_bytes(base, now, *step.offset, end);
    });
  }

  /// Throws Conflict if `conflicts` is true. A null file stands for one that does not exist.
  void require_no_conflict(History& history, const std::string& path, Version basis,
                           const SharedFile& base, const SharedFile& now) const {
    if (!conflicts(history, base ? *base : FileState{}, now ? *now : FileState{})) return;
    throw Conflict{"another writer has changed the same part of " + path + " since version " +
                   std::to_string(basis)};
  }

  /// Adds the batch's steps to `edit`, updates the modification time, and sets the line of the log.
  void apply(Edit& edit, const std::string& path, InodeNumber inode,
             const StoredBytes& stored) const {
    std::uint64_t size_bytes = edit.history().file(inode, edit.version())->size_bytes;
    std::uint64_t first = UINT64_MAX;
    std::uint64_t written = 0;
    for (const Step& step : steps) {
      const std::uint64_t offset = step.offset.value_or(size_bytes);
      if (!step.bytes) {
        edit.resize(inode, size_bytes = offset);
      } else if (!step.bytes->empty()) {
        edit.write(inode, offset, *step.bytes, stored);
        size_bytes = std::max(size_bytes, offset + step.bytes->size());
        first = std::min(first, offset);
        written += step.bytes->size();
      }
    }
    edit.touch(inode);
    if (written != 0) {
      edit.describe(VersionInfo::Action::kWrite, path, first, written);
    } else {
      edit.describe(VersionInfo::Action::kTruncate, path, 0, size_bytes);
    }
  }
};

/// Throws InvalidArgument for OnConflict::kRetry.
inline void refuse_retry(OnConflict on_conflict) {
  if (on_conflict != OnConflict::kRetry) return;
  throw InvalidArgument{"only update can retry, since only it can compute its change again"};
}

inline constexpr std::uint64_t kMaxJournalledBytes = std::uint64_t{8} << 20U;

/// Like Replica::commit, but throws NotFound if the volume has been deleted.
inline Version change_volume(Replica& replica, const Replica::Build& build) {
  return replica.commit([&](Edit& edit) {
    require_kept(edit.history(), edit.history().newest());
    build(edit);
  });
}

/// Like Replica::inspect, but throws NotFound unless version `at` is kept.
inline void read_volume(Replica& replica, Version at,
                        const std::function<void(History&, Version)>& work) {
  replica.inspect(at, [&](History& history, Version version) {
    require_kept(history, version);
    work(history, version);
  });
}

/// Stores the bytes of a batch's writes as chunks, end to end, and returns the hold that protects
/// them from gc.
inline VolumeHold store_writes(Replica& replica, const WriteBatch& batch) {
  Session& session = replica.session();
  session.chunks().begin();
  ChunkWriter writer{session.chunks(), {.threads = session.threads()}};
  Ingest ingest{writer};
  for (const WriteBatch::Step& step : batch.steps) ingest.write(step.bytes.value_or(Block{}));
  const Extent content = ingest.end_now();
  Version since = 0;
  read_volume(replica, kNewest, [&](History&, Version newest) { since = newest; });
  return replica.hold(writer, content, since);
}

/// Commits the change that `build` makes, having first stored the bytes of `batch` if they are too
/// many for the journal. `build` applies the batch, and may be called several times.
inline Version commit_writes(Replica& replica, const WriteBatch& batch,
                             const std::function<void(Edit&, const StoredBytes&)>& build) {
  std::uint64_t size_bytes = 0;
  for (const WriteBatch::Step& step : batch.steps)
    size_bytes += step.bytes.value_or(Block{}).size();
  if (size_bytes <= kMaxJournalledBytes)
    return change_volume(replica, [&](Edit& edit) { build(edit, std::nullopt); });
  // A dry run, so that a write that is going to fail does so before its bytes are stored.
  read_volume(replica, kNewest, [&](History& history, Version) {
    Edit trial{history};
    build(trial, Extent{});
  });
  return retry_on_gc_conflict([&] {
    const VolumeHold hold = store_writes(replica, batch);
    const Version version = change_volume(replica, [&](Edit& edit) {
      // A change of the settings ends the hold, so gc may have freed the chunks.
      if (edit.history().settings_version() > hold.since) throw GcConflict{};
      build(edit, hold.content);
    });
    replica.release(hold);
    return version;
  });
}

}  // namespace shardwell::detail
