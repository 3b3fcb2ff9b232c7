#pragma once

// Where the members of a tar stream were on the machine that it came from.
//
// Members' names start at some folder, the *base*, which the stream does not record. For a backup
// of /home/ann, borg writes "home/ann/notes", `tar -c ann` writes "ann/notes", and `tar -C ann -c
// .` writes "./notes". So each folder from the root down to the snapshot's top is a candidate, and
// a member rules out those from which it would lie outside the paths that were backed up.

#include <algorithm>
#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "shardwell/archive/detail/backup/source_paths.hpp"
#include "shardwell/archive/detail/tar/member.hpp"

namespace shardwell::detail::tar {

/// The paths that a stream is a backup of, and the excludes as they apply to them. A *place* is the
/// absolute path that a member had.
class Origin {
 public:
  /// `paths` and `base` are as in TarOptions. With no paths, the stream is taken to be of "/".
  Origin(const std::vector<std::string>& paths, const std::string& base,
         const std::vector<std::string>& exclude)
      : excludes_{exclude} {
    if (paths.empty() && !base.empty())
      throw InvalidArgument{"the folder that the members start from needs the paths (--as) too"};
    for (const std::string& path : paths) {
      if (path.empty()) throw InvalidArgument{"a path that the tar stream stands for is empty"};
      named_.push_back(typed_path(path));
    }
    if (paths.empty()) named_ = {"/"};
    std::ranges::sort(named_);
    named_.erase(std::unique(named_.begin(), named_.end()), named_.end());
    std::vector<SourcePath> sources;
    for (const std::string& path : named_) sources.push_back({path, path});
    choose_bases(common_parent(sources), base);

    sources = without_excluded(sources, excludes_, warnings_);
    top_ = common_parent(sources);
    for (const SourcePath& source : sources) {
      paths_.push_back(source.typed);
      patterns_[source.typed] =
          excludes_.interpretations_for(source, split_path(relative_to(source.typed, top_)));
    }
  }

  /// The snapshot's paths, which are sorted, and the folder that holds them all.
  [[nodiscard]] const std::vector<std::string>& paths() const noexcept { return paths_; }
  [[nodiscard]] const std::string& top() const noexcept { return top_; }

  /// The bases that fit all members so far, the likeliest first. There is at least one.
  [[nodiscard]] const std::vector<std::string>& bases() const noexcept { return bases_; }

  /// Rules out the bases that `member`, whose cleaned name is `name`, does not fit. Throws
  /// InvalidArgument if it fits none.
  void admit(const Member& member, const std::string& name) {
    if (name.empty()) bases_.erase(bases_.begin(), bases_.end() - 1);
    std::erase_if(bases_, [&](const std::string& base) {
      const std::string place = join_path(base, name);
      return !is_in_named(place) && !(member.is_folder() && leads_to(named_, place));
    });
    if (!bases_.empty()) return;
    throw InvalidArgument{"the tar member '" + member.name +
                          "' is in none of the paths that the stream is said to be of. Name them "
                          "all with --as. No snapshot was made"};
  }

  /// Whether a backup of the paths would leave out what is at `place`.
  bool is_left_out(const std::string& place, bool is_folder) {
    if (excludes_.empty() || patterns_.contains(place)) return false;
    if (is_folder && leads_to(paths_, place)) return false;
    // Each folder on the way down from the nearest path is judged by every path that holds it.
    std::vector<std::string> holders;
    for (std::string folder = place; folder != "/";) {
      folder = parent_path(folder);
      if (patterns_.contains(folder)) holders.push_back(folder);
    }
    if (holders.empty()) return true;
    const std::vector<std::string> parts = split_path(place);
    for (std::size_t end = split_path(holders.front()).size() + 1; end <= parts.size(); ++end) {
      for (const std::string& holder : holders) {
        const auto way = std::span{parts}.first(end).subspan(split_path(holder).size());
        if (Excludes::match(patterns_.at(holder), way, is_folder || end < parts.size(), &excludes_))
          return true;
      }
    }
    return false;
  }

  /// The warnings about exclude patterns. Call it once all members have been judged.
  [[nodiscard]] std::vector<Problem> warnings() const {
    std::vector<Problem> all = excludes_.warnings();
    all.insert(all.begin(), warnings_.begin(), warnings_.end());
    return all;
  }

 private:
  void choose_bases(const std::string& lowest, const std::string& given) {
    if (given.empty()) {
      bases_ = {"/"};
      for (const std::string& part : split_path(lowest))
        bases_.push_back(join_path(bases_.back(), part));
      return;
    }
    bases_ = {typed_path(given)};
    if (is_within(lowest, bases_.front())) return;
    throw InvalidArgument{"the members cannot start from " + bases_.front() +
                          ", since it does not hold all the paths that the stream is of"};
  }

  [[nodiscard]] bool is_in_named(std::string place) const {
    for (; !std::ranges::binary_search(named_, place); place = parent_path(place)) {
      if (place == "/") return false;
    }
    return true;
  }

  /// Whether one of the `sorted` paths is below `folder`.
  static bool leads_to(const std::vector<std::string>& sorted, const std::string& folder) {
    const auto next = std::ranges::lower_bound(sorted, folder == "/" ? folder : folder + "/");
    return next != sorted.end() && is_within(*next, folder);
  }

  Excludes excludes_;
  std::vector<Problem> warnings_;
  std::vector<std::string> named_;  // The paths that were given, sorted.
  std::vector<std::string> paths_;  // Those of them that are not excluded.
  std::string top_;
  std::vector<std::string> bases_;
  std::map<std::string, std::vector<Excludes::Interpretation>> patterns_;  // For each of `paths_`.
};

}  // namespace shardwell::detail::tar
