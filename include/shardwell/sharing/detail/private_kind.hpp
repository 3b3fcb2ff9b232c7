#pragma once

// What status, copy and repair do with the roots of private files.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "shardwell/sharing/detail/private_root.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// Private files as a kind of root. None of this needs a user's key.
class PrivateKind final : public RootKind {
 public:
  [[nodiscard]] bool owns(const Node& body) const override { return body.is(kPrivateNode); }

  [[nodiscard]] std::string describe(const Root& root) const override {
    const auto file = PrivateRoot::of(root.body);
    return file ? "the private file " + file->id.hex() : describe_by_id(root);
  }

  void add_to_status(Session& /*session*/, const CatalogState& state,
                     Status& status) const override {
    status.private_files = roots_by_file(state.catalog.live_roots()).size();
  }

  void count_copy(const Root& /*root*/, CopyReport& report) const override { ++report.puts; }

  /// A private file gets a new root when its readers change. This removes its older roots from the
  /// destination, since they would still give access to a reader who has been revoked.
  void finish_copy(CopyJob& job) const override {
    if (!job.damaged.empty()) return;
    std::map<PrivateId, std::set<std::string>> current;
    const auto payload_of = [](const Root& root) {
      return std::string{as_text(Node::decode(root.body).payload)};
    };
    for (const Root& root : job.roots) {
      if (const auto file = PrivateRoot::of(root.body)) current[file->id].insert(payload_of(root));
    }
    const auto state = job.to->catalog().state();
    std::vector<RootId> replaced;
    for (const Root* root : state->catalog.live_roots()) {
      const auto file = PrivateRoot::of(root->body);
      if (file && current.contains(file->id) && !current[file->id].contains(payload_of(*root)))
        replaced.push_back(root->id);
    }
    if (!replaced.empty()) job.to->catalog().tombstone(replaced);
  }

  /// The root of an interrupted share is not confirmed while the file has a live root. It could
  /// give the file readers whom its owner cannot see or revoke.
  [[nodiscard]] bool may_confirm(const CatalogState& state, const Root& root,
                                 Unconfirmed known) const override {
    const auto file = PrivateRoot::of(root.body);
    return known.was_confirmed || !file ||
           !roots_by_file(state.catalog.live_roots()).contains(file->id);
  }
};

}  // namespace shardwell::detail
