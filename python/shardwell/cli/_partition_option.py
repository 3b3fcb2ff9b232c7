"""The option `--partition`, of the commands that read files."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import click

from shardwell.cli._output import Exit, warn

_Function = Callable[..., Exit | None]


def partition_option(function: _Function) -> _Function:
    """Add `--partition` to a command. Doubts about that file system are printed as warnings."""

    @functools.wraps(function)
    def run(*store: Any, **arguments: Any) -> Exit | None:
        if arguments["partition"] is None:
            return function(*store, **arguments)
        with warnings.catch_warnings(record=True) as doubts:
            warnings.simplefilter("always", RuntimeWarning)
            try:
                status = function(*store, **arguments)
            finally:  # A doubt may explain an error.
                warn(*(str(doubt.message) for doubt in doubts))
        return Exit.WARNING if doubts else status

    return click.option(
        "--partition",
        type=click.IntRange(0),
        metavar="N",
        help="Paths are inside this file system of a disk image; 0 is a disk with no table."
        " `shardwell partitions` lists them.",
    )(run)
