#pragma once

// The code family whose parity matrix is given by the user.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/codes/family.hpp"

namespace shardwell {

/// `matrix:K+M,rows=1.1.1/1.2.4`: a user's own parity rows, in GF(2^8) unless `field` says
/// otherwise.
class CustomMatrix final : public Family {
 public:
  /// `rows` has a row for each parity block and a column for each data block.
  explicit CustomMatrix(gf::Matrix rows, const FieldSpec& field = {})
      : Family{describe(rows, detail::resolve(field, 8))}, rows_{std::move(rows)} {}

 private:
  static Description describe(const gf::Matrix& rows, const FieldSpec& field) {
    detail::check_shape(rows.cols(), rows.rows(), field.width);
    std::string spec = detail::join(
        {"matrix:", rows.cols(), "+", rows.rows(), detail::field_options(field, 8), ",rows="});
    for (std::size_t r = 0; r < rows.rows(); ++r) {
      bool empty = true;
      for (std::size_t j = 0; j < rows.cols(); ++j) {
        if (rows(r, j) >= detail::field_size(field.width)) {
          detail::refuse({"row ", r, " holds ", rows(r, j), ", but the elements for w=",
                          field.width, " are 0 to ", detail::field_size(field.width) - 1});
        }
        empty = empty && rows(r, j) == 0;
        spec += detail::join({j == 0 ? "" : ".", rows(r, j)});
      }
      if (empty) detail::refuse({"row ", r, " is all zeros, so its parity protects nothing"});
      if (r + 1 < rows.rows()) spec += '/';
    }
    return {std::move(spec), rows.cols(), rows.rows(), std::nullopt, field};
  }

  [[nodiscard]] gf::Matrix parity(const detail::Arithmetic& /*field*/) const override {
    return rows_;
  }

  gf::Matrix rows_;
};

}  // namespace shardwell
