#pragma once

// Seeded inputs for the tests of fields, and every backend by name.

#include <gmock/gmock.h>

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/gf.hpp"

namespace shardwell::gf::test {

using Bytes = std::vector<std::byte>;
using Pairs = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

inline std::uint32_t top_of(unsigned width) { return UINT32_MAX >> (32 - width); }

/// Every element up to w = 8. Above, the edges of each half and quarter, and seeded ones.
inline std::vector<std::uint32_t> elements(unsigned width) {
  std::vector<std::uint32_t> values;
  for (std::uint32_t a = 0; a <= (width <= 8 ? top_of(width) : 3); ++a) values.push_back(a);
  if (width <= 8) return values;
  for (unsigned bit = width / 4; bit < width; bit += width / 4) {
    values.insert(values.end(), {(1U << bit) - 1, 1U << bit});
  }
  values.insert(values.end(), {1U << (width - 1), top_of(width) - 1, top_of(width)});
  std::mt19937 random{width};
  while (values.size() < 48) values.push_back(static_cast<std::uint32_t>(random()) & top_of(width));
  return values;
}

/// Every pair of `elements`, and above w = 8 also pairs of fresh seeded ones.
inline Pairs pairs(unsigned width) {
  Pairs all;
  const auto values = elements(width);
  for (const std::uint32_t a : values) {
    for (const std::uint32_t b : values) all.emplace_back(a, b);
  }
  std::mt19937 random{width + 1};
  const auto next = [&] { return static_cast<std::uint32_t>(random()) & top_of(width); };
  for (int i = 0; width > 8 && i < 2000; ++i) all.push_back({next(), next()});
  return all;
}

inline Bytes noise(std::size_t size, unsigned seed) {
  std::minstd_rand random{seed + 1};
  Bytes bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random() >> 8U);
  return bytes;
}

/// Made once, so that their tables are too.
inline const std::vector<AnyField>& every_backend() {
  static const auto fields = [] {
    std::vector<AnyField> all;
    for (const unsigned width : {4U, 8U, 16U, 32U}) {
      for (const std::string& name : backend_names(width)) all.push_back(make_field(width, name));
    }
    return all;
  }();
  return fields;
}

inline std::string label(const AnyField& field) {
  return "w=" + std::to_string(field.width()) + " " + field.name();
}

inline bool is_composite(const std::string& name) {
  return name.find("composite") != std::string::npos;
}

inline auto refuses(const std::string& words) {
  return testing::ThrowsMessage<InvalidArgument>(testing::HasSubstr(words));
}

}  // namespace shardwell::gf::test
