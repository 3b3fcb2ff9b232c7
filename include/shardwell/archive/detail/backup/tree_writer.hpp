#pragma once

// Turns the walk of a backup into a stored tree of folders and files.

#include <algorithm>
#include <cstdint>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/backup/change_detection.hpp"
#include "shardwell/archive/detail/backup/read_ahead.hpp"
#include "shardwell/dedup/detail/ingest.hpp"
#include "shardwell/os/detail/xattrs.hpp"

namespace shardwell::detail {

/// The number that the hard links to one file share. It is a hash of the first of their paths,
/// which, unlike an inode number, stays the same when the tree is copied.
inline std::uint64_t link_group_of(const std::string& first_path) {
  return xxh3(as_block(first_path)) | 1U;
}

/// Stores the files and folders that a Source visits. Each visit goes by way of a ReadAhead, which
/// has most small files ready when their turn comes. Any other file is read then.
class TreeWriter final : public SourceVisitor {
 public:
  TreeWriter(ChunkWriter& writer, const CacheFile& cache, bool trust_cache, BackupReport& report,
             Progress& progress)
      : writer_{&writer},
        report_{&report},
        progress_{&progress},
        old_cache_{trust_cache ? cache : CacheFile{}},
        new_cache_{cache},
        ingest_{writer} {}

  void enter_folder(const SourceEntry& folder) override {
    cache_policy_.observe(folder.status);
    read_ahead_.add({WalkStep::Kind::kEnterFolder, folder});
  }

  void leave_folder(const SourceEntry& folder) override {
    read_ahead_.add({WalkStep::Kind::kLeaveFolder, folder});
  }

  void visit_file(const SourceEntry& file) override {
    cache_policy_.observe(file.status);
    if (!file.status.is_file()) return read_ahead_.add({WalkStep::Kind::kFile, file});
    const bool is_unchanged = old_cache_.find(file.path, Stamp::of(file.status)).has_value();
    const bool is_further_link =
        file.status.has_hard_links() && !links_.try_emplace(file.status.inode()).second;
    read_ahead_.add({WalkStep::Kind::kFile, file, old_cache_.previous(file.path), is_unchanged},
                    !is_unchanged && !is_further_link);
  }

  void catch_up() override { read_ahead_.drain(); }

  /// Returns the top of the tree, once the walk has ended.
  TreeEntry finish() { return std::move(top_); }

  /// Lets the next backup skip the files that this one has stored.
  void save_cache() { new_cache_.commit(); }

 private:
  static constexpr std::size_t kMaxAttributeBytes = std::size_t{16} << 20U;

  /// A range of a file is read in parts if it is at least this long.
  static constexpr std::uint64_t kLeastPartedBytes = std::uint64_t{2} << 20U;

  /// The first name of a file that has several.
  struct Link {
    Stamp stamp;
    TreeEntry entry;
  };

  void take(WalkStep& step) {
    switch (step.kind) {
      case WalkStep::Kind::kEnterFolder:
        folders_.emplace_back(*writer_);
        return;
      case WalkStep::Kind::kLeaveFolder: {
        const Extent content = folders_.back().finish();
        folders_.pop_back();
        return add(describe(step, content));
      }
      case WalkStep::Kind::kFile:
        return take_file(step);
    }
  }

  void take_file(WalkStep& step) {
    const SourceEntry& file = step.found;
    // An inode's number may have been given to another file since, so its stamp must match too.
    const auto link = links_.find(file.status.inode());
    if (link != links_.end() && link->second && link->second->stamp == Stamp::of(file.status)) {
      const TreeEntry& first = link->second->entry;
      progress_->advance(first.content.size);
      count(first.content.size);
      return add({file.entry_name(), first.metadata, first.content});
    }
    if (file.status.is_file()) {
      if (!reuse(step) && !add_read_ahead(step)) read(step);
      return;
    }
    std::string target;
    if (file.status.is_symlink() && !attempt(file, [&] { target = read_link(file); })) return;
    TreeEntry entry = describe(step, {});
    entry.metadata.link_target = std::move(target);
    add_file(file, std::move(entry), false);
  }

  TreeEntry describe(WalkStep& step, const Extent& content) {
    const SourceEntry& found = step.found;
    TreeEntry entry{found.entry_name(), metadata_of(found.status), content};
    try {
      auto attributes =
          step.attributes ? std::move(*step.attributes) : read_xattrs(*found.parent, found.name);
      std::size_t size_bytes = 0;
      for (const auto& [key, value] : attributes) size_bytes += key.size() + value.size();
      if (size_bytes > kMaxAttributeBytes) {
        throw IoError{"cannot keep the attributes of " + found.full_path(), E2BIG};
      }
      entry.metadata.attributes = std::move(attributes);
    } catch (const IoError& error) {
      problems.push_back({found.full_path(), error.what()});
    }
    return entry;
  }

  void count(std::uint64_t size_bytes) {
    ++total.files;
    total.size_bytes += size_bytes;
  }

  void add(TreeEntry entry) {
    if (!entry.is_folder()) {
      ++report_->files;
      report_->size_bytes += entry.content.size;
    }
    if (folders_.empty()) {
      top_ = std::move(entry);
    } else {
      folders_.back().add(entry);
    }
  }

  /// Adds anything but a folder. Later hard links to it share its entry. If it `is_reusable`, the
  /// next backup may trust its stamp.
  void add_file(const SourceEntry& file, TreeEntry entry, bool is_reusable) {
    const Stamp stamp = Stamp::of(file.status);
    if (file.status.has_hard_links()) {
      entry.metadata.link_group = link_group_of(file.path);
      links_[file.status.inode()] = {stamp, entry};
    }
    if (file.status.is_file()) new_cache_.add(file.path, stamp, entry.content, is_reusable);
    count(entry.content.size);
    add(std::move(entry));
  }

  /// Adds a file without reading it, if the cache has it unchanged and the store still has its
  /// chunks. Returns whether it did.
  bool reuse(WalkStep& step) {
    if (!step.is_unchanged || !step.previous || !holds_recipe(*writer_, *step.previous)) {
      return false;
    }
    ++report_->files_unchanged;
    progress_->advance(step.previous->size);
    add_file(step.found, describe(step, *step.previous), true);
    return true;
  }

  /// Adds a file that has been read already. Returns whether it had been.
  bool add_read_ahead(WalkStep& step) {
    if (!step.chunks) return false;
    if (step.previous) ingest_.follow(*step.previous);
    ingest_.write_named(*step.chunks);
    const Extent content = ingest_.end_now();
    report_->read_bytes += content.size;
    progress_->advance(content.size);
    add_file(step.found, describe(step, content), step.will_show_changes);
    return true;
  }

  void read(WalkStep& step) {
    SourceEntry& found = step.found;
    File file;
    const bool is_open = attempt(found, [&] {
      file = open_quietly(found);
      // The walk is ahead, and what happened to the file since it passed does not tear the copy.
      const FileStatus status = file.status();
      if (!status.is_file() || Stamp::of(status) == Stamp::of(found.status)) return;
      found.status = status;
      step.attributes.reset();
    });
    if (!is_open) return;
    const Stamp stamp = Stamp::of(found.status);
    if (step.previous) ingest_.follow(*step.previous);
    const bool will_show_changes = cache_policy_.will_show_changes(file, found.status);
    std::optional<std::uint64_t> end = read_ranges(found, file, stamp.size_bytes);
    std::uint64_t limit = 0;
    if (end == stamp.size_bytes && attempt(found, [&] { limit = reading_limit(found, file); })) {
      end = read_range(found, file, *end, limit);
    }
    std::optional<Stamp> after;
    if (end) attempt(found, [&] { after = Stamp::of(file.status()); });
    const Extent content = ingest_.end_now();
    if (!after) return;
    if (after != stamp) {
      if (!was_appended_to(found, file, content)) note_unread(found, torn_message(file));
    } else if (content.size == limit && limit > stamp.size_bytes) {
      note_unread(found, endless_message(file));
    }
    const bool is_reusable = will_show_changes && after == stamp && end == stamp.size_bytes;
    add_file(found, describe(step, content), is_reusable);
  }

  /// Whether a file that changed while `content` was read from it was only appended to, as a log
  /// is. To tell, the same bytes are read again and must be unchanged.
  bool was_appended_to(const SourceEntry& found, const File& file, const Extent& content) {
    const std::uint64_t stated_bytes = found.status.size_bytes();
    std::uint64_t grown_bytes = 0;
    // A file that now ends in a hole does not count as appended to: a database grows that way, and
    // then writes anywhere.
    if (content.size < stated_bytes ||
        !attempt(
            found, [&] { grown_bytes = file.size_bytes(); }) ||
        grown_bytes <= stated_bytes ||
        next_data(file, grown_bytes - 1, grown_bytes).first >= grown_bytes) {
      return false;
    }
    progress_->expect(progress_->total() == 0 ? 0 : content.size);
    const bool is_read = read_ranges(found, file, stated_bytes) == stated_bytes &&
                         read_range(found, file, stated_bytes, content.size) == content.size;
    return ingest_.end_now() == content && is_read;
  }

  /// Reads the file up to `size`, skipping holes. Returns the offset reached, which is less if the
  /// file ended early, or nothing if a read failed.
  std::optional<std::uint64_t> read_ranges(const SourceEntry& found, const File& file,
                                           std::uint64_t size) {
    const bool may_have_holes = found.status.may_have_holes();
    std::uint64_t offset = 0;
    while (offset < size) {
      const auto [start, end] =
          may_have_holes ? next_data(file, offset, size) : std::pair{offset, size};
      ingest_.hole(start - offset);
      progress_->advance(start - offset);
      const std::optional<std::uint64_t> reached = end - start < kLeastPartedBytes
                                                       ? read_range(found, file, start, end)
                                                       : read_parts(found, file, start, end);
      if (reached != end) return reached;
      offset = end;
    }
    return offset;
  }

  std::optional<std::uint64_t> read_range(const SourceEntry& found, const File& file,
                                          std::uint64_t offset, std::uint64_t end) {
    while (offset < end) {
      MutableBlock room = ingest_.room();
      room = room.first(std::min<std::uint64_t>(room.size(), end - offset));
      std::size_t filled = 0;
      if (!attempt(found, [&] { filled = file.read_up_to(offset, room); })) return std::nullopt;
      if (filled == 0) break;
      ingest_.fill(filled);
      offset += filled;
      report_->read_bytes += filled;
      progress_->advance(filled);
    }
    return offset;
  }

  /// Like `read_range`, on the workers.
  std::optional<std::uint64_t> read_parts(const SourceEntry& found, const File& file,
                                          std::uint64_t start, std::uint64_t end) {
    std::once_flag failed;
    std::exception_ptr failure;
    const auto read_at = [&](std::uint64_t offset, MutableBlock out) -> std::size_t {
      try {
        return file.read_up_to(start + offset, out);
      } catch (const IoError&) {
        std::call_once(failed, [&] { failure = std::current_exception(); });
        return 0;
      }
    };
    const std::uint64_t size_bytes = ingest_.read_parts(end - start, read_at, *progress_);
    report_->read_bytes += size_bytes;
    if (!failure) return start + size_bytes;
    attempt(found, [&] { std::rethrow_exception(failure); });
    return std::nullopt;
  }

  ChunkWriter* writer_;
  BackupReport* report_;
  Progress* progress_;
  FileCachePolicy cache_policy_;
  FileCacheReader old_cache_;
  FileCacheWriter new_cache_;
  std::map<Inode, std::optional<Link>> links_;  // Empty until the first name has been stored.
  std::vector<FolderBuilder> folders_;
  TreeEntry top_;
  Ingest ingest_;
  ReadAhead read_ahead_{ingest_, cache_policy_, [this](WalkStep& step) { take(step); }};
};

}  // namespace shardwell::detail
