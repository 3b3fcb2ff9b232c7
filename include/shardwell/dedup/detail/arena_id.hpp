#pragma once

// An arena's id is a big-endian timestamp of six bytes, in milliseconds, and then ten random bytes.
// Ids therefore sort by age. Heuristics use that order, but the safety of data never depends on it.
// The top bit is no part of the time: an ArenaStore may set it, in all ids from some moment on.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/cow_map.hpp"
#include "shardwell/crypto/detail/random.hpp"
#include "shardwell/os/detail/clock.hpp"

namespace shardwell::detail {

using ArenaId = Id<struct ArenaTag, 16>;

using ArenaIds = CowSet<ArenaId>;
/// For a list that may have every arena of a store, and so belongs in its ScratchMemory.
using ArenaList = std::pmr::vector<ArenaId>;

inline constexpr std::size_t kArenaTimeBytes = 6;
inline constexpr std::byte kArenaTopBit{0x80};

/// Returns an id that is greater than any that this process has made before. Thread-safe.
inline ArenaId new_arena_id() {
  static std::atomic<std::int64_t> last = 0;  // No mutex, which a fork could leave locked.
  auto id = random_id<ArenaId>();
  const Time time = now();
  std::int64_t before = last;
  std::int64_t milliseconds = 0;
  for (bool is_reserved = false; !is_reserved;) {
    milliseconds = std::max(before + 1, time.seconds * 1000 + time.nanoseconds / 1'000'000);
    is_reserved = last.compare_exchange_weak(before, milliseconds);
  }
  for (std::size_t i = 0; i < kArenaTimeBytes; ++i) {
    id.bytes[kArenaTimeBytes - 1 - i] = static_cast<std::byte>(milliseconds >> (8 * i));
  }
  id.bytes[0] &= ~kArenaTopBit;
  return id;
}

/// When the arena was written, in seconds since 1970 by its writer's clock.
inline std::int64_t birth_seconds(ArenaId id) {
  id.bytes[0] &= ~kArenaTopBit;
  std::int64_t milliseconds = 0;
  for (std::size_t i = 0; i < kArenaTimeBytes; ++i) {
    milliseconds = milliseconds * 256 + std::to_integer<int>(id.bytes[i]);
  }
  return milliseconds / 1000;
}

}  // namespace shardwell::detail
