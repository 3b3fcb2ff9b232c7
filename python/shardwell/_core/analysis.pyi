from collections.abc import Sequence
from typing import TypeAlias

from shardwell._core.codes import Code
from shardwell._reliability.analysis import Analysis
from shardwell._reliability.drive_statistics import FailureRate
from shardwell._reliability.placement import BlockPlacement
from shardwell._reliability.power import PowerUse

_Slot: TypeAlias = tuple[float, int | None, int | None]

DEFAULT_STEPS: int
SITE_UNAVAILABILITY: float
POWER_DEFAULTS: tuple[
    float, float, float, float, float, float, float, float, float, int, float, float
]

class PowerModel:
    def __init__(
        self,
        reading_watts: float,
        awake_watts: float,
        asleep_watts: float,
        spin_up_watts: float,
        spin_up_seconds: float,
        bytes_per_second: float,
        latency_seconds: float,
        controller_watts: float,
        enclosure_watts: float,
        disks_per_enclosure: int,
        read_bytes: float,
        reads_per_hour: float,
        /,
    ) -> None: ...
    def disk_watts(self, awake: float, asleep: float, /) -> float: ...
    def housing_watts(self, disks: int, /) -> float: ...
    def joules_by_waking(self, awake: float, asleep: float, /) -> float: ...
    def joules_by_rebuilding(self, awake: float, asleep: float, /) -> float: ...

class DriveLog:
    def __init__(self) -> None: ...
    def add(self, model: str, serial: str, failed: bool, capacity: int, day: int, /) -> None: ...
    def totals(self) -> list[tuple[str, int, int, int, int]]: ...

def fit_failure_rate(failures: int, days: int, /) -> FailureRate: ...
def analyze(code: Code, steps: int, seed: int, /) -> Analysis: ...
def yearly_loss(
    code: Code, domains: Sequence[tuple[list[int], float, float]], lost: Sequence[int], /
) -> float: ...
def minimal_erasures(code: Code, max_size: int, /) -> tuple[list[list[int]], int]: ...
def relative_mttdl(code: Code, slots: Sequence[_Slot], site_unavailability: float, /) -> float: ...
def place_blocks(
    code: Code,
    slots: Sequence[_Slot],
    site_unavailability: float,
    search: int,
    steps: int,
    seed: int,
    /,
) -> BlockPlacement: ...
def write_group(code: Code, block: int, /) -> list[int]: ...
def blocks_to_wake(code: Code, awake: Sequence[int], wanted: Sequence[int], /) -> list[int]: ...
def power_use(code: Code, disks: int, model: PowerModel, /) -> PowerUse: ...
