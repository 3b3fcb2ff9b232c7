"""Validates and converts the arguments that several of a store's methods share."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, TypeAlias, TypedDict

import shardwell._codes.tune  # noqa: F401  # Loads the user's tuning profile, for stores and vaults.
from shardwell._arguments import Path, as_bytes, as_bytes_list, optional_unsigned, unsigned
from shardwell._codes.field import Backends, native_backends
from shardwell._core import store as native
from shardwell._errors import InvalidArgument
from shardwell._remote.adapter import Opener, set_opener
from shardwell._store.results import EPOCH
from shardwell._store.results.snapshots import Snapshot

if TYPE_CHECKING:
    from shardwell._codes.shards import Code


__all__ = ["Retention"]

SnapshotRef: TypeAlias = str | Snapshot
Wanted: TypeAlias = str | Iterable[str] | None

CALENDAR_RULES = ("last", "hourly", "daily", "weekly", "monthly", "yearly")
SERIES_KEYS = ("host", "name", "paths")
_MOST_SPELLINGS = 256


class BackupOptions(TypedDict, total=False):
    """The keyword arguments of every kind of backup. `Store.backup` explains them."""

    name: str | None
    host: str | None
    tags: Mapping[str, str]
    exclude: str | Iterable[str]
    exclude_if_present: str | Iterable[str]
    exclude_caches: bool
    exclude_larger_than_bytes: int | None
    keep_as_links: Iterable[Path]
    is_list: bool
    one_file_system: bool
    compare_by_value: bool
    allow_unprotected: bool
    time: datetime | None


@dataclass(frozen=True, kw_only=True)
class Retention:
    """Rules for which snapshots to keep, as in restic. A snapshot stays if any rule keeps it.

    `last=n` keeps the newest n. `daily=n` keeps the newest snapshot of each of the last n days that
    have one, and the other calendar rules are alike; -1 means no limit. The `within` rules take a
    period before the newest snapshot, such as "1y6m". `tags` keeps snapshots with any of these
    tags, each written "key" or "key=value".

    The rules are applied separately to each series: the snapshots that agree in all of `group_by`.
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


def encode_patterns(lines: str | Iterable[str]) -> list[bytes]:
    """Encode exclude patterns so that they match both composed and decomposed accents.

    The two forms look the same, and a file name may use either. The engine takes the alternative
    spellings of one pattern joined by null characters.
    """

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


def encode_snapshot(snapshot: SnapshotRef) -> bytes:
    """Encode a `Snapshot` as its id, and an id or a name as it is."""
    return as_bytes(snapshot.id if isinstance(snapshot, Snapshot) else snapshot, "a snapshot")


def encode_snapshots(snapshots: SnapshotRef | Iterable[SnapshotRef]) -> list[bytes]:
    """Apply `encode_snapshot` to each item. A single snapshot counts as a list of one."""
    if isinstance(snapshots, str | bytes | Snapshot) or not isinstance(snapshots, Iterable):
        return [encode_snapshot(snapshots)]
    return [encode_snapshot(snapshot) for snapshot in snapshots]


def snapshot_filter(
    host: Wanted = None, name: Wanted = None, tag: Wanted = None
) -> native.SnapshotFilter:
    """Convert the arguments by which several methods choose snapshots."""

    def encode(wanted: Wanted, what: str) -> list[bytes]:
        if wanted is None:
            return []
        if not (values := as_bytes_list(wanted, what)):
            raise InvalidArgument(f"a list lacks {what}. Give None to accept any")
        return values

    return native.SnapshotFilter(
        encode(host, "a host"), encode(name, "a name"), encode(tag, "a tag")
    )


def store_options(
    threads: int,
    memory_bytes: int | None,
    open_device: Opener | None,
    backend: Backends | None = None,
) -> native.StoreOptions:
    """Validate the options for opening a store, and convert them for the extension."""
    budget = optional_unsigned(memory_bytes, "memory_bytes", 63)
    options = native.StoreOptions(
        unsigned(threads, "threads", 32), budget, native_backends(backend)
    )
    set_opener(options, open_device)
    return options


def backup_options(options: BackupOptions) -> native.BackupOptions:
    """Validate a backup's keyword arguments, and convert them for the extension."""
    if unknown := options.keys() - BackupOptions.__annotations__.keys():
        raise TypeError(f"a backup takes no argument named {min(unknown)!r}")
    tags = options.get("tags", {})
    if not isinstance(tags, Mapping):
        raise InvalidArgument(f"tags must map keys to values, not be {tags!r}")
    if options.get("host") == "":
        raise InvalidArgument("the host is empty. Leave it out to mean this machine")
    converted = native.BackupOptions()
    converted.name = as_bytes(options.get("name") or "", "the name")
    converted.host = as_bytes(options.get("host") or "", "the host")
    converted.tags = {
        as_bytes(key, "a tag"): as_bytes(value, "a tag's value") for key, value in tags.items()
    }
    converted.exclude = encode_patterns(options.get("exclude", ()))
    converted.one_file_system = bool(options.get("one_file_system"))
    converted.compare_by_value = bool(options.get("compare_by_value"))
    converted.allow_unprotected = bool(options.get("allow_unprotected"))
    converted.exclude_if_present = as_bytes_list(options.get("exclude_if_present", ()), "a name")
    converted.keep_as_links = as_bytes_list(options.get("keep_as_links", ()), "a path")
    converted.is_list = bool(options.get("is_list"))
    converted.exclude_caches = bool(options.get("exclude_caches"))
    converted.exclude_larger_than_bytes = optional_unsigned(
        options.get("exclude_larger_than_bytes"), "exclude_larger_than_bytes", 63
    )
    converted.set_time(encode_time(options.get("time")))
    return converted


def encode_time(time: datetime | None) -> tuple[int, int] | None:
    return None if time is None else seconds_and_nanoseconds(time)


def seconds_and_nanoseconds(time: datetime) -> tuple[int, int]:
    """Convert a datetime to time since the epoch. A naive datetime is taken as local time."""
    if not isinstance(time, datetime) or not 1 < time.year < 9999:
        raise InvalidArgument(f"time must be a datetime from the year 2 to 9998, not {time!r}")
    seconds, rest = divmod(time.astimezone() - EPOCH, timedelta(seconds=1))
    return seconds, rest.microseconds * 1000


def encode_code(code: "Code | str | None", what: str) -> bytes | None:
    """Encode a `Code` or a spec. None stays None."""
    return None if code is None else as_bytes(str(code), what)


def encode_new_code(code: "Code | str | None") -> bytes | None:
    """Encode a store's new code. The engine spells "default" as an empty spec."""
    spec = encode_code(code, "the code")
    if spec == b"":
        raise InvalidArgument("the code is empty. Give one such as rs:4+2, or default")
    return b"" if spec and spec.lower() == b"default" else spec


def encode_strong_code(code: "Code | str | None") -> bytes | None:
    """Encode a store's strong code. The engine spells "none" as an empty spec."""
    spec = encode_code(code, "the strong code")
    return b"" if spec and spec.lower() == b"none" else spec
