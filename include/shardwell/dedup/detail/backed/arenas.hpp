#pragma once

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/detail/failure.hpp"
#include "shardwell/dedup/detail/arena_store.hpp"
#include "shardwell/dedup/detail/backed/notice.hpp"
#include "shardwell/dedup/detail/backed/read_failures.hpp"
#include "shardwell/os/detail/ranges.hpp"

namespace shardwell::detail {

/// The ArenaStore of a ChunkStore: each arena is one object of a Backing. Thread-safe.
class BackedArenas final : public ArenaStore {
 public:
  /// The caller keeps `backing` alive. Call `refresh` before anything else.
  BackedArenas(Backing& backing, const ChunkFormat& format)
      : backing_{&backing},
        format_{format},
        is_remote_{backing.is_remote()},
        objects_{backing, "chunks"},
        claims_{backing, "claims"},
        retirements_{backing, "retirements"},
        damage_marks_{backing, "damaged"} {}

  [[nodiscard]] const ObjectFolder<ArenaId>& objects() const noexcept { return objects_; }
  [[nodiscard]] const NoticeFolder& claims() const noexcept { return claims_; }
  [[nodiscard]] const NoticeFolder& retirements() const noexcept { return retirements_; }
  [[nodiscard]] const ObjectFolder<ArenaId>& damage_marks() const noexcept { return damage_marks_; }

  [[nodiscard]] Listing list() const override {
    const std::lock_guard lock{mutex_};
    return {present_};
  }

  [[nodiscard]] Stat stat(const ArenaId& arena) const override {
    const std::lock_guard lock{mutex_};
    return {present_.contains(arena) ? Stat::Presence::kPresent : Stat::Presence::kGone};
  }

  std::uint64_t size_bytes(const ArenaId& arena) override {
    return noting_failure(arena, [&] { return backing_->size_bytes(objects_.name_of(arena)); });
  }

  void read(const ArenaId& arena, std::uint64_t offset, MutableBlock out) override {
    noting_failure(arena, [&] { backing_->get(objects_.name_of(arena), offset, out); });
  }

  std::unique_ptr<ArenaSink> open_sink(const ArenaSink::Options& /*options*/) override {
    return std::make_unique<Sink>(*this);
  }

  [[nodiscard]] ChunkFormat format() const override { return format_; }
  [[nodiscard]] bool is_remote() const override { return is_remote_; }

  /// A collector withdraws its retirement after it has deleted the arenas. So the retirements are
  /// read first: one that is missed either came later, or its arenas are gone from the listing.
  void refresh() override {
    const std::lock_guard alone{listing_mutex_};
    std::set<ArenaId> retired;
    std::string damaged_retirement;
    for (auto& [id, retirement] : read_notices(retirements_)) {
      if (retirement) {
        retired.merge(retirement->arenas);
      } else {
        damaged_retirement = retirements_.name_of(id);
      }
    }
    ArenaIds present;
    present.insert_all(objects_.list());
    std::set<ArenaId> marked = damage_marks_.list();
    const std::lock_guard lock{mutex_};
    damaged_.merge(marked);
    damaged_retirement_ = std::move(damaged_retirement);
    if (present != present_ || retired != retired_) ++revision_;
    present_ = std::move(present);
    retired_ = std::move(retired);
  }

  [[nodiscard]] std::uint64_t revision() const override { return revision_; }

  std::vector<ArenaFilter> preferences() override {
    return {[this](const ArenaFacts& arena) { return is_sound(arena.id); },
            [this](const ArenaFacts& arena) { return is_staying(arena.id); }};
  }

  void uncache(const ArenaId& arena) override { backing_->uncache(objects_.name_of(arena)); }

  void report_corruption(const ArenaId& arena) override {
    const std::lock_guard lock{mutex_};
    damaged_.insert(arena);
  }

  /// Tells other handles, if the backing can be written, of the arenas in which this one has met
  /// damage, so that their puts store those chunks again. Returns a sentence that names them.
  std::string publish_damage() {
    std::unique_lock lock{mutex_};
    const auto damaged = filtered(std::vector(damaged_.begin(), damaged_.end()),
                                  [&](const ArenaId& arena) { return present_.contains(arena); });
    lock.unlock();
    std::string names;
    for (const ArenaId& arena : damaged) {
      failure_of([&] { damage_marks_.put(arena, {}); });
      names += (names.empty() ? ". Damage was found in " : ", ") + objects_.name_of(arena);
    }
    return names;
  }

  /// Whether the arena is there and no collector has retired it, as of the last refresh.
  [[nodiscard]] bool is_staying(const ArenaId& arena) const {
    const std::lock_guard lock{mutex_};
    return present_.contains(arena) && !retired_.contains(arena);
  }

  /// Throws FormatError if a retirement is damaged, since it may name any arena.
  void require_known_retirements() const {
    const std::lock_guard lock{mutex_};
    if (damaged_retirement_.empty()) return;
    throw FormatError{"the object " + damaged_retirement_ +
                      " is damaged, so nothing can be written. It holds no content: make sure that "
                      "no gc is running, and delete it"};
  }

  /// Whether new content may rely on the arena: it is staying, and no read of it has failed.
  [[nodiscard]] bool is_sound(const ArenaId& arena) const {
    const std::lock_guard lock{mutex_};
    return present_.contains(arena) && !retired_.contains(arena) && !damaged_.contains(arena);
  }

  [[nodiscard]] ReadFailures& failures() noexcept { return failures_; }

 private:
  /// Claims each arena before it writes it, so that gc does not take it for garbage.
  class Sink final : public ArenaSink {
   public:
    explicit Sink(BackedArenas& arenas) : arenas_{&arenas}, claim_{arenas.claims_} {}

    Written write(const ArenaId& arena, Block bytes, bool /*strong*/) override {
      std::unique_lock lock{mutex_};
      written_.insert(arena);
      claim_.post(written_);
      lock.unlock();
      arenas_->add(arena, bytes);
      return {"", bytes.size()};
    }

    void require_safe_to_write() const override { arenas_->require_known_retirements(); }

    bool may_reuse(const ArenaFacts& arena) override { return arenas_->is_sound(arena.id); }

   private:
    BackedArenas* arenas_;
    std::mutex mutex_;
    std::set<ArenaId> written_;
    OwnNotice claim_;
  };

  void add(const ArenaId& arena, Block bytes) {
    objects_.put(arena, bytes);
    // A refresh that is under way may have missed the arena, and must not undo this.
    const std::scoped_lock lock{listing_mutex_, mutex_};
    present_.insert(arena);
  }

  template <class Read>
  auto noting_failure(const ArenaId& arena, Read read) -> decltype(read()) {
    try {
      return read();
    } catch (const IoError& error) {
      const std::lock_guard lock{mutex_};
      damaged_.insert(arena);
      const bool is_truncated = error.number() == ENODATA;
      if (!is_truncated) failures_.add_current();
      throw;
    } catch (const NotFound&) {
      throw;
    } catch (const Error&) {  // A cancelled or refused read says nothing about the arena.
      failures_.add_current();
      throw;
    }
  }

  Backing* backing_;
  ChunkFormat format_;
  bool is_remote_;
  ObjectFolder<ArenaId> objects_;
  NoticeFolder claims_;
  NoticeFolder retirements_;
  ObjectFolder<ArenaId> damage_marks_;
  std::mutex listing_mutex_;
  mutable std::mutex mutex_;
  std::atomic<std::uint64_t> revision_ = 0;
  ArenaIds present_;
  std::set<ArenaId> retired_;
  std::string damaged_retirement_;
  std::set<ArenaId> damaged_;
  ReadFailures failures_;
};

}  // namespace shardwell::detail
