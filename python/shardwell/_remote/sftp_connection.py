"""A connection by SFTP, to a server whose host key is known."""

import contextlib
import errno
import functools
import logging
import posixpath
import socket
import stat
from collections.abc import Callable, Iterator
from typing import Any

import paramiko

from shardwell._remote.connection import Connection, RenamingConnection, make_missing_folders
from shardwell._remote.known_hosts import KnownHost
from shardwell._remote.request_runner import PermanentError
from shardwell._remote.sftp_protocol import Packet, Session, attributes, string, uint32, uint64
from shardwell._remote.url import Url, login_settings

# The extensions are specified in OpenSSH's file PROTOCOL.
_FSYNC = "fsync@openssh.com"
_HARD_LINK = "hardlink@openssh.com"
_POSIX_RENAME = "posix-rename@openssh.com"
_STATVFS = "statvfs@openssh.com"
_READ, _WRITE, _CREATE, _EXCLUSIVE = 0x01, 0x02, 0x08, 0x20
_PIECE_BYTES = 32768  # Every server must accept this much data in one packet.
_SERVER_ERRORS = (PermanentError, PermissionError, FileNotFoundError)

# Without a handler, paramiko would print a traceback for each failure that it also raises.
_LOG = logging.getLogger("shardwell.ssh")
_LOG.addHandler(logging.NullHandler())


def connector(url: Url) -> Callable[[], Connection]:
    """Return a function that opens a connection to `url`."""
    return functools.partial(_SftpConnection, login_settings(url, "sftp", "ssh"))


def _log_in(client: Any, settings: dict[str, Any]) -> None:
    """Connect and authenticate. The host key is checked before any credential is sent."""
    port = int(settings.get("port", 22))
    known = KnownHost(settings["host"], port)

    class Policy:
        """Checks every host key: paramiko is given none, so it treats each as missing."""

        def missing_host_key(self, client: Any, name: str, key: Any) -> None:
            known.require(key.asbytes())

    def transport(link: Any, **options: object) -> Any:
        if isinstance(link, socket.socket) and link.family != socket.AF_UNIX:
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        made = paramiko.Transport(link, **options)
        # A server presents the first key type that the client lists, so list the known types first.
        security = made.get_security_options()
        security.key_types = sorted(security.key_types, key=known.has_key_for, reverse=True)
        return made

    # temppath and host_key_policy are options of fsspec's SFTP client.
    not_for_paramiko = ("host", "path", "url_fragment", "temppath", "host_key_policy")
    login = {key: value for key, value in settings.items() if key not in not_for_paramiko}
    client.set_log_channel(_LOG.name)
    client.set_missing_host_key_policy(Policy())
    try:
        client.connect(settings["host"], **login | {"port": port, "transport_factory": transport})
    except paramiko.AuthenticationException as error:
        if not client.get_transport().is_active():
            raise
        raise PermissionError(errno.EACCES, f"cannot log in: {str(error).rstrip('.')}") from error


class _SftpConnection(RenamingConnection):
    def __init__(self, settings: dict[str, Any]) -> None:
        self.root = settings["path"] or "/"
        self._client = paramiko.SSHClient()
        try:
            _log_in(self._client, settings)
            channel = self._client.get_transport().open_session()
            channel.invoke_subsystem("sftp")
            self._session = Session(channel)
        except BaseException:
            self.close()
            raise
        self._has_synced_folder = False

    def close(self) -> None:
        with contextlib.suppress(OSError, EOFError):
            self._client.close()

    def list(self, path: str) -> dict[str, int | None]:
        entries: dict[str, int | None] = {}
        with self._handle(Packet.OPENDIR, string(path)) as handle, contextlib.suppress(EOFError):
            while True:
                page = self._session.request(Packet.READDIR, handle, Packet.NAME)
                for _ in range(page.number()):
                    name, _long_name, (size, kind) = page.text(), page.string(), page.attributes()
                    entries[name] = size if kind == stat.S_IFREG else None
        return {name: size for name, size in entries.items() if name not in (".", "..")}

    def read(self, path: str, offset: int, size: int) -> bytes:
        """Read with pipelined requests. A server may return a short read anywhere in a file."""
        data = bytearray()
        with self._open(path, _READ) as handle, contextlib.suppress(EOFError):
            count = 2
            while len(data) < size:
                starts = range(len(data), size, _PIECE_BYTES)[:count]
                sizes = [min(_PIECE_BYTES, size - start) for start in starts]
                requests = (
                    handle + uint64(offset + start) + uint32(asked)
                    for start, asked in zip(starts, sizes, strict=True)
                )
                replies = self._session.request_all(Packet.READ, requests)
                # `size` may far exceed the file, so the pipeline deepens only after two full reads.
                count = 256
                for asked, reply in zip(sizes, replies, strict=True):
                    part = reply.expect(Packet.DATA).string()
                    if not 0 < len(part) <= asked:
                        raise PermanentError(
                            errno.EPROTO, f"the server gave {len(part)} bytes for {asked}"
                        )
                    data += part
                    if len(part) < asked:
                        count = 1
                        break
        return bytes(data)

    def size(self, path: str) -> int:
        size, _ = self._status(path)
        if size is None:
            raise PermanentError(errno.EPROTO, "the server does not tell the size of a file")
        return size

    def upload(self, path: str, data: bytes) -> None:
        try:
            with self._open(path, _WRITE | _CREATE | _EXCLUSIVE) as handle:
                requests = (
                    handle + uint64(start) + string(data[start : start + _PIECE_BYTES])
                    for start in range(0, len(data), _PIECE_BYTES)
                )
                for reply in self._session.request_all(Packet.WRITE, requests):
                    reply.expect(Packet.STATUS)
                if _FSYNC in self._session.extensions:
                    self._session.request(Packet.EXTENDED, string(_FSYNC) + handle)
        except PermanentError as error:
            # SFTP 3 has no status code for a full disk, which a store must tell from a broken one.
            if error.errno == errno.EIO and self._lacks_room(len(data)):
                raise PermanentError(errno.ENOSPC, error.strerror) from error
            raise

    def rename(self, old: str, new: str) -> None:
        """Try OpenSSH's POSIX rename first, because the standard one need not replace `new`.

        Some servers support that extension without advertising it.
        """
        paths = string(old) + string(new)
        try:
            self._session.request(Packet.EXTENDED, string(_POSIX_RENAME) + paths)
        except _SERVER_ERRORS:
            if _POSIX_RENAME in self._session.extensions:
                raise
            self._session.request(Packet.RENAME, paths)

    def link(self, old: str, new: str) -> bool:
        if _HARD_LINK in self._session.extensions:
            with contextlib.suppress(*_SERVER_ERRORS):
                self._session.request(
                    Packet.EXTENDED, string(_HARD_LINK) + string(old) + string(new)
                )
                return True
        return False

    def remove(self, path: str) -> None:
        self._session.request(Packet.REMOVE, string(path))

    def has_folder(self, path: str) -> bool:
        try:
            return self._status(path)[1] == stat.S_IFDIR
        except FileNotFoundError:
            return False

    def make_folders(self, path: str) -> None:
        make_missing_folders(self, path, self._make_folder)

    def remove_if_empty(self, path: str) -> bool:
        with contextlib.suppress(*_SERVER_ERRORS):
            self._session.request(Packet.RMDIR, string(path))
            return True
        return False

    def _make_folder(self, path: str) -> None:
        try:
            self._session.request(Packet.MKDIR, string(path) + attributes(0o700))
        except _SERVER_ERRORS:
            if not self.has_folder(path):
                raise
        self.sync_folder(posixpath.dirname(path))

    def sync_folder(self, path: str) -> None:
        """Sync a folder by opening it as a file, which OpenSSH allows.

        A server that does not allow it returns the same error as one whose disk fails. So the error
        is raised only if this connection has synced a folder before.
        """
        if _FSYNC not in self._session.extensions:
            return
        try:
            with self._open(path, _READ) as handle:
                self._session.request(Packet.EXTENDED, string(_FSYNC) + handle)
        except PermanentError:
            if self._has_synced_folder:
                raise
        except (PermissionError, FileNotFoundError):
            pass  # The user may be unable to read the folder above the device.
        else:
            self._has_synced_folder = True

    def _status(self, path: str) -> tuple[int | None, int]:
        return self._session.request(Packet.STAT, string(path), Packet.ATTRS).attributes()

    def _lacks_room(self, size_bytes: int) -> bool:
        if _STATVFS in self._session.extensions:
            with contextlib.suppress(*_SERVER_ERRORS):
                fields = string(_STATVFS) + string(self.root)
                reply = self._session.request(Packet.EXTENDED, fields, Packet.EXTENDED_REPLY)
                _, block_bytes, blocks, _, available = (reply.number(8) for _ in range(5))
                return blocks > 0 and available * block_bytes <= size_bytes
        return False

    def _open(self, path: str, flags: int) -> contextlib.AbstractContextManager[bytes]:
        return self._handle(Packet.OPEN, string(path) + uint32(flags) + attributes())

    @contextlib.contextmanager
    def _handle(self, kind: Packet, fields: bytes) -> Iterator[bytes]:
        """Yield an open handle. The reply to the close is checked, as it may report a failed
        write."""
        handle = string(self._session.request(kind, fields, Packet.HANDLE).string())
        try:
            yield handle
        except _SERVER_ERRORS:
            self._session.request_all(Packet.CLOSE, [handle])
            raise
        self._session.request(Packet.CLOSE, handle)
