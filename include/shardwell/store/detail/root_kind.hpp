#pragma once

// The one interface through which gc, scrub, copy, recode and status reach snapshots, puts, private
// files and volumes. To add a kind of root, implement RootKind and list it in impl/root_kinds.hpp.

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "shardwell/catalog/detail/catalog_state.hpp"
#include "shardwell/catalog/detail/damaged_copies.hpp"
#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/dedup/detail/walk.hpp"
#include "shardwell/store/reports.hpp"
#include "shardwell/store/status.hpp"

namespace shardwell::detail {

class Session;

/// One copy from store to store, as each kind of root sees it.
struct CopyJob {
  Session* from;
  Session* to;
  Progress* progress;
  std::shared_ptr<const CatalogState> source;  ///< The catalog of `from` when the copy began.
  bool everything = false;                     ///< If not, only some snapshots were asked for.
  std::vector<Root> roots{};                   ///< Those that are copied as they are.
  CopyReport report{};
  std::vector<std::string> damaged{};   ///< A line for each thing that could not be read.
  std::vector<std::string> diverged{};  ///< A line for each that has other changes in `to`.
};

/// The description of a root that has no other name.
inline std::string describe_by_id(const Root& root) { return "root " + root.id.hex(); }

/// What the store must know of one kind of root.
///
/// A root's body is a node, and the first byte of its payload says its kind. Keeping a root's
/// chunks alive, checking them and copying them takes only the lists in its nodes, so every method
/// but `owns` has a default. An implementation has no state. A method that gets a root may throw
/// FormatError if its body is malformed.
class RootKind : public Interface {
 public:
  /// Whether a root with this body is of this kind.
  [[nodiscard]] virtual bool owns(const Node& body) const = 0;

  /// Names a root for a message, as in "the put named 3f9a...".
  [[nodiscard]] virtual std::string describe(const Root& root) const {
    return describe_by_id(root);
  }

  /// status: adds what the store has of this kind.
  virtual void add_to_status(Session& /*session*/, const CatalogState& /*state*/,
                             Status& /*status*/) const {}

  /// copy: counts a root that has just been published in the destination.
  virtual void count_copy(const Root& /*root*/, CopyReport& /*report*/) const {}

  /// copy: whether a root is complete in itself, and so can be copied as it is.
  [[nodiscard]] virtual bool is_self_contained() const { return true; }

  /// copy: whether users know these roots as things of their own, so that a report counts them.
  [[nodiscard]] virtual bool is_user_visible() const { return true; }

  /// copy: does whatever else this kind needs, once the self-contained roots have been copied.
  virtual void finish_copy(CopyJob& /*job*/) const {}

  /// gc: lets go of what has outlived its time, before gc finds what is live.
  virtual void expire(Session& /*session*/, GcReport& /*report*/) const {}

  /// gc, after a purge: removes from the STORE folder's cache what it says of chunks that are gone.
  virtual void purge_cache(Session& /*session*/) const {}

  /// Whether this kind may have data in journals, which recode and rebalance do not reach.
  [[nodiscard]] virtual bool has_journals(const CatalogState& /*state*/) const { return false; }

  /// recode, rebalance and retiring a device: moves the data in journals into arenas.
  virtual void pack_journals(Session& /*session*/) const {}

  /// scrub: adds a broken root to whichever list of `report` is for its kind alone.
  virtual void count_broken(const Root& /*root*/, ScrubReport& /*report*/) const {}

  /// scrub: the files and folders that are lost under a broken root, which `walk` has visited.
  /// Their `snapshots` are left empty.
  [[nodiscard]] virtual std::vector<Loss> find_losses(ChunkStore& /*chunks*/, const Root& /*root*/,
                                                      Walk& /*walk*/) const {
    return {};
  }

  /// What a repair knows of a root whose writer never confirmed it.
  struct Unconfirmed {
    bool is_whole;       ///< All its chunks are there.
    bool was_confirmed;  ///< It did have a confirmation, which is lost.
  };

  /// repair: whether confirming the root, and so making it live, would do no harm.
  [[nodiscard]] virtual bool may_confirm(const CatalogState& /*state*/, const Root& /*root*/,
                                         Unconfirmed /*known*/) const {
    return true;
  }

  /// repair: the roots of this kind that can be proved from the damaged copies of a lost record.
  [[nodiscard]] virtual std::vector<Root> salvage_roots(ChunkStore& /*chunks*/,
                                                        const DamagedCopies& /*record*/,
                                                        Progress& /*progress*/) const {
    return {};
  }

  /// repair: gives a root to the chunks that lost theirs. Returns all roots that were made so.
  [[nodiscard]] virtual std::set<RootId> adopt_orphans(Session& /*session*/,
                                                       ChunkWriter& /*writer*/,
                                                       Progress& /*progress*/) const {
    return {};
  }
};

/// The kinds of root that a store knows.
class RootKinds : public std::vector<std::shared_ptr<const RootKind>> {
 public:
  using vector::vector;

  /// Null for a kind that only a later release knows. Throws FormatError if the body is no node.
  [[nodiscard]] const RootKind* find(const Root& root) const {
    const Node body = Node::decode(root.body);
    for (const auto& kind : *this) {
      if (kind->owns(body)) return kind.get();
    }
    return nullptr;
  }

  /// Names any root for a message, even a malformed one.
  [[nodiscard]] std::string describe(const Root& root) const {
    try {
      const RootKind* kind = find(root);
      return kind != nullptr ? kind->describe(root) : describe_by_id(root);
    } catch (const FormatError& error) {
      return describe_by_id(root) + ": " + error.what();
    }
  }
};

}  // namespace shardwell::detail
