"""Reads a user's list of devices or nodes, from TOML or from any table that a spreadsheet saves."""

import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, TypeVar

from shardwell import _units
from shardwell._arguments import Path, as_bytes
from shardwell._core.plan import MAX_DEVICES
from shardwell._errors import InvalidArgument
from shardwell._reliability.coordinates import COORDINATE_NAMES, PositionReader
from shardwell._reliability.drive_statistics import DriveModel, model_key
from shardwell._reliability.list_rows import Cell, Form, Rows, Warn, read_rows
from shardwell._reliability.plan import PlannedDevice
from shardwell._reliability.regions import Position, StorageNode
from shardwell._reliability.tables import is_blank, is_dash

__all__ = ["read_devices", "read_nodes"]

_NAMES = {
    "location": ("location", "path", "mount", "mountpoint", "folder", "url"),
    "name": ("name", "device", "disk", "drive", "devicename"),
    "capacity": ("capacity", "size"),
    "site": ("site",),
    "data centre": ("datacentre", "datacenter"),
    "rack": ("rack",),
    "afr": ("afr", "failurerate", "annualfailurerate", "annualizedfailurerate"),
    "mttf": ("mttf", "mtbf"),
    "model": ("model",),
    "read cost": ("readcost",),
    "watts": ("watts", "power"),
    "count": ("count", "quantity", "qty", "disks", "drives", "numberofdisks", "numberofdrives"),
}
# A store knows one level of devices that are lost together. The first of these gives it.
_SITE_FIELDS = ("site", "data centre", "rack")
_NODE_NAMES = _NAMES | {"node": ("node", "nodeid", "nodename", "sensor", "sensorid"), "id": ("id",)}
_NODE_LABELS = ("name", "node", "id", "location", "site")
_Entry = TypeVar("_Entry")


_DEVICES = Form(
    _NAMES,
    ("location", "name"),
    ("capacity",),
    "location and capacity, and perhaps site and afr",
    "device|disk|drive",
)
_NODES = Form(
    _NODE_NAMES | COORDINATE_NAMES,
    _NODE_LABELS,
    COORDINATE_NAMES,
    "name, and latitude and longitude or x and y",
    "device|disk|drive|node|sensor",
)
_HOLDERS = _NODES._replace(
    needs_one_of=(*COORDINATE_NAMES, "capacity", "afr", "mttf"),
    wanted="name, and a capacity, an afr or a position",
)


def _is_given(field: str, cell: str) -> bool:
    """Whether a cell has a value. In a column of names, `NA` and `None` do, but `n/a` does not."""
    if field in _NODE_LABELS:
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


def _device(label: str, fields: Mapping[str, Any]) -> PlannedDevice:
    return PlannedDevice(label, **fields)


def _node(label: str, fields: Mapping[str, Any]) -> StorageNode:
    if "position" not in fields:
        raise InvalidArgument(
            f"{label[:60]!r} has no position: give latitude and longitude, or x and y"
        )
    of_disks = ("read_cost", "watts")
    return StorageNode(label, **{key: fields[key] for key in fields if key not in of_disks})


def _holder(label: str, fields: Mapping[str, Any]) -> StorageNode:
    return _node(label, {"position": Position(x_meters=0, y_meters=0), **fields})


class _Reader(Generic[_Entry]):
    """Turns rows of cells into entries with `make`, and adds the line number to each error."""

    def __init__(
        self,
        name: str,
        form: Form,
        make: Callable[[str, Mapping[str, Any]], _Entry],
        statistics: Iterable[DriveModel],
        warn: Warn,
    ) -> None:
        self._entries: list[_Entry] = []
        self._name = name
        self._form = form
        self._make = make
        self._models = {model_key(model.model): model for model in statistics}
        self._warn = warn
        self._line = 0
        self._lines: dict[str, int] = {}
        self._sites: dict[str, str] = {}
        self._site_positions: dict[str, set[Position]] = {}
        self._borrowers: dict[str | None, int] = {}  # The first line to take its site's position.
        self._positions = PositionReader()
        self._unused_levels: set[str] = set()

    def read(self, rows: Rows) -> list[_Entry]:
        """Return the entries of all the rows."""
        listed = list(rows)
        blank = {
            level
            for level in _SITE_FIELDS
            if not any(
                level in cells and _is_given(level, cells[level].text) for _, cells in listed
            )
        }
        for line, cells in listed:
            named = self._with_one_level(line, {k: v for k, v in cells.items() if k not in blank})
            given = {key: cell for key, cell in named.items() if _is_given(key, cell.text)}
            try:
                self._add(line, given)
            except InvalidArgument as error:
                raise InvalidArgument(f"{self._name}, line {self._line}: {error}") from None
        try:
            self._positions.check()
        except InvalidArgument as error:
            raise InvalidArgument(f"{self._name}: {error}") from None
        if not self._entries:
            raise InvalidArgument(
                f"{self._name} lists no devices. Each needs a {self._form.wanted}"
            )
        return self._entries

    def _with_one_level(self, line: int, cells: Mapping[str, Cell]) -> dict[str, Cell]:
        """Return the cells with the widest of site, data centre and rack as the site."""
        levels = [field for field in _SITE_FIELDS if field in cells]
        for unused in levels[1:]:
            if unused not in self._unused_levels:
                self._unused_levels.add(unused)
                self._warn(
                    f"{self._name}, line {line}: the {unused} is not used, since devices are spread"
                    f" by {levels[0]} alone. To spread them by {unused}, leave out the {levels[0]}"
                )
        others = {key: cell for key, cell in cells.items() if key not in levels}
        return others | ({"site": cells[levels[0]]} if levels else {})

    def _add(self, line: int, cells: Mapping[str, Cell]) -> None:
        self._line = line
        if (place := next(filter(None, map(cells.get, self._form.labels)), None)) is None:
            raise InvalidArgument(f"the device has no {self._form.labels[0]}")
        label = os.path.expanduser(place.text)
        if (
            self._form.needs_one_of == ("capacity",)
            and "capacity" not in cells
            and "://" not in label
        ):
            raise InvalidArgument(f"{label[:60]!r} has no capacity, such as 8TB")
        fields = self._position(cells)
        self._make(label, fields)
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
            if key in cells and fields.get(field) is None:
                cell, unit, self._line = cells[key]
                fields[field] = read(cell, unit)
                self._make(label, fields)  # A bad value is refused here, with its own line.
        cell, unit, self._line = cells.get("count", ("1", "", line))
        count = _count(cell, unit)
        self._line = line
        for number in range(1, count + 1):
            self._append(label + (str(number) if count > 1 else ""), fields)

    def _position(self, cells: Mapping[str, Cell]) -> dict[str, Any]:
        """Return the row's position as a field. Without one, it is that of its site so far."""
        position = self._positions.read({key: cell[:2] for key, cell in cells.items()})
        site = self._site(cells["site"].text, "") if "site" in cells else None
        of_site = set() if site is None else self._site_positions.setdefault(site, set())
        if position is not None:
            of_site.add(position)
        elif len(of_site) == 1:
            (position,) = of_site
            self._borrowers.setdefault(site, self._line)
        if len(of_site) > 1 and site in self._borrowers:
            self._line = self._borrowers[site]
            raise InvalidArgument(f"this has no position, and the others at {site} have several")
        return {} if position is None else {"position": position}

    def _append(self, label: str, fields: Mapping[str, Any]) -> None:
        key = os.path.normpath(label)
        if key in self._lines:
            raise InvalidArgument(
                f"{label} is on line {self._lines[key]} too. "
                f"Give each row a {self._form.labels[0]} of its own"
            )
        if len(self._entries) == MAX_DEVICES:
            raise InvalidArgument(f"a plan takes at most {MAX_DEVICES} devices. Plan one group")
        self._lines[key] = self._line
        self._entries.append(self._make(label, fields))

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
    path: Path,
    *,
    statistics: Iterable[DriveModel] = (),
    warn: Warn = warnings.warn,
    positions: bool = False,
) -> list[PlannedDevice]:
    """Read a list of devices from a TOML or CSV file, in the form that the reliability guide gives.

    A device with a model but no failure rate gets that model's rate from `statistics`. Coordinates
    are read only with `positions`, which regional events need. `warn` is called about anything that
    is ignored. Raises `InvalidArgument`, with the line and the cause.
    """
    name = os.fsdecode(as_bytes(path, "a list of devices"))
    form = _DEVICES._replace(names=_NAMES | COORDINATE_NAMES) if positions else _DEVICES
    return _Reader(name, form, _device, statistics, warn).read(read_rows(name, form, warn))


def read_nodes(
    path: Path, *, statistics: Iterable[DriveModel] = (), warn: Warn = warnings.warn
) -> list[StorageNode]:
    """Read a list as `read_devices` does, in which each entry needs only a name and a position."""
    name = os.fsdecode(as_bytes(path, "a list of nodes"))
    return _Reader(name, _NODES, _node, statistics, warn).read(read_rows(name, _NODES, warn))


def read_holders(path: str, warn: Warn) -> list[StorageNode]:
    """Read a list as `read_nodes` does, for a model in which positions play no part.

    An entry that gives none is put at the origin.
    """
    return _Reader(path, _HOLDERS, _holder, (), warn).read(read_rows(path, _HOLDERS, warn))
