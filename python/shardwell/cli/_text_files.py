"""Text files that users write, and the options that take exclude patterns from them."""

import codecs
import functools
import os
from collections.abc import Callable
from typing import TypeVar

import click

from shardwell.cli._inputs import read_list

_Result = TypeVar("_Result")


def split_lines(data: bytes) -> list[bytes]:
    """The lines of a text file, however an editor saved it."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    return data.removeprefix(codecs.BOM_UTF8).splitlines()


def read_lines(path: str) -> list[str]:
    data = read_list(path, "the exclude file")
    return [os.fsdecode(line) for line in split_lines(data)]


def exclude_options(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Give a command --exclude and --exclude-file. It gets all their patterns as `exclude`."""

    @click.option(
        "--exclude",
        multiple=True,
        metavar="PATTERN",
        help="Leave out what this gitignore line matches.",
    )
    @click.option(
        "--exclude-file",
        multiple=True,
        type=click.Path(exists=True, dir_okay=False),
        help="A file of such lines.",
    )
    @functools.wraps(function)
    def run(
        *arguments: object, exclude: tuple[str, ...], exclude_file: tuple[str, ...], **more: object
    ) -> _Result:
        patterns = [*(line for path in exclude_file for line in read_lines(path)), *exclude]
        return function(*arguments, exclude=patterns, **more)

    return run
