"""What a code costs in power, if the disks that it does not need are asleep."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from shardwell._arguments import real, unsigned
from shardwell._codes.blocks import BlockCode, block_indices
from shardwell._core import analysis as native
from shardwell._reliability.analysis import as_code

__all__ = ["PowerModel", "PowerUse", "blocks_to_wake", "power_use", "write_groups"]

_DEFAULTS = native.POWER_DEFAULTS


@dataclass(frozen=True, kw_only=True)
class PowerModel:
    """The power figures of disks and their housing, and a workload.

    The defaults are an idle IBM Ultrastar 36Z15.
    """

    reading_watts: float = _DEFAULTS[0]
    awake_watts: float = _DEFAULTS[1]
    asleep_watts: float = _DEFAULTS[2]
    spin_up_watts: float = _DEFAULTS[3]
    spin_up_seconds: float = _DEFAULTS[4]
    bytes_per_second: float = _DEFAULTS[5]
    latency_seconds: float = _DEFAULTS[6]
    controller_watts: float = _DEFAULTS[7]
    enclosure_watts: float = _DEFAULTS[8]
    """The power of one enclosure, without its disks."""
    disks_per_enclosure: int = _DEFAULTS[9]
    read_bytes: float = _DEFAULTS[10]
    reads_per_hour: float = _DEFAULTS[11]

    def _native(self) -> native.PowerModel:
        figures: dict[str, Any] = {name: real(value, name) for name, value in asdict(self).items()}
        figures["disks_per_enclosure"] = unsigned(self.disks_per_enclosure, "a number of disks", 32)
        return native.PowerModel(*figures.values())

    def disk_watts(self, awake: float, asleep: float) -> float:
        """Return the power of this many awake and sleeping disks, while nothing is read."""
        return self._native().disk_watts(real(awake, "awake"), real(asleep, "asleep"))

    def housing_watts(self, disks: int) -> float:
        """Return the power of the controller and of the enclosures that `disks` need."""
        return self._native().housing_watts(unsigned(disks, "disks", 32))

    def joules_by_waking(self, awake: float, asleep: float) -> float:
        """Return the energy that all the disks use while one more is woken and serves a read."""
        return self._native().joules_by_waking(real(awake, "awake"), real(asleep, "asleep"))

    def joules_by_rebuilding(self, awake: float, asleep: float) -> float:
        """Return the energy that all the disks use while the awake ones rebuild a read."""
        return self._native().joules_by_rebuilding(real(awake, "awake"), real(asleep, "asleep"))


@dataclass(frozen=True)
class PowerUse:
    """The mean power use if the write groups take equal turns to be awake. See `write_groups`."""

    awake_disks: float
    wakes_per_read: float
    """The share of reads of one data block that the group can neither serve nor rebuild."""
    watts: float
    """The total power, including the reads, the controller and the enclosures."""
    watts_all_awake: float
    """The total power if no disk ever sleeps."""
    is_exact: bool
    """False if `wakes_per_read` was estimated from a sample of the groups."""


def write_groups(code: BlockCode | str) -> list[tuple[int, ...]]:
    """Return each data block with its parities: the blocks that a write needs awake."""
    code = as_code(code)
    return [tuple(native.write_group(code._native, block)) for block in range(code.k)]


def blocks_to_wake(code: BlockCode | str, awake: Iterable[int], wanted: Iterable[int]) -> list[int]:
    """The fewest sleeping blocks to wake, so that each of `wanted` can be read or rebuilt."""
    return native.blocks_to_wake(
        as_code(code)._native, block_indices(awake, "awake"), block_indices(wanted, "wanted")
    )


def power_use(
    code: BlockCode | str, model: PowerModel | None = None, *, disks: int | None = None
) -> PowerUse:
    """Estimate the power of `disks` that hold stripes of `code`, by default one per block."""
    code = as_code(code)
    count = code.n if disks is None else unsigned(disks, "disks", 32)
    return native.power_use(code._native, count, (model or PowerModel())._native())
