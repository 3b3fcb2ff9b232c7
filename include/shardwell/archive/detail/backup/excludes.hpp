#pragma once

// The exclude patterns of one backup: what they leave out, and which of them look mistaken.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/backup/exclude_paths.hpp"
#include "shardwell/archive/snapshot.hpp"
#include "shardwell/os/detail/utf8.hpp"

namespace shardwell::detail {

/// Explains a likely typing mistake in a pattern that matched nothing. Returns an empty string if
/// the pattern looks right.
inline std::string mistake_in(std::string_view line) {
  constexpr auto kAbsent = std::string_view::npos;
  line = Pattern::without_trailing_spaces(line);
  const std::size_t first = line.find_first_not_of(" \t");
  if (first == kAbsent || line[first] == '#') return "";
  if (!is_utf8(line)) return "it is not UTF-8. Save its file as UTF-8";
  for (const std::string_view space : {" ", "\t", "\u00a0"}) {
    if (line.starts_with(space)) return "it is indented, and spaces count as part of a name";
    if (line.find(std::string{space} + "#") != kAbsent) return "a comment needs a line of its own";
    if (space != " " && line.ends_with(space)) return "it ends in a tab or a no-break space";
  }
  for (const std::string_view quote : {"\"", "'", "\u201c", "\u2018"}) {
    if (line.starts_with(quote)) return "quotes count as part of a name. Take them away";
  }
  for (const std::string_view prefix : {"- ", "+ ", "re:", "sh:", "fm:", "pp:", "pf:"}) {
    if (line.starts_with(prefix)) return "it starts like a rule of rsync or borg, not of gitignore";
  }
  if (line.ends_with(',') || line.ends_with(';') || line.find(",*") != kAbsent ||
      line.find(" *.") != kAbsent || line.find(";*") != kAbsent) {
    return "each pattern needs a line or an --exclude of its own";
  }
  for (std::size_t i = 0; i + 1 < line.size(); ++i) {
    if (line[i] != '\\') continue;
    const auto next = static_cast<unsigned char>(line[++i]);
    if (std::isalnum(next) != 0 || next == '.') return "folders are separated by /, not by \\";
  }
  const std::string path = expanded(std::string{line});
  const std::size_t slash = path.find('/');
  if ((path.starts_with('$') || path.starts_with('~')) && slash < path.size() - 1 &&
      path.find('.') > slash) {
    return "it starts with a variable or a user that is not known here";
  }
  return "";
}

/// The exclude patterns of a backup. It records which patterns have matched, for `warnings`, so
/// each walk works on its own copy.
class Excludes {
 public:
  /// One possible meaning of a line, rewritten as a pattern relative to one source.
  struct Interpretation {
    /// The folder that this interpretation takes the line to start at: the source, a folder above
    /// it, or the top of the snapshot by way of a leading wildcard. The values are bits.
    enum class Origin : std::uint8_t { kSource = 1, kAbove = 2, kTopByWildcard = 4 };

    Pattern pattern;
    std::size_t line = 0;
    Origin origin = Origin::kSource;
  };

  /// What a line says of a path that was itself named for backup.
  enum class Verdict : std::uint8_t { kKeep, kLeaveOut, kUnclear };

  /// Each of `lines` may hold several spellings of one pattern, separated by null characters.
  explicit Excludes(const std::vector<std::string>& lines) {
    for (const std::string& spellings : lines) {
      lines_.push_back({spellings.substr(0, spellings.find('\0'))});
      std::istringstream in{spellings};
      for (std::string text; std::getline(in, text, '\0');) {
        add(text);
        // Names such as $RECYCLE.BIN exist, so the line also stands as it is written.
        const std::string bang = text.starts_with('!') ? "!" : "";
        const std::string full = bang + expanded(text.substr(bang.size()));
        if (full != text) add(full);
      }
    }
  }

  [[nodiscard]] bool empty() const noexcept { return rules_.empty(); }

  /// Every interpretation of every line, for the files inside `source`. `way` is the path from the
  /// top of the snapshot to the source.
  [[nodiscard]] std::vector<Interpretation> interpretations_for(
      const SourcePath& source, std::span<const std::string> way) const {
    std::vector<Interpretation> interpretations;
    for (const Rule& rule : rules_) {
      const auto add = [&](PatternParts parts, Interpretation::Origin origin) {
        interpretations.push_back({rule.pattern, rule.line, origin});
        interpretations.back().pattern.parts = std::move(parts);
      };
      add(rule.pattern.parts, Interpretation::Origin::kSource);
      if (!rule.pattern.anchored) continue;
      const std::string& first = rule.pattern.parts.front();
      for (PatternParts& parts : interpretations_from_above(rule.pattern, rule.spellings, source)) {
        add(std::move(parts),
            first == "**" ? Interpretation::Origin::kSource : Interpretation::Origin::kAbove);
      }
      // The line may also start at the top of the snapshot, even with a wildcard, as in `backup a b
      // --exclude '*/secret'`.
      const bool is_literal = literal_of(first).has_value();
      if (way.empty() || first == "**" || (rule.pattern.negated && !is_literal)) continue;
      if (auto rest = remainder_after(way, rule.pattern.parts); rest && !rest->empty()) {
        add(std::move(*rest),
            is_literal ? Interpretation::Origin::kAbove : Interpretation::Origin::kTopByWildcard);
      }
    }
    return interpretations;
  }

  /// Whether `path` is excluded. It is relative to the source that `interpretations` were made for.
  /// As in a gitignore file, the last line that matches decides. If `counting` is not null, it
  /// notes the lines that match, for its `warnings`.
  static bool match(const std::vector<Interpretation>& interpretations,
                    std::span<const std::string> path, bool is_folder, Excludes* counting) {
    const Interpretation* last = nullptr;
    for (const Interpretation& interpretation : interpretations) {
      if (!interpretation.pattern.match(path, is_folder)) continue;
      const bool is_repeat = last != nullptr && last->line == interpretation.line;
      if (counting != nullptr && !is_repeat)
        counting->lines_[interpretation.line].origins |=
            static_cast<unsigned>(interpretation.origin);
      last = &interpretation;
    }
    return last != nullptr && !last->pattern.negated;
  }

  /// Whether a path that was itself named for backup is excluded. It is if a line spells out its
  /// path without wildcards or, for a file, gives its exact name. If a line gives a folder's name,
  /// or matches a file by a wildcard, the verdict is unclear: the user may have meant it only for
  /// what is inside the sources. `counting` is as for `match`.
  [[nodiscard]] Verdict verdict_for_named(const SourcePath& source, bool is_folder,
                                          Excludes* counting = nullptr) const {
    const std::string name = base_name(source.typed);
    const auto spells_it = [&](const PatternParts& parts) {
      const auto [path, count] = literal_start(parts);
      return count == parts.size() && ("/" + path == source.typed || "/" + path == source.real);
    };
    Verdict verdict = Verdict::kKeep;
    for (const auto& [pattern, line, spellings] : rules_) {
      if (pattern.folders_only && !is_folder) continue;
      const bool is_literal = literal_of(pattern.parts.front()).has_value();
      const bool applies = pattern.anchored ? std::ranges::any_of(spellings, spells_it)
                                            : (is_literal || !is_folder) &&
                                                  matches_wildcard(pattern.parts.front(), name);
      if (!applies) continue;
      if (counting != nullptr)
        counting->lines_[line].origins |= static_cast<unsigned>(Interpretation::Origin::kSource);
      const bool is_clear = pattern.anchored || (is_literal && !is_folder);
      verdict = pattern.negated ? Verdict::kKeep
                : is_clear      ? Verdict::kLeaveOut
                                : Verdict::kUnclear;
    }
    return verdict;
  }

  /// One line, and how it has matched so far.
  struct Line {
    std::string text;
    unsigned origins = 0;  ///< The Origin bits of the interpretations that have matched.

    [[nodiscard]] bool has_matched() const noexcept { return origins != 0; }

    /// Whether it has matched in a way that the user may not have meant.
    [[nodiscard]] bool is_ambiguous() const noexcept {
      return origins >= (static_cast<unsigned>(Interpretation::Origin::kSource) |
                         static_cast<unsigned>(Interpretation::Origin::kAbove));
    }
  };

  [[nodiscard]] const std::vector<Line>& lines() const noexcept { return lines_; }

  /// Call after a walk. Reports the lines that were ambiguous, or that matched nothing and look
  /// mistyped.
  [[nodiscard]] std::vector<Problem> warnings() const {
    std::vector<Problem> problems;
    for (const Line& line : lines_) {
      const std::string start = "the exclude pattern '" + line.text + "' ";
      if (line.is_ambiguous()) {
        problems.push_back({line.text, start +
                                           "may start at a source or at a folder above it, so what "
                                           "it matches either way was left out. Write it as an "
                                           "absolute path, or start it with **/"});
      } else if (const std::string mistake = line.has_matched() ? "" : mistake_in(line.text);
                 !mistake.empty()) {
        problems.push_back({line.text, start + "matched nothing: " + mistake});
      }
    }
    return problems;
  }

 private:
  struct Rule {
    Pattern pattern;
    std::size_t line = 0;
    std::vector<PatternParts> spellings;
  };

  void add(const std::string& text) {
    auto pattern = Pattern::parse(text);
    if (!pattern) return;
    std::vector<PatternParts> spellings = from_the_root(*pattern);
    rules_.push_back({std::move(*pattern), lines_.size() - 1, std::move(spellings)});
  }

  std::vector<Line> lines_;
  std::vector<Rule> rules_;
};

}  // namespace shardwell::detail
