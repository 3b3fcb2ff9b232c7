"""The server's side of the Network Block Device protocol, with "fixed newstyle" negotiation."""

import enum
import errno
import itertools
import socket
import struct
from collections.abc import Callable
from dataclasses import dataclass

from shardwell import Error, SnapshotFile
from shardwell._mount.overlay import Overlay

_MAX_PAYLOAD_BYTES = 32 << 20
_MAX_OPTION_BYTES = 64 << 10
_MAX_OPTIONS = 256
_HANDSHAKE_SECONDS = 30
# These limit one BLOCK_STATUS reply. The client asks again for the range that it leaves out.
_MAX_MAPPED_BYTES = 128 << 20
_MAX_EXTENTS = 4096

_OPTION_MAGIC = b"IHAVEOPT"
_OPTION_REPLY_MAGIC = 0x3E889045565A9
_REQUEST_MAGIC = 0x25609513
_SIMPLE_REPLY_MAGIC = 0x67446698
_STRUCTURED_REPLY_MAGIC = 0x668E33EF
_FIXED_NEWSTYLE, _NO_ZEROES = 1, 2
_INFO_EXPORT, _INFO_BLOCK_SIZE = 0, 3
_ALLOCATION, _ALLOCATION_ID, _HOLE_OF_ZEROS = b"base:allocation", 1, 3
_REPLY_FLAG_DONE = 1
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


class _OptionReply(enum.IntEnum):
    ACK = 1
    SERVER = 2
    INFO = 3
    META_CONTEXT = 4
    UNSUPPORTED = 0x8000_0001
    INVALID = 0x8000_0003
    UNKNOWN_EXPORT = 0x8000_0006


class _TransmissionFlag(enum.IntFlag):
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


class _ReplyType(enum.IntEnum):
    NONE = 0
    DATA = 1
    BLOCK_STATUS = 5
    ERROR = 0x8001


_WRITE_COMMANDS = (_Command.WRITE, _Command.TRIM, _Command.WRITE_ZEROES)
_NO_HOLE, _REQ_ONE = 2, 8
_ALLOWED_FLAGS: dict[int, int] = {
    _Command.WRITE_ZEROES: _NO_HOLE,
    _Command.BLOCK_STATUS: _REQ_ONE,
}


class _ErrorReply(Exception):
    """Raised to answer an option or a request with the error `code`. The session continues."""

    def __init__(self, code: int) -> None:
        self.code = code


class _Disconnect(Exception):
    """Raised to end the session, when the client has left or has broken the protocol."""


class _Fields:
    """Reads the fields of an option's data in order. Data of the wrong length is INVALID."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def take(self, count: int) -> bytes:
        self._at += count
        if self._at > len(self._data):
            raise _ErrorReply(_OptionReply.INVALID)
        return self._data[self._at - count : self._at]

    def number(self, width: int) -> int:
        return int.from_bytes(self.take(width), "big")

    def text(self) -> bytes:
        return self.take(self.number(4))

    def end(self) -> None:
        if self._at != len(self._data):
            raise _ErrorReply(_OptionReply.INVALID)


@dataclass(frozen=True)
class Export:
    """The disk that a server offers, under `name` and under the default (empty) name.

    `report` is called with the cause when a request fails.
    """

    disk: SnapshotFile | Overlay
    name: bytes
    report: Callable[[str], None]


class NbdSession:
    """The session of one client: the negotiation, and then one request at a time."""

    def __init__(self, connection: socket.socket, export: Export) -> None:
        self._connection, self._export, self._disk = connection, export, export.disk
        self._is_structured = self._has_allocation_context = False

    def run(self) -> None:
        """Serve until the client leaves or the connection is shut down."""
        try:
            with self._connection.makefile("rb") as self._input:
                self._connection.settimeout(_HANDSHAKE_SECONDS)
                self._negotiate()
                self._connection.settimeout(None)
                while True:
                    self._serve_request()
        except (_Disconnect, OSError):
            return

    def _receive(self, count: int) -> bytes:
        data = self._input.read(count)
        if len(data) != count:
            raise _Disconnect
        return data

    def _negotiate(self) -> None:
        offered = _FIXED_NEWSTYLE | _NO_ZEROES
        self._connection.sendall(b"NBDMAGIC" + _OPTION_MAGIC + struct.pack(">H", offered))
        (flags,) = struct.unpack(">I", self._receive(4))
        if flags & ~offered:
            raise _Disconnect
        for _ in range(_MAX_OPTIONS):
            magic, option, length = struct.unpack(">8sII", self._receive(16))
            if magic != _OPTION_MAGIC or length > _MAX_OPTION_BYTES:
                break
            data = self._receive(length)
            if option == _Option.EXPORT_NAME:
                if data not in (b"", self._export.name):
                    break
                self._connection.sendall(
                    self._export_info() + bytes(0 if flags & _NO_ZEROES else 124)
                )
                return
            try:
                self._handle_option(option, _Fields(data))
            except _ErrorReply as refused:
                self._send_option_reply(option, refused.code)
                continue
            self._send_option_reply(option, _OptionReply.ACK)
            if option == _Option.GO:
                return
            if option == _Option.ABORT:
                break
        raise _Disconnect

    def _send_option_reply(self, option: int, kind: int, data: bytes = b"") -> None:
        head = struct.pack(">QIII", _OPTION_REPLY_MAGIC, option, kind, len(data))
        self._connection.sendall(head + data)

    def _export_info(self) -> bytes:
        writing = _TransmissionFlag.FLUSH | _TransmissionFlag.TRIM | _TransmissionFlag.WRITE_ZEROES
        flags = writing if isinstance(self._disk, Overlay) else _TransmissionFlag.READ_ONLY
        return struct.pack(
            ">QH",
            self._disk.size_bytes,
            flags | _TransmissionFlag.HAS_FLAGS | _TransmissionFlag.MULTI_CONN,
        )

    def _handle_option(self, option: int, fields: _Fields) -> None:
        """Apply an option and send its replies, except for the final ACK, which the caller
        sends."""
        if option == _Option.LIST:
            fields.end()
            name = self._export.name
            self._send_option_reply(
                option, _OptionReply.SERVER, struct.pack(">I", len(name)) + name
            )
        elif option in (_Option.INFO, _Option.GO):
            name = fields.text()
            fields.take(2 * fields.number(2))
            fields.end()
            self._require_export(name)
            self._send_option_reply(
                option, _OptionReply.INFO, struct.pack(">H", _INFO_EXPORT) + self._export_info()
            )
            sizes = struct.pack(">HIII", _INFO_BLOCK_SIZE, 1, 4096, _MAX_PAYLOAD_BYTES)
            self._send_option_reply(option, _OptionReply.INFO, sizes)
        elif option == _Option.STRUCTURED_REPLY:
            fields.end()
            self._is_structured = True
        elif option in (_Option.LIST_META_CONTEXT, _Option.SET_META_CONTEXT):
            self._handle_meta_context(option, fields)
        elif option != _Option.ABORT:
            raise _ErrorReply(_OptionReply.UNSUPPORTED)

    def _handle_meta_context(self, option: int, fields: _Fields) -> None:
        name = fields.text()
        queries = [fields.text() for _ in range(fields.number(4))]
        fields.end()
        self._require_export(name)
        if option == _Option.LIST_META_CONTEXT:
            number, matches = 0, not queries or _ALLOCATION in queries or b"base:" in queries
        elif self._is_structured:
            number = _ALLOCATION_ID
            matches = self._has_allocation_context = _ALLOCATION in queries
        else:
            raise _ErrorReply(_OptionReply.INVALID)
        if matches:
            self._send_option_reply(
                option, _OptionReply.META_CONTEXT, struct.pack(">I", number) + _ALLOCATION
            )

    def _require_export(self, name: bytes) -> None:
        if name not in (b"", self._export.name):
            raise _ErrorReply(_OptionReply.UNKNOWN_EXPORT)

    def _serve_request(self) -> None:
        magic, flags, command, cookie, offset, length = struct.unpack(">IHHQQI", self._receive(28))
        payload_bytes = length if command == _Command.WRITE else 0
        is_malformed = magic != _REQUEST_MAGIC or payload_bytes > _MAX_PAYLOAD_BYTES
        if is_malformed or command == _Command.DISCONNECT:
            raise _Disconnect
        payload = self._receive(payload_bytes)
        code, chunk, data = 0, _ReplyType.NONE, b""
        try:
            self._check(command, flags, offset, length)
            chunk, data = self._execute(command, flags, offset, length, payload)
        except _ErrorReply as refused:
            code = refused.code
        except (Error, OSError) as error:
            verb = "write" if command in _WRITE_COMMANDS else "read"
            self._export.report(f"cannot {verb} {length} bytes at {offset}: {error}")
            is_full = getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            code = _ENOSPC if is_full else _EIO
        if not self._is_structured:
            self._connection.sendall(struct.pack(">IIQ", _SIMPLE_REPLY_MAGIC, code, cookie) + data)
            return
        if code:
            chunk, data = _ReplyType.ERROR, struct.pack(">IH", code, 0)
        where = struct.pack(">Q", offset) if chunk == _ReplyType.DATA else b""
        size = len(where) + len(data)
        head = struct.pack(">IHHQI", _STRUCTURED_REPLY_MAGIC, _REPLY_FLAG_DONE, chunk, cookie, size)
        self._connection.sendall(head + where)
        self._connection.sendall(data)

    def _check(self, command: int, flags: int, offset: int, length: int) -> None:
        if command in _WRITE_COMMANDS and not isinstance(self._disk, Overlay):
            raise _ErrorReply(_EPERM)
        if flags & ~_ALLOWED_FLAGS.get(command, 0):
            raise _ErrorReply(_EINVAL)
        if offset + length > self._disk.size_bytes:
            is_write = command in (_Command.WRITE, _Command.WRITE_ZEROES)
            raise _ErrorReply(_ENOSPC if is_write else _EINVAL)

    def _execute(
        self, command: int, flags: int, offset: int, length: int, payload: bytes
    ) -> tuple[_ReplyType, bytes]:
        if command == _Command.READ and length <= _MAX_PAYLOAD_BYTES:
            kind = _ReplyType.DATA if length else _ReplyType.NONE
            return kind, self._disk.read_at(offset, length)
        if command == _Command.BLOCK_STATUS and self._has_allocation_context and length:
            found = self._disk.stretches(offset, min(length, _MAX_MAPPED_BYTES))
            extents = itertools.islice(found, 1 if flags & _REQ_ONE else _MAX_EXTENTS)
            rows = (struct.pack(">II", size, hole * _HOLE_OF_ZEROS) for _, size, hole in extents)
            return _ReplyType.BLOCK_STATUS, struct.pack(">I", _ALLOCATION_ID) + b"".join(rows)
        if command in _WRITE_COMMANDS and isinstance(self._disk, Overlay):
            if command == _Command.WRITE:
                self._disk.write_at(offset, payload)
            else:
                self._disk.zero(offset, length)
        elif command != _Command.FLUSH:  # FLUSH does nothing, since the overlay is temporary.
            raise _ErrorReply(_EINVAL)
        return _ReplyType.NONE, b""
