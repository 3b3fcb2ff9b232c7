#pragma once

// Adapts OpenSSL's byte pointers and error results to C++, for the other files here.

#include <openssl/crypto.h>
#include <openssl/err.h>

#include <climits>
#include <string>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/handle.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell::detail::openssl {

inline const unsigned char* in(Block bytes) noexcept {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

inline unsigned char* out(MutableBlock bytes) noexcept {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

/// Returns the size of `bytes` for the OpenSSL calls that take an `int`.
inline int length(Block bytes) {
  if (bytes.size() > INT_MAX) throw InvalidArgument{"a sealed message is at most 2 GiB"};
  return static_cast<int>(bytes.size());
}

/// Throws Error with OpenSSL's reason unless `succeeded`. `action` completes the message "OpenSSL
/// could not ...".
inline void require(bool succeeded, const char* action) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  throw Error{std::string{"OpenSSL could not "} + action +
              (reason != nullptr ? std::string{": "} + reason : "")};
}

/// Starts OpenSSL without the exit handler that shuts it down, so that other threads and later
/// handlers can still use it. If the program has started it first, it has that handler, and this
/// throws Error once the handler has run. Call it wherever OpenSSL may be used first.
inline void start() {
  if (OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr) != 1) {
    throw Error{"OpenSSL cannot start, or has shut down because the program is exiting"};
  }
}

}  // namespace shardwell::detail::openssl
