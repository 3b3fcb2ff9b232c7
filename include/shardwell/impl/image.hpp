#pragma once

// Defines the functions of archive/image.hpp.

#include "shardwell/archive/image.hpp"

#include "shardwell/archive/detail/select.hpp"
#include "shardwell/image/detail/backup.hpp"
#include "shardwell/image/detail/deploy.hpp"

namespace shardwell {

SHARDWELL_INLINE ImageReport backup_image(Store& store, const std::string& path,
                                          const ImageOptions& image, const BackupOptions& options,
                                          Progress* progress) {
  detail::Session& session = *detail::session_of(store);
  const detail::disk::DiskFile source{path};
  source.require_raw();
  detail::check_changes(image, options, source);
  return detail::retry_on_gc_conflict([&] {
    return detail::take_image(session, source, image, options, detail::or_no_progress(progress));
  });
}

SHARDWELL_INLINE DeployReport deploy(const Store& store, std::string_view snapshot,
                                     const std::vector<std::string>& targets,
                                     const DeployOptions& options, Progress* progress) {
  detail::Session& session = *detail::session_of(store);
  return detail::deploy(session, detail::select_one(session, snapshot), targets, options,
                        detail::or_no_progress(progress));
}

}  // namespace shardwell
