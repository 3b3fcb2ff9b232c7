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

#include "shardwell/catalog/detail/envelope.hpp"
#include "shardwell/catalog/detail/key_records.hpp"
#include "shardwell/catalog/detail/keyless.hpp"
#include "shardwell/catalog/detail/members.hpp"
#include "shardwell/catalog/detail/record_cache.hpp"
#include "shardwell/catalog/detail/record_trouble.hpp"
#include "shardwell/catalog/detail/records.hpp"
#include "shardwell/os/detail/folder.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell::detail {

/// The union of the records on some devices. Records never change, so each is read once. In an
/// encrypted store, one that lacks the store's signature is unreadable.
class Catalog {
 public:
  explicit Catalog(const StoreId& store = {}) : store_{store} {}

  [[nodiscard]] const StoreId& store() const noexcept { return store_; }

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
        trouble_.reject(id, error);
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

  /// Call it before each listing, so that the confirmations which the cache knows of are in that.
  void use_cache(RecordCache cache) {
    cache_ = std::move(cache);
    confirmed_here_ = cache_.confirmed();
  }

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
    fresh.confirmed_here_ = std::move(confirmed_here_);
    *this = std::move(fresh);
  }

  /// Reads the listed records that are new, each from the first device with an intact copy, or else
  /// from what is left of all copies.
  void read() {
    holders_ = std::exchange(listed_, {});
    trouble_.start_look([&](const RecordId& id) { return holders_.contains(id) && !intact(id); });
    const auto is_gone = [&](const auto& item) { return !holders_.contains(item.first); };
    std::erase_if(roots_, is_gone);
    std::erase_if(locked_roots_, is_gone);
    std::erase_if(keys_.records, is_gone);
    std::erase_if(known_, [&](const RecordId& id) { return !holders_.contains(id); });
    std::map<RecordId, std::optional<Buffer>> fetched = fetch_remote();
    std::vector<RecordId> without_good_copy;
    for (const auto& [id, copies] : holders_) {
      if (known_.contains(id)) continue;
      const auto ahead = fetched.extract(id);
      if (const auto bytes = ahead ? std::move(ahead.mapped()) : get(id)) {
        try_to_admit(id, *bytes);
      } else {
        without_good_copy.push_back(id);
      }
    }
    for (const RecordId& id : without_good_copy) {
      if (is_written_off(id) || !is_still_listed(id)) continue;
      if (const auto bytes = trouble_.piece_together(id, remains(id))) try_to_admit(id, *bytes);
    }
    for (const RecordId& id : write_offs_.lost) trouble_.excuse(id);
    judge_unsigned_configs();
    find_removed_roots();
  }

  /// An intact copy of a listed record.
  [[nodiscard]] std::optional<Buffer> get(const RecordId& id) const {
    if (auto bytes = intact(id)) return bytes;
    if (auto bytes = trouble_.pieced(id)) return bytes;
    return cache_.find(id);
  }

  /// Whether no copy of a record is intact, and it was pieced together.
  [[nodiscard]] bool is_pieced(const RecordId& id) const { return trouble_.is_pieced(id); }

  /// What can be read of the copies of a listed record.
  [[nodiscard]] DamagedCopies remains(const RecordId& id) const {
    DamagedCopies all;
    for (const Copy& copy : holders_.at(id)) all.add(*copy.device, copy.path);
    return all;
  }

  /// Whether a device of the store lists this record, or the STORE has a copy of it.
  [[nodiscard]] bool has_met(const RecordId& id) const {
    return holders_.contains(id) || cache_.find(id).has_value();
  }

  [[nodiscard]] const std::optional<Config>& config() const noexcept { return config_; }
  /// The turn of each configuration that has been read, by the name of its record.
  [[nodiscard]] const auto& config_positions() const noexcept { return config_positions_; }
  [[nodiscard]] const Term& term() const noexcept { return term_; }
  [[nodiscard]] const CatalogUpdate& facts() const noexcept { return facts_; }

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
  [[nodiscard]] const auto& unreadable() const noexcept { return trouble_.unreadable(); }

  /// Why one of them is unreadable, and the way out.
  [[nodiscard]] std::string explain(const RecordId& id) const { return trouble_.explain(id); }

  /// Those of them that are damaged beyond piecing together. A repair writes them off.
  [[nodiscard]] const std::set<RecordId>& damaged() const noexcept { return trouble_.damaged(); }
  [[nodiscard]] const WriteOff& write_offs() const noexcept { return write_offs_; }

  /// A record of which a good copy turns up counts again.
  [[nodiscard]] bool is_written_off(const RecordId& id) const {
    return write_offs_.lost.contains(id) && !known_.contains(id);
  }

  /// The records that were written off by a repair that did not finish.
  [[nodiscard]] std::set<RecordId> unsalvaged() const {
    std::set<RecordId> ids = write_offs_.lost;
    std::erase_if(ids, [&](const RecordId& id) { return write_offs_.salvaged.contains(id); });
    return ids;
  }

  /// Whether the survey's configuration was inferred, for want of the record.
  [[nodiscard]] bool is_config_lost() const noexcept { return is_config_lost_; }
  void set_config_lost(bool is_lost) noexcept { is_config_lost_ = is_lost; }

  /// Writing and collecting are safe only for one who knows every root and every retirement.
  void require_readable() const {
    if (unreadable().empty() && !is_config_lost_) return;
    throw FormatError{"nothing can be added or collected while " +
                      (unreadable().empty() ? kConfigLost : trouble_.describe_first())};
  }

  /// Whether a snapshot, put or volume that is not among the live roots may have been one.
  [[nodiscard]] bool may_hide_roots() const { return !hiding_place().empty(); }

  /// For one who has not found `what`. Throws Unrecoverable if damage may be the reason.
  void require_nothing_hidden(const std::string& what) const {
    if (const std::string cause = hiding_place(); !cause.empty())
      throw Unrecoverable{what + " cannot be found, and may be hidden because " + cause};
  }

  /// A sentence on each thing that is wrong with the records.
  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<std::string> sentences = trouble_.warnings();
    if (is_config_lost_) sentences.emplace_back(kConfigLost);
    if (unreadable().empty() && may_hide_roots()) sentences.push_back(hiding_place());
    return sentences;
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

  /// The root records that have roots left and no confirmation. Each is that of a backup that is
  /// running or was killed, or else its confirmation is lost.
  [[nodiscard]] std::vector<RecordId> unconfirmed() const {
    std::vector<RecordId> ids;
    for (const auto& [id, record] : roots_) {
      if (!facts_.confirmed.contains(id) && !is_spent(id)) ids.push_back(id);
    }
    return ids;
  }

  /// Whether it was written and confirmed through this STORE.
  [[nodiscard]] bool was_confirmed(const RecordId& id) const {
    return confirmed_here_.contains(id);
  }

  /// The root records that this STORE wrote, that have live roots, and that no device has any more.
  [[nodiscard]] const auto& removed_roots() const noexcept { return removed_roots_; }

  /// The roots of a root record that are not tombstoned. They live as long as this catalog.
  [[nodiscard]] std::vector<const Root*> roots_of(const RecordId& id) const {
    std::vector<const Root*> left;
    for (const Root& root : roots_.at(id)->roots) {
      if (!facts_.tombstoned.contains(root.id)) left.push_back(&root);
    }
    return left;
  }

  /// The snapshots that a repair made of data that had lost its root, until they are forgotten.
  [[nodiscard]] std::set<RootId> lost_and_found() const {
    std::set<RootId> ids = write_offs_.found;
    std::erase_if(ids, [&](const RootId& id) { return facts_.tombstoned.contains(id); });
    return ids;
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

  static constexpr const char* kConfigLost =
      "the store's latest configuration is lost. Run scrub --repair, which makes it again";

  [[nodiscard]] std::optional<Buffer> intact(const RecordId& id) const {
    for (const Copy& copy : holders_.at(id)) {
      if (auto bytes = get_record(*copy.device, copy.path, id)) return bytes;
    }
    return std::nullopt;
  }

  /// Empty if nothing is hidden.
  [[nodiscard]] std::string hiding_place() const {
    if (!unreadable().empty()) return trouble_.describe_first();
    const auto is_hidden = [&](const RecordId& id) { return was_confirmed(id); };
    if (!unsalvaged().empty() || !removed_roots_.empty() ||
        std::ranges::any_of(unconfirmed(), is_hidden))
      return "a catalog record is lost. Run scrub --repair, which salvages its data";
    const std::set<RootId> found = lost_and_found();
    return found.empty() ? "" : describe_lost_and_found(*found.begin());
  }

  /// The new records whose cheapest copy is remote: from the cache, or else many at a time.
  [[nodiscard]] std::map<RecordId, std::optional<Buffer>> fetch_remote() const {
    std::map<RecordId, std::optional<Buffer>> fetched;
    std::vector<RecordId> wanted;
    for (const auto& [id, copies] : holders_) {
      if (known_.contains(id) || !copies.front().device->is_remote()) continue;
      fetched[id] = cache_.find(id);
      if (!fetched[id]) wanted.push_back(id);
    }
    parallel_for(wanted.size(), kRequestsAtOnce, [&](std::size_t i) {
      const auto& bytes = fetched.at(wanted[i]) = get(wanted[i]);
      if (bytes) cache_.add(wanted[i], *bytes);
    });
    return fetched;
  }

  /// Also drops from the cache what is needed no longer.
  void find_removed_roots() {
    removed_roots_.clear();
    if (holders_.empty()) return;
    for (const RecordId& id : confirmed_here_) {
      if (holders_.contains(id) || !facts_.confirmed.contains(id) || is_written_off(id)) continue;
      const auto bytes = cache_.find_confirmed(id);
      const auto is_live = [&](const Root& root) { return !facts_.tombstoned.contains(root.id); };
      if (bytes && std::ranges::any_of(RootRecord::decode(*bytes).roots, is_live)) {
        removed_roots_[id] = std::make_shared<const Buffer>(*bytes);
      }
    }
    cache_.keep_only(
        [&](const RecordId& id) { return holders_.contains(id) || removed_roots_.contains(id); });
  }

  /// False if gc has just removed it.
  [[nodiscard]] bool is_still_listed(const RecordId& id) const {
    return std::ranges::any_of(holders_.at(id), [](const Copy& copy) {
      std::vector<std::string> names;
      return failure_of([&] { names = copy.device->list(kCatalogFolder); }) ||
             std::ranges::count(names, base_name(copy.path)) != 0;
    });
  }

  void try_to_admit(const RecordId& id, Block bytes) {
    try {
      admit(id, bytes);
    } catch (const Error& error) {
      return trouble_.reject(id, error);
    }
    if (id == config_id_ && !cache_.find(id)) cache_.add(id, bytes);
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
      if (!signed_config_ || config.position > signed_config_->position)
        signed_config_ = std::move(config);
    }
    known_.insert(id);
  }

  /// Each is held against the latest that is signed, so this comes after all other records.
  void judge_unsigned_configs() {
    for (auto& [id, config] : std::exchange(unsigned_configs_, {})) {
      if (signed_config_ && config.position < signed_config_->position) {
        known_.insert(id);
      } else if (accepts_unsigned(config)) {
        take(id, config.encode());
      } else {
        trouble_.reject(id, Forged{kForgedRecord});
      }
    }
  }

  void take(const RecordId& id, Block bytes) {
    if (as_text(bytes).starts_with(CatalogUpdate::kMagic)) {
      facts_.merge(CatalogUpdate::decode(bytes));
    } else if (as_text(bytes).starts_with(RootRecord::kMagic)) {
      roots_[id] = std::make_shared<const RootRecord>(RootRecord::decode(bytes));
    } else if (as_text(bytes).starts_with(Config::kMagic)) {
      Config config = Config::decode(bytes);
      term_ = std::max(term_, config.position.term);
      config_positions_[id] = config.position;
      if (!config_ || std::tie(config.position, id) > std::tie(config_->position, config_id_)) {
        config_ = std::move(config);
        config_id_ = id;
      }
    } else if (as_text(bytes).starts_with(WriteOff::kMagic)) {
      write_offs_.merge(WriteOff::decode(bytes));
    } else if (as_text(bytes).starts_with(Term::kMagic)) {
      term_ = std::max(term_, Term::decode(bytes));
    } else {
      throw UnknownRecord{};
    }
    known_.insert(id);
  }

  StoreId store_;
  std::map<RecordId, std::vector<Copy>> listed_;
  std::map<RecordId, std::vector<Copy>> holders_;
  std::set<RecordId> known_;
  RecordCache cache_;
  std::set<RecordId> confirmed_here_;
  RecordTrouble trouble_;
  std::optional<Config> config_;
  RecordId config_id_;
  std::map<RecordId, LogPosition> config_positions_;
  std::map<RecordId, std::shared_ptr<const Buffer>> removed_roots_;
  Term term_;
  std::map<RecordId, std::shared_ptr<const RootRecord>> roots_;
  CatalogUpdate facts_;
  WriteOff write_offs_;
  bool is_config_lost_ = false;

  // Only in an encrypted store.
  std::shared_ptr<const Keyring> keyring_;
  KeyList keys_;
  std::set<RecordId> lasting_;
  std::map<RecordId, std::shared_ptr<const Buffer>> locked_roots_;
  std::optional<Config> signed_config_;
  std::vector<std::pair<RecordId, Config>> unsigned_configs_;
};

}  // namespace shardwell::detail
