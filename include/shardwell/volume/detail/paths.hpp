#pragma once

// Paths in a volume: checking those that users give, and finding those of an inode.

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/volume/detail/index_records.hpp"
#include "shardwell/volume/detail/scan.hpp"

namespace shardwell::detail {

inline constexpr std::size_t kMaxNameBytes = 255;

/// Returns `path` relative to the top of a volume, without redundant slashes and dots. Throws if it
/// is too deep, or has "..", a null character or a name that is too long.
inline std::string volume_path(std::string_view path) {
  const std::vector<std::string> parts = split_path(path);
  if (parts.size() >= kMaxDepth) throw InvalidArgument{"a path in a volume is too deep"};
  std::string clean;
  for (const std::string& part : parts) {
    if (part == ".." || part.find('\0') != std::string::npos)
      throw InvalidArgument{"a path in a volume cannot have '..' or a null character in it"};
    if (part.size() > kMaxNameBytes) throw IoError{"cannot use " + std::string{path}, ENAMETOOLONG};
    clean = join_path(clean, part);
  }
  return clean;
}

/// Joins two paths, and checks the result. Renames can nest folders more deeply than `volume_path`
/// allows, so this check is what bounds a recursive walk.
inline std::string path_below(const std::string& folder, const std::string& name) {
  return volume_path(join_path(folder, name));
}

/// Returns each folder that has a name for `inode` at version `at`, with that name. The result is
/// empty if the volume has no index then.
inline std::vector<std::pair<InodeNumber, std::string>> names_of(History& history,
                                                                 InodeNumber inode, Version at) {
  const std::string prefix = inode_key(kParentKey, inode);
  std::vector<std::pair<InodeNumber, std::string>> names;
  for (const VersionRecord& record : live_records(history, prefix, at)) {
    const InodeNumber folder = inode_at(record.first.key, prefix.size());
    names.emplace_back(folder, record.first.key.substr(prefix.size() + kInodeBytes));
  }
  return names;
}

/// Finds the paths of inodes at one version that has an index. The caller keeps `history` alive.
class PathFinder {
 public:
  PathFinder(History& history, Version at) : history_{&history}, at_{at} {}

  /// Returns every path of `inode`, in order. Throws FormatError if it has none.
  const std::vector<std::string>& paths(InodeNumber inode) { return find(inode, 0); }

  const std::string& first_path(InodeNumber inode) { return paths(inode).front(); }

 private:
  const std::vector<std::string>& find(InodeNumber inode, std::size_t depth) {
    if (const auto known = known_.find(inode); known != known_.end()) return known->second;
    if (depth == kMaxDepth) throw InvalidArgument{"a path in a volume is too deep"};
    std::vector<std::string> paths;
    for (const auto& [folder, name] : names_of(*history_, inode, at_))
      paths.push_back(join_path(find(folder, depth + 1).front(), name));
    if (paths.empty()) throw FormatError{"bad volume: its index lists a file that has no name"};
    std::ranges::sort(paths);
    return known_[inode] = std::move(paths);
  }

  History* history_;
  Version at_;
  std::map<InodeNumber, std::vector<std::string>> known_{{kTopInode, {std::string{}}}};
};

}  // namespace shardwell::detail
