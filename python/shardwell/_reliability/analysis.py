"""What a code costs and survives, whatever the devices."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass

from shardwell._arguments import as_list, real, unsigned
from shardwell._codes.blocks import BlockCode
from shardwell._core import analysis as native
from shardwell._errors import InvalidArgument

__all__ = [
    "Analysis",
    "analyze",
    "minimal_erasures",
    "plot_analyses",
]


@dataclass(frozen=True)
class Analysis:
    """The figures of one code. Entry i of a vector is for i + 1 lost blocks."""

    code: str
    k: int
    m: int
    distance: int
    """Any `distance - 1` blocks can be lost."""
    overhead: float
    """Bytes stored for each byte of data."""
    small_write_cost: float
    """The parities that a data block is in, on average."""
    recovery_size: float
    """The fewest blocks that rebuild one, on average."""
    read_load: float
    """The share of each other device that a rebuild reads, on average."""
    mev: tuple[float | None, ...]
    """How many minimal erasures there are of each size up to m. None if it overflows a float."""
    ftv: tuple[float, ...]
    """The share of erasures that lose data, for each size up to m + 1."""
    ftv_intervals: tuple[tuple[float, float], ...]
    """A 95% interval for each entry of `ftv`."""
    exact_to: int
    """The vectors are exact up to this many lost blocks, and sampled beyond."""
    estimated: tuple[str, ...]
    """The names of the figures above that are not exact throughout. An estimated distance is a
    lower bound, and an estimated recovery size is that of the best repairs found."""


def as_code(code: BlockCode | str) -> BlockCode:
    return code if isinstance(code, BlockCode) else BlockCode(code)


def search_steps(effort: object, most: float) -> int:
    return int(native.DEFAULT_STEPS * real(effort, "the effort", 0, most))


def analyze(code: BlockCode | str, *, effort: float = 1, seed: int = 0) -> Analysis:
    """Count what a second or so allows, times `effort`, and sample the rest.

    The result depends on the arguments alone, never on the speed of the machine.
    """
    code = as_code(code)
    distance, sure_distance, overhead, writes, reads, sure_reads, load, tallies = native.analyze(
        code._native, search_steps(effort, 1e6), unsigned(seed, "the seed", 64)
    )
    shares, counts, counted, lows, highs = zip(*tallies, strict=True)
    exact_to = code.m + 1 if all(counted[: code.m]) else counted.index(False)
    exact = {"distance": sure_distance, "recovery_size": sure_reads, "read_load": sure_reads}
    exact |= dict.fromkeys(("mev", "ftv"), exact_to > code.m)
    return Analysis(
        code=code.spec,
        k=code.k,
        m=code.m,
        distance=distance,
        overhead=overhead,
        small_write_cost=writes,
        recovery_size=reads,
        read_load=load,
        mev=tuple(
            int(count) if size < exact_to else count if math.isfinite(count) else None
            for size, count in enumerate(counts[: code.m])
        ),
        ftv=shares,
        ftv_intervals=tuple(zip(lows, highs, strict=True)),
        exact_to=exact_to,
        estimated=tuple(name for name, is_exact in exact.items() if not is_exact),
    )


def plot_analyses(analyses: Iterable[Analysis], path: str | os.PathLike[str]) -> None:
    """Draw what the codes cost beside what they survive. It needs the `plot` extra."""
    from shardwell._plot.tradeoff import draw_analyses

    codes = as_list(analyses, "analyses")
    if not codes or not all(isinstance(code, Analysis) for code in codes):
        raise InvalidArgument("give one or more results of analyze to draw")
    draw_analyses(codes, os.fspath(path))


def minimal_erasures(code: BlockCode | str, max_size: int | None = None) -> list[tuple[int, ...]]:
    """The sets of up to `max_size` blocks, by default m, whose loss loses data and that hold no
    smaller such set. Raises InvalidArgument if there are too many, and says what size fits."""
    code = as_code(code)
    size = code.m if max_size is None else min(unsigned(max_size, "max_size", 32), code.m + 1)
    sets, complete_to = native.minimal_erasures(code._native, size)
    if complete_to < size:
        raise InvalidArgument(
            f"{code.spec} has too many erasures of {complete_to + 1} blocks to go through. "
            f"Ask for those of up to {complete_to}"
        )
    return [tuple(blocks) for blocks in sets]
