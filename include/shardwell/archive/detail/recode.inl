// The definition of recode. Only recode.hpp includes this.

#include "shardwell/cas/detail/recode.hpp"

namespace shardwell {

SHARDWELL_INLINE RecodeReport recode(Store& store, const RecodeOptions& options,
                                     Progress* progress) {
  detail::Session& session = *detail::session_of(store);
  session.puts().try_flush();
  session.chunks().begin();
  return detail::Recoder{session.chunks(), session.threads(), detail::or_unwatched(progress),
                         detail::describe_root}
      .run(options);
}

}  // namespace shardwell
