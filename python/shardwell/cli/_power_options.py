"""The options of the power model, for `analyze` and `plan`."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import click

from shardwell import PowerModel
from shardwell._units import parse_count, parse_number, parse_watts
from shardwell.cli._options import Quantity

_Result = TypeVar("_Result")

_WATTS = Quantity("watts", parse_watts)
_OPTIONS = {
    "awake_watts": (_WATTS, "Power of a spinning disk."),
    "asleep_watts": (_WATTS, "Power of a disk that has spun down."),
    "controller_watts": (_WATTS, "Power of the machine that runs the disks."),
    "enclosure_watts": (_WATTS, "Power of an enclosure, without its disks."),
    "disks_per_enclosure": (Quantity("count", parse_count), "How many disks an enclosure holds."),
    "reads_per_hour": (Quantity("number", parse_number), "Reads of 50 MB, which may wake a disk."),
}


def power_options(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Add the options to a command, which receives them as one PowerModel named `power`."""

    @functools.wraps(function)
    def run(**arguments: Any) -> _Result:
        figures = {name: arguments.pop(name) for name in _OPTIONS}
        return function(power=PowerModel(**figures), **arguments)

    for name, (kind, meaning) in reversed(_OPTIONS.items()):
        flag, default = "--" + name.replace("_", "-"), getattr(PowerModel, name)
        click.option(flag, type=kind, default=default, show_default=True, help=meaning)(run)
    return run
