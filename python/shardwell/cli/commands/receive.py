"""The `receive` command."""

import time
from typing import Any

import click

from shardwell import receive_image
from shardwell.cli._formatting import counted
from shardwell.cli._multicast_options import channel_options
from shardwell.cli._options import DURATION, option_with_default
from shardwell.cli._output import human_bytes, print_result, progress_bar, warn
from shardwell.cli.commands.deploy import target_line


@click.command()
@click.argument("digest")
@click.argument("targets", nargs=-1, required=True, metavar="TARGET...")
@channel_options
@click.option("--overwrite", is_flag=True, help="Write over a target that holds other data.")
@click.option("--update", is_flag=True, help="Like --overwrite, but fetch only what differs.")
@option_with_default(
    "--timeout",
    "timeout_seconds",
    type=DURATION,
    default="30s",
    help="Give up if the sender is silent for this long.",
)
def receive(digest: str, targets: tuple[str, ...], **options: Any) -> None:
    """Write the image that `multicast` sends over each TARGET.

    DIGEST is what the sender printed, and every piece is verified against it. No store is needed.
    TARGET is as for `deploy`: one that is too small, is in use or holds other data is refused. If
    it is interrupted, the same command resumes.

    \b
    Example:
      shardwell receive $digest /dev/sda --interface eth0 --overwrite
    """
    if "-" in targets:
        raise click.UsageError("pieces come in any order, so they cannot go to standard output")
    started = time.monotonic()
    with progress_bar("Receiving") as bar:
        report = receive_image(digest, targets, progress=bar, **options)
    total = (
        f"Received the image in {time.monotonic() - started:.1f} s:"
        f" {human_bytes(report.allocated_bytes)} allocated of {human_bytes(report.size_bytes)},"
        f" {human_bytes(report.fetched_bytes)} fetched in {counted(report.pieces, 'piece')}."
    )
    print_result(report, "\n".join([total, *map(target_line, report.targets)]))
    if report.rejected_pieces:
        warn(
            f"{counted(report.rejected_pieces, 'piece')} failed verification and had to be fetched"
            " again. Someone on the network may be forging packets"
        )
