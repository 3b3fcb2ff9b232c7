#pragma once

// The kinds of field arithmetic for which the tuner chooses a backend.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "shardwell/codes/detail/message.hpp"

namespace shardwell::tune {

/// The access patterns on which backends are compared. All but kRegion come from Greenan, Miller
/// and Schwarz, "Optimizing Galois Field Arithmetic for Diverse Processor Architectures and
/// Applications".
enum class Workload : std::uint8_t {
  kUniform,    ///< Random elements times a counter, which visits the whole of a table.
  kConstant,   ///< Random elements times one constant, one by one.
  kSquare,     ///< An element squared again and again, each product waiting for the last.
  kRegion,     ///< `multiply_add` on 64 KiB.
  kRsWords,    ///< Reed-Solomon 62+2 (14+2 at w = 4), one codeword at a time.
  kRsRegions,  ///< The same code on blocks of 16,384 symbols.
  kShamir,     ///< Polynomials of degree 2 evaluated at 1, 2 and 3.
  kSignature,  ///< The algebraic signatures at 1 and at x of blocks of 4,096 symbols.
};

/// Every Workload, in order.
inline constexpr std::array kWorkloads{
    Workload::kUniform, Workload::kConstant,  Workload::kSquare, Workload::kRegion,
    Workload::kRsWords, Workload::kRsRegions, Workload::kShamir, Workload::kSignature};

/// Returns the workload's name in profiles and reports, such as "rs-words".
constexpr std::string_view name(Workload workload) {
  constexpr std::array<std::string_view, kWorkloads.size()> kNames{
      "uniform", "constant", "square", "region", "rs-words", "rs-regions", "shamir", "signature"};
  return kNames.at(static_cast<std::size_t>(workload));
}

/// Returns the workload named `text`. Throws InvalidArgument, listing the names, if there is none.
inline Workload parse_workload(std::string_view text) {
  std::string choices;
  for (const Workload workload : kWorkloads) {
    if (name(workload) == text) return workload;
    choices.append(choices.empty() ? "" : ", ").append(name(workload));
  }
  shardwell::detail::refuse(
      {shardwell::detail::quote(text), " is not a workload. Choose from ", choices});
}

}  // namespace shardwell::tune
