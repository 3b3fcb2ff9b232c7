"""Decodes the text files that users write, such as tables, patterns and passwords.

A file is UTF-16 if it starts with a UTF-16 byte-order mark, and UTF-8 otherwise. No encoding is
guessed from the content. Lines may end in LF, CR LF or CR.
"""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from shardwell._errors import InvalidArgument

_LONGEST_LINE = 1 << 20
_ZIP_OR_OLE = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_utf16(data: bytes) -> bool:
    """Whether a file that starts with `data` is read as UTF-16."""
    return data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def _decode(stream: IO[bytes], start: bytes, most_characters: int = -1) -> Iterator[str]:
    """Yield the lines, without their ends, of a stream whose first bytes are `start`.

    Invalid UTF-8 becomes lone surrogates, as in `os.fsdecode`, and invalid UTF-16 becomes U+FFFD. A
    line of more than `most_characters` is yielded in pieces.
    """
    encoding, errors = ("utf-16", "replace") if is_utf16(start) else ("utf-8", "surrogateescape")
    text = io.TextIOWrapper(stream, encoding, errors)
    while line := text.readline(most_characters):
        # Files that were concatenated have a byte-order mark at the start of each part.
        yield line.removeprefix("\N{BYTE ORDER MARK}").removesuffix("\n")


def _not_text(name: str, number: int, encoding: str) -> InvalidArgument:
    return InvalidArgument(
        f"{name}, line {number}: this is not {encoding} text. Save the file as UTF-8,"
        ' which a spreadsheet calls "CSV UTF-8"'
    )


def split_lines(data: bytes, name: str, *, strict: bool = True) -> list[bytes]:
    """Return the lines of a file as UTF-8, without their ends. `name` names the file in errors.

    Bytes that are not valid UTF-8 are kept, because a file name or a password may contain them.
    Invalid UTF-16 raises `InvalidArgument`, or becomes U+FFFD if `strict` is false.
    """
    lines = list(_decode(io.BytesIO(data), data))
    if strict and is_utf16(data):
        for number, line in enumerate(lines, 1):
            if "\N{REPLACEMENT CHARACTER}" in line:
                raise _not_text(name, number, "UTF-16")
    return [line.encode("utf-8", "surrogateescape") for line in lines]


def text_lines(stream: IO[bytes], name: str) -> Iterator[str]:
    """Yield the lines of a file of any size, without their ends. `name` names the file in errors.

    Raises `InvalidArgument`, with the line and the cause, for anything that is not valid text.
    """
    buffered = io.BufferedReader(stream)  # type: ignore[type-var]
    start = buffered.peek(4)
    if start.startswith(_ZIP_OR_OLE):
        raise InvalidArgument(f"{name} is a workbook or an archive, not text. Save it as CSV")
    for number, line in enumerate(_decode(buffered, start, _LONGEST_LINE), 1):
        if len(line) >= _LONGEST_LINE - 1:
            raise InvalidArgument(f"{name}, line {number}: this is not a line of text")
        if "\0" in line or (not line.isascii() and re.search("[\udc80-\udcff\ufffd]", line)):
            raise _not_text(name, number, "UTF-8")
        yield line
