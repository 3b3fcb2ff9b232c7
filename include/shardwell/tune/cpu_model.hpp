#pragma once

// Identifies the CPU's model, so that a profile is used only on the model that it was measured on.

#include <array>
#include <cstddef>
#include <fstream>
#include <istream>
#include <span>
#include <string>
#include <string_view>

#include "shardwell/core/bytes.hpp"
#include "shardwell/simd/detail/cpu.hpp"

namespace shardwell::tune {
namespace detail {

// This namespace would otherwise hide shardwell::detail from code in shardwell::tune.
using namespace ::shardwell::detail;  // NOLINT(google-build-using-namespace)

/// The runs of letters and digits in `text`, in lower case, joined by hyphens.
inline std::string slug(std::string_view text) {
  std::string out;
  bool gap = false;
  for (char letter : text) {
    letter = to_lower(letter);
    const bool kept = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9');
    if (kept && gap && !out.empty()) out += '-';
    if (kept) out += letter;
    gap = !kept;
  }
  return out;
}

/// Returns the model of the first processor in the text of /proc/cpuinfo, or "unknown".
inline std::string model_in_cpuinfo(std::istream& cpuinfo) {
  std::string model;
  for (std::string line; std::getline(cpuinfo, line) && !line.empty();) {
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos) continue;
    const std::string key = slug(line.substr(0, colon));
    if (key == "cpu-implementer" || key == "cpu-part") model += line.substr(3) + " ";
    if (key == "model-name" || key == "cpu" || key == "uarch") model += line.substr(colon) + " ";
  }
  return slug(model).empty() ? "unknown" : slug(model);
}

}  // namespace detail

/// Returns the name of this CPU's model, in lower-case letters, digits and hyphens. Profiles are
/// stored under this name.
inline std::string cpu_model() {
#if defined(SHARDWELL_SIMD_X86)
  std::array<unsigned, 12> brand{};
  for (unsigned part = 0; part < 3; ++part) {
    unsigned* const at = &brand.at(4 * part);
    __get_cpuid(0x80000002 + part, at, at + 1, at + 2, at + 3);
  }
  // Virtual machines report the same brand for several generations of CPU, so the family and model
  // numbers are added.
  unsigned version = 0;
  unsigned unused = 0;
  __get_cpuid(1, &version, &unused, &unused, &unused);
  const unsigned family = (version >> 8U & 15U) + (version >> 20U & 255U);
  const unsigned model = (version >> 4U & 15U) | (version >> 12U & 240U);
  return detail::slug(std::string{as_text(std::as_bytes(std::span{brand}))} + " family " +
                      std::to_string(family) + " model " + std::to_string(model));
#else
  std::ifstream cpuinfo{"/proc/cpuinfo"};
  return detail::model_in_cpuinfo(cpuinfo);
#endif
}

}  // namespace shardwell::tune
