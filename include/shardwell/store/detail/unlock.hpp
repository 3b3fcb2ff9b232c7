#pragma once

// Opening an encrypted store's keys with a password.

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/pool.hpp"
#include "shardwell/store/options.hpp"

namespace shardwell::detail {

/// Returns the error for an operation that a locked store cannot do.
inline PasswordError needs_password(const std::string& folder) {
  return PasswordError{folder + " is encrypted, and this needs its password"};
}

/// Gives the pool its keys, and returns the id of the key that the password opened. Returns nothing
/// if the store is not encrypted, or stays locked. Throws PasswordError for a wrong or missing
/// password, and Unrecoverable if no key record is readable.
inline std::optional<KeyId> unlock(Pool& pool, const std::string& folder,
                                   const StoreOptions& options) {
  const auto state = pool.state();
  if (!is_encrypted(pool.settings().store)) return std::nullopt;
  const std::string password = options.password ? options.password() : "";
  if (password.empty()) {
    if (options.allow_locked) return std::nullopt;
    throw needs_password(folder);
  }
  const std::vector<const KeyRecord*> keys = state->catalog.keys().live();
  if (keys.empty()) {
    std::string causes = describe_missing(state->members);
    for (const auto& [id, cause] : state->catalog.unreadable()) {
      causes += "\nrecord " + id.hex() + " is unreadable: " + cause;
    }
    throw Unrecoverable{"no device has a readable key of the store" + causes};
  }
  for (const KeyRecord* key : keys) {
    if (const std::optional<Secret> master = key->unwrap(password)) {
      auto keyring = std::make_shared<const Keyring>(*master);
      // An attacker could copy the user's key record into another store, so check that the key
      // matches this store's id.
      if (store_id_of(keyring->signing.public_key()) != pool.settings().store) continue;
      pool.devices().unlock(std::move(keyring));
      return key->id;
    }
  }
  const bool may_be_lost =
      !state->catalog.unreadable().empty() || !state->catalog.write_offs().lost.empty();
  throw PasswordError{"wrong password for " + folder +
                      (may_be_lost ? ", unless its key was in a catalog record that is unreadable. "
                                     "Try another of the store's passwords"
                                   : "")};
}

}  // namespace shardwell::detail
