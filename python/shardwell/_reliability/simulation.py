"""The results of a simulation, and their plot."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import NamedTuple

from shardwell._errors import InvalidArgument

__all__ = ["LossPoint", "MarkovAnswer", "Simulation", "plot_loss"]


class MarkovAnswer(NamedTuple):
    """The exact answer of the Markov chain that describes the same model."""

    loss_probability: float
    mttdl_hours: float | None
    """None if it is too long for a float."""
    states: int


class LossPoint(NamedTuple):
    """The probability of loss by a time in the mission."""

    years: float
    loss_probability: float
    interval: tuple[float, float]
    markov: float | None


class Simulation(NamedTuple):
    """The result of `simulate`. Every interval is a 95% confidence interval."""

    code: str
    years: float
    loss_probability: float
    """The probability of losing data within the mission. It is never zero: see `is_upper_bound`."""
    interval: tuple[float, float]
    is_upper_bound: bool
    """No loss was seen, so `loss_probability` and the NOMDL are the upper ends of intervals."""
    nines: float
    """The durability over the mission. 11 means a probability of loss of 1e-11."""
    nomdl_bytes_per_tb: float
    """The bytes that are expected to be lost within the mission, for each usable terabyte."""
    nomdl_interval: tuple[float, float]
    mttdl_hours: float | None
    """The mean time to the first loss, however long after the mission. None if none was seen."""
    mttdl_interval: tuple[float, float] | None
    markov: MarkovAnswer | None
    model: str
    method: str
    missions: int
    seed: int
    is_precise: bool
    """Whether the precision that was asked for was reached."""
    curve: list[LossPoint]
    """The probability of loss over time, from the first loss that was seen to the mission's end."""

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw loss over time as a .png, .svg or .pdf. It needs matplotlib."""
        plot_loss([self], path)


def plot_loss(simulations: Iterable[Simulation], path: str | os.PathLike[str]) -> None:
    """Draw loss over time for several simulations in one picture. It needs matplotlib."""
    from shardwell._plot.loss import draw

    if not (listed := list(simulations)):
        raise InvalidArgument("there is no simulation to draw")
    draw(listed, os.fspath(path))
