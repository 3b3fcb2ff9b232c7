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
std::vector<Key> list_keys(const Store& store);

/// Lets another password open the store. One that opens it already is refused.
Key add_key(Store& store, std::string_view password, const KeyOptions& options = {});

/// Removes the key with this label, id, or start of an id. That cannot be the key in use, so the
/// caller is sure to know a password that is left. Whoever has opened the store with the removed
/// one may have kept the master key: only a copy into a new store shuts them out.
Key remove_key(Store& store, std::string_view wanted);

/// Puts a new password in the place of the one in use. With no label or cost, it keeps the old
/// key's. It refuses while so many devices are missing that new data would not survive one more
/// loss.
Key change_key(Store& store, std::string_view password, KeyOptions options = {});

namespace detail {
/// For the command line, which keeps its own note of the stores that were encrypted.
std::string store_id_text(const Store& store);
std::vector<std::string> security_warnings_of(const Store& store);
}  // namespace detail

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/keys.hpp"
#endif
