#pragma once

#include "shardwell/core/error.hpp"

namespace shardwell::detail {

/// Runs a step that the caller can do without, and returns false if it throws `Ignored`. Unlike
/// `failure_of`, it makes no exception for Cancelled.
template <class Ignored = Error, class Step>
bool best_effort(Step step) {
  try {
    step();
    return true;
  } catch (const Ignored&) {
    return false;
  }
}

}  // namespace shardwell::detail
