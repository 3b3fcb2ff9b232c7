#pragma once

// The puts of a ChunkStore, and the writer's half of the protocol that lets them run beside gc.
// collector.hpp has the other half, and docs/formats/chunk-store.md says why it is safe.

#include <cstddef>
#include <exception>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "shardwell/core/detail/failure.hpp"
#include "shardwell/dedup/detail/backed/arenas.hpp"
#include "shardwell/dedup/detail/backed/ledger.hpp"
#include "shardwell/dedup/detail/contents.hpp"
#include "shardwell/dedup/detail/transfer.hpp"
#include "shardwell/dedup/detail/walk.hpp"

namespace shardwell::detail {

/// The Contents of a ChunkStore. Thread-safe. The caller keeps the arguments alive.
class BackedContents final : public Contents {
 public:
  BackedContents(BackedArenas& arenas, PutLedger& ledger, ChunkStore& store, std::size_t threads)
      : Contents{store, threads}, arenas_{&arenas}, ledger_{&ledger} {}

  /// The roots come first, so that the arenas of each root that is seen are seen too.
  void refresh() override {
    ledger_->refresh();
    arenas_->failures().settle([&] { store().begin(); });
  }

 private:
  static constexpr int kAttempts = 32;

  void publish(ChunkWriter& writer, const std::vector<Buffer>& bodies,
               Progress& progress) override {
    const std::uint64_t settled = settled_failures();
    OwnNotice claim{arenas_->claims()};
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      writer.flush(progress);
      progress.advance();
      claim.post(writer.relied_on());
      if (is_intact(writer) && commit(PutRecord::of(bodies), writer, claim)) return;
      std::vector<Root> roots;
      for (const Buffer& body : bodies) roots.push_back({{}, body});
      store().forget_reads();
      if (!best_effort<Unrecoverable>([&] { copy_missing(roots, store(), writer, progress); })) {
        break;
      }
    }
    arenas_->failures().rethrow_after(settled);
    throw Conflict{
        "gc removed data that this write relied on, or a read found it damaged. Nothing was "
        "saved: put it again"};
  }

  bool is_intact(ChunkWriter& writer) {
    arenas_->refresh();
    return writer.recheck();
  }

  /// Writes the record. Takes it back, and returns false, if its chunks may not have been protected
  /// all the while, because a collector took the claim for abandoned.
  bool commit(const PutRecord& record, ChunkWriter& writer, const OwnNotice& claim) {
    try {
      ledger_->add(record);
      if (claim.stands() || is_intact(writer)) return true;
    } catch (const Error&) {
      failure_of([&] { ledger_->withdraw(record.id); });
      throw;
    }
    ledger_->withdraw(record.id);
    return false;
  }

  void drop(const RootId& root) override { ledger_->release(root); }

  std::optional<Kept> find(const ChunkId& name) override {
    const auto found = ledger_->find(name);
    return found ? std::optional{Kept{found->first, found->second.content}} : std::nullopt;
  }

  std::set<ChunkId> list() override {
    std::set<ChunkId> names;
    for (const auto& [root, put] : ledger_->live()) names.insert(put.name);
    return names;
  }

  bool confirm(const RootId& root) override { return ledger_->is_still_live(root); }

  void require_nothing_hidden(const std::string& what) override {
    ledger_->require_whole(what + " cannot be found, and may be hidden");
  }

  [[nodiscard]] std::uint64_t settled_failures() const override {
    return arenas_->failures().settled();
  }

  void explain_loss(const ChunkId& name, std::uint64_t settled) override {
    refresh();
    if (!find(name)) throw released(name);
    arenas_->failures().rethrow_after(settled);
    throw Unrecoverable{
        name.hex() + " cannot be read, because an object in chunks/ is missing or damaged" +
        arenas_->publish_damage() + ". Restore that object, or put the content again"};
  }

  BackedArenas* arenas_;
  PutLedger* ledger_;
};

}  // namespace shardwell::detail
