#pragma once

// The paths that a backup was given: how they are spelled in the snapshot, and where they lead.

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include "shardwell/archive/detail/backup/excludes.hpp"
#include "shardwell/os/detail/ranges.hpp"

namespace shardwell::detail {

/// Resolves the paths of a backup, and returns them sorted and without repeats. Symlinks are
/// resolved only here, so a link that is changed during the backup cannot mix two trees in one
/// snapshot.
inline std::vector<SourcePath> resolve_paths(const std::vector<std::string>& paths,
                                             const std::vector<std::string>& keep_as_links) {
  if (paths.empty()) throw InvalidArgument{"no path to back up was given"};
  std::map<std::string, SourcePath> by_typed;
  const std::set<std::string> links{keep_as_links.begin(), keep_as_links.end()};
  for (const std::string& path : paths) {
    std::error_code error;
    if (links.contains(path) && std::filesystem::is_symlink(path, error)) {
      const std::string typed = typed_path(path);
      by_typed.emplace(
          typed,
          SourcePath{typed, join_path(real_path(parent_path(typed)), base_name(typed)), true});
      continue;
    }
    const std::string real = std::filesystem::canonical(path, error);
    if (error && !path.empty() && status_at({}, path) && std::filesystem::is_other(path, error)) {
      throw InvalidArgument{"cannot back up " + path + " with other paths: it is a stream"};
    }
    if (error == std::errc::no_such_file_or_directory || path.empty()) {
      throw NotFound{"cannot back up '" + path + "': it does not exist"};
    }
    if (error) throw IoError{"cannot back up " + path, error.value()};
    const std::string typed = typed_path(path);
    by_typed.emplace(typed, SourcePath{typed, real});
  }
  if (by_typed.size() == 1 && by_typed.begin()->second.is_kept_as_link)
    throw InvalidArgument{"cannot back up only " + paths.front() + ": it is a symlink"};
  return take_values(by_typed);
}

/// The nearest other source whose typed path contains that of `source`, or null. `sources` is
/// sorted.
inline const SourcePath* holder_of(const SourcePath& source,
                                   const std::vector<SourcePath>& sources) {
  for (std::string folder = source.typed; folder != "/";) {
    folder = parent_path(folder);
    const auto found = std::ranges::lower_bound(sources, folder, {}, &SourcePath::typed);
    if (found != sources.end() && found->typed == folder) return &*found;
  }
  return nullptr;
}

/// Drops the named paths that are also excluded, as in `backup * --exclude secret.key`. A path is
/// kept regardless if it is the only one, or is inside another named path, since the user then
/// clearly meant it as an exception.
inline std::vector<SourcePath> without_excluded(const std::vector<SourcePath>& sources,
                                                const Excludes& excludes,
                                                std::vector<Problem>& problems) {
  if (sources.size() == 1 || excludes.empty()) return sources;
  std::vector<SourcePath> kept;
  for (const SourcePath& source : sources) {
    const auto verdict =
        holder_of(source, sources) != nullptr
            ? Excludes::Verdict::kKeep
            : excludes.verdict_for_named(source, std::filesystem::is_directory(source.real));
    if (verdict != Excludes::Verdict::kLeaveOut) kept.push_back(source);
    if (verdict != Excludes::Verdict::kUnclear) continue;
    problems.push_back(
        {source.typed, source.typed +
                           " matches an exclude pattern, and was backed up since it was named. "
                           "Add its whole path as a last pattern: as it is to leave it out, or "
                           "after a ! to keep it"});
  }
  if (kept.empty()) throw InvalidArgument{"each path to back up is also excluded"};
  return kept;
}

/// The path under which `source` is stored. That is its typed path, unless it passes through a
/// symlink in another source that leads back into that same source. It is then stored at its real
/// place, so that the link can stay a link.
inline std::string place_of(const SourcePath& source, const std::vector<SourcePath>& sources) {
  const SourcePath* holder = holder_of(source, sources);
  if (holder == nullptr || !is_within(source.real, holder->real)) return source.typed;
  return join_path(place_of(*holder, sources), relative_to(source.real, holder->real));
}

inline std::string common_parent(const std::vector<SourcePath>& sources) {
  std::string top = sources.front().typed;
  for (const SourcePath& source : sources) {
    while (!is_within(source.typed, top)) top = parent_path(top);
  }
  return top;
}

}  // namespace shardwell::detail
