"""The `device` command and its subcommands."""

from collections import defaultdict

import click

from shardwell import DeviceStatus, MoveReport, Store
from shardwell.cli._device_text import (
    advice_on_new_disks,
    describe_free_space,
    describe_new_code,
    describe_survival,
    device_table,
)
from shardwell.cli._formatting import counted
from shardwell.cli._options import allow_weaker_option, dry_run_option
from shardwell.cli._output import Exit, human_bytes, print_result, printable, progress_bar
from shardwell.cli._store_command import keyless_store_command, store_command

_one_at_a_time_option = click.option(
    "--one-device-at-a-time",
    is_flag=True,
    help="Never have two devices busy at once. Slower, and easier on a weak power supply.",
)
_dry_run_option = dry_run_option(help="Check and count, and change nothing.")


def _shared_disks(devices: list[DeviceStatus]) -> list[str]:
    """Name the devices that share a disk, as they do if a new disk has not been mounted."""
    numbers = defaultdict(list)
    for one in devices:
        if one.state != "missing" and not one.leaving:
            numbers[one.disk].append(str(one.number))
    return [
        f"Devices {', '.join(others)} and {last} are on one disk, and would be lost together."
        for *others, last in numbers.values()
        if others
    ]


@click.group()
def device() -> None:
    """List, add, replace, retire and rebalance a store's devices.

    A DEVICE that the store has is named by its number or its last location. Each of these commands
    may run beside backups and gc. If one is stopped, run it again to resume. None reduces the
    failures that the store survives, unless an option allows it.
    """


@device.command("list")
@keyless_store_command
def list_(store: Store) -> None:
    """Show each device and its properties.

    \b
    Example:
      shardwell device list ~/store
    """
    devices = store.devices()
    print_result(devices, device_table(devices))


@device.command()
@store_command
@click.argument("new", metavar="DEVICE")
@click.option("--code", metavar="SPEC", help="The store's code from now on; or 'default'.")
@allow_weaker_option
def add(store: Store, new: str, code: str | None, allow_weaker: bool) -> None:
    """Add an empty folder or a URL as a device.

    New data goes there at once, and old data when `device rebalance` moves it. A default code
    follows the number of devices, and may spend the new one on parity. For more room, give --code.

    \b
    Example:
      shardwell device add ~/store /mnt/d/backup,capacity=8TB,site=office
    """
    before = store.status(max_backup_age=None).code
    with advice_on_new_disks():
        number = store.add_device(new, code=code, allow_weaker=allow_weaker)
    status = store.status(max_backup_age=None)
    devices = status.devices
    added = next(one for one in devices if one.number == number)
    done = (
        f"{printable(added.location)} is device {number}, and new data gets {status.code}.\n"
        "For old data to follow, run: shardwell device rebalance STORE"
    )
    new_code = [] if code else describe_new_code(before, status)
    print_result(added, "\n".join([done, *new_code, *_shared_disks(devices)]))


@device.command("set")
@store_command
@click.argument("which", metavar="DEVICE")
@click.argument("properties", nargs=-1, required=True, metavar="KEY=VALUE...")
@allow_weaker_option
def set_(store: Store, which: str, properties: tuple[str, ...], allow_weaker: bool) -> None:
    """Change a device's capacity, site, read-cost or afr.

    KEY= with no value clears the property. Existing data moves at the next `device rebalance`.

    \b
    Example:
      shardwell device set ~/store 2 site=office afr=1.5%
    """
    store.set_device(which, ",".join(properties), allow_weaker=allow_weaker)
    devices = store.devices()
    print_result(devices, device_table(devices))


def _report_move(store: Store, report: MoveReport, done: str, dry_run: bool) -> Exit:
    shards = f"{counted(report.shards, 'shard')}, {human_bytes(report.written_bytes)}"
    old = counted(report.arenas_to_recode, "arena")
    if dry_run:
        recoding = f", and recode {old}" if report.arenas_to_recode else ""
        lines = [f"Would write {shards}{recoding}."]
    elif report.arenas_recoded:
        recoded = counted(report.arenas_recoded, "arena")
        moved, written = counted(report.shards, "shard"), human_bytes(report.written_bytes)
        lines = [f"Recoded {recoded} and moved {moved}, which wrote {written}.", done]
    else:
        lines = [f"Wrote {shards}, and read {human_bytes(report.read_bytes)} to do so.", done]
    needs_recode = report.arenas_to_recode > 0 and not dry_run
    if needs_recode:
        lines.append(
            f"The old code is still that of {old}. With every device"
            f"{' and the password' if store.encrypted else ''}, run:"
            " shardwell device rebalance STORE"
        )
    if report.arenas_held:
        lines.append(
            f"Left {counted(report.arenas_held, 'arena')} in place, which would otherwise survive"
            " less. To move everything all the same, give --allow-weaker."
        )
    if report.arenas_lost:
        lines.append(
            f"Too few good shards are left of {counted(report.arenas_lost, 'arena')}."
            " To see which snapshots that concerns, run: shardwell scrub STORE"
        )
    if store.locked and not dry_run:
        lines.append("Without the password, the contents went unchecked.")
    devices = store.devices()
    print_result({**vars(report), "devices": devices, "dry_run": dry_run}, "\n".join(lines))
    if report.arenas_lost:
        return Exit.FAILED
    lacks_device = not dry_run and any(one.state == "missing" for one in devices)
    return Exit.WARNING if lacks_device or needs_recode else Exit.DONE


@device.command()
@keyless_store_command
@click.argument("old")
@click.argument("new")
@_one_at_a_time_option
@click.option("--force", is_flag=True, help="Drop OLD even if some data cannot be rebuilt.")
@allow_weaker_option
@_dry_run_option
def replace(store: Store, old: str, new: str, **options: bool) -> Exit:
    """Rebuild the device OLD onto the empty NEW.

    OLD may be dead, or still readable, and NEW may be mounted where it was. Exits 3 if another
    device is still missing.

    \b
    Example:
      shardwell device replace ~/store /mnt/b/backup /mnt/new/backup
    """
    with advice_on_new_disks(), progress_bar("Rebuilding") as bar:
        report = store.replace_device(old, new, progress=bar, **options)
    done = "\n".join(
        ["The old device is no longer part of the store.", *_shared_disks(store.devices())]
    )
    return _report_move(store, report, done, options["dry_run"])


@device.command()
@keyless_store_command
@_one_at_a_time_option
@allow_weaker_option
@_dry_run_option
def rebalance(store: Store, **options: bool) -> Exit:
    """Recode and move existing data, so that it is stored as new data would be.

    Run it after adding a device, or changing a capacity, a site or a read cost.

    \b
    Example:
      shardwell device rebalance ~/store --dry-run
    """
    is_brief = store.locked or options["dry_run"]
    before = None if is_brief else store.status(max_backup_age=None).code
    with progress_bar("Moving") as bar:
        report = store.rebalance(progress=bar, **options)
    lines = [device_table(store.devices())]
    if before:
        status = store.status(max_backup_age=None)
        lines += [describe_free_space(status), describe_survival(status)]
        lines += describe_new_code(before, status)
    done = "\n".join(lines)
    return _report_move(store, report, done, options["dry_run"])


@device.command()
@store_command
@click.argument("which", metavar="DEVICE")
@_one_at_a_time_option
@click.option(
    "--force",
    is_flag=True,
    help="Drop it even if that weakens the store, or some data is lost.",
)
@allow_weaker_option
@_dry_run_option
def retire(store: Store, which: str, **options: bool) -> Exit:
    """Move a device's shards to the other devices, and remove it from the store.

    It may be dead, or still readable. If the code changes with the number of devices, old data is
    recoded.

    \b
    Example:
      shardwell device retire ~/store /mnt/old
    """
    with progress_bar("Moving") as bar:
        report = store.retire_device(which, progress=bar, **options)
    done = "The device is no longer part of the store."
    if not options["dry_run"]:
        done += "\n" + describe_survival(store.status(max_backup_age=None))
    return _report_move(store, report, done, options["dry_run"])
