#pragma once

// Tar streams as the way into and out of a store.
//
// libarchive reads and writes the format. It is loaded when one of these functions is first called,
// so a program does not link it. They throw Error if the system lacks it.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/store.hpp"

namespace shardwell {

/// Where the files in a tar stream came from.
struct TarOptions {
  /// The paths that the stream is a backup of. They need not exist. The snapshot gets the name, the
  /// paths and the top that `Store::backup` would give for them, and so joins that series. With
  /// none, the top of the snapshot is the top of the stream.
  std::vector<std::string> paths{};
  /// The folder from which the members' names start. It is at or above the folder that holds all of
  /// `paths`. By default it is the highest one from which every member is in `paths` or on the way
  /// to one, or the lowest if the stream has the member ".".
  std::string relative_to{};
};

/// Takes a snapshot of the tree in a ustar, pax or GNU tar stream, which may be compressed with
/// gzip, bzip2, xz, zstd or lz4.
///
/// Members may come in any order, and the last of one name counts. A folder that has no member gets
/// the mode 0755, the current user and the snapshot's time. `options.exclude` applies as it does to
/// files. The members' metadata is held in memory until the stream ends.
///
/// Throws FormatError if the stream is damaged, is cut short anywhere, has no members, has one that
/// leads out of its top, or is an incremental dump that leaves files out. Throws
/// InvalidArgument if a member does not fit `tar`. No snapshot is made then, nor if `read` throws.
BackupReport backup_tar(Store& store, const StreamReader& read, const TarOptions& tar = {},
                        const BackupOptions& options = {}, Progress* progress = nullptr);

/// Like `backup_tar`, for the file or pipe at `path`.
BackupReport backup_tar_file(Store& store, const std::string& path, const TarOptions& tar = {},
                             const BackupOptions& options = {}, Progress* progress = nullptr);

/// Like `backup_tar`, for the standard output of `command`, which is a program and its arguments.
/// If the command fails, this throws and no snapshot is made, even if its output was whole.
BackupReport backup_tar_command(Store& store, const std::vector<std::string>& command,
                                const TarOptions& tar = {}, const BackupOptions& options = {},
                                Progress* progress = nullptr);

/// Passes a snapshot, or what is at `path` in it, to `sink` as a pax tar stream. The sink is called
/// on this thread, and each block is valid only during its call.
///
/// A folder is the member "./", and the other names start from it. Anything else is one member with
/// its own name. Tar cannot hold sockets, so they are named in the report's `problems`. If this
/// throws, as it does with Unrecoverable for lost data, the stream is left without its end marker.
RestoreReport write_tar(const Store& store, std::string_view snapshot, std::string_view path,
                        const std::function<void(Block)>& sink, Progress* progress = nullptr);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/tar.hpp"
#endif
