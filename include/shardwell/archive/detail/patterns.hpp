#pragma once

#include <fnmatch.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/detail/tree.hpp"

namespace shardwell::detail {

/// The rules of a gitignore file. The caller does not look inside a folder that matches.
class Patterns {
 public:
  /// Paths are relative to `top`. A pattern may also begin with that absolute path.
  Patterns(const std::vector<std::string>& lines, const std::string& top) {
    for (std::string_view line : lines) {
      line = without_trailing_spaces(line);
      if (line.empty() || line.starts_with('#')) continue;
      Rule rule;
      rule.negated = line.starts_with('!');
      if (rule.negated) line.remove_prefix(1);
      rule.folders_only = line.ends_with('/');
      if (rule.folders_only) line.remove_suffix(1);
      if (top.size() > 1 && line.starts_with(top + "/")) line.remove_prefix(top.size());
      rule.anchored = line.find('/') != std::string_view::npos;
      rule.parts = split_path(line);
      for (std::string& part : rule.parts) {
        if (part.size() > 2 && part.find_first_not_of('*') == std::string::npos) part = "**";
      }
      // A final ** is everything inside a folder, but not the folder.
      if (rule.anchored && !rule.parts.empty() && rule.parts.back() == "**")
        rule.parts.emplace_back("*");
      if (!rule.parts.empty()) rules_.push_back(std::move(rule));
    }
  }

  /// The last rule that applies decides.
  [[nodiscard]] bool match(std::string_view path, bool is_folder) const {
    if (rules_.empty()) return false;
    const std::vector<std::string> parts = split_path(path);
    if (parts.empty()) return false;
    const auto rule = std::find_if(rules_.rbegin(), rules_.rend(), [&](const Rule& candidate) {
      if (candidate.folders_only && !is_folder) return false;
      return candidate.anchored ? match_parts(candidate.parts, parts)
                                : match_part(candidate.parts.front(), parts.back());
    });
    return rule != rules_.rend() && !rule->negated;
  }

 private:
  struct Rule {
    std::vector<std::string> parts;
    bool negated = false;
    bool folders_only = false;
    bool anchored = false;
  };

  /// A space after a backslash stays.
  static std::string_view without_trailing_spaces(std::string_view line) {
    std::size_t end = 0;
    for (std::size_t i = 0; i < line.size(); ++i) {
      if (line[i] == ' ') continue;
      if (line[i] == '\\') ++i;
      end = i + 1;
    }
    return line.substr(0, end);
  }

  static bool match_part(const std::string& pattern, const std::string& name) {
    return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  }

  /// On a mismatch only the latest ** takes one more part, which suffices and keeps this quadratic.
  static bool match_parts(const std::vector<std::string>& pattern,
                          const std::vector<std::string>& path) {
    std::size_t p = 0;
    std::size_t after_stars = 0;
    std::size_t taken = 0;
    for (std::size_t i = 0; i < path.size();) {
      if (p < pattern.size() && pattern[p] == "**") {
        after_stars = ++p;
        taken = i;
      } else if (p < pattern.size() && match_part(pattern[p], path[i])) {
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

  std::vector<Rule> rules_;
};

}  // namespace shardwell::detail
