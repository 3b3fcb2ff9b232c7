#pragma once

// Looking up paths in snapshots, and reading any part of a file.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "shardwell/archive/store.hpp"

namespace shardwell {

namespace detail {
class Browsing;
struct OpenFile;
}  // namespace detail

/// A range of a file that is all data, or all hole: zeros that are not stored.
struct Stretch {
  std::uint64_t size_bytes = 0;
  bool is_hole = false;
};

/// One file of a snapshot. Any number of threads may read it at once, and copies are the same open
/// file. It may outlive its Browser and its Store, and goes on working when gc moves its chunks.
class FileReader {
 public:
  [[nodiscard]] std::uint64_t size_bytes() const noexcept;

  /// Fills `out` from `offset` with verified bytes, and returns how many: fewer only at the end of
  /// the file. Reads that follow one another start a read-ahead. Throws Unrecoverable if this range
  /// needs a chunk that is lost, or NotFound if that is because the snapshot has been forgotten.
  [[nodiscard]] std::size_t read(std::uint64_t offset, MutableBlock out) const;

  /// The longest stretch of at most `most_bytes` that starts at `offset`; empty from the end of the
  /// file on. It reads no file data.
  [[nodiscard]] Stretch stretch_at(std::uint64_t offset,
                                   std::uint64_t most_bytes = UINT64_MAX) const;

 private:
  friend class Browser;

  explicit FileReader(std::shared_ptr<detail::OpenFile> file);

  std::shared_ptr<detail::OpenFile> file_;
};

/// Answers many small questions about a store's snapshots, as a file system must. Thread-safe.
///
/// Every method of Store starts with a look at all the devices. Here, a snapshot that is given by
/// its whole id and has been seen before needs none. Paths are as for Store, and links are not
/// followed.
class Browser {
 public:
  /// `cache_bytes` bounds what is read ahead, for all of this Browser's files together.
  explicit Browser(const Store& store, std::size_t cache_bytes = std::size_t{32} << 20U);

  /// Looks at the devices. Oldest first.
  [[nodiscard]] std::vector<Snapshot> snapshots() const;

  /// The entry at `path`. Throws NotFound if there is none.
  [[nodiscard]] Entry entry(std::string_view snapshot, std::string_view path = "") const;

  /// What is in the folder at `path`, or that entry itself if it is no folder.
  [[nodiscard]] Cursor<Entry> list(std::string_view snapshot, std::string_view path = "") const;

  /// Throws InvalidArgument unless `path` is a regular file.
  [[nodiscard]] FileReader open(std::string_view snapshot, std::string_view path = "") const;

 private:
  std::shared_ptr<detail::Browsing> browsing_;
};

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/browser.hpp"
#endif
