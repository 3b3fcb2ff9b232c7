#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/entry.hpp"
#include "shardwell/archive/retention.hpp"
#include "shardwell/archive/snapshot.hpp"
#include "shardwell/core/detail/separate.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/store/options.hpp"
#include "shardwell/store/reports.hpp"
#include "shardwell/store/status.hpp"

namespace shardwell {

class Store;

namespace detail {
class Session;
inline const std::shared_ptr<Session>& session_of(const Store& store) noexcept;
}  // namespace detail

/// A deduplicated, erasure-coded archive. Copies of a Store are the same open store. Any number of
/// threads and processes may use one at once, with no locks between them. The child of a fork may
/// go on using it; what the parent has put and not flushed stays the parent's.
///
/// Wherever a snapshot is asked for, give its id, the start of that, its name, or "latest". A
/// Progress may be null; cancelling one stops the operation and loses nothing.
class Store {
 public:
  /// Makes a store at `path`, which is absent or empty.
  static Store create(const std::string& path, const StoreLayout& layout = {},
                      const StoreOptions& options = {});

  /// Throws PasswordError if the store is encrypted and `options` give no password of it.
  static Store open(const std::string& path, const StoreOptions& options = {});

  /// Makes `path` a way into the store that `devices` belong to. Give any of them, in any order.
  static Store attach(const std::string& path, const std::vector<std::string>& devices,
                      const StoreOptions& options = {});

  [[nodiscard]] bool encrypted() const;

  /// Whether it is encrypted and was opened without a password.
  [[nodiscard]] bool locked() const;

  /// Keeps `data` and returns its name, which is its SHA-256 in hexadecimal. It is durable only
  /// after `flush`, and is kept until each put of it has had its `release`.
  std::string put(Block data, Progress* progress = nullptr);

  /// Makes every put so far durable, or throws. That is also done when the program exits, or the
  /// last copy of the Store and all that was opened from it are destroyed. A failure then goes to
  /// standard error.
  void flush();

  [[nodiscard]] Buffer get(std::string_view name, Progress* progress = nullptr) const;

  void release(std::string_view name);

  /// Takes a snapshot of folders and files, or of the content of one block device or pipe. It is
  /// durable on return. What cannot be read is left out and named in the report's problems.
  BackupReport backup(const std::vector<std::string>& paths, const BackupOptions& options = {},
                      Progress* progress = nullptr);

  /// Takes a snapshot of a stream, as one file.
  BackupReport backup_stream(const StreamReader& read, const BackupOptions& options = {},
                             Progress* progress = nullptr);

  /// Takes a snapshot of a command's standard output, unless the command fails.
  BackupReport backup_command(const std::vector<std::string>& command,
                              const BackupOptions& options = {}, Progress* progress = nullptr);

  /// What `backup` would read. Nothing is read or stored.
  [[nodiscard]] BackupPreview preview_backup(const std::vector<std::string>& paths,
                                             const BackupOptions& options = {},
                                             Progress* progress = nullptr) const;

  /// Makes `target` what the snapshot's path was. Each file appears whole and verified, or not at
  /// all. If some cannot be had, the others are restored and then Unrecoverable names the rest.
  /// What was restored is durable on return, and a file that is replaced is never left as neither.
  RestoreReport restore(std::string_view snapshot, const std::string& target,
                        const RestoreOptions& options = {}, Progress* progress = nullptr) const;

  /// Oldest first.
  [[nodiscard]] std::vector<Snapshot> snapshots() const;
  [[nodiscard]] Snapshot snapshot(std::string_view snapshot) const;

  /// What is in the folder at `path`, or that entry itself if it is no folder.
  [[nodiscard]] Cursor<Entry> list(std::string_view snapshot, std::string_view path = "",
                                   bool recursive = false) const;

  /// Gives `sink` the content of one file, in order and on this thread.
  void read(std::string_view snapshot, std::string_view path,
            const std::function<void(Block)>& sink, Progress* progress = nullptr) const;

  [[nodiscard]] Cursor<Change> diff(std::string_view before, std::string_view after) const;

  /// The entries that match a gitignore-style pattern, in the given snapshots or else in all.
  [[nodiscard]] Cursor<Match> find(const std::string& pattern,
                                   const std::vector<std::string>& snapshots = {}) const;

  /// Forgets all of these snapshots or, if one is unknown or ambiguous, none. `gc` then frees their
  /// space. To forget by rules, pass the ids that `apply_retention` does not keep. If one has
  /// `holds`, no older snapshot is held in its place.
  std::vector<Snapshot> forget(const std::vector<std::string>& snapshots, bool dry_run = false);

  /// Says that no more backups are due in the series of this snapshot, so that `check_status` does
  /// not miss them. The next backup of the series undoes that. Returns its latest snapshot.
  Snapshot end_series(std::string_view snapshot);

  /// Copies the given snapshots, or else everything: snapshots, puts, private files, and volumes
  /// with their versions. Only the chunks that `destination` lacks are moved. It refuses to copy
  /// from an encrypted store to one that is not, unless the options say so.
  ///
  /// It copies all that it can, and then throws Unrecoverable to name what is damaged, or Conflict
  /// to name the volumes that have other changes in `destination`. Those stay as they are.
  CopyReport copy_to(Store& destination, const std::vector<std::string>& snapshots,
                     const CopyOptions& options, Progress* progress = nullptr) const;
  CopyReport copy_to(Store& destination, const std::vector<std::string>& snapshots = {},
                     Progress* progress = nullptr) const;

  /// Drops the versions of volumes that have left their windows, and frees what nothing needs any
  /// more. It may run beside backups, and needs every device.
  GcReport gc(const GcOptions& options = {}, Progress* progress = nullptr);

  /// Reads and checks everything, or what the options say. Without its password, an encrypted
  /// store is checked and repaired too, but for its chunks and trees.
  ScrubReport scrub(const ScrubOptions& options = {}, Progress* progress = nullptr);

  [[nodiscard]] Status status() const;

  /// A sentence for each device that is missing, or in which reads have met damage, and one if an
  /// encrypted store's catalog is older than this STORE has seen. Show these to
  /// the user after reading: the data was right, but its protection is not what it should be.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  friend const std::shared_ptr<detail::Session>& detail::session_of(const Store& store) noexcept;

  explicit Store(std::shared_ptr<detail::Session> session);

  std::shared_ptr<detail::Session> session_;
};

/// For what is built on a store in headers of its own, which only its users should have to compile.
inline const std::shared_ptr<detail::Session>& detail::session_of(const Store& store) noexcept {
  return store.session_;
}

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/store.hpp"
#endif
