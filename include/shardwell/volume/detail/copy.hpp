#pragma once

// Copying a volume to another store, with its versions and their numbers. The source is only read:
// what is in its journal is packed in the destination.

#include <algorithm>
#include <optional>
#include <string>

#include "shardwell/store/detail/copy.hpp"
#include "shardwell/volume/detail/replica.hpp"

namespace shardwell::detail {

/// The destination's volume has changes that the source's lacks.
class VolumeDiverged : public Conflict {
 public:
  VolumeDiverged(const std::string& name, const std::string& destination)
      : Conflict{"volume " + name + ", which has other changes in " + destination +
                 ". To replace it there, save what you need with volume snapshot, and run volume "
                 "delete"} {}
};

inline StoreId source_store(const CopyJob& job) { return job.from->pool().settings().store; }

/// Returns the newest version of `target`, whose history is `there`, for an import of `source` to
/// follow. Returns nothing if `target` is up to date. Throws VolumeDiverged if the histories
/// differ.
inline std::optional<Version> version_to_follow(const CopyJob& job, History& source,
                                                const Replica& target, History& there) {
  if (!source.settings().exists) return std::nullopt;
  if (!there.settings().exists) return there.newest();
  const bool is_behind = there.newest() < source.newest();
  const Version shared = std::min(there.newest(), source.newest());
  // Tags are random, so equal tags mean equal histories up to that version. If no version is kept
  // on both sides, the destination must be an unchanged copy of this same volume.
  const bool can_compare = shared >= std::max(source.settings().oldest, there.settings().oldest);
  const bool agree = can_compare ? source.line(shared).tag == there.line(shared).tag
                                 : is_behind && target.copied_from() == source_store(job) &&
                                       source.settings().origin == there.settings().origin;
  if (!agree) throw VolumeDiverged{target.name(), job.to->folder()};
  return is_behind ? std::optional{there.newest()} : std::nullopt;
}

/// Copies the chunks of `source`, packs its history into one tree in the destination, and imports
/// that tree into `target` after version `newest`.
inline void send_history(CopyJob& job, History& source, Replica& target, Version newest) {
  job.to->chunks().begin();
  ChunkWriter writer{job.to->chunks(), {.threads = job.to->threads()}};
  const CopiedBodies contents = copy_chunks(*job.from, {Root{{}, source.contents().encode()}},
                                            *job.to, writer, *job.progress);
  if (!contents.front()) throw Unrecoverable{"some of its chunks cannot be read"};
  writer.flush();  // The packer reads the tree from the destination.
  History history{job.to->chunks()};
  history.assign(source, Node::decode(*contents.front()));
  const Version oldest = history.settings().oldest;
  const Extent tree =
      Packer{history, writer}.run(oldest > 1 ? std::optional{oldest} : std::nullopt);
  target.import_root(
      writer, {{}, target.name(), history.newest(), oldest, true, tree, 0, source_store(job)},
      newest);
  job.report.new_bytes += writer.totals().new_bytes;
  job.report.stored_bytes += writer.totals().device_bytes;
}

/// Sends `source` until the destination's volume `name` needs nothing more. The empty commit at the
/// start of each round reads the destination, and finishes any import that is pending there.
inline void copy_history(CopyJob& job, const std::string& name, History& source) {
  bool has_sent = false;
  for (int round = 0; round < kPublishAttempts; ++round) {
    try {
      job.to->chunks().begin();
      Replica target{*job.to, name};
      std::optional<Version> newest;
      target.commit(
          [&](Edit& edit) { newest = version_to_follow(job, source, target, edit.history()); });
      if (!newest) {
        if (has_sent) job.report.volumes.push_back(name);
        return;
      }
      has_sent = true;
      retry_on_gc_conflict([&] { send_history(job, source, target, *newest); });
    } catch (const VolumeReplaced&) {
      continue;
    }
  }
  throw Error{"other commands kept changing volume " + name + " in " + job.to->folder()};
}

/// Brings the volume `name` in the job's destination up to date with its source. Throws
/// VolumeDiverged, having changed nothing, if the destination has other changes. If a commit of the
/// source is damaged, it copies the versions before that one and then throws Unrecoverable.
inline void copy_volume(CopyJob& job, const std::string& name) {
  Replica source{*job.from, name};
  source.inspect(kNoVersion, [&](History& history, Version) { copy_history(job, name, history); });
  source.inspect(kNewest, [](History&, Version) {});
}

}  // namespace shardwell::detail
