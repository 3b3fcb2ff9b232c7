#pragma once

// Parses and matches one line of gitignore syntax, for excludes and for searches.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/os/detail/path.hpp"

namespace shardwell::detail {

/// A pattern split at its slashes.
using PatternParts = std::vector<std::string>;

/// Whether `pattern` matches all of `path`, where ** matches any number of names. After a mismatch
/// it backtracks only to the latest **, which is enough and keeps the time quadratic at worst.
inline bool match_parts(const PatternParts& pattern, std::span<const std::string> path) {
  std::size_t p = 0;
  std::size_t after_stars = 0;
  std::size_t taken = 0;
  for (std::size_t i = 0; i < path.size();) {
    if (p < pattern.size() && pattern[p] == "**") {
      after_stars = ++p;
      taken = i;
    } else if (p < pattern.size() && matches_wildcard(pattern[p], path[i])) {
      ++p;
      ++i;
    } else if (after_stars != 0) {
      p = after_stars;
      i = ++taken;
    } else {
      return false;
    }
  }
  return p == pattern.size();
}

/// One line of a gitignore file.
struct Pattern {
  PatternParts parts;
  bool negated = false;
  bool folders_only = false;
  bool anchored = false;   ///< It has a slash, so it matches a path and not a name at any depth.
  bool is_rooted = false;  ///< It starts with a slash.

  /// Returns nothing for a blank line or a comment.
  static std::optional<Pattern> parse(std::string_view line) {
    line = without_trailing_spaces(line);
    if (line.starts_with('#')) return std::nullopt;
    Pattern pattern;
    pattern.negated = line.starts_with('!');
    if (pattern.negated) line.remove_prefix(1);
    pattern.folders_only = line.ends_with('/');
    if (pattern.folders_only) line.remove_suffix(1);
    pattern.anchored = line.find('/') != std::string_view::npos;
    pattern.is_rooted = line.starts_with('/');
    pattern.parts = split_path(line);
    if (pattern.parts.empty()) return std::nullopt;
    for (std::string& part : pattern.parts) {
      if (part.size() > 2 && part.find_first_not_of('*') == std::string::npos) part = "**";
    }
    // A final ** is everything inside a folder, but not the folder.
    if (pattern.anchored && pattern.parts.back() == "**") pattern.parts.emplace_back("*");
    return pattern;
  }

  [[nodiscard]] bool match(std::span<const std::string> path, bool is_folder) const {
    if (path.empty() || (folders_only && !is_folder)) return false;
    return anchored ? match_parts(parts, path) : matches_wildcard(parts.front(), path.back());
  }

  /// Strips the spaces at the end of a line, except one that a backslash escapes.
  static std::string_view without_trailing_spaces(std::string_view line) {
    std::size_t end = 0;
    for (std::size_t i = 0; i < line.size(); ++i) {
      if (line[i] == ' ') continue;
      if (line[i] == '\\') ++i;
      end = i + 1;
    }
    return line.substr(0, end);
  }
};

}  // namespace shardwell::detail
