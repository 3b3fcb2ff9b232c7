"""Plots energy against the chance of loss, for the plan of a sensor network."""

from collections.abc import Sequence

from shardwell._plot.figure import COLOURS, Axes, new_figure, save, style_axes
from shardwell._plot.inputs import SensorPlan, SensorProposal
from shardwell._plot.tradeoff import label_points, series_style, short_spec

_PURPOSES = ("send", "verify", "repair", "encode", "store")
_LEAST_LOSS = 1e-30


def _family(code: str) -> str:
    if code.startswith("mirror:"):
        return "mirrors"
    if code.startswith(("rs:", "raid6:")):
        return "Reed-Solomon"
    return "XOR codes" if code.startswith("xor") else "other codes"


def _point(proposal: SensorProposal) -> tuple[float, float]:
    return proposal.joules_per_year, max(proposal.yearly_loss, _LEAST_LOSS)


def _frontier(candidates: Sequence[SensorProposal]) -> list[tuple[float, float]]:
    """Return the points that are safer than every cheaper one."""
    points: list[tuple[float, float]] = []
    for point in sorted(map(_point, candidates)):
        if not points or point[1] < points[-1][1]:
            points.append(point)
    return points


def _draw_candidates(axes: Axes, plan: SensorPlan) -> None:
    for index, family in enumerate(("mirrors", "XOR codes", "Reed-Solomon", "other codes"), 1):
        for is_far, where in ((False, "near"), (True, "far")):
            points = [
                _point(one)
                for one in plan.others
                if _family(one.code) == family and (one.spacing_meters > 0) == is_far
            ]
            if points:
                style = series_style(index)
                style.update({"mew": 0, "alpha": 0.4} if is_far else {"mfc": "none", "mew": 0.7})
                axes.plot(
                    *zip(*points, strict=True), ls="", ms=4, label=f"{family}, {where}", **style
                )
    best = _frontier([*plan.proposals, *plan.others])
    axes.step(*zip(*best, strict=True), where="post", color="0.4", lw=0.9, label="least loss")
    chosen = zip(*map(_point, plan.proposals), strict=True)
    axes.plot(*chosen, ls="", ms=8, mec="w", label="proposed", **series_style(0))
    if plan.joules_per_year:
        axes.axvline(plan.joules_per_year, color="0.3", ls="--", lw=0.9, label="budget")
    if plan.nines:
        axes.axhline(10**-plan.nines, color="0.3", ls=":", lw=0.9, label="goal")
    axes.set(xscale="log", xlabel="joules a year, at the busiest node")
    axes.set(yscale="log", ylabel="chance of loss in a year, for the weakest node")
    axes.set_title("Energy against loss: lower left is better", loc="left", fontsize=10)
    axes.legend(loc="best", fontsize=8)


def _draw_purposes(axes: Axes, proposals: Sequence[SensorProposal]) -> None:
    names = [f"{number}. {short_spec(one.code)}" for number, one in enumerate(proposals, 1)]
    ends = [0.0] * len(proposals)
    for purpose, colour in zip(_PURPOSES, COLOURS[::-1], strict=False):
        joules = [getattr(one.mean_energy, f"{purpose}_joules") for one in proposals]
        axes.barh(names, joules, 0.6, left=ends, color=colour, label=purpose)
        ends = [end + more for end, more in zip(ends, joules, strict=True)]
    axes.set(xlim=(0, 1.05 * max(ends) or 1), ylim=(len(names) + 0.3, -0.6))
    axes.set_xlabel("joules a year, at the mean node")
    axes.set_title("What it is spent on", loc="left", fontsize=10)
    axes.tick_params(axis="y", labelsize=8)
    axes.legend(loc="lower center", ncols=3, fontsize=8, frameon=False, columnspacing=1)


def draw_sensor_plan(plan: SensorPlan, path: str) -> None:
    figure = new_figure(10, 4.8)
    grid = figure.add_gridspec(1, 2, width_ratios=(2.2, 1))
    candidates, purposes = figure.add_subplot(grid[0]), figure.add_subplot(grid[1])
    _draw_candidates(candidates, plan)
    _draw_purposes(purposes, plan.proposals)
    style_axes(candidates)
    style_axes(purposes)
    numbered = enumerate(plan.proposals, 1)
    label_points(candidates, [(*_point(one), str(number)) for number, one in numbered])
    save(figure, path)
