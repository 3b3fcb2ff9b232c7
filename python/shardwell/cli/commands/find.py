"""The `find` command."""

from datetime import datetime

import click

from shardwell import Store
from shardwell.cli._entries import long_entry
from shardwell.cli._filter_options import Filter, filter_options
from shardwell.cli._formatting import local_time
from shardwell.cli._options import TIME
from shardwell.cli._output import print_results
from shardwell.cli._store_command import store_command


@click.command()
@store_command
@click.argument("pattern")
@click.argument("snapshots", nargs=-1, metavar="[SNAPSHOT]...")
@click.option("--newer", type=TIME, help="Only what was modified from then on, such as 2026-01-31.")
@click.option("--older", type=TIME, help="Only what was modified before then.")
@filter_options
def find(
    store: Store,
    pattern: str,
    snapshots: tuple[str, ...],
    newer: datetime | None,
    older: datetime | None,
    only: Filter,
) -> None:
    """Search snapshots, by default all, for a gitignore-style pattern.

    Each line has the snapshot's id and time, and then the file as ls -l shows it.

    \b
    Example:
      shardwell find ~/store 'taxes/**/*.pdf' --newer 2026-01-01
    """
    print_results(
        store.find(pattern, snapshots or None, newer=newer, older=older, **only),
        lambda match: (
            f"{match.snapshot[:8]} {local_time(match.snapshot_time)}  {long_entry(match.entry)}"
        ),
    )
