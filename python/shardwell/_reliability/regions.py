"""Where devices are, and the floods, fires and earthquakes that take all of them in a region."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from shardwell._arguments import as_list, real
from shardwell._core import plan as native
from shardwell._errors import InvalidArgument
from shardwell._reliability.placement import FailureDomain

__all__ = ["Position", "RegionalEvent", "StorageNode", "regional_domains"]

_Item = TypeVar("_Item")


def list_of(kind: type[_Item], values: object, what: str) -> list[_Item]:
    """Return `values` as a list of `kind`. A single one counts as a list of one."""
    listed = [values] if isinstance(values, kind) else as_list(values, what)
    for value in listed:
        if not isinstance(value, kind):
            raise InvalidArgument(f"{what} must be made with {kind.__name__}(...), not {value!r}")
    return listed


def check_position(position: object) -> None:
    """Raise InvalidArgument unless `position` is a Position."""
    if not isinstance(position, Position):
        raise InvalidArgument(f"a position must be made with Position(...), not {position!r}")


@dataclass(frozen=True, kw_only=True)
class Position:
    """A point on the Earth, by its latitude and longitude, or on a flat map, by its x and y."""

    latitude: float | None = None
    """Degrees north. South is negative."""
    longitude: float | None = None
    """Degrees east. West is negative."""
    x_meters: float | None = None
    y_meters: float | None = None

    def __post_init__(self) -> None:
        given = [name for name, value in dataclasses.asdict(self).items() if value is not None]
        if given not in (["latitude", "longitude"], ["x_meters", "y_meters"]):
            raise InvalidArgument("a position has a latitude and a longitude, or an x and a y")
        for name in given:
            most = {"latitude": 90, "longitude": 180}.get(name, 1e9)
            real(getattr(self, name), name, -most, most)

    def distance_meters(self, other: "Position") -> float:
        """Return the distance to a position of the same kind. On the Earth it is a great circle."""
        check_position(other)
        return native.distance_meters(self, other)


@dataclass(frozen=True, kw_only=True)
class RegionalEvent:
    """A kind of event that comes at random times, and destroys every device within a radius."""

    radius_meters: float
    per_year: float
    """How many times a year any one point is struck: 0.01 for a hundred-year flood."""
    repair_hours: float = native.ASSUMED[3]
    """The mean time until what it destroyed is replaced and rebuilt."""
    at: Position | None = None
    """The centre of every such event, as for a volcano. By default each is centred anywhere."""

    def __post_init__(self) -> None:
        for name in ("radius_meters", "per_year", "repair_hours"):
            real(getattr(self, name), name)
        if self.at is not None:
            check_position(self.at)
        native.describe_event(self)

    def __str__(self) -> str:
        return native.describe_event(self)


@dataclass(frozen=True)
class StorageNode:
    """A device at a known position, for `simulate`, `plan_sensors` and `energy_use`."""

    name: str
    position: Position
    afr: float | None = None
    """Failures a year, while it is working. It may be above one."""
    capacity_bytes: int | None = None
    site: str = ""

    def __post_init__(self) -> None:
        check_position(self.position)
        if self.afr is not None:
            real(self.afr, "a node's failures a year", 1e-10, 1e4)
        if self.capacity_bytes is not None:
            real(self.capacity_bytes, "a node's capacity", 1)


def regional_domains(
    positions: Iterable[Position], events: RegionalEvent | Iterable[RegionalEvent]
) -> list[FailureDomain]:
    """Return each set of blocks that one event can take, and how often it takes just those.

    Block i is at `positions[i]`. Give the domains to `yearly_loss`, beside those of the disks.
    """
    rows = native.regional_domains(
        list_of(Position, positions, "positions"), list_of(RegionalEvent, events, "events")
    )
    return [FailureDomain(*row) for row in rows]
