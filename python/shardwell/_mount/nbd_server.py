"""Listens for NBD clients, and gives each a thread."""

import contextlib
import os
import socket
import stat
import sys
import tempfile
import threading
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from shardwell import IoError
from shardwell._mount.nbd_protocol import Export, NbdSession

_MAX_CLIENTS = 16
_ESTABLISHED = "01"


class Endpoint(NamedTuple):
    """A listening socket, its NBD URI, and the test that an accepted connection must pass."""

    listener: socket.socket
    uri: str
    admits: Callable[[socket.socket], bool] = lambda _: True


def _is_own_user(connection: socket.socket) -> bool:
    """Whether the peer of an IPv4 loopback connection is still open and belongs to this user."""

    def as_listed(host: str, port: int) -> str:
        return f"{int.from_bytes(socket.inet_aton(host), sys.byteorder):08X}:{port:04X}"

    try:
        theirs, ours = as_listed(*connection.getpeername()), as_listed(*connection.getsockname())
        # A client may reach an IPv4 address from an IPv6 socket, which is listed in another table.
        for name in filter(os.path.exists, ("/proc/self/net/tcp", "/proc/self/net/tcp6")):
            with open(name) as table:
                for row in map(str.split, table):
                    if (row[1][-13:], row[2][-13:], row[3]) == (theirs, ours, _ESTABLISHED):
                        return int(row[7]) == os.geteuid()
    except OSError:
        return False
    return False


@contextlib.contextmanager
def on_port(host: str, port: int) -> Iterator[Endpoint]:
    """Listen on a TCP port, for any client. Port 0 picks a free one."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise IoError(f"cannot listen on port {port} of {host}: {error}") from None
    with listener:
        host, port = listener.getsockname()[:2]
        uri = f"nbd://[{host}]:{port}" if ":" in host else f"nbd://{host}:{port}"
        yield Endpoint(listener, uri)


@contextlib.contextmanager
def on_private_port(port: int) -> Iterator[Endpoint]:
    """Listen on a loopback port, and admit only this user's processes."""
    with on_port("127.0.0.1", port) as endpoint:
        yield endpoint._replace(admits=_is_own_user)


@contextlib.contextmanager
def on_private_socket() -> Iterator[Endpoint]:
    """Listen on a Unix socket in a new temporary folder that only this user can enter."""
    with (
        tempfile.TemporaryDirectory(prefix="shardwell-") as folder,
        on_unix_socket(os.path.join(folder, "nbd")) as endpoint,
    ):
        yield endpoint


@contextlib.contextmanager
def on_unix_socket(path: str) -> Iterator[Endpoint]:
    """Listen on a Unix socket that only this user can use, replacing one left by a dead server."""
    with socket.socket(socket.AF_UNIX) as listener, contextlib.ExitStack() as undo:
        try:
            if _is_abandoned(path):
                os.unlink(path)
            listener.bind(path)
        except OSError as error:
            raise IoError(f"cannot make the socket {path}: {error.strerror or error}") from None
        path = os.path.abspath(path)
        undo.callback(Path(path).unlink, missing_ok=True)
        os.chmod(path, 0o600)
        listener.listen()
        yield Endpoint(listener, "nbd+unix:///?socket=" + urllib.parse.quote(os.fsencode(path)))


def _is_abandoned(path: str) -> bool:
    if not os.path.lexists(path) or not stat.S_ISSOCK(os.lstat(path).st_mode):
        return False
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(path)
        except ConnectionRefusedError:
            return True
    return False


@contextlib.contextmanager
def serving(endpoint: Endpoint, export: Export) -> Iterator[None]:
    """Serve `export` on background threads. Leaving the block disconnects all clients."""
    listener = endpoint.listener
    clients: dict[socket.socket, threading.Thread] = {}
    stopping = threading.Event()

    def serve_client(connection: socket.socket) -> None:
        with connection:
            if not endpoint.admits(connection):
                export.report(
                    "another user's client was turned away. To let in every user of this machine,"
                    " give --listen 127.0.0.1:PORT"
                )
                return
            if connection.family != socket.AF_UNIX:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            NbdSession(connection, export).run()

    def accept() -> None:
        while not stopping.is_set():
            for finished in [key for key, thread in clients.items() if not thread.is_alive()]:
                del clients[finished]
            if len(clients) >= _MAX_CLIENTS:  # Further clients wait in the listen queue.
                stopping.wait(0.05)
                continue
            try:
                connection, _ = listener.accept()
            except OSError:  # The listener was shut down, or the process is out of descriptors.
                stopping.wait(0.05)
                continue
            clients[connection] = threading.Thread(target=serve_client, args=[connection])
            clients[connection].start()

    accepting = threading.Thread(target=accept)
    accepting.start()
    try:
        yield
    finally:
        stopping.set()
        listener.shutdown(socket.SHUT_RDWR)
        accepting.join()
        for connection, thread in clients.items():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            thread.join()
