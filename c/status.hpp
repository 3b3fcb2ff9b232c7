#pragma once

// Turns exceptions into statuses on the way out of the library, and the statuses of callbacks into
// exceptions on the way in.

#include <shardwell.h>

#include <string>
#include <string_view>

#include "shardwell/core/detail/hints.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell::c {

/// A failure for which the C++ library has no exception of its own.
class StatusError : public Error {
 public:
  StatusError(sw_status status, const std::string& message) : Error{message}, status_{status} {}

  [[nodiscard]] sw_status status() const noexcept { return status_; }

 private:
  sw_status status_;
};

/// Keeps `message` for sw_last_error(), and returns `status`. It allocates nothing.
sw_status fail(sw_status status, std::string_view message) noexcept;

/// Calls fail() for the exception that is being handled.
sw_status fail_with_current_exception() noexcept;

/// Runs the body of a function of the C interface.
template <class Body>
SHARDWELL_ALWAYS_INLINE inline sw_status guard(const Body& body) noexcept {
  try {
    body();
    return SW_OK;
  } catch (...) {
    return fail_with_current_exception();
  }
}

/// Throws the exception that stands for a callback's `status`, unless that is SW_OK. `action` and
/// `object` say what the callback was to do.
void check_callback(sw_status status, const char* action, std::string_view object = {});

}  // namespace shardwell::c
