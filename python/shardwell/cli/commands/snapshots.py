"""The `snapshots` command."""

import click

from shardwell import Store
from shardwell.cli._formatting import local_time, table
from shardwell.cli._output import human_bytes, print_result
from shardwell.cli._store_command import store_command


@click.command()
@store_command
def snapshots(store: Store) -> None:
    """List the snapshots, oldest first.

    \b
    Example:
      shardwell snapshots ~/store
    """
    found = store.snapshots()
    rows = [
        (
            snapshot.id[:8],
            local_time(snapshot.time),
            snapshot.name,
            snapshot.host,
            f"{snapshot.files:,}",
            human_bytes(snapshot.size_bytes),
            " ".join(snapshot.paths),
            " ".join(f"{key}={value}" if value else key for key, value in snapshot.tags.items()),
        )
        for snapshot in found
    ]
    heading = ("ID", "TIME", "NAME", "HOST", "FILES", "SIZE", "PATHS", "TAGS")
    print_result(found, table([heading, *rows], right=(4, 5)) if rows else "No snapshots.")
