#pragma once

// Reading a store's catalog from its devices, and coping with copies that are damaged or missing.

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

#include "shardwell/catalog/detail/catalog_contents.hpp"
#include "shardwell/catalog/detail/foreign_records.hpp"
#include "shardwell/catalog/detail/record_cache.hpp"
#include "shardwell/catalog/detail/record_copies.hpp"
#include "shardwell/os/detail/workers.hpp"

namespace shardwell::detail {

/// The union of the records on a store's devices. To bring it up to date, call `use_cache`, list
/// the devices, and call `read`. Records never change, so each is read only once.
///
/// A refresh updates its own copy of the Catalog, which is cheap, and shares it only as const.
class Catalog : public CatalogContents {
 public:
  explicit Catalog(const StoreId& store = {}) : CatalogContents{store} {}

  /// Call this before listing the devices. Every confirmation that the cache knows of is then older
  /// than the listing, so the listing cannot lack one merely by being too early.
  void use_cache(RecordCache cache) {
    cache_ = std::move(cache);
    confirmed_here_ = {};
    confirmed_here_.insert_all(cache_.confirmed());
  }

  /// Makes the next `read` read every record again. The configuration and the term are kept.
  void restart() {
    forget_records();
    listing_ = {};
    removed_roots_.clear();
    is_config_lost_ = false;
  }

  /// Reads the listed records that are new, each from the first device with an intact copy. A
  /// record with no intact copy is pieced together if possible, and is otherwise added to
  /// `faults`. If `listing` extends the last one, this costs only what is new in it.
  void read(RecordListing listing) {
    const RecordListing before = std::exchange(listing_, std::move(listing));
    listing_.records().diff(
        before.records(), [&](const auto& item) { note_unlisted(item.first); },
        [&](const auto& item) { note_listed(item.first); });
    faults_.start_read(
        [&](const RecordId& id) { return is_listed(id) && !read_intact_copy(listing_, id); });
    known_checkpoints_ =
        std::exchange(has_read_, true) ? std::optional{keys_in(log().checkpoints())} : std::nullopt;
    std::vector<RecordId> without_good_copy;
    std::map<RecordId, Buffer> nameless;
    for (auto& [id, bytes] : fetch_new()) {
      const auto named = bytes ? store_named_by(*bytes, store()) : std::nullopt;
      if (!bytes) {
        without_good_copy.push_back(id);
      } else if (!named) {
        nameless[id] = std::move(*bytes);
      } else if (*named == store()) {
        try_to_apply(id, *bytes);
      } else {
        foreign_[id] = *named;
      }
    }
    erase_if(foreign_, [&](const auto& item) { return !is_listed(item.first); });
    for (const auto& [id, owner] : foreign_)
      faults_.note_stray(id, {Stray::Kind::kForeign, "it belongs to the store " + owner.hex()});
    take_in_nameless(nameless);
    std::erase_if(without_good_copy, [&](const RecordId& id) { return is_written_off(id); });
    for (const RecordId& id : still_listed(listing_, without_good_copy)) {
      if (const auto bytes = faults_.piece_together(id, damaged_copies(listing_, id)))
        try_to_apply(id, *bytes);
    }
    for (const RecordId& id : write_offs().lost) faults_.write_off(id);
    apply_unsigned_configs();
    settle([&](const RecordId& id) { return is_listed(id); });
    faults_.note_stray_folders([&](const RecordId& id) { return is_referred_to(id); });
    faults_.note_unreadable_strays([&](const RecordId& id) {
      return !is_referred_to(id) && was_never_published(id, *this, listing_);
    });
    listing_.close_pages([&](const RecordId& id) {
      return log().checkpoints().contains(id) ? log().checkpoints().at(id).epoch : 0;
    });
    if (listing_.serial() != before.serial()) find_removed_roots();
  }

  /// Whether a checkpoint may have deleted records from `device` since just before it was listed.
  /// A listing is not one step, and may then have missed both them and that checkpoint.
  [[nodiscard]] bool may_have_missed_records(const std::shared_ptr<Device>& device) const {
    if (config() && !config()->format && log().epoch() == 0) return false;
    std::optional<std::tuple<Epoch, RecordId, std::string>> latest;
    for (const auto& [id, checkpoint] : log().checkpoints()) {
      for (const RecordFile& file : listing_.files_on(device, id))
        latest = std::max(latest, std::optional{std::tuple{checkpoint.epoch, id, file.path()}});
    }
    if (!latest) return !is_gone(*device, kCheckpointedName);
    // A collector first deletes the checkpoints before its own, but cannot know of one that comes
    // late. That could hide a record from one listing, which matters in all but the first.
    const auto& [epoch, id, path] = *latest;
    return (known_checkpoints_ && std::ranges::count(*known_checkpoints_, id) == 0) ||
           !can_read_start(*device, path);
  }

  /// Whether a device that lacks the record should be given it.
  [[nodiscard]] bool is_worth_copying(const RecordId& id) const {
    return !is_obsolete(id) && !faults_.unreadable().contains(id) &&
           !faults_.strays().contains(id) &&
           !(log().checkpoints().contains(id) && log().is_superseded(id));
  }

  [[nodiscard]] bool is_listed(const RecordId& id) const { return listing_.contains(id); }

  /// Returns the verified bytes of a listed record: from a device, as pieced together, or from the
  /// cache. Returns nothing if none of those has it.
  [[nodiscard]] std::optional<Buffer> get(const RecordId& id) const {
    if (auto bytes = read_intact_copy(listing_, id)) return bytes;
    if (auto bytes = faults_.pieced(id)) return bytes;
    return cache_.find(id);
  }

  /// Saves the next `read` a request for a record that has just been published.
  void cache(const RecordId& id, Block bytes) const { cache_.add(id, bytes); }

  /// Whether a device lists this record, or the local cache has a copy of it.
  [[nodiscard]] bool has_record(const RecordId& id) const {
    return !faults_.strays().contains(id) && (is_listed(id) || cache_.find(id).has_value());
  }

  /// For a message: where a device has the record, or would have it.
  [[nodiscard]] std::string path_of(const RecordId& id) const {
    return is_listed(id) ? listing_.files_due_on(nullptr, id, 1).front().path() : record_path(id);
  }

  /// Where the copies of the records were found.
  [[nodiscard]] const RecordListing& listing() const noexcept { return listing_; }

  /// Whether the latest configuration's record is lost, so that the one in use had to be inferred.
  [[nodiscard]] bool is_config_lost() const noexcept { return is_config_lost_; }
  void set_config_lost(bool is_lost) noexcept { is_config_lost_ = is_lost; }

  /// Whether a checkpoint has deleted records, and no device has any checkpoint left.
  [[nodiscard]] bool is_checkpoint_lost() const noexcept { return is_checkpoint_lost_; }
  void set_checkpoint_lost(bool is_lost) noexcept { is_checkpoint_lost_ = is_lost; }

  /// Throws FormatError if a record is unreadable, or the configuration or the checkpoint is lost.
  /// Backups and gc call this, because they are safe only if they know every root and every retired
  /// arena.
  void require_readable() const {
    if (faults_.unreadable().empty() && !is_config_lost_ && !is_checkpoint_lost_) return;
    throw FormatError{"nothing can be added or collected while " +
                      (!faults_.unreadable().empty() ? faults_.describe_first()
                       : is_config_lost_             ? kConfigLost
                                                     : kRecordLost)};
  }

  /// Whether damage may have caused a snapshot, put or volume to be missing from `live_roots`.
  [[nodiscard]] bool may_hide_roots() const { return !why_roots_may_be_hidden().empty(); }

  /// Call this when `what` was not found. Throws Unrecoverable if damage may be the reason.
  void require_nothing_hidden(const std::string& what) const {
    if (const std::string cause = why_roots_may_be_hidden(); !cause.empty())
      throw Unrecoverable{what + " cannot be found, and may be hidden because " + cause};
  }

  /// A message for each problem with the records.
  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<std::string> sentences = faults_.record_warnings([&](const RecordId& id) {
      return is_listed(id) ? listing_.describe(id) : record_path(id);
    });
    if (is_config_lost_) sentences.emplace_back(kConfigLost);
    if (faults_.unreadable().empty() && may_hide_roots())
      sentences.push_back(why_roots_may_be_hidden());
    return sentences;
  }

  /// Whether the local cache remembers that this root record was written and confirmed from here.
  [[nodiscard]] bool was_confirmed(const RecordId& id) const {
    return confirmed_here_.contains(id);
  }

  /// The root records that were written from here and still have live roots, but that no device
  /// lists any more. Each comes with its bytes from the local cache, so that it can be put back.
  [[nodiscard]] const auto& removed_roots() const noexcept { return removed_roots_; }

 private:
  static constexpr const char* kRecordLost =
      "a catalog record is lost. Run scrub --repair, which salvages its data";
  static constexpr const char* kConfigLost =
      "the store's latest configuration is lost. Run scrub --repair, which makes it again";

  /// Describes the damage that may be hiding roots. The result is empty if there is none.
  [[nodiscard]] std::string why_roots_may_be_hidden() const {
    if (!faults_.unreadable().empty()) return faults_.describe_first();
    const auto is_hidden = [&](const RecordId& id) { return was_confirmed(id); };
    if (is_checkpoint_lost_ || !unsalvaged().empty() || !removed_roots_.empty() ||
        std::ranges::any_of(unconfirmed(), is_hidden))
      return kRecordLost;
    const std::set<RootId> found = lost_and_found();
    return found.empty() ? "" : describe_lost_and_found(*found.begin());
  }

  /// Reads the listed records that have not been taken in. Those whose first copy is remote come
  /// from the cache if it has them, and otherwise with many requests at once.
  [[nodiscard]] std::map<RecordId, std::optional<Buffer>> fetch_new() const {
    std::map<RecordId, std::optional<Buffer>> fetched;
    std::vector<RecordId> wanted;
    for (const RecordId& id : unapplied()) {
      if (foreign_.contains(id)) continue;
      const bool is_remote = listing_.copies(id).front().device->is_remote();
      fetched[id] = is_remote ? cache_.find(id) : get(id);
      if (is_remote && !fetched[id]) wanted.push_back(id);
    }
    parallel_for(wanted.size(), kRequestsAtOnce, [&](std::size_t i) {
      const auto& bytes = fetched.at(wanted[i]) = get(wanted[i]);
      if (bytes) cache_.add(wanted[i], *bytes);
    });
    return fetched;
  }

  /// Applies the records that name no store, unless only devices that hold another store's records
  /// have them, and they may be that store's.
  void take_in_nameless(const std::map<RecordId, Buffer>& records) {
    if (records.empty()) return;
    const MixedDevices mixed{listing_, keys_in(faults_.strays())};
    const bool is_any_clean = !mixed.have_all_records();
    for (const auto& [id, bytes] : records) {
      const auto kind = config() && mixed.have_all_copies(id)
                            ? judge_nameless(bytes, *config(), had_format_1())
                            : std::nullopt;
      // With no clean device, a retirement of our own could be among them.
      if (kind == Stray::Kind::kForeign || (kind && is_any_clean)) {
        faults_.note_stray(id, {*kind, "it is only among the records of another store"});
      } else {
        try_to_apply(id, bytes);
      }
    }
  }

  [[nodiscard]] bool is_referred_to(const RecordId& id) const {
    return was_confirmed(id) || updates().confirmed.contains(id) ||
           updates().suspect.contains(id) || log().keeps(id);
  }

  /// Recomputes `removed_roots_`, and drops the cached records that are no longer needed.
  void find_removed_roots() {
    removed_roots_.clear();
    if (listing_.records().empty()) return;
    for (const RecordId& id : confirmed_here_) {
      if (is_listed(id) || !updates().confirmed.contains(id) || is_written_off(id)) continue;
      const auto bytes = cache_.find_confirmed(id);
      if (!bytes) continue;
      Buffer bare = *bytes;
      const Epoch epoch = take_epoch(bare);
      const RootRecord record = RootRecord::decode(bare);
      if (log().closes(id, Checkpoint::Kept::of(record, epoch))) continue;
      const auto is_live = [&](const Root& root) { return !is_tombstoned(root.id); };
      if (std::ranges::any_of(record.roots, is_live)) {
        removed_roots_[id] = std::make_shared<const Buffer>(*bytes);
      }
    }
    cache_.keep_only(
        [&](const RecordId& id) { return is_listed(id) || removed_roots_.contains(id); });
  }

  void try_to_apply(const RecordId& id, Block bytes) {
    try {
      authenticate_and_apply(id, bytes);
    } catch (const Error& error) {
      return faults_.reject(id, error);
    }
    if (id == config_id() && !cache_.find(id)) cache_.add(id, bytes);
  }

  RecordListing listing_;
  CowMap<RecordId, StoreId>
      foreign_;  // The listed records of other stores, which are read only once.
  RecordCache cache_;
  CowSet<RecordId> confirmed_here_;
  std::map<RecordId, std::shared_ptr<const Buffer>> removed_roots_;
  bool is_config_lost_ = false;
  bool is_checkpoint_lost_ = false;
  bool has_read_ = false;
  // As they were before the last `read`, unless that was the first.
  std::optional<std::vector<RecordId>> known_checkpoints_;
};

}  // namespace shardwell::detail
