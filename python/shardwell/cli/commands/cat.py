"""The `cat` command."""

import sys

import click

from shardwell import Store
from shardwell.cli._entries import print_content_as_json
from shardwell.cli._filter_options import filtered_snapshot
from shardwell.cli._output import wants_json
from shardwell.cli._store_command import store_command


@click.command()
@store_command
@click.argument("snapshot")
@click.argument("path", default="")
@filtered_snapshot
def cat(store: Store, snapshot: str, path: str) -> None:
    """Print one file of a snapshot.

    A snapshot of a single file or a stream needs no PATH. With --json, the content is in base64.

    \b
    Example:
      shardwell cat ~/store db | psql shop
    """
    if wants_json():
        print_content_as_json(store.cat(snapshot, path))
    else:
        store.cat_to(sys.stdout.buffer, snapshot, path)
        sys.stdout.buffer.flush()
