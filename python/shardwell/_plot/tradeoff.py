"""Plots the trade-offs between codes, for `analyze` and `plan`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from shardwell._plot.figure import COLOURS, Axes, Bbox, new_figure, save, style_axes
from shardwell._plot.inputs import Analysis, Plan, Proposal

_MARKERS = "osD^vP"
_FAMILIES = {
    "Reed-Solomon and mirrors": ("rs:", "raid6:", "mirror:"),
    "local reconstruction": ("lrc:",),
    "flat XOR": (
        "chain:",
        "hd:",
        "stepped:",
        "xor:",
        "spc:",
        "rdp:",
        "evenodd:",
        "xcode:",
        "star:",
    ),
    "LESS": ("less:",),
}
_LABEL_OFFSETS = [
    (side * reach, rise)
    for reach, rises in ((7, (0, 8, -8)), (16, (16, -16, 26, -26, 38, -38)))
    for rise in rises
    for side in (1, -1)
]


def short_spec(spec: str) -> str:
    return spec if len(spec) <= 28 else spec[:25] + "..."


def label_points(axes: Axes, points: Sequence[tuple[float, float, str]]) -> None:
    """Label each point, at the offset that overlaps the fewest points and other labels."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    frame = axes.get_window_extent()
    taken = [
        Bbox.from_bounds(left - 6, bottom - 6, 12, 12)
        for left, bottom in axes.transData.transform([point[:2] for point in points])
    ]
    for x, y, text in points:
        note = axes.annotate(text, (x, y), (0, 0), textcoords="offset points", fontsize=8)
        note.set(va="center", in_layout=False, bbox={"color": "w", "alpha": 0.75, "pad": 0.5})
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


def series_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def _draw_costs(axes: Axes, codes: Sequence[Analysis]) -> None:
    for index, code in enumerate(codes):
        axes.plot(code.overhead, code.recovery_size, **series_style(index))
    axes.set(xlabel="space for a byte of data", ylabel="blocks read to repair one")
    axes.set_title("What it costs: lower left is cheaper", loc="left", fontsize=10)
    axes.margins(0.12)
    axes.set_ylim(bottom=0)


def _draw_losses(axes: Axes, codes: Sequence[Analysis]) -> None:
    """Plot the share of erasures that lose data on a log scale, with an extra row for zero."""
    last = max(min(code.m + 1, code.distance + 6) for code in codes)
    least = min(share for code in codes for share in (*code.ftv[:last], 0.1) if share > 0)
    decades = min(math.ceil(-math.log10(least)), 30)
    none = 10 ** (-1.15 * decades)
    for index, code in enumerate(codes):
        style = series_style(index)
        style.update(markersize=9 - 5 * index / len(codes), linewidth=1)
        sizes = range(code.distance - 1, min(code.m + 1, last) + 1)
        shares = [max((0, *code.ftv)[size], none) for size in sizes]
        axes.plot(sizes[:2], shares[:2], ":", **style)
        axes.plot(sizes[1:], shares[1:], label=short_spec(code.code), **style)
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
    style_axes(costs)
    style_axes(losses)
    label_points(
        costs, [(code.overhead, code.recovery_size, short_spec(code.code)) for code in codes]
    )
    save(figure, path)


def _draw_choices(
    axes: Axes, plan: Plan, others: Sequence[Proposal], across: Callable[[Proposal], float]
) -> list[tuple[float, float, str]]:
    """Plot nines against the cost `across`. Return the proposals' points, for `label_points`."""
    goal = plan.goal.nines
    top = max(goal or 0, *(proposal.nines for proposal in plan.proposals))
    top += max(top / 3, 2)
    for index, (family, prefixes) in enumerate(_FAMILIES.items(), 1):
        members = [one for one in others if one.code.startswith(prefixes) and one.nines < top]
        if members:
            xs, ys = [across(one) for one in members], [one.nines for one in members]
            axes.plot(xs, ys, ls="", ms=4, alpha=0.4, mew=0, label=family, **series_style(index))
    points = [
        (across(proposal), proposal.nines, f"{number}. {short_spec(proposal.code)}")
        for number, proposal in enumerate(plan.proposals, 1)
    ]
    xs, ys = [point[0] for point in points], [point[1] for point in points]
    axes.plot(xs, ys, ls="", ms=8, mec="w", label="proposed", **series_style(0))
    if goal:
        axes.axhline(goal, color="0.3", linestyle="--", linewidth=0.9, label="goal")
    axes.margins(x=0.12)
    axes.set_ylim(0, top)
    axes.set_xlim(left=0)
    style_axes(axes)
    return points


def draw_plan(plan: Plan, path: str) -> None:
    others = plan.others
    figure = new_figure(10, 4.4)
    space, repair = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    sizes = [proposal.usable_bytes for proposal in plan.proposals]
    if None in sizes:
        by_space = _draw_choices(space, plan, others, lambda one: 100 / one.overhead)
        space.set_xlabel("share of the stored bytes that is data, %")
    else:
        unit, scale = ("TB", 1e12) if max(size or 0 for size in sizes) >= 1e12 else ("GB", 1e9)
        limited = [one for one in others if one.usable_bytes is not None]
        by_space = _draw_choices(space, plan, limited, lambda one: (one.usable_bytes or 0) / scale)
        space.set_xlabel(f"usable space, {unit}")
    by_repair = _draw_choices(repair, plan, others, lambda one: one.repair_reads)
    space.set_ylabel("nines a year")
    space.set_title("Safety against space: upper right is better", loc="left", fontsize=10)
    repair.set_title("Safety against repair traffic: upper left is better", loc="left", fontsize=10)
    repair.set_xlabel("bytes read for each byte rebuilt")
    space.legend(loc="lower left", fontsize=8)
    label_points(space, by_space)
    label_points(repair, by_repair)
    save(figure, path)
