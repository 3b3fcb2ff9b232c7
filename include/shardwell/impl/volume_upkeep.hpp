// Listing, deleting and expiring the volumes of a store. It builds on volume.inl.

#include <cerrno>
#include <map>
#include <utility>

#include "shardwell/volume/detail/expiry.hpp"

namespace shardwell {
namespace detail {

inline std::map<std::string, VolumeRoot> look_for_volumes(const Store& store) {
  session_of(store)->chunks().begin();
  return best_volume_roots(*session_of(store)->pool().state());
}

}  // namespace detail

SHARDWELL_INLINE std::vector<VolumeInfo> list_volumes(const Store& store) {
  std::vector<VolumeInfo> volumes;
  for (const auto& [name, root] : detail::look_for_volumes(store)) {
    detail::Replica replica{*detail::session_of(store), name};
    VolumeInfo info{name, 0, root.oldest, root.version};
    bool exists = root.exists;
    const auto describe = [&](detail::History& history, Version) {
      info = detail::info_of(replica.name(), history);
      exists = history.settings().exists;
    };
    try {
      replica.inspect(0, describe);  // As far as it can be read.
      replica.inspect(kNewest, describe);
    } catch (const Unrecoverable& error) {
      info.damage = error.what();
    }
    if (exists) volumes.push_back(std::move(info));
  }
  return volumes;
}

SHARDWELL_INLINE void delete_volume(Store& store, const std::string& name) {
  detail::session_of(store)->chunks().begin();
  detail::Replica replica{*detail::session_of(store), name};
  const auto empty = [&](detail::Edit& edit) {
    detail::open_volume(edit, name, {.create = false});
    for (const auto& child : edit.history().children(detail::kTopInode, edit.version()))
      edit.unlink(detail::kTopInode, child.first);
    edit.set({0, edit.version(), false});
    edit.describe(detail::VolumeAction::kWindow, "");
  };
  try {
    replica.commit(empty, detail::Reserve::kUse);
    replica.pack();
  } catch (const Unrecoverable&) {
    replica.abandon();
  }
}

SHARDWELL_INLINE std::uint64_t expire_versions(Store& store, std::optional<Time> time) {
  std::uint64_t total = 0;
  for (const auto& [name, root] : detail::look_for_volumes(store)) {
    const auto state = detail::session_of(store)->pool().state();
    if (state->present_devices() < state->members.size()) break;  // gc is about to say so.
    detail::Replica replica{*detail::session_of(store), name};
    detail::Expiry expiry{replica, time};
    // Neither a damaged volume nor a full store may keep gc from freeing what it can.
    try {
      total += expiry.drop();
      replica.pack();
      expiry.note_reading();
    } catch (const detail::Replaced&) {
      continue;
    } catch (const Unrecoverable&) {
      continue;
    } catch (const IoError& error) {
      if (error.number() != ENOSPC && error.number() != EDQUOT) throw;
    }
  }
  return total;
}

}  // namespace shardwell
