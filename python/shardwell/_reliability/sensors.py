"""Storage on nodes with little energy: what it costs, and how to lose least within a budget."""

import dataclasses
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from shardwell._arguments import ProgressCallback, as_list, real, unsigned
from shardwell._codes.blocks import BlockCode
from shardwell._core import plan as native
from shardwell._errors import InvalidArgument
from shardwell._reliability.analysis import as_code
from shardwell._reliability.regions import RegionalEvent, StorageNode, list_of

__all__ = ["EnergyModel", "EnergyUse", "SensorPlan", "SensorProposal", "energy_use", "plan_sensors"]


@dataclass(frozen=True, kw_only=True)
class EnergyModel:
    """What a node's radio, flash and processor cost. The sensor guide explains the defaults."""

    range_meters: float = 100
    """How far a radio reaches. Other nodes pass on what must go further."""
    send_joules_per_byte: float = native.ENERGY[0]
    """For one hop, with its retransmissions."""
    receive_joules_per_byte: float = native.ENERGY[1]
    flash_joules_per_byte: float = native.ENERGY[2]
    """To read or to write."""
    processor_watts: float = native.ENERGY[3]
    xor_bytes_per_second: float = native.ENERGY[4]
    """The data that an XOR code encodes."""
    field_bytes_per_second: float = native.ENERGY[5]
    """The data that Reed-Solomon encodes, or that is signed."""
    chunk_bytes: float = native.ENERGY[6]
    """A node sends out its data whenever it has this much."""
    message_bytes: float = native.ENERGY[7]
    """A greeting, a request for signatures, or the answer to either."""
    signature_bytes: float = native.ENERGY[8]
    """Added to an answer, for each block."""


@dataclass(frozen=True)
class EnergyUse:
    """Joules a year, in all and by what they are spent on."""

    joules: float
    encode_joules: float
    send_joules: float
    """To send, pass on and receive new blocks."""
    store_joules: float
    verify_joules: float
    """To read and sign blocks, and to ask for and send the signatures."""
    repair_joules: float
    """To rebuild the blocks of nodes that fail."""


@dataclass(frozen=True)
class SensorProposal:
    """One way for every node to keep its data. Nodes are given by their indices."""

    code: str
    """A spec, "xor1" or "xor2"."""
    spacing_meters: float
    """The members of a group are further apart than this, where the layout allows it."""
    near_nodes: int
    """This many members are the nearest neighbours, whatever the spacing."""
    verify_hours: float
    meets_goal: bool
    """It is within the limits, and the capacity of every node."""
    yearly_loss: float
    """The chance that `weakest_node`, whose data is most at risk, loses it within a year."""
    nines: float
    weakest_node: int
    mean_yearly_loss: float
    joules_per_year: float
    """What `busiest_node` spends, for its own data and for others."""
    busiest_node: int
    mean_energy: EnergyUse
    overhead: float
    usable_bytes: float | None
    """The most data that each node could gather before one is full. None if there is no limit."""
    groups: tuple[tuple[int, ...], ...] = dataclasses.field(repr=False)
    """For each node, itself and the others that hold its blocks, in the order of the blocks."""


@dataclass(frozen=True)
class SensorPlan:
    """The result of `plan_sensors`, with the budget and the nines that were asked for."""

    joules_per_year: float | None
    nines: float | None
    proposals: tuple[SensorProposal, ...]
    """Best first. If the first misses the goal, all do, and they are the nearest."""
    others: tuple[SensorProposal, ...] = dataclasses.field(repr=False)
    """Everything else that was considered, without its groups."""

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw energy against the chance of loss. It needs the `plot` extra."""
        from shardwell._plot.energy import draw_sensor_plan

        draw_sensor_plan(self, os.fspath(path))


class _Network(NamedTuple):
    """A network and its model, as the engine reads them."""

    nodes: list[StorageNode]
    range_meters: float
    data_bytes_per_year: float
    afr: float
    events: list[RegionalEvent]
    energy: list[float]


def _network(nodes: object, data: object, afr: object, events: object, energy: object) -> _Network:
    model = EnergyModel() if energy is None else energy
    if not isinstance(model, EnergyModel):
        raise InvalidArgument(f"energy must be made with EnergyModel(...), not {energy!r}")
    reach, *costs = (real(value, name) for name, value in dataclasses.asdict(model).items())
    return _Network(
        list_of(StorageNode, nodes, "nodes"),
        reach,
        real(data, "data_bytes_per_year"),
        real(afr, "afr"),
        list_of(RegionalEvent, events, "events"),
        costs,
    )


def group_code(code: BlockCode | str) -> tuple[str, str, int]:
    """Return the name and the spec of a code that may be "xor1" or "xor2", and its nodes."""
    text = " ".join(code.split()) if isinstance(code, str) else as_code(code).spec
    return native.group_code(text.encode(errors="backslashreplace"))


def energy_use(
    code: BlockCode | str,
    nodes: Iterable[StorageNode],
    group: Iterable[int],
    *,
    data_bytes_per_year: float,
    verify_hours: float | None = None,
    afr: float = native.ASSUMED[0],
    events: RegionalEvent | Iterable[RegionalEvent] = (),
    energy: EnergyModel | None = None,
) -> EnergyUse:
    """Return what all the `nodes` together spend in a year to keep the data of one of them.

    `group` has the index of that node, and then those of the others that hold its blocks. The
    blocks are dealt to them in turn. `afr`, for a node that has none, and `events` set how often
    blocks must be rebuilt.
    """
    return native.energy_use(
        _network(nodes, data_bytes_per_year, afr, events, energy),
        group_code(code)[0],
        [unsigned(node, "a node of the group", 32) for node in as_list(group, "group")],
        0 if verify_hours is None else real(verify_hours, "verify_hours", 1e-3),
    )


def plan_sensors(
    nodes: Iterable[StorageNode],
    *,
    data_bytes_per_year: float,
    joules_per_year: float | None = None,
    nines: float | None = None,
    overhead: float | None = None,
    events: RegionalEvent | Iterable[RegionalEvent] = (),
    afr: float = native.ASSUMED[0],
    repair_hours: float = native.ASSUMED[1],
    energy: EnergyModel | None = None,
    codes: Iterable[BlockCode | str] = (),
    spacings_meters: Iterable[float] = (),
    verify_hours: Iterable[float] = (),
    count: int = 5,
    progress: ProgressCallback | None = None,
) -> SensorPlan:
    """Choose a code, near or far nodes for it, and how often to verify, for a sensor network.

    Each node gathers `data_bytes_per_year`, and spreads it over a group of its own. No node may
    spend more than `joules_per_year`, nor have fewer `nines` for its data. With `nines`, the
    cheapest proposal comes first, and otherwise the safest.

    A node fails `afr` times a year unless it has its own rate, and is rebuilt `repair_hours` after
    a verification has found that out. `codes`, `spacings_meters` and `verify_hours` replace the
    usual candidates. The same arguments give the same plan.
    """
    limits = {"joules_per_year": joules_per_year, "nines": nines, "overhead": overhead}
    names = [codes] if isinstance(codes, str | BlockCode) else as_list(codes, "codes")
    proposals, others = native.plan_sensors(
        _network(nodes, data_bytes_per_year, afr, events, energy),
        [None if limit is None else real(limit, name) for name, limit in limits.items()],
        real(repair_hours, "repair_hours"),
        [group_code(code)[0] for code in names],
        [real(meters, "a spacing") for meters in as_list(spacings_meters, "spacings_meters")],
        [real(hours, "verify_hours") for hours in as_list(verify_hours, "verify_hours")],
        unsigned(count, "count", 32),
        progress,
    )
    return SensorPlan(joules_per_year, nines, proposals, others)
