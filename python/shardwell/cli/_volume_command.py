"""What the subcommands of `volume` share: their first arguments, and the option --at."""

import functools
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, TypeAlias

import click

from shardwell import Store, Volume
from shardwell._units import parse_seconds, parse_time
from shardwell.cli._output import Exit
from shardwell.cli._store_command import store_command

When: TypeAlias = int | datetime


class VersionOrTime(click.ParamType[When]):
    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> When:
        text = str(value).strip().lower()
        try:
            if text.isascii() and text.isdigit():
                return int(text)
            if text.endswith("ago"):
                return datetime.now().astimezone() - timedelta(seconds=parse_seconds(text[:-3]))
            return parse_time(text)
        except (ValueError, OverflowError):
            self.fail(
                f"{value!r} is not a version such as 120, a time such as '2026-01-31 14:05:09',"
                " or a time such as '10 minutes ago'",
                param,
                ctx,
            )


at_option = functools.partial(click.option, "--at", type=VersionOrTime())
AT_HELP = "A version, a time, or an age such as '10 minutes ago'."
at_or_now = at_option(help=f"{AT_HELP}  [default: now]")


def existing(store: Store, name: str) -> Volume:
    return store.volume(name, create=False)


def volume_command(
    function: Callable[..., Exit | None], *, stores_data: bool = False
) -> Callable[..., Exit | None]:
    """Give a command the arguments STORE and VOLUME. `stores_data` is as for `store_command`."""
    argument = click.argument("name", metavar="VOLUME")
    return store_command(argument(function), stores_data=stores_data)


writing_volume_command = functools.partial(volume_command, stores_data=True)
