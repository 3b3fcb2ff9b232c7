#pragma once

// Looking up paths in snapshots, and reading any part of a file.

#include <cstddef>
#include <cstdint>
#include <memory>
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
  /// The size of the file, with its holes.
  [[nodiscard]] std::uint64_t size_bytes() const noexcept;

  /// Fills `out` with verified bytes from `offset`, and returns how many: fewer than asked only at
  /// the end of the file. Sequential reads start a readahead.
  ///
  /// Throws Unrecoverable if the range needs a chunk that is lost, or NotFound if the chunk is gone
  /// because the snapshot has been forgotten.
  [[nodiscard]] std::size_t read(std::uint64_t offset, MutableBlock out) const;

  /// The longest stretch of at most `most_bytes` that starts at `offset`. It is empty if `offset`
  /// is at or past the end of the file. No file data is read.
  [[nodiscard]] Stretch stretch_at(std::uint64_t offset,
                                   std::uint64_t most_bytes = UINT64_MAX) const;

 private:
  friend class Browser;

  explicit FileReader(std::shared_ptr<detail::OpenFile> file);

  std::shared_ptr<detail::OpenFile> file_;
};

/// Fast repeated lookups in a store's snapshots, such as a mounted file system needs. Thread-safe,
/// and may outlive its Store.
///
/// Every method of Store starts by reading the state of all the devices. A Browser skips that when
/// a snapshot is given by its full id and has been seen before. Snapshots and paths are named as
/// for Store, and symlinks are not followed.
class Browser {
 public:
  /// `cache_bytes` bounds the memory for readahead, for all of this Browser's files together.
  explicit Browser(const Store& store, std::size_t cache_bytes = std::size_t{32} << 20U);

  /// Reads the state of the devices again, and returns the snapshots that match `only`, oldest
  /// first.
  [[nodiscard]] std::vector<Snapshot> snapshots(const SnapshotFilter& only = {}) const;

  /// The entry at `path`. Throws NotFound if there is none.
  [[nodiscard]] Entry entry(std::string_view snapshot, std::string_view path = "") const;

  /// Lists the folder at `path` in order of name, without descending into subfolders. If `path` is
  /// not a folder, gives that one entry. Throws NotFound if there is none.
  [[nodiscard]] Cursor<Entry> list(std::string_view snapshot, std::string_view path = "") const;

  /// Opens the file at `path`. Throws NotFound if there is none, and InvalidArgument if it is not a
  /// regular file.
  [[nodiscard]] FileReader open(std::string_view snapshot, std::string_view path = "") const;

 private:
  std::shared_ptr<detail::Browsing> browsing_;
};

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/browser.hpp"
#endif
