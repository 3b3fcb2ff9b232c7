"""Formats results as phrases and tables."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING

from shardwell.cli._output import Exit, printable, warn

if TYPE_CHECKING:
    from shardwell import Problem, Snapshot


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 file" or "1,200 files"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def local_time(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


def short_name(snapshot: Snapshot) -> str:
    return f"{snapshot.id[:8]} ({printable(snapshot.name)})"


def table(rows: Iterable[Iterable[str]], right: Iterable[int] = ()) -> str:
    """Rows in aligned columns, of which those numbered in `right` are aligned to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = [">" if i in right else "<" for i in range(len(widths))]
    lines = ("  ".join(map("{:{}{}}".format, row, aligns, widths)) for row in cells)
    return "\n".join(line.rstrip() for line in lines)


def warn_of_problems(problems: list[Problem]) -> Exit:
    """Print each problem as a warning, and return the exit status that follows from them."""
    for problem in problems:
        warn(problem.message)
    return Exit.WARNING if problems else Exit.DONE
