#pragma once

// What deduplication and compression would save of some data. It needs no store.

#include <string>
#include <vector>

#include "shardwell/archive/detail/surveyor.hpp"
#include "shardwell/archive/survey_options.hpp"

namespace shardwell {

/// Reads `paths` once, as a backup would, and cuts what it reads at each chunk size.
inline SurveyReport survey_data(const std::vector<std::string>& paths,
                                const SurveyOptions& options = {}, Progress* progress = nullptr) {
  Progress unwatched;
  return detail::Surveyor{options, progress != nullptr ? *progress : unwatched}.run(paths);
}

}  // namespace shardwell
