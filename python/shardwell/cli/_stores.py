"""What the commands that work on a store share."""

import base64
import dataclasses
import functools
import os
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

import click

from shardwell import Entry, Error, Problem, Snapshot, Store, Unrecoverable
from shardwell.cli._output import Exit, json_option, printable, warn
from shardwell.cli._passwords import PASSWORD, PasswordSource
from shardwell.cli._quantity import memory_option, threads_option

_Function = Callable[..., Exit | None]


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
            if PASSWORD.is_an_option:
                warn_if_plain(opened, store)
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


def plain(value: object) -> Any:
    """A result as JSON values."""
    if isinstance(value, Entry):
        fields = {key: plain(item) for key, item in vars(value).items()}
        if any("\udc80" <= char <= "\udcff" for char in value.path):
            fields["path_base64"] = plain(os.fsencode(value.path))
        return fields
    if dataclasses.is_dataclass(value):
        return plain(vars(value))
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, datetime) else value


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def local_time(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}"


def short_name(snapshot: Snapshot) -> str:
    return f"{snapshot.id[:8]} ({printable(snapshot.name)})"


def table(rows: Iterable[Iterable[str]], right: Iterable[int] = ()) -> str:
    """Rows in aligned columns, of which those numbered in `right` are aligned to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = [">" if i in right else "<" for i in range(len(widths))]
    lines = ("  ".join(map("{:{}{}}".format, row, aligns, widths)) for row in cells)
    return "\n".join(line.rstrip() for line in lines)


def warn_of(problems: list[Problem]) -> Exit:
    for problem in problems:
        warn(problem.message)
    return Exit.LOOK if problems else Exit.DONE


def named_volumes(store: Store) -> str:
    """Such as "the volume work", or nothing if there is none."""
    try:
        names = [printable(info.name) for info in store.volumes()]
    except Unrecoverable:
        return "the volumes"
    return f"the volume{'s' * (len(names) > 1)} {', '.join(names)}" if names else ""
