"""Reads the lists of paths that `backup --files-from` and `--files-from-raw` name."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from shardwell import InvalidArgument, NotFound
from shardwell.cli._inputs import read_lines, read_list

_READER = "the list of paths"


class Listed(NamedTuple):
    """A path from a list. Unless someone typed that very path, a symlink is kept as a link."""

    path: str
    is_typed: bool = False


def _spellings(line: str) -> Iterator[str]:
    """Yield what a line may mean, the most literal first."""
    yield line
    import unicodedata

    text = os.path.expanduser(os.path.expandvars(line.strip()))
    # A file name may have either form of an accent, and they look the same.
    yield from (text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text))


def _paths_of(line: str) -> list[Listed]:
    for path in _spellings(line):
        if os.path.lexists(path):
            return [Listed(path, is_typed=True)]
    for pattern in map(Path, _spellings(line)):
        # Unlike a shell's, these wildcards match the names that start with a dot, as restic's do.
        matches = Path(pattern.anchor).glob(str(pattern.relative_to(pattern.anchor)))
        if found := [Listed(str(path)) for path in matches]:
            return found
    return []


def _typed_paths(list_path: str) -> Iterator[Listed]:
    """Yield the paths of a list with one to a line.

    A line that is the path of a file means that file. Any other may be blank or a comment, have
    spaces around it, or use `~`, variables and wildcards.
    """
    for number, line in enumerate(read_lines(list_path, _READER), 1):
        if "\0" in line:
            raise InvalidArgument(
                f"{list_path}, line {number}: this has a zero byte. For the output of find -print0,"
                " use --files-from-raw"
            )
        if not os.path.lexists(line) and (not line.strip() or line.lstrip().startswith("#")):
            continue
        where = f"{list_path}, line {number}: cannot back up {line!r}"
        try:
            paths = _paths_of(line)
        except ValueError as error:
            raise InvalidArgument(f"{where}: {error}") from None
        if not paths:
            raise NotFound(f"{where}: it does not exist")
        yield from paths


def _raw_paths(list_path: str) -> Iterator[Listed]:
    """Yield the paths of a list in which each ends with a zero byte."""
    *paths, rest = read_list(list_path, _READER).split(b"\0")
    if rest:
        raise InvalidArgument(
            f"{list_path} does not end with a zero byte, so it is cut short. For a list of lines,"
            " use --files-from"
        )
    return (Listed(os.fsdecode(path)) for path in paths)


def _without_covered(listed: list[Listed]) -> list[Listed]:
    """Drop the paths that the walk of a listed folder reaches, as in the output of find.

    A path that is named inside another is an exception to the excludes, which these are not.
    """

    def is_walked_to(one: Listed) -> bool:
        path = os.path.normpath(one.path)
        parent = os.path.dirname(path) or "."
        if path not in paths or parent not in paths or parent == path or os.path.islink(parent):
            return False
        return not (os.path.ismount(one.path) or (one.is_typed and os.path.islink(one.path)))

    paths = {os.path.normpath(one.path) for one in listed if ".." not in one.path.split("/")}
    return [one for one in listed if not is_walked_to(one)]


def listed_paths(typed_lists: Iterable[str], raw_lists: Iterable[str]) -> list[Listed]:
    """Return the paths of all the lists. An empty list is an error: its writer may have failed."""
    found: list[Listed] = []
    for read, names in ((_typed_paths, typed_lists), (_raw_paths, raw_lists)):
        for name in names:
            if not (paths := list(read(name))):
                raise InvalidArgument(f"{'standard input' if name == '-' else name} lists no path")
            found += [one._replace(path="./-") if one.path == "-" else one for one in paths]
    return _without_covered(found)
