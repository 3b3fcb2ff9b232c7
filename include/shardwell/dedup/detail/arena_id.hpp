#pragma once

// An arena's name is six bytes of milliseconds, high byte first, and ten random ones. So names sort
// by age, which makes for good guesses; nothing that keeps data safe depends on it.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "shardwell/core/bytes.hpp"
#include "shardwell/crypto/detail/random.hpp"
#include "shardwell/os/detail/clock.hpp"

namespace shardwell::detail {

using ArenaId = Id<struct ArenaTag, 16>;

inline constexpr std::size_t kArenaTimeBytes = 6;

/// Greater than any that this process made before.
inline ArenaId new_arena_id() {
  static std::atomic<std::int64_t> last = 0;  // No mutex, which a fork could leave locked.
  auto id = random_id<ArenaId>();
  const Time time = now();
  std::int64_t before = last;
  std::int64_t milliseconds = 0;
  for (bool is_taken = false; !is_taken;) {
    milliseconds = std::max(before + 1, time.seconds * 1000 + time.nanoseconds / 1'000'000);
    is_taken = last.compare_exchange_weak(before, milliseconds);
  }
  for (std::size_t i = 0; i < kArenaTimeBytes; ++i) {
    id.bytes[kArenaTimeBytes - 1 - i] = static_cast<std::byte>(milliseconds >> (8 * i));
  }
  return id;
}

inline std::int64_t birth_seconds(const ArenaId& id) {
  std::int64_t milliseconds = 0;
  for (std::size_t i = 0; i < kArenaTimeBytes; ++i) {
    milliseconds = milliseconds * 256 + std::to_integer<int>(id.bytes[i]);
  }
  return milliseconds / 1000;
}

}  // namespace shardwell::detail
