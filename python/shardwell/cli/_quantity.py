"""Options whose values are amounts."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from shardwell import InvalidArgument
from shardwell._units import parse_seconds, parse_share, parse_size

_Value = TypeVar("_Value")


class Quantity(click.ParamType[_Value]):
    """What one of the parsers in `_units` reads. `name` stands for it in the help."""

    def __init__(self, name: str, parse: Callable[[str], _Value]) -> None:
        self.name = name
        self._parse = parse

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> _Value:
        try:
            return self._parse(str(value))
        except InvalidArgument as error:
            self.fail(str(error), param, ctx)


SIZE = Quantity("size", parse_size)
DURATION = Quantity("duration", parse_seconds)
SHARE = Quantity("share", parse_share)

threads_option = click.option(
    "--threads",
    type=click.IntRange(0),
    metavar="N",
    default=0,
    envvar="SHARDWELL_THREADS",
    help="By default, one for each core.",
)
memory_option = click.option(
    "--memory",
    type=SIZE,
    envvar="SHARDWELL_MEMORY",
    help="Limit for the index and caches.  [default: 512MiB]",
)
