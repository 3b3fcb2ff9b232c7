#pragma once

// Turns an expected failure into a value.

#include <optional>
#include <string>

#include "shardwell/core/error.hpp"

namespace shardwell::detail {

/// Runs `action`, and returns the message of the Error that it throws, if any. Cancelled is
/// rethrown.
template <class Action>
std::optional<std::string> failure_of(Action action) {
  try {
    action();
    return std::nullopt;
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace shardwell::detail
