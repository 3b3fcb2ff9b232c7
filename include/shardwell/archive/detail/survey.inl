// What survey.hpp declares.

#include "shardwell/archive/detail/surveyor.hpp"

namespace shardwell {

SHARDWELL_INLINE SurveyReport survey_data(const std::vector<std::string>& paths,
                                          const SurveyOptions& options, Progress* progress) {
  Progress unwatched;
  return detail::Surveyor{options, progress != nullptr ? *progress : unwatched}.run(paths);
}

}  // namespace shardwell
