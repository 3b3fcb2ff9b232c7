#pragma once

// Turning a version of a volume into a snapshot.

#include <cstdint>
#include <string>
#include <utility>

#include "shardwell/dedup/detail/ingest.hpp"
#include "shardwell/store/snapshot_info.hpp"
#include "shardwell/volume/detail/edit.hpp"

namespace shardwell::detail {

/// Stores one version of a volume as the tree of a snapshot, and counts its files and bytes in
/// `totals`. The caller keeps the constructor's arguments alive.
class VersionSaver {
 public:
  VersionSaver(History& history, Version at, ChunkWriter& writer, Snapshot& totals,
               Progress& progress)
      : history_{&history},
        at_{at},
        writer_{&writer},
        ingest_{writer},
        totals_{&totals},
        progress_{&progress} {}

  /// Stores `file` and, if it is a folder, everything under it. Returns its entry.
  TreeEntry save(const std::string& path, const FileState& file) {
    TreeEntry entry{base_name(path), file.metadata, {}};
    if (entry.is_folder()) {
      FolderBuilder folder{*writer_};
      for (const auto& [name, inode] : history_->children(file.inode, at_))
        folder.add(save(path_below(path, name), *history_->file(inode, at_)));
      entry.content = folder.finish();
      return entry;
    }
    if (file.links > 1) entry.metadata.link_group = file.inode;
    if (file.size_bytes != 0) entry.content = recipe_of(file);
    ++totals_->files;
    totals_->size_bytes += file.size_bytes;
    return entry;
  }

 private:
  Extent recipe_of(const FileState& file) {
    const Pieces pieces = history_->pieces(file, 0, file.size_bytes);
    std::uint64_t offset = 0;
    for (const auto& [first, last] : History::written_ranges(pieces)) {
      Buffer bytes(last - first);
      history_->read(file, first, bytes);
      ingest_.hole(first - std::exchange(offset, last));
      ingest_.write(bytes);
      progress_->advance(bytes.size());
    }
    ingest_.hole(file.size_bytes - offset);
    return ingest_.end_now();
  }

  History* history_;
  Version at_;
  ChunkWriter* writer_;
  Ingest ingest_;
  Snapshot* totals_;
  Progress* progress_;
};

}  // namespace shardwell::detail
