#pragma once

// The part of a repair that deals with the files in a catalog that seem not to be the store's.

#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include "shardwell/repair/detail/record_scrub.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// Finds which of the strays that name no store are this store's after all, by what they refer to,
/// and copies those to every device.
inline void reclaim_strays(Session& session, Progress& progress) {
  Pool& pool = session.pool();
  const auto state = pool.state();
  const Catalog& catalog = state->catalog;
  std::set<RecordId> records;
  std::set<RootId> roots;
  for (const auto& [id, record] : catalog.root_records()) {
    records.insert(id);
    for (const Root& root : record->roots) roots.insert(root.id);
  }
  Walk walk{session.chunks(), progress, [](const ChunkLocation&) { return true; }};
  const auto is_own_root_record = [&](const RecordId& id, Block bytes) {
    const RootRecord record = RootRecord::decode(bytes);
    // A root that was lost in part is still ours, and its top is enough to tell.
    const auto is_here = [&](const Root& root) {
      const auto is_stored = [&](const ChunkId& chunk) {
        return session.chunks().index().find_any(chunk).has_value();
      };
      return walk.visit_root(root) || std::ranges::any_of(Node::decode(root.body).nodes, is_stored);
    };
    if (std::ranges::none_of(record.roots, is_here)) return false;
    records.insert(id);
    for (const Root& root : record.roots) roots.insert(root.id);
    return true;
  };
  const auto is_own_update = [&](const RecordId& /*id*/, Block bytes) {
    const CatalogUpdate update = CatalogUpdate::decode(bytes);
    const auto overlaps = [](const auto& ids, const auto& known) {
      return std::ranges::any_of(ids, [&](const auto& id) { return known.contains(id); });
    };
    return overlaps(update.confirmed, records) || overlaps(update.tombstoned, roots) ||
           overlaps(update.committed, state->arenas());
  };
  bool any = false;
  const auto reclaim = [&](auto is_own) {
    for (const auto& [id, stray] : catalog.faults().strays()) {
      const auto bytes = stray.kind == Stray::Kind::kNameless ? catalog.get(id) : std::nullopt;
      const RecordId name = id;
      if (!bytes || try_value<FormatError>([&] { return is_own(name, *bytes); }) != true) continue;
      pool.catalog().publish_stored(*bytes);
      any = true;
    }
  };
  reclaim(is_own_root_record);
  reclaim(is_own_update);
  if (any) pool.refresh();
}

inline void set_aside(const Member& member, const std::string& path, const std::string& cause,
                      ScrubReport& report) {
  member.device->put(join_path(kStrayFolder, base_name(path)), get_whole(*member.device, path));
  member.device->remove(path);
  report.damage.push_back(
      {member.location, path, cause + ". It is now in " + kStrayFolder + "/", true});
}

/// Sets aside the files that have the name of a folder of records or shards, and so keep writers
/// from making it.
inline void clear_folder_names(const Member& member, ScrubReport& report) {
  const Device& device = *member.device;
  std::vector<std::string> folders = shard_subfolders(device.list(kFanOutFolder));
  for (const std::string& name : device.list(kCatalogFolder)) {
    if (const auto shelf = Page::first_of_shelf(name)) folders.push_back(shelf->shelf());
  }
  std::ranges::copy(record_folders(device), std::back_inserter(folders));
  for (const std::string& folder : folders) {
    try {
      static_cast<void>(device.list(folder));
    } catch (const IoError& error) {
      if (is_no_folder(error)) set_aside(member, folder, "it is a file, and not a folder", report);
    }
  }
}

/// Moves each stray to the folder kStrayFolder of its device, and adds that to `report`. Those that
/// name another store go last, since they show whose the nameless ones are.
inline void set_strays_aside(Pool& pool, ScrubReport& report) {
  const auto state = pool.state();
  const Catalog& catalog = state->catalog;
  for (const Member& member : state->members) clear_folder_names(member, report);
  if (catalog.faults().strays().empty()) return;
  std::vector<RecordId> ids = keys_in(catalog.faults().strays());
  std::erase_if(ids, [&](const RecordId& id) {
    return catalog.faults().strays().at(id).kind == Stray::Kind::kFolder;
  });
  std::stable_partition(ids.begin(), ids.end(), [&](const RecordId& id) {
    return catalog.faults().strays().at(id).kind != Stray::Kind::kForeign;
  });
  for (const RecordId& id : ids) {
    for (const Member& member : state->members) {
      for (const RecordFile& file : catalog.listing().files_on(member.device, id)) {
        set_aside(member, file.path(), catalog.faults().strays().at(id).cause, report);
      }
    }
  }
  pool.refresh();
}

}  // namespace shardwell::detail
