#pragma once

// Every kind of root. A kind that is listed here is reached by gc, scrub, copy, recode and status.

#include "shardwell/archive/detail/snapshot_kind.hpp"
#include "shardwell/sharing/detail/private_kind.hpp"
#include "shardwell/store/detail/purge_note.hpp"
#include "shardwell/store/detail/put_kind.hpp"
#include "shardwell/volume/detail/volume_kind.hpp"

namespace shardwell::detail {

inline RootKinds all_root_kinds() {
  return {std::make_shared<SnapshotKind>(), std::make_shared<SeriesNoteKind>(),
          std::make_shared<PutKind>(),      std::make_shared<PrivateKind>(),
          std::make_shared<VolumeKind>(),   std::make_shared<PurgeNoteKind>()};
}

}  // namespace shardwell::detail
