"""The `restore` command."""

import os
import stat
import time

import click

from shardwell import RestoreAction, RestoreReport, Store
from shardwell.cli._filter_options import filtered_snapshot
from shardwell.cli._formatting import counted, warn_of_problems
from shardwell.cli._open_files import raise_open_file_limit
from shardwell.cli._options import dry_run_option
from shardwell.cli._output import Exit, human_bytes, print_result, printable, progress_bar, warn
from shardwell.cli._partition_option import partition_option
from shardwell.cli._store_command import store_command


def _action_line(action: RestoreAction) -> str:
    slash = "/" if action.type == "folder" and not action.path.endswith("/") else ""
    return f"{action.kind:<7} {printable(action.path)}{slash}"


def _counts(report: RestoreReport) -> str:
    return (
        f"{report.written:,} written, {report.replaced:,} replaced, {report.fixed:,} fixed,"
        f" {report.unchanged:,} unchanged, {report.deleted:,} deleted."
    )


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
    "--overwrite",
    is_flag=True,
    help="Replace what is in the way. A file that has the right content gets only its metadata.",
)
@click.option(
    "--delete",
    is_flag=True,
    help="With --overwrite, delete what the snapshot lacks from the folders that are restored."
    " What the backup excluded is spared. Try --dry-run first.",
)
@dry_run_option(help="List what would change, and change nothing.")
@partition_option
@filtered_snapshot
def restore(
    store: Store,
    snapshot: str,
    target: str,
    paths: tuple[str, ...],
    overwrite: bool,
    delete: bool,
    dry_run: bool,
    partition: int | None,
) -> Exit:
    """Restore a snapshot to TARGET.

    SNAPSHOT is an id or a prefix, a name, or "latest". TARGET is absent or an empty folder; a file
    goes into one that ends in a slash. Every byte is verified, and a file that cannot be read whole
    is named and left out. To resume a restore that was interrupted, add --overwrite.

    \b
    Example:
      shardwell restore ~/store latest ~/recovered --path photos/2025
      shardwell restore ~/store latest ~/work --overwrite --delete --dry-run
    """
    if target == "-":
        raise click.UsageError("to write a file to standard output, use: shardwell cat")
    if os.path.exists(target) and stat.S_ISBLK(os.stat(target).st_mode):
        raise click.UsageError("to write an image to a block device, use: shardwell deploy")
    raise_open_file_limit()  # Each thread holds open every folder on the way to its file.
    started = time.monotonic()
    with progress_bar("Comparing" if dry_run else "Restoring") as bar:
        report = store.restore(
            snapshot,
            target,
            path=paths or "",
            overwrite=overwrite,
            delete=delete,
            dry_run=dry_run,
            partition=partition,
            progress=bar,
        )
    lines = [_action_line(action) for action in report.actions]
    lines += [f"spare   {printable(spared.message)}" for spared in report.spared]
    what = (
        f"{counted(report.files, 'file')}, {human_bytes(report.size_bytes)}, from snapshot"
        f" {report.snapshot[:8]} to {printable(target)}"
    )
    if dry_run:
        lines.append(f"Would restore {what}: {_counts(report)} Nothing was changed.")
    else:
        seconds = time.monotonic() - started
        lines.append(
            f"Restored {what} in {seconds:.1f} s{': ' + _counts(report) if overwrite else '.'}"
        )
    print_result(report, "\n".join(lines))
    warn(*(f"in this snapshot, {source.message}" for source in report.emptied_sources))
    return warn_of_problems(report.problems)
