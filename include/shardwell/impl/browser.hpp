// The methods of Browser and FileReader.

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "shardwell/archive/detail/browse.hpp"
#include "shardwell/archive/detail/select.hpp"
#include "shardwell/dedup/detail/random_access.hpp"

namespace shardwell {
namespace detail {

/// What a Browser and its files share. Thread-safe.
class Browsing {
 public:
  Browsing(std::shared_ptr<Session> session, std::size_t cache_bytes)
      : session_{std::move(session)}, access_{[this, cache_bytes](const RandomAccess*) {
          return std::make_shared<RandomAccess>(chunks(), session_->reading_threads(), cache_bytes);
        }} {}

  [[nodiscard]] const std::shared_ptr<Session>& session() const noexcept { return session_; }
  [[nodiscard]] ChunkStore& chunks() const { return session_->chunks(); }
  [[nodiscard]] RandomAccess& access() { return access_.get(); }

  /// The snapshots that there are now. The groups that open files are using stay in memory.
  std::vector<SnapshotRoot> look() {
    session_->pool().refresh();
    Seen& known = state_.get();
    const std::lock_guard lock{known.mutex};
    std::vector<SnapshotRoot> all = list_snapshots(*session_->pool().state());
    known.roots.clear();
    for (const SnapshotRoot& root : all) known.roots.emplace(root.info.id, root);
    return all;
  }

  SnapshotRoot root(std::string_view wanted) {
    if (auto known = state(wanted)) return std::move(*known);
    return resolve(look(), wanted);
  }

  /// Failures are remembered for the length of an operation, and browsing has no end. So before
  /// `read` is given up, it is tried afresh: a device may have come back.
  template <class Read>
  auto persist(const SnapshotRoot& snapshot, Read read) {
    for (bool afresh = false;; afresh = true) {
      try {
        return read();
      } catch (const Unrecoverable&) {
        if (afresh) {
          require_kept(snapshot);
          throw;
        }
      }
      chunks().begin();
    }
  }

  Located find(const SnapshotRoot& snapshot, std::string_view path) {
    return persist(snapshot, [&] { return shown(snapshot, locate(chunks(), snapshot, path)); });
  }

 private:
  struct Seen {
    std::mutex mutex;
    std::map<std::string, SnapshotRoot, std::less<>> roots;
  };

  std::optional<SnapshotRoot> state(std::string_view id) {
    Seen& known = state_.get();
    const std::lock_guard lock{known.mutex};
    const auto found = known.roots.find(id);
    return found == known.roots.end() ? std::nullopt : std::optional{found->second};
  }

  /// With devices missing, a record may be out of sight and not gone.
  void require_kept(const SnapshotRoot& snapshot) const {
    const auto survey = session_->pool().state();
    for (const Member& member : survey->members) {
      if (!member.device) return;
    }
    for (const Root* root : survey->catalog.live_roots()) {
      if (root->id == snapshot.id) return;
    }
    throw NotFound{snapshot.describe() + " has been forgotten, and gc has freed its data"};
  }

  std::shared_ptr<Session> session_;
  PerProcess<Seen> state_;
  PerProcess<RandomAccess> access_;
};

struct OpenFile {
  std::shared_ptr<Browsing> browsing;
  SnapshotRoot snapshot;
  Extent content;
  PerProcess<Readahead> streaks;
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
  file_->browsing->persist(file_->snapshot, [&] {
    file_->browsing->access().read(file_->content, file_->streaks.get(), offset, out);
  });
  return out.size();
}

SHARDWELL_INLINE Stretch FileReader::stretch_at(std::uint64_t offset,
                                                std::uint64_t most_bytes) const {
  return file_->browsing->persist(file_->snapshot, [&] {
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

SHARDWELL_INLINE std::vector<Snapshot> Browser::snapshots() const {
  return detail::infos(browsing_->look());
}

SHARDWELL_INLINE Entry Browser::entry(std::string_view snapshot, std::string_view path) const {
  const detail::Located found = browsing_->find(browsing_->root(snapshot), path);
  return found.entry.at(found.path);
}

SHARDWELL_INLINE Cursor<Entry> Browser::list(std::string_view snapshot,
                                             std::string_view path) const {
  const detail::SnapshotRoot root = browsing_->root(snapshot);
  const detail::Located found = browsing_->find(root, path);
  auto cursor =
      browsing_->persist(root, [&] { return detail::TreeCursor{browsing_->chunks(), found}; });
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
