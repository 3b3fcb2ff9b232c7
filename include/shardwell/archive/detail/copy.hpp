#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "shardwell/archive/detail/private/record.hpp"
#include "shardwell/archive/detail/session.hpp"
#include "shardwell/archive/detail/snapshots.hpp"
#include "shardwell/archive/detail/volume_root.hpp"
#include "shardwell/cas/detail/rename.hpp"

namespace shardwell::detail {

/// Those of `roots` that `destination` lacks. A root is the same in two stores if its body is,
/// whatever its ids, and content that was put twice is wanted twice.
inline std::vector<Root> roots_lacking(const std::vector<Root>& roots, const Survey& destination) {
  std::multiset<std::string> present;
  for (const Root* root : destination.catalog.live_roots()) present.emplace(as_text(root->body));
  std::vector<Root> lacking;
  for (const Root& root : roots) {
    if (!present.extract(std::string{as_text(root.body)})) lacking.push_back(root);
  }
  return lacking;
}

/// Gives `writer` what is under `roots`, and returns them as its store names them.
inline std::vector<Root> supply(ChunkStore& from, std::vector<Root> roots, ChunkWriter& writer,
                                const std::string& cache_folder, Progress& progress) {
  try {
    if (names_agree(from, writer.store())) {
      copy_missing(roots, from, writer, progress);
    } else {
      Renamer renamer{from, writer, cache_folder, progress};
      for (Root& root : roots) root.body = renamer.copy(root);
      renamer.save();
    }
  } catch (const Unrecoverable& error) {
    throw Unrecoverable{
        std::string{error.what()} +
        "\nNothing was copied. scrub names the broken snapshots; copy the others by id"};
  }
  return roots;
}

inline CopyReport copy_roots(ChunkStore& from, const std::vector<Root>& roots, Session& to,
                             Progress& progress) {
  to.chunks().begin();
  const auto seen = to.pool().survey();
  // Under other names, it shows only after the copying whether a root is there already.
  const bool is_renamed = !names_agree(from, to.chunks());
  std::vector<Root> lacking = is_renamed ? roots : roots_lacking(roots, *seen);
  CopyReport report;
  report.skipped = roots.size();
  if (lacking.empty()) return report;
  ChunkWriter writer{to.chunks(), {.threads = to.threads()}};
  lacking = supply(from, std::move(lacking), writer, to.cache_folder(), progress);
  if (is_renamed) lacking = roots_lacking(lacking, *seen);
  if (lacking.empty()) return report;
  report.skipped -= lacking.size();
  std::vector<Buffer> bodies;
  for (const Root& root : lacking) bodies.push_back(root.body);
  const std::vector<RootId> ids = publish(writer, bodies, progress);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (const auto snapshot = SnapshotRoot::of({ids[i], bodies[i]})) {
      report.copied.push_back(snapshot->info);
    } else {
      ++report.puts;
    }
  }
  report.new_bytes = writer.totals().new_bytes;
  report.stored_bytes = writer.totals().device_bytes;
  return report;
}

inline CopyReport copy_snapshots(ChunkStore& from, const std::vector<SnapshotRoot>& snapshots,
                                 bool with_puts, Session& to, Progress& progress) {
  std::vector<Root> roots;
  for (const SnapshotRoot& snapshot : snapshots) roots.push_back({snapshot.id, snapshot.encode()});
  const auto seen = from.pool().survey();
  for (const Root* root : seen->catalog.live_roots()) {
    if (with_puts && (Put::of(*root) || PrivateRoot::of(root->body))) roots.push_back(*root);
  }
  CopyReport report = until_not_overtaken([&] { return copy_roots(from, roots, to, progress); });
  if (with_puts) report.volumes_left_out = volume_names(*seen);
  return report;
}

}  // namespace shardwell::detail
