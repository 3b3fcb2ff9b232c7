#pragma once

// Keeping one process's History of a volume up to date with what all its writers have done.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/pool/detail/journal.hpp"
#include "shardwell/pool/detail/seen_entries.hpp"
#include "shardwell/store/detail/session.hpp"
#include "shardwell/volume/detail/history.hpp"

namespace shardwell::detail {

/// The volume that was open has been deleted, and a copy of another has taken its name.
class VolumeReplaced : public NotFound {
 public:
  explicit VolumeReplaced(const std::string& name)
      : NotFound{"volume " + name + " was deleted, and a copy has its name now. Open it again"} {}
};

/// A change may or may not have been made: its version was dropped before the writer could look.
class CommitExpired : public Error {
 public:
  explicit CommitExpired(const std::string& name)
      : Error{"this change to volume " + name +
              " was so long under way that the log no longer shows whether it was made"} {}
};

/// Returns the id of a volume's journal. Each generation of a volume has its own.
inline JournalId journal_id(const ChunkPolicy& policy, const std::string& name,
                            std::uint64_t generation) {
  const std::string text = "volume" + (generation == 0 ? "" : std::to_string(generation)) + " ";
  return digest_as<JournalId>(policy.name(as_block(text + name)).bytes);
}

/// Follows a volume's roots in the catalog and its journal, and replays them into a History. It
/// writes no entry or root; Replica does that. Not thread-safe.
class VolumeFollower {
 public:
  /// The caller keeps `session` alive, and has refreshed its pool. The history is empty until the
  /// first `catch_up`.
  VolumeFollower(Session& session, std::string name)
      : name_{std::move(name)},
        store_{&session.chunks()},
        pool_{&session.pool()},
        generation_{best_root(*pool_->state()).generation},
        journal_{*pool_, journal_id(store_->policy(), name_, generation_)},
        guard_{journal_guard(pool_->settings())},
        mark_{guard_.load().marks[journal_.id()]},
        history_{*store_} {}

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] std::uint64_t generation() const noexcept { return generation_; }
  [[nodiscard]] History& history() noexcept { return history_; }
  [[nodiscard]] Journal& journal() noexcept { return journal_; }

  /// The state of the pool at the last `catch_up`.
  [[nodiscard]] const std::shared_ptr<const PoolState>& state() const noexcept { return state_; }

  /// The root whose tree the history starts from.
  [[nodiscard]] const VolumeRoot& root() const noexcept { return root_; }

  /// The size of the records and content that have been committed since that root.
  [[nodiscard]] std::uint64_t journal_bytes() const noexcept { return journal_bytes_; }

  /// The root to be imported, if the entry after the newest version is an ImportEntry.
  [[nodiscard]] const std::optional<VolumeRoot>& pending_import() const noexcept {
    return pending_import_;
  }

  /// Whether the newest version is one that `copy` imported.
  [[nodiscard]] bool is_unchanged_copy() const {
    return root_.copied_from && root_.version == history_.newest();
  }

  /// Ties the ciphertext of a journal entry to this journal and to `version`.
  [[nodiscard]] AssociatedData associated_data(Version version) const {
    return {AssociatedData::Kind::kJournal, journal_.id().bytes, version};
  }

  /// Returns the volume's highest-ranking root in `state`, or a default root if it has none.
  [[nodiscard]] VolumeRoot best_root(const PoolState& state) const {
    return best_volume_roots(state)[name_];
  }

  /// Gives missing devices another try, at most once a second. Call it only between operations.
  void try_missing_devices() {
    if (state_ && state_->any_missing() &&
        std::exchange(retried_seconds_, now().seconds) != now().seconds) {
      pool_->devices().begin();
    }
  }

  /// Reads what other writers have committed and packed. It checks the catalog after it has read
  /// the entries, and starts again if that has changed, since a new term or root can make them
  /// stale. If an entry cannot be read, it tries once more and then stops before that entry. Throws
  /// VolumeReplaced if another generation has taken the name.
  void catch_up(Freshness freshness) {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      if (const auto state = pool_->state(); state != state_) follow_roots(state);
      if (!journal_.extend(*state_)) history_.reset(root_.tree, root_.version);
      read_commits();
      if (is_current(*state_, freshness) && (damage_.empty() || attempt > 0)) return;
      pool_->refresh();
    }
    throw Error{"the store's catalog kept changing. Try again"};
  }

  /// Throws Unrecoverable if `catch_up` stopped at a damaged entry, or if a version that was
  /// acknowledged through this STORE is gone. A new commit would then reuse the number of a version
  /// that may only be hidden.
  void require_intact() {
    if (damage_.empty()) {
      if (has_marked_version()) return;
      mark_ = guard_.load().marks[journal_.id()];  // The user may have accepted it since.
      if (has_marked_version()) return;
      throw Unrecoverable{
          guard_.warning(SeenEntries::describe_gone("volume " + name_, mark_.number))};
    }
    pool_->health().set(HealthLog::Flag::kJournals, true);  // So that status looks into it.
    throw Unrecoverable{"version " + std::to_string(history_.newest() + 1) + " of volume " + name_ +
                        " cannot be read, though earlier ones can: " + damage_ +
                        describe_missing(state_->members)};
  }

  /// Calls `work`, and catches up and calls it again if it throws Unrecoverable. That can happen
  /// without any damage: once another process has packed a newer tree, gc may free the one that
  /// `work` was reading. It gives up after three attempts, unless the root keeps changing.
  void with_retry(const std::function<void()>& work) {
    for (int attempt = 1;; ++attempt) {
      const RootId root = root_.id;
      try {
        if (attempt > 1) {
          pool_->refresh();
          catch_up(Freshness::kEveryDevice);
        }
        return work();
      } catch (const Unrecoverable&) {
        if ((root_.id == root && attempt >= 3) || attempt == kAttempts) throw;
      }
    }
  }

  /// Adds `commit` to the history as the next version.
  void apply(Commit commit) {
    for (auto& [at, value] : commit.records) {
      journal_bytes_ += value.fields.size() + (value.unpacked ? value.unpacked->size() : 0);
      history_.stage(at) = std::move(value);
    }
    history_.advance(history_.newest() + 1);
  }

  /// Records in the STORE folder that `version` is acknowledged, so that its loss can be detected.
  void remember_acknowledged(Version version, const EntryTag& tag) {
    mark_ = {version, tag};
    guard_.remember([&](SeenEntries& seen) { seen.marks[journal_.id()] = mark_; });
  }

 private:
  static constexpr int kAttempts = 64;

  /// Adopts `state`, and restarts the history from its best root if that replaces the current one.
  void follow_roots(const std::shared_ptr<const PoolState>& state) {
    VolumeRoot best = best_root(*state);
    if (best.version != 0 && best.generation != generation_) throw VolumeReplaced{name_};
    // A root with a lower version is normally ignored, because a refresh that races a packer may
    // see the old root's tombstone and miss the new root. The exception is when the current root
    // was withdrawn, as gc can force it to be: the root before it then applies again.
    const bool is_withdrawn = best.version != 0 && state->catalog.was_removed(root_.id);
    if (!state_ || is_withdrawn || (best.version >= root_.version && best.id != root_.id)) {
      state_.reset();
      history_.reset(best.tree, best.version);
      journal_.restart(best.version, history_.line(best.version).tag);
      journal_bytes_ = 0;
      root_ = std::move(best);
    }
    state_ = state;
  }

  /// Applies the journal's new entries. It stops at an import, or at an entry that cannot be read.
  void read_commits() {
    damage_ = journal_.break_reason();
    pending_import_.reset();
    try {
      for (Version version = history_.newest() + 1; version <= journal_.last(); ++version) {
        const Buffer body =
            store_->policy().unseal(journal_.body(*state_, version), associated_data(version));
        pending_import_ = ImportEntry::decode(body);
        if (pending_import_) return;
        Commit commit = Commit::decode(body, version);
        if (commit.parent != history_.line(version - 1).tag)
          throw FormatError{"it does not follow the version before it"};
        if (commit.tag(version) != journal_.tag(version))
          throw FormatError{"its entry in the journal has the tag of another"};
        apply(std::move(commit));
      }
    } catch (const Error& error) {
      damage_ = error.what();
    }
  }

  /// Whether the last version acknowledged through this STORE is in the history, or has expired.
  bool has_marked_version() {
    return mark_.number == 0 || mark_.number < history_.settings().oldest ||
           (mark_.number <= history_.newest() && history_.line(mark_.number).tag == mark_.tag);
  }

  std::string name_;
  ChunkStore* store_;
  Pool* pool_;
  std::uint64_t generation_;
  std::shared_ptr<const PoolState> state_;
  std::int64_t retried_seconds_ = 0;  // When missing devices were last tried.
  VolumeRoot root_;
  Journal journal_;
  RollbackGuard<SeenEntries> guard_;
  SeenEntries::Mark mark_;  // The last version that was acknowledged through this STORE.
  std::uint64_t journal_bytes_ = 0;
  std::string damage_;  // Why the version after the newest cannot be read, if there is one.
  std::optional<VolumeRoot> pending_import_;
  History history_;
};

}  // namespace shardwell::detail
