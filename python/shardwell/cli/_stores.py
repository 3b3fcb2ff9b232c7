"""What the commands that work on a store share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from shardwell import Error, PasswordError, Store
from shardwell.cli._output import Exit, json_option, warn
from shardwell.cli._passwords import PASSWORD, PasswordSource
from shardwell.cli._quantity import memory_option, threads_option

_Function = Callable[..., Exit | None]
_STORING = ("backup", "write")


def open_store(
    path: str, passwords: PasswordSource = PASSWORD, *, keyless: bool = False, **options: Any
) -> Store:
    """Open a store, and get its password if it has one. If `keyless`, it may stay locked."""
    ask = functools.partial(passwords.of, path, optional=keyless)
    return Store.open(path, password=ask, allow_locked=keyless, **options)


def warn_if_plain(store: Store, path: str) -> None:
    """Whoever gives a password expects secrecy."""
    if not store.encrypted and PASSWORD.is_given:
        warn(f"a password was given, but {path} is NOT encrypted")


def keyless_store_command(function: _Function) -> _Function:
    """Like `store_command`, for one that also works on a store that is `locked`."""
    return store_command(function, keyless=True)


def store_command(function: _Function, *, keyless: bool = False) -> _Function:
    """Give a command the argument STORE and the common options. It gets the store open, and
    whatever is wrong with the devices is said afterwards."""

    @functools.wraps(function)
    def run(store: str, threads: int, memory: int | None, **arguments: object) -> Exit | None:
        with open_store(store, keyless=keyless, threads=threads, memory_bytes=memory) as opened:
            if PASSWORD.is_an_option and not opened.encrypted and function.__name__ in _STORING:
                raise PasswordError(
                    f"a password was given, but {store} is NOT encrypted. Nothing was stored in it"
                )
            if PASSWORD.is_an_option:
                warn_if_plain(opened, store)
            if not opened.encrypted:
                PASSWORD.leave_unread()
            try:
                status = function(opened, **arguments)
            except Error:  # A rollback may be why something was not found.
                for warning in opened._security_warnings():
                    warn(warning)
                raise
            if function.__name__ not in ("status", "scrub"):
                warnings = opened.warnings()
            else:  # These two report on the devices themselves, and --check on everything.
                warnings = [] if arguments.get("check") else opened._security_warnings()
                if warnings and function.__name__ == "scrub":
                    status = status or Exit.LOOK
            for warning in warnings:
                warn(warning)
            return status

    # click takes parameters in the reverse of the order in which they were added.
    own = run.__dict__.pop("__click_params__", [])
    json_option(run)
    PASSWORD.options(run)
    memory_option(run)
    threads_option(run)
    run.__dict__["__click_params__"] += own
    return click.argument("store")(run)
