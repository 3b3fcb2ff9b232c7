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

/// Brings one volume of the store `to` up to date with the store `from`. The caller keeps the
/// sessions, `report` and `progress` alive.
class VolumeCopy {
 public:
  VolumeCopy(Session& from, Session& to, const std::string& name, CopyReport& report,
             Progress& progress)
      : source_{from, name}, to_{&to}, report_{&report}, progress_{&progress} {}

  /// Throws VolumeDiverged, having changed nothing, if the destination has other changes. If a
  /// commit of the source is damaged, it copies the versions before that one and then throws
  /// Unrecoverable.
  void run() {
    source_.inspect(kNoVersion, [&](History& history, Version) { copy(history); });
    source_.inspect(kNewest, [](History&, Version) {});
  }

 private:
  /// Sends the source until the destination needs nothing more. The empty commit at the start of
  /// each round reads the destination, and finishes any import that is pending there.
  void copy(History& source) {
    bool has_sent = false;
    for (int round = 0; round < kPublishAttempts; ++round) {
      try {
        to_->chunks().begin();
        Replica target{*to_, source_.name()};
        std::optional<Version> newest;
        target.commit(
            [&](Edit& edit) { newest = version_to_follow(source, target, edit.history()); });
        if (!newest) {
          if (has_sent) report_->volumes.push_back(source_.name());
          return;
        }
        has_sent = true;
        retry_on_gc_conflict([&] { send(source, target, *newest); });
      } catch (const VolumeReplaced&) {
        continue;
      }
    }
    throw Error{"other commands kept changing volume " + source_.name() + " in " + to_->folder()};
  }

  /// Returns the destination's newest version, after which the import is to go, or nothing if the
  /// destination is up to date. Throws VolumeDiverged if the histories differ.
  std::optional<Version> version_to_follow(History& source, const Replica& target, History& there) {
    if (!source.settings().exists) return std::nullopt;
    if (!there.settings().exists) return there.newest();
    const bool is_behind = there.newest() < source.newest();
    const Version shared = std::min(there.newest(), source.newest());
    // Tags are random, so equal tags mean equal histories up to that version. If no version is kept
    // on both sides, the destination must be an unchanged copy of this same volume.
    const bool can_compare = shared >= std::max(source.settings().oldest, there.settings().oldest);
    const bool agree = can_compare ? source.line(shared).tag == there.line(shared).tag
                                   : is_behind && target.copied_from() == source_id() &&
                                         source.settings().origin == there.settings().origin;
    if (!agree) throw VolumeDiverged{source_.name(), to_->folder()};
    return is_behind ? std::optional{there.newest()} : std::nullopt;
  }

  /// Copies the source's chunks, packs its history into one tree in the destination, and imports
  /// that tree after version `newest`.
  void send(History& source, Replica& target, Version newest) {
    to_->chunks().begin();
    ChunkWriter writer{to_->chunks(), {.threads = to_->threads()}};
    const CopiedBodies contents = copy_chunks(
        source_.session(), {Root{{}, source.contents().encode()}}, *to_, writer, *progress_);
    if (!contents.front()) throw Unrecoverable{"some of its chunks cannot be read"};
    writer.flush();  // The packer reads the tree from the destination.
    History history{to_->chunks()};
    history.assign(source, Node::decode(*contents.front()));
    const Version oldest = history.settings().oldest;
    const Extent tree =
        Packer{history, writer}.run(oldest > 1 ? std::optional{oldest} : std::nullopt);
    target.import_root(
        writer, {{}, source_.name(), history.newest(), oldest, true, tree, 0, source_id()}, newest);
    report_->new_bytes += writer.totals().new_bytes;
    report_->stored_bytes += writer.totals().device_bytes;
  }

  [[nodiscard]] StoreId source_id() const { return source_.session().pool().settings().store; }

  Replica source_;
  Session* to_;
  CopyReport* report_;
  Progress* progress_;
};

}  // namespace shardwell::detail
