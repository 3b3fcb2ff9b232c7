#pragma once

// Formats and parses the text of a profile file. docs/formats/profile.md describes the format.

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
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
  std::string text =
      "# Written by `shardwell tune`. It changes speed, never results, and is safe to edit or "
      "delete.\n# Speeds are MB/s, and are only for reading.\n";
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
  return text + "\nend\n";
}

/// One line of a profile: a word, then `key=value` pairs. The `take` methods remove the pair that
/// they read. Every error is thrown as InvalidArgument.
class ProfileLine {
 public:
  explicit ProfileLine(std::string_view text) {
    std::string spaced;
    for (const char letter : text.substr(0, text.find('#'))) {
      if (letter == '=') spaced += " = ";
      if (letter != '=') spaced += to_lower(letter);
    }
    std::istringstream words{spaced};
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

inline KernelChoice parse_kernel(ProfileLine& line) {
  constexpr std::uint64_t kMaxBlocks = 65536;
  constexpr std::uint64_t kMaxBytes = std::uint64_t{1} << 31U;
  const simd::Shape shape{line.take_width(), line.take_number("inputs", kMaxBlocks),
                          line.take_number("outputs", kMaxBlocks),
                          line.take_number("block-bytes", kMaxBytes)};
  const std::string streaming = line.take("streaming");
  if (streaming != "yes" && streaming != "no") {
    refuse({"streaming is yes or no, not ", quote(streaming)});
  }
  const simd::Variant variant{line.take_isa(),
                              line.take_number("tile-rows", kMaxBlocks),
                              line.take_number("tile-bytes", kMaxBytes),
                              line.take_number("prefetch-bytes", 65536),
                              streaming == "yes",
                              line.take_number("tile-columns", kMaxBlocks)};
  return {shape, variant, line.take_speeds()};
}

/// The parts of a profile's text, in order.
enum class ProfilePart : std::uint8_t { kMagic, kCpu, kChoices, kAfterEnd };

/// Reads a line of `part` into `profile`, and returns the part that the next line belongs to.
inline ProfilePart parse_line(ProfileLine& line, ProfilePart part, Profile& profile) {
  if (line.kind().empty()) return part;
  if (part == ProfilePart::kMagic) {
    if (line.kind() != kProfileMagic) refuse({"a profile starts with ", kProfileMagic});
    if (const std::string version = line.take("version"); version != join({kProfileVersion})) {
      refuse({"it has version ", quote(version), ", and this release reads ", kProfileVersion});
    }
    return ProfilePart::kCpu;
  }
  if (part == ProfilePart::kAfterEnd) refuse({"it comes after \"end\"; move it up"});
  if (part == ProfilePart::kCpu) {
    if (line.kind() != "cpu") refuse({"the cpu line is missing"});
    profile.cpu = slug(line.take("model"));
    profile.isa = line.take_isa();
  } else if (line.kind() == "backend") {
    profile.set(parse_backend(line));
  } else if (line.kind() == "kernel") {
    profile.set(parse_kernel(line));
  } else if (line.kind() != "end") {
    refuse({quote(line.kind()), " is not backend, kernel or end"});
  }
  return line.kind() == "end" ? ProfilePart::kAfterEnd : ProfilePart::kChoices;
}

/// Throws FormatError, which names the line.
inline Profile parse_profile(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) throw FormatError{"it is not UTF-8 text"};
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Profile profile;
  ProfilePart part = ProfilePart::kMagic;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    try {
      ProfileLine fields{line};
      part = parse_line(fields, part, profile);
      fields.expect_no_more();
    } catch (const InvalidArgument& error) {
      throw FormatError{join({"line ", number, ": ", error.what()})};
    }
    text.remove_prefix(line.size());
    if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
  if (part == ProfilePart::kAfterEnd) return profile;
  if (part == ProfilePart::kMagic) throw FormatError{"it is empty"};
  throw FormatError{"it is cut short: its last line is not \"end\""};
}

}  // namespace shardwell::tune::detail
