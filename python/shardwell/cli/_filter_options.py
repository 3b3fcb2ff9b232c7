"""The options `--host`, `--name` and `--tag`, by which commands choose snapshots."""

import functools
from collections.abc import Callable
from typing import Any, TypedDict, TypeVar

import click

from shardwell import Store

_Result = TypeVar("_Result")


class Filter(TypedDict):
    """The values of the options, as keyword arguments for the methods of `Store`."""

    host: tuple[str, ...] | None
    name: tuple[str, ...] | None
    tag: tuple[str, ...] | None


def filter_options(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Give a command the three options. It gets their values as the `Filter` named `only`."""

    @click.option("--host", multiple=True, help="Consider only the snapshots of this machine.")
    @click.option("--name", multiple=True, help="Consider only the snapshots of this name.")
    @click.option(
        "--tag",
        multiple=True,
        metavar="KEY[=VALUE]",
        help="Consider only the snapshots with this tag. With several, all of them.",
    )
    @functools.wraps(function)
    def run(*arguments: object, **more: Any) -> _Result:
        only = {key: more.pop(key) or None for key in Filter.__annotations__}
        return function(*arguments, only=only, **more)

    return run


def chosen(store: Store, snapshot: str, only: Filter) -> str:
    """Return what to pass for `snapshot` to a method that takes no filter."""
    return store.snapshot(snapshot, **only).id if any(only.values()) else snapshot


def filtered_snapshot(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Give the three options to a command of a store, and apply them to its argument `snapshot`."""

    @filter_options
    @functools.wraps(function)
    def run(store: Store, snapshot: str, only: Filter, **more: object) -> _Result:
        return function(store, snapshot=chosen(store, snapshot, only), **more)

    return run
