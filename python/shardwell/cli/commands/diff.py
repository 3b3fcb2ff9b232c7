"""The `diff` command."""

import click

from shardwell import Store
from shardwell.cli._entries import print_changes
from shardwell.cli._store_command import store_command


@click.command()
@store_command
@click.argument("before")
@click.argument("after")
@click.option(
    "--metadata",
    is_flag=True,
    help="Show also what changed only in time, mode, owner or attributes.",
)
def diff(store: Store, before: str, after: str, metadata: bool) -> None:
    """Show what differs between two snapshots.

    + is added, - removed, M changed in content or type, and U changed only in metadata.

    \b
    Example:
      shardwell diff ~/store 4f2a latest
    """
    print_changes(store.diff(before, after), metadata)
