"""Pictures of the trade-off between codes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from shardwell._plot import COLOURS, Axes, Bbox, new_figure, quieten, save

if TYPE_CHECKING:
    from shardwell._analysis import Analysis

_MARKERS = "osD^vP"
_LABEL_OFFSETS = [
    (side * reach, rise)
    for reach, rises in ((7, (0, 8, -8)), (16, (16, -16, 26, -26, 38, -38)))
    for rise in rises
    for side in (1, -1)
]


def _short(spec: str) -> str:
    return spec if len(spec) <= 28 else spec[:25] + "..."


def _label(axes: Axes, points: Sequence[tuple[float, float, str]]) -> None:
    """Write each name where it covers the least of the points and of the other names."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    frame = axes.get_window_extent()
    taken = [
        Bbox.from_bounds(left - 6, bottom - 6, 12, 12)
        for left, bottom in axes.transData.transform([point[:2] for point in points])
    ]
    for x, y, text in points:
        note = axes.annotate(text, (x, y), (0, 0), textcoords="offset points", fontsize=8)
        note.set(va="center", in_layout=False)
        tried: list[tuple[int, int, tuple[int, int], Bbox]] = []
        for offset in _LABEL_OFFSETS:
            note.set(position=offset, ha="left" if offset[0] > 0 else "right")
            box = note.get_window_extent()
            outside = not (frame.contains(*box.min) and frame.contains(*box.max))
            tried.append((box.count_overlaps(taken) + 2 * outside, len(tried), offset, box))
        _, _, offset, box = min(tried)
        note.set(position=offset, ha="left" if offset[0] > 0 else "right")
        taken.append(box.padded(1))
        if abs(offset[0]) > 7:
            line = {"arrowstyle": "-", "color": "0.6", "linewidth": 0.6, "shrinkB": 4}
            axes.annotate("", (x, y), offset, textcoords="offset points", arrowprops=line)


def _style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def _draw_costs(axes: Axes, codes: Sequence[Analysis]) -> None:
    for index, code in enumerate(codes):
        axes.plot(code.overhead, code.recovery_size, **_style(index))
    axes.set(xlabel="space for a byte of data", ylabel="blocks read to repair one")
    axes.set_title("What it costs: lower left is cheaper", loc="left", fontsize=10)
    axes.margins(0.12)
    axes.set_ylim(bottom=0)


def _draw_losses(axes: Axes, codes: Sequence[Analysis]) -> None:
    """A scale of logarithms has no zero, so a row below it stands for that."""
    last = max(min(code.m + 1, code.distance + 6) for code in codes)
    least = min(share for code in codes for share in (*code.ftv[:last], 0.1) if share > 0)
    decades = min(math.ceil(-math.log10(least)), 30)
    none = 10 ** (-1.15 * decades)
    for index, code in enumerate(codes):
        style = _style(index)
        style.update(markersize=9 - 5 * index / len(codes), linewidth=1)
        sizes = range(code.distance - 1, min(code.m + 1, last) + 1)
        shares = [max((0, *code.ftv)[size], none) for size in sizes]
        axes.plot(sizes[:2], shares[:2], ":", **style)
        axes.plot(sizes[1:], shares[1:], label=_short(code.spec), **style)
        for size, share in zip(sizes, shares, strict=True):
            if code.exact_to < size <= code.m:
                axes.plot(size, share, markerfacecolor="w", **style)
    sampled = any(code.exact_to < min(last, code.m) for code in codes)
    axes.set(yscale="log", ylabel="share of losses that lose data")
    ticks = [10.0**-power for power in range(0, decades + 1, decades // 8 + 1)]
    axes.set_yticks([*ticks, none], [*(f"{tick * 100:g}%" for tick in ticks), "none"])
    axes.minorticks_off()
    axes.set_xlabel("blocks lost" + (" (hollow marks are sampled)" if sampled else ""))
    axes.set_title("What it survives: lower right is safer", loc="left", fontsize=10)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.legend(frameon=False, fontsize=8, loc="best")


def draw_analyses(codes: Sequence[Analysis], path: str) -> None:
    figure = new_figure(10, 4.2)
    costs, losses = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    _draw_costs(costs, codes)
    _draw_losses(losses, codes)
    quieten(costs)
    quieten(losses)
    _label(costs, [(code.overhead, code.recovery_size, _short(code.spec)) for code in codes])
    save(figure, path)
