"""The `partitions` command."""

import click

from shardwell import Store
from shardwell.cli._filter_options import filtered_snapshot
from shardwell.cli._formatting import table
from shardwell.cli._output import human_bytes, print_result
from shardwell.cli._store_command import store_command


@click.command()
@store_command
@click.argument("snapshot")
@filtered_snapshot
def partitions(store: Store, snapshot: str) -> None:
    """List the partitions of a disk image.

    Give a number to ls, cat or restore, as --partition, to reach the files in it.

    \b
    Example:
      shardwell partitions ~/store laptop
    """
    found = store.partitions(snapshot)
    rows = [
        (
            str(one.number),
            f"{one.offset:,}",
            human_bytes(one.size_bytes),
            one.content,
            "; ".join(one.notes),
        )
        for one in found
    ]
    heading = "Partition", "Offset", "Size", "Content", "Notes"
    print_result(found, table([heading, *rows], right=(0, 1, 2)))
