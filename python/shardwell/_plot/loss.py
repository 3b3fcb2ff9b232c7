"""Plots the probability of loss against time, for `simulate`."""

import itertools
import textwrap
from collections.abc import Sequence

from shardwell._plot.figure import COLOURS, Axes, check_path, new_figure, save, style_axes
from shardwell._plot.inputs import Simulation


def _draw_one(axes: Axes, run: Simulation, name: str, colour: str) -> None:
    if run.is_upper_bound:
        label = f"{name}: no loss seen, below {run.loss_probability:.1e}"
        axes.plot([0, run.years], [run.loss_probability] * 2, "v:", color=colour, label=label)
        return
    years = [point.years for point in run.curve]
    chances = [point.loss_probability for point in run.curve]
    # An interval that reaches zero has no place on a logarithmic scale.
    lows = [max(point.interval[0], point.loss_probability / 10) for point in run.curve]
    highs = [point.interval[1] for point in run.curve]
    axes.fill_between(years, lows, highs, color=colour, alpha=0.25, linewidth=0)
    axes.plot(years, chances, color=colour, label=f"{name}: {run.loss_probability:.2g}")
    if exact := [(point.years, point.markov) for point in run.curve[::-4] if point.markov]:
        axes.plot(*zip(*exact, strict=True), "o", color=colour, markersize=4, fillstyle="none")


def draw(simulations: Sequence[Simulation], path: str) -> None:
    check_path(path)
    names = [
        textwrap.shorten(run.code.replace("/", " /"), 40, placeholder="...") for run in simulations
    ]
    names = [name.replace(" /", "/") for name in names]
    if len(set(names)) < len(names):
        names = [f"({number}) {name}" for number, name in enumerate(names, 1)]
    sharers: dict[str, list[str]] = {}
    for name, run in zip(names, simulations, strict=True):
        sharers.setdefault(run.model, []).append(name)
    notes = [textwrap.fill(f"{'; '.join(some)}: {model}", 150) for model, some in sharers.items()]
    figure = new_figure(9, 4.8 + 0.14 * sum(note.count("\n") + 1 for note in notes))
    axes = figure.add_subplot()
    axes.set_yscale("log")
    for run, name, colour in zip(simulations, names, itertools.cycle(COLOURS)):
        _draw_one(axes, run, name, colour)
    if any(run.markov for run in simulations):
        axes.plot([], [], "o", color="0.3", markersize=4, fillstyle="none", label="exact (Markov)")
    axes.set_xlim(left=0)
    axes.set_xlabel("years")
    axes.set_ylabel("probability that data has been lost")
    axes.set_title("Loss over time, with 95% intervals", loc="left", fontweight="bold")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)
    style_axes(axes)
    figure.supxlabel("\n".join(notes), x=0.01, ha="left", fontsize=7.5, color="0.35")
    save(figure, path)
