"""The options that describe disks and what is round them, for `analyze` and `plan`."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import click

from shardwell import PowerModel
from shardwell._units import parse_count, parse_number, parse_watts
from shardwell.cli._quantity import Quantity

_Result = TypeVar("_Result")

_WATTS = Quantity("watts", parse_watts)
_OPTIONS = {
    "awake_watts": (_WATTS, "Of a disk that spins."),
    "asleep_watts": (_WATTS, "Of a disk that does not."),
    "controller_watts": (_WATTS, "Of the machine that runs the disks."),
    "enclosure_watts": (_WATTS, "Of an enclosure, without its disks."),
    "disks_per_enclosure": (Quantity("count", parse_count), "How many an enclosure holds."),
    "reads_per_hour": (Quantity("number", parse_number), "Of 50 MB each. Some wake a disk."),
}


def power_options(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Give a command these options, which it gets as one PowerModel named `power`."""

    @functools.wraps(function)
    def run(**arguments: Any) -> _Result:
        figures = {name: arguments.pop(name) for name in _OPTIONS}
        return function(power=PowerModel(**figures), **arguments)

    for name, (kind, meaning) in reversed(_OPTIONS.items()):
        flag, usual = "--" + name.replace("_", "-"), getattr(PowerModel, name)
        click.option(flag, type=kind, default=usual, show_default=True, help=meaning)(run)
    return run
