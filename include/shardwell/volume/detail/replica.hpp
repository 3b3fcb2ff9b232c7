#pragma once

// One process's copy of a volume: keeping up with the other writers, committing, and packing.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/seen_entries.hpp"
#include "shardwell/pool/detail/soundness.hpp"
#include "shardwell/store/detail/session.hpp"
#include "shardwell/volume/detail/edit.hpp"
#include "shardwell/volume/detail/pack.hpp"
#include "shardwell/volume/detail/succession.hpp"

namespace shardwell::detail {

/// The volume that was open has been deleted, and a copy of another has taken its name.
class Replaced : public NotFound {
 public:
  explicit Replaced(const std::string& name)
      : NotFound{"volume " + name + " was deleted, and a copy has its name now. Open it again"} {}
};

/// Thread-safe.
class Replica {
 public:
  /// Makes a change, or none. It is called again whenever another writer was first.
  using Build = std::function<void(Edit&)>;

  /// The session outlives it, and has begun an operation.
  Replica(Session& session, std::string name)
      : session_{&session},
        name_{std::move(name)},
        store_{&session_->chunks()},
        pool_{&session_->pool()},
        generation_{best_root(*pool_->state()).generation},
        journal_{*pool_, journal_id(store_->policy(), name_, generation_)},
        guard_{journal_guard(pool_->settings())},
        mark_{guard_.load().marks[journal_.id()]},
        history_{*store_} {}

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] std::uint64_t generation() const noexcept { return generation_; }
  [[nodiscard]] Session& session() const noexcept { return *session_; }

  /// Calls `work(history, version)`, with all that was acknowledged before this call in view.
  void inspect(Version at, const std::function<void(History&, Version)>& work) {
    const std::lock_guard lock{mutex_};
    with_retry([&] {
      // A version never changes, so one that is known needs no look at the devices.
      if (at == 0 || at > history_.newest() || pool_->state() != state_) {
        try_missing_devices();
        catch_up(Freshness::kQuick);
      }
      if (at > history_.newest()) require_unbroken();
      work(history_, at == kNewest ? history_.newest() : at);
    });
  }

  /// Returns the version that has the change, which is durable, or the newest if none was made.
  Version commit(const Build& build, Reserve reserve = Reserve::kKeep,
                 Edit::Dating dating = Edit::Dating::kNow) {
    const std::lock_guard lock{mutex_};
    std::vector<std::pair<Version, EntryTag>> offered;
    try_missing_devices();
    for (Headway headway;; headway.require(journal_.last())) {
      const auto state =
          settled_view(offered.empty() ? Freshness::kQuick : Freshness::kEveryDevice);
      Version accepted = 0;
      std::optional<Commit> made;
      with_retry([&] {
        for (const auto& offer : offered) {
          if (was_accepted(offer.first, offer.second)) accepted = offer.first;
        }
        if (accepted != 0) return guard(accepted, history_.line(accepted).tag);
        Edit edit{history_, dating};
        build(edit);
        if (!edit.is_empty()) made = edit.finish();
      });
      if (!made) return accepted != 0 ? accepted : history_.newest();
      const Version version = history_.newest() + 1;
      if (state != state_ || journal_.last() + 1 != version) continue;
      // The numbers that a copy brought were never in this journal, and are no gap in it.
      if (is_unchanged_copy()) journal_.put_floor(*state, root_.version);
      const EntryTag tag = tag_of(*made, version);
      Buffer body = store_->policy().seal(made->encode(), binding(version));
      if (!journal_.append(*state, tag, std::move(body), reserve)) continue;
      const std::uint64_t bytes_before = journal_bytes_;
      apply(std::move(*made));
      if (pool_->state() != state || !is_current(*state, Freshness::kEveryDevice)) {
        offered.emplace_back(version, tag);
        continue;
      }
      guard(version, tag);
      // Only the writer that reaches a mark packs, so that the others go on meanwhile.
      if ((version - root_.version) % kPackVersions == 0 ||
          journal_bytes_ / kPackBytes != bytes_before / kPackBytes) {
        try_to_pack();
      }
      return version;
    }
  }

  /// Leaves the journal empty, and the tree without what has expired.
  void pack() {
    const std::lock_guard lock{mutex_};
    try_missing_devices();
    retry_on_gc_conflict([&] { with_retry([&] { pack_once(); }); });
  }

  /// Keeps `content`, whose chunks `writer` has, for a commit after version `since`.
  VolumeHold hold(ChunkWriter& writer, const Extent& content, Version since, bool is_tree = false) {
    VolumeHold made{{}, name_, generation_, since, is_tree, content};
    made.id = publish_root(*pool_, writer, made.encode());
    return made;
  }

  /// Ends a hold that a commit has used. If this fails, the next gc does it.
  void release(const VolumeHold& used) {
    const std::lock_guard lock{mutex_};
    failure_of([&] {
      pack_once();
      pool_->catalog().tombstone({used.id});
    });
  }

  /// Makes the volume go on from `root`, whose chunks `writer` has, unless its newest version is no
  /// longer `newest`. Freshness again to learn which it was.
  void receive(ChunkWriter& writer, VolumeRoot root, Version newest) {
    hold(writer, root.tree, newest, true);
    const std::lock_guard lock{mutex_};
    const auto state = settled_view(Freshness::kEveryDevice);
    if (history_.newest() != newest) return;
    root.generation = generation_ + (newest != 0 && !history_.settings().exists ? 1 : 0);
    journal_.append(*state, random_id<EntryTag>(),
                    store_->policy().seal(Arrival::encode(root), binding(newest + 1)),
                    Reserve::kKeep);
  }

  /// The store that it was copied from, if it has not changed since. For use in a callback.
  [[nodiscard]] std::optional<StoreId> copied_from() const {
    return is_unchanged_copy() ? root_.copied_from : std::nullopt;
  }

  /// Deletes a volume that cannot be read, by a root that outranks all that it has.
  void abandon() {
    const std::lock_guard lock{mutex_};
    pool_->refresh();
    const auto state = pool_->state();
    const JournalListing objects = journal_.objects_up_to(*state, UINT32_MAX);
    // A writer that still has the volume in memory can add an entry before it sees this root.
    const Version version =
        std::max(best_root(*state).version, objects.empty() ? 0 : objects.rbegin()->first.number) +
        kPackVersions;
    LogLine line;
    line.info.time = now();
    line.info.action = VersionInfo::Action::kWindow;
    line.tag = random_id<EntryTag>();
    line.last_inode = version << 24U;  // A file that is still open must not meet its number again.
    VersionTrees::Changes records;
    records[{kLogKey, version}] = line.encode();
    records[{kSettingsKey, version}] = VolumeSettings{0, version, false}.encode();
    ChunkWriter writer{*store_, {.threads = session_->threads(), .reserve = Reserve::kUse}};
    const Extent tree = history_.trees().apply({}, records, writer);
    supersede(*pool_, writer, {{}, name_, version, version, false, tree, generation_}, version);
    journal_.trim(*pool_->state(), version);
    guard(version, line.tag);
  }

  /// Whether there is a root, by which the volume can be listed.
  [[nodiscard]] bool is_listed() {
    const std::lock_guard lock{mutex_};
    return root_.exists;
  }

 private:
  static constexpr Version kPackVersions = 256;
  static constexpr std::uint64_t kPackBytes = std::uint64_t{32} << 20U;
  static constexpr int kAttempts = 64;

  /// Losing to other writers may go on for any time, but not trying while the journal stands still.
  struct Headway {
    Version last = 0;
    int tries = 0;

    void require(Version now_last) {
      tries = std::exchange(last, now_last) == now_last ? tries + 1 : 0;
      if (tries == kAttempts) throw Error{"the volume's journal takes no new entry. Run scrub"};
    }
  };

  [[nodiscard]] bool is_unchanged_copy() const {
    return root_.copied_from && root_.version == history_.newest();
  }

  [[nodiscard]] Binding binding(Version version) const {
    return {Binding::Kind::kJournal, journal_.id().bytes, version};
  }

  /// A device may have come back. It is asked at most once a second, and not in mid-operation.
  void try_missing_devices() {
    if (state_ && state_->present_devices() < state_->members.size() &&
        std::exchange(looked_seconds_, now().seconds) != now().seconds) {
      pool_->devices().begin();
    }
  }

  /// The entries are read first and the catalog after, so that none of them was stale when read.
  void catch_up(Freshness look) {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      if (const auto state = pool_->state(); state != state_) follow_roots(state);
      if (!journal_.extend(*state_)) history_.reset(root_.tree, root_.version);
      read_commits();
      if (is_current(*state_, look) && (breach_.empty() || attempt > 0)) return;
      pool_->refresh();
    }
    throw Error{"the store's catalog kept changing. Try again"};
  }

  [[nodiscard]] VolumeRoot best_root(const PoolState& state) const {
    return best_volume_roots(state)[name_];
  }

  void follow_roots(const std::shared_ptr<const PoolState>& state) {
    VolumeRoot best = best_root(*state);
    if (best.version != 0 && best.generation != generation_) throw Replaced{name_};
    // A look that races a packer may see the old root go and not the new one come. But a root that
    // gc doubted is withdrawn, and then the one before it holds again.
    const bool is_withdrawn =
        best.version != 0 && state->catalog.facts().tombstoned.contains(root_.id);
    if (!state_ || is_withdrawn || (best.version >= root_.version && best.id != root_.id)) {
      state_.reset();
      history_.reset(best.tree, best.version);
      journal_.restart(best.version, history_.line(best.version).tag);
      journal_bytes_ = 0;
      root_ = std::move(best);
    }
    state_ = state;
  }

  static EntryTag tag_of(const Commit& commit, Version version) {
    return LogLine::decode(*commit.records.find({kLogKey, version})).tag;
  }

  void read_commits() {
    breach_ = journal_.breach();
    arrival_.reset();
    try {
      for (Version version = history_.newest() + 1; version <= journal_.last(); ++version) {
        const Buffer body =
            store_->policy().unseal(journal_.body(*state_, version), binding(version));
        arrival_ = Arrival::decode(body);
        if (arrival_) return;
        Commit commit = Commit::decode(body, version);
        if (commit.parent != history_.line(version - 1).tag)
          throw FormatError{"it does not follow the version before it"};
        if (tag_of(commit, version) != journal_.tag(version))
          throw FormatError{"its entry in the journal has the tag of another"};
        apply(std::move(commit));
      }
    } catch (const Error& error) {
      breach_ = error.what();
    }
  }

  void apply(Commit commit) {
    for (auto& [at, value] : commit.records) {
      journal_bytes_ += value.fields.size() + (value.unpacked ? value.unpacked->size() : 0);
      history_.stage(at) = std::move(value);
    }
    history_.advance(history_.newest() + 1);
  }

  void guard(Version version, const EntryTag& tag) {
    mark_ = {version, tag};
    guard_.remember([&](SeenEntries& seen) { seen.marks[journal_.id()] = mark_; });
  }

  bool has_marked_version() {
    return mark_.number == 0 || mark_.number < history_.settings().oldest ||
           (mark_.number <= history_.newest() && history_.line(mark_.number).tag == mark_.tag);
  }

  /// A commit after a rollback would take the number of one that may only be hidden.
  void require_unbroken() {
    if (breach_.empty()) {
      if (has_marked_version()) return;
      mark_ = guard_.load().marks[journal_.id()];  // The user may have accepted it since.
      if (has_marked_version()) return;
      throw Unrecoverable{
          guard_.warning(SeenEntries::describe_gone("volume " + name_, mark_.number))};
    }
    pool_->health().set(HealthLog::Doubt::kJournals, true);  // So that status looks into it.
    throw Unrecoverable{"version " + std::to_string(history_.newest() + 1) + " of volume " + name_ +
                        " cannot be read, though earlier ones can: " + breach_ +
                        describe_missing(state_->members)};
  }

  /// gc may free the tree that this was reading, once another process has packed a newer one.
  /// It may also move that one, or free it too, before the next try.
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

  /// Catches up, to a version that is safe to build on.
  std::shared_ptr<const PoolState> settled_view(Freshness look) {
    for (Headway headway;; headway.require(journal_.last())) {
      with_retry([&] {
        catch_up(look);
        require_unbroken();
      });
      require_safe_to_write(*pool_, true);
      if (state_->present_devices() < state_->members.size() &&
          margin_of_new_data(pool_->codes().get(state_->config.code), state_->members).devices <
              1) {
        throw Error{"volume " + name_ +
                    " is read-only while a write would not survive the loss of one more device" +
                    describe_missing(state_->members)};
      }
      if (journal_.settle(*state_)) {
        if (!arrival_) return state_;
        finish_arrival();
      }
      look = Freshness::kEveryDevice;
    }
  }

  /// Whichever writer finds an arrival publishes its root, so a copy that is cut off stops nobody.
  void finish_arrival() {
    const VolumeRoot root = *arrival_;
    const Version entry = journal_.last();
    with_retry([&] {
      if (!arrival_) return;
      ChunkWriter writer{*store_, {.threads = session_->threads(), .reserve = Reserve::kUse}};
      copy_missing({Root{{}, root.encode()}}, *store_, writer, unwatched());
      supersede(*pool_, writer, root, 0);
      journal_.trim(*pool_->state(), root.generation == generation_ ? root.version : entry);
    });
  }

  /// In a settled view, for which every device was looked at.
  bool was_accepted(Version version, const EntryTag& tag) {
    if (version > history_.newest()) return false;
    if (version < history_.settings().oldest) {
      throw Error{"this change to volume " + name_ +
                  " was so long under way that the log no longer shows whether it was made"};
    }
    return history_.line(version).tag == tag;
  }

  /// The commit is safe in the journal, so a failure here is not its caller's.
  void try_to_pack() {
    try {
      pack_once();
    } catch (const Error&) {
      return;
    }
  }

  void pack_once() {
    pool_->refresh();
    const auto earlier = pool_->state();
    pool_->refresh();
    const auto state = settled_view(Freshness::kQuick);
    if (history_.newest() == root_.version && !has_leftovers(*state)) return;
    const Version oldest = history_.settings().oldest;
    ChunkWriter writer{*store_,
                       {.threads = session_->threads(),
                        .reserve = oldest > root_.oldest ? Reserve::kUse : Reserve::kKeep}};
    rely_on_tree(writer, *earlier, *state);
    const bool has_expired = oldest > std::max<Version>(root_.oldest, 1);
    const Extent tree =
        Packer{history_, writer}.run(has_expired ? std::optional{oldest} : std::nullopt);
    const Version newest = history_.newest();
    supersede(
        *pool_, writer,
        {{}, name_, newest, oldest, history_.settings().exists, tree, generation_, copied_from()},
        history_.settings_version());
    journal_.trim(*pool_->state(), newest);
    catch_up(Freshness::kEveryDevice);
  }

  /// Whether the packer of the root has yet to clear up, or was cut off.
  [[nodiscard]] bool has_leftovers(const PoolState& state) const {
    return !journal_.objects_up_to(state, root_.version).empty() ||
           std::ranges::any_of(state.roots_of_kind<VolumeRoot>(), [&](const VolumeRoot& root) {
             return root.name == name_ &&
                    (root.generation < generation_ || root.version < root_.version);
           });
  }

  /// The new tree shares most of its chunks with the old, and finding them would take a walk of
  /// it all. Unless a gc is under way, it is enough to rely on every arena: publishing then walks
  /// only if one of them is retired or damaged.
  void rely_on_tree(ChunkWriter& writer, const PoolState& earlier, const PoolState& state) {
    const Node contents = history_.contents();
    if (contents.nodes.empty() && contents.data.empty()) return;
    const auto is_retired = [&](const auto& arena) { return state.is_retired(arena.first); };
    if (state.catalog.facts().tombstoned.contains(root_.id) ||
        std::ranges::any_of(earlier.arenas, is_retired)) {
      return copy_missing({Root{{}, contents.encode()}}, *store_, writer, unwatched());
    }
    for (const ArenaId& arena : state.expected_arenas()) writer.rely_on(arena);
  }

  Session* session_;
  std::string name_;
  ChunkStore* store_;
  Pool* pool_;
  std::uint64_t generation_;
  std::mutex mutex_;
  std::shared_ptr<const PoolState> state_;
  std::int64_t looked_seconds_ = 0;
  VolumeRoot root_;
  Journal journal_;
  RollbackGuard<SeenEntries> guard_;
  SeenEntries::Mark mark_;
  std::uint64_t journal_bytes_ = 0;
  std::string breach_;  // Why the version after the newest cannot be read, if there is one.
  std::optional<VolumeRoot> arrival_;  // If the entry after the newest version is one.
  History history_;
};

}  // namespace shardwell::detail
