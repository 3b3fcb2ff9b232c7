"""The option types and options that several commands share."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import click

from shardwell import InvalidArgument
from shardwell._units import parse_seconds, parse_share, parse_size, parse_time

_Value = TypeVar("_Value")
Command = TypeVar("Command", bound=Callable[..., Any])


class Quantity(click.ParamType[_Value]):
    """An option type that is read by a parser from `_units`. `name` stands for it in the help."""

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
TIME = Quantity("time", parse_time)

threads_option = click.option(
    "--threads",
    type=click.IntRange(0),
    metavar="N",
    default=0,
    envvar="SHARDWELL_THREADS",
    help="How many threads to use.  [default: one for each core]",
)
memory_option = click.option(
    "--memory",
    type=SIZE,
    envvar="SHARDWELL_MEMORY",
    help="Limit for the index and caches.  [default: 512MiB]",
)
allow_weaker_option = click.option(
    "--allow-weaker",
    is_flag=True,
    help="Continue even if the store would then survive fewer failures.",
)
allow_unprotected_option = click.option(
    "--allow-unprotected",
    is_flag=True,
    help="Continue even if missing devices leave no redundancy.",
)
option_with_default = functools.partial(click.option, show_default=True)
dry_run_option = functools.partial(click.option, "--dry-run", "-n", is_flag=True)


def _check_plot_path(
    _context: click.Context, _option: click.Parameter, path: str | None
) -> str | None:
    """Refuse a bad `--plot FILE` before the command does its work, and not after."""
    if path is not None:
        from shardwell._plot.figure import check_path

        check_path(path)
    return path


plot_option = functools.partial(
    click.option,
    "--plot",
    type=click.Path(dir_okay=False),
    metavar="FILE",
    callback=_check_plot_path,
)
