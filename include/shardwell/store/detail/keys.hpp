#pragma once

// The keys of an encrypted store: opening them with a password, and adding and removing them.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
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
/// if the store is not encrypted, or if there is no password and `allow_locked` is set. Throws
/// PasswordError for a wrong or missing password, and Unrecoverable if no key record is readable.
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
    for (const auto& [id, cause] : state->catalog.faults().unreadable()) {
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
      !state->catalog.faults().unreadable().empty() || !state->catalog.write_offs().lost.empty();
  throw PasswordError{"wrong password for " + folder +
                      (may_be_lost ? ", unless its key was in a catalog record that is unreadable. "
                                     "Try another of the store's passwords"
                                   : "")};
}

/// Returns the records of removed keys that some device still has.
inline std::vector<RecordId> removed_keys(const PoolState& state) {
  return filtered(keys_in(state.catalog.keys().records),
                  [&](const RecordId& id) { return state.catalog.is_obsolete(id); });
}

/// Deletes the records of removed keys from the devices. Each device first gets the removals and
/// the remaining keys.
inline void erase_removed_keys(Pool& pool) {
  const auto state = pool.state();
  const std::vector<RecordId> spent = removed_keys(*state);
  if (spent.empty()) return;
  pool.catalog().remove(*state, {spent});
  pool.refresh();
}

/// Returns a live key, other than `except`, that `password` opens.
inline std::optional<KeyRecord> find_key(const Pool& pool, std::string_view password,
                                         const std::optional<KeyId>& except = {}) {
  const auto state = pool.state();
  for (const KeyRecord* key : state->catalog.keys().live()) {
    if (key->id != except && key->unwrap(password)) return *key;
  }
  return std::nullopt;
}

/// Throws if so many devices are missing that a new key would not survive one more loss. The user
/// is about to forget the old password, so the new key must be as safe as new data.
inline void require_safe_to_change_keys(Pool& pool) {
  const auto state = pool.state();
  const std::string missing = describe_missing(state->members);
  if (missing.empty()) return;
  if (margin_of_new_data(pool.code(*state), state->members).devices >= 1) return;
  throw Error{"too many devices would lack the new key" + missing +
              "\nBring the devices back, or keep the old password and use key add"};
}

/// Wraps the master key with `password`, and publishes the result as a new key.
inline KeyRecord publish_key(Pool& pool, std::string_view password, const KeyOptions& options) {
  KeyRecord key =
      KeyRecord::wrap(*pool.catalog().keys(), password,
                      options.cost.value_or(KeyOptions::kDefaultCost), {options.label, now()});
  pool.catalog().publish(key.encode());
  pool.refresh();
  return key;
}

/// Publishes the removal of a key, and erases its record. Throws if no other key is left, in which
/// case the key keeps working.
inline void publish_removal(Pool& pool, const KeyId& id) {
  // No device may learn of the removal before it has the keys that remain.
  pool.catalog().replicate();
  pool.catalog().publish(KeyRemoval{id}.encode());
  pool.refresh();
  if (!pool.state()->catalog.keys().removals_count()) {
    throw Error{
        "the other keys have been removed meanwhile, so this one still works. It stops working "
        "once a new key is added"};
  }
  erase_removed_keys(pool);
}

}  // namespace shardwell::detail
