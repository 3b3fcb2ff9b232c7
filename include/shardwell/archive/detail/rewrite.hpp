#pragma once

// A rewrite from start to end. It plans every snapshot before it writes anything. It then publishes
// the new snapshots, then the note that makes the next gc a purge, and last the tombstones of the
// old ones, so that each snapshot exists in some form at every moment.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/rewrite/edit_planner.hpp"
#include "shardwell/archive/detail/select.hpp"
#include "shardwell/archive/detail/shrinkage.hpp"
#include "shardwell/archive/rewrite_options.hpp"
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
    if (!options_->dry_run && !jobs_.empty()) carry_out();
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
    EditPlanner planner{*store_, *snapshots.front(), excludes_, *progress_};
    for (const SnapshotRoot* root : snapshots) plan(planner, *root);
    for (std::size_t line = 0; line < lines_.size(); ++line) {
      if (planner.has_matched(line)) matched_.insert(line);
      lines_[line].origins |= planner.lines()[line].origins;
      if (!lines_[line].is_ambiguous()) continue;
      throw InvalidArgument{"the pattern '" + lines_[line].text +
                            "' matches both from the top of a source and from a folder above one, "
                            "so nothing was changed. Give a path that has only one meaning, start "
                            "it with **/ to mean all, or rewrite one series at a time"};
    }
    kept_.insert(planner.kept().begin(), planner.kept().end());
  }

  void plan(EditPlanner& planner, const SnapshotRoot& root) {
    const auto edit = try_value<Unrecoverable>([&] { return planner.plan(root); });
    if (!edit) return damaged_.push_back(&root);
    // A pattern such as "$UNSET/*" is more likely a slip than a wish for empty snapshots.
    const bool is_emptied = *edit && (*edit)->total.files >= root.info.files && has_catch_all();
    const auto match = planner.match_of_all(root);
    if (match || is_emptied) {
      report_.problems.push_back(
          {root.top.name, "a pattern matches " + match.value_or("every file") + ", and so all of " +
                              root.describe() +
                              ". That was kept: to remove it, forget it and run gc --purge"});
    }
    if (!*edit || is_emptied) return;
    jobs_.push_back({&root, *edit, root});
    jobs_.back().after.info.id.clear();
    discount(jobs_.back().after, **edit);
    (*edit)->list_once(root.top.name, [&](const std::string& path, const FolderEdit::Removed& one) {
      paths_.insert(path);
      contents_.try_emplace({one.size.size_bytes, one.content.id}, one.content);
    });
  }

  /// Whether some pattern matches every name in a folder.
  [[nodiscard]] bool has_catch_all() const {
    return std::ranges::any_of(lines_, [](const Excludes::Line& line) {
      const auto pattern = Pattern::parse(line.text);
      return pattern && !pattern->negated &&
             pattern->parts.back().find_first_not_of('*') == std::string::npos;
    });
  }

  void carry_out() {
    const Buffer note = make_note().encode();
    const auto before = session_->catalog().state();
    publish_snapshots();
    publish_notes(session_->pool(), *store_, {note});
    const auto state = session_->catalog().state();
    warn_of_rivals(*before, *state);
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

  /// Of two rewrites of one snapshot, the second to publish sees what the other has made of it.
  void warn_of_rivals(const CatalogState& before, const CatalogState& after) {
    for (const SnapshotRoot& root : list_snapshots(after)) {
      if (before.catalog.live_roots_by_id().contains(root.id) || made_.contains(root.id)) continue;
      for (const Job& job : jobs_) {
        const Snapshot& own = job.after.info;
        if (taken_at(own) != taken_at(root.info) || series_key(own) != series_key(root.info))
          continue;
        report_.problems.push_back(
            {root.top.name, "another rewrite has changed " + job.before->describe() +
                                " too, so it is there twice. Run one with the patterns of both"});
      }
    }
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
    for (const auto& [order, content] : contents_) {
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

  /// Publishes each different new snapshot once, unless the store has it. It may have after a
  /// rewrite that was interrupted, or after two at once.
  void publish_missing(ChunkWriter& writer) {
    const auto state = session_->catalog().state();
    std::map<std::string, RootId> ids;  // By body.
    for (const Root* root : state->catalog.live_roots()) {
      if (Node::decode(root->body).is(kSnapshotNode)) ids.emplace(as_text(root->body), root->id);
    }
    std::vector<Buffer> missing;
    for (const Job& job : jobs_) {
      Buffer body = job.after.encode();
      if (ids.emplace(as_text(body), RootId{}).second) missing.push_back(std::move(body));
    }
    if (!missing.empty()) {
      const std::vector<RootId> made = publish(session_->pool(), writer, missing, *progress_);
      for (std::size_t i = 0; i < made.size(); ++i) ids[std::string{as_text(missing[i])}] = made[i];
    }
    for (Job& job : jobs_) {
      job.after.id = ids.at(std::string{as_text(job.after.encode())});
      job.after.info.id = job.after.id.hex();
      made_.insert(job.after.id);
    }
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
    report_.removed.assign(paths_.begin(), paths_.end());
    for (const auto& [match, source] : kept_) {
      report_.problems.push_back(
          {source,
           "a pattern matches " + match + ", but " + source +
               " was named for backup, and was kept. To remove such a path, give it whole"});
    }
    for (std::size_t line = 0; line < lines_.size(); ++line) {
      const std::string& text = lines_[line].text;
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
  std::vector<Excludes::Line> lines_ = excludes_.lines();  // With their matches in all snapshots.
  std::set<std::size_t> matched_;  // The lines of `excludes_` that have matched in any snapshot.
  std::map<std::string, std::string> kept_;  // See EditPlanner::kept.
  std::set<std::string> paths_;              // Of the entries that are removed.
  std::map<std::pair<std::uint64_t, ChunkId>, Extent> contents_;  // Theirs, by size and name.
  std::set<RootId> made_;
  std::vector<Job> jobs_;
  std::vector<const SnapshotRoot*> damaged_;
  RewriteReport report_;
};

}  // namespace shardwell::detail
