"""The `diff` command."""

import click

from shardwell import Store
from shardwell.cli._entries import print_changes
from shardwell.cli._filter_options import Filter, chosen, filter_options
from shardwell.cli._store_command import store_command


@click.command()
@store_command
@click.argument("before")
@click.argument("after")
@click.argument("path", default="")
@click.option(
    "--metadata",
    is_flag=True,
    help="Show also what changed only in time, mode, owner or attributes.",
)
@filter_options
def diff(store: Store, before: str, after: str, path: str, metadata: bool, only: Filter) -> None:
    """Show what differs between two snapshots.

    + is added, - removed, M changed in content or type, and U changed only in metadata. With
    PATH, it compares only that file or folder.

    \b
    Example:
      shardwell diff ~/store 4f2a latest etc/nginx
    """
    changes = store.diff(chosen(store, before, only), chosen(store, after, only), path)
    print_changes(changes, metadata)
