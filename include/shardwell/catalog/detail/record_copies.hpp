#pragma once

// Reading the copies of a listed record from the devices that have them.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/catalog/detail/damaged_copies.hpp"
#include "shardwell/catalog/detail/record_listing.hpp"
#include "shardwell/core/detail/failure.hpp"
#include "shardwell/os/detail/folder.hpp"

namespace shardwell::detail {

/// Returns the first listed copy of the record that matches its hash.
inline std::optional<Buffer> read_intact_copy(const RecordListing& listing, const RecordId& id) {
  for (const RecordListing::Copy& copy : listing.copies(id)) {
    if (auto bytes = get_record(*copy.device, copy.path, id)) return bytes;
  }
  return std::nullopt;
}

/// Reads whatever can still be read of each copy of a listed record.
inline DamagedCopies damaged_copies(const RecordListing& listing, const RecordId& id) {
  DamagedCopies all;
  for (const RecordListing::Copy& copy : listing.copies(id)) all.add(*copy.device, copy.path);
  return all;
}

/// Lists the records' devices again, to tell damaged records from those that gc has just deleted.
inline std::vector<RecordId> still_listed(const RecordListing& listing,
                                          const std::vector<RecordId>& ids) {
  using Folder = std::pair<const Device*, std::string>;
  std::map<Folder, std::optional<std::vector<std::string>>> listings;
  const auto is_there = [&](const RecordListing::Copy& copy) {
    const std::string folder = parent_path(copy.path);
    const auto [found, is_new] = listings.try_emplace({copy.device.get(), folder});
    auto& names = found->second;
    if (is_new) names = try_value([&] { return copy.device->list(folder); });
    if (is_new && names) sort_names(*names);
    return !names || std::ranges::binary_search(*names, base_name(copy.path));
  };
  return filtered(
      ids, [&](const RecordId& id) { return std::ranges::any_of(listing.copies(id), is_there); });
}

}  // namespace shardwell::detail
