#pragma once

// Committing to a volume and packing its journal, alongside writers in other processes.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/pool/detail/soundness.hpp"
#include "shardwell/store/detail/session.hpp"
#include "shardwell/volume/detail/edit.hpp"
#include "shardwell/volume/detail/follower.hpp"
#include "shardwell/volume/detail/new_root.hpp"
#include "shardwell/volume/detail/pack.hpp"

namespace shardwell::detail {

/// A number that no version has. See Replica::inspect.
inline constexpr Version kNoVersion = 0;

/// One process's access to a volume. A VolumeFollower keeps its history current, and this class
/// adds all that writes to the journal or replaces the root. Thread-safe: calls take turns, and a
/// callback runs with the mutex held, so it must not start another operation on this Replica.
class Replica {
 public:
  /// Adds a change to an Edit, or leaves it empty. It is called again whenever another writer
  /// commits first.
  using Build = std::function<void(Edit&)>;

  /// The caller keeps `session` alive, and has refreshed its pool.
  Replica(Session& session, std::string name)
      : session_{&session}, follower_{session, std::move(name)} {}

  [[nodiscard]] const std::string& name() const noexcept { return follower_.name(); }
  [[nodiscard]] std::uint64_t generation() const noexcept { return follower_.generation(); }
  [[nodiscard]] Session& session() const noexcept { return *session_; }

  /// Calls `work(history, version)`, where `version` is `at`, or the newest for kNewest. Every
  /// commit up to it that was acknowledged before this call is in the history. `work` may be called
  /// more than once. Throws Unrecoverable if damage hides version `at`; with kNoVersion, `work`
  /// gets whatever can be read instead.
  void inspect(Version at, const std::function<void(History&, Version)>& work) {
    const std::lock_guard lock{mutex_};
    follower_.with_retry([&] {
      // Versions are immutable, so reading a known one needs no check for new commits.
      if (at == kNoVersion || at > history_->newest() || pool_->state() != follower_.state()) {
        follower_.try_missing_devices();
        follower_.catch_up(Freshness::kQuick);
      }
      if (at > history_->newest()) follower_.require_intact();
      work(*history_, at == kNewest ? history_->newest() : at);
    });
  }

  /// Commits the change that `build` makes, and returns its version, which is durable. If `build`
  /// changes nothing, returns the newest version.
  Version commit(const Build& build, Reserve reserve = Reserve::kKeep,
                 Edit::Timestamp timestamp = Edit::Timestamp::kNow) {
    const std::lock_guard lock{mutex_};
    // The entries that this call appended just as the catalog changed. The log will show whether
    // one of them was committed.
    std::vector<std::pair<Version, EntryTag>> uncertain;
    follower_.try_missing_devices();
    for (StallDetector stall;; stall.check(journal_->last())) {
      const auto state =
          prepare_to_write(uncertain.empty() ? Freshness::kQuick : Freshness::kEveryDevice);
      Version committed = 0;
      std::optional<Commit> made;
      follower_.with_retry([&] {
        for (const auto& entry : uncertain) {
          if (was_committed(entry.first, entry.second)) committed = entry.first;
        }
        if (committed != 0)
          return follower_.remember_acknowledged(committed, history_->line(committed).tag);
        Edit edit{*history_, timestamp};
        build(edit);
        if (!edit.is_empty()) made = edit.finish();
      });
      if (!made) return committed != 0 ? committed : history_->newest();
      const Version version = history_->newest() + 1;
      if (state != follower_.state() || journal_->last() + 1 != version) continue;
      // The versions of an import were never in this journal. A floor tells scrub that they are
      // packed, and not lost.
      if (follower_.is_unchanged_copy()) journal_->put_floor(*state, follower_.root().version);
      const EntryTag tag = made->tag(version);
      Buffer body = store_->policy().seal(made->encode(), follower_.associated_data(version));
      if (!journal_->append(*state, tag, std::move(body), reserve)) continue;
      const std::uint64_t bytes_before = follower_.journal_bytes();
      follower_.apply(std::move(*made));
      if (pool_->state() != state || !is_current(*state, Freshness::kEveryDevice)) {
        uncertain.emplace_back(version, tag);
        continue;
      }
      follower_.remember_acknowledged(version, tag);
      // Only the writer that crosses a threshold packs, so the others can go on committing.
      if ((version - follower_.root().version) % kPackVersions == 0 ||
          follower_.journal_bytes() / kPackBytes != bytes_before / kPackBytes) {
        best_effort([&] { pack_once(); });  // The commit is already safe in the journal.
      }
      return version;
    }
  }

  /// Moves the whole journal into a new root, whose tree omits the expired versions.
  void pack() {
    const std::lock_guard lock{mutex_};
    follower_.try_missing_devices();
    retry_on_gc_conflict([&] { follower_.with_retry([&] { pack_once(); }); });
  }

  /// Publishes a hold that protects `content` from gc, for a commit after version `since`. The
  /// chunks of `content` have been given to `writer`.
  VolumeHold hold(ChunkWriter& writer, const Extent& content, Version since, bool is_tree = false) {
    VolumeHold made{{}, name(), generation(), since, is_tree, content};
    made.id = publish_root(*pool_, writer, made.encode());
    return made;
  }

  /// Packs the commit that used a hold, and then removes the hold. A failure is ignored, since the
  /// next gc does the same.
  void release(const VolumeHold& used) {
    const std::lock_guard lock{mutex_};
    failure_of([&] {
      pack_once();
      pool_->catalog().tombstone({used.id});
    });
  }

  /// Appends an ImportEntry for `root`, whose chunks have been given to `writer`. It has no effect
  /// if the volume's newest version is no longer `newest`, or another writer wins the entry. The
  /// caller reads the volume again to learn the outcome.
  void import_root(ChunkWriter& writer, VolumeRoot root, Version newest) {
    hold(writer, root.tree, newest, true);
    const std::lock_guard lock{mutex_};
    const auto state = prepare_to_write(Freshness::kEveryDevice);
    if (history_->newest() != newest) return;
    root.generation = generation() + (newest != 0 && !history_->settings().exists ? 1 : 0);
    journal_->append(
        *state, random_id<EntryTag>(),
        store_->policy().seal(ImportEntry::encode(root), follower_.associated_data(newest + 1)),
        Reserve::kKeep);
  }

  /// Returns the source store if the volume is an unchanged copy. It does not lock, so call it only
  /// from a callback of `inspect` or `commit`.
  [[nodiscard]] std::optional<StoreId> copied_from() const {
    return follower_.is_unchanged_copy() ? follower_.root().copied_from : std::nullopt;
  }

  /// Deletes a volume that cannot be read, by publishing the root of a deleted volume with a
  /// version beyond every entry in its journal.
  void force_delete() {
    const std::lock_guard lock{mutex_};
    pool_->refresh();
    const auto state = pool_->state();
    const JournalListing objects = journal_->objects_up_to(*state, UINT32_MAX);
    // The version leaves a margin, because a writer that still has the volume in memory can add an
    // entry before it sees this root.
    const Version version = std::max(follower_.best_root(*state).version,
                                     objects.empty() ? 0 : objects.rbegin()->first.number) +
                            kPackVersions;
    LogLine line;
    line.info.time = now();
    line.info.action = VersionInfo::Action::kWindow;
    line.tag = random_id<EntryTag>();
    // The highest inode is unknown. Skip far ahead, so that a file that is still open does not have
    // its number reused.
    line.last_inode = version << 24U;
    VersionTrees::Changes records;
    records[{kLogKey, version}] = line.encode();
    records[{kSettingsKey, version}] = VolumeSettings{0, version, false}.encode();
    ChunkWriter writer{*store_, {.threads = session_->threads(), .reserve = Reserve::kUse}};
    const Extent tree = history_->trees().apply({}, records, writer);
    supersede(*pool_, writer, {{}, name(), version, version, false, tree, generation()}, version);
    journal_->trim(*pool_->state(), version);
    follower_.remember_acknowledged(version, line.tag);
  }

  /// Whether the volume's root says that it exists. `list_volumes` finds volumes by their roots.
  [[nodiscard]] bool is_listed() {
    const std::lock_guard lock{mutex_};
    return follower_.root().exists;
  }

 private:
  /// The journal is packed each time that it grows by this many versions or bytes.
  static constexpr Version kPackVersions = 256;
  static constexpr std::uint64_t kPackBytes = std::uint64_t{32} << 20U;

  /// Bounds a retry loop. Losing races may go on indefinitely, since other writers are then making
  /// progress. `check` throws only after many attempts in which the journal has not grown.
  struct StallDetector {
    static constexpr int kAttempts = 64;

    Version last = 0;
    int tries = 0;

    void check(Version now_last) {
      tries = std::exchange(last, now_last) == now_last ? tries + 1 : 0;
      if (tries == kAttempts) throw Error{"the volume's journal takes no new entry. Run scrub"};
    }
  };

  /// Catches up to a version that is safe to build on: the journal is intact and on every present
  /// device, and no import is pending. Returns the state to write with. Throws if too many devices
  /// are missing.
  std::shared_ptr<const PoolState> prepare_to_write(Freshness freshness) {
    for (StallDetector stall;; stall.check(journal_->last())) {
      follower_.with_retry([&] {
        follower_.catch_up(freshness);
        follower_.require_intact();
      });
      require_safe_to_write(*pool_, true);
      auto state = follower_.state();
      if (state->any_missing() &&
          margin_of_new_data(pool_->code(*state), state->members).devices < 1) {
        throw Error{"volume " + name() +
                    " is read-only while a write would not survive the loss of one more device" +
                    describe_missing(state->members)};
      }
      if (journal_->replicate(*state)) {
        if (!follower_.pending_import()) return state;
        finish_import();
      }
      freshness = Freshness::kEveryDevice;
    }
  }

  /// Publishes the root of the pending import. Any writer that finds one does this, so an
  /// interrupted copy blocks nobody.
  void finish_import() {
    const VolumeRoot root = *follower_.pending_import();
    const Version entry = journal_->last();
    follower_.with_retry([&] {
      if (!follower_.pending_import()) return;
      ChunkWriter writer{*store_, {.threads = session_->threads(), .reserve = Reserve::kUse}};
      copy_missing({Root{{}, root.encode()}}, *store_, writer, no_progress());
      supersede(*pool_, writer, root, 0);
      journal_->trim(*pool_->state(), root.generation == generation() ? root.version : entry);
    });
  }

  /// Whether the entry with `tag` was committed as `version`. Call it after `prepare_to_write` with
  /// Freshness::kEveryDevice.
  bool was_committed(Version version, const EntryTag& tag) {
    if (version > history_->newest()) return false;
    if (version < history_->settings().oldest) throw CommitExpired{name()};
    return history_->line(version).tag == tag;
  }

  /// Makes one attempt at `pack`. The caller holds `mutex_`.
  void pack_once() {
    std::optional<FullListing> everything;  // For `rely_on_tree`.
    if (!is_quicker_to_walk(*session_, *history_)) everything.emplace(pool_->devices());
    pool_->refresh();
    const auto earlier = pool_->state();
    pool_->refresh();
    const auto state = prepare_to_write(Freshness::kQuick);
    if (history_->newest() == follower_.root().version && !has_leftovers(*state)) return;
    const Version oldest = history_->settings().oldest;
    ChunkWriter writer{
        *store_,
        {.threads = session_->threads(),
         .reserve = oldest > follower_.root().oldest ? Reserve::kUse : Reserve::kKeep}};
    rely_on_tree(writer, *history_, follower_.root().id, *earlier, *state);
    const bool has_expired = oldest > std::max<Version>(follower_.root().oldest, 1);
    const Extent tree =
        Packer{*history_, writer}.run(has_expired ? std::optional{oldest} : std::nullopt);
    const Version newest = history_->newest();
    const bool exists = history_->settings().exists;
    const VolumeRoot packed{{}, name(), newest, oldest, exists, tree, generation(), copied_from()};
    supersede(*pool_, writer, packed, history_->settings_version());
    journal_->trim(*pool_->state(), newest);
    follower_.catch_up(Freshness::kEveryDevice);
  }

  /// Whether journal entries or roots that the current root replaces are still there, because its
  /// packer has not finished or was interrupted.
  [[nodiscard]] bool has_leftovers(const PoolState& state) const {
    return !journal_->objects_up_to(state, follower_.root().version).empty() ||
           std::ranges::any_of(state.roots_of_kind<VolumeRoot>(), [&](const VolumeRoot& root) {
             return root.name == name() &&
                    (root.generation < generation() || root.version < follower_.root().version);
           });
  }

  Session* session_;
  ChunkStore* store_ = &session_->chunks();
  Pool* pool_ = &session_->pool();
  std::mutex mutex_;  // Guards `follower_`, and so the two parts of it below.
  VolumeFollower follower_;
  Journal* journal_ = &follower_.journal();
  History* history_ = &follower_.history();
};

}  // namespace shardwell::detail
