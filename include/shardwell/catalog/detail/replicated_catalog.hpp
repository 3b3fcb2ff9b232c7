#pragma once

// Adding records to the catalog and removing them, on every device that is present.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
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

/// How full a store's folders and records get. Only writers need to know, and only tests use other
/// values than these. docs/formats/large-stores.md says what happens beyond each.
struct SizeLimits {
  std::size_t folder_records = 128;  ///< In the catalog's own folder.
  std::size_t page_records = 64;
  std::size_t flat_arenas = 64;                ///< That are not fanned out.
  std::uint64_t unrecorded_bytes = 8U << 20U;  ///< That a writer stores before it records where.
  std::size_t checkpoint_arenas = 1024;        ///< That are fanned out, and in no table.
  std::size_t table_arenas = 8192;
};

/// Gives `device` a record of `state` in the place of `files`, after any tables that it refers to.
/// Does nothing if the record has been deleted meanwhile.
inline void copy_record(const CatalogState& state, const std::vector<RecordFile>& files,
                        Device& device) {
  const auto bytes = files.empty() ? std::nullopt : state.catalog.get(files.front().id);
  if (!bytes) return;
  const auto& checkpoints = state.catalog.log().checkpoints();
  if (const auto found = checkpoints.find(files.front().id); found != checkpoints.end()) {
    for (const Checkpoint::Table& table : found->second.record->tables) {
      const auto rows = state.read_table(table);
      for (const std::string& path : table_paths(table, files.back().is_second ? 1 : 2)) {
        if (rows) device.put(path, *rows);
      }
    }
  }
  for (const RecordFile& file : files) device.put(file.path(), *bytes);
}

/// Writes to the catalog on all devices. A change shows in `state` after the next `refresh`.
/// Thread-safe.
class ReplicatedCatalog {
 public:
  /// A record that has been written, and that other processes may not have been able to notice.
  struct Posting {
    Buffer stored;
    RecordId id;
    std::optional<Page> page;
  };

  /// The caller keeps the arguments alive.
  ReplicatedCatalog(CatalogDevices& devices, const SizeLimits& limits)
      : devices_{&devices}, limits_{&limits} {}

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
  RecordId publish_stored(Block stored) { return put(stored, {}); }

  /// Like `publish_stored`, for the roots and updates of which there may be very many between two
  /// checkpoints. The record may go to a page, where an open store is sure to find it only after
  /// `refresh_after`.
  Posting post(Buffer stored) {
    const std::optional<Page> page = next_page();
    const RecordId id = put(stored, page);
    return {std::move(stored), id, page};
  }

  /// Refreshes. If the record's page has been closed, perhaps before the record came, it writes the
  /// record again and repeats. Every later refresh of any process then finds it.
  void refresh_after(Posting posting) {
    constexpr int kPagedAttempts = 3;
    for (int attempt = 1;; ++attempt) {
      refresh();
      if (!posting.page || state()->catalog.listing().open_page() <= *posting.page) return;
      posting.page = attempt < kPagedAttempts ? next_page() : std::nullopt;
      put(posting.stored, posting.page);
    }
  }

  /// `post` and `refresh_after` in one. The update is of `epoch`, or by default of the latest one.
  void publish_and_refresh(const CatalogUpdate& update, std::optional<Epoch> epoch = {}) {
    refresh_after(post(stored_form(update.encode(), epoch)));
  }

  /// Publishes that these roots no longer keep their chunks alive.
  void tombstone(const std::vector<RootId>& roots) {
    publish(CatalogUpdate{.tombstoned = {roots.begin(), roots.end()}}.encode());
  }

  /// Gives each present device the records that it lacks because it was away or a writer was
  /// killed.
  void replicate() {
    const auto latest = state();
    const RecordListing& listing = latest->catalog.listing();
    std::unique_lock lock{mutex_};
    const bool is_extension = replicated_ && replicated_->serial() == listing.serial();
    const auto done = is_extension ? replicated_->records() : RecordListing{}.records();
    lock.unlock();
    std::vector<RecordId> ids;
    listing.records().for_each_added(done, [&](const auto& item) {
      if (latest->catalog.is_worth_copying(item.first)) ids.push_back(item.first);
    });
    const bool is_done = devices_->on_working_devices(*latest, [&](std::size_t i, Device& device) {
      const auto& handle = latest->members[i].device;
      for (const RecordId& id : ids) {
        auto files = listing.files_due_on(handle, id, latest->members.size());
        std::erase_if(files, [&](const RecordFile& file) { return listing.lists(handle, file); });
        copy_record(*latest, files, device);
      }
    });
    lock.lock();
    if (is_done && listing.has_pages()) replicated_ = listing;
  }

  /// Deletes records that `known` shows to be obsolete, one of `batches` after another. It
  /// replicates first, so that every device has what makes them obsolete. A copy in a page waits
  /// until there is a checkpoint of a later epoch, because readers rely on those pages only
  /// growing.
  void remove(const CatalogState& known, const std::vector<std::vector<RecordId>>& batches) {
    replicate();
    const RecordListing& listing = known.catalog.listing();
    for (const std::vector<RecordId>& batch : batches) {
      if (batch.empty()) continue;
      devices_->on_devices(known, [&](std::size_t index, Device& device) {
        const auto& handle = known.members[index].device;
        std::set<std::string> paths;
        for (const RecordId& id : batch) {
          auto files = listing.files_due_on(handle, id, known.members.size());
          std::ranges::copy(listing.files_on(handle, id), std::back_inserter(files));
          for (const RecordFile& file : files) {
            if (!file.page || file.page->epoch < known.catalog.log().checkpointed())
              paths.insert(file.path());
          }
        }
        device.remove_many(std::vector(paths.begin(), paths.end()));
      });
    }
  }

  /// Whether some device's medium has an intact copy of the record. No device of `known` may be
  /// missing.
  static bool can_read_back(const CatalogState& known, const RecordId& id) {
    return std::ranges::any_of(known.members, [&](const Member& member) {
      return std::ranges::any_of(record_paths(id, known.members.size()),
                                 [&](const std::string& path) {
                                   member.device->uncache(path);
                                   return get_record(*member.device, path, id).has_value();
                                 });
    });
  }

 private:
  /// Returns nothing while the catalog's own folder has room.
  [[nodiscard]] std::optional<Page> next_page() const {
    const auto latest = state();
    const RecordListing& listing = latest->catalog.listing();
    if (!latest->config.format || listing.count_in({}) < limits_->folder_records) return {};
    Page page = listing.open_page();
    if (listing.count_in(page) >= limits_->page_records) ++page.number;
    // Only a planted folder could bring the numbers to their end.
    return page.number < Page::kShelves * Page::kPerShelf ? std::optional{page} : std::nullopt;
  }

  RecordId put(Block stored, const std::optional<Page>& page) {
    const auto id = digest_as<RecordId>(stored);
    const auto latest = state();
    const auto paths = copy_paths(RecordFile{id, page}.path(), latest->members.size());
    devices_->on_working_devices(*latest, [&](std::size_t, Device& device) {
      ask_each(device, paths.size(), [&](std::size_t i) { device.put(paths[i], stored); });
    });
    if (any_remote(latest->members)) latest->catalog.cache(id, stored);
    return id;
  }

  CatalogDevices* devices_;
  const SizeLimits* limits_;
  std::mutex mutex_;
  std::optional<RecordListing> replicated_;  // As it was at the last `replicate`.
};

}  // namespace shardwell::detail
