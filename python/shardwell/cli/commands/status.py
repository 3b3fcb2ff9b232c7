"""The `status` command."""

import functools
import os
from typing import Any

import click

from shardwell import Status, Store
from shardwell._core.files import write_file
from shardwell.cli._device_text import describe_free_space, describe_survival, device_table
from shardwell.cli._formatting import counted, local_time, table
from shardwell.cli._options import SHARE, option_with_default
from shardwell.cli._output import Exit, human_bytes, print_result, printable, wants_json, warn
from shardwell.cli._passwords import PASSWORD
from shardwell.cli._store_command import store_command


def _risk(status: Status) -> str:
    loss = status.yearly_loss
    chance = f"{loss:.1%}" if loss >= 0.001 else f"{loss:.1e}"
    lines = [f"The chance of losing data within a year is about {chance}, if:"]
    return "\n  - ".join(lines + status.loss_assumptions)


def _series(status: Status) -> str:
    rows = [
        (
            series.name,
            series.host,
            f"{series.snapshots:,}",
            local_time(series.last_backup) if series.last_backup else "in the future",
            "ended" if series.ended else "",
        )
        for series in status.series
    ]
    heading = ("SERIES", "HOST", "SNAPSHOTS", "LAST BACKUP", "")
    return "\n\n" + table([heading, *rows], right=[2]) if len(rows) > 1 else ""


def _contents(status: Status) -> str:
    others = {"private file": status.private_files, "volume": status.volumes}
    more = " and ".join(counted(count, noun) for noun, count in others.items() if count)
    kept = counted(status.snapshots, "snapshot") + (
        f", {counted(status.puts, 'put')}" if status.puts else ""
    )
    sizes = [
        (kept, human_bytes(status.logical_bytes)),
        ("after deduplication", human_bytes(status.deduplicated_bytes)),
        ("after compression", human_bytes(status.compressed_bytes)),
        (f"after coding with {status.code}", human_bytes(status.stored_bytes)),
    ]
    text = table(sizes, right=[1])
    if more:
        text += f"\nAll but the first include {more}."
    elif status.deduplicated_bytes > 1.25 * status.logical_bytes + 10**7:  # Allows for the trees.
        text += "\nAll but the first include any data that gc has yet to free."
    return text


def _describe(status: Status) -> str:
    if status.locked:
        summary = (
            f"{human_bytes(status.stored_bytes)} after coding with {status.code}\n"
            "It is encrypted. Without the password, its snapshots are not shown."
        )
    else:
        summary = f"{_contents(status)}\nIt is {'' if status.encrypted else 'not '}encrypted."
    if status.format_version == 1:
        summary += "\nIt has format 1. shardwell upgrade can save space."
    last = ("write", status.last_write) if status.locked else ("backup", status.last_backup)
    times = [
        (f"Last {what}:", local_time(time) if time else "never")
        for what, time in (last, ("scrub", status.last_scrub))
    ]
    return "\n\n".join(
        [
            summary,
            device_table(status.devices) + "\n" + describe_free_space(status),
            table(times) + _series(status),
            describe_survival(status),
            _risk(status)
            if status.survives_devices >= 0
            else "\n".join(map(printable, status.findings)),
        ]
    )


def _limit(period: str) -> str | None:
    return None if period.lower() == "never" else period


def _write_metrics(metrics: bytes, path: str) -> None:
    if path == "-":
        click.echo(metrics, nl=False)
    else:
        write_file(os.fsencode(path), metrics, True)


@click.command()
@functools.partial(store_command, keyless=True, prints_warnings=True)
@click.option(
    "--check", is_flag=True, help="Print only what needs attention, and exit 3 if anything does."
)
@click.option(
    "--prometheus",
    metavar="FILE",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Replace FILE, in one step, by the status as metrics; - prints them.",
)
@option_with_default(
    "--max-backup-age",
    default="2d",
    metavar="DURATION",
    help="With --check, warn of a series with no backup for this long; or 'never'.",
)
@option_with_default(
    "--max-scrub-age",
    default="35d",
    metavar="DURATION",
    help="With --check, warn if there has been no scrub for this long; or 'never'.",
)
@option_with_default(
    "--min-free",
    type=SHARE,
    default="10%",
    help="With --check, warn of a device with less free space than this.",
)
def status(
    store: Store,
    check: bool,
    prometheus: str | None,
    max_backup_age: str,
    max_scrub_age: str,
    min_free: float,
) -> Exit:
    """Show sizes, each device's state, and what the store survives.

    It reports the damage that earlier reads, backups and scrubs have found, and reads data only to
    check whether that damage has lost any. Exits 1 if data is lost. An encrypted store needs its
    password only to show its snapshots and series.

    \b
    Example, for cron:
      shardwell status ~/store --check --max-backup-age 36h
    """
    if store.locked and PASSWORD.is_blank:
        warn("the password's variable is empty, so no series of backups is checked")
    limits: dict[str, Any] = {
        "max_backup_age": _limit(max_backup_age),
        "max_scrub_age": _limit(max_scrub_age),
        "min_free": min_free,
    }
    if prometheus is not None:
        if check or wants_json():
            raise click.UsageError("--prometheus goes with neither --check nor --json")
        _write_metrics(store.prometheus_text(**limits).encode(), prometheus)
        return Exit.DONE
    found = store.status(**limits)
    print_result(found, "" if check else _describe(found))
    # The description reports on the devices, and the findings include the security warnings.
    warn(*(found.findings if check else store._security_warnings()))
    if found.survives_devices < 0:
        return Exit.FAILED
    return Exit.WARNING if check and found.findings else Exit.DONE
