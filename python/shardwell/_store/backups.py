"""Taking snapshots of files, streams and commands, and restoring them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from shardwell._arguments import Path, ProgressCallback, as_bytes, as_bytes_list
from shardwell._errors import InvalidArgument
from shardwell._store.images import open_partition
from shardwell._store.open_store import OpenStore
from shardwell._store.options import BackupOptions, SnapshotRef, backup_options, encode_snapshot

if TYPE_CHECKING:
    from _typeshed import SupportsRead
    from typing_extensions import Unpack

    from shardwell._store.results.backups import BackupPreview, BackupReport
    from shardwell._store.results.copies import RestoreReport


def stream_reader(
    stream: SupportsRead[bytes], progress: ProgressCallback | None
) -> Callable[[int], bytes]:
    """Return the function through which the engine reads a binary file object."""
    if not hasattr(stream, "read"):
        raise InvalidArgument(f"the stream must be a binary file, not {type(stream).__name__}")
    done = 0

    def read(size: int) -> bytes:
        nonlocal done
        while (piece := stream.read(size)) is None:  # A non-blocking stream has nothing yet.
            time.sleep(0.01)
        done += len(piece)
        if progress:
            progress(done, 0)
        return piece

    return read


class Backups(OpenStore):
    """The methods of `Store` that take snapshots and restore them."""

    def backup(
        self,
        paths: Path | Iterable[Path],
        *,
        progress: ProgressCallback | None = None,
        **options: Unpack[BackupOptions],
    ) -> BackupReport:
        """Take a snapshot of folders and files, or of the content of one block device or pipe.

        It is durable on return. What cannot be read is left out and named in `.problems`.

        - `name`: by default the last part of the path. A shared name means its newest snapshot.
        - `host`: the machine that the snapshot is said to be of, by default this one.
        - `tags`: a mapping of strings, kept with the snapshot.
        - `exclude`: lines of a gitignore file that would sit in each of the paths. A pattern may
          also be a full path, starting from the working folder, the root, `~` or `$NAME`.
        - `exclude_if_present`: leave out what is in each folder that has an entry of one of these
          names, but for that entry. "NAME:TEXT" asks for a file that starts with TEXT.
        - `exclude_caches`: the same for the folders that a valid CACHEDIR.TAG marks.
        - `exclude_larger_than_bytes`: leave out the larger files, but for those among `paths`.
        - `keep_as_links`: the symlinks among `paths` that are not to be followed.
        - `is_list`: `paths` come from a list that may change. Retention then thins its backups
          together, provided that the paths which have left it are deleted.
        - `one_file_system`: leave out what is mounted inside the paths.
        - `compare_by_value`: read every file and compare each duplicate chunk with the stored
          one. A lost chunk is stored again, which heals older snapshots too.
        - `allow_unprotected`: go on even if new data would not survive one more lost device.
        - `time`: the snapshot's time, by default now.
        """
        return self._native.backup(
            as_bytes_list(paths, "a path"), backup_options(options), progress
        )

    def backup_stream(
        self,
        stream: SupportsRead[bytes],
        *,
        progress: ProgressCallback | None = None,
        **options: Unpack[BackupOptions],
    ) -> BackupReport:
        """Take a snapshot, as one file, of what a binary file object yields.

        See `backup` for `options`.
        """
        return self._native.backup_stream(stream_reader(stream, progress), backup_options(options))

    def backup_command(
        self,
        command: Iterable[Path],
        *,
        progress: ProgressCallback | None = None,
        **options: Unpack[BackupOptions],
    ) -> BackupReport:
        """Take a snapshot of a command's standard output. If the command fails, none is made."""
        arguments = as_bytes_list(command, "an argument")
        return self._native.backup_command(arguments, backup_options(options), progress)

    def preview_backup(
        self,
        paths: Path | Iterable[Path],
        *,
        progress: ProgressCallback | None = None,
        **options: Unpack[BackupOptions],
    ) -> BackupPreview:
        """Report what `backup` would read, without reading or storing any file's data."""
        return self._native.preview_backup(
            as_bytes_list(paths, "a path"), backup_options(options), progress
        )

    def restore(
        self,
        snapshot: SnapshotRef,
        target: Path,
        *,
        path: Path | Iterable[Path] = "",
        overwrite: bool = False,
        delete: bool = False,
        dry_run: bool = False,
        partition: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> RestoreReport:
        """Restore a snapshot, or `path` inside it, as `target`. The result is durable on return.

        With several paths, each is restored at its own place below `target`. If `target` ends in a
        slash, a single file is restored inside it. The target must be absent or an empty folder,
        unless `overwrite` allows existing files to be replaced. A file that already has the right
        content then gets only its metadata, so an interrupted restore resumes.

        - `delete`: also deletes what the snapshot lacks from the folders that are restored. That is
          done last, and not at all after a failure. The report names what it `spared`.
        - `dry_run`: changes nothing, and lists in the report's `actions` what would be done.
        - `partition`: restores from that file system of an image. See `partitions`.

        Each file appears complete and verified, or not at all. If some files cannot be read, the
        others are restored and then `Unrecoverable` is raised, naming those that were not.
        """
        where, paths = as_bytes(target, "the target"), as_bytes_list(path, "the path")
        if not paths:
            raise InvalidArgument("the list of paths to restore is empty")
        job = where, paths, bool(overwrite), bool(delete), bool(dry_run), progress
        if partition is not None:
            return open_partition(self._native, snapshot, partition).restore(*job)
        return self._native.restore(encode_snapshot(snapshot), *job)
