#pragma once

// Reading a store's catalog from its devices, and coping with copies that are damaged or missing.

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/catalog_contents.hpp"
#include "shardwell/catalog/detail/damaged_copies.hpp"
#include "shardwell/catalog/detail/record_cache.hpp"
#include "shardwell/catalog/detail/record_files.hpp"
#include "shardwell/core/detail/failure.hpp"
#include "shardwell/os/detail/workers.hpp"

namespace shardwell::detail {

/// The union of the records on a store's devices. To bring it up to date, call `use_cache`, then
/// `list` for each device, and then `read`. Records never change, so each is read only once.
///
/// A refresh updates its own copy of the Catalog, and shares it only as const.
class Catalog : public CatalogContents {
 public:
  explicit Catalog(const StoreId& store = {}) : CatalogContents{store} {}

  /// Notes the file names in a device's catalog folder, for the next `read`.
  void list(const std::shared_ptr<Device>& device, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (const auto id = record_named(name))
        next_listing_[*id].push_back({device, join_path(kCatalogFolder, name)});
    }
  }

  /// Call this before listing the devices. Every confirmation that the cache knows of is then older
  /// than the listing, so the listing cannot lack one merely by being too early.
  void use_cache(RecordCache cache) {
    cache_ = std::move(cache);
    confirmed_here_ = cache_.confirmed();
  }

  /// Makes the next `read` read every record again. The configuration and the term are kept.
  void restart() {
    forget_records();
    next_listing_.clear();
    listed_copies_.clear();
    removed_roots_.clear();
    is_config_lost_ = false;
  }

  /// Reads the listed records that are new, each from the first device with an intact copy. A
  /// record with no intact copy is pieced together if possible, and is otherwise added to
  /// `unreadable`.
  void read() {
    listed_copies_ = std::exchange(next_listing_, {});
    start_read(
        [&](const RecordId& id) { return listed_copies_.contains(id) && !read_intact_copy(id); });
    forget_unlisted([&](const RecordId& id) { return listed_copies_.contains(id); });
    std::map<RecordId, std::optional<Buffer>> fetched = fetch_remote();
    std::vector<RecordId> without_good_copy;
    for (const auto& [id, copies] : listed_copies_) {
      if (is_applied(id)) continue;
      const auto prefetched = fetched.extract(id);
      if (const auto bytes = prefetched ? std::move(prefetched.mapped()) : get(id)) {
        try_to_apply(id, *bytes);
      } else {
        without_good_copy.push_back(id);
      }
    }
    for (const RecordId& id : without_good_copy) {
      if (is_written_off(id) || !is_still_listed(id)) continue;
      if (const auto bytes = piece_together(id, damaged_copies(id))) try_to_apply(id, *bytes);
    }
    for (const RecordId& id : write_offs().lost) write_off(id);
    apply_unsigned_configs();
    find_removed_roots();
  }

  /// Returns the verified bytes of a listed record: from a device, as pieced together, or from the
  /// cache. Returns nothing if none of those has it.
  [[nodiscard]] std::optional<Buffer> get(const RecordId& id) const {
    if (auto bytes = read_intact_copy(id)) return bytes;
    if (auto bytes = pieced(id)) return bytes;
    return cache_.find(id);
  }

  /// Reads whatever can still be read of each copy of a listed record.
  [[nodiscard]] DamagedCopies damaged_copies(const RecordId& id) const {
    DamagedCopies all;
    for (const Copy& copy : listed_copies_.at(id)) all.add(*copy.device, copy.path);
    return all;
  }

  /// Whether a device lists this record, or the local cache has a copy of it.
  [[nodiscard]] bool has_record(const RecordId& id) const {
    return listed_copies_.contains(id) || cache_.find(id).has_value();
  }

  /// Whether `device` listed a copy of the record at `path`.
  [[nodiscard]] bool lists(const RecordId& id, const std::shared_ptr<Device>& device,
                           const std::string& path) const {
    const auto found = listed_copies_.find(id);
    return found != listed_copies_.end() &&
           std::ranges::count(found->second, Copy{device, path}) != 0;
  }

  /// For each record, the devices and paths at which it is listed.
  [[nodiscard]] const auto& listed_copies() const noexcept { return listed_copies_; }

  /// Whether the latest configuration's record is lost, so that the one in use had to be inferred.
  [[nodiscard]] bool is_config_lost() const noexcept { return is_config_lost_; }
  void set_config_lost(bool is_lost) noexcept { is_config_lost_ = is_lost; }

  /// Throws FormatError if a record is unreadable or the configuration is lost. Backups and gc call
  /// this, because they are safe only if they know every root and every retired arena.
  void require_readable() const {
    if (unreadable().empty() && !is_config_lost_) return;
    throw FormatError{"nothing can be added or collected while " +
                      (unreadable().empty() ? kConfigLost : describe_first())};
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
    std::vector<std::string> sentences = record_warnings();
    if (is_config_lost_) sentences.emplace_back(kConfigLost);
    if (unreadable().empty() && may_hide_roots()) sentences.push_back(why_roots_may_be_hidden());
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
  struct Copy {
    std::shared_ptr<Device> device;
    std::string path;

    bool operator==(const Copy&) const = default;
  };

  static constexpr const char* kConfigLost =
      "the store's latest configuration is lost. Run scrub --repair, which makes it again";

  /// Returns the first listed copy of the record that matches its hash.
  [[nodiscard]] std::optional<Buffer> read_intact_copy(const RecordId& id) const {
    for (const Copy& copy : listed_copies_.at(id)) {
      if (auto bytes = get_record(*copy.device, copy.path, id)) return bytes;
    }
    return std::nullopt;
  }

  /// Describes the damage that may be hiding roots. The result is empty if there is none.
  [[nodiscard]] std::string why_roots_may_be_hidden() const {
    if (!unreadable().empty()) return describe_first();
    const auto is_hidden = [&](const RecordId& id) { return was_confirmed(id); };
    if (!unsalvaged().empty() || !removed_roots_.empty() ||
        std::ranges::any_of(unconfirmed(), is_hidden))
      return "a catalog record is lost. Run scrub --repair, which salvages its data";
    const std::set<RootId> found = lost_and_found();
    return found.empty() ? "" : describe_lost_and_found(*found.begin());
  }

  /// Fetches the new records whose first listed copy is remote: from the cache if it has them, and
  /// otherwise with many requests at once.
  [[nodiscard]] std::map<RecordId, std::optional<Buffer>> fetch_remote() const {
    std::map<RecordId, std::optional<Buffer>> fetched;
    std::vector<RecordId> wanted;
    for (const auto& [id, copies] : listed_copies_) {
      if (is_applied(id) || !copies.front().device->is_remote()) continue;
      fetched[id] = cache_.find(id);
      if (!fetched[id]) wanted.push_back(id);
    }
    parallel_for(wanted.size(), kRequestsAtOnce, [&](std::size_t i) {
      const auto& bytes = fetched.at(wanted[i]) = get(wanted[i]);
      if (bytes) cache_.add(wanted[i], *bytes);
    });
    return fetched;
  }

  /// Recomputes `removed_roots_`, and drops the cached records that are no longer needed.
  void find_removed_roots() {
    removed_roots_.clear();
    if (listed_copies_.empty()) return;
    for (const RecordId& id : confirmed_here_) {
      if (listed_copies_.contains(id) || !updates().confirmed.contains(id) || is_written_off(id))
        continue;
      const auto bytes = cache_.find_confirmed(id);
      const auto is_live = [&](const Root& root) { return !is_tombstoned(root.id); };
      if (bytes && std::ranges::any_of(RootRecord::decode(*bytes).roots, is_live)) {
        removed_roots_[id] = std::make_shared<const Buffer>(*bytes);
      }
    }
    cache_.keep_only([&](const RecordId& id) {
      return listed_copies_.contains(id) || removed_roots_.contains(id);
    });
  }

  /// Lists the record's devices again, to tell a damaged record from one that gc has just deleted.
  [[nodiscard]] bool is_still_listed(const RecordId& id) const {
    return std::ranges::any_of(listed_copies_.at(id), [](const Copy& copy) {
      std::vector<std::string> names;
      return failure_of([&] { names = copy.device->list(kCatalogFolder); }) ||
             std::ranges::count(names, base_name(copy.path)) != 0;
    });
  }

  void try_to_apply(const RecordId& id, Block bytes) {
    try {
      authenticate_and_apply(id, bytes);
    } catch (const Error& error) {
      return reject(id, error);
    }
    if (id == config_id() && !cache_.find(id)) cache_.add(id, bytes);
  }

  std::map<RecordId, std::vector<Copy>> next_listing_;   // For the next `read`.
  std::map<RecordId, std::vector<Copy>> listed_copies_;  // As of the last `read`.
  RecordCache cache_;
  std::set<RecordId> confirmed_here_;
  std::map<RecordId, std::shared_ptr<const Buffer>> removed_roots_;
  bool is_config_lost_ = false;
};

}  // namespace shardwell::detail
