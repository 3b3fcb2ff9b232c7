"""The options `--exclude` and `--exclude-file`."""

import functools
from collections.abc import Callable
from typing import TypeVar

import click

from shardwell.cli._inputs import read_lines

_Result = TypeVar("_Result")


def exclude_options(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Give a command --exclude and --exclude-file. It gets all their patterns as `exclude`."""

    @click.option(
        "--exclude",
        multiple=True,
        metavar="PATTERN",
        help="Leave out what this gitignore-style pattern matches.",
    )
    @click.option(
        "--exclude-file",
        multiple=True,
        type=click.Path(exists=True, dir_okay=False),
        help="A file of such patterns, one to a line.",
    )
    @functools.wraps(function)
    def run(
        *arguments: object, exclude: tuple[str, ...], exclude_file: tuple[str, ...], **more: object
    ) -> _Result:
        listed = [line for path in exclude_file for line in read_lines(path, "the exclude file")]
        return function(*arguments, exclude=[*listed, *exclude], **more)

    return run
