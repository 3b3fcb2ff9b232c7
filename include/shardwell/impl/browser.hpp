#pragma once

// Defines the methods of Browser and FileReader.

#include "shardwell/archive/browser.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/browse.hpp"
#include "shardwell/archive/detail/select.hpp"
#include "shardwell/dedup/detail/random_access.hpp"
#include "shardwell/os/detail/per_process.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell {
namespace detail {

/// The state that a Browser shares with the files that it has opened. Thread-safe.
class Browsing {
 public:
  Browsing(std::shared_ptr<Session> session, std::size_t cache_bytes)
      : session_{std::move(session)}, access_{[this, cache_bytes](const RandomAccess*) {
          return std::make_shared<RandomAccess>(chunks(), session_->reading_threads(), cache_bytes);
        }} {}

  [[nodiscard]] const std::shared_ptr<Session>& session() const noexcept { return session_; }
  [[nodiscard]] ChunkStore& chunks() const { return session_->chunks(); }
  [[nodiscard]] RandomAccess& access() { return access_.get(); }

  /// Reads the state of the devices again, and returns the snapshots. Cached file data is kept,
  /// since open files may be using it.
  std::vector<SnapshotRoot> refresh() {
    session_->pool().refresh();
    RootCache& known = cache_.get();
    const std::lock_guard lock{known.mutex};
    std::vector<SnapshotRoot> all = list_snapshots(*session_->pool().state());
    known.roots.clear();
    for (const SnapshotRoot& root : all) known.roots.emplace(root.info.id, root);
    return all;
  }

  SnapshotRoot root(std::string_view wanted) {
    RootCache& known = cache_.get();
    std::unique_lock lock{known.mutex};
    if (const auto found = known.roots.find(wanted); found != known.roots.end())
      return found->second;
    lock.unlock();
    return resolve(refresh(), wanted);
  }

  /// Runs `read`, and once more if it finds data lost. The store remembers a device's failure until
  /// the next operation begins, and a Browser may stay open for days, so the retry begins a new
  /// operation in case the device has come back.
  template <class Read>
  auto read_with_retry(const SnapshotRoot& snapshot, Read read) {
    try {
      return read();
    } catch (const Unrecoverable&) {
      chunks().begin();
    }
    try {
      return read();
    } catch (const Unrecoverable&) {
      require_kept(snapshot);
      throw;
    }
  }

  Located find(const SnapshotRoot& snapshot, std::string_view path) {
    return read_with_retry(snapshot,
                           [&] { return shown(snapshot, locate(chunks(), snapshot, path)); });
  }

 private:
  struct RootCache {
    std::mutex mutex;
    std::map<std::string, SnapshotRoot, std::less<>> roots;
  };

  /// Throws NotFound if `snapshot` has been forgotten. While a device is missing this cannot be
  /// told, since the snapshot's record may be on that device.
  void require_kept(const SnapshotRoot& snapshot) const {
    const auto state = session_->pool().state();
    if (state->any_missing()) return;
    for (const Root* root : state->catalog.live_roots()) {
      if (root->id == snapshot.id) return;
    }
    throw NotFound{snapshot.describe() + " has been forgotten, and gc has freed its data"};
  }

  std::shared_ptr<Session> session_;
  PerProcess<RootCache> cache_;
  PerProcess<RandomAccess> access_;
};

/// The state of a FileReader, which its copies share.
struct OpenFile {
  std::shared_ptr<Browsing> browsing;
  SnapshotRoot snapshot;
  Extent content;
  PerProcess<Readahead> readahead;
};

}  // namespace detail

SHARDWELL_INLINE FileReader::FileReader(std::shared_ptr<detail::OpenFile> file)
    : file_{std::move(file)} {}

SHARDWELL_INLINE std::uint64_t FileReader::size_bytes() const noexcept {
  return file_->content.size;
}

SHARDWELL_INLINE std::size_t FileReader::read(std::uint64_t offset, MutableBlock out) const {
  if (offset >= size_bytes()) return 0;
  out = out.first(std::min<std::uint64_t>(out.size(), size_bytes() - offset));
  file_->browsing->read_with_retry(file_->snapshot, [&] {
    file_->browsing->access().read(file_->content, file_->readahead.get(), offset, out);
  });
  return out.size();
}

SHARDWELL_INLINE Stretch FileReader::stretch_at(std::uint64_t offset,
                                                std::uint64_t most_bytes) const {
  return file_->browsing->read_with_retry(file_->snapshot, [&] {
    Stretch stretch;
    detail::LeafCursor leaves{file_->browsing->chunks(), file_->content, offset};
    while (stretch.size_bytes < most_bytes) {
      const auto leaf = leaves.next();
      if (!leaf) break;
      const bool is_hole = leaf->extent.kind == detail::Extent::Kind::kHole;
      if (stretch.size_bytes != 0 && is_hole != stretch.is_hole) break;
      stretch = {std::min(leaf->offset + leaf->extent.size - offset, most_bytes), is_hole};
    }
    return stretch;
  });
}

SHARDWELL_INLINE Browser::Browser(const Store& store, std::size_t cache_bytes)
    : browsing_{std::make_shared<detail::Browsing>(detail::session_of(store), cache_bytes)} {}

SHARDWELL_INLINE std::vector<Snapshot> Browser::snapshots(const SnapshotFilter& only) const {
  return detail::filtered(detail::snapshot_infos(browsing_->refresh()),
                          [&](const Snapshot& snapshot) { return only.matches(snapshot); });
}

SHARDWELL_INLINE Entry Browser::entry(std::string_view snapshot, std::string_view path) const {
  const detail::Located found = browsing_->find(browsing_->root(snapshot), path);
  return found.entry.at(found.path);
}

SHARDWELL_INLINE Cursor<Entry> Browser::list(std::string_view snapshot,
                                             std::string_view path) const {
  const detail::SnapshotRoot root = browsing_->root(snapshot);
  const detail::Located found = browsing_->find(root, path);
  auto cursor = browsing_->read_with_retry(
      root, [&] { return detail::TreeCursor{browsing_->chunks(), found}; });
  return detail::cursor_of(browsing_->session(),
                           [cursor = std::move(cursor)]() mutable { return cursor.next(false); });
}

SHARDWELL_INLINE FileReader Browser::open(std::string_view snapshot, std::string_view path) const {
  auto file = std::make_shared<detail::OpenFile>();
  file->browsing = browsing_;
  file->snapshot = browsing_->root(snapshot);
  file->content = detail::content_of(file->snapshot, browsing_->find(file->snapshot, path));
  return FileReader{std::move(file)};
}

}  // namespace shardwell
