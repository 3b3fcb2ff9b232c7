"""The `end-series` command."""

import click

from shardwell import Store
from shardwell.cli._filter_options import filtered_snapshot
from shardwell.cli._formatting import local_time, short_name
from shardwell.cli._output import print_result
from shardwell.cli._store_command import store_command


@click.command("end-series")
@store_command
@click.argument("snapshot")
@filtered_snapshot
def end_series(store: Store, snapshot: str) -> None:
    """Say that no more backups are due in the series of SNAPSHOT.

    A series is the snapshots of one host, name and set or list of paths. They are all kept, and
    status --check no longer expects new ones. The next backup of the series undoes this.

    \b
    Example:
      shardwell end-series ~/store old-laptop
    """
    latest = store.end_series(snapshot)
    text = f"The series ends with snapshot {short_name(latest)}, of {local_time(latest.time)}."
    print_result(latest, text)
