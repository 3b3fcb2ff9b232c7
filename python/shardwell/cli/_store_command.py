"""The decorator that opens the STORE of a command, and prints its warnings afterwards."""

import functools
from collections.abc import Callable
from typing import Any

import click

from shardwell import Error, PasswordError, Store
from shardwell.cli._options import memory_option, threads_option
from shardwell.cli._output import Exit, json_option, warn
from shardwell.cli._passwords import PASSWORD, PasswordSource

_Function = Callable[..., Exit | None]
# These commands fail if a password option is given for a store that is not encrypted.
_COMMANDS_THAT_STORE = ("backup", "write")


def open_store(
    path: str, passwords: PasswordSource = PASSWORD, *, keyless: bool = False, **options: Any
) -> Store:
    """Open a store, asking for its password if it has one. If `keyless`, it may stay locked."""
    ask = functools.partial(passwords.of, path, optional=keyless)
    return Store.open(path, password=ask, allow_locked=keyless, **options)


def warn_if_plain(store: Store, path: str) -> None:
    """Warn if a password was given for a store that is not encrypted."""
    if not store.encrypted and PASSWORD.is_given:
        warn(f"a password was given, but {path} is NOT encrypted")


def keyless_store_command(function: _Function) -> _Function:
    """Like `store_command`, for a command that also works without the store's password."""
    return store_command(function, keyless=True)


def store_command(function: _Function, *, keyless: bool = False) -> _Function:
    """Add the argument STORE and the common options to a command.

    The function is called with the open `Store` as its first argument. The store's warnings, such
    as of missing devices, are printed after it returns.
    """

    @functools.wraps(function)
    def run(store: str, threads: int, memory: int | None, **arguments: object) -> Exit | None:
        with open_store(store, keyless=keyless, threads=threads, memory_bytes=memory) as opened:
            if (
                PASSWORD.is_an_option
                and not opened.encrypted
                and function.__name__ in _COMMANDS_THAT_STORE
            ):
                raise PasswordError(
                    f"a password was given, but {store} is NOT encrypted. Nothing was stored in it"
                )
            if PASSWORD.is_an_option:
                warn_if_plain(opened, store)
            if not opened.encrypted:
                PASSWORD.leave_unread()
            try:
                status = function(opened, **arguments)
            except Error:  # A warning of a rollback may explain the error.
                for warning in opened._security_warnings():
                    warn(warning)
                raise
            if function.__name__ not in ("status", "scrub"):
                warnings = opened.warnings()
            else:  # These two report device problems themselves, and --check reports all problems.
                warnings = [] if arguments.get("check") else opened._security_warnings()
                if warnings and function.__name__ == "scrub":
                    status = status or Exit.WARNING
            for warning in warnings:
                warn(warning)
            return status

    # click lists parameters in reverse order of addition. This puts the common options last.
    own = run.__dict__.pop("__click_params__", [])
    json_option(run)
    PASSWORD.options(run)
    memory_option(run)
    threads_option(run)
    run.__dict__["__click_params__"] += own
    return click.argument("store")(run)
