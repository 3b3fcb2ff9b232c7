"""The commands that say how a store is: `status` and `scrub`."""

import os

import click

from shardwell import Damage, ScrubReport, Status, Store
from shardwell.cli._devices import survival
from shardwell.cli._output import Exit, human_bytes, printable, progress_bar, result, warn
from shardwell.cli._stores import counted, local_time, plain, short_name, store_command, table


def _describe(status: Status) -> str:
    kept = counted(status.snapshots, "snapshot") + (
        f", {counted(status.puts, 'put')}" if status.puts else ""
    )
    sizes = [
        (kept, human_bytes(status.logical_bytes)),
        ("after deduplication", human_bytes(status.deduplicated_bytes)),
        ("after compression", human_bytes(status.compressed_bytes)),
        (f"after coding with {status.code}", human_bytes(status.stored_bytes)),
    ]
    devices = [
        (
            str(device.number),
            device.state,
            human_bytes(device.used_bytes) if device.state != "missing" else "",
            "" if device.free_bytes is None else human_bytes(device.free_bytes),
            device.location + (f": {device.detail}" if device.detail else ""),
        )
        for device in status.devices
    ]
    times = [
        (f"Last {what}:", local_time(time) if time else "never")
        for what, time in (("backup", status.last_backup), ("scrub", status.last_scrub))
    ]
    heading = ("DEVICE", "STATE", "USED", "FREE", "LOCATION")
    return "\n\n".join(
        [
            table(sizes, right=[1]),
            table([heading, *devices], right=(2, 3)),
            table(times),
            survival(status),
        ]
    )


def _limit(period: str) -> str | None:
    return None if period.lower() == "never" else period


@click.command()
@store_command
@click.option(
    "--check", is_flag=True, help="Print only what needs attention, and exit 3 if anything does."
)
@click.option(
    "--max-backup-age",
    default="2d",
    show_default=True,
    metavar="PERIOD",
    help="For --check; or 'never'.",
)
@click.option(
    "--max-scrub-age",
    default="35d",
    show_default=True,
    metavar="PERIOD",
    help="For --check; or 'never'.",
)
@click.option(
    "--min-free",
    type=click.FloatRange(0, 100),
    default=10,
    show_default=True,
    metavar="PERCENT",
    help="For --check, on each device.",
)
def status(
    store: Store,
    check: bool,
    max_backup_age: str,
    max_scrub_age: str,
    min_free: float,
    as_json: bool,
) -> Exit:
    """Show sizes, each device's state, and what the store survives.

    It reads no data, so it knows only of the damage that earlier reads and scrubs have met.

    \b
    Example, for cron:
      shardwell status ~/store --check --max-backup-age 36h
    """
    found = store.status(
        max_backup_age=_limit(max_backup_age),
        max_scrub_age=_limit(max_scrub_age),
        min_free=min_free / 100,
    )
    result(as_json, plain(found), "" if check else _describe(found))
    for finding in found.findings if check else ():
        warn(finding)
    if found.survives_devices < 0:
        return Exit.FAILED
    return Exit.LOOK if check and found.findings else Exit.DONE


def _damage_line(damage: Damage) -> str:
    place = os.path.join(damage.location, damage.object) if damage.object else damage.location
    return (
        f"{'repaired' if damage.repaired else 'damaged'}: {printable(f'{place}: {damage.cause}')}"
    )


def _verdict(store: Store, report: ScrubReport, repair: bool) -> str:
    if report.data_lost:
        names = {snapshot.id: short_name(snapshot) for snapshot in store.snapshots()}
        lost = [f"snapshot {names[root]}" for root in report.broken if root in names]
        if puts := len(report.broken) - len(lost):
            lost.append(counted(puts, "put"))
        if report.records_lost:
            lost.append(counted(report.records_lost, "catalog record"))
        return (
            f"DATA IS LOST. These cannot be read whole: {', '.join(lost)}.\n"
            "Bring back any missing device."
            " A backup of the same files with --compare-by-value heals what it can."
        )
    left = [damage for damage in report.damage if not damage.repaired]
    if not left:
        return "All damage is repaired." if report.damage else "No damage."
    advice = ["Everything can still be restored."]
    if any(damage.location and damage.object for damage in left):
        advice.append("Some repairs failed, as shown." if repair else "Run scrub --repair.")
    if any(not damage.object for damage in left):
        advice.append("Bring back the missing devices.")
    if any(not damage.location for damage in left):
        advice.append("No snapshot needs what is unreadable; gc --max-unused 0 removes it.")
    return " ".join(advice)


@click.command()
@store_command
@click.option(
    "--repair",
    is_flag=True,
    help="Rewrite what is damaged or absent on the devices that are present.",
)
def scrub(store: Store, repair: bool, as_json: bool) -> Exit:
    """Read and check everything.

    Exits 3 if it leaves damage that can be repaired, and 1 if data is lost. A missing device is
    damage; what a killed command left is not.
    """
    with progress_bar("Scrubbing") as bar:
        report = store.scrub(repair=repair, progress=bar)
    size = human_bytes(report.checked_bytes)
    checked = f"Checked {counted(report.arenas, 'arena')}, {size} and its parity."
    result(
        as_json,
        plain(report),
        "\n".join([*map(_damage_line, report.damage), checked, _verdict(store, report, repair)]),
    )
    if report.data_lost:
        return Exit.FAILED
    return Exit.DONE if all(damage.repaired for damage in report.damage) else Exit.LOOK
