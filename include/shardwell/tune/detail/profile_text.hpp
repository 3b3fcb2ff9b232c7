#pragma once

// Formats and parses the text of a profile file. docs/formats/profile.md describes the format.

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/codes/detail/message.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/gf/detail/registry.hpp"
#include "shardwell/tune/profile.hpp"

namespace shardwell::tune::detail {

inline constexpr std::string_view kProfileMagic = "shardwell-profile";
inline constexpr std::uint64_t kProfileVersion = 1;
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
inline constexpr std::string_view kProfileHeading =
    "# Written by `shardwell tune`. It changes speed, never results, and is safe to edit or "
    "delete.\n# Speeds are MB/s, and are only for reading.\n";

inline std::string speeds_text(const Speeds& speeds) {
  if (speeds == Speeds{}) return "\n";
  return join({" speed=", speeds.chosen, " default-speed=", speeds.by_default, "\n"});
}

inline std::string variant_text(const simd::Variant& variant) {
  return join({"isa=", simd::name(variant.isa), " tile-rows=", variant.tile_rows,
               " tile-columns=", variant.tile_columns, " tile-bytes=", variant.tile_bytes,
               " prefetch-bytes=", variant.prefetch_bytes,
               " streaming=", variant.streaming ? "yes" : "no"});
}

inline std::string format_profile(const Profile& profile) {
  std::string text{kProfileHeading};
  text += join({kProfileMagic, " version=", kProfileVersion, "\n"});
  text += join({"cpu model=", profile.cpu, " isa=", simd::name(profile.isa), "\n\n"});
  for (const auto& [width, workload, backend, speeds] : profile.backends) {
    text += join({"backend w=", width, " workload=", name(workload), " name=", backend});
    text += speeds_text(speeds);
  }
  for (const auto& [shape, variant, speeds] : profile.kernels) {
    text += join({"kernel w=", shape.width, " inputs=", shape.inputs, " outputs=", shape.outputs,
                  " block-bytes=", shape.block_bytes, " ", variant_text(variant)});
    text += speeds_text(speeds);
  }
  for (const FftCrossover& choice : profile.crossovers) {
    text += join({"crossover w=", choice.width, " k=", choice.k, " m=", choice.m,
                  choice.cantor ? " basis=cantor" : "",
                  " encode=", choice.encodes_by_fft ? "fft" : "matrix",
                  " fft-from-lost=", choice.fewest_lost, "\n"});
  }
  return text + "\nend\n";
}

/// One line of a profile: a word, then `key=value` pairs. The `take` methods remove the pair that
/// they read. Every error is thrown as InvalidArgument.
class ProfileLine {
 public:
  explicit ProfileLine(std::string_view text) {
    // Files that were joined end to end may have a byte order mark on any line.
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    std::string spaced;
    for (const char letter : text.substr(0, text.find('#'))) {
      if (letter == '=') spaced += " = ";
      if (letter != '=') spaced += to_lower(letter);
    }
    std::istringstream words{spaced};
    words.exceptions(std::ios::badbit);  // Or a failed allocation would look like the line's end.
    words >> kind_;
    for (std::string key, sign, value; words >> key;) {
      if (!(words >> sign >> value) || sign != "=") refuse({quote(key), " is not KEY=VALUE"});
      pairs_.emplace_back(key, value);
    }
  }

  /// Empty for a blank line or a comment.
  [[nodiscard]] const std::string& kind() const noexcept { return kind_; }

  std::string take(std::string_view key, const char* otherwise = nullptr) {
    for (auto pair = pairs_.begin(); pair != pairs_.end(); ++pair) {
      if (pair->first != key) continue;
      std::string value = std::move(pair->second);
      pairs_.erase(pair);
      return value;
    }
    if (otherwise == nullptr) refuse({key, " is missing"});
    return otherwise;
  }

  std::uint64_t take_number(std::string_view key, std::uint64_t limit,
                            const char* otherwise = nullptr) {
    const std::string text = take(key, otherwise);
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || end != text.data() + text.size() || number > limit) {
      refuse({key, " is a whole number up to ", limit, ", not ", quote(text)});
    }
    return number;
  }

  /// Reads a value that must be one of two words, and returns whether it is the first.
  bool take_either(std::string_view key, std::string_view first, std::string_view second,
                   const char* otherwise = nullptr) {
    const std::string text = take(key, otherwise);
    if (text != first && text != second) {
      refuse({key, " is ", first, " or ", second, ", not ", quote(text)});
    }
    return text == first;
  }

  unsigned take_width() {
    const auto width = static_cast<unsigned>(take_number("w", 32));
    gf::detail::check_width(width);
    return width;
  }

  simd::Isa take_isa() {
    const std::string text = take("isa");
    if (const auto isa = simd::parse_isa(text)) return *isa;
    refuse({quote(text), " is not an instruction set"});
  }

  Speeds take_speeds() {
    constexpr auto kAny = std::numeric_limits<std::uint64_t>::max();
    return {take_number("speed", kAny, "0"), take_number("default-speed", kAny, "0")};
  }

  void expect_no_more() const {
    if (!pairs_.empty()) refuse({"the key ", quote(pairs_[0].first), " is unknown or repeated"});
  }

 private:
  std::string kind_;
  std::vector<std::pair<std::string, std::string>> pairs_;
};

inline BackendChoice parse_backend(ProfileLine& line) {
  BackendChoice choice{line.take_width(), parse_workload(line.take("workload")), line.take("name"),
                       line.take_speeds()};
  bool known = false;
  gf::detail::visit_backends([&]<class Recipe>(std::string_view name, Recipe /*recipe*/) {
    known |= name == choice.backend && Recipe::Type::kWidth == choice.width &&
             gf::detail::kGivesDefaultResults<Recipe>;
  });
  if (known) return choice;
  refuse({quote(choice.backend),
          " is not a backend that gives the default results at w=", choice.width});
}

inline constexpr std::uint64_t kMaxProfileBlocks = 65536;

inline KernelChoice parse_kernel(ProfileLine& line) {
  constexpr std::uint64_t kMaxBytes = std::uint64_t{1} << 31U;
  const simd::Shape shape{line.take_width(), line.take_number("inputs", kMaxProfileBlocks),
                          line.take_number("outputs", kMaxProfileBlocks),
                          line.take_number("block-bytes", kMaxBytes)};
  const bool streaming = line.take_either("streaming", "yes", "no");
  const simd::Variant variant{line.take_isa(),
                              line.take_number("tile-rows", kMaxProfileBlocks),
                              line.take_number("tile-bytes", kMaxBytes),
                              line.take_number("prefetch-bytes", 65536),
                              streaming,
                              line.take_number("tile-columns", kMaxProfileBlocks)};
  return {shape, variant, line.take_speeds()};
}

inline FftCrossover parse_crossover(ProfileLine& line) {
  return {line.take_width(),
          line.take_number("k", kMaxProfileBlocks),
          line.take_number("m", kMaxProfileBlocks),
          line.take_either("encode", "fft", "matrix"),
          line.take_number("fft-from-lost", kMaxProfileBlocks),
          line.take_either("basis", "cantor", "standard", "standard")};
}

/// The parts of a profile's text, in order.
enum class ProfilePart : std::uint8_t { kMagic, kCpu, kChoices, kAfterEnd };

/// Reads a line of `part` into `profile`, and returns the part that the next line belongs to.
inline ProfilePart parse_line(ProfileLine& line, ProfilePart part, Profile& profile) {
  if (line.kind().empty()) return part;
  if (part == ProfilePart::kMagic || part == ProfilePart::kAfterEnd) {
    if (line.kind() != kProfileMagic) {
      if (part == ProfilePart::kAfterEnd) refuse({"it comes after \"end\"; move it up"});
      refuse({"a profile starts with ", kProfileMagic});
    }
    if (const std::string version = line.take("version"); version != join({kProfileVersion})) {
      refuse({"it has version ", quote(version), ", and this release reads ", kProfileVersion});
    }
    return ProfilePart::kCpu;
  }
  if (part == ProfilePart::kCpu) {
    if (line.kind() != "cpu") refuse({"the cpu line is missing"});
    profile.cpu = slug(line.take("model"));
    profile.isa = line.take_isa();
  } else if (line.kind() == "backend") {
    profile.set(parse_backend(line));
  } else if (line.kind() == "kernel") {
    profile.set(parse_kernel(line));
  } else if (line.kind() == "crossover") {
    profile.set(parse_crossover(line));
  } else if (line.kind() != "end") {
    refuse({quote(line.kind()), " is not backend, kernel, crossover or end"});
  }
  return line.kind() == "end" ? ProfilePart::kAfterEnd : ProfilePart::kChoices;
}

/// Removes the first line from `text`, and returns it with its line ending.
inline std::string_view take_line(std::string_view& text) {
  const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
  const std::string_view line = text.substr(0, end + (text.substr(end, 2) == "\r\n" ? 2 : 1));
  text.remove_prefix(line.size());
  return line;
}

/// One of the profiles in a file, and the text that it was read from.
struct StoredProfile {
  Profile profile;
  std::string comments;  ///< The lines above it.
  std::string text;
};

/// Returns the profiles in a file's text, of which there is at least one. Throws FormatError, which
/// names the line.
inline std::vector<StoredProfile> parse_profiles(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) throw FormatError{"it is not UTF-8 text"};
  std::vector<StoredProfile> profiles;
  StoredProfile current;
  ProfilePart part = ProfilePart::kMagic;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    try {
      ProfileLine fields{line};
      part = parse_line(fields, part, current.profile);
      fields.expect_no_more();
      const bool is_above = current.text.empty() && fields.kind().empty();
      (is_above ? current.comments : current.text) += line;
      if (fields.kind() == "end") profiles.push_back(std::exchange(current, {}));
    } catch (const InvalidArgument& error) {
      throw FormatError{join({"line ", number, ": ", error.what()})};
    }
  }
  if (part == ProfilePart::kMagic) throw FormatError{"it is empty"};
  if (part != ProfilePart::kAfterEnd) {
    throw FormatError{"it is cut short: its last line is not \"end\""};
  }
  profiles.back().text += current.comments;
  return profiles;
}

/// Returns the profile in a file's text that suits this process best. The right CPU counts for
/// more than the right instruction set. Throws as `parse_profiles` does.
inline Profile parse_profile(std::string_view text) {
  const std::string cpu = cpu_model();
  const auto fit = [&](const Profile& one) {
    return std::pair{one.cpu == cpu, one.isa == simd::active_isa()};
  };
  const std::vector<StoredProfile> stored = parse_profiles(text);
  Profile best = stored.front().profile;
  for (const StoredProfile& next : std::span{stored}.subspan(1)) {
    if (next.profile.cpu == best.cpu && next.profile.isa == best.isa) best.merge(next.profile);
    if (fit(next.profile) > fit(best)) best = next.profile;
  }
  return best;
}

/// Returns a CPU other than `cpu` that `text` has a line for, or an empty string. The text may be
/// damaged.
inline std::string other_cpu_in(std::string_view text, const std::string& cpu) {
  while (!text.empty()) {
    try {
      ProfileLine line{take_line(text)};
      if (line.kind() != "cpu") continue;
      std::string model = slug(line.take("model"));
      // A name that the end of the file cuts short may be this CPU's.
      if (text.empty() ? !cpu.starts_with(model) : model != cpu) return model;
    } catch (const InvalidArgument&) {
      continue;
    }
  }
  return {};
}

}  // namespace shardwell::tune::detail
