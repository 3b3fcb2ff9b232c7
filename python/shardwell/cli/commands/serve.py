"""The `serve` command."""

import contextlib
import re
import threading

import click

from shardwell import InvalidArgument, Store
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
from shardwell.cli._filter_options import filtered_snapshot
from shardwell.cli._formatting import short_name
from shardwell.cli._output import Exit, human_bytes, warn
from shardwell.cli._serving import child_command, deduplicated_warn, report_ready
from shardwell.cli._store_command import store_command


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
    help="Use TCP. With a HOST, anyone who can reach it may connect. Port 0 picks a free one.",
)
@click.option("--overlay", is_flag=True, help="Accept writes, and throw them away at the end.")
@click.option(
    "--overlay-folder",
    type=click.Path(exists=True, file_okay=False),
    help="Keep the writes here, encrypted; implies --overlay.  [default: $TMPDIR]",
)
@click.option("--run", metavar="COMMAND", help="Run a shell command with $uri set, and then stop.")
@filtered_snapshot
def serve(
    store: Store,
    snapshot: str,
    path: str,
    socket: str | None,
    listen: str | None,
    overlay: bool,
    overlay_folder: str | None,
    run: str | None,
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
        enter(serving(endpoint, Export(disk, found.id.encode(), deduplicated_warn())))
        child, ended = enter(child_command(run)), threading.Event()
        facts = {"uri": uri, "snapshot": found.id, "size_bytes": disk.size_bytes}
        manner = "with writes thrown away" if writable else "read-only"
        text = f"Serving {short_name(found)}, {human_bytes(disk.size_bytes)}, {manner}, at {uri}"
        with contextlib.suppress(KeyboardInterrupt):
            report_ready(store, run, facts | {"overlay": writable}, text)
            child.start({"uri": uri}, ended.set)
            ended.wait()
    return child.exit_status()
