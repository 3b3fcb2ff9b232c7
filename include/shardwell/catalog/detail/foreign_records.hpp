#pragma once

// Telling the files in a catalog that are not this store's records, as when someone has copied
// another store's there.

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "shardwell/catalog/detail/catalog_contents.hpp"
#include "shardwell/catalog/detail/record_listing.hpp"
#include "shardwell/os/detail/best_effort.hpp"

namespace shardwell::detail {

/// The store that an intact record names, if it names one. Roots and updates of format 1 do not,
/// and nor does a term. A signature is verified only if it is not that of `expected`.
inline std::optional<StoreId> store_named_by(Block record, const StoreId& expected) {
  std::optional<StoreId> store;
  best_effort<FormatError>([&] {
    if (as_text(record).starts_with(Envelope::kMagic)) {
      const Envelope envelope = Envelope::decode(record);
      const StoreId signer = store_id_of(envelope.signature.signer);
      if (signer == expected || envelope.signature.is_valid(signer, envelope.record))
        store = signer;
    } else if (as_text(record).starts_with(Config::kMagic)) {
      store = Config::decode(record).store;
    } else if (Buffer copy = to_buffer(record); const auto origin = RecordOrigin::take_from(copy)) {
      store = origin->store;
    }
  });
  return store;
}

/// For a record that names no store and lies among another store's: what kind of stray it would be,
/// or nothing if it counts. `config` is this store's.
inline std::optional<Stray::Kind> judge_nameless(Block record, const Config& config,
                                                 bool had_format_1) {
  if (as_text(record).starts_with(Term::kMagic)) {
    const auto term = try_value<FormatError>([&] { return Term::decode(record); });
    if (!term || config.find(term->leader) != nullptr || config.has_dropped(term->leader))
      return {};
    return Stray::Kind::kForeign;
  }
  const bool is_of_format_1 = RecordOrigin::applies_to(record) && record.size() > 4 &&
                              record[4] == std::byte{kRecordVersion};
  if (!is_of_format_1) return {};
  return had_format_1 && !is_encrypted(config.store) ? Stray::Kind::kNameless
                                                     : Stray::Kind::kForeign;
}

/// The devices that hold strays, and so perhaps other records that are not this store's.
class MixedDevices {
 public:
  /// The caller keeps `listing` alive.
  MixedDevices(const RecordListing& listing, const std::vector<RecordId>& strays)
      : listing_{&listing} {
    for (const RecordId& id : strays) {
      for (const auto& copy : listing.copies(id)) devices_.insert(copy.device.get());
    }
  }

  /// Whether no other device lists this record.
  [[nodiscard]] bool have_all_copies(const RecordId& id) const {
    return std::ranges::all_of(listing_->copies(id), [&](const RecordListing::Copy& copy) {
      return devices_.contains(copy.device.get());
    });
  }

  /// Whether no other device lists any record.
  [[nodiscard]] bool have_all_records() const {
    return std::ranges::all_of(listing_->records(),
                               [&](const auto& item) { return have_all_copies(item.first); });
  }

 private:
  const RecordListing* listing_;
  std::set<const Device*> devices_;
};

/// For a listed record that nothing refers to: whether only one device has it, although another has
/// the configuration and every confirmed root. A record that was published is on every device that
/// was present.
inline bool was_never_published(const RecordId& id, const CatalogContents& catalog,
                                const RecordListing& listing) {
  using Copy = RecordListing::Copy;
  const CatalogFacts& facts = catalog.updates();
  const std::vector<Copy> copies = listing.copies(id);
  const auto& holder = copies.front().device;
  if (std::ranges::count(copies, holder, &Copy::device) != std::ssize(copies) ||
      !listing.contains(catalog.config_id())) {
    return false;
  }
  const auto has_every_root = [&](const std::shared_ptr<Device>& device) {
    return std::ranges::all_of(catalog.root_records(), [&](const auto& item) {
      return !facts.confirmed.contains(item.first) || catalog.is_obsolete(item.first) ||
             !listing.files_on(device, item.first).empty();
    });
  };
  return std::ranges::any_of(listing.copies(catalog.config_id()), [&](const Copy& other) {
    return other.device != holder && has_every_root(other.device);
  });
}

}  // namespace shardwell::detail
