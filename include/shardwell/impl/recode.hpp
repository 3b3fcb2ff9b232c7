#pragma once

// The definitions of the functions in archive/recode.hpp.

#include "shardwell/archive/recode.hpp"
#include "shardwell/store/detail/recode_old_data.hpp"
#include "shardwell/store/detail/upgrade.hpp"

namespace shardwell {

SHARDWELL_INLINE RecodeReport recode(Store& store, const RecodeOptions& options,
                                     Progress* progress) {
  detail::Session& session = *detail::session_of(store);
  session.puts().try_flush();
  const detail::FullListing everything{session.pool().devices()};
  session.chunks().begin();
  RecodeReport report = detail::Recoder{session, detail::or_no_progress(progress)}.run(options);
  if (!options.dry_run) detail::pack_journals(session);
  return report;
}

SHARDWELL_INLINE UpgradeReport upgrade(Store& store, const UpgradeOptions& options,
                                       Progress* progress) {
  detail::Session& session = *detail::session_of(store);
  session.puts().try_flush();
  const detail::FullListing everything{session.pool().devices()};
  session.chunks().begin();
  return detail::upgrade_store(session, options, detail::or_no_progress(progress));
}

}  // namespace shardwell
