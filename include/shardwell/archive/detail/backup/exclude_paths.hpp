#pragma once

// An exclude pattern with a slash is a path, and people write such paths from different starting
// points: the source, the working folder, the root, or a folder above the source. This file
// rewrites each of those interpretations as a pattern relative to one source, so that adding
// another source to a backup does not change what a pattern means.

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/pattern.hpp"
#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/os/detail/environment.hpp"
#include "shardwell/os/detail/path.hpp"

namespace shardwell::detail {

/// A path that was named for backup.
struct SourcePath {
  std::string typed;  ///< Absolute, with the symlinks that the user typed.
  std::string real;   ///< Free of symlinks, but for its last part if it `is_kept_as_link`.
  bool is_kept_as_link = false;
};

/// The name that a part of a pattern matches, if it has no wildcard.
inline std::optional<std::string> literal_of(const std::string& part) {
  std::string name;
  for (std::size_t i = 0; i < part.size(); ++i) {
    if (part[i] == '*' || part[i] == '?' || part[i] == '[') return std::nullopt;
    if (part[i] == '\\') ++i;
    if (i == part.size()) return std::nullopt;
    name += part[i];
  }
  return name;
}

/// The pattern that matches only `path`.
inline std::string escaped(const std::string& path) {
  std::string pattern;
  for (const char c : path) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return pattern;
}

/// `text` with a leading ~, and each $NAME or ${NAME} that is set, replaced as a shell would.
inline std::string expanded(std::string text) {
  std::string done;
  if (text.starts_with('~')) {
    const std::string user = text.substr(0, text.find('/'));
    if (const std::string home = expand_home(user); home != user) {
      done = escaped(home);
      text.erase(0, user.size());
    }
  }
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool braced = text.compare(i, 2, "${") == 0;
    const std::size_t start = i + (braced ? 2 : 1);
    std::size_t end = start;
    while (text[i] == '$' && end < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[end])) != 0 || text[end] == '_')) {
      ++end;
    }
    const bool is_variable = end > start && (!braced || text[end] == '}');
    const char* value =
        is_variable ? std::getenv(text.substr(start, end - start).c_str()) : nullptr;
    if (value != nullptr && *value != '\0') {
      done += escaped(value);
      i = braced ? end : end - 1;
    } else {
      done += text[i];
      if (text[i] == '\\' && i + 1 < text.size()) done += text[++i];
    }
  }
  return done;
}

/// Joins the leading `parts` that have no wildcard into a path. Returns the path and how many parts
/// it used.
inline std::pair<std::string, std::size_t> literal_start(std::span<const std::string> parts) {
  std::string path;
  std::size_t count = 0;
  for (; count < parts.size(); ++count) {
    const auto name = literal_of(parts[count]);
    if (!name) break;
    path = join_path(path, *name);
  }
  return {path, count};
}

/// Expands the wildcards in the folders of `spellings.front()` against the file system. For each
/// match that passes through a symlink, adds a spelling with the real path.
inline void add_wildcard_links(std::vector<PatternParts>& spellings) {
  const PatternParts parts = spellings.front();
  const auto stop = std::find(parts.begin(), parts.end() - 1, "**");
  if (literal_start(parts).second >= static_cast<std::size_t>(stop - parts.begin())) return;
  std::string folders = "/";
  for (auto part = parts.begin(); part != stop; ++part) folders = join_path(folders, *part);
  for (const std::string& folder : glob_paths(folders)) {
    const std::string real = real_path(folder);
    if (real == folder) continue;
    PatternParts& whole = spellings.emplace_back(split_path(escaped(real)));
    whole.insert(whole.end(), stop, parts.end());
  }
}

/// Takes `pattern` as a file system path, absolute or from the working folder, and returns its
/// spellings as absolute patterns: as typed, and with symlinks resolved. Returns none if it starts
/// with a wildcard.
inline std::vector<PatternParts> from_the_root(const Pattern& pattern) {
  const std::span<const std::string> parts{pattern.parts};
  // The last part is left alone: if it is a symlink, it is the link that is meant.
  const auto [start, count] = literal_start(parts.first(parts.size() - 1));
  if (!literal_of(parts.front())) return {};
  const std::string path = pattern.is_rooted ? "/" + start : start;
  const auto typed = try_value<IoError>([&] { return typed_path(path); });
  if (!typed) return {};  // The working folder has been removed, so nothing is in it.

  std::vector<PatternParts> spellings;
  for (const std::string& folder : {*typed, real_path(*typed)}) {
    PatternParts& whole = spellings.emplace_back(split_path(escaped(folder)));
    whole.insert(whole.end(), parts.begin() + static_cast<std::ptrdiff_t>(count), parts.end());
  }
  add_wildcard_links(spellings);
  return spellings;
}

/// Matches the start of the pattern `parts` against the folders of `way`, and returns the rest of
/// the pattern, or nothing if it does not match. The rest is empty if the pattern ends at that
/// folder, or if all that is left is a final **.
inline std::optional<PatternParts> remainder_after(std::span<const std::string> way,
                                                   std::span<const std::string> parts) {
  for (; !way.empty(); way = way.subspan(1), parts = parts.subspan(1)) {
    if (parts.empty()) return std::nullopt;
    if (parts.front() == "**") {
      if (parts.size() == 2 && parts.back() == "*") return PatternParts{};
      break;
    }
    if (!matches_wildcard(parts.front(), way.front())) return std::nullopt;
  }
  return PatternParts{parts.begin(), parts.end()};
}

/// The interpretations of an anchored pattern that start in a folder above `source`, each rewritten
/// relative to `source`. `spellings` is the result of `from_the_root`.
inline std::vector<PatternParts> interpretations_from_above(
    const Pattern& pattern, const std::vector<PatternParts>& spellings, const SourcePath& source) {
  std::vector<PatternParts> interpretations;
  const auto add = [&](std::span<const std::string> way, std::span<const std::string> parts) {
    auto rest = remainder_after(way, parts);
    if (!rest || rest->empty() || *rest == pattern.parts) return;
    if (std::ranges::count(interpretations, *rest) == 0)
      interpretations.push_back(std::move(*rest));
  };
  std::span<const std::string> parts{pattern.parts};
  const bool is_floating = parts.front() == "**";
  if (is_floating) parts = parts.subspan(1);
  const std::string start = literal_start(parts).first;
  std::optional<bool> starts_inside;
  for (const std::string& path : {source.typed, source.real}) {
    const std::vector<std::string> way = split_path(path);
    for (const PatternParts& spelling : spellings) add(way, spelling);
    for (std::size_t i = 0; i < way.size() && !start.empty(); ++i) {
      if (literal_of(parts.front()) != way[i]) continue;
      // In the source `site`, which holds another `site`, /site/logs means the inner one.
      std::error_code absent;
      if (!starts_inside) {
        starts_inside = !is_floating && std::filesystem::exists(join_path(path, start), absent);
      }
      // An exclude list may be shared by many backups, so logs/* is not taken to exclude everything
      // in a source that is itself named logs.
      const bool takes_all = std::ranges::all_of(
          parts.subspan(1), [](const std::string& part) { return part == "*" || part == "**"; });
      if (*starts_inside || (takes_all && (is_floating || !pattern.is_rooted))) continue;
      add(std::span{way}.subspan(i), parts);
    }
  }
  return interpretations;
}

}  // namespace shardwell::detail
