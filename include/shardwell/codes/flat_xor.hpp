#pragma once

// Flat XOR codes: each parity block is the XOR of some data blocks. The Chain and Combination
// constructions follow Greenan, Li and Wylie, "Flat XOR-based erasure codes in storage systems".

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/codes/detail/combinations.hpp"
#include "shardwell/codes/family.hpp"

namespace shardwell {
namespace detail {

/// Checks the parameters that the Chain and Combination codes share, and writes their spec.
inline std::string distance_spec(std::string_view family, std::size_t k, std::size_t distance) {
  check_data_blocks(k);
  if (distance != 3 && distance != 4) {
    refuse({family, " has d=3 or d=4, not d=", distance, ". For any other distance, use rs"});
  }
  return join({family, ":", k, ",d=", distance});
}

/// Connects each data block to the next combination of parities: all those of d-1 parities, then
/// of `step` more, and so on.
inline gf::Matrix connect_combinations(const Family& code, std::size_t step) {
  gf::Matrix rows(code.m(), code.k());
  std::vector<std::size_t> parities = first_combination(code.distance().value_or(1) - 1);
  for (std::size_t j = 0; j < code.k(); ++j) {
    for (const std::size_t r : parities) rows(r, j) = 1;
    if (!next_combination(parities, code.m())) parities = first_combination(parities.size() + step);
  }
  return rows;
}

}  // namespace detail

/// `mirror:N`: N copies of one block.
class Mirror final : public Family {
 public:
  explicit Mirror(std::size_t copies) : Family{describe(copies)} {}

 private:
  static Description describe(std::size_t copies) {
    if (copies < 2 || copies > kMaxParityBlocks + 1) {
      detail::refuse({"a mirror has 2 to ", kMaxParityBlocks + 1, " copies, not ", copies});
    }
    return describe_xor(detail::join({"mirror:", copies}), 1, copies - 1, copies);
  }

  [[nodiscard]] gf::Matrix parity(const detail::Arithmetic& /*field*/) const override {
    gf::Matrix rows(m(), 1);
    for (std::size_t r = 0; r < m(); ++r) rows(r, 0) = 1;
    return rows;
  }
};

/// `chain:K,d=D`: parity j is the XOR of the D-1 data blocks from j on, wrapping round. It doubles
/// the data, and repairs any block from D-1 others.
class Chain final : public Family {
 public:
  explicit Chain(std::size_t k, std::size_t distance = 3) : Family{describe(k, distance)} {}

 private:
  static Description describe(std::size_t k, std::size_t distance) {
    std::string spec = detail::distance_spec("chain", k, distance);
    if (k < distance || k > kMaxParityBlocks) {
      detail::refuse({"chain with d=", distance, " has ", distance, " to ", kMaxParityBlocks,
                      " data blocks, not ", k});
    }
    return describe_xor(std::move(spec), k, k, distance);
  }

  [[nodiscard]] gf::Matrix parity(const detail::Arithmetic& /*field*/) const override {
    gf::Matrix rows(m(), k());
    for (std::size_t r = 0; r < m(); ++r) {
      for (std::size_t i = 0; i + 1 < distance(); ++i) rows(r, (r + i) % k()) = 1;
    }
    return rows;
  }
};

/// `stepped:K,d=D`: the flat XOR code with the fewest parities. Data blocks take every combination
/// of two or more parities for D=3, and of an odd number from three up for D=4.
class SteppedCombination final : public Family {
 public:
  explicit SteppedCombination(std::size_t k, std::size_t distance = 3)
      : Family{describe(k, distance)} {}

 private:
  static Description describe(std::size_t k, std::size_t distance) {
    std::string spec = detail::distance_spec("stepped", k, distance);
    const auto capacity = [&](std::size_t m) {
      return distance == 3 ? (std::size_t{1} << m) - m - 1 : (std::size_t{1} << (m - 1)) - m;
    };
    std::size_t m = distance - 1;
    while (capacity(m) < k) ++m;
    return describe_xor(std::move(spec), k, m, distance);
  }

  [[nodiscard]] gf::Matrix parity(const detail::Arithmetic& /*field*/) const override {
    return detail::connect_combinations(*this, distance() == 3 ? 1 : 2);
  }
};

/// `hd:K,d=D`: each data block is in exactly D-1 parities, so changing one block updates as few
/// parities as the distance allows.
class HdCombination final : public Family {
 public:
  explicit HdCombination(std::size_t k, std::size_t distance = 3) : Family{describe(k, distance)} {}

 private:
  static Description describe(std::size_t k, std::size_t distance) {
    std::string spec = detail::distance_spec("hd", k, distance);
    const auto capacity = [&](std::size_t m) {
      return distance == 3 ? m * (m - 1) / 2 : m * (m - 1) * (m - 2) / 6;
    };
    std::size_t m = distance - 1;
    while (capacity(m) < k) ++m;
    return describe_xor(std::move(spec), k, m, distance);
  }

  [[nodiscard]] gf::Matrix parity(const detail::Arithmetic& /*field*/) const override {
    return detail::connect_combinations(*this, 0);
  }
};

/// `xor:K,parity=BITMAP/...`: any flat XOR code.
class FlatXor final : public Family {
 public:
  /// Each element of `parities` lists the data blocks of one parity.
  FlatXor(std::size_t k, std::vector<std::vector<std::size_t>> parities)
      : Family{describe(k, parities)}, parities_{std::move(parities)} {}

 private:
  static Description describe(std::size_t k,
                              const std::vector<std::vector<std::size_t>>& parities) {
    detail::check_shape(k, parities.size());
    std::string spec = detail::join({"xor:", k, ",parity="});
    for (std::size_t r = 0; r < parities.size(); ++r) {
      if (parities[r].empty()) detail::refuse({"parity ", r, " covers no data block"});
      for (const std::size_t j : parities[r]) {
        if (j >= k) {
          detail::refuse({"parity ", r, " covers block ", j, ", but the data blocks are 0 to ",
                          k - 1, ". Raise K, or correct the bitmap"});
        }
      }
      spec += detail::join({r == 0 ? "" : "/", bitmap(k, parities[r])});
    }
    return describe_xor(std::move(spec), k, parities.size(), std::nullopt);
  }

  /// Writes `blocks` as a bitmap: in decimal if K is at most 64, and in hexadecimal otherwise.
  static std::string bitmap(std::size_t k, const std::vector<std::size_t>& blocks) {
    if (k <= 64) {
      std::uint64_t bits = 0;
      for (const std::size_t j : blocks) bits |= std::uint64_t{1} << j;
      return detail::join({bits});
    }
    std::string digits((k + 3) / 4, '0');
    for (const std::size_t j : blocks) {
      char& digit = digits[digits.size() - 1 - j / 4];
      digit = detail::kHexDigits[detail::kHexDigits.find(digit) | 1U << j % 4];
    }
    return detail::join({"0x", digits.erase(0, digits.find_first_not_of('0'))});
  }

  [[nodiscard]] gf::Matrix parity(const detail::Arithmetic& /*field*/) const override {
    gf::Matrix rows(m(), k());
    for (std::size_t r = 0; r < m(); ++r) {
      for (const std::size_t j : parities_[r]) rows(r, j) = 1;
    }
    return rows;
  }

  std::vector<std::vector<std::size_t>> parities_;
};

}  // namespace shardwell
