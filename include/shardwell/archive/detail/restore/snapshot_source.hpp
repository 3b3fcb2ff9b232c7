#pragma once

// A snapshot's own tree, as the source of a restore.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/restore/source.hpp"

namespace shardwell::detail {

class SnapshotSource final : public RestoreSource {
 public:
  /// The caller keeps both arguments alive.
  SnapshotSource(ChunkStore& store, const SnapshotRoot& snapshot)
      : store_{&store}, snapshot_{&snapshot} {}

  [[nodiscard]] const SnapshotRoot& root() const override { return *snapshot_; }

  Located locate(std::string_view path) override {
    return detail::locate(*store_, *snapshot_, path);
  }

  Cursor<TreeEntry> children(const TreeEntry& folder) override {
    return [store = store_, id = folder.content.id, cursor = FolderCursor{*store_, folder.content},
            skipped = false]() mutable {
      std::optional<TreeEntry> child = cursor.next_readable(skipped);
      if (!child && skipped) throw store->lost(id);
      return child;
    };
  }

  QueuedData queue_data(const std::shared_ptr<OutputFile>& file, RestoreQueue& queue,
                        Progress& progress) override {
    QueuedData queued;
    LeafCursor cursor{*store_, file->entry.content};
    Leaves leaves;
    for (std::optional<LeafCursor::Leaf> leaf; !queued.failure;) {
      queued.failure = try_restore(file->path(), FileType::kFile, [&] { leaf = cursor.next(); });
      if (queued.failure || !leaf) break;
      queued.ends_in_hole = leaf->extent.kind == Extent::Kind::kHole;
      if (queued.ends_in_hole) {
        progress.advance(leaf->extent.size);
        continue;
      }
      leaves.push_back(*leaf);
      if (leaves.size() == kSortedLeaves)
        queued.failure = queue_leaves(file, std::exchange(leaves, {}), queue);
    }
    if (!queued.failure) queued.failure = queue_leaves(file, leaves, queue);
    return queued;
  }

  /// Cuts `local` where the recipe is cut, and compares the names of the pieces with those in the
  /// recipe. So no file data is read from the store.
  bool matches(const TreeEntry& entry, const File& local, Progress& progress) override {
    Leaves run;
    for (LeafCursor cursor{*store_, entry.content}; const auto leaf = cursor.next();) {
      progress.advance();
      const std::uint64_t end = leaf->offset + leaf->extent.size;
      if (leaf->extent.kind == Extent::Kind::kHole) {
        if (!has_chunks(local, std::exchange(run, {})) || !has_hole(local, leaf->offset, end))
          return false;
        continue;
      }
      if (leaf->extent.kind != Extent::Kind::kData || leaf->extent.size > kMaxGroupBytes)
        return false;
      run.push_back(*leaf);
      if (end - run.front().offset >= kHashedBytes && !has_chunks(local, std::exchange(run, {})))
        return false;
    }
    return has_chunks(local, run);
  }

 private:
  using Leaves = std::vector<LeafCursor::Leaf>;

  static constexpr std::uint64_t kLargeFileBytes = std::uint64_t{16} << 20U;
  static constexpr std::size_t kSortedLeaves = 65536;
  static constexpr std::uint64_t kHashedBytes = std::uint64_t{1} << 20U;

  /// Adds chunks of `file` to batches. A large file's chunks are added in the order in which they
  /// are stored, one compression group to a batch. Each group is then read once and needs no cache,
  /// however many backups the chunks came from, and the batches are of similar size.
  std::optional<Failure> queue_leaves(const std::shared_ptr<OutputFile>& file, const Leaves& leaves,
                                      RestoreQueue& queue) {
    std::optional<Failure> failure;
    RestoreBatch& batch = queue.batch();
    const auto add = [&](const LeafCursor::Leaf& leaf) {
      if (batch.is_full()) queue.continue_in_next_batch(file);
      if (!failure) failure = try_restore(file->path(), FileType::kFile, [&] { batch.add(leaf); });
    };
    if (file->entry.content.size < kLargeFileBytes) {
      std::ranges::for_each(leaves, add);
      return failure;
    }
    const auto ids = transformed(leaves, [](const auto& leaf) { return leaf.extent.id; });
    for (std::vector<std::size_t>& group : store_->read_order(ids)) {
      if (batch.size_bytes() != 0) queue.continue_in_next_batch(file);
      std::ranges::sort(group);  // In the order of the file, neighbours go in one write.
      for (const std::size_t i : group) add(leaves[i]);
      batch.caching = Caching::kDiscard;
    }
    return failure;
  }

  /// Whether `local` has each chunk of `run`, which are adjacent, in its place.
  bool has_chunks(const File& local, const Leaves& run) {
    if (run.empty()) return true;
    const std::uint64_t start = run.front().offset;
    room_.resize(run.back().offset + run.back().extent.size - start);
    local.read_at(start, room_);
    const auto pieces = transformed(run, [&](const LeafCursor::Leaf& leaf) {
      return Block{room_}.subspan(leaf.offset - start, leaf.extent.size);
    });
    return store_->policy().names_of(pieces) ==
           transformed(run, [](const LeafCursor::Leaf& leaf) { return leaf.extent.id; });
  }

  ChunkStore* store_;
  const SnapshotRoot* snapshot_;
  Buffer room_;
};

}  // namespace shardwell::detail
