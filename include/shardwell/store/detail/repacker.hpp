#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <utility>

#include "shardwell/dedup/detail/transfer.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// Copies chunks into new arenas of the same store, and then commits those arenas. gc and recode
/// use it. It may write into the reserve of free space, which backups leave alone. The caller keeps
/// `session` and `progress` alive.
class Repacker {
 public:
  using AcceptsBase = std::function<bool(const ChunkLocation&)>;

  /// See WriterOptions for `accepts_base`.
  Repacker(Session& session, Progress& progress, AcceptsBase accepts_base = {})
      : session_{&session}, progress_{&progress}, accepts_base_{std::move(accepts_base)} {}

  /// Queues a copy of the chunk at `place`, under the strong code if `strong` is set.
  void add(const ChunkLocation& place, bool strong) {
    outputs_.try_emplace(strong, *this, strong).first->second.transfer.add(place);
  }

  /// Has `commit` also commit an existing, sound arena, such as one that an interrupted run left.
  void keep(const ArenaId& arena) { session_->pool().placements().commit(arena, commitment_); }

  /// Writes the queued copies, calls `refresh`, and publishes the commitment. Returns false, and
  /// commits nothing, if a new arena is no longer sound by then. Throws Unrecoverable if a chunk
  /// cannot be read.
  bool commit(const std::function<void()>& refresh) {
    for (auto& [strong, output] : outputs_) {
      output.transfer.finish();
      output.writer.flush();
    }
    // Another gc may have retired a half-written arena as a leftover, which only a refresh shows.
    if (!outputs_.empty()) refresh();
    for (auto& [strong, output] : outputs_) {
      if (!output.writer.recheck()) return false;
      for (const ArenaId& arena : output.writer.relied_on()) keep(arena);
    }
    if (!commitment_.committed.empty()) session_->catalog().publish(commitment_.encode());
    return true;
  }

  /// The bytes that the copies take on the devices.
  [[nodiscard]] std::uint64_t written_bytes() const {
    std::uint64_t sum = 0;
    for (const auto& [strong, output] : outputs_) sum += output.writer.totals().device_bytes;
    return sum;
  }

 private:
  /// The writer for one of the two codes.
  struct Output {
    Output(const Repacker& owner, bool strong)
        : writer{owner.session_->chunks(),
                 {.threads = owner.session_->threads(),
                  .reserve = Reserve::kUse,
                  .strong = strong,
                  .accepts_base = owner.accepts_base_}},
          transfer{owner.session_->chunks(), writer, *owner.progress_} {}

    ChunkWriter writer;
    Transfer transfer;
  };

  Session* session_;
  Progress* progress_;
  AcceptsBase accepts_base_;
  // Keyed by whether the code is the strong one. That comes first, as it may hold the other's
  // bases.
  std::map<bool, Output, std::greater<>> outputs_;
  CatalogUpdate commitment_;
};

}  // namespace shardwell::detail
