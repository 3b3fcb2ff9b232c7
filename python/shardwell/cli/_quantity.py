"""Options whose values have units."""

from collections.abc import Callable
from typing import Any

import click

from shardwell import InvalidArgument


class Quantity(click.ParamType[float]):
    """What one of the parsers in `_units` reads. `name` stands for it in the help."""

    def __init__(self, name: str, parse: Callable[[str], float]) -> None:
        self.name = name
        self._parse = parse

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        try:
            return self._parse(str(value))
        except InvalidArgument as error:
            self.fail(str(error), param, ctx)
