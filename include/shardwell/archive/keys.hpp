#pragma once

// The passwords of an encrypted store. Each wraps the one master key, so all have the same powers.
// Everything here needs a store that was opened with its password.

#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/store.hpp"

namespace shardwell {

struct Key {
  std::string id;
  std::string label;
  Time added;
  unsigned cost = 0;
  bool in_use = false;  ///< The store was opened with it.
};

/// Oldest first.
inline std::vector<Key> list_keys(const Store& store);

/// Lets another password open the store.
inline Key add_key(Store& store, std::string_view password, const KeyOptions& options = {});

/// Removes the key with this label, id, or start of an id. That cannot be the key in use, so the
/// caller is sure to know a password that is left. Whoever has opened the store with the removed
/// one may have kept the master key: only a copy into a new store shuts them out.
inline Key remove_key(Store& store, std::string_view wanted);

/// Puts a new password in the place of the one in use. With no label, it keeps the old key's.
inline Key change_key(Store& store, std::string_view password, KeyOptions options = {});

}  // namespace shardwell

#include "shardwell/archive/detail/keys.inl"
