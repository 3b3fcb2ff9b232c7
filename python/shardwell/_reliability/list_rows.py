"""Finds the rows of a user's list, in TOML or in any table that a spreadsheet saves."""

import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from shardwell._errors import InvalidArgument, IoError
from shardwell._reliability.coordinates import COORDINATE_NAMES
from shardwell._reliability.tables import Table, field_of, is_total, table_lines

_LONGEST_LIST = 10_000  # Lines.
_MOST_CHARACTERS = 1 << 20
Warn = Callable[[str], object]


class Cell(NamedTuple):
    """A value as it was written, with the unit that its title gives."""

    text: str
    unit: str
    line: int


class Form(NamedTuple):
    """What one kind of list holds."""

    names: Mapping[str, Collection[str]]
    labels: tuple[str, ...]
    """The fields that can say which entry a row is, the best first."""
    needs_one_of: Collection[str]
    """A header has a label and one of these."""
    wanted: str
    toml_keys: str

    def is_header(self, fields: Collection[str]) -> bool:
        return all(any(one in fields for one in some) for some in (self.labels, self.needs_one_of))


Rows = Iterator[tuple[int, dict[str, Cell]]]


def _table_rows(lines: list[str], name: str, form: Form, warn: Warn) -> Rows:
    table = Table(lines, name, form.names, form.is_header, form.wanted)
    if table.unknown:
        has_positions = any(field_of(title, COORDINATE_NAMES) for title in table.unknown)
        hint = ". Positions count only with a regional event (--event)" if has_positions else ""
        warn(f"{name}, line {table.line}: not used: {', '.join(map(repr, table.unknown))}{hint}")
    for row in table:
        if is_total(place := next(filter(None, map(row.get, form.labels)), "")):
            warn(f"{name}, line {table.line}: {place!r} is taken for a total, not a device")
        elif any(row.values()):
            cells = {key: Cell(cell, table.units[key], table.line) for key, cell in row.items()}
            yield table.line, cells


def _load_toml(lines: list[str], name: str) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        return tomllib.loads("\n".join([*lines, ""]).replace("\xa0", " "))
    except (ValueError, RecursionError) as error:
        place = re.search(r" \(at line (\d+).*", str(error))
        cause = str(error)[: place.start()] if place else str(error)
        raise InvalidArgument(
            f"{name}, line {place[1] if place else len(lines)}: this is not TOML ({cause}). "
            'Text and a figure with a unit go in straight quotes, as in capacity = "8TB"'
        ) from None


def _toml_rows(lines: list[str], name: str, form: Form, warn: Warn) -> Rows:
    """Yield the line and the cells of each device. Top-level keys and [defaults] apply to all."""
    code = ["" if line.lstrip().startswith("#") else line for line in lines]

    def line_with(pattern: str, first: int) -> int:
        found = (i for i, line in enumerate(code, 1) if i >= first and re.search(pattern, line))
        return next(found, first)

    def cells(entry: Mapping[str, Any], first: int) -> dict[str, Cell]:
        found: dict[str, Cell] = {}
        for key, value in entry.items():
            line = line_with(rf"(?<![\w-]){re.escape(key)}[\"']?\s*[=\]]", first)
            if (field := field_of(key, form.names)) is None:
                warn(f"{name}, line {line}: not used: {key!r}")
            elif field[0] in found or isinstance(value, bool | list | dict):
                raise InvalidArgument(f"{name}, line {line}: give {key} one figure or text")
            else:
                found[field[0]] = Cell(str(value).strip(), field[1], line)
        return found

    document = _load_toml(lines, name)
    entries: list[Any] = []
    defaults: dict[str, Any] = {}
    for key, value in document.items():
        if not re.fullmatch(rf"(?i)({form.toml_keys})s?", key):
            is_section = key.lower() in ("default", "defaults") and isinstance(value, dict)
            for shared_key, shared_value in (value if is_section else {key: value}).items():
                if shared_key in defaults:
                    line = line_with(r"(?i)\[\s*default", 1)
                    raise InvalidArgument(f"{name}, line {line}: {shared_key} is given twice")
                defaults[shared_key] = shared_value
        elif isinstance(value, dict) and all(isinstance(one, dict) for one in value.values()):
            entries += [{"name": label} | one for label, one in value.items()]
        else:
            entries += value if isinstance(value, list) else [value]
    shared = cells(defaults, 1)
    start = rf"(?i)^\s*\[\[|^\s*\[\s*(?:{form.toml_keys})s?\s*\.|\{{\s*[\w\"'-]+\s*="
    starts = [i for i, line in enumerate(code, 1) for _ in re.findall(start, line)]
    for number, entry in enumerate(entries):
        first = starts[number] if len(starts) == len(entries) else 1
        if not isinstance(entry, dict):
            raise InvalidArgument(
                f"{name}, line {line_with(re.escape(str(entry)), 1)}: "
                f"a device is a [[device]] table with {form.wanted}"
            )
        yield first, shared | cells(entry, first)


def read_rows(name: str, form: Form, warn: Warn) -> Rows:
    """Yield the line and the cells, by field, of each entry in the file `name`."""
    lines: list[str] = []
    characters = 0
    try:
        with open(name, "rb") as file:
            for one in table_lines(file, name):
                lines.append(one)
                characters += len(one)
                if len(lines) == _LONGEST_LIST or characters > _MOST_CHARACTERS:
                    break
    except OSError as error:
        raise IoError(f"cannot read {name}: {error.strerror}") from None
    if len(lines) == _LONGEST_LIST:
        raise InvalidArgument(
            f"{name} has {_LONGEST_LIST} lines or more: too many for a device list"
        )
    if characters > _MOST_CHARACTERS:
        raise InvalidArgument(f"{name} has over 2^20 characters: too many for a device list")
    toml = r"(?i)\s*(\[+\s*device|devices?\s*=|\[\[\s*(node|sensor))"
    is_toml = name.lower().endswith(".toml") or any(re.match(toml, line) for line in lines)
    return (_toml_rows if is_toml else _table_rows)(lines, name, form, warn)
