#pragma once

// Uncommitted writes to one file, and the check for conflicts with other writers.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/volume/detail/edit.hpp"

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

}  // namespace shardwell::detail
