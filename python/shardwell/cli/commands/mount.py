"""The `mount` command."""

import os
from typing import Any

import click

from shardwell import Store
from shardwell._mount.mounted_view import MOUNT_OPTIONS, MountedView
from shardwell._mount.mounting import Stop, run_mount
from shardwell._mount.view import View
from shardwell.cli._filter_options import Filter, filter_options
from shardwell.cli._options import Command
from shardwell.cli._output import Exit, printable
from shardwell.cli._serving import child_command, deduplicated_warn, report_ready
from shardwell.cli._store_command import store_command


def mount_options(command: Command) -> Command:
    """Add the argument FOLDER and the options that `mount_until_stopped` takes."""
    click.option(
        "--allow-other", is_flag=True, help="Give other users the access that file modes allow."
    )(command)
    click.option("--run", metavar="COMMAND", help="Run a shell command, and unmount when it ends.")(
        command
    )
    return click.argument("folder")(command)


def mount_until_stopped(
    store: Store,
    operations: object,
    options: dict[str, Any],
    *,
    folder: str,
    run: str | None,
    allow_other: bool,
) -> Exit:
    """Serve FUSE `operations` in `folder` until a signal, an unmount or the end of `--run`."""
    where = os.path.realpath(folder)
    context = click.get_current_context()
    with child_command(run) as child:

        def ready(stop: Stop) -> None:
            with context.scope(cleanup=False):  # The calling thread has no context of its own.
                report_ready(store, run, {"folder": where}, f"Mounted on {printable(where)}")
            child.start({}, stop)

        run_mount(operations, where, ready, allow_other=allow_other, **options)
    return child.exit_status()


@click.command()
@store_command
@mount_options
@filter_options
def mount(store: Store, only: Filter, **mount_arguments: Any) -> Exit:
    """Show every snapshot, read-only, in an empty FOLDER.

    They are under ids/, names/ and dates/YYYY/MM/DD/, and `latest` is the newest. The mount lasts
    until Ctrl-C or `fusermount3 -u FOLDER`.

    \b
    Example:
      shardwell mount ~/store ~/mnt --run 'diff -r ~/mnt/latest/ ~/work'
    """
    operations = MountedView(View(store, max_age_seconds=1, **only), deduplicated_warn())
    return mount_until_stopped(store, operations, MOUNT_OPTIONS, **mount_arguments)
