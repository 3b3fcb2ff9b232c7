#pragma once

// Turns a tree of a snapshot into a tar stream.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/browse.hpp"
#include "shardwell/archive/detail/tar/writer.hpp"
#include "shardwell/archive/snapshot.hpp"
#include "shardwell/dedup/detail/content.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail::tar {

/// The parts of a file that lie between its holes, or none if it has no hole. Holes are narrowed to
/// whole blocks, since GNU tar misreads any other. The last range is empty if the file ends in one.
inline std::vector<DataRange> data_ranges(ChunkStore& store, const Extent& content) {
  std::vector<DataRange> ranges;
  std::uint64_t data_from = 0;
  for (LeafCursor leaves{store, content}; const auto leaf = leaves.next();) {
    if (leaf->extent.kind != Extent::Kind::kHole) continue;
    const std::uint64_t start = (leaf->offset + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
    std::uint64_t end = leaf->offset + leaf->extent.size;
    if (end != content.size) end -= end % kBlockBytes;
    if (start >= end) continue;
    if (start != data_from) ranges.push_back({data_from, start - data_from});
    data_from = end;
  }
  if (data_from != 0) ranges.push_back({data_from, content.size - data_from});
  return ranges;
}

/// One call of `write_tar`.
class Export {
 public:
  /// The caller keeps the arguments alive.
  Export(Session& session, const std::function<void(Block)>& sink, Progress& progress)
      : session_{&session}, progress_{&progress}, writer_{sink} {}

  RestoreReport run(const SnapshotRoot& snapshot, std::string_view path) {
    report_.snapshot = snapshot.info.id;
    const Located top = shown(snapshot, locate(session_->chunks(), snapshot, path));
    if (top.path.empty()) progress_->expect(snapshot.info.size_bytes);
    if (top.entry.is_folder()) {
      add("./", top.entry);
      for (TreeCursor cursor{session_->chunks(), {"", top.entry}}; cursor.current();
           cursor.advance()) {
        add(cursor.current()->path, cursor.current()->entry);
      }
    } else {
      // A stream is shown under its snapshot's name, which may be any text.
      const std::string name = base_name(top.path);
      add(is_safe_name(name) ? name : "stdin", top.entry);
    }
    writer_.finish();
    return std::move(report_);
  }

 private:
  void add(const std::string& name, const TreeEntry& entry) {
    progress_->advance();
    Member member{name, entry.metadata};
    if (entry.is_folder()) return writer_.begin(member);
    if (entry.metadata.type == FileType::kSocket) {
      report_.problems.push_back({name, name + " was left out, since tar cannot hold a socket"});
      return;
    }
    ++report_.files;
    report_.size_bytes += entry.content.size;
    if (entry.metadata.link_group != 0) {
      const auto [first, is_new] =
          links_.try_emplace(entry.metadata.link_group, name, entry.content);
      if (!is_new && first->second.second == entry.content) {
        member.hard_link = first->second.first;
        progress_->advance(entry.content.size);
        return writer_.begin(member);
      }
    }
    member.size_bytes = entry.content.size;
    try {
      add_with_content(member, entry.content);
    } catch (const Unrecoverable& error) {
      throw Unrecoverable{"the tar stream ends early, at " + name + ": " + error.what()};
    }
  }

  void add_with_content(const Member& member, const Extent& content) {
    writer_.begin(member, data_ranges(session_->chunks(), content));
    read_content(session_->chunks(), content, session_->reading_threads(), no_progress(),
                 [this](Block bytes) {
                   writer_.write(bytes);
                   progress_->advance(bytes.size());
                 });
  }

  Session* session_;
  Progress* progress_;
  Writer writer_;
  RestoreReport report_;
  /// The first name and the content of each group of hard links.
  std::map<std::uint64_t, std::pair<std::string, Extent>> links_;
};

}  // namespace shardwell::detail::tar
