from collections.abc import Sequence
from typing import TypeAlias

from shardwell._arguments import ProgressCallback
from shardwell._core.analysis import PowerModel
from shardwell._reliability.plan import Proposal
from shardwell._reliability.regions import Position, RegionalEvent
from shardwell._reliability.sensors import EnergyUse, SensorProposal

_Figure: TypeAlias = float | None

ASSUMED: tuple[float, float, float, float]
ENERGY: tuple[float, ...]
MAX_DEVICES: int

def plan(
    devices: Sequence[tuple[bytes, int | None, bytes, _Figure, _Figure, _Figure, Position | None]],
    limits: Sequence[_Figure],
    rank: int | None,
    assumed: Sequence[float],
    power: PowerModel,
    bandwidth: _Figure,
    codes: Sequence[str],
    count: int,
    events: Sequence[RegionalEvent],
    observer: ProgressCallback | None,
    /,
) -> tuple[list[bytes], _Figure, int, tuple[Proposal, ...], tuple[Proposal, ...]]: ...
def check_device(
    capacity_bytes: int | None, site: bytes, read_cost: _Figure, afr: _Figure, /
) -> None: ...
def distance_meters(a: Position, b: Position, /) -> float: ...
def describe_event(event: RegionalEvent, /) -> str: ...
def regional_domains(
    positions: Sequence[Position], events: Sequence[RegionalEvent], /
) -> list[tuple[tuple[int, ...], float, float]]: ...
def group_code(name: bytes, /) -> tuple[str, str, int]: ...
def energy_use(
    network: object, code: str, group: Sequence[int], verify_hours: float, /
) -> EnergyUse: ...
def plan_sensors(
    network: object,
    limits: Sequence[_Figure],
    repair_hours: float,
    codes: Sequence[str],
    spacings_meters: Sequence[float],
    verify_hours: Sequence[float],
    count: int,
    observer: ProgressCallback | None,
    /,
) -> tuple[tuple[SensorProposal, ...], tuple[SensorProposal, ...]]: ...
