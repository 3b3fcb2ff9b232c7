"""The `snapshots` command."""

import click

from shardwell import Store
from shardwell.cli._filter_options import Filter, filter_options
from shardwell.cli._formatting import local_time, table
from shardwell.cli._output import human_bytes, print_result
from shardwell.cli._store_command import store_command


def _paths(paths: list[str]) -> str:
    shown = paths if len(paths) <= 5 else [*paths[:4], f"and {len(paths) - 4:,} more"]
    return " ".join(shown)


@click.command()
@store_command
@filter_options
def snapshots(store: Store, only: Filter) -> None:
    """List the snapshots, oldest first.

    \b
    Example:
      shardwell snapshots ~/store --host laptop
    """
    found = store.snapshots(**only)
    rows = [
        (
            snapshot.id[:8],
            local_time(snapshot.time),
            snapshot.name,
            snapshot.host,
            f"{snapshot.files:,}",
            human_bytes(snapshot.size_bytes),
            _paths(snapshot.paths),
            " ".join(f"{key}={value}" if value else key for key, value in snapshot.tags.items()),
        )
        for snapshot in found
    ]
    heading = ("ID", "TIME", "NAME", "HOST", "FILES", "SIZE", "PATHS", "TAGS")
    print_result(found, table([heading, *rows], right=(4, 5)) if rows else "No snapshots.")
