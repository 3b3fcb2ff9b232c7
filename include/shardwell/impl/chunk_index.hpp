#pragma once

// Defines the methods of ChunkIndex. It is a KeyIndex whose arenas stand for the caller's
// containers.

#include "shardwell/dedup/chunk_index.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "shardwell/core/detail/separate.hpp"
#include "shardwell/dedup/detail/key_index.hpp"
#include "shardwell/os/detail/path.hpp"
#include "shardwell/os/detail/ranges.hpp"

namespace shardwell {

struct ChunkIndex::State {
  State(const std::string& folder, std::uint64_t memory_bytes)
      : keys{detail::absolute_path(folder), memory_bytes} {}

  static detail::ArenaId arena_of(std::uint64_t container) {
    detail::ArenaId arena;
    detail::store_little(arena.bytes.data(), container);
    return arena;
  }

  std::mutex mutex;
  detail::KeyIndex keys;
};

SHARDWELL_DEDUP_INLINE ChunkIndex::ChunkIndex(const std::string& folder,
                                              std::uint64_t memory_bytes) {
  if (memory_bytes < std::uint64_t{1} << 20U)
    throw InvalidArgument{"the memory budget of an index must be at least 1 MiB"};
  state_ = std::make_shared<State>(folder, memory_bytes);
}

SHARDWELL_DEDUP_INLINE void ChunkIndex::add(std::uint64_t container, std::span<const ChunkId> ids) {
  const detail::ArenaId arena = State::arena_of(container);
  const auto keys = detail::transformed(ids, detail::key_of);
  const std::lock_guard lock{state_->mutex};
  if (state_->keys.facts(arena)) {
    throw InvalidArgument{"the index has container " + std::to_string(container) +
                          " already. Remove it first, or give the new chunks another number"};
  }
  state_->keys.add({arena, "", keys.size()}, keys);
}

SHARDWELL_DEDUP_INLINE bool ChunkIndex::has(std::uint64_t container) const {
  const std::lock_guard lock{state_->mutex};
  return state_->keys.facts(State::arena_of(container)).has_value();
}

SHARDWELL_DEDUP_INLINE std::vector<std::uint64_t> ChunkIndex::find(const ChunkId& id) const {
  const std::lock_guard lock{state_->mutex};
  std::set<std::uint64_t> containers;
  for (const detail::ArenaFacts& arena : state_->keys.find(detail::key_of(id)))
    containers.insert(detail::load_little<std::uint64_t>(arena.id.bytes.data()));
  return {containers.begin(), containers.end()};
}

SHARDWELL_DEDUP_INLINE void ChunkIndex::remove(std::span<const std::uint64_t> containers) {
  const std::lock_guard lock{state_->mutex};
  detail::KeyIndex& keys = state_->keys;
  std::set<detail::ArenaId> arenas;
  for (const std::uint64_t container : containers) arenas.insert(State::arena_of(container));
  // A merge ends early when it meets a damaged file.
  for (std::size_t losses = SIZE_MAX; std::exchange(losses, keys.losses()) != keys.losses();)
    keys.compact(arenas);
}

SHARDWELL_DEDUP_INLINE void ChunkIndex::flush() {
  const std::lock_guard lock{state_->mutex};
  state_->keys.flush();
}

}  // namespace shardwell
