#pragma once

// The files in one partition of an image, to list, read and restore.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/restore/source.hpp"
#include "shardwell/image/detail/files/file_tree.hpp"
#include "shardwell/image/detail/image_disk.hpp"

namespace shardwell::detail {

/// Every method throws UnreadableSource for what is damaged or unsupported in the file system.
class PartitionSource final : public RestoreSource {
 public:
  /// The caller keeps `store` alive.
  PartitionSource(ChunkStore& store, const SnapshotRoot& snapshot, std::uint32_t number)
      : name_{"partition " + std::to_string(number) + " of " + snapshot.describe()},
        image_{store, snapshot},
        range_{image_.partition(number)},
        files_{reading("cannot read " + name_,
                       [&] { return disk::open_file_system(image_.tables(range_)); })},
        tree_{reading("cannot read " + name_, [&] { return disk::FileTree{*files_}; })},
        root_{snapshot.id, {}, tree_.top()} {
    root_.info.id = snapshot.info.id;
    root_.info.name = snapshot.info.name;
  }

  /// A sentence for each reason why its files may not be those that a mount would show.
  [[nodiscard]] std::vector<std::string> warnings() const {
    return transformed(disk::doubts_about(image_.tables(range_), *files_),
                       [&](const std::string& doubt) { return name_ + ": " + doubt; });
  }

  /// The start of a message that `path` cannot be read.
  [[nodiscard]] std::string cannot_read(const std::string& path) const {
    return "cannot read /" + path + " in " + name_;
  }

  [[nodiscard]] const SnapshotRoot& root() const override { return root_; }

  Located locate(std::string_view path) override {
    Located found{"", tree_.top()};
    for (const std::string& part : split_path(path)) {
      const std::string wanted = join_path(found.path, part);
      auto child = reading(cannot_read(wanted), [&] { return tree_.find(found.entry, part); });
      if (!child) throw NotFound{name_ + " has nothing at " + wanted + about_link(found)};
      found = {join_path(found.path, child->name), std::move(*child)};
    }
    return found;
  }

  Cursor<TreeEntry> children(const TreeEntry& folder) override {
    return [next = reading("", [&] { return tree_.children(folder); })] {
      return reading("", std::ref(next));
    };
  }

  /// Passes the content of a file to `sink`, in order. Up to `threads` threads fetch ahead.
  void read(const Located& file, std::size_t threads, Progress& progress,
            const std::function<void(Block)>& sink) {
    if (file.entry.metadata.type != FileType::kFile) {
      throw InvalidArgument{"/" + file.path + " in " + name_ + " is not a regular file" +
                            about_link(file)};
    }
    reading(cannot_read(file.path), [&] {
      const disk::FileMap map = tree_.map(file.entry);
      progress.expect(map.size_bytes());
      Workers workers{map.size_bytes() > kPieceBytes ? threads : 1};
      Stage<Buffer> fetching{workers, workers.count() + 1, [&](const Buffer& piece) {
                               sink(piece);
                               progress.advance(piece.size());
                             }};
      for_each_piece(RangeSet::of({0, map.size_bytes()}), [&](const DiskRange& piece) {
        fetching.submit([this, &map, piece] { return map.read(image_.data(range_), piece); });
        return true;
      });
      fetching.drain();
    });
  }

  QueuedData queue_data(const std::shared_ptr<OutputFile>& file, RestoreQueue& queue,
                        Progress& progress) override {
    std::shared_ptr<const disk::FileMap> map;
    auto failure = try_restore(file->path(), FileType::kFile, [&] {
      reading("", [&] { map = std::make_shared<const disk::FileMap>(tree_.map(file->entry)); });
    });
    if (failure) return {std::move(failure)};
    file->read = [map, slice = image_.data(range_)](std::uint64_t offset, MutableBlock out) {
      reading("", [&] { map->read(slice, offset, out); });
    };
    const RangeSet data = map->data();
    for_each_piece(data, [&](const DiskRange& piece) {
      if (queue.batch().is_full()) queue.continue_in_next_batch(file);
      queue.batch().add_read(piece.offset, piece.size_bytes);
      return true;
    });
    const std::uint64_t hole_bytes = map->size_bytes() - data.size_bytes();
    progress.advance(hole_bytes);
    return {std::nullopt, hole_bytes != 0, map->omitted};
  }

  /// The image's chunks are not cut where its files are, so this reads the file from the store.
  bool matches(const TreeEntry& entry, const File& local, Progress& progress) override {
    bool is_match = false;
    reading("", [&] { is_match = has_content(local, tree_.map(entry), progress); });
    return is_match;
  }

 private:
  static constexpr std::uint64_t kPieceBytes = ChunkBatch::kFullBytes;

  bool has_content(const File& local, const disk::FileMap& map, Progress& progress) {
    std::uint64_t end = 0;
    const auto is_same = [&](const DiskRange& piece) {
      progress.advance();
      Buffer present(piece.size_bytes);
      local.read_at(piece.offset, present);
      return has_hole(local, std::exchange(end, piece.end()), piece.offset) &&
             present == map.read(image_.data(range_), piece);
    };
    return for_each_piece(map.data(), is_same) && has_hole(local, end, map.size_bytes());
  }

  /// Calls `visit(DiskRange)` with pieces of bounded size, and returns false as soon as it does.
  template <class Visit>
  static bool for_each_piece(const RangeSet& ranges, Visit visit) {
    for (const DiskRange& range : ranges.ranges()) {
      for (std::uint64_t at = range.offset; at < range.end(); at += kPieceBytes) {
        if (!visit(DiskRange{at, std::min(kPieceBytes, range.end() - at)})) return false;
      }
    }
    return true;
  }

  static std::string about_link(const Located& found) {
    if (found.entry.metadata.type != FileType::kSymlink) return {};
    return ". Symlinks are not followed, and " + found.path + " leads to " +
           found.entry.metadata.link_target;
  }

  std::string name_;
  ImageDisk image_;
  DiskRange range_;
  std::unique_ptr<disk::FileSystem> files_;
  disk::FileTree tree_;
  SnapshotRoot root_;
};

/// Lists what is in a folder of a partition, or else the one entry that it starts at.
class PartitionListing {
 public:
  PartitionListing(std::shared_ptr<PartitionSource> source, Located start, bool recursive)
      : source_{std::move(source)}, recursive_{recursive} {
    (start.entry.is_folder() ? to_enter_ : only_) = std::move(start);
  }

  std::optional<Entry> next() {
    if (const auto only = std::exchange(only_, {})) return only->entry.at(only->path);
    if (auto folder = std::exchange(to_enter_, {})) open_.push_back({std::move(*folder)});
    for (; !open_.empty(); open_.pop_back()) {
      std::optional<TreeEntry> child = next_child(open_.back());
      if (!child) continue;
      Entry entry = child->at(join_path(open_.back().folder.path, child->name));
      if (recursive_ && child->is_folder()) to_enter_ = {entry.path, std::move(*child)};
      return entry;
    }
    return std::nullopt;
  }

 private:
  struct OpenFolder {
    Located folder;
    Cursor<TreeEntry> children{};
  };

  std::optional<TreeEntry> next_child(OpenFolder& open) {
    try {
      if (open_.size() > kMaxDepth) throw UnreadableSource{"it is nested too deeply"};
      if (!open.children) open.children = source_->children(open.folder.entry);
      return open.children();
    } catch (const UnreadableSource& error) {
      throw UnreadableSource{source_->cannot_read(open.folder.path) + ": " + error.what()};
    }
  }

  std::shared_ptr<PartitionSource> source_;
  bool recursive_;
  std::optional<Located> only_;
  std::optional<Located> to_enter_;
  std::vector<OpenFolder> open_;
};

}  // namespace shardwell::detail
