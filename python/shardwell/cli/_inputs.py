"""Keeps two readers from using the same stream: standard input, another descriptor or a pipe.

A stream can be read only once. Passwords may take a line each, and then one reader may take the
rest. A second such reader is refused, since it would mistake the end of the stream for an empty
input.
"""

import io
import os
import stat
from dataclasses import dataclass
from typing import IO

import click

from shardwell import InvalidArgument
from shardwell._text import split_lines

_MAX_LINKS = 40
_MAX_LIST_MIB = 256


@dataclass
class _Stream:
    """A stream in use, and the descriptions of the readers that took a line and the rest of it."""

    file: io.FileIO | None = None
    line_reader: str | None = None
    last_reader: str | None = None


def _descriptor_of(path: str) -> int | None:
    """The descriptor that a name such as -, /dev/stdin or /dev/fd/3 stands for."""
    if path == "-":
        return 0
    for _ in range(_MAX_LINKS):
        if not os.path.islink(path):
            break
        folder, name = os.path.split(path)
        if os.path.realpath(folder) == os.path.realpath("/proc/self/fd"):
            return int(name)
        path = os.path.join(folder, os.readlink(path))
    return None


def _stream(path: str, reader: str) -> _Stream | None:
    """Return the state of the stream at `path`, or None if it is a file that can be read again.

    Raises InvalidArgument if another reader has claimed the rest of the stream.
    """
    descriptor = _descriptor_of(path)
    try:
        status = os.stat(path if descriptor is None else descriptor)
    except OSError:  # The reader reports the error when it opens the file.
        return None
    if descriptor is None and not stat.S_ISFIFO(status.st_mode):
        return None
    streams: dict[tuple[int, int], _Stream] = click.get_current_context().meta.setdefault(
        __name__, {}
    )
    stream = streams.setdefault((status.st_dev, status.st_ino), _Stream())
    # Character devices may be shared: a terminal can be read after EOF, and /dev/null is empty.
    if stream.last_reader not in (None, reader) and not stat.S_ISCHR(status.st_mode):
        raise _conflict_error(path, str(stream.last_reader), reader)
    return stream


def _conflict_error(path: str, first: str, second: str) -> InvalidArgument:
    name = "standard input" if _descriptor_of(path) == 0 else path
    return InvalidArgument(
        f"{name} cannot be both {first} and {second}. Put one of them in a file of its own"
    )


def claim_input(path: str, reader: str) -> None:
    """Reserve the rest of `path` (- for standard input) for a reader that opens it itself.

    `reader` describes that reader in errors, as in "the data to back up".
    """
    if stream := _stream(path, reader):
        # Reopening a redirected file by name starts at offset 0, and would read the password again.
        if stream.line_reader and path != "-" and os.path.isfile(path):
            raise _conflict_error(path, stream.line_reader, reader)
        stream.last_reader = reader


def _open(path: str, stream: _Stream) -> io.FileIO:
    """Open a stream without a buffer, so that nothing is read ahead. It stays open for reuse."""
    if stream.file is None:
        descriptor = _descriptor_of(path)
        file = io.FileIO(path) if descriptor is None else io.FileIO(descriptor, closefd=False)
        stream.file = click.get_current_context().with_resource(file)
    return stream.file


def read_shared_line(path: str, reader: str, max_bytes: int) -> bytes | None:
    """Read exactly the next line of a stream. Return None if `path` is an ordinary file."""
    stream = _stream(path, reader)
    if stream is None:
        return None
    stream.line_reader = reader
    return _open(path, stream).readline(max_bytes)


def open_input(path: str, reader: str) -> IO[bytes]:
    """Open a file, or the rest of a stream. Use the result in a `with` block."""
    stream = _stream(path, reader)
    if stream:
        stream.last_reader = reader
    if stream is None or path == "-":
        return click.open_file(path, "rb")
    return open(_open(path, stream).fileno(), "rb", closefd=False)


def read_list(path: str, reader: str) -> bytes:
    """Return the content of a file that lists paths or patterns."""
    with open_input(path, reader) as file:
        data = file.read((_MAX_LIST_MIB << 20) + 1)
    if len(data) > _MAX_LIST_MIB << 20:
        raise InvalidArgument(f"{path} is over {_MAX_LIST_MIB} MiB, which is too long for a list")
    return data


def read_lines(path: str, reader: str) -> list[str]:
    """Return the lines of a text file that the user wrote, such as a list of patterns."""
    return [os.fsdecode(line) for line in split_lines(read_list(path, reader), path)]
