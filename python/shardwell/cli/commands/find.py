"""The `find` command."""

import click

from shardwell import Store
from shardwell.cli._entries import long_entry
from shardwell.cli._output import print_results
from shardwell.cli._store_command import store_command


@click.command()
@store_command
@click.argument("pattern")
@click.argument("snapshots", nargs=-1, metavar="[SNAPSHOT]...")
def find(store: Store, pattern: str, snapshots: tuple[str, ...]) -> None:
    """Search snapshots, by default all, for a gitignore-style pattern.

    \b
    Example:
      shardwell find ~/store 'taxes/**/*.pdf'
    """
    print_results(
        store.find(pattern, snapshots or None),
        lambda match: f"{match.snapshot[:8]} {long_entry(match.entry)}",
    )
