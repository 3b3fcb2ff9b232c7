#pragma once

// Authenticating and decoding catalog records, and what they say when taken together.

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/config.hpp"
#include "shardwell/catalog/detail/envelope.hpp"
#include "shardwell/catalog/detail/key_records.hpp"
#include "shardwell/catalog/detail/records.hpp"
#include "shardwell/catalog/detail/root_set.hpp"
#include "shardwell/catalog/detail/unreadable_records.hpp"
#include "shardwell/catalog/detail/unsigned_config.hpp"
#include "shardwell/os/detail/ranges.hpp"

namespace shardwell::detail {

/// The configuration, roots and keys that a set of catalog records add up to. In an encrypted
/// store, a record without the store's signature is refused, except for a Term and for a
/// configuration that only replaces devices. This class does no I/O: Catalog, which derives from
/// it, reads the records.
class CatalogContents {
 public:
  [[nodiscard]] const StoreId& store() const noexcept { return store_; }

  /// The records that are damaged, forged, not understood or another store's.
  [[nodiscard]] const UnreadableRecords& faults() const noexcept { return faults_; }

  /// Skips the signature check for these records, which were verified earlier.
  void trust(const std::set<RecordId>& checked) { verified_.insert_all(checked); }

  /// Gives the catalog an encrypted store's keys. Until then, its roots have empty bodies. A root
  /// record that does not decrypt is dropped, and added to `faults`.
  void unlock(std::shared_ptr<const Keyring> keyring) {
    keyring_ = std::move(keyring);
    for (const auto& [id, bytes] : std::exchange(locked_roots_, {})) {
      try {
        apply_signed(id, *bytes);
      } catch (const FormatError& error) {
        roots_.erase(id);
        applied_.erase(id);
        unapplied_.insert(id);
        faults_.reject(id, error);
      }
    }
    roots_.settle(log_, false);
  }

  /// Null unless the store is encrypted and unlocked.
  [[nodiscard]] const std::shared_ptr<const Keyring>& keyring() const noexcept { return keyring_; }
  [[nodiscard]] const KeyList& keys() const noexcept { return keys_; }

  /// Whether the record has a valid signature, and holds neither roots nor a key.
  [[nodiscard]] bool is_verified(const RecordId& id) const { return verified_.contains(id); }

  /// Whether an encrypted store would accept this configuration without a signature.
  [[nodiscard]] bool accepts_unsigned(const Config& config) const {
    return signed_config_ && only_replaces_devices(*signed_config_, config);
  }

  /// The latest configuration, if any has been read.
  [[nodiscard]] const std::optional<Config>& config() const noexcept { return config_; }
  /// The name of the record from which `config` comes.
  [[nodiscard]] const RecordId& config_id() const noexcept { return config_id_; }
  /// The log position of each configuration that has been read, by the name of its record.
  [[nodiscard]] const auto& config_positions() const noexcept { return config_positions_; }
  /// The latest term that any record mentions.
  [[nodiscard]] const Term& term() const noexcept { return term_; }
  [[nodiscard]] const UpdateLog& log() const noexcept { return log_; }
  /// What all updates and checkpoints say, but for the checkpoint's tables.
  [[nodiscard]] const CatalogFacts& updates() const noexcept { return log_.merged(); }

  [[nodiscard]] bool is_tombstoned(const RootId& id) const {
    return updates().tombstoned.contains(id);
  }

  /// Whether a root that an earlier refresh showed has been removed since. Unlike `is_tombstoned`,
  /// this stays true once a checkpoint has dropped the tombstone. It looks through all roots.
  [[nodiscard]] bool was_removed(const RootId& id) const {
    const auto has_it = [&](const auto& item) {
      return std::ranges::count(item.second->roots, id, &Root::id) != 0;
    };
    return is_tombstoned(id) || (log_.checkpointed() != 0 &&
                                 std::ranges::none_of(root_records(), has_it) && !log_.keeps(id));
  }

  /// Every root record, confirmed or not, but those that a checkpoint has left behind.
  [[nodiscard]] const RootSet::Records& root_records() const noexcept { return roots_.records(); }
  /// The epoch of a root record, and the ids of its roots.
  [[nodiscard]] const Checkpoint::Kept& outline_of(const RecordId& id) const {
    return *roots_.outlines().at(id);
  }

  /// The root records that can be deleted.
  [[nodiscard]] std::vector<RecordId> spent_root_records() const {
    return filtered(keys_in(roots_.outlines()),
                    [&](const RecordId& id) { return is_obsolete(id); });
  }

  /// The union of all WriteOff records.
  [[nodiscard]] const WriteOff& write_offs() const noexcept { return write_offs_; }

  /// Whether a repair has given up on the record, and no good copy has turned up since.
  [[nodiscard]] bool is_written_off(const RecordId& id) const {
    return write_offs_.lost.contains(id) && !applied_.contains(id);
  }

  /// The records that were written off by a repair that did not finish salvaging their data.
  [[nodiscard]] std::set<RecordId> unsalvaged() const {
    return filtered(write_offs_.lost, [&](auto& id) { return !write_offs_.salvaged.contains(id); });
  }

  /// The roots that are confirmed and not tombstoned. The pointers are valid as long as this
  /// object.
  [[nodiscard]] std::vector<const Root*> live_roots() const {
    std::vector<const Root*> live;
    for (const auto& [id, record] : root_records()) {
      if (!updates().confirmed.contains(id)) continue;
      for (const Root& root : record->roots) {
        if (!is_tombstoned(root.id)) live.push_back(&root);
      }
    }
    return live;
  }

  /// The same roots by their ids, in a form that is cheap to keep and to compare with a later one.
  [[nodiscard]] const RootSet::Roots& live_roots_by_id() const noexcept { return roots_.live(); }

  /// The root records that have no confirmation, and some root that is not tombstoned. Either the
  /// record's backup is still running or was killed, or the confirmation is lost.
  [[nodiscard]] std::vector<RecordId> unconfirmed() const {
    return filtered(std::vector(roots_.unconfirmed().begin(), roots_.unconfirmed().end()),
                    [&](const RecordId& id) { return !is_obsolete(id); });
  }

  /// The roots of one record that are not tombstoned. The pointers are valid as long as this
  /// object.
  [[nodiscard]] std::vector<const Root*> roots_of(const RecordId& id) const {
    std::vector<const Root*> left;
    for (const Root& root : root_records().at(id)->roots) {
      if (!is_tombstoned(root.id)) left.push_back(&root);
    }
    return left;
  }

  /// The snapshots in which a repair put data whose root was lost, less those since forgotten.
  [[nodiscard]] std::set<RootId> lost_and_found() const {
    return filtered(write_offs_.found, [&](const RootId& id) { return !is_tombstoned(id); });
  }

  /// Whether the record can be deleted: its roots are tombstoned or were left behind by a
  /// checkpoint, or it holds a removed key.
  [[nodiscard]] bool is_obsolete(const RecordId& id) const {
    if (keys_.is_obsolete(id)) return true;
    const auto found = root_records().find(id);
    if (found == root_records().end()) return roots_.closed().contains(id);
    return std::ranges::all_of(found->second->roots,
                               [&](const Root& root) { return is_tombstoned(root.id); });
  }

 protected:
  explicit CatalogContents(const StoreId& store) : store_{store} {}

  /// Whether the store began in format 1, or its first configuration is not known.
  [[nodiscard]] bool had_format_1() const noexcept { return !began_in_format_2_; }

  /// The listed records that have not been taken in: those that are new, and those that failed.
  [[nodiscard]] const std::set<RecordId>& unapplied() const noexcept { return unapplied_; }

  /// Authenticates a record and takes it in. Throws a FormatError if it is forged, invalid or of an
  /// unknown kind. An unsigned configuration is only queued for `apply_unsigned_configs`.
  void authenticate_and_apply(const RecordId& id, Block bytes) {
    const std::string_view text = as_text(bytes);
    if (!is_encrypted(store_) || text.starts_with(Term::kMagic)) return apply(id, bytes);
    if (text.starts_with(Config::kMagic)) {
      unsigned_configs_.emplace_back(id, Config::decode(bytes));
      return;
    }
    if (!text.starts_with(Envelope::kMagic)) throw Forged{kForgedRecord};
    const Envelope envelope = Envelope::decode(bytes);
    if (!is_verified(id) && !envelope.signature.is_valid(store_, envelope.record))
      throw Forged{kForgedRecord};
    apply_signed(id, envelope.record);
  }

  /// Compares each queued configuration with the latest signed one, so call this after all other
  /// records are in. One that is older is ignored. A newer one that does more than replace devices
  /// is added to `faults` as forged.
  void apply_unsigned_configs() {
    for (auto& [id, config] : std::exchange(unsigned_configs_, {})) {
      if (signed_config_ && config.position < signed_config_->position) {
        applied_.insert(id);
      } else if (accepts_unsigned(config)) {
        apply(id, config.encode());
      } else {
        faults_.reject(id, Forged{kForgedRecord});
      }
    }
  }

  void note_listed(const RecordId& id) { unapplied_.insert(id); }

  /// Drops the record if it holds roots or a key. What any other record said stays in effect.
  void note_unlisted(const RecordId& id) {
    roots_.erase(id);
    locked_roots_.erase(id);
    keys_.records.erase(id);
    applied_.erase(id);
    unapplied_.erase(id);
  }

  /// Brings the updates and checkpoints to bear. Call this after all records are in.
  template <class IsListed>
  void settle(IsListed is_listed) {
    const bool has_new_checkpoint = log_.settle(is_listed);
    if (has_new_checkpoint) erase_if(verified_, std::not_fn(is_listed));
    roots_.settle(log_, has_new_checkpoint);
    std::erase_if(unapplied_, [&](const RecordId& id) { return applied_.contains(id); });
  }

  /// Forgets all but the configuration, the term, the keyring and which signatures were verified.
  void forget_records() {
    CatalogContents fresh{store_};
    fresh.keyring_ = std::move(keyring_);
    fresh.verified_ = std::move(verified_);
    fresh.signed_config_ = std::move(signed_config_);
    fresh.config_ = std::move(config_);
    fresh.config_id_ = config_id_;
    fresh.term_ = term_;
    *this = std::move(fresh);
  }

  UnreadableRecords faults_;

 private:
  static constexpr const char* kForgedRecord =
      "it is not signed with the store's key, so it was forged or changed";

  void add_roots(const RecordId& id, Epoch epoch, RootRecord record) {
    log_.note_epoch(epoch);
    roots_.add(id, epoch, std::move(record));
  }

  /// Takes in the content of an Envelope whose signature has been verified.
  void apply_signed(const RecordId& id, Block bytes) {
    const std::string_view text = as_text(bytes);
    if (text.starts_with(SealedRoots::kMagic)) {
      Buffer bare = to_buffer(bytes);
      const Epoch epoch = take_epoch(bare);
      add_roots(id, epoch, SealedRoots::decode(bare, keyring_.get()));
      if (!keyring_) locked_roots_[id] = std::make_shared<const Buffer>(to_buffer(bytes));
    } else if (text.starts_with(KeyRecord::kMagic)) {
      keys_.records[id] = KeyRecord::decode(bytes);
    } else {
      if (text.starts_with(KeyRemoval::kMagic)) {
        keys_.removed.insert(KeyRemoval::decode(bytes).id);
      } else {
        apply(id, bytes);
      }
      verified_.insert(id);
    }
    if (text.starts_with(Config::kMagic)) {
      Config config = Config::decode(bytes);
      if (!signed_config_ || config.position > signed_config_->position)
        signed_config_ = std::move(config);
    }
    applied_.insert(id);
  }

  /// Takes in a record of one of the kinds that plain stores have too.
  void apply(const RecordId& id, Block bytes) {
    Buffer bare = to_buffer(bytes);
    const Epoch epoch = take_epoch(bare);
    if (as_text(bytes).starts_with(CatalogUpdate::kMagic)) {
      log_.add(id, epoch, CatalogUpdate::decode(bare));
    } else if (as_text(bytes).starts_with(RootRecord::kMagic)) {
      add_roots(id, epoch, RootRecord::decode(bare));
    } else if (as_text(bytes).starts_with(Checkpoint::kMagic)) {
      if (epoch == 0) throw FormatError{"bad checkpoint: it has no epoch"};
      log_.add(id, epoch, Checkpoint::decode(bare, epoch));
    } else if (as_text(bytes).starts_with(Config::kMagic)) {
      Config config = Config::decode(bytes);
      term_ = std::max(term_, config.position.term);
      config_positions_[id] = config.position;
      if (config.position.term.number == 0 && config.position.index == 1)
        began_in_format_2_ = config.format.has_value();
      if (!config_ || std::tie(config.position, id) > std::tie(config_->position, config_id_)) {
        config_ = std::move(config);
        config_id_ = id;
      }
    } else if (as_text(bytes).starts_with(WriteOff::kMagic)) {
      write_offs_.merge(WriteOff::decode(bytes));
    } else if (as_text(bytes).starts_with(Term::kMagic)) {
      term_ = std::max(term_, Term::decode(bytes));
    } else if (as_text(bytes).starts_with("SW")) {
      throw UnknownRecord{};
    } else {
      throw FormatError{"it is no record"};
    }
    applied_.insert(id);
  }

  StoreId store_;
  CowSet<RecordId> applied_;
  std::set<RecordId> unapplied_;
  std::optional<Config> config_;
  RecordId config_id_;
  bool began_in_format_2_ = false;
  std::map<RecordId, LogPosition> config_positions_;
  Term term_;
  RootSet roots_;
  UpdateLog log_;
  WriteOff write_offs_;

  // Only in an encrypted store.
  std::shared_ptr<const Keyring> keyring_;
  KeyList keys_;
  CowSet<RecordId> verified_;
  CowMap<RecordId, std::shared_ptr<const Buffer>> locked_roots_;
  std::optional<Config> signed_config_;
  std::vector<std::pair<RecordId, Config>> unsigned_configs_;
};

}  // namespace shardwell::detail
