#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/snapshots.hpp"
#include "shardwell/sharing/detail/record.hpp"
#include "shardwell/store/detail/session.hpp"
#include "shardwell/store/detail/status.hpp"
#include "shardwell/store/detail/supply.hpp"
#include "shardwell/volume/detail/copy.hpp"

namespace shardwell::detail {

/// Those of `roots` that `destination` lacks. A root is the same in two stores if its body is,
/// whatever its ids, and content that was put twice is wanted twice.
inline std::vector<Root> roots_lacking(const std::vector<Root>& roots,
                                       const PoolState& destination) {
  std::multiset<std::string> present;
  for (const Root* root : destination.catalog.live_roots()) present.emplace(as_text(root->body));
  std::vector<Root> lacking;
  for (const Root& root : roots) {
    if (!present.extract(std::string{as_text(root.body)})) lacking.push_back(root);
  }
  return lacking;
}

/// One copy from store to store. What cannot be copied does not stop the rest.
class Copy {
 public:
  Copy(Session& from, Session& to, Progress& progress)
      : from_{&from}, to_{&to}, progress_{&progress} {}

  /// With `everything`, it also copies all that is no snapshot.
  CopyReport run(const std::vector<SnapshotRoot>& snapshots, bool everything) {
    const auto state = from_->pool().state();
    const std::vector<Root> roots = pick_roots(*state, snapshots, everything);
    retry_on_gc_conflict([&] { copy_roots(roots); });
    for (const std::string& name : volume_names(*state)) {
      if (everything) {
        copy_volume(name);
      } else {
        report_.volumes_left_out.push_back(name);
      }
    }
    const auto hidden = failure_of([&] { state->catalog.require_nothing_hidden("what"); });
    if (everything && hidden) damaged_.push_back(*hidden);
    if (damaged_.empty() && diverged_.empty()) return std::move(report_);
    const std::string message =
        "everything was copied except for:" + lines(damaged_) + lines(diverged_);
    if (damaged_.empty()) throw Conflict{message};
    throw Unrecoverable{message + describe_missing(from_->pool().state()->members) +
                        "\nscrub names the files that are lost"};
  }

 private:
  static constexpr std::size_t kMostLines = 100;

  static std::string lines(const std::vector<std::string>& items) {
    std::string text;
    for (std::size_t i = 0; i < std::min(items.size(), kMostLines); ++i) text += "\n" + items[i];
    if (items.size() > kMostLines)
      text += "\nand " + std::to_string(items.size() - kMostLines) + " more";
    return text;
  }

  /// The bodies are taken as they are, with whatever fields they have.
  static std::vector<Root> pick_roots(const PoolState& state,
                                      const std::vector<SnapshotRoot>& snapshots, bool everything) {
    std::map<RootId, const Root*> live;
    for (const Root* root : state.catalog.live_roots()) live[root->id] = root;
    std::vector<Root> roots;
    for (const SnapshotRoot& snapshot : snapshots) {
      if (const auto found = live.find(snapshot.id); found != live.end())
        roots.push_back(*found->second);
    }
    for (const Root* root : state.catalog.live_roots()) {
      if (everything && !SnapshotRoot::of(*root) && !is_of_a_volume(*root)) roots.push_back(*root);
    }
    return roots;
  }

  static bool is_put(const Root& root) { return Put::of(root) || PrivateRoot::of(root.body); }

  static std::size_t count_shown(const std::vector<Root>& roots) {
    return static_cast<std::size_t>(std::ranges::count_if(
        roots, [](const Root& root) { return SnapshotRoot::of(root) || is_put(root); }));
  }

  void copy_roots(const std::vector<Root>& roots) {
    to_->chunks().begin();
    const auto state = to_->pool().state();
    // Under other names, it shows only after the copying whether a root is there already.
    const bool is_renamed = !names_agree(from_->chunks(), to_->chunks());
    const std::vector<Root> wanted = is_renamed ? roots : roots_lacking(roots, *state);
    report_.skipped = count_shown(roots);
    if (wanted.empty()) return drop_replaced_shares(roots);
    ChunkWriter writer{to_->chunks(), {.threads = to_->threads()}};
    const Supplied bodies =
        supply(from_->chunks(), wanted, writer, to_->cache_folder(), *progress_);
    std::vector<Root> whole;
    damaged_.clear();
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (const auto& body = bodies[i]) {
        whole.push_back({wanted[i].id, *body});
      } else {
        damaged_.push_back(describe_root(wanted[i]) + ", some of whose chunks cannot be read");
      }
    }
    publish_roots(writer, is_renamed ? roots_lacking(whole, *state) : whole);
    if (damaged_.empty()) drop_replaced_shares(roots);
  }

  /// A private file gets a new root when its readers change. Its old one in the destination would
  /// still let in a reader who has been revoked.
  void drop_replaced_shares(const std::vector<Root>& copied) {
    std::map<PrivateId, std::set<std::string>> current;
    const auto payload_of = [](const Root& root) {
      return std::string{as_text(Node::decode(root.body).payload)};
    };
    for (const Root& root : copied) {
      if (const auto file = PrivateRoot::of(root.body)) current[file->id].insert(payload_of(root));
    }
    const auto state = to_->pool().state();
    std::vector<RootId> replaced;
    for (const Root* root : state->catalog.live_roots()) {
      const auto file = PrivateRoot::of(root->body);
      if (file && current.contains(file->id) && !current[file->id].contains(payload_of(*root)))
        replaced.push_back(root->id);
    }
    if (!replaced.empty()) tombstone(to_->pool(), replaced);
  }

  void publish_roots(ChunkWriter& writer, const std::vector<Root>& roots) {
    if (roots.empty()) return;
    std::vector<Buffer> bodies(roots.size());
    std::ranges::transform(roots, bodies.begin(), &Root::body);
    const std::vector<RootId> ids = publish(writer, bodies, *progress_);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (const auto snapshot = SnapshotRoot::of({ids[i], bodies[i]}))
        report_.copied.push_back(snapshot->info);
      if (is_put(roots[i])) ++report_.puts;
    }
    report_.skipped -= count_shown(roots);
    report_.new_bytes += writer.totals().new_bytes;
    report_.stored_bytes += writer.totals().device_bytes;
  }

  void copy_volume(const std::string& name) {
    try {
      VolumeCopy{*from_, *to_, name, report_, *progress_}.run();
    } catch (const Diverged& error) {
      diverged_.emplace_back(error.what());
    } catch (const Unrecoverable& error) {
      damaged_.push_back("volume " + name + ": " + error.what());
    }
  }

  Session* from_;
  Session* to_;
  Progress* progress_;
  CopyReport report_;
  std::vector<std::string> damaged_;
  std::vector<std::string> diverged_;
};

}  // namespace shardwell::detail
