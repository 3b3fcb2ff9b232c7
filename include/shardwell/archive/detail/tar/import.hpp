#pragma once

// Takes a snapshot of the tree in a tar stream. File data is stored as it arrives. Folders are
// stored at the end, since any member may still change any of them.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/backup.hpp"
#include "shardwell/archive/detail/tar/member_tree.hpp"
#include "shardwell/archive/detail/tar/origin.hpp"
#include "shardwell/archive/detail/tar/reader.hpp"

namespace shardwell::detail::tar {

/// Stores members as the tree that a backup of their origin would give.
class Import : Pinned {
 public:
  /// `previous` is the top of an earlier snapshot of the series, whose files are likely bases for
  /// deltas. The caller keeps the other arguments alive.
  Import(ChunkWriter& writer, Origin& origin, BackupReport& report, TreeEntry previous)
      : origin_{&origin}, report_{&report}, previous_{std::move(previous)}, ingest_{writer} {}

  /// Adds the member that `reader` has just returned, and reads its data.
  void add(const Member& member, Reader& reader) {
    const std::string name = clean_name(member);
    const std::shared_ptr<Inode> inode = tree_.add(member, name);
    origin_->admit(member, name);
    if (!member.hard_link.empty() || member.metadata.type != FileType::kFile) return;
    if (member.size_bytes == 0) return;
    const std::string place = join_path(origin_->bases().front(), name);
    if (origin_->is_left_out(place, false)) {
      inode->skipped_as = name;
      return;
    }
    if (member.size_bytes >= kLeastFollowedBytes) ingest_.follow(previous_content(place));
    const auto write = [this](Block bytes) {
      ingest_.write(bytes);
      report_->read_bytes += bytes.size();
    };
    reader.read_content(member, [this](std::uint64_t size) { ingest_.hole(size); }, write);
    ingest_.end([inode](const Extent& content) { inode->content = content; });
  }

  /// Stores the folders, and returns the top, which has no name yet.
  TreeEntry finish(Progress& progress) {
    if (tree_.empty()) refuse_stream("the tar stream has no members");
    ingest_.drain();
    Branch& top = choose_base();
    if (!keep(top, origin_->top()))
      throw InvalidArgument{origin_->top() + " is a hard link to a member that is excluded"};
    TreeEntry entry = store(top, "", progress);
    for (const std::string& path : origin_->paths()) {
      if (coverage.sources.try_emplace(relative_to(path, origin_->top())).second)
        report_->problems.push_back({path, "the tar stream has nothing at " + path});
    }
    return entry;
  }

  Coverage coverage;

 private:
  /// For a smaller file, looking up its previous version takes longer than storing it.
  static constexpr std::uint64_t kLeastFollowedBytes = std::uint64_t{32} << 10U;

  /// The content that the previous snapshot has at `place`. It is empty if there is none to read.
  Extent previous_content(const std::string& place) {
    if (!is_within(place, origin_->top())) return {};
    std::optional<TreeEntry> entry = previous_;
    const auto failure = failure_of([&] {
      for (const std::string& part : split_path(relative_to(place, origin_->top()))) {
        entry = entry && entry->is_folder()
                    ? find_entry(ingest_.writer().store(), entry->content, part)
                    : std::nullopt;
      }
    });
    return failure || !entry || entry->is_folder() ? Extent{} : entry->content;
  }

  /// Settles on the likeliest base from which the stream has the snapshot's top, and returns that.
  Branch& choose_base() {
    for (const std::string& base : origin_->bases()) {
      base_ = base;
      if (Branch* top = tree_.find(relative_to(origin_->top(), base))) return *top;
    }
    throw InvalidArgument{"the tar stream has nothing at " + origin_->top() +
                          ". No snapshot was made"};
  }

  /// Drops what is excluded below `branch`, and counts the names of each inode that stays. Returns
  /// whether the branch itself stays.
  bool keep(Branch& branch, const std::string& place) {
    if (origin_->is_left_out(place, branch.is_folder())) return false;
    if (branch.inode && !branch.inode->skipped_as.empty()) {
      note_skipped(*branch.inode, place);
      return false;
    }
    if (branch.inode) ++branch.inode->names;
    std::erase_if(branch.children, [&](const auto& child) {
      return !keep(*child.second, join_path(place, child.first));
    });
    return true;
  }

  /// The file at `place` belongs in the snapshot, but its data has gone by unread.
  void note_skipped(const Inode& inode, const std::string& place) {
    if (!origin_->is_left_out(join_path(base_, inode.skipped_as), false)) {
      throw InvalidArgument{"the tar member '" + inode.skipped_as +
                            "' was excluded by mistake, before it was clear where the names start. "
                            "No snapshot was made. Run it again with --relative-to " +
                            base_};
    }
    const std::string path = relative_to(place, origin_->top());
    report_->problems.push_back({path, path + " was left out: it is a hard link to '" +
                                           inode.skipped_as +
                                           "', which has its data and is excluded"});
    coverage.add_unread(path);
  }

  /// Stores `branch`, which is at `path` from the top of the snapshot.
  TreeEntry store(const Branch& branch, const std::string& path, Progress& progress) {
    progress.advance();
    const SourceSize before{report_->files, report_->size_bytes};
    TreeEntry entry = describe(branch, path);
    if (entry.is_folder()) {
      FolderBuilder folder{ingest_.writer()};
      for (const auto& [name, child] : branch.children)
        folder.add(store(*child, join_path(path, name), progress));
      entry.content = folder.finish();
    } else {
      ++report_->files;
      report_->size_bytes += entry.content.size;
    }
    if (std::ranges::binary_search(origin_->paths(), join_path(origin_->top(), path))) {
      coverage.sources[path] = {report_->files - before.files,
                                report_->size_bytes - before.size_bytes};
    }
    return entry;
  }

  [[nodiscard]] TreeEntry describe(const Branch& branch, const std::string& path) const {
    if (!branch.inode) {
      // By this mode and time, RestoreSelection::is_implied knows the folder.
      Metadata implied = own_metadata(FileType::kFolder, 0755);
      implied.modified = report_->time;
      return {base_name(path), std::move(implied), {}};
    }
    Inode& inode = *branch.inode;
    if (inode.names > 1 && inode.metadata.link_group == 0)
      inode.metadata.link_group = link_group_of(path);
    return {base_name(path), inode.metadata, inode.content};
  }

  Origin* origin_;
  BackupReport* report_;
  TreeEntry previous_;
  MemberTree tree_;
  std::string base_;
  Ingest ingest_;
};

/// A tar stream, and the path and name that its snapshot has if it is of no known paths.
struct Stream {
  StreamReader read;
  std::string path;
  std::string name;
};

/// The top of the snapshot that comes before `next` in its series, or an empty file.
inline TreeEntry previous_top(Session& session, const Snapshot& next) {
  const std::vector<SnapshotRoot> all = list_snapshots(*session.catalog().state());
  const SnapshotRoot* previous =
      latest_in_series(all, next, [&](const auto& root) { return root.info.time <= next.time; });
  return previous == nullptr ? TreeEntry{} : previous->top;
}

/// `paths` and `base` are as in TarOptions.
inline BackupReport import_stream(Session& session, const Stream& stream,
                                  const std::vector<std::string>& paths, const std::string& base,
                                  const BackupOptions& options, Progress& progress) {
  // A marker may come after the members that it would leave out, when their data is stored already.
  if (options.exclude_caches || !options.exclude_if_present.empty() ||
      options.exclude_larger_than_bytes) {
    throw InvalidArgument{
        "only patterns can exclude the members of a tar stream, not markers or sizes"};
  }
  Origin origin{paths, base, options.exclude};
  BackupReport report =
      paths.empty() ? begin_report(session, options, {stream.path}, stream.name)
                    : begin_report(session, options, origin.paths(), name_for_top(origin.top()));
  ChunkWriter writer{session.chunks(), writer_options(session, options)};
  Import tree{writer, origin, report, previous_top(session, report)};
  Reader reader{stream.read, progress};
  while (const std::optional<Member> member = reader.next()) tree.add(*member, reader);
  TreeEntry top = tree.finish(progress);
  if (!paths.empty()) top.name = origin.top();
  for (const std::vector<Problem>& more : {reader.problems(), origin.warnings()})
    report.problems.insert(report.problems.end(), more.begin(), more.end());
  publish_snapshot(session, writer, report, std::move(top), progress, {}, std::move(tree.coverage));
  return report;
}

}  // namespace shardwell::detail::tar
