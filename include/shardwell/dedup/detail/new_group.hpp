#pragma once

// A group of chunks on its way into an arena.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/index.hpp"

namespace shardwell::detail {

/// What a group's buffer should have to spare, so that encrypting it does not move it.
inline constexpr std::size_t kRoomToSealBytes = 64;

/// Chunks of one form, whole or deltas, before they are compressed.
struct NewGroup {
  explicit NewGroup(ChunkKind kind = ChunkKind::kData, bool has_bases = false)
      : contents{kind, has_bases} {
    contents.add_group(0, false);
  }

  [[nodiscard]] std::size_t count() const noexcept { return contents.chunks().size(); }

  /// The chunk at `slot`, or its delta.
  [[nodiscard]] Block at(std::size_t slot) const {
    const Summary::Chunk& chunk = contents.chunks()[slot];
    return Block{bytes}.subspan(chunk.offset, chunk.form_bytes);
  }

  /// Adds a chunk of `other`, in the same form.
  void add_like(const NewGroup& other, std::size_t slot) {
    contents.add_like(other.contents, slot);
    append(bytes, other.at(slot));
  }

  Summary contents;  ///< As of an arena that has only this group.
  Buffer bytes;
};

/// A group as it will be stored. It looks like an arena of its own, so that it can be read as one.
struct SealedGroup {
  ArenaFacts facts;
  Summary summary;
  Buffer bytes;
};

/// A chunk that may be a base, wherever it is. `unwritten` is set if its arena is not stored yet.
struct BaseLocation {
  ChunkLocation place;
  std::shared_ptr<const SealedGroup> unwritten{};
};

/// Finds the whole chunks of the arenas that a writer has not stored yet, so that they can be the
/// bases of its later chunks. Thread-safe.
class UnwrittenBases {
 public:
  /// Adds a group of the open arena.
  void add(const std::shared_ptr<const SealedGroup>& group) {
    const std::lock_guard lock{mutex_};
    Arena& arena = arenas_.back();
    for (std::size_t slot = 0; slot < group->summary.chunks().size(); ++slot) {
      const Sketch sketch = group->summary.sketch(slot);
      if (sketch.empty()) continue;
      const auto entry = static_cast<std::uint32_t>(arena.entries.size());
      arena.entries.push_back({arena.groups.size(), slot});
      arena.keys.assign({key_of(group->summary.chunks()[slot].id), entry});
      for (const std::uint64_t feature : sketch.features) {
        if (feature != 0) arena.keys.assign({key_of_feature(feature), entry});
      }
    }
    arena.groups.push_back(group);
  }

  /// The open arena is full, and further groups belong to another.
  void begin_arena() {
    const std::lock_guard lock{mutex_};
    arenas_.emplace_back();
  }

  /// The oldest full arena is now in the index.
  void drop_arena() {
    const std::lock_guard lock{mutex_};
    arenas_.erase(arenas_.begin());
  }

  /// Finds a chunk by the key of its name or of a feature. A wrong match only makes a poor base.
  std::optional<BaseLocation> find(std::uint64_t key) {
    const std::lock_guard lock{mutex_};
    for (auto arena = arenas_.rbegin(); arena != arenas_.rend(); ++arena) {
      std::vector<std::uint32_t> found;
      arena->keys.find(key, found);
      if (found.empty()) continue;
      const Entry& entry = arena->entries[found.front()];
      const auto& group = arena->groups[entry.group];
      return BaseLocation{{&group->facts, {group, &group->summary}, entry.slot}, group};
    }
    return std::nullopt;
  }

 private:
  struct Entry {
    std::size_t group;
    std::size_t slot;
  };

  struct Arena {
    std::vector<std::shared_ptr<const SealedGroup>> groups;
    std::vector<Entry> entries;
    KeyTable keys;  ///< Gives indices into `entries`.
  };

  std::mutex mutex_;
  std::vector<Arena> arenas_ = std::vector<Arena>(1);
};

}  // namespace shardwell::detail
