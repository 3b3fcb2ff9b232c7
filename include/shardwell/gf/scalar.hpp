#pragma once

// The default choice of backend for arithmetic on single elements.

#include <cstdint>
#include <type_traits>

#include "shardwell/gf/carryless.hpp"
#include "shardwell/gf/field.hpp"
#include "shardwell/gf/log_table.hpp"

namespace shardwell::gf {

/// A good backend for single elements at each width, with small tables or none.
template <unsigned W, std::uint64_t Poly = kDefaultPolynomial<W>>
using Scalar = std::conditional_t<W <= 16, LogBranchless<W, Poly>, Carryless<W, Poly>>;

}  // namespace shardwell::gf
