#pragma once

// Makes lists of indices: the subsets of a given size, and the order that sorts some keys.

#include <algorithm>
#include <cstddef>
#include <vector>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell::detail {

/// Returns 0, 1, ..., size - 1, which is the first subset in lexicographic order.
inline std::vector<std::size_t> first_combination(std::size_t size) {
  std::vector<std::size_t> chosen(size);
  for (std::size_t i = 0; i < size; ++i) chosen[i] = i;
  return chosen;
}

/// Steps to the next subset of 0..count-1 in lexicographic order. False if there is none.
inline bool next_combination(std::vector<std::size_t>& chosen, std::size_t count) noexcept {
  std::size_t i = chosen.size();
  while (i > 0 && chosen[i - 1] + chosen.size() - i + 1 >= count) --i;
  if (i == 0) return false;
  for (++chosen[i - 1]; i < chosen.size(); ++i) chosen[i] = chosen[i - 1] + 1;
  return true;
}

/// Returns the indices of `keys` in ascending order of key. Equal keys keep their order.
template <class Key>
std::vector<std::size_t> order_by(const std::vector<Key>& keys) {
  std::vector<std::size_t> order = first_combination(keys.size());
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) { return keys[a] < keys[b]; });
  return order;
}

}  // namespace shardwell::detail
