#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// Says which code each arena has, whether or not the store is locked. Without the key no arena can
/// be indexed, so those that the cached index lacks cost a read of one label each. The caller keeps
/// `session` alive.
class ArenaCodes {
 public:
  explicit ArenaCodes(Session& session) : session_{&session} {
    constexpr std::uint64_t kIndexMemoryBytes = 1 << 20;
    if (session.locked())
      cached_.emplace(join_path(session.cache_folder(), kIndexFolder), kIndexMemoryBytes);
  }

  /// Returns the spec, or nothing if the arena has never been read and cannot be now.
  std::optional<std::string> of(const ArenaId& arena) {
    const auto facts = cached_ ? cached_->facts(arena) : session_->chunks().index().facts(arena);
    if (facts) return facts->code;
    if (!cached_) return std::nullopt;
    const auto [labelled, is_new] = labelled_.try_emplace(arena);
    if (is_new) {
      labelled->second = try_value(
          [&] { return std::string{session_->pool().shards().open(arena)->code().spec()}; });
    }
    return labelled->second;
  }

 private:
  Session* session_;
  std::optional<KeyIndex> cached_;  // Only in a locked store.
  std::map<ArenaId, std::optional<std::string>> labelled_;
};

}  // namespace shardwell::detail
