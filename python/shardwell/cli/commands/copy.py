"""The `copy` command."""

import click

from shardwell import PasswordError, Store
from shardwell.cli._filter_options import Filter, filter_options
from shardwell.cli._formatting import counted
from shardwell.cli._output import Exit, human_bytes, print_result, progress_bar, warn
from shardwell.cli._passwords import DESTINATION_PASSWORD, PASSWORD
from shardwell.cli._store_command import open_store, store_command


@click.command()
@store_command
@click.argument("destination")
@click.argument("snapshots", nargs=-1, metavar="[SNAPSHOT]...")
@click.option("--decrypt", is_flag=True, help="Allow a DESTINATION that is not encrypted.")
@DESTINATION_PASSWORD.options
@filter_options
def copy(
    store: Store, destination: str, snapshots: tuple[str, ...], decrypt: bool, only: Filter
) -> Exit:
    """Copy snapshots to another store: by default all, and every put and volume.

    Only the chunks that DESTINATION lacks are sent. Exits 3 if there are warnings about it. Exits
    1, after copying the rest, if something is damaged or a volume has diverged in DESTINATION.

    \b
    Example:
      shardwell init ~/offsite && shardwell copy ~/store ~/offsite latest
    """
    shares_password = PASSWORD.is_given and not DESTINATION_PASSWORD.is_given
    passwords = PASSWORD if shares_password else DESTINATION_PASSWORD
    with open_store(destination, passwords) as other, progress_bar("Copying") as bar:
        if not other.encrypted and not store.encrypted and DESTINATION_PASSWORD.is_given:
            if DESTINATION_PASSWORD.is_an_option:
                raise PasswordError(
                    f"a password was given, but {destination} is NOT encrypted. Nothing was copied"
                )
            warn(f"{destination} is NOT encrypted")
        report = store.copy_to(other, snapshots or None, decrypt=decrypt, progress=bar, **only)
        warnings = other.warnings()
    text = (
        f"Copied {counted(len(report.copied), 'snapshot')}"
        + (f" and {counted(report.puts, 'put')}" if report.puts else "")
        + (f" and {counted(len(report.volumes), 'volume')}" if report.volumes else "")
        + f" ({report.skipped} there already):"
        f" {human_bytes(report.new_bytes)} new,"
        f" {human_bytes(report.stored_bytes)} stored with parity."
    )
    print_result(report, text)
    for warning in warnings:
        warn(f"in {destination}, {warning}")
    return Exit.WARNING if warnings else Exit.DONE
