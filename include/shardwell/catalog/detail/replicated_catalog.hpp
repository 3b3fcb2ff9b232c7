#pragma once

// Adding records to the catalog and removing them, on every device that is present.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/catalog/detail/catalog_state.hpp"
#include "shardwell/core/detail/pinned.hpp"

namespace shardwell::detail {

/// The devices that hold the copies of a catalog. The pool's DeviceSet implements this.
class CatalogDevices : public Interface {
 public:
  /// Is called with a device that is present, and with that device's index among the members.
  using Work = std::function<void(std::size_t index, Device& device)>;

  /// What the last refresh found.
  [[nodiscard]] virtual std::shared_ptr<const CatalogState> catalog_state() const = 0;

  /// Reads the devices again. Returns whether any shard has come, gone or moved.
  virtual bool refresh() = 0;

  /// Runs `work` for each device that is present in `state`, and then throws the first failure.
  virtual void on_devices(const CatalogState& state, const Work& work) const = 0;

  /// Like `on_devices`, but a device that fails is set aside as missing until the next operation.
  /// Returns whether none failed. Throws if a device is merely full, or if those that are left are
  /// too few to store anything.
  virtual bool on_working_devices(const CatalogState& state, const Work& work) = 0;
};

/// Writes to the catalog on all devices. A change shows in `state` after the next `refresh`.
/// Thread-safe.
class ReplicatedCatalog {
 public:
  /// The caller keeps `devices` alive.
  explicit ReplicatedCatalog(CatalogDevices& devices) : devices_{&devices} {}

  [[nodiscard]] std::shared_ptr<const CatalogState> state() const {
    return devices_->catalog_state();
  }

  void refresh() { devices_->refresh(); }

  /// Null unless the store is encrypted and unlocked.
  [[nodiscard]] std::shared_ptr<const Keyring> keys() const { return state()->catalog.keyring(); }

  /// Returns the bytes that devices keep for a record. In an encrypted store the record is signed,
  /// and its roots are encrypted. Throws PasswordError if that needs the keys and the store is
  /// locked. The record is of `epoch`, or by default of the latest one.
  [[nodiscard]] Buffer stored_form(Block record, std::optional<Epoch> epoch = {}) const {
    const auto latest = state();
    std::optional<RecordOrigin> origin{
        {latest->catalog.store(), epoch.value_or(latest->catalog.log().epoch())}};
    if (!latest->config.format && origin->epoch == 0) origin.reset();
    if (!is_encrypted(latest->catalog.store()))
      return origin ? origin->added_to(record) : to_buffer(record);
    if (const auto keyring = latest->catalog.keyring())
      return seal_record(record, *keyring, origin);
    const std::string_view text = as_text(record);
    if (text.starts_with(Term::kMagic) ||
        (text.starts_with(Config::kMagic) &&
         latest->catalog.accepts_unsigned(Config::decode(record)))) {
      return to_buffer(record);
    }
    throw PasswordError{"the store is encrypted, and this change needs its password"};
  }

  /// Copies a record durably to every device that is present, and returns its name.
  RecordId publish(Block record, std::optional<Epoch> epoch = {}) {
    return publish_stored(stored_form(record, epoch));
  }

  /// Like `publish`, for a record that is in its stored form already.
  RecordId publish_stored(Block stored) {
    const auto id = digest_as<RecordId>(stored);
    const auto latest = state();
    devices_->on_working_devices(*latest, [&](std::size_t, Device& device) {
      const std::vector<std::string> paths = record_paths(id, latest->members.size());
      ask_each(device, paths.size(), [&](std::size_t i) { device.put(paths[i], stored); });
    });
    if (any_remote(latest->members)) latest->catalog.cache(id, stored);
    return id;
  }

  /// Publishes that these roots no longer keep their chunks alive.
  void tombstone(const std::vector<RootId>& roots) {
    publish(CatalogUpdate{.tombstoned = {roots.begin(), roots.end()}}.encode());
  }

  /// Gives each present device the records that it lacks because it was away or a writer was
  /// killed.
  void replicate() {
    const auto latest = state();
    const Catalog& catalog = latest->catalog;
    devices_->on_working_devices(*latest, [&](std::size_t index, Device& device) {
      for (const auto& [id, copies] : catalog.listed_copies()) {
        if (!catalog.is_worth_copying(id)) continue;
        for (const std::string& path : record_paths(id, latest->members.size())) {
          if (catalog.lists(id, latest->members[index].device, path)) continue;
          if (const auto bytes = catalog.get(id)) device.put(path, *bytes);
        }
      }
    });
  }

  /// Deletes records that `known` shows to be obsolete, one of `batches` after another. It
  /// replicates first, so that every device has what makes them obsolete. `device_count` is passed
  /// on to `record_paths`; give 1 to delete the second copy that a lone device keeps as well.
  void remove(const CatalogState& known, const std::vector<std::vector<RecordId>>& batches,
              std::size_t device_count) {
    replicate();
    for (const std::vector<RecordId>& batch : batches) {
      std::vector<std::string> paths;
      for (const RecordId& id : batch)
        std::ranges::move(record_paths(id, device_count), std::back_inserter(paths));
      if (paths.empty()) continue;
      devices_->on_devices(known, [&](std::size_t, Device& device) { device.remove_many(paths); });
    }
  }

  /// Whether some device returns an intact copy of the record. No device of `known` may be missing.
  static bool can_read_back(const CatalogState& known, const RecordId& id) {
    return std::ranges::any_of(known.members, [&](const Member& member) {
      return std::ranges::any_of(record_paths(id, known.members.size()),
                                 [&](const std::string& path) {
                                   return get_record(*member.device, path, id).has_value();
                                 });
    });
  }

 private:
  CatalogDevices* devices_;
};

}  // namespace shardwell::detail
