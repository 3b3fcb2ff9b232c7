#pragma once

#include <openssl/rand.h>

#include "shardwell/core/error.hpp"

namespace shardwell::detail {

template <class AnyId>
AnyId random_id() {
  AnyId id;
  if (RAND_bytes(reinterpret_cast<unsigned char*>(id.bytes.data()),
                 static_cast<int>(id.bytes.size())) != 1) {
    throw Error{"OpenSSL has no source of random bytes"};
  }
  return id;
}

}  // namespace shardwell::detail
