#pragma once

// From a password to an encrypted store's keys, and keeping the key records tidy.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/pool/detail/pool.hpp"
#include "shardwell/pool/detail/seen_entries.hpp"
#include "shardwell/store/options.hpp"

namespace shardwell::detail {

inline PasswordError needs_password(const std::string& folder) {
  return PasswordError{folder + " is encrypted, and this needs its password"};
}

/// The id and the first records of a new store, which for an encrypted one come from a new key.
class Founding {
 public:
  Founding(const std::optional<KeyOptions>& encryption, const std::function<std::string()>& ask) {
    if (!encryption) return;
    const std::string password = ask ? ask() : "";
    if (password.empty()) throw PasswordError{"an encrypted store needs a password"};
    keyring_ = std::make_unique<const Keyring>(Secret::random());
    key_ = KeyRecord::wrap(*keyring_, password, encryption->cost.value_or(KeyOptions::kDefaultCost),
                           {encryption->label, now()})
               .encode();
  }

  [[nodiscard]] StoreId store() const {
    return keyring_ ? store_id_of(keyring_->signing.public_key()) : new_plain_store_id();
  }

  /// As they are stored, and in the order of writing.
  [[nodiscard]] std::vector<Buffer> records(const Config& config) const {
    if (!keyring_) return {config.encode()};
    return {seal_record(key_, *keyring_), seal_record(config.encode(), *keyring_)};
  }

 private:
  std::unique_ptr<const Keyring> keyring_;
  Buffer key_;
};

/// Gives the pool its keys, and returns the key that the password opened. Nothing if the store is
/// not encrypted, or stays locked.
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
      // Whoever made another store could have put a copy of the user's own key record in it.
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

/// The records of removed keys that the pool's last look found on some device.
inline std::vector<RecordId> removed_keys(const PoolState& state) {
  std::vector<RecordId> spent;
  for (const auto& [id, key] : state.catalog.keys().records) {
    if (state.catalog.is_spent(id)) spent.push_back(id);
  }
  return spent;
}

/// Each device first learns of the removals, and of the keys that are left.
inline void erase_removed_keys(Pool& pool) {
  const auto state = pool.state();
  const std::vector<RecordId> spent = removed_keys(*state);
  if (spent.empty()) return;
  pool.catalog().remove(*state, spent, 1);
  pool.refresh();
}

/// From the last look, and a listing of the journals that this STORE has written to.
inline std::vector<std::string> security_warnings(const Pool& pool) {
  std::vector<std::string> sentences;
  if (std::string rollback = pool.devices().rollback(); !rollback.empty()) {
    sentences.push_back(std::move(rollback));
  }
  const auto guard = journal_guard(pool.settings());
  if (std::string gone = guard.warning(guard.load().missing_from(*pool.state())); !gone.empty()) {
    sentences.push_back(std::move(gone));
  }
  if (!removed_keys(*pool.state()).empty()) {
    sentences.emplace_back("some device still holds a removed key. Run scrub --repair to erase it");
  }
  return sentences;
}

}  // namespace shardwell::detail
