"""The `deploy` command."""

import time
from typing import Any

import click

from shardwell import DeployedTarget, Store
from shardwell.cli._filter_options import filtered_snapshot
from shardwell.cli._formatting import counted
from shardwell.cli._output import human_bytes, print_result, printable, progress_bar
from shardwell.cli._store_command import store_command


def target_line(target: DeployedTarget) -> str:
    """Say what was written to a target."""
    line = f"{printable(target.path)}: {human_bytes(target.written_bytes)} written"
    if target.unchanged_bytes:
        line += f", {human_bytes(target.unchanged_bytes)} right already"
    return line + (" (resumed)." if target.resumed else ".")


@click.command()
@store_command
@click.argument("snapshot")
@click.argument("targets", nargs=-1, required=True, metavar="TARGET...")
@click.option("--overwrite", is_flag=True, help="Write over a target that holds other data.")
@click.option("--update", is_flag=True, help="Like --overwrite, but fetch only what differs.")
@click.option("--path", default="", metavar="SUB", help="The image's path, in a folder's snapshot.")
@filtered_snapshot
def deploy(store: Store, snapshot: str, targets: tuple[str, ...], **options: Any) -> None:
    """Write a disk image over each TARGET.

    TARGET is a block device or a file, which is made if it is absent. One that is too small, is in
    use or holds other data is refused. Only allocated ranges are written, so free space keeps what
    the target had there. For a file that was not backed up with --image, a longer file is cut to
    its size. If it is interrupted, the same command resumes.

    \b
    Example:
      shardwell deploy ~/store debian /dev/sdb /dev/sdc --overwrite
    """
    if "-" in targets:
        raise click.UsageError("to write an image to standard output, use: shardwell cat")
    started = time.monotonic()
    with progress_bar("Deploying") as bar:
        report = store.deploy(snapshot, targets, progress=bar, **options)
    total = (
        f"Deployed snapshot {report.snapshot[:8]} in {time.monotonic() - started:.1f} s:"
        f" {human_bytes(report.allocated_bytes)} allocated of {human_bytes(report.size_bytes)},"
        f" {human_bytes(report.fetched_bytes)} fetched in {counted(report.pieces, 'piece')}."
    )
    print_result(report, "\n".join([total, *map(target_line, report.targets)]))
