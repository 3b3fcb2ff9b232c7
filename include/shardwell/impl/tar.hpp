#pragma once

// Defines the functions of archive/tar.hpp.

#include "shardwell/archive/tar.hpp"

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/detail/select.hpp"
#include "shardwell/archive/detail/tar/export.hpp"
#include "shardwell/archive/detail/tar/import.hpp"

namespace shardwell {

SHARDWELL_INLINE BackupReport backup_tar(Store& store, const StreamReader& read,
                                         const TarOptions& tar, const BackupOptions& options,
                                         Progress* progress) {
  return detail::tar::import_stream(*detail::session_of(store), {read, "-", "stdin"}, tar.paths,
                                    tar.relative_to, options, detail::or_no_progress(progress));
}

SHARDWELL_INLINE BackupReport backup_tar_file(Store& store, const std::string& path,
                                              const TarOptions& tar, const BackupOptions& options,
                                              Progress* progress) {
  const auto status = detail::status_of(path);
  if (!status) throw NotFound{"cannot back up '" + path + "': it does not exist"};
  if (status->is_folder()) throw InvalidArgument{path + " is a folder, not a tar file"};
  const detail::File file = detail::File::open(path, detail::kNonblockingFlags);
  if (status->is_file()) detail::or_no_progress(progress).expect(status->size_bytes());
  const auto read = [&](MutableBlock out) { return detail::read_if_ready(file, out); };
  return detail::tar::import_stream(
      *detail::session_of(store), {read, detail::typed_path(path), detail::base_name(path)},
      tar.paths, tar.relative_to, options, detail::or_no_progress(progress));
}

SHARDWELL_INLINE BackupReport backup_tar_command(Store& store,
                                                 const std::vector<std::string>& command,
                                                 const TarOptions& tar,
                                                 const BackupOptions& options, Progress* progress) {
  detail::Command running{command};
  const auto read = [&](MutableBlock out) { return running.read(out); };
  return detail::tar::import_stream(*detail::session_of(store),
                                    {read, "-", detail::base_name(command.front())}, tar.paths,
                                    tar.relative_to, options, detail::or_no_progress(progress));
}

SHARDWELL_INLINE RestoreReport write_tar(const Store& store, std::string_view snapshot,
                                         std::string_view path,
                                         const std::function<void(Block)>& sink,
                                         Progress* progress) {
  detail::Session& session = *detail::session_of(store);
  const detail::SnapshotRoot root = detail::select_one(session, snapshot);
  return detail::tar::Export{session, sink, detail::or_no_progress(progress)}.run(root, path);
}

}  // namespace shardwell
