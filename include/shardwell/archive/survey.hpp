#pragma once

// Measures how much deduplication and compression would save on some data, without a store.

#include <string>
#include <vector>

#include "shardwell/core/detail/separate.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/survey/options.hpp"

namespace shardwell {

/// Reads `paths` once, as a backup would, and reports what a store would keep of them at each chunk
/// size. It writes nothing. Files that cannot be read are listed in the report's `problems`.
///
/// Throws NotFound if a path does not exist, and InvalidArgument if there is no path or a chunk
/// size is not valid.
SurveyReport survey_data(const std::vector<std::string>& paths, const SurveyOptions& options = {},
                         Progress* progress = nullptr);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/survey.hpp"
#endif
