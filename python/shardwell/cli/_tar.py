"""The options and the work of `backup --tar` and `cat --tar`."""

import functools
import io
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import click

from shardwell import BackupReport, Store
from shardwell.cli._entries import print_content_as_json
from shardwell.cli._formatting import warn_of_problems
from shardwell.cli._output import Exit, wants_json

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class TarBackups:
    """Has the three methods by which a `Store` takes a backup, but reads each source as a tar."""

    store: Store
    origin: dict[str, Any]

    def backup(self, paths: tuple[str, ...], **options: Any) -> BackupReport:
        if len(paths) != 1:
            raise click.UsageError("--tar takes one tar file, or - for standard input")
        return self.store.backup_tar(paths[0], **self.origin, **options)

    def backup_stream(self, stream: io.FileIO, **options: Any) -> BackupReport:
        return self.store.backup_tar(stream, **self.origin, **options)

    def backup_command(self, command: tuple[str, ...], **options: Any) -> BackupReport:
        return self.store.backup_tar_command(command, **self.origin, **options)


def tar_options(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Give `backup` the options of --tar. It gets `tar`: a `TarBackups`, or None without --tar."""

    @click.option("--tar", is_flag=True, help="PATH is a tar stream: store the tree in it.")
    @click.option(
        "--as",
        "as_paths",
        multiple=True,
        metavar="PATH",
        help="With --tar, a path that it is a backup of. It joins the series of those paths.",
    )
    @click.option(
        "--relative-to",
        metavar="FOLDER",
        help="With --as, where the names in the tar start.  [default: found from the names]",
    )
    @functools.wraps(function)
    def run(
        store: Store, tar: bool, as_paths: tuple[str, ...], relative_to: str | None, **more: Any
    ) -> _Result:
        if not tar and (as_paths or relative_to is not None):
            raise click.UsageError("--as and --relative-to need --tar")
        if tar and (more["image"] or more["dry_run"]):
            raise click.UsageError("--tar cannot be used with --image, and has no dry run")
        if tar and (more["files_from"] or more["files_from_raw"]):
            raise click.UsageError("--tar takes no list of paths. Name each with --as")
        origin = {"paths": as_paths, "relative_to": relative_to}
        return function(store, tar=TarBackups(store, origin) if tar else None, **more)

    return run


def print_tar(store: Store, snapshot: str, path: str) -> Exit:
    """Print `path` of a snapshot as a tar stream, and warn of what that cannot hold."""
    if wants_json():
        stream = io.BytesIO()
        report = store.write_tar(stream, snapshot, path)
        print_content_as_json(stream.getvalue())
    elif sys.stdout.isatty():
        raise click.UsageError("a tar stream is not for a terminal. Send it to a file or a pipe")
    else:
        report = store.write_tar(sys.stdout.buffer, snapshot, path)
        sys.stdout.buffer.flush()
    return warn_of_problems(report.problems)
