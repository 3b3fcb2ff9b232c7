#pragma once

// The definitions of Store's methods, each of which delegates to the code for that one job.

#include <algorithm>
#include <iterator>
#include <utility>

#include "shardwell/archive/detail/backup.hpp"
#include "shardwell/archive/detail/browse.hpp"
#include "shardwell/archive/detail/restore.hpp"
#include "shardwell/archive/detail/restore/emptied_sources.hpp"
#include "shardwell/archive/detail/select.hpp"
#include "shardwell/archive/detail/series_operations.hpp"
#include "shardwell/archive/store.hpp"
#include "shardwell/impl/retention.hpp"
#include "shardwell/impl/root_kinds.hpp"
#include "shardwell/store/detail/copy.hpp"
#include "shardwell/store/detail/gc.hpp"
#include "shardwell/store/detail/scrub.hpp"
#include "shardwell/store/detail/status.hpp"

namespace shardwell {
namespace detail {

/// Gives a Store's base class the puts of its session.
class SessionContents final : public ContentsOwner {
 public:
  explicit SessionContents(std::shared_ptr<Session> session) : session_{std::move(session)} {}

  Contents& contents() override { return session_->puts(); }
  void flush() override { session_->flush(); }
  [[nodiscard]] std::size_t reading_threads() const override { return session_->reading_threads(); }

 private:
  std::shared_ptr<Session> session_;
};

}  // namespace detail

SHARDWELL_INLINE Store::Store(std::shared_ptr<detail::Session> session)
    : ContentStore{std::make_shared<detail::SessionContents>(session)},
      session_{std::move(session)} {}

SHARDWELL_INLINE Store Store::create(const std::string& path, const StoreLayout& layout,
                                     const StoreOptions& options) {
  detail::Session::check(options);
  // All the default codes have the same field.
  detail::BackendSet{options.backends}.check_suits(
      layout.code.empty() ? detail::default_code(detail::kDefaultDevices) : layout.code,
      layout.strong_code);
  std::string password;
  StoreOptions asked = options;
  asked.password = [&] { return password; };
  detail::create_store(detail::absolute_location(path), layout,
                       detail::or_folders(options.open_device),
                       [&] { return password = options.password ? options.password() : ""; });
  return open(path, asked);
}

SHARDWELL_INLINE Store Store::open(const std::string& path, const StoreOptions& options) {
  return Store{std::make_shared<detail::Session>(detail::absolute_location(path), options,
                                                 detail::all_root_kinds())};
}

SHARDWELL_INLINE Store Store::attach(const std::string& path,
                                     const std::vector<std::string>& devices,
                                     const StoreOptions& options) {
  detail::Session::check(options);
  const detail::BackendSet tested{options.backends};  // Throws before anything is written.
  detail::attach_store(detail::absolute_location(path), devices,
                       detail::or_folders(options.open_device));
  return open(path, options);
}

SHARDWELL_INLINE bool Store::encrypted() const { return session_->encrypted(); }

SHARDWELL_INLINE bool Store::locked() const { return session_->locked(); }

SHARDWELL_INLINE BackupReport Store::backup(const std::vector<std::string>& paths,
                                            const BackupOptions& options, Progress* progress) {
  return detail::backup_paths(*session_, paths, options, detail::or_no_progress(progress));
}

SHARDWELL_INLINE BackupReport Store::backup_stream(const StreamReader& read,
                                                   const BackupOptions& options,
                                                   Progress* progress) {
  return detail::backup_stream(*session_, read, "-", "stdin", options,
                               detail::or_no_progress(progress));
}

SHARDWELL_INLINE BackupReport Store::backup_command(const std::vector<std::string>& command,
                                                    const BackupOptions& options,
                                                    Progress* progress) {
  detail::Command running{command};
  return detail::backup_stream(
      *session_, [&](MutableBlock out) { return running.read(out); }, "-",
      detail::base_name(command.front()), options, detail::or_no_progress(progress));
}

SHARDWELL_INLINE BackupPreview Store::preview_backup(const std::vector<std::string>& paths,
                                                     const BackupOptions& options,
                                                     Progress* progress) const {
  return detail::preview_backup(*session_, paths, options, detail::or_no_progress(progress));
}

SHARDWELL_INLINE RestoreReport Store::restore(std::string_view snapshot, const std::string& target,
                                              const RestoreOptions& options,
                                              Progress* progress) const {
  const detail::SnapshotRoot root = detail::select_one(*session_, snapshot);
  std::vector<Problem> emptied = detail::check_emptied_sources(*session_, root, target, options);
  RestoreReport report =
      detail::restore_snapshot(*session_, root, target, options, detail::or_no_progress(progress));
  report.emptied_sources = std::move(emptied);
  return report;
}

SHARDWELL_INLINE std::vector<Snapshot> Store::snapshots(const SnapshotFilter& only) const {
  session_->chunks().begin();
  return detail::filtered(detail::snapshots_with_holds(*session_),
                          [&](const Snapshot& snapshot) { return only.matches(snapshot); });
}

SHARDWELL_INLINE Snapshot Store::snapshot(std::string_view snapshot,
                                          const SnapshotFilter& only) const {
  return detail::select_one(*session_, snapshot, only).info;
}

SHARDWELL_INLINE Cursor<Entry> Store::list(std::string_view snapshot, std::string_view path,
                                           bool recursive) const {
  const detail::SnapshotRoot root = detail::select_one(*session_, snapshot);
  detail::ChunkStore& chunks = session_->chunks();
  detail::TreeCursor cursor{chunks, detail::shown(root, detail::locate(chunks, root, path))};
  return detail::cursor_of(session_,
                           [cursor, recursive]() mutable { return cursor.next(recursive); });
}

SHARDWELL_INLINE void Store::read(std::string_view snapshot, std::string_view path,
                                  const std::function<void(Block)>& sink,
                                  Progress* progress) const {
  const detail::SnapshotRoot root = detail::select_one(*session_, snapshot);
  const detail::Located found = detail::locate(session_->chunks(), root, path);
  detail::read_content(session_->chunks(), detail::content_of(root, found),
                       session_->reading_threads(), detail::or_no_progress(progress), sink);
}

SHARDWELL_INLINE Cursor<Change> Store::diff(std::string_view before, std::string_view after,
                                            std::string_view path) const {
  const std::vector<detail::SnapshotRoot> all = detail::select(*session_, {});
  detail::Differ differ{session_->chunks(), detail::resolve(all, before),
                        detail::resolve(all, after), path};
  return detail::cursor_of(session_, [differ]() mutable { return differ.next(); });
}

SHARDWELL_INLINE Cursor<Match> Store::find(const std::string& pattern,
                                           const std::vector<std::string>& snapshots,
                                           const FindOptions& options) const {
  detail::Finder finder{session_->chunks(), detail::select(*session_, snapshots, options.only),
                        pattern, options};
  return detail::cursor_of(session_, [finder]() mutable { return finder.next(); });
}

SHARDWELL_INLINE std::vector<Snapshot> Store::forget(const std::vector<std::string>& snapshots,
                                                     bool dry_run, const SnapshotFilter& only) {
  if (snapshots.empty()) return {};
  const auto roots = detail::select(*session_, snapshots, only, detail::SharedName::kRefuse);
  if (!dry_run) detail::forget_snapshots(*session_, roots);
  if (encrypted()) session_->pool().refresh();  // Lets the RollbackGuard record the tombstones.
  return detail::snapshot_infos(roots);
}

SHARDWELL_INLINE Snapshot Store::end_series(std::string_view snapshot) {
  const Snapshot member = detail::select_one(*session_, snapshot).info;
  return detail::end_series(*session_, member);
}

SHARDWELL_INLINE CopyReport Store::copy_to(Store& destination,
                                           const std::vector<std::string>& snapshots,
                                           Progress* progress) const {
  return copy_to(destination, snapshots, CopyOptions{}, progress);
}

SHARDWELL_INLINE CopyReport Store::copy_to(Store& destination,
                                           const std::vector<std::string>& snapshots,
                                           const CopyOptions& options, Progress* progress) const {
  session_->require_unlocked();
  if (encrypted() && !destination.encrypted() && !options.decrypt) {
    throw InvalidArgument{session_->folder() + " is encrypted and " +
                          destination.session_->folder() +
                          " is not, so nothing was copied. Make the destination with init "
                          "--encrypt, or copy in the clear with --decrypt"};
  }
  session_->flush();
  const auto chosen = detail::transformed(detail::select(*session_, snapshots, options.only),
                                          &detail::SnapshotRoot::id);
  return detail::StoreCopier{*session_, *destination.session_, detail::or_no_progress(progress)}
      .run(chosen, snapshots.empty() && options.only.empty());
}

SHARDWELL_INLINE GcReport Store::gc(const GcOptions& options, Progress* progress) {
  return detail::collect_garbage(*session_, options, detail::or_no_progress(progress));
}

SHARDWELL_INLINE ScrubReport Store::scrub(const ScrubOptions& options, Progress* progress) {
  return detail::scrub(*session_, options, detail::or_no_progress(progress));
}

SHARDWELL_INLINE Status Store::status() const { return detail::compute_status(*session_); }

SHARDWELL_INLINE std::vector<std::string> Store::warnings() const {
  std::vector<std::string> sentences = detail::device_warnings(session_->pool());
  std::ranges::move(detail::security_warnings(session_->pool()), std::back_inserter(sentences));
  return sentences;
}

}  // namespace shardwell
