#pragma once

// Local reconstruction codes (LRC), which repair a single loss from one small group of blocks.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "shardwell/codes/detail/parity_checks.hpp"
#include "shardwell/codes/family.hpp"

namespace shardwell {

/// `lrc:K+M,groups=G`: one XOR parity for each of G groups of consecutive data blocks, then M-G
/// global parities. If G does not divide K, the first groups hold one block more.
///
/// Every accepted shape is maximally recoverable: it repairs any one loss in each group plus any
/// M-G more, which is all that any code of this layout can. The global checks are those of a
/// linearised Reed-Solomon code. With GF(q) a subfield, a block's column is
/// (b, c b^q, c^(1+q) b^(q^2), ...), where c is its group's constant and b its own. Any M-G such
/// columns are independent if the groups' constants have distinct norms and the b's within each
/// group are independent over GF(q). The columns are GF(q)-linear in b, so what is left of them
/// after a local parity has been used has the same form.
class LocalReconstruction final : public Family {
 public:
  LocalReconstruction(std::size_t k, std::size_t m, std::size_t groups, const FieldSpec& field = {})
      : Family{describe(k, m, groups, field)}, groups_{groups} {}

 private:
  /// The time to build the matrix grows with K times the square of the number of global parities.
  static constexpr std::size_t kMostGlobals = 32;

  /// Returns the width of the largest subfield GF(q) with which the construction works for this
  /// shape, or zero if there is none.
  static unsigned subfield_bits(std::size_t k, std::size_t m, std::size_t groups, unsigned width) {
    const std::size_t globals = m - groups;
    const std::size_t size = (k + groups - 1) / groups;
    if (globals == 0) return width;
    if (globals > kMostGlobals) return 0;
    for (unsigned bits = width; bits > 1; bits /= 2) {
      const std::uint64_t units = detail::field_size(bits) - 1;
      const std::size_t degree = width / bits;
      // The global parities take constants too, one for every `degree` of them.
      const std::size_t constants = groups + (globals + degree - 1) / degree;
      const bool independent = size <= degree || (size <= units && globals <= degree);
      if (independent && (constants <= units || globals == 1)) return bits;
    }
    return 0;
  }

  static Description describe(std::size_t k, std::size_t m, std::size_t groups,
                              const FieldSpec& asked) {
    detail::check_shape(k, m);
    if (groups == 0 || groups > std::min(k, m)) {
      detail::refuse({"each group needs a data block and a parity, so ", k, "+", m, " has 1 to ",
                      std::min(k, m), " groups, not ", groups});
    }
    unsigned default_width = 8;
    while (subfield_bits(k, m, groups, default_width) == 0) {
      if (default_width == 32) {
        detail::refuse(
            {"no maximally recoverable code is known here for this shape. What fits: "
             "2 global parities with any groups; 4 with up to 254 groups of 255; 8 with "
             "up to 14 groups of 15"});
      }
      default_width *= 2;
    }
    const FieldSpec field = detail::resolve(asked, default_width);
    detail::check_shape(k, m, field.width);
    if (subfield_bits(k, m, groups, field.width) == 0) {
      detail::refuse({"this shape is not maximally recoverable with w=", field.width,
                      ". Use w=", default_width});
    }
    return {detail::join({"lrc:", k, "+", m, ",groups=", groups,
                          detail::field_options(field, default_width)}),
            k, m, m - groups + 2, field};
  }

  /// The largest generator of the field's multiplicative group. The search runs downward because
  /// the small elements of a composite field all lie in its subfield.
  static std::uint32_t primitive_element(const detail::Arithmetic& field) {
    const auto order = static_cast<std::uint32_t>(detail::field_size(field.width()) - 1);
    for (std::uint32_t element = order;; --element) {
      bool primitive = true;
      for (const std::uint32_t prime : {3U, 5U, 17U, 257U, 65537U}) {
        primitive = primitive && (order % prime != 0 || field.pow(element, order / prime) != 1);
      }
      if (primitive) return element;
    }
  }

  /// `count` elements of which any `globals` are independent over GF(q), as are their differences.
  [[nodiscard]] std::vector<std::uint32_t> labels(const detail::Arithmetic& field, unsigned bits,
                                                  std::uint32_t root, std::size_t count) const {
    const std::size_t degree = field.width() / bits;
    const std::uint32_t subfield_root =
        field.pow(root, (detail::field_size(field.width()) - 1) / (detail::field_size(bits) - 1));
    std::vector<std::uint32_t> result(count);
    std::uint32_t point = 1;
    for (std::size_t j = 0; j < count; ++j, point = field.mul(point, subfield_root)) {
      // The powers of `root` below `degree` are a basis. If it has too few members, the
      // coordinates in it are the columns of a Vandermonde matrix over GF(q).
      if (count <= degree) {
        result[j] = field.pow(root, j);
        continue;
      }
      for (std::size_t i = 0; i < m() - groups_; ++i) {
        result[j] = field.mul(field.mul(result[j], root) ^ 1U, point);
      }
    }
    return result;
  }

  [[nodiscard]] gf::Matrix parity(const detail::Arithmetic& field) const override {
    const std::size_t globals = m() - groups_;
    const unsigned bits = subfield_bits(k(), m(), groups_, field.width());
    const std::uint32_t root = primitive_element(field);
    const std::vector<std::uint32_t> label = labels(field, bits, root, (k() - 1) / groups_ + 1);

    gf::Matrix checks(globals, k() + globals);
    const auto fill = [&](std::size_t column, std::size_t group, std::uint32_t entry) {
      const std::uint32_t constant = field.pow(root, group);
      for (std::size_t i = 0; i < globals; ++i) {
        checks(i, column) = entry;
        entry = field.mul(constant, field.pow(entry, detail::field_size(bits)));
      }
    };
    gf::Matrix rows(m(), k());
    for (std::size_t group = 0, j = 0; group < groups_; ++group) {
      const std::size_t size = k() / groups_ + (group < k() % groups_ ? 1 : 0);
      for (std::size_t i = 0; i < size; ++i, ++j) {
        rows(group, j) = 1;
        fill(j, group, label[i]);
      }
    }
    const std::size_t degree = field.width() / bits;
    for (std::size_t i = 0; i < globals; ++i) {
      fill(k() + i, groups_ + i / degree, field.pow(root, i % degree));
    }

    detail::ParityChecks solved{std::move(checks), field};
    for (std::size_t i = 0; i < globals; ++i) solved.solve_for(k() + i);
    for (std::size_t i = 0; i < globals; ++i) {
      std::copy_n(solved.solution(i).begin(), k(), rows.row(groups_ + i).begin());
    }
    return rows;
  }

  std::size_t groups_;
};

}  // namespace shardwell
