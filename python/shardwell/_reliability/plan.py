"""Which code to give a store, from its devices and a goal."""

import dataclasses
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from shardwell._arguments import (
    Path,
    ProgressCallback,
    as_bytes,
    as_list,
    optional_unsigned,
    real,
    unsigned,
)
from shardwell._codes.blocks import BlockCode
from shardwell._core import plan as native
from shardwell._errors import InvalidArgument
from shardwell._reliability.analysis import as_code
from shardwell._reliability.power import PowerModel, PowerUse
from shardwell._reliability.regions import Position, RegionalEvent, check_position, list_of

__all__ = ["Goal", "Plan", "PlanAssumptions", "PlannedDevice", "Proposal", "plan"]

Rank = Literal["space", "nines", "repair", "watts"]
RANKS: tuple[Rank, ...] = ("space", "nines", "repair", "watts")


def _optional(value: object, what: str) -> float | None:
    return None if value is None else real(value, what)


@dataclass(frozen=True)
class PlannedDevice:
    """A disk or a bucket to plan for.

    Without a capacity it is unlimited. An `afr` of 0.015 is 1.5%.
    """

    location: str
    capacity_bytes: int | None = None
    site: str = ""
    afr: float | None = None
    read_cost: float | None = None
    watts: float | None = None
    """Its power while awake. The default is the power model's figure, or nothing for a URL."""
    position: Position | None = None
    """Where it is, for regional events. The default is where the others of its site are."""

    def __post_init__(self) -> None:
        native.check_device(*self._figures()[1:5])
        if self.position is not None:
            check_position(self.position)

    def _figures(self) -> tuple[bytes, int | None, bytes, float | None, float | None, float | None]:
        return (
            as_bytes(self.location, "a location"),
            optional_unsigned(self.capacity_bytes, "a capacity", 63),
            as_bytes(self.site, "a site"),
            _optional(self.read_cost, "a read cost"),
            _optional(self.afr, "a failure rate"),
            _optional(self.watts, "a device's watts"),
        )


@dataclass(frozen=True, kw_only=True)
class Goal:
    """The limits that a plan should meet.

    With no limits, the plan aims for six nines, or as many as the devices allow.
    """

    nines: float | None = None
    """The least durability. 6 means a one in a million chance of losing data in a year."""
    usable_bytes: float | None = None
    overhead: float | None = None
    """At most this many bytes stored for each byte of data."""
    repair_reads: float | None = None
    """At most this many bytes read for each byte rebuilt."""
    watts: float | None = None
    rank: Rank | None = None
    """What to optimize within the limits. The default is space if `nines` is set, and otherwise
    nines."""


@dataclass(frozen=True, kw_only=True)
class PlanAssumptions:
    """The failure rates and repair times that a plan assumes where the devices give none."""

    afr: float = native.ASSUMED[0]
    repair_hours: float = native.ASSUMED[1]
    site_afr: float = native.ASSUMED[2]
    """How often a site is lost with all its devices, if there are two sites or more."""
    site_repair_hours: float = native.ASSUMED[3]
    bandwidth_bytes_per_second: float | None = None
    """If given, a repair also takes the time to read what rebuilds a full device."""


@dataclass(frozen=True)
class Proposal:
    """A code, and what a store on the devices would be like with it once it is full."""

    code: str
    meets_goal: bool
    yearly_loss: float
    nines: float
    usable_bytes: int | None
    """None if the devices have no limit."""
    overhead: float
    repair_reads: float
    survives_devices: int
    survives_site: bool
    power: PowerUse
    shares: tuple[float, ...]
    """For each device, how many blocks of a stripe it holds on average."""
    placement: tuple[int, ...] | None
    """For each block, the index of its device. None if that differs from stripe to stripe."""
    survives_sites: int = 0
    """It survives the loss of any this many sites at once."""


@dataclass(frozen=True)
class Plan:
    """The result of `plan`: codes that suit the devices, ranked against the goal.

    `Store.create(path, devices=plan.devices, code=proposal.code)` creates the store of a proposal.
    """

    devices: tuple[str, ...]
    goal: Goal
    proposals: tuple[Proposal, ...]
    """Best first. If the first misses the goal, all do, and they are the nearest."""
    others: tuple[Proposal, ...] = dataclasses.field(repr=False)
    """The other codes that were considered. Unless they were named in `codes`, their chances of
    loss are rough estimates, and what they survive is not filled in."""

    def init_line(self, proposal: Proposal, store: Path = "STORE") -> str:
        """Return the shell command that creates `store` with this proposal's code."""
        import shlex

        places = [os.fsdecode(store), *self.devices]
        first, *rest = ("./" + place if place.startswith("-") else place for place in places)
        return shlex.join(["shardwell", "init", first, "--code", proposal.code, *rest])

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the proposals among the codes that were passed over. It needs the `plot` extra."""
        from shardwell._plot.tradeoff import draw_plan

        draw_plan(self, os.fspath(path))


def _readable(device: str) -> str:
    """Rewrite a device's spec with its capacity in units and its failure rate in percent."""

    def size(match: re.Match[str]) -> str:
        units = {"TB": 10**12, "TiB": 2**40, "GB": 10**9, "GiB": 2**30, "MB": 10**6}
        count = int(match[1])
        fits = (f"{count // scale}{unit}" for unit, scale in units.items() if count % scale == 0)
        return f",capacity={next(fits, count)}"

    device = re.sub(r",capacity=(\d+)(?=,[^/]*$)", size, device)
    return re.sub(r",afr=([^,/%]+)$", lambda match: f",afr={float(match[1]) * 100:.12g}%", device)


def plan(
    devices: Iterable[PlannedDevice],
    goal: Goal | None = None,
    *,
    assumptions: PlanAssumptions | None = None,
    power: PowerModel | None = None,
    codes: Iterable[BlockCode | str] = (),
    count: int = 5,
    events: RegionalEvent | Iterable[RegionalEvent] = (),
    progress: ProgressCallback | None = None,
) -> Plan:
    """Rank codes for `devices`, by the placement that a store would really give them.

    Of those that meet the goal, up to `count` are proposed, each much better in something than any
    before it. `codes` replaces the usual candidates. `events` count in the chance of loss, and need
    the devices' positions. The same arguments give the same plan.
    """
    goal, assumed = goal or Goal(), assumptions or PlanAssumptions()
    listed = as_list(devices, "devices")
    if not all(isinstance(device, PlannedDevice) for device in listed):
        raise InvalidArgument("each device must be a PlannedDevice, as read_devices gives")
    if goal.rank is not None and goal.rank not in RANKS:
        raise InvalidArgument(f"rank must be one of {', '.join(RANKS)}, not {goal.rank!r}")
    events = list_of(RegionalEvent, events, "events")
    if events and not any(device.position for device in listed):
        raise InvalidArgument(
            "regional events need each device's latitude and longitude, or x and y, and none has "
            "them. In Python, read_devices reads them with positions=True"
        )
    *limits, _ = dataclasses.asdict(goal).items()
    *rates, (_, bandwidth) = dataclasses.asdict(assumed).items()
    specs = [codes] if isinstance(codes, str | BlockCode) else as_list(codes, "codes")
    texts, nines, rank, proposals, others = native.plan(
        [(*device._figures(), device.position) for device in listed],
        [_optional(value, name) for name, value in limits],
        None if goal.rank is None else RANKS.index(goal.rank),
        [real(value, name) for name, value in rates],
        (power or PowerModel())._native(),
        _optional(bandwidth, "bandwidth_bytes_per_second"),
        [as_code(code).spec for code in specs],
        unsigned(count, "count", 32),
        events,
        progress,
    )
    return Plan(
        tuple(_readable(os.fsdecode(device)) for device in texts),
        dataclasses.replace(goal, nines=nines, rank=RANKS[rank]),
        proposals,
        others,
    )
