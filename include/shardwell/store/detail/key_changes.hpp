#pragma once

// Adding, removing and erasing the key records of an encrypted store.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/pool/detail/pool.hpp"
#include "shardwell/store/options.hpp"

namespace shardwell::detail {

/// Returns the records of removed keys that some device still has.
inline std::vector<RecordId> removed_keys(const PoolState& state) {
  std::vector<RecordId> spent;
  for (const auto& [id, key] : state.catalog.keys().records) {
    if (state.catalog.is_obsolete(id)) spent.push_back(id);
  }
  return spent;
}

/// Deletes the records of removed keys from the devices. Each device first gets the removals and
/// the remaining keys.
inline void erase_removed_keys(Pool& pool) {
  const auto state = pool.state();
  const std::vector<RecordId> spent = removed_keys(*state);
  if (spent.empty()) return;
  pool.catalog().remove(*state, spent, 1);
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
  if (margin_of_new_data(pool.codes().get(state->config.code), state->members).devices >= 1) return;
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
