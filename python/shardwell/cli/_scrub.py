"""The command that checks and repairs a store: `scrub`."""

import os

import click

from shardwell import Damage, ScrubReport, Store
from shardwell.cli._output import Exit, human_bytes, printable, progress_bar, result
from shardwell.cli._stores import counted, plain, short_name, store_command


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
