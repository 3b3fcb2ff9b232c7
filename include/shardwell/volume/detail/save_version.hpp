#pragma once

// Turning a version of a volume into a snapshot.

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "shardwell/dedup/detail/ingest.hpp"
#include "shardwell/store/snapshot_info.hpp"
#include "shardwell/volume/detail/edit.hpp"

namespace shardwell::detail {

/// Passes the content of `file` to `ingest` as one stream, with its holes, and returns the recipe.
inline Extent ingest_content(History& history, const FileState& file, Ingest& ingest,
                             Progress& progress) {
  const Pieces pieces = history.pieces(file, 0, file.size_bytes);
  std::uint64_t offset = 0;
  for (const auto& [first, last] : History::written_ranges(pieces)) {
    Buffer bytes(last - first);
    history.read(file, first, bytes);
    ingest.hole(first - std::exchange(offset, last));
    ingest.write(bytes);
    progress.advance(bytes.size());
  }
  ingest.hole(file.size_bytes - offset);
  return ingest.end_now();
}

/// Stores version `at` of a volume as the tree of a snapshot, and returns the entry of its top
/// folder. The files and bytes are counted in `totals`.
inline TreeEntry save_version(History& history, Version at, ChunkWriter& writer, Snapshot& totals,
                              Progress& progress) {
  Ingest ingest{writer};
  std::function<TreeEntry(const std::string&, const FileState&)> save;
  save = [&](const std::string& path, const FileState& file) {
    TreeEntry entry{base_name(path), file.metadata, {}};
    if (entry.is_folder()) {
      FolderBuilder folder{writer};
      for (const auto& [name, inode] : history.children(file.inode, at))
        folder.add(save(path_below(path, name), *history.file(inode, at)));
      entry.content = folder.finish();
      return entry;
    }
    if (file.links > 1) entry.metadata.link_group = file.inode;
    if (file.size_bytes != 0) entry.content = ingest_content(history, file, ingest, progress);
    ++totals.files;
    totals.size_bytes += file.size_bytes;
    return entry;
  };
  return save("", *history.file(kTopInode, at));
}

}  // namespace shardwell::detail
