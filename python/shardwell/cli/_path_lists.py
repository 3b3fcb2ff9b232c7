"""Reads the lists of paths that `backup --files-from` and `--files-from-raw` name."""

import glob
import os
from collections.abc import Iterable, Iterator

from shardwell import InvalidArgument, NotFound
from shardwell.cli._inputs import read_lines, read_list

_READER = "the list of paths"


def _spellings(line: str) -> Iterator[str]:
    """Yield what a line may mean, the most literal first."""
    yield line
    import unicodedata

    text = os.path.expanduser(os.path.expandvars(line.strip()))
    # A file name may have either form of an accent, and they look the same.
    yield from (text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text))


def _paths_of(line: str) -> list[str]:
    for path in _spellings(line):
        if os.path.lexists(path):
            return [path]
    for pattern in _spellings(line):
        if found := glob.glob(pattern):
            return found
    return []


def _typed_paths(list_path: str) -> Iterator[str]:
    """Yield the paths of a list with one to a line.

    A line that is the path of a file means that file. Any other may be blank or a comment, have
    spaces around it, or use `~`, variables and wildcards as a shell would.
    """
    for number, line in enumerate(read_lines(list_path, _READER), 1):
        if "\0" in line:
            raise InvalidArgument(
                f"{list_path}, line {number}: this has a zero byte. For the output of find -print0,"
                " use --files-from-raw"
            )
        if not os.path.lexists(line) and (not line.strip() or line.lstrip().startswith("#")):
            continue
        if not (paths := _paths_of(line)):
            raise NotFound(
                f"{list_path}, line {number}: cannot back up {line!r}: it does not exist"
            )
        yield from paths


def _raw_paths(list_path: str) -> Iterator[str]:
    """Yield the paths of a list in which each ends with a zero byte."""
    *paths, rest = read_list(list_path, _READER).split(b"\0")
    if rest:
        raise InvalidArgument(
            f"{list_path} does not end with a zero byte, so it is cut short. For a list of lines,"
            " use --files-from"
        )
    return map(os.fsdecode, paths)


def listed_paths(typed_lists: Iterable[str], raw_lists: Iterable[str]) -> tuple[str, ...]:
    """Return the paths of all the lists. An empty list is an error: its writer may have failed."""
    found: list[str] = []
    for read, names in ((_typed_paths, typed_lists), (_raw_paths, raw_lists)):
        for name in names:
            if not (paths := list(read(name))):
                raise InvalidArgument(f"{'standard input' if name == '-' else name} lists no path")
            found += ["./-" if path == "-" else path for path in paths]
    return tuple(found)
