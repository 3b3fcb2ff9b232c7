#pragma once

// Copying roots, with their chunks, from one store to another.

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/rename.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// For each root, its body with the chunk names of the destination, or nothing if one of its chunks
/// is lost.
using CopiedBodies = std::vector<std::optional<Buffer>>;

/// `copy_chunks` for two stores that give a chunk the same name, so that no node changes.
inline CopiedBodies copy_chunks_verbatim(ChunkStore& from, const std::vector<Root>& roots,
                                         ChunkWriter& writer, Progress& progress) {
  CopiedBodies bodies(roots.size());
  const auto walk_all = [&](const Walk::Visit& visit) {
    Walk walk{from, progress, visit, Walk::no_bases};
    for (std::size_t i = 0; i < roots.size(); ++i)
      bodies[i] = walk.visit_root(roots[i]) ? std::optional{roots[i].body} : std::nullopt;
  };
  bool any_lost = false;
  Transfer transfer{from, writer, progress};
  transfer.tolerate_losses(any_lost);
  walk_all([&](const ChunkLocation& place) {
    if (!writer.holds(place.chunk().id)) transfer.add(place);
    return true;
  });
  transfer.finish();
  // Chunks are read in batches, so it takes a second walk to learn which roots lost some.
  if (any_lost)
    walk_all([&](const ChunkLocation& place) { return writer.holds(place.chunk().id); });
  return bodies;
}

/// Gives `writer`, which writes to the store `to`, every chunk under `roots` that it lacks. If the
/// stores name chunks differently, as with different keys, nodes are rewritten with the new names.
/// The caller publishes the bodies that are returned.
inline CopiedBodies copy_chunks(Session& source, const std::vector<Root>& roots, const Session& to,
                                ChunkWriter& writer, Progress& progress) {
  ChunkStore& from = source.chunks();
  if (names_agree(from, writer.store())) return copy_chunks_verbatim(from, roots, writer, progress);
  const std::string cache_name = source.pool().settings().store.hex() + ".names";
  Renamer renamer{from, writer, join_path(to.cache_folder(), cache_name), progress};
  CopiedBodies bodies = transformed(roots, [&](const Root& root) {
    // One snapshot must have arrived to be the next's base. Small roots share their groups instead.
    constexpr std::uint64_t kLeastSettledBytes = 256 << 10U;
    writer.settle(kLeastSettledBytes);
    return try_value<SourceLost>([&] { return renamer.copy(root); });
  });
  renamer.save();
  return bodies;
}

/// Returns those of `roots` that `destination` lacks. Roots are compared by body, since their ids
/// differ between stores. Equal bodies are counted, so content that was put twice is copied twice.
inline std::vector<Root> roots_lacking(const std::vector<Root>& roots,
                                       const CatalogState& destination) {
  std::multiset<std::string> present;
  for (const Root* root : destination.catalog.live_roots()) present.emplace(as_text(root->body));
  std::vector<Root> lacking;
  for (const Root& root : roots) {
    if (!present.extract(std::string{as_text(root.body)})) lacking.push_back(root);
  }
  return lacking;
}

/// One copy from store to store. A root that cannot be copied does not stop the others. The caller
/// keeps both sessions and `progress` alive.
class StoreCopier {
 public:
  StoreCopier(Session& from, Session& to, Progress& progress)
      : job_{&from, &to, &progress, from.catalog().state()} {}

  /// Copies the roots in `chosen` in that order and then, if `everything` is set, all the others.
  /// Afterwards it throws Unrecoverable if anything was damaged, or else Conflict if anything has
  /// diverged in the destination.
  CopyReport run(const std::vector<RootId>& chosen, bool everything) {
    job_.everything = everything;
    pick_roots(chosen);
    retry_on_gc_conflict([&] { copy_roots(); });
    for (const auto& kind : kinds()) kind->finish_copy(job_);
    const auto hidden = failure_of([&] { job_.source->catalog.require_nothing_hidden("what"); });
    if (everything && hidden) job_.damaged.push_back(*hidden);
    if (job_.damaged.empty() && job_.diverged.empty()) return std::move(job_.report);
    const std::string message =
        "everything was copied except for:" + lines(job_.damaged) + lines(job_.diverged);
    if (job_.damaged.empty()) throw Conflict{message};
    throw Unrecoverable{message + job_.from->chunks().arenas().describe_offline() +
                        "\nscrub names the files that are lost"};
  }

 private:
  static constexpr std::size_t kMostLines = 100;

  /// Formats `items` for an error message, one to a line.
  static std::string lines(const std::vector<std::string>& items) {
    std::string text;
    for (std::size_t i = 0; i < std::min(items.size(), kMostLines); ++i) text += "\n" + items[i];
    if (items.size() > kMostLines)
      text += "\nand " + std::to_string(items.size() - kMostLines) + " more";
    return text;
  }

  [[nodiscard]] const RootKinds& kinds() const { return job_.from->kinds(); }

  /// Fills in `job_.roots`. Bodies are not re-encoded, so fields and kinds from a later release are
  /// preserved.
  void pick_roots(const std::vector<RootId>& chosen) {
    const std::vector<const Root*> live = job_.source->catalog.live_roots();
    std::map<RootId, const Root*> left;
    for (const Root* root : live) left[root->id] = root;
    for (const RootId& id : chosen) {
      if (const auto found = left.extract(id)) job_.roots.push_back(*found.mapped());
    }
    if (!job_.everything) return;
    for (const Root* root : live) {
      const RootKind* kind = kinds().find(*root);
      if (left.contains(root->id) && (kind == nullptr || kind->is_self_contained()))
        job_.roots.push_back(*root);
    }
  }

  [[nodiscard]] std::size_t count_visible(const std::vector<Root>& roots) const {
    return static_cast<std::size_t>(std::ranges::count_if(roots, [&](const Root& root) {
      const RootKind* kind = kinds().find(root);
      return kind != nullptr && kind->is_user_visible();
    }));
  }

  /// Makes one attempt to copy `job_.roots`. Throws GcConflict if it must be repeated.
  void copy_roots() {
    Session& to = *job_.to;
    to.chunks().begin();
    const auto state = to.catalog().state();
    // If the stores name chunks differently, a root's body changes in the copy. Only the new body
    // then shows whether the destination already has that root.
    const bool is_renamed = !names_agree(job_.from->chunks(), to.chunks());
    const std::vector<Root> wanted = is_renamed ? job_.roots : roots_lacking(job_.roots, *state);
    job_.report.skipped = count_visible(job_.roots);
    job_.damaged.clear();
    if (wanted.empty()) return;
    ChunkWriter writer{to.chunks(), {.threads = to.threads()}};
    const CopiedBodies bodies = copy_chunks(*job_.from, wanted, to, writer, *job_.progress);
    std::vector<Root> whole;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (const auto& body = bodies[i]) {
        whole.push_back({wanted[i].id, *body});
      } else {
        job_.damaged.push_back(kinds().describe(wanted[i]) +
                               ", some of whose chunks cannot be read");
      }
    }
    publish_roots(writer, is_renamed ? roots_lacking(whole, *state) : whole);
  }

  void publish_roots(ChunkWriter& writer, const std::vector<Root>& roots) {
    if (roots.empty()) return;
    const std::vector<Buffer> bodies = transformed(roots, &Root::body);
    const std::vector<RootId> ids = publish(job_.to->pool(), writer, bodies, *job_.progress);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const Root copy{ids[i], bodies[i]};
      if (const RootKind* kind = kinds().find(copy)) kind->count_copy(copy, job_.report);
    }
    job_.report.skipped -= count_visible(roots);
    job_.report.new_bytes += writer.totals().new_bytes;
    job_.report.stored_bytes += writer.totals().device_bytes;
  }

  CopyJob job_;
};

}  // namespace shardwell::detail
