#pragma once

#include "shardwell/crypto/detail/aead.hpp"
#include "shardwell/crypto/detail/kdf.hpp"
#include "shardwell/crypto/detail/signature.hpp"

namespace shardwell::detail {

/// An encrypted store's master key, and a key from it for each purpose. Thread-safe.
struct Keyring {
  explicit Keyring(const Secret& master_key)
      : master{master_key},
        sealing{derive(master_key, "shardwell 1 seal")},
        naming{derive(master_key, "shardwell 1 name").bytes()},
        cutting{derive(master_key, "shardwell 1 cut")},
        signing{derive(master_key, "shardwell 1 sign")} {}

  Secret master;
  Aead sealing;
  Hmac naming;
  Secret cutting;
  SigningKey signing;
};

}  // namespace shardwell::detail
