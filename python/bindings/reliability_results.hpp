#pragma once

// The results that more than one of the reliability bindings return. See results.hpp.

#include <cmath>
#include <optional>

#include "results.hpp"
#include "shardwell/reliability/power.hpp"

namespace shardwell::python {

/// The Python results use None for a figure that is infinite or has overflowed.
inline std::optional<double> if_finite(double figure) {
  return std::isfinite(figure) ? std::optional{figure} : std::nullopt;
}

inline void describe(PythonResult& result, const reliability::PowerUse& use) {
  result.set("PowerUse", {SHARDWELL_MEMBERS(use, awake_disks, wakes_per_read, watts,
                                            watts_all_awake, is_exact)});
}

}  // namespace shardwell::python
