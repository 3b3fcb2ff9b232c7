"""What a code costs in power, if the disks that it does not need are asleep."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from shardwell._arguments import real, unsigned
from shardwell._codes.blocks import BlockCode, _indices
from shardwell._core import analysis as native
from shardwell._reliability.analysis import as_code

__all__ = ["PowerModel", "PowerUse", "blocks_to_wake", "power_use", "write_groups"]

_USUAL = native.POWER_DEFAULTS


@dataclass(frozen=True, kw_only=True)
class PowerModel:
    """Disks, what is round them, and a workload. The defaults are an idle IBM Ultrastar 36Z15."""

    reading_watts: float = _USUAL[0]
    awake_watts: float = _USUAL[1]
    asleep_watts: float = _USUAL[2]
    spin_up_watts: float = _USUAL[3]
    spin_up_seconds: float = _USUAL[4]
    bytes_per_second: float = _USUAL[5]
    latency_seconds: float = _USUAL[6]
    controller_watts: float = _USUAL[7]
    enclosure_watts: float = _USUAL[8]
    """Without its disks."""
    disks_per_enclosure: int = _USUAL[9]
    read_bytes: float = _USUAL[10]
    reads_per_hour: float = _USUAL[11]

    def _native(self) -> native.PowerModel:
        figures: dict[str, Any] = {name: real(value, name) for name, value in asdict(self).items()}
        figures["disks_per_enclosure"] = unsigned(self.disks_per_enclosure, "a number of disks", 32)
        return native.PowerModel(*figures.values())

    def disk_watts(self, awake: float, asleep: float) -> float:
        """Of that many disks alone, while nothing is read."""
        return self._native().disk_watts(real(awake, "awake"), real(asleep, "asleep"))

    def housing_watts(self, disks: int) -> float:
        """Of the controller, and of as many enclosures as `disks` need."""
        return self._native().housing_watts(unsigned(disks, "disks", 32))

    def joules_by_waking(self, awake: float, asleep: float) -> float:
        """What all the disks use while one more is woken and serves a read."""
        return self._native().joules_by_waking(real(awake, "awake"), real(asleep, "asleep"))

    def joules_by_rebuilding(self, awake: float, asleep: float) -> float:
        """What all the disks use while those awake rebuild a read from their own blocks."""
        return self._native().joules_by_rebuilding(real(awake, "awake"), real(asleep, "asleep"))


@dataclass(frozen=True)
class PowerUse:
    """With one write group awake at a time, each for as long as any other."""

    awake_disks: float
    wakes_per_read: float
    """The share of reads of one data block that the group can neither serve nor rebuild."""
    watts: float
    """With the reads, the controller and the enclosures."""
    watts_all_awake: float
    """The same if no disk ever sleeps."""
    is_exact: bool
    """If not, `wakes_per_read` is of a sample of the groups."""


def write_groups(code: BlockCode | str) -> list[tuple[int, ...]]:
    """For each data block, itself and the parities that it is in: what a write needs awake."""
    code = as_code(code)
    return [tuple(native.write_group(code._native, block)) for block in range(code.k)]


def blocks_to_wake(code: BlockCode | str, awake: Iterable[int], wanted: Iterable[int]) -> list[int]:
    """The fewest sleeping blocks to wake, so that each of `wanted` can be read or rebuilt."""
    return native.blocks_to_wake(
        as_code(code)._native, _indices(awake, "awake"), _indices(wanted, "wanted")
    )


def power_use(
    code: BlockCode | str, model: PowerModel | None = None, *, disks: int | None = None
) -> PowerUse:
    """Of `disks` that hold stripes of `code`: by default, one for each block."""
    code = as_code(code)
    count = code.n if disks is None else unsigned(disks, "disks", 32)
    return PowerUse(*native.power_use(code._native, count, (model or PowerModel())._native()))
