#pragma once

// Locating the errors in one word of a generalised Reed-Solomon code.

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/gf/detail/arithmetic.hpp"

namespace shardwell::detail {

/// Returns the shortest linear recurrence c that `sequence` obeys, by the Berlekamp-Massey
/// algorithm: c[0] is 1, and the sum of c[j] * sequence[i - j] is zero wherever it is defined.
inline std::vector<std::uint32_t> shortest_recurrence(const Arithmetic& field,
                                                      std::span<const std::uint32_t> sequence) {
  std::vector<std::uint32_t> current(sequence.size() + 1);
  current[0] = 1;
  std::vector<std::uint32_t> previous = current;
  std::uint32_t previous_discrepancy = 1;
  std::size_t length = 0;
  for (std::size_t i = 0, shift = 1; i < sequence.size(); ++i, ++shift) {
    std::uint32_t discrepancy = 0;
    for (std::size_t j = 0; j <= length; ++j) discrepancy ^= field.mul(current[j], sequence[i - j]);
    if (discrepancy == 0) continue;
    std::vector<std::uint32_t> before = current;
    field.add_scaled(previous, field.div(discrepancy, previous_discrepancy),
                     std::span{current}.subspan(shift));
    if (2 * length <= i) {
      length = i + 1 - length;
      previous = std::move(before);
      previous_discrepancy = discrepancy;
      shift = 0;
    }
  }
  current.resize(length + 1);
  return current;
}

/// Returns the blocks whose `words` are wrong, or an empty list if no set of at most `limit` blocks
/// explains the errors. The `lost` blocks are ignored. The code must have at least `lost.size() + 2
/// * limit` parities.
inline std::vector<std::size_t> locate_errors(const Arithmetic& field, const WeightedPoints& code,
                                              std::span<const std::uint32_t> words,
                                              std::span<const std::size_t> lost,
                                              std::size_t limit) {
  std::vector<std::uint32_t> syndromes(2 * limit);
  for (std::size_t block = 0; block < words.size(); ++block) {
    const std::uint32_t point = code.points[block];
    std::uint32_t term = field.mul(code.weights[block], words[block]);
    for (const std::size_t other : lost) term = field.mul(term, point ^ code.points[other]);
    for (std::uint32_t& syndrome : syndromes) {
      syndrome ^= term;
      term = field.mul(term, point);
    }
  }
  const std::vector<std::uint32_t> locator = shortest_recurrence(field, syndromes);
  std::vector<std::size_t> wrong;
  for (std::size_t block = 0; block < words.size(); ++block) {
    std::uint32_t value = 0;
    for (const std::uint32_t coefficient : locator) {
      value = field.mul(value, code.points[block]) ^ coefficient;
    }
    if (value == 0) wrong.push_back(block);
  }
  if (wrong.size() + 1 != locator.size() || wrong.size() > limit) wrong.clear();
  return wrong;
}

}  // namespace shardwell::detail
