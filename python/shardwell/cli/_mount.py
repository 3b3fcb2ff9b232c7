"""The commands that offer snapshots to other programs: `mount` and `serve`."""

import contextlib
import functools
import os
import re
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import click

from shardwell import InvalidArgument, Store
from shardwell._mount.mounted_view import MOUNT_OPTIONS, MountedView
from shardwell._mount.mounting import Stop, run_mount
from shardwell._mount.nbd_protocol import Export
from shardwell._mount.nbd_server import (
    Endpoint,
    on_port,
    on_private_port,
    on_private_socket,
    on_unix_socket,
    serving,
)
from shardwell._mount.overlay import Overlay
from shardwell._mount.view import View
from shardwell.cli._errand import Errand
from shardwell.cli._inputs import claim_input
from shardwell.cli._output import Exit, human_bytes, printable, result, warn
from shardwell.cli._results import short_name
from shardwell.cli._stores import store_command

_Command = TypeVar("_Command", bound=Callable[..., object])


def reporter() -> Callable[[str], None]:
    """Clients try a failed read again and again. It is told once."""
    return functools.lru_cache(1024)(warn)


def _announce(store: Store, run: str | None, as_json: bool, value: object, text: str) -> None:
    """With --run, standard output is the command's, and warnings can wait for its end."""
    result(as_json, value, f"{text}. Stop with Ctrl-C." if run is None else "")
    for warning in store.warnings() if run is None else ():
        warn(warning)


def _errand(run: str | None, as_json: bool) -> Errand:
    if run is not None:
        claim_input("-", "the input of --run")
    return Errand(run, as_json)


def mount_options(command: _Command) -> _Command:
    """The argument FOLDER, and the other keywords of `mount_until_stopped`."""
    click.option(
        "--allow-other", is_flag=True, help="Let in other users, as far as each file's mode does."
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
    as_json: bool,
) -> Exit:
    where = os.path.realpath(folder)
    with _errand(run, as_json) as errand:

        def ready(stop: Stop) -> None:
            _announce(store, run, as_json, {"folder": where}, f"Mounted on {printable(where)}")
            errand.start({}, stop)

        run_mount(operations, where, ready, allow_other=allow_other, **options)
    return errand.verdict()


@click.command()
@store_command
@mount_options
def mount(store: Store, **how: Any) -> Exit:
    """Show every snapshot, read-only, in an empty FOLDER.

    They are under ids/, names/ and dates/YYYY/MM/DD/, and `latest` is the newest. The mount lasts
    until Ctrl-C or `fusermount3 -u FOLDER`.

    \b
    Example:
      shardwell mount ~/store ~/mnt --run 'diff -r ~/mnt/latest/ ~/work'
    """
    operations = MountedView(View(store, max_age_seconds=1), reporter())
    return mount_until_stopped(store, operations, MOUNT_OPTIONS, **how)


def _address(listen: str) -> tuple[str | None, int]:
    match = re.fullmatch(r"(?:(?:\[(.+)\]|([^:]+)):)?([0-9]{1,5})", listen)
    if not match or int(match[3]) > 65535:
        raise InvalidArgument(f"--listen takes PORT or HOST:PORT, not {listen!r}")
    return match[1] or match[2], int(match[3])


def _endpoint(
    socket: str | None, listen: str | None
) -> contextlib.AbstractContextManager[Endpoint]:
    if socket is not None and listen is not None:
        raise InvalidArgument("give --socket or --listen, not both")
    if socket == "":
        raise InvalidArgument("the path of --socket is empty")
    if listen is None:
        return on_unix_socket(socket) if socket else on_private_socket()
    host, port = _address(listen)
    return on_port(host, port) if host else on_private_port(port)


@click.command()
@store_command
@click.argument("snapshot")
@click.argument("path", default="")
@click.option("--socket", metavar="PATH", help="Make the Unix socket here.  [default: in $TMPDIR]")
@click.option(
    "--listen",
    metavar="[HOST:]PORT",
    help="Use TCP. With a HOST, whoever can reach it is let in. Port 0 is any that is free.",
)
@click.option("--overlay", is_flag=True, help="Accept writes, and throw them away at the end.")
@click.option(
    "--overlay-folder",
    type=click.Path(exists=True, file_okay=False),
    help="Keep them here, encrypted; implies --overlay.  [default: $TMPDIR]",
)
@click.option("--run", metavar="COMMAND", help="Run a shell command with $uri set, and then stop.")
def serve(
    store: Store,
    snapshot: str,
    path: str,
    socket: str | None,
    listen: str | None,
    overlay: bool,
    overlay_folder: str | None,
    run: str | None,
    as_json: bool,
) -> Exit:
    """Offer an image, or a snapshot's file, as an NBD block device.

    The snapshot is never changed. Only you can connect, unless --listen names a host.

    \b
    Example:
      shardwell serve ~/store laptop --overlay --run 'qemu-system-x86_64 -hda $uri'
    """
    listening = _endpoint(socket, listen)
    writable = overlay or overlay_folder is not None
    found = store.snapshot(snapshot)
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        image = enter(store.open_file(found, path))
        disk = enter(contextlib.closing(Overlay(image, overlay_folder))) if writable else image
        endpoint = enter(listening)
        uri = endpoint.uri
        if listen and _address(listen)[0]:
            warn(f"whoever can reach {uri} can read the image: there is no password or encryption")
        enter(serving(endpoint, Export(disk, found.id.encode(), reporter())))
        errand, ended = enter(_errand(run, as_json)), threading.Event()
        facts = {"uri": uri, "snapshot": found.id, "size_bytes": disk.size_bytes}
        manner = "with writes thrown away" if writable else "read-only"
        text = f"Serving {short_name(found)}, {human_bytes(disk.size_bytes)}, {manner}, at {uri}"
        with contextlib.suppress(KeyboardInterrupt):
            _announce(store, run, as_json, facts | {"overlay": writable}, text)
            errand.start({"uri": uri}, ended.set)
            ended.wait()
    return errand.verdict()
