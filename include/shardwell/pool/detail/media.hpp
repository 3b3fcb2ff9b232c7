#pragma once

// Reads that bypass every cache, for checks that must see what is really on the disks.

#include <cstddef>
#include <cstdint>
#include <memory>

#include "shardwell/pool/detail/journal_files.hpp"
#include "shardwell/pool/detail/pool.hpp"

namespace shardwell::detail {

inline bool is_local(const Member& member) { return member.device && !member.device->is_remote(); }

/// Refreshes the pool, rereading all labels and records from the media, and returns the new state.
/// It also drops the journals from the devices' caches.
inline std::shared_ptr<const PoolState> refresh_uncached(Pool& pool) {
  pool.devices().on_devices(*pool.state(), [](std::size_t, const Device& device) {
    for (const char* folder : {"", kTableFolder, kJournalFolder}) device.uncache(folder);
    // A device that cannot be listed shows in the refresh.
    failure_of([&] {
      for (const std::string& folder : record_folders(device)) device.uncache(folder);
    });
  });
  pool.devices().reread_records();
  return pool.state();
}

/// Reads a small shard into `bytes` with one read, where a check would make a dozen, and points
/// `shard` at them. A large shard is left alone, as is one that fails, as it does for a bad sector.
inline void buffer_if_small(ShardSources::value_type& shard, Buffer& bytes) {
  constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 20U;
  failure_of([&] {
    const std::uint64_t size = shard->size_bytes();
    if (size > kMostBytes) return;
    bytes.resize(size);
    shard->read(0, bytes);
    shard = std::make_shared<MemoryShard>(bytes);
  });
}

/// Reads every block of an arena's shards on local devices from their media, and logs the outcome.
/// It repairs nothing. Safe to call from many threads.
inline void check_local_shards(Pool& pool, const ArenaId& arena) {
  pool.placements().confirm({arena});
  const auto state = pool.state();
  const Placement where = pool.placements().of(arena, *state);
  ShardSources sources = pool.shards().sources(arena);
  sources.resize(where.size());
  for (std::size_t position = 0; position < where.size(); ++position) {
    if (where[position] == kNowhere || !is_local(state->members[where[position]]))
      sources[position].reset();
  }
  pool.shards().uncache(arena);
  std::vector<Buffer> held(sources.size());
  for (std::size_t position = 0; position < sources.size(); ++position) {
    if (sources[position]) buffer_if_small(sources[position], held[position]);
  }
  ShardCheck found;
  const auto failure =
      failure_of([&] { found = ShardSet{ObjectId{arena.bytes}, sources}.check(); });
  for (std::size_t position = 0; failure && position < sources.size(); ++position) {
    found.faults.push_back({position, ShardIo::kNoLabel});
  }
  std::erase_if(found.faults, [&](const ShardFault& fault) {
    return fault.position >= sources.size() || !sources[fault.position];
  });
  if (found.disputed) return pool.shards().mark_all_damaged(arena);
  for (const ShardFault& fault : found.faults) pool.shards().log_fault(arena, fault);
  if (found.faults.empty()) pool.checks().note(arena, Check::Kind::kRead);
}

}  // namespace shardwell::detail
