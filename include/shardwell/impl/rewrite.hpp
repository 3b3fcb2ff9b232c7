#pragma once

// The definition of the function in archive/rewrite.hpp.

#include "shardwell/archive/detail/rewrite.hpp"
#include "shardwell/archive/rewrite.hpp"

namespace shardwell {

SHARDWELL_INLINE RewriteReport rewrite(Store& store, const RewriteOptions& options,
                                       Progress* progress) {
  return detail::retry_on_gc_conflict([&] {
    return detail::Rewriter{*detail::session_of(store), options, detail::or_no_progress(progress)}
        .run();
  });
}

}  // namespace shardwell
