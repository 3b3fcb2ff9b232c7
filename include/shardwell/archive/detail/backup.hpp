#pragma once

// Runs a backup from start to end: of paths, of a stream, or as a dry run.

#include <algorithm>
#include <future>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/backup/path_list.hpp"
#include "shardwell/archive/detail/backup/tree_writer.hpp"
#include "shardwell/archive/detail/series.hpp"
#include "shardwell/os/detail/command.hpp"
#include "shardwell/os/detail/environment.hpp"
#include "shardwell/os/detail/workers.hpp"
#include "shardwell/store/detail/publish.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// The last of `all` that is in the series of `next` and that `accept` approves, or null.
template <class Accept>
const SnapshotRoot* latest_in_series(const std::vector<SnapshotRoot>& all, const Snapshot& next,
                                     Accept accept) {
  const auto found = std::find_if(all.rbegin(), all.rend(), [&](const SnapshotRoot& root) {
    return accept(root) && series_key(root.info) == series_key(next);
  });
  return found == all.rend() ? nullptr : &*found;
}

/// The name, host, paths and tags of the snapshot that a backup with `options` makes.
inline Snapshot planned_snapshot(const BackupOptions& options, std::vector<std::string> paths,
                                 const std::string& default_name) {
  Snapshot next;
  next.name = options.name.empty() ? default_name : options.name;
  next.host = options.host.empty() ? host_name() : options.host;
  next.paths = std::move(paths);
  next.tags = options.tags;
  return next;
}

/// Checks the options, starts an operation on the store, and fills in the name, time, host and tags
/// of the snapshot that is about to be made.
inline BackupReport begin_report(Session& session, const BackupOptions& options,
                                 std::vector<std::string> paths, const std::string& default_name) {
  if (options.name == kLatest) {
    throw InvalidArgument{"a snapshot cannot be named 'latest', which always means the newest"};
  }
  if (options.tags.contains("")) throw InvalidArgument{"a tag has an empty key"};
  if (options.time && options.time->nanoseconds > 999'999'999) {
    throw InvalidArgument{"the snapshot's time has a second or more of nanoseconds"};
  }
  session.chunks().begin();
  const Time present = now();
  BackupReport report;
  static_cast<Snapshot&>(report) = planned_snapshot(options, std::move(paths), default_name);
  report.time = options.time.value_or(present);
  report.time_is_given = options.time.has_value();
  const std::vector<SnapshotRoot> all = list_snapshots(*session.catalog().state());
  report.taken = next_taken(all, session.pool().state()->roots_of_kind<SeriesNote>(), present);
  const SnapshotRoot* previous =
      latest_in_series(all, report, [&](const auto& root) { return root.info.time <= present; });
  if (!options.time && previous != nullptr) report.pause = pause_after(previous->info, present);
  return report;
}

/// The content of the latest snapshot in the series of `next`, if that is a single file.
inline Extent previous_content(Session& session, const Snapshot& next) {
  const std::vector<SnapshotRoot> all = list_snapshots(*session.catalog().state());
  const SnapshotRoot* previous =
      latest_in_series(all, next, [](const auto& root) { return !root.top.is_folder(); });
  return previous == nullptr ? Extent{} : previous->top.content;
}

inline WriterOptions writer_options(const Session& session, const BackupOptions& options) {
  return {session.threads(), options.compare_by_value, options.allow_unprotected, Reserve::kKeep};
}

/// Commits the snapshot whose tree is `top`, and completes `report` with its id and totals.
inline void publish_snapshot(Session& session, ChunkWriter& writer, BackupReport& report,
                             TreeEntry top, Progress& progress,
                             const std::optional<ImageFacts>& image = {}, Coverage coverage = {}) {
  const SnapshotRoot root{
      {}, static_cast<const Snapshot&>(report), std::move(top), image, std::move(coverage)};
  report.id = publish_root(session.pool(), writer, root.encode(), progress).hex();
  report.new_bytes = writer.totals().new_bytes;
  report.stored_bytes = writer.totals().device_bytes;
  report.missing_devices = session.catalog().state()->missing_locations();
  for (Problem& problem : emptied_sources(session, report))
    report.problems.push_back(std::move(problem));
}

/// Walks a source on a background thread and adds each file's size to the total that `progress`
/// expects. The destructor stops the walk.
class TotalEstimator final : SourceVisitor {
 public:
  TotalEstimator(const Source& source, Progress& progress)
      : progress_{&progress}, walk_{[this, &source] { source.walk(*this, stop_); }} {
    workers_.run([this] { walk_(); });
  }
  ~TotalEstimator() override { stop_.cancel(); }

 private:
  void visit_file(const SourceEntry& file) override {
    if (file.status.is_file()) progress_->expect(file.status.size_bytes());
  }

  Progress* progress_;
  Progress stop_;
  std::packaged_task<void()> walk_;  // It absorbs any exception, as the total is only an estimate.
  Workers workers_{2};               // With a count of one, the walk would run in the caller.
};

/// The default name of a snapshot whose top is the absolute path `top`.
inline std::string name_for_top(const std::string& top) {
  return top == "/" ? "root" : base_name(top);
}

/// The id of the list that a backup of `source` belongs to, if `options` say that it is of one.
inline std::optional<std::string> path_list_of(Session& session, const Source& source,
                                               const BackupOptions& options) {
  if (!options.is_list) return std::nullopt;
  session.chunks().begin();
  return choose_list(session,
                     planned_snapshot(options, source.paths(), name_for_top(source.top())));
}

/// The backups of a list share one cache, whatever their paths.
inline CacheFile file_cache_of(Session& session, const Source& source,
                               const std::optional<std::string>& list) {
  return file_cache_of(session.cache_folder(), session.chunks().policy(),
                       list ? std::vector<std::string>{*list} : source.paths());
}

inline BackupReport backup_source(Session& session, const Source& source,
                                  const BackupOptions& options, Progress& progress) {
  const std::optional<std::string> list = path_list_of(session, source, options);
  BackupOptions tagged = options;
  if (list) tagged.tags[kListTag] = *list;
  BackupReport report = begin_report(session, tagged, source.paths(), name_for_top(source.top()));
  ChunkWriter writer{session.chunks(), writer_options(session, options)};
  TreeWriter tree{writer, file_cache_of(session, source, list), !options.compare_by_value, report,
                  progress};
  source.walk(tree, progress, session.threads());
  TreeEntry top = tree.finish();
  report.problems = std::move(tree.problems);
  publish_snapshot(session, writer, report, std::move(top), progress, {}, std::move(tree.coverage));
  tree.save_cache();
  return report;
}

/// Metadata for content that did not come from a file, such as a stream. Only the current user may
/// read it once it is restored.
inline Metadata owner_only_metadata(const Time& modified) {
  Metadata metadata = own_metadata(FileType::kFile, 0600);
  metadata.modified = modified;
  return metadata;
}

/// Backs up all that `read` gives, as a snapshot of one file.
inline BackupReport backup_stream(Session& session, const StreamReader& read,
                                  const std::string& path, const std::string& default_name,
                                  const BackupOptions& options, Progress& progress) {
  BackupReport report = begin_report(session, options, {path}, default_name);
  ChunkWriter writer{session.chunks(), writer_options(session, options)};
  Ingest ingest{writer};
  ingest.follow(previous_content(session, report));
  for (std::optional<std::size_t> count; count != 0;) {
    count = read_into(read, ingest.room());
    ingest.fill(count.value_or(0));
    progress.advance(count.value_or(0));
  }
  TreeEntry top{"", owner_only_metadata(report.time), ingest.end_now()};
  report.files = 1;
  report.size_bytes = report.read_bytes = top.content.size;
  publish_snapshot(session, writer, report, std::move(top), progress);
  return report;
}

inline BackupReport backup_paths(Session& session, const std::vector<std::string>& paths,
                                 const BackupOptions& options, Progress& progress) {
  // If the only path is a block device or a pipe, its content is backed up as a stream.
  const auto status = paths.size() == 1 ? status_of(paths.front()) : std::nullopt;
  if (status && (status->is_block_device() || status->type() == FileType::kFifo)) {
    const File file = File::open(paths.front(), kNonblockingFlags);
    return backup_stream(
        session, [&](MutableBlock out) { return read_if_ready(file, out); },
        typed_path(file.path()), base_name(file.path()), options, progress);
  }
  const Source source{paths, options, session.own_folders()};
  std::optional<TotalEstimator> estimator;
  if (options.estimate_total) estimator.emplace(source, progress);
  return retry_on_gc_conflict([&] { return backup_source(session, source, options, progress); });
}

/// A dry run: reports which files a backup would read. It reads no file data and writes nothing.
inline BackupPreview preview_backup(Session& session, const std::vector<std::string>& paths,
                                    const BackupOptions& options, Progress& progress) {
  struct Previewer final : SourceVisitor {
    explicit Previewer(const CacheFile& file) : cache{file} {}

    void visit_file(const SourceEntry& file) override {
      ++preview.files;
      if (!file.status.is_file()) return;
      const Stamp stamp = Stamp::of(file.status);
      preview.size_bytes += stamp.size_bytes;
      const bool is_further_link =
          file.status.has_hard_links() && !links.insert(file.status.inode()).second;
      if (is_further_link || cache.find(file.path, stamp)) return;
      preview.to_read.push_back(file.full_path());
      preview.read_bytes += stamp.size_bytes;
    }

    FileCacheReader cache;
    std::set<Inode> links;
    BackupPreview preview;
  };
  const Source source{paths, options, session.own_folders()};
  Previewer previewer{options.compare_by_value
                          ? CacheFile{}
                          : file_cache_of(session, source, path_list_of(session, source, options))};
  source.walk(previewer, progress);
  previewer.preview.problems = std::move(previewer.problems);
  return std::move(previewer.preview);
}

}  // namespace shardwell::detail
