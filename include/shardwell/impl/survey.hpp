#pragma once

// Defines the function of archive/survey.hpp.

#include "shardwell/archive/survey.hpp"

#include "shardwell/survey/detail/surveyor.hpp"

namespace shardwell {

SHARDWELL_INLINE SurveyReport survey_data(const std::vector<std::string>& paths,
                                          const SurveyOptions& options, Progress* progress) {
  return detail::Surveyor{options, detail::or_no_progress(progress)}.run(paths);
}

}  // namespace shardwell
