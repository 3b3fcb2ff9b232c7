#pragma once

// The passwords of an encrypted store. Each wraps the same master key, so all have the same powers.
// These functions throw InvalidArgument if the store is not encrypted, and PasswordError if it is
// locked.

#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/store.hpp"

namespace shardwell {

/// The description of one key: the master key, wrapped by one password.
struct Key {
  std::string id;       ///< In hexadecimal.
  std::string label;    ///< See KeyOptions::label.
  Time added;           ///< When the key was made.
  unsigned cost = 0;    ///< See KeyOptions::cost.
  bool in_use = false;  ///< Whether this Store was opened with this key.
};

/// Returns the store's keys, oldest first.
std::vector<Key> list_keys(const Store& store);

/// Adds a key, so that `password` also opens the store. Throws InvalidArgument if it already does.
Key add_key(Store& store, std::string_view password, const KeyOptions& options = {});

/// Removes and returns the key whose label, id or start of an id is `wanted`. Throws NotFound if
/// there is none. Throws InvalidArgument if there are several, or if it is the key in use, which
/// ensures that the caller knows a remaining password.
///
/// Someone who has opened the store with the removed password may have kept the master key. Only a
/// copy into a new store shuts them out.
Key remove_key(Store& store, std::string_view wanted);

/// Replaces the key in use by one for `password`, and returns the new key. A label or cost that is
/// not given is taken from the old key. It throws while so many devices are missing that new data
/// would not survive one more loss.
Key change_key(Store& store, std::string_view password, KeyOptions options = {});

namespace detail {
/// The store's id in hexadecimal. The command line uses it to remember which stores are encrypted.
std::string store_id_text(const Store& store);
/// Status::security_warnings alone, without the cost of a whole status.
std::vector<std::string> security_warnings_of(const Store& store);
}  // namespace detail

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/keys.hpp"
#endif
