#pragma once

// Store, the main class of the archive. devices.hpp, keys.hpp and recode.hpp have the functions
// that administer one.

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/entry.hpp"
#include "shardwell/archive/retention.hpp"
#include "shardwell/archive/snapshot.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/dedup/content_store.hpp"
#include "shardwell/store/options.hpp"
#include "shardwell/store/reports.hpp"
#include "shardwell/store/status.hpp"

namespace shardwell {

class Store;

namespace detail {
class Session;
inline const std::shared_ptr<Session>& session_of(const Store& store) noexcept;
}  // namespace detail

/// A deduplicated, erasure-coded archive of snapshots and of plain content. ContentStore has
/// the methods for the latter.
///
/// The data is on the store's devices. The `path` that opens it is the STORE folder, which holds
/// the list of devices, caches, and a record of the damage that was met. `attach` can make it
/// again.
///
/// A Store is a handle: its copies share one open store. Any number of threads and processes may
/// use a store at once, without locking. The child of a fork may go on using the handle, but does
/// not inherit its parent's unflushed puts.
///
/// Wherever a method takes a snapshot, give its id, the first four or more digits of that, its
/// name, or "latest". A name that several snapshots share means the latest of them. The method
/// throws NotFound if no snapshot matches, and InvalidArgument if the digits match several. To take
/// the latest of one machine, say, pass the id that `snapshot` returns for a SnapshotFilter.
///
/// A `progress` may be null. If it is cancelled, the operation throws Cancelled and no stored data
/// is lost. Any method may throw IoError if the system refuses a read or a write, and Unrecoverable
/// if too few good shards are left. In a locked store, methods that need the content throw
/// PasswordError.
class Store : public ContentStore {
 public:
  /// Creates a store with its STORE folder at `path`, which must be absent or empty, and opens it.
  /// Every argument is checked before anything is written. If it is interrupted, call it again.
  static Store create(const std::string& path, const StoreLayout& layout = {},
                      const StoreOptions& options = {});

  /// Opens the store whose STORE folder is `path`. Some devices may be missing. Throws NotFound if
  /// `path` is not a store, and PasswordError if the store is encrypted and `options` give a wrong
  /// password, or none without `allow_locked`.
  static Store open(const std::string& path, const StoreOptions& options = {});

  /// Makes `path` a STORE folder for the existing store that `devices` belong to, and opens it. Use
  /// it on another machine, or after the STORE folder was lost. Give any of the devices, in any
  /// order; nothing is written to them. Throws NotFound if none is a device of a store.
  static Store attach(const std::string& path, const std::vector<std::string>& devices,
                      const StoreOptions& options = {});

  /// Whether the store was created with encryption.
  [[nodiscard]] bool encrypted() const;

  /// Whether the store is encrypted and was opened without a password.
  [[nodiscard]] bool locked() const;

  /// Takes a snapshot of folders and files or, if the only path is a block device or a pipe, of its
  /// content. The snapshot is durable on return. Whatever cannot be read is left out, and is named
  /// in the report's `problems`.
  BackupReport backup(const std::vector<std::string>& paths, const BackupOptions& options = {},
                      Progress* progress = nullptr);

  /// Takes a snapshot that holds one file, whose content comes from `read`. If `read` throws, no
  /// snapshot is made.
  BackupReport backup_stream(const StreamReader& read, const BackupOptions& options = {},
                             Progress* progress = nullptr);

  /// Runs `command`, which is a program and its arguments, and takes a snapshot of its standard
  /// output. If the command fails, this throws and no snapshot is made.
  BackupReport backup_command(const std::vector<std::string>& command,
                              const BackupOptions& options = {}, Progress* progress = nullptr);

  /// Reports which files `backup` would read. It reads no file's content and stores nothing.
  [[nodiscard]] BackupPreview preview_backup(const std::vector<std::string>& paths,
                                             const BackupOptions& options = {},
                                             Progress* progress = nullptr) const;

  /// Restores a snapshot, or the parts that `options` name, so that `target` becomes what was
  /// backed up. Each file appears whole and verified, or not at all, and a file that is replaced
  /// always has either its old or its new content. What was restored is durable on return.
  ///
  /// If some files are lost, it restores the others and then throws Unrecoverable, which names the
  /// lost ones.
  RestoreReport restore(std::string_view snapshot, const std::string& target,
                        const RestoreOptions& options = {}, Progress* progress = nullptr) const;

  /// Returns every snapshot that matches `only`, oldest first, with its `sources` and `holds`.
  [[nodiscard]] std::vector<Snapshot> snapshots(const SnapshotFilter& only = {}) const;
  /// Returns one of the snapshots that match `only`, without its `sources` and `holds`.
  [[nodiscard]] Snapshot snapshot(std::string_view snapshot, const SnapshotFilter& only = {}) const;

  /// Lists the folder at `path` in a snapshot and, if `recursive`, everything below it. If `path`
  /// is not a folder, it gives that one entry. `path` is relative to the top of the snapshot, or is
  /// the absolute path that the entry had. Throws NotFound if there is nothing at `path`.
  [[nodiscard]] Cursor<Entry> list(std::string_view snapshot, std::string_view path = "",
                                   bool recursive = false) const;

  /// Passes the verified content of one file to `sink`, in order and on the calling thread. Each
  /// block is valid only during its call. `path` is as for `list`. Throws InvalidArgument if it is
  /// not a regular file.
  void read(std::string_view snapshot, std::string_view path,
            const std::function<void(Block)>& sink, Progress* progress = nullptr) const;

  /// Lists the entries that differ between the snapshots `before` and `after`, at `path` and below
  /// it. `path` is as for `list`. Throws NotFound if neither has anything there.
  [[nodiscard]] Cursor<Change> diff(std::string_view before, std::string_view after,
                                    std::string_view path = "") const;

  /// Lists the entries that match a gitignore-style pattern, in the given snapshots or, if none is
  /// given, in all.
  [[nodiscard]] Cursor<Match> find(const std::string& pattern,
                                   const std::vector<std::string>& snapshots = {},
                                   const FindOptions& options = {}) const;

  /// Forgets these snapshots and returns them; `gc` then frees their space. If one is unknown or
  /// ambiguous, it throws and forgets none. Here a name that several snapshots share is ambiguous.
  /// A dry run only returns them.
  ///
  /// To forget by rules, pass the ids that `apply_retention` does not keep. Forgetting a snapshot
  /// that has `holds` accepts that loss, so no older snapshot is held in its place.
  std::vector<Snapshot> forget(const std::vector<std::string>& snapshots, bool dry_run = false,
                               const SnapshotFilter& only = {});

  /// Records that no more backups are due in the series of this snapshot, so that `check_status`
  /// does not report them as overdue. The next backup of the series undoes that. Returns the
  /// series' latest snapshot.
  Snapshot end_series(std::string_view snapshot);

  /// Copies the given snapshots or, if none is given, everything: snapshots, puts, private files,
  /// and volumes with their versions. Only the chunks that `destination` lacks are transferred.
  /// Throws InvalidArgument for a copy from an encrypted store to a plain one, unless
  /// `options.decrypt` is set.
  ///
  /// It copies all that it can. It then throws Unrecoverable to name what is damaged, or Conflict
  /// to name the volumes that have other changes in `destination`, which are left as they are.
  CopyReport copy_to(Store& destination, const std::vector<std::string>& snapshots,
                     const CopyOptions& options, Progress* progress = nullptr) const;
  /// The same, with the default options.
  CopyReport copy_to(Store& destination, const std::vector<std::string>& snapshots = {},
                     Progress* progress = nullptr) const;

  /// Drops the expired versions of volumes, and frees the space that nothing needs any more. It may
  /// run beside backups and readers, and finishes what `rewrite` began. It throws if a device is
  /// missing, or if a live root or a catalog record is unreadable, since it could then free data
  /// that is still needed.
  GcReport gc(const GcOptions& options = {}, Progress* progress = nullptr);

  /// Reads and checks the whole store, or as much as `options` say, and repairs it if they ask for
  /// that. Damage is returned in the report. In a locked store it checks and repairs the shards and
  /// the catalog, but cannot check chunks and trees.
  ScrubReport scrub(const ScrubOptions& options = {}, Progress* progress = nullptr);

  /// Returns the store's size and known health, without scrubbing. Pass the result to
  /// `check_status` to learn what needs attention. It works in a locked store: see Status::locked.
  [[nodiscard]] Status status() const;

  /// Returns a sentence for each device that is missing or in which reads have met damage, and for
  /// each sign that an encrypted store was rolled back. Show these to the user after reading: the
  /// data was right, but it is less protected than it should be.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  friend const std::shared_ptr<detail::Session>& detail::session_of(const Store& store) noexcept;

  explicit Store(std::shared_ptr<detail::Session> session);

  std::shared_ptr<detail::Session> session_;
};

/// Gives the store's internals to the functions that are declared in other headers.
inline const std::shared_ptr<detail::Session>& detail::session_of(const Store& store) noexcept {
  return store.session_;
}

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/store.hpp"
#endif
