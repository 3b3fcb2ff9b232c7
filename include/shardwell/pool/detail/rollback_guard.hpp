#pragma once

// Signatures cannot show that records were taken away. Only someone who has seen them can.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/os/detail/pending_file.hpp"
#include "shardwell/pool/detail/pool_state.hpp"

namespace shardwell::detail {

/// What a STORE has seen of an encrypted store's catalog, and expects to see again.
struct SeenRecords {
  static constexpr std::string_view kMagic = "SWSN";

  StoreId store;
  std::set<RecordId> records{};  ///< Signed, and of the kinds that are never removed.
  std::set<RootId> roots{};      ///< Live ones, each of which stays until it is tombstoned.

  friend bool operator==(const SeenRecords&, const SeenRecords&) = default;

  /// What a killed command left on only some devices could go with them, and is not counted on.
  void add(const PoolState& seen) {
    const Catalog& catalog = seen.catalog;
    for (const auto& [id, copies] : catalog.holders()) {
      if (!catalog.is_lasting(id) || catalog.is_written_off(id)) continue;
      if (copies.size() >= seen.present_devices()) records.insert(id);
    }
    for (const Root* root : catalog.live_roots()) roots.insert(root->id);
    std::erase_if(roots, [&](const RootId& id) { return catalog.facts().tombstoned.contains(id); });
  }

  [[nodiscard]] Buffer encode() const {
    Buffer bytes = start_format(kMagic);
    WireWriter out{bytes};
    out.raw(store.bytes);
    out.varint(records.size());
    for (const RecordId& id : records) out.raw(id.bytes);
    for (const RootId& id : roots) out.raw(id.bytes);
    return with_checksum(std::move(bytes));
  }

  static SeenRecords decode(WireReader in) {
    in.expect_format(kMagic, kFormatVersion);
    SeenRecords seen{in.id<StoreId>()};
    for (auto left = in.varint(); left > 0; --left) seen.records.insert(in.id<RecordId>());
    while (!in.done()) seen.roots.insert(in.id<RootId>());
    return seen;
  }
};

/// Empty if the file is absent, damaged, or of another store. Throws if it is of a later release.
template <class Seen>
Seen load_seen(const std::string& path, const StoreId& store) {
  if (path.empty()) return {store};
  Buffer bytes;
  std::optional<WireReader> body;
  try {
    bytes = File::open(path).read_all(kMaxRecordBytes);
    body = checked(bytes, path);
  } catch (const Error&) {
    return {store};
  }
  Seen saved = Seen::decode(*body);
  if (saved.store == store) return saved;
  return {store};
}

inline void save_seen(const std::string& path, Block bytes) {
  try {
    PendingFile file{path};
    file.file().write(bytes);
    file.commit_unsynced();
  } catch (const IoError&) {
    return;  // A read-only or full STORE must not stop a restore.
  }
}

/// Holds one look at the devices against the earlier ones. Make it before that look begins, so that
/// it expects nothing newer. For a store that is not encrypted, it does nothing.
class RollbackGuard {
 public:
  RollbackGuard(std::string path, const StoreId& store)
      : path_{is_encrypted(store) ? std::move(path) : ""}, before_{load(store)} {}

  [[nodiscard]] const std::set<RecordId>& records() const noexcept { return before_.records; }

  /// Remembers what is new. Returns a sentence on what is lacking, or an empty one.
  [[nodiscard]] std::string check_and_record(const PoolState& seen) const {
    if (path_.empty()) return {};
    remember(seen);
    const Catalog& catalog = seen.catalog;
    std::set<RootId> gone = before_.roots;
    for (const Root* root : catalog.live_roots()) gone.erase(root->id);
    std::erase_if(gone, [&](const RootId& id) { return catalog.facts().tombstoned.contains(id); });
    // To spoil every copy of a record is as good a way to take it away as any.
    const auto absent = std::ranges::count_if(before_.records, [&](const RecordId& id) {
      return !catalog.holders().contains(id) || catalog.is_written_off(id);
    });
    if (absent == 0 && gone.empty()) return {};
    return "the catalog is older than one that this STORE has seen (snapshots and puts gone: " +
           std::to_string(gone.size()) + ", other records gone: " + std::to_string(absent) +
           "). The devices were rolled back or damaged, or the newest are missing. Bring back any "
           "that is, and run scrub --repair. To give up what is then still gone, remove " +
           path_;
  }

 private:
  [[nodiscard]] SeenRecords load(const StoreId& store) const {
    return load_seen<SeenRecords>(path_, store);
  }

  void remember(const PoolState& seen) const {
    SeenRecords after = before_;
    after.add(seen);
    if (after == before_) return;
    after = load(before_.store);  // Another process may have saved more meanwhile.
    after.add(seen);
    save_seen(path_, after.encode());
  }

  std::string path_;
  SeenRecords before_;
};

}  // namespace shardwell::detail
