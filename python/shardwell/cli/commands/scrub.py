"""The `scrub` command."""

import functools
import os
import re
from collections import Counter

import click

from shardwell import Damage, ScrubReport, Store
from shardwell.cli._formatting import counted
from shardwell.cli._output import Exit, human_bytes, print_result, printable, progress_bar, warn
from shardwell.cli._store_command import keyless_store_command


def _damage_line(damage: Damage) -> str:
    place = os.path.join(damage.location, damage.object) if damage.object else damage.location
    return (
        f"{'repaired' if damage.repaired else 'damaged'}: {printable(f'{place}: {damage.cause}')}"
    )


def _part(context: click.Context, parameter: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    if not match:
        raise click.BadParameter(f"'{printable(text)}' is not of the form 3/8")
    return int(match[1]), int(match[2])


def _losses(report: ScrubReport) -> str:
    if not report.trees_checked and not report.records_lost:
        return (
            f"DATA MAY BE LOST: {counted(report.arenas_lost, 'arena')} cannot be read whole.\n"
            "Bring back any missing device. With the password, scrub names the files affected."
        )
    lines = [
        f"lost: {'part of the folder ' if loss.is_folder else ''}{printable(loss.path or '.')}"
        f" in {', '.join(root[:8] for root in loss.snapshots)}"
        for loss in report.losses
    ]
    puts = set(report.broken_puts)
    named = zip(report.broken, report.broken_names, strict=True)
    lost = [printable(name) for root, name in named if root not in puts]
    if puts:
        lost.append(counted(len(puts), "put"))
    if report.records_lost:
        lost.append(counted(report.records_lost, "record"))
    lines += [
        f"DATA IS LOST. These cannot be read whole: {', '.join(lost)}.",
        "Everything else can be restored. Bring back any missing device.",
    ]
    if report.losses:
        lines.append("A new backup of the same files heals the snapshots that lack them.")
    if report.commits_lost:
        lines.append("`shardwell volume list` shows which volumes are affected.")
    return "\n".join(lines)


def _conclusion(report: ScrubReport, repair: bool, whole: bool) -> str:
    if report.data_lost:
        return _losses(report)
    left = [damage for damage in report.damage if not damage.repaired]
    if not left:
        if whole:
            return "All damage is repaired." if report.damage else "No damage."
        return "All damage that was found is repaired." if report.damage else "No damage was found."
    advice = ["Everything can still be restored." if whole else "No data was found to be lost."]
    if any(damage.location and damage.object for damage in left):
        advice.append("Some repairs failed, as shown." if repair else "Run scrub --repair.")
    if any(not damage.object for damage in left):
        advice.append("Bring back the missing devices, or run device replace.")
    if any(not damage.location for damage in left):
        advice.append("No snapshot needs what is unreadable; gc --max-unused 0 removes it.")
    return " ".join(advice)


def _alarms(report: ScrubReport) -> list[str]:
    """Sum up the damage for standard error, which is all that a nightly job sends by mail."""
    files = [damage for damage in report.damage if damage.location and damage.object]
    repaired = Counter(damage.location for damage in files if damage.repaired)
    left = Counter(damage.location for damage in files if not damage.repaired)
    alarms = [
        f"{location} had {counted(count, 'damaged or absent file')}, now repaired."
        " If that recurs while its disk stays connected, replace the disk"
        for location, count in repaired.items()
    ]
    alarms += [
        f"{location} has {counted(count, 'damaged or absent file')}, not repaired"
        for location, count in left.items()
    ]
    alarms += [f"{one.location}: {one.cause}" for one in report.damage if not one.object]
    if report.data_lost:
        alarms.append(f"data {'is' if report.broken or report.records_lost else 'may be'} lost")
    return alarms


def _scope(report: ScrubReport, quick: bool, missing: bool, part: tuple[int, int]) -> str:
    arenas = counted(report.arenas, "arena")
    if part[1] > 1:
        arenas += f" (part {part[0]} of {part[1]})"
    if missing:
        return f"Looked for absent shards of {arenas}. Only a full scrub finds rot."
    if quick:
        return (
            f"Checked by signatures that the shards of {arenas} are present and consistently"
            " encoded.\nOnly reading finds rot: for that, run scrub without --quick."
        )
    return f"Checked {arenas}, {human_bytes(report.checked_bytes)} and its parity."


@click.command()
@functools.partial(keyless_store_command, prints_warnings=True)
@click.option(
    "--repair", is_flag=True, help="Rewrite what is damaged or absent, most endangered first."
)
@click.option("--missing", is_flag=True, help="Only fill in absent shards.")
@click.option(
    "--one-device-at-a-time", is_flag=True, help="With --missing: read one device after another."
)
@click.option("--quick", is_flag=True, help="Read only the signatures. This finds no rot.")
@click.option(
    "--part",
    default="1/1",
    metavar="I/N",
    callback=_part,
    help="Check one of N fixed parts of the data, such as 3/8.",
)
@click.option("--resume", is_flag=True, help="Resume where an interrupted scrub stopped.")
def scrub(
    store: Store, repair: bool, missing: bool, quick: bool, part: tuple[int, int], **options: bool
) -> Exit:
    """Read and check everything.

    Exits 3 if it leaves damage that can be repaired, and 1 if data is lost. A missing device is
    damage; what a killed command left is not.

    \b
    Example, for a seventh of the store each night:
      shardwell scrub ~/store --repair --part $(date +%u)/7
    """
    repair = repair or missing
    with progress_bar("Scrubbing") as bar:
        report = store.scrub(
            repair=repair, quick=quick, missing=missing, part=part, progress=bar, **options
        )
    whole = not (quick or missing or options["resume"]) and part[1] == 1
    lines = [*map(_damage_line, report.damage), _scope(report, quick, missing, part)]
    if not report.trees_checked and not (quick or missing):
        lines.append("Without the password, the contents went unchecked: chunks and trees.")
    lines.append(_conclusion(report, repair, whole))
    print_result(report, "\n".join(lines))
    warnings = store._security_warnings()  # The report covers the devices.
    warn(*_alarms(report), *warnings)
    if report.data_lost:
        return Exit.FAILED
    is_repaired = all(damage.repaired for damage in report.damage)
    return Exit.DONE if is_repaired and not warnings else Exit.WARNING
