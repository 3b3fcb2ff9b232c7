"""Analyses what a code costs and which losses it survives, independently of any devices."""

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
    """The result of `analyze` for one code. Entry i of each vector is for i + 1 lost blocks."""

    code: str
    k: int
    m: int
    distance: int
    """Any `distance - 1` blocks can be lost."""
    overhead: float
    """Bytes stored for each byte of data."""
    small_write_cost: float
    """The mean number of parity blocks that change when one data block does."""
    recovery_size: float
    """The fewest blocks that must be read to rebuild one, averaged over the blocks."""
    read_load: float
    """The share of each other device that a rebuild reads, on average."""
    mev: tuple[float | None, ...]
    """The minimal erasure vector: their number at each size up to m, or None if that overflows."""
    ftv: tuple[float, ...]
    """The fault tolerance vector: the share of erasures that lose data, at each size up to m +
    1."""
    ftv_intervals: tuple[tuple[float, float], ...]
    """A 95% interval for each entry of `ftv`."""
    exact_to: int
    """The vectors are exact up to this many lost blocks, and sampled beyond."""
    estimated: tuple[str, ...]
    """The names of the figures above that are not exact throughout. An estimated distance is a
    lower bound, and an estimated recovery size is that of the best repairs found."""


def as_code(code: BlockCode | str) -> BlockCode:
    """Return `code` as a code object, parsing it if it is a spec."""
    return code if isinstance(code, BlockCode) else BlockCode(code)


def search_steps(effort: object, most: float) -> int:
    """Convert an `effort`, which may be up to `most`, to the engine's budget of steps."""
    return int(native.DEFAULT_STEPS * real(effort, "the effort", 0, most))


def analyze(code: BlockCode | str, *, effort: float = 1, seed: int = 0) -> Analysis:
    """Compute a code's costs and fault tolerance.

    Erasures are counted exactly within a budget of about a second, times `effort`, and are sampled
    beyond that. The budget is in steps, so the result does not depend on the machine's speed.
    """
    steps = search_steps(effort, 1e6)
    return native.analyze(as_code(code)._native, steps, unsigned(seed, "the seed", 64))


def plot_analyses(analyses: Iterable[Analysis], path: str | os.PathLike[str]) -> None:
    """Draw what the codes cost beside what they survive. It needs the `plot` extra."""
    from shardwell._plot.tradeoff import draw_analyses

    codes = as_list(analyses, "analyses")
    if not codes or not all(isinstance(code, Analysis) for code in codes):
        raise InvalidArgument("give one or more results of analyze to draw")
    draw_analyses(codes, os.fspath(path))


def minimal_erasures(code: BlockCode | str, max_size: int | None = None) -> list[tuple[int, ...]]:
    """List the minimal erasures of up to `max_size` blocks, by default m.

    A minimal erasure is a set of blocks whose loss loses data, while the loss of any smaller part
    of it does not. If there are too many, `InvalidArgument` is raised and names a size that fits.
    """
    code = as_code(code)
    size = code.m if max_size is None else min(unsigned(max_size, "max_size", 32), code.m + 1)
    sets, complete_to = native.minimal_erasures(code._native, size)
    if complete_to < size:
        raise InvalidArgument(
            f"{code.spec} has too many erasures of {complete_to + 1} blocks to go through. "
            f"Ask for those of up to {complete_to}"
        )
    return [tuple(blocks) for blocks in sets]
