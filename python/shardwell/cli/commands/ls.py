"""The `ls` command."""

import click

from shardwell import Store
from shardwell.cli._entries import long_option, print_entries, recursive_option
from shardwell.cli._filter_options import filtered_snapshot
from shardwell.cli._partition_option import partition_option
from shardwell.cli._store_command import store_command


@click.command()
@store_command
@click.argument("snapshot")
@click.argument("path", default="")
@long_option
@recursive_option
@partition_option
@filtered_snapshot
def ls(
    store: Store, snapshot: str, path: str, long: bool, recursive: bool, partition: int | None
) -> None:
    """List the files in a snapshot, or under PATH in it.

    \b
    Example:
      shardwell ls ~/store latest photos -l --no-recursive
    """
    print_entries(store.ls(snapshot, path, recursive=recursive, partition=partition), long)
