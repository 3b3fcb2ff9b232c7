#pragma once

#include <cstdint>
#include <string>

#include "shardwell/pool/detail/rollback_guard.hpp"
#include "shardwell/pool/detail/seen_records.hpp"

namespace shardwell::detail {

/// The RollbackGuard of a catalog. A refresh that reads only what is new appends that to a second
/// file, so that it need not rewrite all that has been seen. That file counts only beside the
/// first.
class CatalogGuard {
 public:
  /// What the name of the second file adds to that of the first.
  static constexpr const char* kRecentSuffix = ".recent";

  /// With an empty `path` it remembers nothing, and so never warns.
  CatalogGuard(const std::string& path, const StoreId& store)
      : whole_{path, store}, recent_path_{path.empty() ? "" : path + kRecentSuffix} {}

  /// As for RollbackGuard.
  [[nodiscard]] SeenRecords load() const { return with_recent(whole_.load()); }

  /// Remembers `state`, which lists every record, and returns a warning if it lacks some of
  /// `expected`.
  [[nodiscard]] std::string check(const SeenRecords& expected, const CatalogState& state) const {
    if (recent_path_.empty()) return {};
    SeenRecords after = expected;
    after.add(state);
    if (after != expected) {
      whole_.remember([&](SeenRecords& seen) {
        seen = with_recent(std::move(seen));
        seen.add(state);
        try_remove_file(recent_path_);
      });
    }
    return whole_.warning(expected.missing_from(state));
  }

  /// Remembers what `state` has gained since `before`.
  void remember_new(const CatalogState& before, const CatalogState& state) const {
    if (recent_path_.empty()) return;
    const SeenRecords added = SeenRecords::between(before, state);
    if (added.records.empty() && added.roots.empty()) return;
    Buffer bytes;
    WireWriter{bytes}.text(as_text(added.encode()));
    best_effort<IoError>([&] { File::open(recent_path_, kAppendFlags).write(bytes); });
  }

 private:
  [[nodiscard]] SeenRecords with_recent(SeenRecords seen) const {
    if (seen.records.empty() || !is_reachable(recent_path_)) return seen;
    best_effort([&] {
      const Buffer bytes = File::open(recent_path_).read_all(kMaxRecordBytes);
      for (WireReader in{bytes, recent_path_}; !in.done();) {
        SeenRecords more = SeenRecords::decode(verify_checksum(as_block(in.text()), recent_path_));
        // A slow process may add what a later checkpoint has accounted for.
        if (more.store != seen.store || more.checkpoint < seen.checkpoint) continue;
        seen.records.merge(more.records);
        seen.roots.merge(more.roots);
      }
    });
    return seen;
  }

  RollbackGuard<SeenRecords> whole_;
  std::string recent_path_;
};

}  // namespace shardwell::detail
