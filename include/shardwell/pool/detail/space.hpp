#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "shardwell/pool/detail/placement.hpp"

namespace shardwell::detail {

/// What backups leave free on a device, so that forget and gc have room to work.
inline std::uint64_t reserve_bytes(const DeviceSpace& space) {
  return std::min(space.total_bytes / 16, std::uint64_t{256} << 20U);
}

/// Keeps writes out of the reserve, although devices may share a disk and writes overlap.
/// Thread-safe.
class SpaceKeeper {
 public:
  using Claim = std::map<std::string, std::uint64_t>;  ///< Bytes for each disk.

  /// Throws if the shards do not fit. They count as taken for as long as the result lives.
  std::shared_ptr<const Claim> claim(const std::vector<Member>& members, const Placement& placement,
                                     std::uint64_t shard_bytes) {
    const std::lock_guard lock{mutex_};
    std::erase_if(claims_, [](const auto& claim) { return claim.expired(); });
    Claim others;
    for (const auto& claim : claims_) {
      if (const auto held = claim.lock()) {
        for (const auto& [disk, size_bytes] : *held) others[disk] += size_bytes;
      }
    }
    auto wanted = std::make_shared<Claim>();
    for (const std::size_t number : placement) {
      const auto space = number == kNowhere ? std::nullopt : members[number].device->space();
      if (!space) continue;
      const std::string disk = members[number].device->disk();
      (*wanted)[disk] += shard_bytes;
      if (space->free_bytes < (*wanted)[disk] + others[disk] + reserve_bytes(*space)) {
        throw IoError{describe(members, number) +
                          " is full, but for what forget and gc need. Free some space with those",
                      ENOSPC};
      }
    }
    claims_.emplace_back(wanted);
    return wanted;
  }

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<const Claim>> claims_;
};

}  // namespace shardwell::detail
