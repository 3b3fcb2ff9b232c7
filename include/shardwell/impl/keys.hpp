#pragma once

// The functions of keys.hpp.

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "shardwell/archive/detail/snapshots.hpp"
#include "shardwell/archive/keys.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell {
namespace detail {

/// Starts an operation on the keys.
inline Pool& key_pool(const Store& store) {
  if (!store.encrypted()) {
    throw InvalidArgument{
        "the store is not encrypted, so it has no keys. Make one that is with init --encrypt, "
        "and copy the snapshots to it"};
  }
  session_of(store)->chunks().begin();
  return session_of(store)->pool();
}

inline Key describe_key(Session& session, const KeyRecord& key) {
  KeyNote note = key.note(*session.pool().catalog().keys());
  return {key.id.hex(), std::move(note.label), note.added, key.cost,
          session.key_in_use() == key.id};
}

/// One that `password` opens, if there is any but `except`.
inline std::optional<KeyRecord> key_for(const Pool& pool, std::string_view password,
                                        const std::optional<KeyId>& except = {}) {
  const auto state = pool.state();
  for (const KeyRecord* key : state->catalog.keys().live()) {
    if (key->id != except && key->unwrap(password)) return *key;
  }
  return std::nullopt;
}

/// Whoever changes a password forgets the old, so the new must be as safe as new data.
inline void require_safe_to_change_keys(Pool& pool) {
  const auto state = pool.state();
  const std::string missing = describe_missing(state->members);
  if (missing.empty()) return;
  if (margin_of_new_data(pool.codes().get(state->config.code), state->members).devices >= 1) return;
  throw Error{"too many devices would lack the new key" + missing +
              "\nBring the devices back, or keep the old password and use key add"};
}

inline KeyRecord publish_key(Pool& pool, std::string_view password, const KeyOptions& options) {
  KeyRecord key =
      KeyRecord::wrap(*pool.catalog().keys(), password,
                      options.cost.value_or(KeyOptions::kDefaultCost), {options.label, now()});
  pool.catalog().publish(key.encode());
  pool.refresh();
  return key;
}

inline void publish_removal(Pool& pool, const KeyId& id) {
  pool.catalog()
      .replicate();  // No device may learn of the removal before it has the keys that stay.
  pool.catalog().publish(KeyRemoval{id}.encode());
  pool.refresh();
  if (!pool.state()->catalog.keys().removals_count()) {
    throw Error{
        "the other keys have been removed meanwhile, so this one still works. It stops working "
        "once a new key is added"};
  }
  erase_removed_keys(pool);
}

SHARDWELL_INLINE std::string store_id_text(const Store& store) {
  return session_of(store)->pool().settings().store.hex();
}

SHARDWELL_INLINE std::vector<std::string> security_warnings_of(const Store& store) {
  return security_warnings(session_of(store)->pool());
}

}  // namespace detail

SHARDWELL_INLINE std::vector<Key> list_keys(const Store& store) {
  const auto state = detail::key_pool(store).state();
  std::vector<Key> keys;
  for (const detail::KeyRecord* key : state->catalog.keys().live()) {
    keys.push_back(detail::describe_key(*detail::session_of(store), *key));
  }
  std::sort(keys.begin(), keys.end(), [](const Key& a, const Key& b) {
    return std::tie(a.added, a.id) < std::tie(b.added, b.id);
  });
  return keys;
}

SHARDWELL_INLINE Key add_key(Store& store, std::string_view password, const KeyOptions& options) {
  detail::Pool& pool = detail::key_pool(store);
  // With two keys for one password, changing or removing one would leave it working.
  if (const auto twin = detail::key_for(pool, password)) {
    throw InvalidArgument{"the key " + twin->id.hex() + " has that password already"};
  }
  const detail::KeyRecord key = detail::publish_key(pool, password, options);
  return detail::describe_key(*detail::session_of(store), key);
}

SHARDWELL_INLINE Key remove_key(Store& store, std::string_view wanted) {
  std::vector<Key> keys = list_keys(store);
  const bool is_label = std::ranges::count(keys, wanted, &Key::label) != 0;
  std::erase_if(keys, [&](const Key& key) {
    if (is_label) return wanted.empty() || key.label != wanted;
    return wanted.size() < detail::kLeastIdDigits || !key.id.starts_with(wanted);
  });
  const std::string quoted = "'" + std::string{wanted} + "'";
  if (keys.empty()) throw NotFound{"no key has the label or id " + quoted};
  if (keys.size() > 1) {
    throw InvalidArgument{quoted + " could mean any of " + std::to_string(keys.size()) +
                          " keys. Give an id from key list"};
  }
  if (keys.front().in_use) {
    throw InvalidArgument{"the store was opened with the key " + quoted +
                          ". Open it with another password, or use key change"};
  }
  detail::publish_removal(detail::session_of(store)->pool(),
                          detail::KeyId::from_hex(keys.front().id).value_or(detail::KeyId{}));
  return keys.front();
}

SHARDWELL_INLINE Key change_key(Store& store, std::string_view password, KeyOptions options) {
  for (const Key& key : list_keys(store)) {
    if (key.in_use && options.label.empty()) options.label = key.label;
    if (key.in_use && !options.cost) options.cost = key.cost;
  }
  detail::Session& session = *detail::session_of(store);
  detail::require_safe_to_change_keys(session.pool());
  // A change that was cut short has left its key.
  const auto left = detail::key_for(session.pool(), password, session.key_in_use());
  const detail::KeyRecord key =
      left ? *left : detail::publish_key(session.pool(), password, options);
  detail::publish_removal(session.pool(), session.use_key(key.id));
  return detail::describe_key(session, key);
}

}  // namespace shardwell
