#pragma once

// The seam below deduplication: somewhere to keep arenas, which are immutable byte strings of about
// 16 MiB. Nothing in this layer knows of devices, erasure codes or catalogs.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/dedup/detail/arena_id.hpp"
#include "shardwell/dedup/detail/policy.hpp"
#include "shardwell/dedup/format.hpp"
#include "shardwell/os/detail/workers.hpp"

namespace shardwell::detail {

/// What the index knows of an arena without reading it.
struct ArenaFacts {
  ArenaId id;
  std::string code;  ///< How its ArenaStore protects it. This layer only passes the text along.
  std::uint64_t chunks = 0;
  std::uint64_t raw_bytes = 0;     ///< Its chunks, before compression.
  std::uint64_t stored_bytes = 0;  ///< Its chunks, after compression.
};

/// Names a set of arenas that never changes.
using ArenaSetId = Id<struct ArenaSetTag, 16>;

/// Accepts or rejects an arena as the place to find a chunk in.
using ArenaFilter = std::function<bool(const ArenaFacts&)>;

/// Whether a write may take the free space that is set aside so that forget and gc can always run.
enum class Reserve : bool { kKeep, kUse };

/// Takes the new arenas of one ChunkWriter, and decides which old ones that writer may refer to.
/// `new_id`, `write` and `may_reuse` are called from several threads at once, and the other methods
/// from one.
class ArenaSink : public Interface {
 public:
  struct Options {
    /// Write even if, with some storage out of reach, the new arenas would have no redundancy.
    bool allow_unprotected = false;
    Reserve reserve = Reserve::kKeep;
  };

  struct Written {
    std::string code;                ///< For ArenaFacts.
    std::uint64_t device_bytes = 0;  ///< The space that the arena takes, with its redundancy.
  };

  /// Returns the id for the next arena.
  virtual ArenaId new_id() { return new_arena_id(); }

  /// Stores an arena durably. `strong` asks for more protection than usual, where there is a
  /// choice.
  virtual Written write(const ArenaId& arena, Block bytes, bool strong) = 0;

  /// Throws if new arenas would be less safe than the options allow.
  virtual void require_safe_to_write() const {}

  /// Whether a chunk in this arena is safe enough that it need not be stored again.
  virtual bool may_reuse(const ArenaFacts& /*arena*/) { return true; }

  /// The writer has indexed an arena that `write` stored.
  virtual void note_written(const ArenaId& /*arena*/) {}

  /// The writer refers to a chunk in this arena, and does not have the chunk's bytes.
  virtual void note_reuse(const ArenaFacts& /*arena*/) {}

  /// The writer is about to drop a chunk as a duplicate of one in this arena, so this is the last
  /// moment at which finding damage costs nothing. Returns true if the arena was checked just now,
  /// and `may_reuse` must be asked again.
  virtual bool check_before_reuse(const ArenaFacts& /*arena*/, ChunkKind /*kind*/,
                                  std::size_t /*size_bytes*/) {
    return false;
  }

  /// The writer is about to ask `may_reuse` for the last time about these arenas, which it relies
  /// on. A sink whose answers may rest on records must now look at the storage itself.
  virtual void confirm(const std::set<ArenaId>& /*arenas*/) {}

  /// The writer has flushed. A sink may now check the arenas that were reused.
  virtual void finish(Workers& /*workers*/, Progress& /*progress*/) {}
};

/// Where a ChunkStore keeps its arenas. Thread-safe.
///
/// The pure methods are all that simple storage needs. The rest have defaults, and are for storage
/// that keeps redundancy or that other processes change.
class ArenaStore : public Interface {
 public:
  /// How an arena stands, as of the last refresh.
  struct Stat {
    enum class Presence : std::uint8_t {
      kGone,
      kOffline,  ///< It is out of reach, and may come back.
      kPresent,  ///< At least a part of it is there.
    };

    Presence presence = Presence::kGone;
    /// After a failed read, the index tries again only when this has changed.
    std::uint64_t revision = 0;
  };

  /// One way of reading an arena.
  struct Copy {
    std::uint64_t size_bytes = 0;
    std::function<void(std::uint64_t offset, MutableBlock out)> read;
  };

  /// Arenas that are too many to keep in memory, or to go through in every process.
  struct OlderArenas {
    std::optional<ArenaSetId> id;  ///< Lets a caller remember that it has been through them.
    std::uint64_t count = 0;
    /// Calls its argument with each, in order. Returns false if some could not be named.
    std::function<bool(const std::function<void(const ArenaId&)>&)> for_each;
  };

  struct Listing {
    ArenaIds arenas;
    std::optional<OlderArenas> older{};
  };

  /// The arenas that were present at the last refresh. Callers compare successive results, which is
  /// quickest if each is a changed copy of the one before.
  [[nodiscard]] virtual Listing list() const = 0;

  /// Unlike `list`, this also knows the arenas that were written since the last refresh.
  [[nodiscard]] virtual Stat stat(const ArenaId& arena) const = 0;

  /// Throws if the arena cannot be read.
  virtual std::uint64_t size_bytes(const ArenaId& arena) = 0;

  /// Fills `out` from `offset` of the arena, within which the range lies. Throws if it cannot.
  virtual void read(const ArenaId& arena, std::uint64_t offset, MutableBlock out) = 0;

  /// Starts a series of writes. The store must outlive the sink.
  virtual std::unique_ptr<ArenaSink> open_sink(const ArenaSink::Options& options) = 0;

  /// How new content is to be stored, as of the last refresh.
  [[nodiscard]] virtual ChunkFormat format() const { return {}; }

  /// Learns what other processes have added, moved or removed. It is called when a chunk cannot be
  /// found, so it should spare no effort.
  virtual void refresh() {}

  /// Like `refresh`, at the start of an operation: it also retries whatever failed earlier.
  virtual void begin() { refresh(); }

  /// A number that changes whenever a refresh or a failure changes which arenas are where.
  /// It must not block.
  [[nodiscard]] virtual std::uint64_t revision() const { return 0; }

  /// Whether each read is a network round trip, so that several should be made at once.
  [[nodiscard]] virtual bool is_remote() const { return false; }

  /// What `write` reported as the arena's code.
  virtual std::string code_of(const ArenaId& /*arena*/) { return {}; }

  /// Where to look for a chunk that has several copies, the safest place first. Any copy will do
  /// if no filter accepts one. Several threads may call them.
  virtual std::vector<ArenaFilter> preferences() { return {}; }

  /// Makes the next read of the arena come from the medium, and not from any cache.
  virtual void uncache(const ArenaId& /*arena*/) {}

  /// For an arena that failed authentication: tries other ways of reading it, and returns the first
  /// for which `verify` does not throw.
  virtual std::optional<Copy> find_authentic_copy(
      const ArenaId& /*arena*/, const std::function<void(const Copy&)>& /*verify*/) {
    return std::nullopt;
  }

  /// The arena was read without an error, and yet its content is wrong.
  virtual void report_corruption(const ArenaId& /*arena*/) {}

  /// A chunk that something refers to could not be read from any arena.
  virtual void report_lost_chunk() {}

  /// For the end of an error message: a line, after a line break, for each part that is offline.
  [[nodiscard]] virtual std::string describe_offline() const { return {}; }
};

}  // namespace shardwell::detail
