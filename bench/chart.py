"""Draws a bar chart of shardwell's speed relative to the best peer, with the limit marked."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

Lead = tuple[float, float]
"""Our speed and the limit's, in multiples of the best peer's."""

_AHEAD, _BEHIND = "#3b7dbd", "#d1492e"


def draw(path: Path, panels: Mapping[str, Mapping[str, Lead]], peer: str) -> None:
    """Writes a PNG with the panels side by side. Every panel must have the same cases."""
    cases = list(next(iter(panels.values())))
    figure = Figure(figsize=(8, 1.2 + 0.23 * len(cases)), layout="constrained")
    right = 1.3 * max([1.5, *(ours for leads in panels.values() for ours, _ in leads.values())])
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, leads) in zip(row, panels.items(), strict=True):
        axes.set_title(title, fontsize=10)
        axes.set_xlabel(f"Speed over {peer}", fontsize=9)
        _draw_panel(axes, [leads[case] for case in cases], right)
    row[0].set_yticks(range(len(cases)), cases)
    row[0].set_ylim(len(cases) - 0.4, -0.6)
    key = [
        Patch(color=_AHEAD, label="shardwell ahead"),
        Patch(color=_BEHIND, label="behind"),
        Line2D([], [], color="black", marker="d", linestyle="", label="the limit"),
        Line2D([], [], color="black", marker=">", linestyle="", label="the limit, off the scale"),
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100, metadata={"Software": None})


def _draw_panel(axes: Axes, leads: list[Lead], right: float) -> None:
    for place, (ours, limit) in enumerate(leads):
        axes.barh(place, ours, color=_AHEAD if ours >= 1 else _BEHIND)
        axes.text(0.01 * right, place, f"{ours:.2f}", va="center", color="white", fontsize=8)
        marker = ">" if limit > right else "d"
        axes.plot(min(limit, right), place, marker, color="black", markersize=5, clip_on=False)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlim(0, right)
    axes.tick_params(labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)
