#pragma once

// What exclude patterns say of the paths that were named for backup. A backup never leaves out
// what is above those, so a rewrite does not remove it either, but must say that it has not.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "shardwell/archive/detail/backup/excludes.hpp"

namespace shardwell::detail {

/// A source as a snapshot records it. This machine's symlinks say nothing of where it led then.
inline SourcePath recorded_source(const std::string& top, const std::string& path) {
  const std::string typed = join_path(top.empty() ? "/" : top, path);
  return {typed, typed};
}

/// Judges the sources of snapshots whose top is one folder. Paths are relative to that.
class SourceRules {
 public:
  SourceRules(const Excludes& excludes, const std::string& top)
      : excludes_{excludes},
        top_{top},
        from_top_{excludes.interpretations_for(recorded_source(top, ""), {})},
        from_root_{excludes.interpretations_for(recorded_source("", ""), {})},
        above_top_{from_root_} {
    // *log* is hardly meant for /var/log/app, in a snapshot of that folder.
    std::erase_if(above_top_, [](const Excludes::Interpretation& one) {
      return !one.pattern.anchored && !literal_of(one.pattern.parts.front());
    });
  }

  /// Whether a source goes. A folder does only if a pattern spells out its path. A file does if any
  /// matches it, unless it `is_nested`: named as an exception inside another source.
  bool removes(const std::string& path, bool is_folder, bool is_nested) {
    if (!is_folder && !is_nested && Excludes::match(from_top_, split_path(path), false, &excludes_))
      return true;
    return excludes_.verdict_for_named(recorded_source(top_, path), is_folder, &excludes_) ==
           Excludes::Verdict::kLeaveOut;
  }

  /// Returns the absolute path of the source, or of the nearest folder above it, that a pattern
  /// matches.
  std::optional<std::string> match_at_or_above(const std::string& path, bool is_folder) {
    const std::vector<std::string> parts = split_path(recorded_source(top_, path).typed);
    const std::size_t top_depth = split_path(top_).size();
    std::optional<std::string> match;
    std::string way = "/";
    for (std::size_t depth = 1; depth <= parts.size(); ++depth) {
      way = join_path(way, parts[depth - 1]);
      if (Excludes::match(depth < top_depth ? above_top_ : from_root_,
                          std::span{parts}.first(depth), is_folder || depth < parts.size(),
                          &excludes_)) {
        match = way;
      }
    }
    return match;
  }

  [[nodiscard]] bool has_matched(std::size_t line) const {
    return excludes_.lines()[line].has_matched();
  }

 private:
  Excludes excludes_;
  std::string top_;
  std::vector<Excludes::Interpretation> from_top_;
  std::vector<Excludes::Interpretation> from_root_;
  std::vector<Excludes::Interpretation> above_top_;
};

}  // namespace shardwell::detail
