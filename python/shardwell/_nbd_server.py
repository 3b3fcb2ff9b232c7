"""Listens for NBD clients, and gives each a thread."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import socket
import stat
import threading
import urllib.parse
from collections.abc import Iterator
from typing import NamedTuple

from shardwell._errors import IoError
from shardwell._nbd_protocol import Conversation, Export

_MOST_CLIENTS = 16


class Endpoint(NamedTuple):
    listener: socket.socket
    uri: str
    is_local: bool


@contextlib.contextmanager
def on_port(host: str, port: int) -> Iterator[Endpoint]:
    """Port zero is any that is free."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise IoError(f"cannot listen on port {port} of {host}: {error}") from None
    with listener:
        host, port = listener.getsockname()[:2]
        uri = f"nbd://[{host}]:{port}" if ":" in host else f"nbd://{host}:{port}"
        yield Endpoint(listener, uri, ipaddress.ip_address(host).is_loopback)


@contextlib.contextmanager
def on_unix_socket(path: str) -> Iterator[Endpoint]:
    """Only its owner may connect. It replaces a socket that a killed server left."""
    with socket.socket(socket.AF_UNIX) as listener, contextlib.ExitStack() as undo:
        try:
            if _is_abandoned(path):
                os.unlink(path)
            listener.bind(path)
        except OSError as error:
            raise IoError(f"cannot make the socket {path}: {error.strerror or error}") from None
        path = os.path.abspath(path)
        undo.callback(_remove, path)
        os.chmod(path, 0o600)
        listener.listen()
        yield Endpoint(
            listener, "nbd+unix:///?socket=" + urllib.parse.quote(os.fsencode(path)), True
        )


def _remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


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
def serving(listener: socket.socket, export: Export) -> Iterator[None]:
    """Serve in the background. At the end of the block, clients are cut off."""
    clients: dict[socket.socket, threading.Thread] = {}
    stopping = threading.Event()

    def converse(connection: socket.socket) -> None:
        with connection:
            if connection.family != socket.AF_UNIX:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            Conversation(connection, export).run()

    def accept() -> None:
        while not stopping.is_set():
            for finished in [key for key, thread in clients.items() if not thread.is_alive()]:
                del clients[finished]
            if len(clients) >= _MOST_CLIENTS:  # The next waits its turn.
                stopping.wait(0.05)
                continue
            try:
                connection, _ = listener.accept()
            except OSError:  # The end has come, or else descriptors are short for now.
                stopping.wait(0.05)
                continue
            clients[connection] = threading.Thread(target=converse, args=[connection])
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
