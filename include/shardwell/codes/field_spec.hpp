#pragma once

#include <cstdint>
#include <string>

#include "shardwell/codes/detail/message.hpp"
#include "shardwell/gf/field.hpp"

namespace shardwell {

/// How a code's words are multiplied and laid out: all that, beside the matrix, decides its bytes.
struct FieldSpec {
  /// Bits in a word: 4, 8, 16 or 32. Zero lets the family take the smallest from 8 up that fits.
  unsigned width = 0;

  /// GF((2^(w/2))^2) in place of the default polynomial.
  bool composite = false;

  gf::Layout layout = gf::Layout::kStandard;

  /// Not zero for any other representation, such as a user's own polynomial: a digest of its
  /// multiplication table, from `field_spec_of`. Such a code needs its backend to be given.
  std::uint32_t fingerprint = 0;

  friend bool operator==(const FieldSpec&, const FieldSpec&) = default;
};

namespace detail {

inline constexpr std::string_view kFingerprintPrefix = "custom-";

inline std::uint64_t field_size(unsigned width) noexcept { return std::uint64_t{1} << width; }

/// Fills in the width if it was left open, and refuses a combination that does not exist.
inline FieldSpec resolve(FieldSpec field, unsigned default_width) {
  if (field.width == 0) field.width = default_width;
  if (field.width != 4 && field.width != 8 && field.width != 16 && field.width != 32) {
    refuse({"w is 4, 8, 16 or 32, not ", field.width});
  }
  if (field.composite && field.width == 4) refuse({"field=composite needs w=8, 16 or 32"});
  if (field.composite && field.fingerprint != 0) {
    refuse({"a field is either composite or has a fingerprint, not both"});
  }
  if (field.layout == gf::Layout::kPlanes && field.width < 16) {
    refuse({"layout=planes needs w=16 or w=32"});
  }
  return field;
}

/// The options of a spec that name `field`, each after a comma.
inline std::string field_options(const FieldSpec& field, unsigned default_width) {
  std::string text;
  if (field.width != default_width) text += join({",w=", field.width});
  if (field.composite) text += ",field=composite";
  if (field.fingerprint != 0) text += join({",field=", kFingerprintPrefix, field.fingerprint});
  if (field.layout == gf::Layout::kPlanes) text += ",layout=planes";
  return text;
}

}  // namespace detail
}  // namespace shardwell
