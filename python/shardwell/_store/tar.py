"""Tar streams as the way into and out of a store."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from shardwell._arguments import Path, ProgressCallback, as_bytes, as_bytes_list
from shardwell._core import tar as native
from shardwell._store.backups import stream_reader
from shardwell._store.open_store import OpenStore
from shardwell._store.options import BackupOptions, SnapshotRef, backup_options, encode_snapshot
from shardwell._streams import write_all

if TYPE_CHECKING:
    from _typeshed import SupportsRead, SupportsWrite
    from typing_extensions import Unpack

    from shardwell._store.results.backups import BackupReport
    from shardwell._store.results.copies import RestoreReport


def _tar_options(paths: Path | Iterable[Path], relative_to: Path | None) -> native.TarOptions:
    base = as_bytes("" if relative_to is None else relative_to, "relative_to")
    return native.TarOptions(as_bytes_list(paths, "a path"), base)


class TarStreams(OpenStore):
    """The methods of `Store` for tar streams. They need the system's libarchive."""

    def backup_tar(
        self,
        source: SupportsRead[bytes] | Path,
        *,
        paths: Path | Iterable[Path] = (),
        relative_to: Path | None = None,
        progress: ProgressCallback | None = None,
        **options: Unpack[BackupOptions],
    ) -> BackupReport:
        """Take a snapshot of the tree in a tar: a binary file object, or a path.

        It may be compressed with gzip, bzip2, xz, zstd or lz4.

        `paths` says what the stream is a backup of. The snapshot then has the name, the paths and
        the shape that `backup(paths)` would give it, and so joins that series. `relative_to` is the
        folder from which the members' names start. By default it is the highest one from which
        they all fit `paths`. See `backup` for `options`.

        Raises `FormatError`, and makes no snapshot, if the stream is damaged, is cut short, has no
        members, or has one that leads out of its top.
        """
        settings = _tar_options(paths, relative_to), backup_options(options)
        if isinstance(source, str | bytes | os.PathLike):
            path = as_bytes(source, "the tar file's path")
            return native.backup_tar_file(self._native, path, *settings, progress)
        return native.backup_tar(self._native, stream_reader(source, progress), *settings)

    def backup_tar_command(
        self,
        command: Iterable[Path],
        *,
        paths: Path | Iterable[Path] = (),
        relative_to: Path | None = None,
        progress: ProgressCallback | None = None,
        **options: Unpack[BackupOptions],
    ) -> BackupReport:
        """Like `backup_tar`, for a command's standard output. If it fails, no snapshot is made."""
        arguments = as_bytes_list(command, "an argument")
        settings = _tar_options(paths, relative_to), backup_options(options)
        return native.backup_tar_command(self._native, arguments, *settings, progress)

    def write_tar(
        self,
        out: SupportsWrite[bytes],
        snapshot: SnapshotRef,
        path: Path = "",
        *,
        progress: ProgressCallback | None = None,
    ) -> RestoreReport:
        """Write a snapshot, or what is at `path` in it, to a binary file object as a pax tar.

        A folder is the member "./", and the other names start from it. Anything else is one member
        with its own name. Tar cannot hold sockets, so they are named in `.problems`.
        """
        where = encode_snapshot(snapshot), as_bytes(path, "the path")
        return native.write_tar(self._native, *where, functools.partial(write_all, out), progress)
