#pragma once

// What deduplication and compression would save of some data. It needs no store.

#include <string>
#include <vector>

#include "shardwell/core/detail/separate.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/survey/options.hpp"

namespace shardwell {

/// Reads `paths` once, as a backup would, and cuts what it reads at each chunk size.
SurveyReport survey_data(const std::vector<std::string>& paths, const SurveyOptions& options = {},
                         Progress* progress = nullptr);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/survey.hpp"
#endif
