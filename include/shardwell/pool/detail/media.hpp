#pragma once

// Reading what is on the media, and not what some cache says is there.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

#include "shardwell/pool/detail/journal_files.hpp"
#include "shardwell/pool/detail/pool.hpp"

namespace shardwell::detail {

inline bool is_local(const Member& member) { return member.device && !member.device->is_remote(); }

/// Looks at the devices as if for the first time, and has the next reads of labels, records and
/// journals come from their media.
inline std::shared_ptr<const Survey> look_at_media(Pool& pool) {
  pool.on_devices(*pool.survey(), [](std::size_t, const Device& device) {
    for (const char* folder : {"", kCatalogFolder, kJournalFolder}) device.uncache(folder);
  });
  pool.reread_records();
  return pool.survey();
}

/// Reads every block of an arena's shards on local devices from their media, and logs the outcome.
/// It repairs nothing. Safe from many threads.
inline void check_local_shards(Pool& pool, const ArenaId& arena) {
  const auto seen = pool.survey();
  const Placement where = pool.placement(arena, *seen);
  ShardSources sources = pool.sources(arena);
  sources.resize(where.size());
  for (std::size_t position = 0; position < where.size(); ++position) {
    if (where[position] == kNowhere || !is_local(seen->members[where[position]]))
      sources[position].reset();
  }
  pool.uncache(arena);
  ShardCheck found;
  const auto failure =
      failure_of([&] { found = ShardSet{ObjectId{arena.bytes}, sources}.check(); });
  for (std::size_t position = 0; failure && position < sources.size(); ++position) {
    found.faults.push_back({position, Pool::kNoLabel});
  }
  std::erase_if(found.faults, [&](const ShardFault& fault) {
    return fault.position >= sources.size() || !sources[fault.position];
  });
  if (found.disputed) return pool.distrust(arena);
  for (const ShardFault& fault : found.faults) pool.log_fault(arena, fault);
  if (found.faults.empty()) pool.checks().note(arena, Check::Kind::kRead);
}

}  // namespace shardwell::detail
