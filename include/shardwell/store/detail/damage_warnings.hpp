#pragma once

// What `status` says of loss that is known, and of how far its own knowledge can be trusted.

#include <algorithm>
#include <string>
#include <vector>

#include "shardwell/repair/detail/journal_scrub.hpp"
#include "shardwell/store/detail/known_loss.hpp"

namespace shardwell::detail {

/// `what` cannot be read whole, in the light of the devices that are missing.
inline std::string loss_warning(const PoolState& state, const std::string& what) {
  if (state.present_devices() < state.members.size())
    return "data is lost unless the missing devices come back: " + what + " cannot be read whole";
  return "data is lost: " + what + " cannot be read whole. Run scrub, which names what to do";
}

/// Whether a commit to a volume is still unreadable, if a read or a scrub has met one that was.
inline bool has_lost_commit(Pool& pool) {
  return pool.health().has(HealthLog::Doubt::kJournals) &&
         std::ranges::any_of(JournalScrubber{pool, false}.run(),
                             [](const JournalFault& fault) { return fault.device == kNowhere; });
}

/// The reasons why the health log may be too reassuring.
inline std::vector<std::string> health_log_warnings(const HealthLog& health) {
  std::vector<std::string> sentences;
  if (const auto failure = health.write_failure()) {
    sentences.push_back("damage that reads and scrubs meet is not remembered: " + *failure +
                        ". Make the STORE writable, and run scrub");
  }
  if (health.has(HealthLog::Doubt::kLog)) {
    sentences.push_back(health.path() +
                        " could not be read, so damage that was met may be forgotten. Run scrub");
  }
  if (health.last_scrub() > now()) {
    sentences.emplace_back(
        "the last scrub is dated in the future, so its age is unknown. Check the clock, and run "
        "scrub");
  }
  return sentences;
}

}  // namespace shardwell::detail
