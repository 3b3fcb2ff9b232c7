"""The `multicast` command."""

import contextlib
from typing import Any

import click

from shardwell import Error, ImageOffer, SendReport, Store
from shardwell._units import parse_bandwidth
from shardwell.cli._filter_options import filtered_snapshot
from shardwell.cli._formatting import counted
from shardwell.cli._multicast_options import channel_options
from shardwell.cli._options import SIZE, Quantity, option_with_default
from shardwell.cli._output import Exit, human_bytes, progress_bar
from shardwell.cli._serving import child_command, report_ready
from shardwell.cli._store_command import store_command


def _announcement(offer: ImageOffer) -> str:
    return (
        f"Digest: {offer.digest}\n"
        f"Offering snapshot {offer.snapshot[:8]}, {'' if offer.encrypted else 'not '}encrypted:"
        f" {human_bytes(offer.allocated_bytes)} allocated of {human_bytes(offer.size_bytes)},"
        f" {human_bytes(offer.compressed_bytes)} compressed"
    )


def _summary(offer: ImageOffer, report: SendReport) -> str:
    return (
        f"Sent {human_bytes(report.sent_bytes)}, which is"
        f" {report.sent_bytes / offer.compressed_bytes:.2f} times the compressed size."
        f" {report.finished_receivers} of {counted(report.receivers, 'receiver')} finished."
    )


@click.command()
@store_command
@click.argument("snapshot")
@channel_options
@option_with_default(
    "--rate",
    "bytes_per_second",
    type=Quantity("bandwidth", parse_bandwidth),
    default="100Mbit/s",
    help="Never send faster than this.",
)
@click.option(
    "--wait-for",
    type=click.IntRange(1),
    metavar="N",
    help="Begin when N receivers are ready, or two minutes after the first.",
)
@click.option(
    "--stop-after", type=click.IntRange(1), metavar="N", help="Stop when N receivers have finished."
)
@click.option("--run", metavar="COMMAND", help="Run a shell command with $digest set, then stop.")
@click.option("--path", default="", metavar="SUB", help="The image's path, in a folder's snapshot.")
@click.option(
    "--packet-size", "packet_bytes", type=SIZE, help="The longest UDP payload.  [default: 1472]"
)
@click.option(
    "--compression",
    type=click.IntRange(0, 19),
    metavar="LEVEL",
    help="zstd's level, or 0 for none.  [default: 3]",
)
@click.option(
    "--spool-folder",
    type=click.Path(exists=True, file_okay=False),
    help="Keep the compressed image here.  [default: STORE/cache]",
)
@filtered_snapshot
def multicast(store: Store, snapshot: str, run: str | None, **options: Any) -> Exit:
    """Send a disk image to many machines at once.

    It prints a digest, with which each machine runs `shardwell receive`. They may join at any time.
    Nothing is sent until one asks. An encrypted store needs --key. Without it, anyone on the
    network can read the image.

    \b
    Example:
      shardwell multicast ~/store debian --interface eth1 --rate 900Mbit/s --wait-for 20
    """
    given = {name: value for name, value in options.items() if value is not None}
    if run is not None and "stop_after" in given:
        raise click.UsageError("give --run or --stop-after, not both")
    command = child_command(run)
    with progress_bar("Compressing") as bar:
        sender = store.multicast(snapshot, progress=bar, **given)
    offer = sender.offer
    try:
        with sender, command as child, contextlib.suppress(KeyboardInterrupt):
            report_ready(store, run, offer, _announcement(offer))
            child.start({"digest": offer.digest}, sender.stop)
            sender.wait()
    except Error as error:  # It is not raised, as a result has been printed and --json allows one.
        click.echo(f"error: {error}", err=True)
        return Exit.FAILED
    click.echo(_summary(offer, sender.report()), err=True)
    return command.exit_status()
