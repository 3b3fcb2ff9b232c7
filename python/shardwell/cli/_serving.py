"""Helpers for `mount`, `volume mount` and `serve`, which run until they are stopped."""

import functools
from collections.abc import Callable

from shardwell import Store
from shardwell.cli._child_command import ChildCommand
from shardwell.cli._inputs import claim_input
from shardwell.cli._output import print_result, wants_json, warn


def deduplicated_warn() -> Callable[[str], None]:
    """Return a `warn` that prints each message once, since clients retry a failed read."""
    return functools.lru_cache(1024)(warn)


def report_ready(store: Store, run: str | None, value: object, text: str) -> None:
    """Tell the user that the mount or the server is ready, and print the store's warnings.

    With `--run`, only a JSON result is printed now. stdout belongs to the child command, and the
    warnings come when it ends.
    """
    print_result(value, f"{text}. Stop with Ctrl-C." if run is None else "")
    if run is None:
        warn(*store.warnings())


def child_command(run: str | None) -> ChildCommand:
    """Return the command of `--run`, and reserve standard input for it."""
    if run is not None:
        claim_input("-", "the input of --run")
    return ChildCommand(run, wants_json())
