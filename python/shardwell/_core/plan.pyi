from collections.abc import Sequence
from typing import TypeAlias

from shardwell._arguments import ProgressCallback
from shardwell._core.analysis import PowerModel
from shardwell._reliability.plan import Proposal

_Figure: TypeAlias = float | None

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
    observer: ProgressCallback | None,
    /,
) -> tuple[list[bytes], _Figure, int, tuple[Proposal, ...], tuple[Proposal, ...]]: ...
def check_device(
    capacity_bytes: int | None, site: bytes, read_cost: _Figure, afr: _Figure, /
) -> None: ...
