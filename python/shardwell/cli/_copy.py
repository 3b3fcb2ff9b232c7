"""The command `copy`."""

import click

from shardwell import Store
from shardwell.cli._output import Exit, human_bytes, printable, progress_bar, result, warn
from shardwell.cli._passwords import DESTINATION_PASSWORD, PASSWORD
from shardwell.cli._results import counted, plain
from shardwell.cli._stores import open_store, store_command


@click.command()
@store_command
@click.argument("destination")
@click.argument("snapshots", nargs=-1, metavar="[SNAPSHOT]...")
@DESTINATION_PASSWORD.options
def copy(store: Store, destination: str, snapshots: tuple[str, ...], as_json: bool) -> Exit:
    """Copy snapshots to another store: by default all, and every put.

    Only the chunks that DESTINATION lacks are moved. Exits 3 if its devices need a look. Volumes
    are not copied, but what `volume snapshot` makes of them is.

    \b
    Example:
      shardwell init ~/offsite && shardwell copy ~/store ~/offsite latest
    """
    shares_password = PASSWORD.is_given and not DESTINATION_PASSWORD.is_given
    passwords = PASSWORD if shares_password else DESTINATION_PASSWORD
    with open_store(destination, passwords) as other, progress_bar("Copying") as bar:
        if not other.encrypted and (store.encrypted or DESTINATION_PASSWORD.is_given):
            warn(f"{destination} is NOT encrypted")
        report = store.copy_to(other, snapshots or None, progress=bar)
        warnings = other.warnings()
    text = (
        f"Copied {counted(len(report.copied), 'snapshot')}"
        + (f" and {counted(report.puts, 'put')}" if report.puts else "")
        + f" ({report.skipped} there already):"
        f" {human_bytes(report.new_bytes)} new,"
        f" {human_bytes(report.stored_bytes)} stored with parity."
    )
    result(as_json, plain(report), text)
    for name in map(printable, report.volumes_left_out):
        warn(f"this leaves out the volume {name}. To copy its files, run volume snapshot first")
    for warning in warnings:
        warn(f"in {destination}, {warning}")
    return Exit.LOOK if warnings else Exit.DONE
