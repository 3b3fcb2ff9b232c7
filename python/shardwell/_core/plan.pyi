from collections.abc import Callable, Sequence
from typing import TypeAlias

from shardwell._core.analysis import PowerModel

_Figure: TypeAlias = float | None
_Power: TypeAlias = tuple[float, float, float, float, bool]
_Proposal: TypeAlias = tuple[
    str, bool, float, float, float, float, float, int, bool, _Power, list[float], list[int]
]

ASSUMED: tuple[float, float, float, float]
MAX_DEVICES: int

def plan(
    devices: Sequence[tuple[bytes, int | None, bytes, _Figure, _Figure, _Figure]],
    limits: Sequence[_Figure],
    rank: int | None,
    assumed: Sequence[float],
    power: PowerModel,
    bandwidth: _Figure,
    codes: Sequence[str],
    count: int,
    observer: Callable[[int, int], object] | None,
    /,
) -> tuple[list[bytes], _Figure, int, list[_Proposal], list[_Proposal]]: ...
def check_device(
    capacity_bytes: int | None, site: bytes, read_cost: _Figure, afr: _Figure, /
) -> None: ...
