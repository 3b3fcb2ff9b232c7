"""The `forget` command."""

from collections.abc import Callable
from typing import Any

import click

from shardwell import Retention, Store, Verdict
from shardwell._store.options import CALENDAR_RULES, SERIES_KEYS
from shardwell.cli._filter_options import Filter, filter_options
from shardwell.cli._formatting import counted, local_time, table
from shardwell.cli._options import dry_run_option, option_with_default
from shardwell.cli._output import print_result, warn
from shardwell.cli._store_command import store_command

_UNITS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month", "yearly": "year"}


def _count(_context: click.Context, _option: click.Parameter, value: str | None) -> int | None:
    if value is None:
        return None
    if value.lower() in ("unlimited", "-1"):
        return -1
    if not value.isdecimal() or len(value) > 18:
        raise click.BadParameter(f"{value!r} is neither a count nor 'unlimited'")
    return int(value)


def _keep_options(function: Callable[..., None]) -> Callable[..., None]:
    for rule in reversed(CALENDAR_RULES):
        unit = _UNITS.get(rule)
        what = f"the newest of each {unit}" if unit else "all"
        within = f"within_{rule}" if unit else "within"
        click.option(
            f"--keep-{within.replace('_', '-')}",
            within,
            metavar="PERIOD",
            help=f"Keep {what} within a period, such as 1y6m.",
        )(function)
        text = f"Keep {what}, for N {unit}s." if unit else "Keep the N newest."
        click.option(f"--keep-{rule}", rule, metavar="N", callback=_count, help=text)(function)
    return function


@click.command()
@store_command
@click.argument("snapshots", nargs=-1, metavar="[SNAPSHOT]...")
@_keep_options
@click.option(
    "--keep-tag", "tags", multiple=True, metavar="KEY[=VALUE]", help="Keep those with this tag."
)
@option_with_default(
    "--group-by",
    default=",".join(SERIES_KEYS),
    help="Apply the rules separately to each group with these in common.",
)
@dry_run_option(help="Only show what would be forgotten.")
@filter_options
def forget(
    store: Store,
    snapshots: tuple[str, ...],
    only: Filter,
    group_by: str,
    dry_run: bool,
    **keep: Any,
) -> None:
    """Forget snapshots: those given, or those that no --keep rule keeps.

    Their space is freed by the next gc. Whatever the rules, if a source has become nearly
    empty, the last snapshot that has all of it is kept until you forget it by its id.

    \b
    Example:
      shardwell forget ~/store --keep-daily 7 --keep-weekly 5 --keep-monthly 12
    """
    rules = {rule: value for rule, value in keep.items() if value not in (None, ())}
    if bool(snapshots) == bool(rules):
        raise click.UsageError("give either the snapshots to forget, or --keep rules")
    if snapshots:
        verdicts = [
            Verdict(snapshot, [], [])
            for snapshot in store.forget(snapshots, dry_run=dry_run, **only)
        ]
    else:
        series = [key.strip().lower() for key in group_by.split(",") if key.strip()]
        verdicts = store.retain(Retention(group_by=series, **rules), dry_run=dry_run, **only)
    gone, kept, rows = [], [], []
    for verdict in verdicts:
        snapshot, reasons = verdict.snapshot, verdict.reasons
        if reasons:
            kept.append({**vars(snapshot), "reasons": reasons, "warnings": verdict.warnings})
        else:
            gone.append(snapshot)
        action, when = "keep" if reasons else "forget", local_time(snapshot.time)
        rows.append(
            (action, snapshot.id[:8], when, snapshot.name, snapshot.host, ", ".join(reasons))
        )
    summary = f"{'Would forget' if dry_run else 'Forgot'} {counted(len(gone), 'snapshot')}."
    if gone and not dry_run:
        summary += " Run gc to free the space."
    print_result(
        {"forgotten": gone, "kept": kept, "dry_run": dry_run}, f"{table(rows)}\n{summary}".lstrip()
    )
    for verdict in verdicts:
        warn(*verdict.warnings)
