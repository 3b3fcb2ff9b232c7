#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/os/detail/folder.hpp"
#include "shardwell/pool/detail/envelope.hpp"
#include "shardwell/pool/detail/key_records.hpp"
#include "shardwell/pool/detail/keyless.hpp"
#include "shardwell/pool/detail/members.hpp"
#include "shardwell/pool/detail/record_cache.hpp"
#include "shardwell/pool/detail/records.hpp"

namespace shardwell::detail {

/// The union of the records on some devices. Records never change, so each is read once. In an
/// encrypted store, one that lacks the store's signature is unreadable.
class Catalog {
 public:
  explicit Catalog(const StoreId& store = {}) : store_{store} {}

  /// Spares the signatures of these lasting records another check.
  void trust(std::set<RecordId> checked) { lasting_.merge(checked); }

  /// Until this, the roots of an encrypted store have empty bodies.
  void unlock(std::shared_ptr<const Keyring> keyring) {
    keyring_ = std::move(keyring);
    for (const auto& [id, bytes] : std::exchange(locked_roots_, {})) {
      try {
        take_signed(id, *bytes);
      } catch (const FormatError& error) {
        roots_.erase(id);
        known_.erase(id);
        unreadable_[id] = error.what();
      }
    }
  }

  [[nodiscard]] const std::shared_ptr<const Keyring>& keyring() const noexcept { return keyring_; }
  [[nodiscard]] const KeyList& keys() const noexcept { return keys_; }

  /// Whether the record is signed, and of a kind that is never removed.
  [[nodiscard]] bool is_lasting(const RecordId& id) const { return lasting_.contains(id); }

  /// Whether this configuration would count without a signature.
  [[nodiscard]] bool accepts_unsigned(const Config& config) const {
    return signed_config_ && only_replaces_devices(*signed_config_, config);
  }

  /// Adds the records that `device` lists to what the next `read` takes in.
  void list(const std::shared_ptr<Device>& device, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (const auto id = record_named(name))
        listed_[*id].push_back({device, join_path(kCatalogFolder, name)});
    }
  }

  void use_cache(RecordCache cache) { cache_ = std::move(cache); }

  /// Forgets what was listed and all that records said, but for the configuration and the term.
  void restart() {
    Catalog fresh{store_};
    fresh.keyring_ = std::move(keyring_);
    fresh.lasting_ = std::move(lasting_);
    fresh.signed_config_ = std::move(signed_config_);
    fresh.config_ = std::move(config_);
    fresh.config_id_ = config_id_;
    fresh.term_ = term_;
    fresh.cache_ = std::move(cache_);
    *this = std::move(fresh);
  }

  /// Reads the listed records that are new, each from the first device with an intact copy.
  void read() {
    holders_ = std::exchange(listed_, {});
    unreadable_.clear();
    const auto is_gone = [&](const auto& item) { return !holders_.contains(item.first); };
    std::erase_if(roots_, is_gone);
    std::erase_if(locked_roots_, is_gone);
    std::erase_if(keys_.records, is_gone);
    std::erase_if(known_, [&](const RecordId& id) { return !holders_.contains(id); });
    std::map<RecordId, std::optional<Buffer>> fetched = fetch_remote();
    for (const auto& [id, copies] : holders_) {
      if (known_.contains(id)) continue;
      try {
        const auto ahead = fetched.extract(id);
        if (const auto bytes = ahead ? std::move(ahead.mapped()) : get(id)) {
          admit(id, *bytes);
        } else if (std::ranges::any_of(copies, is_still_there)) {
          unreadable_[id] = "every copy of it is damaged, or may not be read";
        }  // Otherwise gc has just removed it.
      } catch (const Error& error) {
        unreadable_[id] = error.what();
      }
    }
    judge_unsigned_configs();
  }

  /// An intact copy of a listed record.
  [[nodiscard]] std::optional<Buffer> get(const RecordId& id) const {
    for (const Copy& copy : holders_.at(id)) {
      if (auto bytes = get_record(*copy.device, copy.path, id)) return bytes;
    }
    return cache_.find(id);
  }

  [[nodiscard]] const std::optional<Config>& config() const noexcept { return config_; }
  [[nodiscard]] const Term& term() const noexcept { return term_; }
  [[nodiscard]] const Notice& facts() const noexcept { return facts_; }

  /// Every root record, confirmed or not.
  [[nodiscard]] const auto& root_records() const noexcept { return roots_; }

  [[nodiscard]] bool lists(const RecordId& id, const std::shared_ptr<Device>& device,
                           const std::string& path) const {
    const auto found = holders_.find(id);
    return found != holders_.end() && std::ranges::count(found->second, Copy{device, path}) != 0;
  }

  /// The listed copies of each record.
  [[nodiscard]] const auto& holders() const noexcept { return holders_; }

  /// The records that are damaged or not understood, each with the cause.
  [[nodiscard]] const auto& unreadable() const noexcept { return unreadable_; }

  /// Writing and collecting are safe only for one who knows every root and every retirement.
  void require_readable() const {
    if (unreadable_.empty()) return;
    const auto& [id, cause] = *unreadable_.begin();
    throw FormatError{"nothing can be added or collected while catalog record " + id.hex() +
                      " is unreadable: " + cause +
                      "\nIf this user may read it and it is truly damaged, remove " +
                      record_path(id) + " from each device"};
  }

  /// The roots that are confirmed and not tombstoned. They live as long as this catalog.
  [[nodiscard]] std::vector<const Root*> live_roots() const {
    std::vector<const Root*> live;
    for (const auto& [id, record] : roots_) {
      if (!facts_.confirmed.contains(id)) continue;
      for (const Root& root : record->roots) {
        if (!facts_.tombstoned.contains(root.id)) live.push_back(&root);
      }
    }
    return live;
  }

  /// Whether this is a root record of which nothing is left, or a removed key: gc erases those.
  [[nodiscard]] bool is_spent(const RecordId& id) const {
    if (keys_.is_spent(id)) return true;
    const auto found = roots_.find(id);
    return found != roots_.end() &&
           std::ranges::all_of(found->second->roots, [&](const Root& root) {
             return facts_.tombstoned.contains(root.id);
           });
  }

 private:
  struct Copy {
    std::shared_ptr<Device> device;
    std::string path;

    bool operator==(const Copy&) const = default;
  };

  /// The new records whose cheapest copy is remote: from the cache, or else many at a time.
  [[nodiscard]] std::map<RecordId, std::optional<Buffer>> fetch_remote() const {
    std::map<RecordId, std::optional<Buffer>> fetched;
    std::vector<RecordId> wanted;
    for (const auto& [id, copies] : holders_) {
      if (known_.contains(id) || !copies.front().device->is_remote()) continue;
      fetched[id] = cache_.find(id);
      if (!fetched[id]) wanted.push_back(id);
    }
    overlap(wanted.size(), true, [&](std::size_t i) {
      const auto& bytes = fetched.at(wanted[i]) = get(wanted[i]);
      if (bytes) cache_.add(wanted[i], *bytes);
    });
    cache_.keep_only(holders_);
    return fetched;
  }

  static bool is_still_there(const Copy& copy) {
    return std::ranges::count(copy.device->list(kCatalogFolder), base_name(copy.path)) != 0;
  }

  static constexpr const char* kForgedRecord =
      "it is not signed with the store's key, so it was forged or changed";

  void admit(const RecordId& id, Block bytes) {
    const std::string_view text = as_text(bytes);
    if (!is_encrypted(store_) || text.starts_with(Term::kMagic)) return take(id, bytes);
    if (text.starts_with(Config::kMagic)) {
      unsigned_configs_.emplace_back(id, Config::decode(bytes));
      return;
    }
    if (!text.starts_with(Envelope::kMagic)) throw Forged{kForgedRecord};
    const Envelope envelope = Envelope::decode(bytes);
    if (!is_lasting(id) && !envelope.proof.holds(store_, envelope.record))
      throw Forged{kForgedRecord};
    take_signed(id, envelope.record);
  }

  void take_signed(const RecordId& id, Block bytes) {
    const std::string_view text = as_text(bytes);
    if (text.starts_with(SealedRoots::kMagic)) {
      roots_[id] = std::make_shared<const RootRecord>(SealedRoots::decode(bytes, keyring_.get()));
      if (!keyring_) locked_roots_[id] = std::make_shared<const Buffer>(to_buffer(bytes));
    } else if (text.starts_with(KeyRecord::kMagic)) {
      keys_.records[id] = KeyRecord::decode(bytes);
    } else {
      if (text.starts_with(KeyRemoval::kMagic)) {
        keys_.removed.insert(KeyRemoval::decode(bytes).id);
      } else {
        take(id, bytes);
      }
      lasting_.insert(id);
    }
    if (text.starts_with(Config::kMagic)) {
      Config config = Config::decode(bytes);
      if (!signed_config_ || config.turn > signed_config_->turn) signed_config_ = std::move(config);
    }
    known_.insert(id);
  }

  /// Each is held against the latest that is signed, so this comes after all other records.
  void judge_unsigned_configs() {
    for (auto& [id, config] : std::exchange(unsigned_configs_, {})) {
      if (signed_config_ && config.turn < signed_config_->turn) {
        known_.insert(id);
      } else if (accepts_unsigned(config)) {
        take(id, config.encode());
      } else {
        unreadable_[id] = kForgedRecord;
      }
    }
  }

  void take(const RecordId& id, Block bytes) {
    if (as_text(bytes).starts_with(Notice::kMagic)) {
      facts_.merge(Notice::decode(bytes));
    } else if (as_text(bytes).starts_with(RootRecord::kMagic)) {
      roots_[id] = std::make_shared<const RootRecord>(RootRecord::decode(bytes));
    } else if (as_text(bytes).starts_with(Config::kMagic)) {
      Config config = Config::decode(bytes);
      term_ = std::max(term_, config.turn.term);
      if (!config_ || std::tie(config.turn, id) > std::tie(config_->turn, config_id_)) {
        config_ = std::move(config);
        config_id_ = id;
      }
    } else if (as_text(bytes).starts_with(Term::kMagic)) {
      term_ = std::max(term_, Term::decode(bytes));
    } else {
      throw FormatError{"it is of a kind that this release does not know. Upgrade shardwell"};
    }
    known_.insert(id);
  }

  StoreId store_;
  std::map<RecordId, std::vector<Copy>> listed_;
  std::map<RecordId, std::vector<Copy>> holders_;
  std::set<RecordId> known_;
  RecordCache cache_;
  std::map<RecordId, std::string> unreadable_;
  std::optional<Config> config_;
  RecordId config_id_;
  Term term_;
  std::map<RecordId, std::shared_ptr<const RootRecord>> roots_;
  Notice facts_;

  // Only in an encrypted store.
  std::shared_ptr<const Keyring> keyring_;
  KeyList keys_;
  std::set<RecordId> lasting_;
  std::map<RecordId, std::shared_ptr<const Buffer>> locked_roots_;
  std::optional<Config> signed_config_;
  std::vector<std::pair<RecordId, Config>> unsigned_configs_;
};

}  // namespace shardwell::detail
