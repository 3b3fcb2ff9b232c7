#pragma once

// A rewrite from start to end. It plans every snapshot before it writes anything. It then publishes
// the new snapshots, then the note that makes the next gc a purge, and last the tombstones of the
// old ones, so that each snapshot exists in some form at every moment.

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/rewrite/edit_planner.hpp"
#include "shardwell/archive/detail/select.hpp"
#include "shardwell/archive/rewrite.hpp"
#include "shardwell/store/detail/copy.hpp"
#include "shardwell/store/detail/purge_note.hpp"

namespace shardwell::detail {

/// One attempt at a rewrite. The caller keeps the arguments alive.
class Rewriter {
 public:
  Rewriter(Session& session, const RewriteOptions& options, Progress& progress)
      : session_{&session}, options_{&options}, progress_{&progress} {}

  /// Throws GcConflict if it must be repeated.
  RewriteReport run() {
    if (excludes_.empty()) throw InvalidArgument{"no pattern says what to remove"};
    const std::vector<SnapshotRoot> chosen = select(*session_, options_->snapshots, options_->only);
    // A snapshot that damage hides would keep what is removed from the others.
    session_->catalog().state()->catalog.require_readable();
    std::map<std::pair<std::string, std::vector<std::string>>, std::vector<const SnapshotRoot*>>
        alike;
    for (const SnapshotRoot& root : chosen)
      alike[{root.top.name, root.info.paths}].push_back(&root);
    for (const auto& [paths, snapshots] : alike) plan(snapshots);
    report_.unchanged = chosen.size() - jobs_.size() - damaged_.size();
    if (!options_->dry_run) carry_out();
    if (!damaged_.empty()) session_->pool().refresh();
    std::erase_if(damaged_, [&](const SnapshotRoot* root) { return was_forgotten(*root); });
    if (!damaged_.empty()) throw damage_error();
    return std::move(finish_report());
  }

 private:
  /// One snapshot that changes.
  struct Job {
    const SnapshotRoot* before;
    std::shared_ptr<FolderEdit> edit;
    SnapshotRoot after;
  };

  /// A snapshot that has been forgotten since this began may lack chunks, and that is no damage.
  [[nodiscard]] bool was_forgotten(const SnapshotRoot& root) const {
    return session_->catalog().state()->catalog.was_removed(root.id);
  }

  /// Plans snapshots that have the same paths.
  void plan(const std::vector<const SnapshotRoot*>& snapshots) {
    EditPlanner planner{*store_, *snapshots.front(), excludes_, removals_, *progress_};
    for (const SnapshotRoot* root : snapshots) {
      if (planner.matches_all_of(*root)) {
        report_.problems.push_back(
            {root->top.name, "a pattern matches all of " + root->describe() +
                                 ", which was kept. To remove it, forget it by that id"});
      }
      const auto edit = try_value<Unrecoverable>([&] { return planner.plan(*root); });
      if (!edit) damaged_.push_back(root);
      if (!edit || !*edit) continue;
      jobs_.push_back({root, *edit, *root});
      jobs_.back().after.info.id.clear();
      discount(jobs_.back().after, **edit);
    }
    for (std::size_t line = 0; line < planner.lines().size(); ++line) {
      if (planner.has_matched(line)) matched_.insert(line);
      if (!planner.lines()[line].is_ambiguous()) continue;
      throw InvalidArgument{"the pattern '" + planner.lines()[line].text +
                            "' may start at a source or at a folder above it, so nothing was "
                            "changed. Write it as an absolute path, or start it with **/"};
    }
  }

  void carry_out() {
    if (jobs_.empty() && removals_.contents.empty()) return;
    const Buffer note = make_note().encode();
    if (!jobs_.empty()) publish_snapshots();
    publish_notes(session_->pool(), *store_, {note});
    const auto state = session_->catalog().state();
    WriteOff salvaged;
    for (const Job& job : jobs_) {
      if (state->catalog.write_offs().found.contains(job.before->id))
        salvaged.found.insert(job.after.id);
    }
    // A lost-and-found snapshot is known by its id, and retention must go on holding it.
    if (!salvaged.found.empty()) session_->catalog().publish(salvaged.encode());
    const auto old = transformed(jobs_, [](const Job& job) { return job.before->id; });
    if (!old.empty()) session_->catalog().tombstone(old);
    session_->pool().refresh();  // Lets the RollbackGuard record the tombstones.
  }

  /// Lists the chunks of the smallest paths first, so that a huge folder does not crowd a key out.
  PurgeNote make_note() {
    PurgeNote note{{}, now()};
    const auto list = [&](const ChunkLocation& place) {
      if (note.chunks.size() == PurgeNote::kMostChunks) return false;
      if (place.summary->kind() == ChunkKind::kData) note.chunks.insert(place.chunk().id);
      return true;
    };
    Walk walk{*store_, *progress_, list, Walk::no_bases};
    for (const auto& [order, content] : removals_.contents) {
      NodeWriter top{kListNode};
      top.extent(content);
      walk.visit_root({{}, top.node().encode()});
    }
    return note;
  }

  /// Publishes the new snapshots, and sets their ids. Drops the jobs whose snapshots lack chunks.
  void publish_snapshots() {
    // This may be what makes room in a full store, so it may use the reserve, as gc does.
    ChunkWriter writer{*store_,
                       {.threads = session_->threads(),
                        .allow_unprotected = options_->allow_unprotected,
                        .reserve = Reserve::kUse}};
    std::vector<Root> roots;
    for (Job& job : jobs_) {
      progress_->advance();
      try {
        job.after.top.content = job.edit->apply(writer, job.before->top.content);
      } catch (const Unrecoverable&) {
        if (was_forgotten(*job.before)) throw GcConflict{};
        throw;
      }
      roots.push_back({{}, job.after.encode()});
    }
    writer.flush(*progress_);
    // The writer must rely on all that the new snapshots keep, in case the old ones are forgotten.
    const CopiedBodies whole = copy_chunks_verbatim(*store_, roots, writer, *progress_);
    std::vector<Job> left;
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      if (whole[i]) {
        left.push_back(std::move(jobs_[i]));
      } else {
        damaged_.push_back(jobs_[i].before);
      }
    }
    jobs_ = std::move(left);
    publish_missing(writer);
  }

  /// Publishes the new snapshots, but for those that an interrupted rewrite has already.
  void publish_missing(ChunkWriter& writer) {
    const auto state = session_->catalog().state();
    std::multimap<std::string_view, RootId> present;
    for (const Root* root : state->catalog.live_roots())
      present.emplace(as_text(root->body), root->id);
    std::vector<Job*> missing;
    for (Job& job : jobs_) {
      const Buffer body = job.after.encode();
      if (const auto found = present.extract(as_text(body))) {
        job.after.id = found.mapped();
      } else {
        missing.push_back(&job);
      }
    }
    if (!missing.empty()) {
      const auto bodies = transformed(missing, [](const Job* job) { return job->after.encode(); });
      const std::vector<RootId> ids = publish(session_->pool(), writer, bodies, *progress_);
      for (std::size_t i = 0; i < ids.size(); ++i) missing[i]->after.id = ids[i];
    }
    for (Job& job : jobs_) job.after.info.id = job.after.id.hex();
  }

  [[nodiscard]] Unrecoverable damage_error() const {
    std::string message = options_->dry_run ? "these" : "the others were rewritten, but these";
    message += " cannot be read whole, so they stay as they are:";
    for (const SnapshotRoot* root : damaged_) message += "\n" + root->describe();
    return Unrecoverable{message + store_->arenas().describe_offline() +
                         "\nscrub names the files that are lost. Exclude those too, or forget "
                         "the snapshots"};
  }

  RewriteReport& finish_report() {
    for (const Job& job : jobs_) {
      report_.rewritten.push_back(
          {job.after.info, job.before->info.id, job.edit->total.files, job.edit->total.size_bytes});
    }
    std::ranges::stable_sort(report_.rewritten, {}, &Snapshot::time);
    report_.removed.assign(removals_.paths.begin(), removals_.paths.end());
    for (const std::string& path : removals_.unclear) {
      report_.problems.push_back(
          {path, path + " matches a pattern, and was kept since it was named for backup. To "
                        "remove it, give its whole path"});
    }
    for (std::size_t line = 0; line < excludes_.lines().size(); ++line) {
      const std::string& text = excludes_.lines()[line].text;
      const auto pattern = Pattern::parse(text);
      if (matched_.contains(line) || !pattern || pattern->negated) continue;
      const std::string mistake = mistake_in(text);
      report_.problems.push_back({text, "the pattern '" + text + "' matched nothing" +
                                            (mistake.empty() ? "" : ": " + mistake)});
    }
    return report_;
  }

  Session* session_;
  ChunkStore* store_ = &session_->chunks();
  const RewriteOptions* options_;
  Progress* progress_;
  Excludes excludes_{options_->exclude};
  Removals removals_;
  std::set<std::size_t> matched_;  // The lines of `excludes_` that have matched in any snapshot.
  std::vector<Job> jobs_;
  std::vector<const SnapshotRoot*> damaged_;
  RewriteReport report_;
};

}  // namespace shardwell::detail
