#pragma once

// The instruction sets for which there are kernels, and which of them this CPU runs.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/core/error.hpp"
#include "shardwell/simd/detail/cpu.hpp"

namespace shardwell::simd {

/// An instruction set. Every one gives the same bytes. Of two that a CPU runs, the later is
/// preferred.
enum class Isa : std::uint8_t { kScalar, kSsse3, kAvx2, kAvx512, kGfni256, kGfni512, kNeon };

namespace detail {

inline constexpr std::array<std::string_view, 7> kIsaNames{"scalar",  "ssse3",   "avx2", "avx512",
                                                           "gfni256", "gfni512", "neon"};

inline std::vector<Isa> isas_for(const CpuFeatures& cpu) {
  std::vector<Isa> isas{Isa::kScalar};
  if (cpu.ssse3) isas.push_back(Isa::kSsse3);
  if (cpu.avx2) isas.push_back(Isa::kAvx2);
  if (cpu.avx512) isas.push_back(Isa::kAvx512);
  if (cpu.avx2 && cpu.gfni) isas.push_back(Isa::kGfni256);
  if (cpu.avx512 && cpu.gfni) isas.push_back(Isa::kGfni512);
  if (cpu.neon) isas.push_back(Isa::kNeon);
  return isas;
}

}  // namespace detail

/// The name that SHARDWELL_ISA and `shardwell cpu` use, such as "avx2".
constexpr std::string_view name(Isa isa) {
  return detail::kIsaNames.at(static_cast<std::size_t>(isa));
}

/// Returns the instruction set called `text`, in any letter case, whether or not this CPU runs it.
/// Returns nothing for an unknown name.
inline std::optional<Isa> parse_isa(std::string_view text) {
  const auto same = [](char given, char known) {
    return given == known || (known >= 'a' && given == known - 'a' + 'A');
  };
  for (std::size_t i = 0; i < detail::kIsaNames.size(); ++i) {
    const std::string_view known = detail::kIsaNames[i];
    if (std::equal(text.begin(), text.end(), known.begin(), known.end(), same)) {
      return static_cast<Isa>(i);
    }
  }
  return std::nullopt;
}

/// Returns the instruction sets that this CPU and its operating system run, from kScalar to the
/// preferred one.
inline std::span<const Isa> available_isas() {
  // Never destroyed, so that it outlives every static object and every thread that uses it.
  static const auto* const isas = new std::vector<Isa>{detail::isas_for(detail::detect_cpu())};
  return *isas;
}

namespace detail {

inline std::string list_names(std::span<const Isa> isas) {
  std::string text;
  for (const Isa isa : isas) text.append(text.empty() ? "" : ", ").append(name(isa));
  return text;
}

/// The value of the environment variable SHARDWELL_ISA, which is empty if it is not set.
inline std::string_view isa_setting() noexcept {
#if defined(_MSC_VER)
#pragma warning(push)
#pragma warning(disable : 4996)  // Microsoft deprecates getenv.
#endif
  const char* const variable = std::getenv("SHARDWELL_ISA");
#if defined(_MSC_VER)
#pragma warning(pop)
#endif
  return variable == nullptr ? "" : variable;
}

/// The set to use when SHARDWELL_ISA is `setting`, which may be empty.
inline Isa choose_isa(std::string_view setting, std::span<const Isa> available) {
  if (setting.empty()) return available.back();
  const std::optional<Isa> isa = parse_isa(setting);
  if (isa && std::find(available.begin(), available.end(), *isa) != available.end()) return *isa;
  std::string shown{setting};
  for (char& c : shown) c = c >= ' ' && c <= '~' ? c : '?';
  throw InvalidArgument{"SHARDWELL_ISA is \"" + shown + "\", which " +
                        (isa ? "this CPU does not run" : "is not an instruction set") +
                        ". Unset it, or choose from: " + list_names(available)};
}

}  // namespace detail
}  // namespace shardwell::simd
