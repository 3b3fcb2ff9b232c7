#pragma once

// Cryptographically secure random bytes and ids.

#include <openssl/rand.h>

#include "shardwell/core/bytes.hpp"
#include "shardwell/crypto/detail/openssl.hpp"

namespace shardwell::detail {

inline void fill_random(MutableBlock out) {
  openssl::start();
  openssl::require(RAND_bytes(openssl::out(out), openssl::length(out)) == 1, "get random bytes");
}

template <class AnyId>
AnyId random_id() {
  AnyId id;
  fill_random(id.bytes);
  return id;
}

}  // namespace shardwell::detail
