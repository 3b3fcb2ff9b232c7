"""The `attach` command."""

import glob
import os

import click

from shardwell import NotFound, Store
from shardwell.cli._device_text import describe_survival
from shardwell.cli._formatting import counted
from shardwell.cli._output import Exit, print_result, printable, warn
from shardwell.cli._passwords import PASSWORD
from shardwell.cli._store_command import warn_if_plain


def _attach(store: str, devices: tuple[str, ...]) -> Store:
    """Call `Store.attach`. If it finds no device, name any that are in the given folders."""
    try:
        return Store.attach(
            store, devices, password=lambda: PASSWORD.of(store, optional=True), allow_locked=True
        )
    except NotFound as error:
        patterns = (os.path.join(glob.escape(folder), "*", "label.copy") for folder in devices)
        inside = [os.path.dirname(label) for one in patterns for label in sorted(glob.glob(one))]
        if not inside:
            raise
        raise NotFound(f"{error}\nThese folders look like devices: {' '.join(inside)}") from None


@click.command()
@click.argument("store")
@click.argument("devices", nargs=-1, required=True, metavar="DEVICE...")
@PASSWORD.options
def attach(store: str, devices: tuple[str, ...]) -> Exit:
    """Make a new STORE from the devices of an existing one.

    Give the devices that survive, in any order. Nothing is written to them. If STORE exists, it
    is updated with their new locations. Exits 1 if they are too few to read everything.

    \b
    Example:
      shardwell attach ~/store /mnt/c/backup /mnt/a/backup
    """
    with _attach(store, devices) as attached:
        status = attached.status(max_backup_age=None)
        warn_if_plain(attached, store)
        warn(*attached.warnings())
    present = sum(device.state != "missing" for device in status.devices)
    contents = "" if status.locked else f", with {counted(status.snapshots, 'snapshot')}"
    summary = (
        f"Attached {present} of {counted(len(status.devices), 'device')} as {printable(store)}"
        f"{contents}.\n{describe_survival(status)}"
    )
    if status.encrypted:
        summary += f"\nIt is encrypted, and its id is {status.id}."
    if status.locked:
        summary += " Without its password, its contents went unchecked."
    too_few = status.survives_devices < 0
    if too_few:
        summary += "\nRun attach again with any other devices that you find."
    print_result({**vars(status), "summary": summary}, summary)
    return Exit.FAILED if too_few else Exit.DONE
