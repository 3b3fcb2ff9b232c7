#pragma once

#include <openssl/rand.h>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell::detail {

/// `out` is shorter than 2 GiB.
inline void fill_random(MutableBlock out) {
  if (RAND_bytes(reinterpret_cast<unsigned char*>(out.data()), static_cast<int>(out.size())) != 1) {
    throw Error{"OpenSSL has no source of random bytes"};
  }
}

template <class AnyId>
AnyId random_id() {
  AnyId id;
  fill_random(id.bytes);
  return id;
}

}  // namespace shardwell::detail
