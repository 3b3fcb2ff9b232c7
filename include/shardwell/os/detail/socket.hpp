#pragma once

// Opens sockets on behalf of libraries.

#include <sys/socket.h>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell::detail {

/// Like socket(2), but a program that this process starts does not inherit the socket.
inline int open_private_socket(int family, int type, int protocol) noexcept {
  return ::socket(family, type | SOCK_CLOEXEC, protocol);
}

}  // namespace shardwell::detail
