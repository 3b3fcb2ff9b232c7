"""What a simulation answers."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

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
    """Within the mission. Never zero: see `is_upper_bound`."""
    interval: tuple[float, float]
    is_upper_bound: bool
    """No loss was seen, so `loss_probability` and the NOMDL are the upper ends of intervals."""
    nines: float
    """Of durability over the mission: 11 is a probability of loss of 1e-11."""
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
    """From the first loss that was seen to the end of the mission."""

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw loss over time as a .png, .svg or .pdf. It needs matplotlib."""
        plot_loss([self], path)


def plot_loss(simulations: Iterable[Simulation], path: str | os.PathLike[str]) -> None:
    """Draw loss over time for several simulations in one picture. It needs matplotlib."""
    from shardwell._plot.loss import draw

    if not (listed := list(simulations)):
        raise InvalidArgument("there is no simulation to draw")
    draw(listed, os.fspath(path))


def from_native(code: str, years: float, seed: int, found: dict[str, Any]) -> Simulation:
    loss, nomdl, mttdl, exact = (found.get(key, ()) for key in ("loss", "nomdl", "mttdl", "markov"))
    steps = len(found["curve"])
    return Simulation(
        code=code,
        years=years,
        loss_probability=loss[0],
        interval=loss[1:],
        is_upper_bound=found["is_upper_bound"],
        nines=abs(math.log10(loss[0])),
        nomdl_bytes_per_tb=nomdl[0],
        nomdl_interval=nomdl[1:],
        mttdl_hours=mttdl[0] if mttdl else None,
        mttdl_interval=mttdl[1:] or None,
        markov=MarkovAnswer(exact[0], exact[1] if math.isfinite(exact[1]) else None, exact[2])
        if exact
        else None,
        model=found["model"],
        method=found["method"],
        missions=found["missions"],
        seed=seed,
        is_precise=found["is_precise"],
        curve=[
            LossPoint(years * (i + 1) / steps, point[0], point[1:], exact[3][i] if exact else None)
            for i, point in enumerate(found["curve"])
            if point[0] > 0
        ],
    )
