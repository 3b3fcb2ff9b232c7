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

from shardwell._remote.link import Final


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
_MOST_PACKET_BYTES = 1 << 24
_MOST_UNANSWERED = 64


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
    """A packet from the server, whose fields are taken in order."""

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
        """The size if it is given, and the type of file as `stat.S_IFMT` has it, or else 0."""
        flags = self.number()
        size = self.number(8) if flags & _HAS_SIZE else None
        self._take(8 if flags & _HAS_OWNER else 0)
        mode = self.number() if flags & _HAS_MODE else 0
        self._take(8 if flags & _HAS_TIMES else 0)
        for _ in range(2 * self.number() if flags & _HAS_MORE else 0):
            self.string()
        return size, stat.S_IFMT(mode & 0xFFFF)

    def expect(self, kind: Packet) -> Reply:
        """Raise the failure that it reports, if any. The end of a file or a list is EOFError."""
        if self.kind == Packet.STATUS and (code := self.number()) != _OK:
            words = f"the server says {(self.has_more() and self.text()) or code}"
            if code == _END_OF_FILE and kind in (Packet.DATA, Packet.NAME):
                raise EOFError
            if code == _NO_SUCH_FILE:
                raise FileNotFoundError(errno.ENOENT, words)
            if code == _PERMISSION_DENIED:
                raise PermissionError(errno.EACCES, words)
            raise Final(_ERRNOS.get(code, errno.EIO), words)
        if self.kind != kind:
            raise _garbled()
        return self

    def _take(self, size_bytes: int) -> bytes:
        start, self._offset = self._offset, self._offset + size_bytes
        if self._offset > len(self._packet):
            raise _garbled()
        return self._packet[start : self._offset]


class Session:
    """A broken connection is a ConnectionError, and never the end of a file or of a list."""

    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._last_id = 0
        self._send(Packet.INIT, uint32(_VERSION))
        greeting = self._receive().expect(Packet.VERSION)
        if (version := greeting.number()) != _VERSION:
            raise Final(errno.EPROTO, f"the server speaks version {version} of SFTP, and not 3")
        self.extensions: set[str] = set()
        while greeting.has_more():
            self.extensions.add(greeting.text())
            greeting.string()

    def ask(self, kind: Packet, fields: bytes, answer: Packet = Packet.STATUS) -> Reply:
        return self.ask_all(kind, [fields])[0].expect(answer)

    def ask_all(self, kind: Packet, requests: Iterable[bytes]) -> list[Reply]:
        """The replies, in the order of the requests. Many are under way at once."""
        unsent = iter(requests)
        unanswered: set[int] = set()
        replies: dict[int, Reply] = {}
        while True:
            for fields in islice(unsent, _MOST_UNANSWERED - len(unanswered)):
                self._last_id += 1
                unanswered.add(self._last_id)
                self._send(kind, uint32(self._last_id) + fields)
            if not unanswered:
                return [replies[number] for number in sorted(replies)]
            reply = self._receive()
            if (number := reply.number()) not in unanswered:
                raise _garbled()
            unanswered.remove(number)
            replies[number] = reply

    def _send(self, kind: Packet, fields: bytes) -> None:
        try:
            self._channel.sendall(string(bytes([kind]) + fields))
        except (OSError, EOFError) as error:
            raise _dropped() from error

    def _receive(self) -> Reply:
        size_bytes = int.from_bytes(self._read(4), "big")
        if size_bytes > _MOST_PACKET_BYTES:
            raise _garbled()
        return Reply(self._read(size_bytes))

    def _read(self, size_bytes: int) -> bytes:
        data = bytearray()
        while len(data) < size_bytes:
            if not (part := self._channel.recv(size_bytes - len(data))):
                raise _dropped()
            data += part
        return bytes(data)


def _garbled() -> ConnectionError:
    return ConnectionError("the server's answer is not SFTP")


def _dropped() -> ConnectionError:
    return ConnectionError("the server closed the connection")
