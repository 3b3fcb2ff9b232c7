"""The decorator that opens the STORE of a command, and prints its warnings afterwards."""

import functools
from collections.abc import Callable
from typing import Any

import click

from shardwell import Error, PasswordError, Store
from shardwell._core.files import keep_freed_memory
from shardwell.cli._options import memory_option, threads_option
from shardwell.cli._output import Exit, warn
from shardwell.cli._passwords import PASSWORD, PasswordSource

_Function = Callable[..., Exit | None]


def open_store(
    path: str, passwords: PasswordSource = PASSWORD, *, keyless: bool = False, **options: Any
) -> Store:
    """Open a store, asking for its password if it has one. If `keyless`, it may stay locked."""
    keep_freed_memory()
    ask = functools.partial(passwords.of, path, optional=keyless)
    return Store.open(path, password=ask, allow_locked=keyless, **options)


def warn_if_plain(store: Store, path: str) -> None:
    """Warn if a password was given for a store that is not encrypted."""
    if not store.encrypted and PASSWORD.is_given:
        warn(f"a password was given, but {path} is NOT encrypted")


def store_command(
    function: _Function,
    *,
    keyless: bool = False,
    stores_data: bool = False,
    prints_warnings: bool = False,
) -> _Function:
    """Add the argument STORE and the common options to a command.

    The function is called with the open `Store` as its first argument. The store's warnings, such
    as of missing devices, are printed after it returns.

    - `keyless`: the command also works without the store's password.
    - `stores_data`: it is refused if a password option is given for a store that is not encrypted.
    - `prints_warnings`: the function prints the store's warnings itself, unless it fails.
    """

    @functools.wraps(function)
    def run(store: str, threads: int, memory: int | None, **arguments: object) -> Exit | None:
        with open_store(store, keyless=keyless, threads=threads, memory_bytes=memory) as opened:
            if stores_data and PASSWORD.is_an_option and not opened.encrypted:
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
                warn(*opened._security_warnings())
                raise
            if not prints_warnings:
                warn(*opened.warnings())
            return status

    # click lists parameters in reverse order of addition. This puts the common options last.
    own = run.__dict__.pop("__click_params__", [])
    PASSWORD.options(run)
    memory_option(run)
    threads_option(run)
    run.__dict__["__click_params__"] += own
    return click.argument("store")(run)


keyless_store_command = functools.partial(store_command, keyless=True)
writing_store_command = functools.partial(store_command, stores_data=True)
