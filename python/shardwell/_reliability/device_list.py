"""Reads a user's list of devices, from TOML or from any table that a spreadsheet saves."""

import dataclasses
import os
import re
import sys
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from shardwell import _units
from shardwell._arguments import Path, as_bytes
from shardwell._core.plan import MAX_DEVICES
from shardwell._errors import InvalidArgument, IoError
from shardwell._reliability.drive_statistics import DriveModel, model_key
from shardwell._reliability.plan import PlannedDevice
from shardwell._reliability.tables import Table, field_of, is_blank, is_dash, is_total, table_lines

__all__ = ["read_devices"]

_NAMES = {
    "location": ("location", "path", "mount", "mountpoint", "folder", "url"),
    "name": ("name", "device", "disk", "drive", "devicename"),
    "capacity": ("capacity", "size"),
    "site": ("site",),
    "afr": ("afr", "failurerate", "annualfailurerate", "annualizedfailurerate"),
    "mttf": ("mttf", "mtbf"),
    "model": ("model",),
    "read cost": ("readcost",),
    "watts": ("watts", "power"),
    "count": ("count", "quantity", "qty"),
}
_WANTED = "location and capacity, and perhaps site and afr"
_LONGEST_LIST = 10_000  # Lines.
_MOST_CHARACTERS = 1 << 20
_TOML_START = r"(?i)^\s*\[\[|^\s*\[\s*(?:device|disk|drive)s?\s*\.|\{\s*[\w\"'-]+\s*="
_Warn = Callable[[str], object]


class _Cell(NamedTuple):
    text: str
    unit: str
    line: int


def _table_rows(lines: list[str], name: str, warn: _Warn) -> Iterator[tuple[int, dict[str, _Cell]]]:
    table = Table(
        lines,
        name,
        _NAMES,
        lambda fields: "capacity" in fields and ("location" in fields or "name" in fields),
        _WANTED,
    )
    if table.unknown:
        warn(f"{name}, line {table.line}: not used: {', '.join(map(repr, table.unknown))}")
    for row in table:
        if is_total(place := row.get("location") or row.get("name", "")):
            warn(f"{name}, line {table.line}: {place!r} is taken for a total, not a device")
        elif any(row.values()):
            cells = {key: _Cell(cell, table.units[key], table.line) for key, cell in row.items()}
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


def _toml_rows(lines: list[str], name: str, warn: _Warn) -> Iterator[tuple[int, dict[str, _Cell]]]:
    """Yield the line and the cells of each device. Top-level keys and [defaults] apply to all."""
    code = ["" if line.lstrip().startswith("#") else line for line in lines]

    def line_with(pattern: str, first: int) -> int:
        found = (i for i, line in enumerate(code, 1) if i >= first and re.search(pattern, line))
        return next(found, first)

    def cells(entry: Mapping[str, Any], first: int) -> dict[str, _Cell]:
        found: dict[str, _Cell] = {}
        for key, value in entry.items():
            line = line_with(rf"(?<![\w-]){re.escape(key)}[\"']?\s*[=\]]", first)
            if (field := field_of(key, _NAMES)) is None:
                warn(f"{name}, line {line}: not used: {key!r}")
            elif field[0] in found or isinstance(value, bool | list | dict):
                raise InvalidArgument(f"{name}, line {line}: give {key} one figure or text")
            else:
                found[field[0]] = _Cell(str(value).strip(), field[1], line)
        return found

    document = _load_toml(lines, name)
    entries: list[Any] = []
    defaults: dict[str, Any] = {}
    for key, value in document.items():
        if not re.fullmatch(r"(?i)(device|disk|drive)s?", key):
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
    starts = [i for i, line in enumerate(code, 1) for _ in re.findall(_TOML_START, line)]
    for number, entry in enumerate(entries):
        first = starts[number] if len(starts) == len(entries) else 1
        if not isinstance(entry, dict):
            raise InvalidArgument(
                f"{name}, line {line_with(re.escape(str(entry)), 1)}: "
                f"a device is a [[device]] table with {_WANTED}"
            )
        yield first, shared | cells(entry, first)


def _is_given(field: str, cell: str) -> bool:
    """Whether a cell has a value. In a column of names, `NA` and `None` do, but `n/a` does not."""
    if field in ("location", "name", "site"):
        return cell.casefold() not in ("", "n/a") and not is_dash(cell)
    return not is_blank(cell)


def _capacity(cell: str, unit: str) -> int | None:
    if cell.casefold() in ("unlimited", "inf", "\u221e"):
        return None
    return _units.parse_capacity(cell, unit or "B")


def _rate_of_mttf(cell: str, unit: str) -> float:
    return _units.HOURS_PER_YEAR / max(_units.parse_hours(cell, unit or "h"), 1)


def _is_same_model(one: str, other: str) -> bool:
    """Whether two names are of one model, allowing for a maker's name in front of either.

    A shared last word is enough only if it looks like a part number, and not like `2TB`.
    """
    short, long = sorted((one.split(), other.split()), key=len)
    last = short[-1]
    is_part_number = re.search(r"\d\d", last) and not re.fullmatch(r"[\d.]+([GT]I?B?)?", last)
    return long[1:] == short or (bool(is_part_number) and long[-1] == last)


def _count(cell: str, _: str) -> int:
    count = _units.parse_count(cell)
    if not 1 <= count <= MAX_DEVICES:
        raise InvalidArgument(f"a count is from 1 to {MAX_DEVICES}, not {count}")
    return count


class _Reader:
    """Turns rows of cells into `devices`, and adds the line number to each error."""

    def __init__(self, name: str, statistics: Iterable[DriveModel], warn: _Warn) -> None:
        self.devices: list[PlannedDevice] = []
        self._name = name
        self._models = {model_key(model.model): model for model in statistics}
        self._warn = warn
        self._line = 0
        self._lines: dict[str, int] = {}
        self._sites: dict[str, str] = {}

    def add(self, line: int, cells: Mapping[str, _Cell]) -> None:
        try:
            self._add(line, {key: cell for key, cell in cells.items() if _is_given(key, cell.text)})
        except InvalidArgument as error:
            raise InvalidArgument(f"{self._name}, line {self._line}: {error}") from None

    def _add(self, line: int, cells: Mapping[str, _Cell]) -> None:
        self._line = line
        if (place := cells.get("location") or cells.get("name")) is None:
            raise InvalidArgument("the device has no location")
        location = os.path.expanduser(place.text)
        if "capacity" not in cells and "://" not in location:
            raise InvalidArgument(f"{location[:60]!r} has no capacity, such as 8TB")
        device = PlannedDevice(location)
        readers: list[tuple[str, str, Callable[[str, str], Any]]] = [
            ("capacity", "capacity_bytes", _capacity),
            ("site", "site", self._site),
            ("read cost", "read_cost", lambda cell, _: _units.parse_number(cell)),
            ("watts", "watts", lambda cell, _: _units.parse_watts(cell)),
            ("afr", "afr", _units.parse_afr),
            ("model", "afr", self._rate_of_model),
            ("mttf", "afr", _rate_of_mttf),
        ]
        for key, field, read in readers:
            if key in cells and getattr(device, field) in (None, ""):
                cell, unit, self._line = cells[key]
                device = dataclasses.replace(device, **{field: read(cell, unit)})
        cell, unit, self._line = cells.get("count", ("1", "", line))
        count = _count(cell, unit)
        self._line = line
        for number in range(1, count + 1):
            self._append(device, location + (str(number) if count > 1 else ""))

    def _append(self, device: PlannedDevice, location: str) -> None:
        key = os.path.normpath(location)
        if key in self._lines:
            raise InvalidArgument(f"{location} is on line {self._lines[key]} too")
        if len(self.devices) == MAX_DEVICES:
            raise InvalidArgument(f"a plan takes at most {MAX_DEVICES} devices. Plan one group")
        self._lines[key] = self._line
        self.devices.append(dataclasses.replace(device, location=location))

    def _site(self, cell: str, _: str) -> str:
        """Return the site's first spelling, as a store would treat `Home` and `home` as two."""
        key = " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).strip(".;:!*'\" ")
        return self._sites.setdefault(key, " ".join(cell.split()))

    def _rate_of_model(self, cell: str, _: str) -> float | None:
        if not self._models:
            return None
        key = model_key(cell)
        same = [one for name, one in self._models.items() if _is_same_model(name, key)]
        model = self._models.get(key) or (same[0] if len(same) == 1 else None)
        if model is None:
            raise InvalidArgument(f"the statistics have no model {cell!r}. Give this one's afr")
        rate = model.afr if model.failures else model.interval[1]
        if rate >= 1:
            raise InvalidArgument(f"{model.drive_days} drive-days are too few to rate {cell}")
        if not model.failures:
            self._warn(f"no {model.model} has failed, so its 95% bound of {rate:.2%} is used")
        return float(f"{rate:.4g}")


def read_devices(
    path: Path, *, statistics: Iterable[DriveModel] = (), warn: _Warn = warnings.warn
) -> list[PlannedDevice]:
    """Read a list of devices from a TOML or CSV file, in the form that the reliability guide gives.

    A device with a model but no failure rate gets that model's rate from `statistics`. `warn` is
    called about anything that is ignored. Raises `InvalidArgument`, with the line and the cause.
    """
    name = os.fsdecode(as_bytes(path, "a list of devices"))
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
    looks_like_toml = any(re.match(r"(?i)\s*(\[+\s*device|devices?\s*=)", line) for line in lines)
    rows = _toml_rows if name.lower().endswith(".toml") or looks_like_toml else _table_rows
    reader = _Reader(name, statistics, warn)
    for line, cells in rows(lines, name, warn):
        reader.add(line, cells)
    if not reader.devices:
        raise InvalidArgument(f"{name} lists no devices. Each needs a {_WANTED}")
    return reader.devices
