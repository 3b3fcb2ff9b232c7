// The definition of recode. Only recode.hpp includes this.

#include "shardwell/store/detail/old_codes.hpp"

namespace shardwell {

SHARDWELL_INLINE RecodeReport recode(Store& store, const RecodeOptions& options,
                                     Progress* progress) {
  detail::Session& session = *detail::session_of(store);
  session.puts().try_flush();
  session.chunks().begin();
  RecodeReport report = detail::Recoder{session.chunks(), session.threads(),
                                        detail::or_unwatched(progress), detail::describe_root}
                            .run(options);
  detail::pack_journals(session);
  return report;
}

}  // namespace shardwell
