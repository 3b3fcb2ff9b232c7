"""Shares out standard input, other inherited descriptors and pipes, which can be read only once.

A password takes one line of such a stream. One further reader may have the rest, and a second is
refused, since it would take the end of the stream for an empty input.
"""

import io
import os
import stat
from dataclasses import dataclass
from typing import IO

import click

from shardwell import InvalidArgument

_MOST_LINKS = 40
_MOST_LIST_MIB = 256


@dataclass
class _Stream:
    file: io.FileIO | None = None
    line_reader: str | None = None
    last_reader: str | None = None


def _descriptor_of(path: str) -> int | None:
    """The descriptor that a name such as -, /dev/stdin or /dev/fd/3 stands for."""
    if path == "-":
        return 0
    for _ in range(_MOST_LINKS):
        if not os.path.islink(path):
            break
        folder, name = os.path.split(path)
        if os.path.realpath(folder) == os.path.realpath("/proc/self/fd"):
            return int(name)
        path = os.path.join(folder, os.readlink(path))
    return None


def _stream(path: str, reader: str) -> _Stream | None:
    """None if each reader of `path` gets all of it. Refuses one whose rest is another reader's."""
    descriptor = _descriptor_of(path)
    try:
        status = os.stat(path if descriptor is None else descriptor)
    except OSError:  # Whoever opens it says why.
        return None
    if descriptor is None and not stat.S_ISFIFO(status.st_mode):
        return None
    streams: dict[tuple[int, int], _Stream] = click.get_current_context().meta.setdefault(
        __name__, {}
    )
    stream = streams.setdefault((status.st_dev, status.st_ino), _Stream())
    # A terminal goes on after each end of input, and /dev/null has nothing to lose.
    if stream.last_reader not in (None, reader) and not stat.S_ISCHR(status.st_mode):
        raise _shared(path, str(stream.last_reader), reader)
    return stream


def _shared(path: str, first: str, second: str) -> InvalidArgument:
    name = "standard input" if _descriptor_of(path) == 0 else path
    return InvalidArgument(
        f"{name} cannot be both {first} and {second}. Put one of them in a file of its own"
    )


def claim_input(path: str, reader: str) -> None:
    """Reserve the rest of `path`, or of standard input for -, for a reader that opens it itself.
    `reader` says what it is, such as "the data to back up"."""
    if stream := _stream(path, reader):
        # Opened by its name, a redirected file starts again at the line that was taken.
        if stream.line_reader and path != "-" and os.path.isfile(path):
            raise _shared(path, stream.line_reader, reader)
        stream.last_reader = reader


def _open(path: str, stream: _Stream) -> io.FileIO:
    """It has no buffer, so nothing is read ahead, and it stays open for the next reader."""
    if stream.file is None:
        descriptor = _descriptor_of(path)
        file = io.FileIO(path) if descriptor is None else io.FileIO(descriptor, closefd=False)
        stream.file = click.get_current_context().with_resource(file)
    return stream.file


def read_shared_line(path: str, reader: str, most_bytes: int) -> bytes | None:
    """The next line of a stream, and not a byte more. None if `path` is an ordinary file."""
    stream = _stream(path, reader)
    if stream is None:
        return None
    stream.line_reader = reader
    return _open(path, stream).readline(most_bytes)


def open_input(path: str, reader: str) -> IO[bytes]:
    """A file, or all that is left of a stream. Use it in a `with` block."""
    stream = _stream(path, reader)
    if stream:
        stream.last_reader = reader
    if stream is None or path == "-":
        return click.open_file(path, "rb")
    return open(_open(path, stream).fileno(), "rb", closefd=False)


def read_list(path: str, reader: str) -> bytes:
    """All of a file of patterns or ranges."""
    with open_input(path, reader) as file:
        data = file.read((_MOST_LIST_MIB << 20) + 1)
    if len(data) > _MOST_LIST_MIB << 20:
        raise InvalidArgument(f"{path} is over {_MOST_LIST_MIB} MiB, which is too long for a list")
    return data
