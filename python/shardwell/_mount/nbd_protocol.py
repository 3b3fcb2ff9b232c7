"""One client's conversation in the Network Block Device protocol, "fixed newstyle"."""

from __future__ import annotations

import enum
import errno
import itertools
import socket
import struct
from collections.abc import Callable
from dataclasses import dataclass

from shardwell._errors import Error
from shardwell._mount.overlay import Overlay
from shardwell._store.snapshot_file import SnapshotFile

_MOST_PAYLOAD_BYTES = 32 << 20
_MOST_OPTION_BYTES = 64 << 10
_MOST_OPTIONS = 256
_HANDSHAKE_SECONDS = 30
# A client asks again for what an answer about holes does not cover.
_MOST_MAPPED_BYTES = 128 << 20
_MOST_STRETCHES = 4096

_OPTION_MAGIC = b"IHAVEOPT"
_OPTION_REPLY_MAGIC = 0x3E889045565A9
_REQUEST_MAGIC = 0x25609513
_SIMPLE_REPLY_MAGIC = 0x67446698
_STRUCTURED_REPLY_MAGIC = 0x668E33EF
_FIXED_NEWSTYLE, _NO_ZEROES = 1, 2
_INFO_EXPORT, _INFO_BLOCK_SIZE = 0, 3
_ALLOCATION, _ALLOCATION_ID, _HOLE_OF_ZEROS = b"base:allocation", 1, 3
_LAST_CHUNK = 1
# The protocol's numbers for errors, which happen to be those of Linux.
_EPERM, _EIO, _EINVAL, _ENOSPC = 1, 5, 22, 28


class _Option(enum.IntEnum):
    EXPORT_NAME = 1
    ABORT = 2
    LIST = 3
    INFO = 6
    GO = 7
    STRUCTURED_REPLY = 8
    LIST_META_CONTEXT = 9
    SET_META_CONTEXT = 10


class _Answer(enum.IntEnum):
    ACK = 1
    SERVER = 2
    INFO = 3
    META_CONTEXT = 4
    UNSUPPORTED = 0x8000_0001
    INVALID = 0x8000_0003
    UNKNOWN_EXPORT = 0x8000_0006


class _Can(enum.IntFlag):
    HAS_FLAGS = 1
    READ_ONLY = 2
    FLUSH = 4
    TRIM = 32
    WRITE_ZEROES = 64
    MULTI_CONN = 256


class _Command(enum.IntEnum):
    READ = 0
    WRITE = 1
    DISCONNECT = 2
    FLUSH = 3
    TRIM = 4
    WRITE_ZEROES = 6
    BLOCK_STATUS = 7


class _Chunk(enum.IntEnum):
    NONE = 0
    DATA = 1
    BLOCK_STATUS = 5
    ERROR = 0x8001


_CHANGES = (_Command.WRITE, _Command.TRIM, _Command.WRITE_ZEROES)
_NO_HOLE, _ONE_STRETCH = 2, 8
_ALLOWED_FLAGS: dict[int, int] = {
    _Command.WRITE_ZEROES: _NO_HOLE,
    _Command.BLOCK_STATUS: _ONE_STRETCH,
}


class _Refused(Exception):
    """An option or a request gets this code for an answer, and the conversation goes on."""

    def __init__(self, code: int) -> None:
        self.code = code


class _Ended(Exception):
    """The client has left, or is so far out of step that nothing more can be understood."""


class _Fields:
    """The data of an option."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def take(self, count: int) -> bytes:
        self._at += count
        if self._at > len(self._data):
            raise _Refused(_Answer.INVALID)
        return self._data[self._at - count : self._at]

    def number(self, width: int) -> int:
        return int.from_bytes(self.take(width), "big")

    def text(self) -> bytes:
        return self.take(self.number(4))

    def end(self) -> None:
        if self._at != len(self._data):
            raise _Refused(_Answer.INVALID)


@dataclass(frozen=True)
class Export:
    """It is also the default export, whose name is empty. `report` learns why a request failed."""

    disk: SnapshotFile | Overlay
    name: bytes
    report: Callable[[str], None]


class Conversation:
    def __init__(self, connection: socket.socket, export: Export) -> None:
        self._connection, self._export, self._disk = connection, export, export.disk
        self._is_structured = self._maps_holes = False

    def run(self) -> None:
        """Until the client leaves or the connection is shut down."""
        try:
            with self._connection.makefile("rb") as self._input:
                self._connection.settimeout(_HANDSHAKE_SECONDS)
                self._negotiate()
                self._connection.settimeout(None)
                while True:
                    self._serve_request()
        except (_Ended, OSError):
            return

    def _receive(self, count: int) -> bytes:
        data = self._input.read(count)
        if len(data) != count:
            raise _Ended
        return data

    def _negotiate(self) -> None:
        offered = _FIXED_NEWSTYLE | _NO_ZEROES
        self._connection.sendall(b"NBDMAGIC" + _OPTION_MAGIC + struct.pack(">H", offered))
        (flags,) = struct.unpack(">I", self._receive(4))
        if flags & ~offered:
            raise _Ended
        for _ in range(_MOST_OPTIONS):
            magic, option, length = struct.unpack(">8sII", self._receive(16))
            if magic != _OPTION_MAGIC or length > _MOST_OPTION_BYTES:
                break
            data = self._receive(length)
            if option == _Option.EXPORT_NAME:
                if data not in (b"", self._export.name):
                    break
                self._connection.sendall(self._facts() + bytes(0 if flags & _NO_ZEROES else 124))
                return
            try:
                self._grant(option, _Fields(data))
            except _Refused as refused:
                self._answer(option, refused.code)
                continue
            self._answer(option, _Answer.ACK)
            if option == _Option.GO:
                return
            if option == _Option.ABORT:
                break
        raise _Ended

    def _answer(self, option: int, kind: int, data: bytes = b"") -> None:
        head = struct.pack(">QIII", _OPTION_REPLY_MAGIC, option, kind, len(data))
        self._connection.sendall(head + data)

    def _facts(self) -> bytes:
        writing = _Can.FLUSH | _Can.TRIM | _Can.WRITE_ZEROES
        flags = writing if isinstance(self._disk, Overlay) else _Can.READ_ONLY
        return struct.pack(">QH", self._disk.size_bytes, flags | _Can.HAS_FLAGS | _Can.MULTI_CONN)

    def _grant(self, option: int, fields: _Fields) -> None:
        """All that comes before the acknowledgement."""
        if option == _Option.LIST:
            fields.end()
            name = self._export.name
            self._answer(option, _Answer.SERVER, struct.pack(">I", len(name)) + name)
        elif option in (_Option.INFO, _Option.GO):
            name = fields.text()
            fields.take(2 * fields.number(2))
            fields.end()
            self._require_export(name)
            self._answer(option, _Answer.INFO, struct.pack(">H", _INFO_EXPORT) + self._facts())
            sizes = struct.pack(">HIII", _INFO_BLOCK_SIZE, 1, 4096, _MOST_PAYLOAD_BYTES)
            self._answer(option, _Answer.INFO, sizes)
        elif option == _Option.STRUCTURED_REPLY:
            fields.end()
            self._is_structured = True
        elif option in (_Option.LIST_META_CONTEXT, _Option.SET_META_CONTEXT):
            self._grant_contexts(option, fields)
        elif option != _Option.ABORT:
            raise _Refused(_Answer.UNSUPPORTED)

    def _grant_contexts(self, option: int, fields: _Fields) -> None:
        name = fields.text()
        queries = [fields.text() for _ in range(fields.number(4))]
        fields.end()
        self._require_export(name)
        if option == _Option.LIST_META_CONTEXT:
            number, matches = 0, not queries or _ALLOCATION in queries or b"base:" in queries
        elif self._is_structured:
            number = _ALLOCATION_ID
            matches = self._maps_holes = _ALLOCATION in queries
        else:
            raise _Refused(_Answer.INVALID)
        if matches:
            self._answer(option, _Answer.META_CONTEXT, struct.pack(">I", number) + _ALLOCATION)

    def _require_export(self, name: bytes) -> None:
        if name not in (b"", self._export.name):
            raise _Refused(_Answer.UNKNOWN_EXPORT)

    def _serve_request(self) -> None:
        magic, flags, command, cookie, offset, length = struct.unpack(">IHHQQI", self._receive(28))
        payload_bytes = length if command == _Command.WRITE else 0
        is_lost = magic != _REQUEST_MAGIC or payload_bytes > _MOST_PAYLOAD_BYTES
        if is_lost or command == _Command.DISCONNECT:
            raise _Ended
        payload = self._receive(payload_bytes)
        code, chunk, data = 0, _Chunk.NONE, b""
        try:
            self._check(command, flags, offset, length)
            chunk, data = self._carry_out(command, flags, offset, length, payload)
        except _Refused as refused:
            code = refused.code
        except (Error, OSError) as error:
            verb = "write" if command in _CHANGES else "read"
            self._export.report(f"cannot {verb} {length} bytes at {offset}: {error}")
            is_full = getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            code = _ENOSPC if is_full else _EIO
        if not self._is_structured:
            self._connection.sendall(struct.pack(">IIQ", _SIMPLE_REPLY_MAGIC, code, cookie) + data)
            return
        if code:
            chunk, data = _Chunk.ERROR, struct.pack(">IH", code, 0)
        where = struct.pack(">Q", offset) if chunk == _Chunk.DATA else b""
        size = len(where) + len(data)
        head = struct.pack(">IHHQI", _STRUCTURED_REPLY_MAGIC, _LAST_CHUNK, chunk, cookie, size)
        self._connection.sendall(head + where)
        self._connection.sendall(data)

    def _check(self, command: int, flags: int, offset: int, length: int) -> None:
        if command in _CHANGES and not isinstance(self._disk, Overlay):
            raise _Refused(_EPERM)
        if flags & ~_ALLOWED_FLAGS.get(command, 0):
            raise _Refused(_EINVAL)
        if offset + length > self._disk.size_bytes:
            is_write = command in (_Command.WRITE, _Command.WRITE_ZEROES)
            raise _Refused(_ENOSPC if is_write else _EINVAL)

    def _carry_out(
        self, command: int, flags: int, offset: int, length: int, payload: bytes
    ) -> tuple[_Chunk, bytes]:
        if command == _Command.READ and length <= _MOST_PAYLOAD_BYTES:
            return _Chunk.DATA if length else _Chunk.NONE, self._disk.read_at(offset, length)
        if command == _Command.BLOCK_STATUS and self._maps_holes and length:
            found = self._disk.stretches(offset, min(length, _MOST_MAPPED_BYTES))
            told = itertools.islice(found, 1 if flags & _ONE_STRETCH else _MOST_STRETCHES)
            rows = (struct.pack(">II", size, hole * _HOLE_OF_ZEROS) for _, size, hole in told)
            return _Chunk.BLOCK_STATUS, struct.pack(">I", _ALLOCATION_ID) + b"".join(rows)
        if command in _CHANGES and isinstance(self._disk, Overlay):
            if command == _Command.WRITE:
                self._disk.write_at(offset, payload)
            else:
                self._disk.zero(offset, length)
        elif command != _Command.FLUSH:  # Nothing is to outlive the server.
            raise _Refused(_EINVAL)
        return _Chunk.NONE, b""
