"""The packets of SFTP version 3 (draft-ietf-secsh-filexfer-02), over an SSH channel.

paramiko has a client, but it drops the answer to a close, and has no public way to ask for a sync.
"""

from __future__ import annotations

import errno
import stat
import struct
from collections.abc import Iterable
from enum import IntEnum
from itertools import islice
from typing import Any

from shardwell._remote.request_runner import PermanentError


class Packet(IntEnum):
    INIT = 1
    VERSION = 2
    OPEN = 3
    CLOSE = 4
    READ = 5
    WRITE = 6
    OPENDIR = 11
    READDIR = 12
    REMOVE = 13
    MKDIR = 14
    RMDIR = 15
    STAT = 17
    RENAME = 18
    STATUS = 101
    HANDLE = 102
    DATA = 103
    NAME = 104
    ATTRS = 105
    EXTENDED = 200
    EXTENDED_REPLY = 201


_VERSION = 3
_OK, _END_OF_FILE, _NO_SUCH_FILE, _PERMISSION_DENIED = range(4)
# 14 and 15 are of later versions, but some servers send them anyway.
_ERRNOS = {8: errno.ENOTSUP, 14: errno.ENOSPC, 15: errno.EDQUOT}
_HAS_SIZE, _HAS_OWNER, _HAS_MODE, _HAS_TIMES, _HAS_MORE = 1, 2, 4, 8, 1 << 31
_MAX_PACKET_BYTES = 1 << 24
_MAX_IN_FLIGHT = 64


def uint32(number: int) -> bytes:
    return struct.pack(">I", number)


def uint64(number: int) -> bytes:
    return struct.pack(">Q", number)


def string(value: str | bytes) -> bytes:
    data = value.encode(errors="surrogateescape") if isinstance(value, str) else value
    return uint32(len(data)) + data


def attributes(mode: int | None = None) -> bytes:
    return uint32(0) if mode is None else uint32(_HAS_MODE) + uint32(mode)


class Reply:
    """A packet from the server. Each method consumes the next field."""

    def __init__(self, packet: bytes) -> None:
        self._packet = packet
        self._offset = 0
        self.kind = self.number(1)

    def has_more(self) -> bool:
        return self._offset < len(self._packet)

    def number(self, size_bytes: int = 4) -> int:
        return int.from_bytes(self._take(size_bytes), "big")

    def string(self) -> bytes:
        return self._take(self.number())

    def text(self) -> str:
        return self.string().decode(errors="surrogateescape")

    def attributes(self) -> tuple[int | None, int]:
        """Return a file's size (None if not given) and its `stat.S_IFMT` type (0 if not given)."""
        flags = self.number()
        size = self.number(8) if flags & _HAS_SIZE else None
        self._take(8 if flags & _HAS_OWNER else 0)
        mode = self.number() if flags & _HAS_MODE else 0
        self._take(8 if flags & _HAS_TIMES else 0)
        for _ in range(2 * self.number() if flags & _HAS_MORE else 0):
            self.string()
        return size, stat.S_IFMT(mode & 0xFFFF)

    def expect(self, kind: Packet) -> Reply:
        """Return this reply if it is of type `kind`, and raise the error that it reports if not.

        The end of a file or of a listing raises EOFError.
        """
        if self.kind == Packet.STATUS and (code := self.number()) != _OK:
            message = f"the server says {(self.has_more() and self.text()) or code}"
            if code == _END_OF_FILE and kind in (Packet.DATA, Packet.NAME):
                raise EOFError
            if code == _NO_SUCH_FILE:
                raise FileNotFoundError(errno.ENOENT, message)
            if code == _PERMISSION_DENIED:
                raise PermissionError(errno.EACCES, message)
            raise PermanentError(_ERRNOS.get(code, errno.EIO), message)
        if self.kind != kind:
            raise _protocol_error()
        return self

    def _take(self, size_bytes: int) -> bytes:
        start, self._offset = self._offset, self._offset + size_bytes
        if self._offset > len(self._packet):
            raise _protocol_error()
        return self._packet[start : self._offset]


class Session:
    """An SFTP session. A broken connection raises ConnectionError and never EOFError, so that it
    cannot be mistaken for the end of a file or of a listing."""

    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._last_id = 0
        self._send(Packet.INIT, uint32(_VERSION))
        greeting = self._receive().expect(Packet.VERSION)
        if (version := greeting.number()) != _VERSION:
            raise PermanentError(
                errno.EPROTO, f"the server speaks version {version} of SFTP, and not 3"
            )
        self.extensions: set[str] = set()
        while greeting.has_more():
            self.extensions.add(greeting.text())
            greeting.string()

    def request(self, kind: Packet, fields: bytes, answer: Packet = Packet.STATUS) -> Reply:
        """Send one request, and return its reply, which must be of type `answer`."""
        return self.request_all(kind, [fields])[0].expect(answer)

    def request_all(self, kind: Packet, requests: Iterable[bytes]) -> list[Reply]:
        """Send requests in a pipeline, and return their replies in the same order."""
        unsent = iter(requests)
        unanswered: set[int] = set()
        replies: dict[int, Reply] = {}
        while True:
            for fields in islice(unsent, _MAX_IN_FLIGHT - len(unanswered)):
                self._last_id += 1
                unanswered.add(self._last_id)
                self._send(kind, uint32(self._last_id) + fields)
            if not unanswered:
                return [replies[number] for number in sorted(replies)]
            reply = self._receive()
            if (number := reply.number()) not in unanswered:
                raise _protocol_error()
            unanswered.remove(number)
            replies[number] = reply

    def _send(self, kind: Packet, fields: bytes) -> None:
        try:
            self._channel.sendall(string(bytes([kind]) + fields))
        except (OSError, EOFError) as error:
            raise _connection_closed() from error

    def _receive(self) -> Reply:
        size_bytes = int.from_bytes(self._read(4), "big")
        if size_bytes > _MAX_PACKET_BYTES:
            raise _protocol_error()
        return Reply(self._read(size_bytes))

    def _read(self, size_bytes: int) -> bytes:
        data = bytearray()
        while len(data) < size_bytes:
            if not (part := self._channel.recv(size_bytes - len(data))):
                raise _connection_closed()
            data += part
        return bytes(data)


def _protocol_error() -> ConnectionError:
    return ConnectionError("the server's answer is not SFTP")


def _connection_closed() -> ConnectionError:
    return ConnectionError("the server closed the connection")
