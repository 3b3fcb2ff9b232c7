#pragma once

// Giving a root again to the data of a root record that is lost.

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/snapshots.hpp"
#include "shardwell/dedup/detail/content.hpp"
#include "shardwell/store/detail/puts.hpp"

namespace shardwell::detail {

/// The name that `put` gives this content. Nothing if it cannot be read.
inline std::optional<ChunkId> hash_of(ChunkStore& store, const Extent& content) {
  Sha256Stream hash;
  const auto read = [&] {
    read_content(store, content, 1, unwatched(), [&](Block bytes) { hash.add(bytes); });
  };
  if (failure_of(read)) return std::nullopt;
  return ChunkId{hash.finish()};
}

/// The puts that can be made out in a damaged root record of a plain store. A put's name is the
/// hash of its content, so each is proved by itself.
inline std::vector<Root> legible_puts(ChunkStore& store, const DamagedCopies& remains,
                                      Progress& progress) {
  constexpr std::size_t kBeforeBody = sizeof(RootId) + 1;  // A put's length takes one byte.
  const Buffer start = start_format(Node::kMagic);
  std::map<std::size_t, Root> by_offset;
  for (const Buffer& reading : remains.readings()) {
    const std::string_view text = as_text(reading);
    for (std::size_t at = text.find(as_text(start), kBeforeBody); at != std::string_view::npos;
         at = text.find(as_text(start), at + 1)) {
      progress.advance();
      if (by_offset.contains(at)) continue;
      failure_of([&] {
        WireReader in{Block{reading}.subspan(at - kBeforeBody), "root record"};
        const Root root{in.id<RootId>(), to_buffer(as_block(in.text()))};
        const auto put = Put::of(root);
        // Nothing bounds the size of a hole, which may be a damaged number.
        if (!put || (put->content.kind == Extent::Kind::kHole && put->content.size != 0)) return;
        if (hash_of(store, put->content) == put->name) by_offset[at] = {root.id, put->encode()};
      });
    }
  }
  std::vector<Root> roots;
  for (auto& [offset, root] : by_offset) roots.push_back(std::move(root));
  return roots;
}

/// The chunks that no root keeps, by the pool's last look.
class Orphans {
 public:
  Orphans(ChunkStore& store, Progress& progress)
      : store_{&store}, progress_{&progress}, seen_{store.pool().state()} {
    Walk walk{store, progress, [&](const Place& place) {
                std::vector<bool>& marks = kept_[place.arena->id];
                marks.resize(place.summary->chunks().size());
                marks[place.slot] = true;
                return true;
              }};
    for (const auto& [id, record] : seen_->catalog.root_records()) {
      for (const Root* root : seen_->catalog.roots_of(id)) {
        if (!walk.visit_root(*root)) are_roots_whole_ = false;
      }
    }
  }

  /// The committed arenas of which no root keeps anything. Empty unless that is certain.
  [[nodiscard]] std::set<ArenaId> dead_arenas() const {
    std::set<ArenaId> dead;
    for (const ArenaId& arena : seen_->expected_arenas()) {
      if (are_roots_whole_ && !kept_.contains(arena)) dead.insert(arena);
    }
    return dead;
  }

  /// An entry for each whole folder or file that is no part of another, by name. A file is named
  /// for its SHA-256, and a folder for its node.
  std::map<std::string, TreeEntry> tops() {
    std::map<ChunkId, TreeEntry> found = loose_chunks();
    std::set<ChunkId> parts;
    for (const ChunkId& id : whole_nodes()) {
      progress_->advance();
      failure_of([&] {
        const Node node = store_->read_node(id);
        if (!node.is(kPageNode) && !node.is(kListNode)) return;
        found[id] = entry_for(id, node);
        parts.insert(node.nodes.begin(), node.nodes.end());
        parts.insert(node.data.begin(), node.data.end());
      });
    }
    std::map<std::string, TreeEntry> by_name;
    for (auto& [id, entry] : found) {
      if (parts.contains(id)) continue;
      progress_->advance();
      const auto hash = entry.is_folder() ? id : hash_of(*store_, entry.content);
      if (!hash) continue;
      entry.name = hash->hex();
      by_name[entry.name] = entry;
    }
    return by_name;
  }

  /// Only the user who salvages it may read it.
  static TreeEntry entry_of(FileType type, const Extent& content) {
    TreeEntry entry{"", {}, content};
    entry.metadata.type = type;
    entry.metadata.mode = type == FileType::kFolder ? 0700 : 0600;
    entry.metadata.uid = ::geteuid();
    entry.metadata.gid = ::getegid();
    return entry;
  }

 private:
  [[nodiscard]] bool is_kept(const ArenaId& arena, std::size_t slot) const {
    const auto marks = kept_.find(arena);
    return marks != kept_.end() && marks->second[slot];
  }

  /// Calls `visit(chunk)` for each orphan of one kind.
  template <class Visit>
  void for_each(ChunkKind kind, Visit visit) {
    const auto is_kept_there = [&](const Place& place) {
      return is_kept(place.arena->id, place.slot);
    };
    for (const auto& [arena, where] : seen_->arenas) {
      progress_->advance();
      const auto summary = store_->index().summary(arena);
      if (!summary || summary->kind() != kind) continue;
      for (std::size_t slot = 0; slot < summary->chunks().size(); ++slot) {
        const Summary::Chunk& chunk = summary->chunks()[slot];
        if (is_kept(arena, slot)) continue;
        if (std::ranges::none_of(store_->index().find_all(chunk.id), is_kept_there)) visit(chunk);
      }
    }
  }

  std::map<ChunkId, TreeEntry> loose_chunks() {
    std::map<ChunkId, TreeEntry> files;
    for_each(ChunkKind::kData, [&](const Summary::Chunk& chunk) {
      files[chunk.id] =
          entry_of(FileType::kFile, {Extent::Kind::kData, chunk.size_bytes, chunk.id});
    });
    return files;
  }

  std::vector<ChunkId> whole_nodes() {
    Node all;
    for_each(ChunkKind::kNode, [&](const Summary::Chunk& chunk) { all.nodes.push_back(chunk.id); });
    Walk walk{*store_, *progress_, [](const Place&) { return true; }};
    walk.visit_root({{}, all.encode()});
    std::erase_if(all.nodes,
                  [&](const ChunkId& id) { return !walk.is_whole({Extent::Kind::kList, 0, id}); });
    return std::move(all.nodes);
  }

  /// `node` is a page or a list. A list is a folder if its leaves are pages.
  TreeEntry entry_for(const ChunkId& id, const Node& node) {
    if (node.is(kPageNode)) {
      Extent page{Extent::Kind::kPage, 0, id};
      for (NodeReader in{node, kPageNode, "folder"}; !in.fields().done(); ++page.size)
        read_entry(in);
      return entry_of(FileType::kFolder, page);
    }
    Extent list{Extent::Kind::kList, 0, id};
    for (NodeReader in{node, kListNode, "list of extents"}; !in.fields().done();)
      list.size += in.extent().size;
    const auto first = LeafCursor{*store_, list}.next();
    const bool is_folder = first && first->extent.kind == Extent::Kind::kPage;
    return entry_of(is_folder ? FileType::kFolder : FileType::kFile, list);
  }

  ChunkStore* store_;
  Progress* progress_;
  std::shared_ptr<const PoolState> seen_;
  std::map<ArenaId, std::vector<bool>> kept_;
  bool are_roots_whole_ = true;
};

/// Makes a snapshot of all the data that no root keeps, if there is any. It is dated 1970, so that
/// it never stands in for the latest backup.
inline void publish_lost_and_found(ChunkWriter& writer, Progress& progress) {
  ChunkStore& store = writer.store();
  const std::map<std::string, TreeEntry> entries = Orphans{store, progress}.tops();
  if (entries.empty()) return;
  FolderBuilder folder{writer};
  for (const auto& [name, entry] : entries) folder.add(entry);
  SnapshotRoot snapshot{};
  snapshot.top = Orphans::entry_of(FileType::kFolder, folder.finish());
  writer.flush();
  snapshot.info.name = kLostAndFound;
  snapshot.info.paths = {"-"};
  for (std::vector<Extent> folders{snapshot.top.content}; !folders.empty();) {
    FolderCursor children{store, folders.back()};
    folders.pop_back();
    while (const auto child = children.next()) {
      progress.advance();
      if (child->is_folder()) folders.push_back(child->content);
      snapshot.info.files += child->is_folder() ? 0U : 1U;
      snapshot.info.size_bytes += child->at("").size_bytes;
    }
  }
  const Buffer body = snapshot.encode();
  copy_missing({Root{{}, body}}, store, writer, progress);
  publish(writer, {body}, progress);
}

}  // namespace shardwell::detail
