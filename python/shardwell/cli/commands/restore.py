"""The `restore` command."""

import os
import stat
import time

import click

from shardwell import Store
from shardwell.cli._filter_options import filtered_snapshot
from shardwell.cli._formatting import counted, warn_of_problems
from shardwell.cli._open_files import raise_open_file_limit
from shardwell.cli._output import Exit, human_bytes, print_result, printable, progress_bar
from shardwell.cli._store_command import store_command


@click.command()
@store_command
@click.argument("snapshot")
@click.argument("target")
@click.option(
    "--path",
    "paths",
    multiple=True,
    metavar="SUB",
    help="Restore only this file or folder. With several, each goes to its place below TARGET.",
)
@click.option(
    "--overwrite", is_flag=True, help="Replace what is in the way. Other files are left alone."
)
@filtered_snapshot
def restore(
    store: Store, snapshot: str, target: str, paths: tuple[str, ...], overwrite: bool
) -> Exit:
    """Restore a snapshot to TARGET.

    SNAPSHOT is an id or a prefix, a name, or "latest". TARGET is absent or an empty folder; a file
    goes into one that ends in a slash. Every byte is verified, and a file that cannot be read whole
    is named and left out.

    \b
    Example:
      shardwell restore ~/store latest ~/recovered --path photos/2025
    """
    if target == "-":
        raise click.UsageError("to write a file to standard output, use: shardwell cat")
    if os.path.exists(target) and stat.S_ISBLK(os.stat(target).st_mode):
        raise click.UsageError("to write an image to a block device, use: shardwell deploy")
    raise_open_file_limit()  # Each thread holds open every folder on the way to its file.
    started = time.monotonic()
    with progress_bar("Restoring") as bar:
        report = store.restore(
            snapshot, target, path=paths or "", overwrite=overwrite, progress=bar
        )
    text = (
        f"Restored {counted(report.files, 'file')}, {human_bytes(report.size_bytes)}, from snapshot"
        f" {report.snapshot[:8]} to {printable(target)} in {time.monotonic() - started:.1f} s."
    )
    print_result(report, text)
    return warn_of_problems(report.problems)
