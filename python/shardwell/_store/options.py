"""Checks a store's arguments and turns them into what the extension takes."""

import itertools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeAlias, TypedDict

from shardwell._arguments import (
    Path,
    ProgressCallback,
    as_bytes,
    as_bytes_list,
    as_optional_bytes,
    unsigned,
)
from shardwell._codes import tune as _tune  # noqa: F401  # Stores and vaults follow the user's profile.
from shardwell._core import store as native
from shardwell._errors import InvalidArgument
from shardwell._remote.adapter import Opener, set_opener
from shardwell._store.results import EPOCH, Snapshot

__all__ = ["Path", "Retention"]

Observer: TypeAlias = ProgressCallback
text, texts, optional_text = as_bytes, as_bytes_list, as_optional_bytes
SnapshotRef: TypeAlias = str | Snapshot

CALENDAR_RULES = ("last", "hourly", "daily", "weekly", "monthly", "yearly")
SERIES_KEYS = ("host", "name", "paths")
_MOST_SPELLINGS = 256


class BackupOptions(TypedDict, total=False):
    """The keyword arguments of every kind of backup. `Store.backup` explains them."""

    name: str | None
    tags: Mapping[str, str]
    exclude: str | Iterable[str]
    one_file_system: bool
    compare_by_value: bool
    allow_unprotected: bool
    time: datetime | None


@dataclass(frozen=True, kw_only=True)
class Retention:
    """Which snapshots to keep, by the same rules as restic's. One stays if any rule wants it.

    `last` keeps that many, and `daily` the newest of each of that many days that have one; -1
    means all. The `within` rules take a period before the newest snapshot, such as "1y6m".
    `tags` are "key" or "key=value". The rules apply apart to each series: the snapshots that
    agree in everything that `group_by` names.
    """

    last: int = 0
    hourly: int = 0
    daily: int = 0
    weekly: int = 0
    monthly: int = 0
    yearly: int = 0
    within: str | None = None
    within_hourly: str | None = None
    within_daily: str | None = None
    within_weekly: str | None = None
    within_monthly: str | None = None
    within_yearly: str | None = None
    tags: Iterable[str] = ()
    group_by: Iterable[str] = SERIES_KEYS


def patterns(lines: str | Iterable[str]) -> list[bytes]:
    """Exclude patterns, each with its accents both composed and decomposed. The two look the same,
    and a name has whichever the program that made it chose. The engine takes the spellings of one
    line with null characters between them."""

    def spellings(line: bytes) -> Iterable[bytes]:
        if line.isascii():
            return [line]
        import unicodedata

        forms = [
            # In brackets, a decomposed letter would also match the plain one.
            dict.fromkeys(
                [part]
                if "[" in part
                else [part, *(unicodedata.normalize(form, part) for form in ("NFC", "NFD"))]
            )
            for part in line.decode(errors="surrogateescape").split("/")
        ]
        mixed = itertools.islice(itertools.product(*forms), _MOST_SPELLINGS)
        return ("/".join(parts).encode(errors="surrogateescape") for parts in mixed)

    return [b"\0".join(spellings(line)) for line in as_bytes_list(lines, "a pattern")]


def reference(snapshot: SnapshotRef) -> bytes:
    return as_bytes(snapshot.id if isinstance(snapshot, Snapshot) else snapshot, "a snapshot")


def references(snapshots: SnapshotRef | Iterable[SnapshotRef]) -> list[bytes]:
    if isinstance(snapshots, str | bytes | Snapshot) or not isinstance(snapshots, Iterable):
        return [reference(snapshots)]
    return [reference(snapshot) for snapshot in snapshots]


def store_options(
    threads: int, memory_bytes: int | None, open_device: Opener | None
) -> native.StoreOptions:
    budget = None if memory_bytes is None else unsigned(memory_bytes, "memory_bytes", 63)
    options = native.StoreOptions(unsigned(threads, "threads", 32), budget)
    set_opener(options, open_device)
    return options


def backup_options(options: BackupOptions) -> native.BackupOptions:
    if unknown := options.keys() - BackupOptions.__annotations__.keys():
        raise TypeError(f"a backup takes no argument named {min(unknown)!r}")
    tags = options.get("tags", {})
    if not isinstance(tags, Mapping):
        raise InvalidArgument(f"tags must map keys to values, not be {tags!r}")
    time = options.get("time")
    return native.BackupOptions(
        as_bytes(options.get("name") or "", "the name"),
        {as_bytes(key, "a tag"): as_bytes(value, "a tag's value") for key, value in tags.items()},
        patterns(options.get("exclude", ())),
        bool(options.get("one_file_system")),
        bool(options.get("compare_by_value")),
        bool(options.get("allow_unprotected")),
        None if time is None else seconds_and_nanoseconds(time),
    )


def seconds_and_nanoseconds(time: datetime) -> tuple[int, int]:
    if not isinstance(time, datetime) or not 1 < time.year < 9999:
        raise InvalidArgument(f"time must be a datetime from the year 2 to 9998, not {time!r}")
    seconds, rest = divmod(time.astimezone() - EPOCH, timedelta(seconds=1))
    return seconds, rest.microseconds * 1000


def keep_rules(retention: Retention) -> list[tuple[int, bytes | None]]:
    def rule(name: str) -> tuple[int, bytes | None]:
        count = getattr(retention, name)
        within = getattr(retention, "within" if name == "last" else f"within_{name}")
        limit = 2**64 - 1 if count == -1 else unsigned(count, name, 63)
        return limit, as_optional_bytes(within, "a period")

    return [rule(name) for name in CALENDAR_RULES]


def series_flags(retention: Retention) -> tuple[bool, bool, bool]:
    keys = {os.fsdecode(key) for key in as_bytes_list(retention.group_by, "group_by")}
    if unknown := keys.difference(SERIES_KEYS):
        raise InvalidArgument(f"cannot group by {min(unknown)!r}: only by host, name and paths")
    return "host" in keys, "name" in keys, "paths" in keys
