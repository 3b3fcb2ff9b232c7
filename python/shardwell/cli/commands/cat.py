"""The `cat` command."""

import sys

import click

from shardwell import Store
from shardwell.cli._entries import print_content_as_json
from shardwell.cli._filter_options import filtered_snapshot
from shardwell.cli._output import Exit, wants_json
from shardwell.cli._partition_option import partition_option
from shardwell.cli._store_command import store_command
from shardwell.cli._tar import print_tar


@click.command()
@store_command
@click.argument("snapshot")
@click.argument("path", default="")
@click.option("--tar", is_flag=True, help="Print PATH, which may be a folder, as a tar stream.")
@partition_option
@filtered_snapshot
def cat(store: Store, snapshot: str, path: str, tar: bool, partition: int | None) -> Exit:
    """Print one file of a snapshot.

    A snapshot of a single file or a stream needs no PATH. With --json, the content is in base64.

    \b
    Examples:
      shardwell cat ~/store db | psql shop
      shardwell cat ~/store work src --tar | gzip > src.tar.gz
    """
    if tar and partition is not None:
        raise click.UsageError("--tar does not go with --partition. Use restore for a folder")
    if tar:
        return print_tar(store, snapshot, path)
    if wants_json():
        print_content_as_json(store.cat(snapshot, path, partition=partition))
    else:
        store.cat_to(sys.stdout.buffer, snapshot, path, partition=partition)
        sys.stdout.buffer.flush()
    return Exit.DONE
