"""What a store's methods return. The commands print the same fields as JSON."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, timezone
from typing import Any, Literal, TypeAlias, TypeVar

from shardwell._record import Record

__all__ = [
    "BackupPreview",
    "BackupReport",
    "Change",
    "CopyReport",
    "DeviceStatus",
    "Entry",
    "GcReport",
    "Match",
    "Problem",
    "RestoreReport",
    "SeriesStatus",
    "Snapshot",
    "Status",
    "Verdict",
]

EntryType: TypeAlias = Literal[
    "file", "folder", "symlink", "fifo", "socket", "char-device", "block-device"
]

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


class Problem(Record):
    """Something that was skipped or is not as it should be, while the rest was done."""

    path: str
    message: str


class Snapshot(Record):
    """`files` counts everything but folders."""

    id: str
    name: str
    time: datetime
    host: str
    paths: list[str]
    tags: dict[str, str]
    files: int
    size_bytes: int


class BackupReport(Snapshot):
    """A new snapshot, and what making it took: `new_bytes` were left after deduplication, and
    took `stored_bytes` on the devices, compressed and with parity."""

    files_unchanged: int
    read_bytes: int
    new_bytes: int
    stored_bytes: int
    problems: list[Problem]
    missing_devices: list[str]


class BackupPreview(Record):
    """What a backup would cover, and the new or changed files that it would read."""

    files: int
    size_bytes: int
    to_read: list[str]
    read_bytes: int
    problems: list[Problem]


class RestoreReport(Record):
    """`problems` are attributes and special files that this user or file system cannot have."""

    snapshot: str
    files: int
    size_bytes: int
    problems: list[Problem]


class CopyReport(Record):
    """`copied` have their ids in the destination, which had `skipped` snapshots and puts. `volumes`
    were copied or brought up to date; they are `volumes_left_out` if snapshots were named."""

    copied: list[Snapshot]
    puts: int
    skipped: int
    new_bytes: int
    stored_bytes: int
    volumes_left_out: list[str]
    volumes: list[str]


class Entry(Record):
    """A thing in a snapshot. Hard links to one file share a `link_group` that is not zero."""

    path: str
    type: EntryType
    size_bytes: int
    mode: int
    uid: int
    gid: int
    mtime_ns: int
    link_target: str
    device_major: int
    device_minor: int
    link_group: int
    attributes: dict[str, bytes]


class Change(Record):
    """`entry` is as the second snapshot has it; or, if it was removed, the first."""

    kind: Literal["added", "removed", "content", "metadata"]
    entry: Entry


class Match(Record):
    """An entry that a search found, and the id of its snapshot."""

    snapshot: str
    entry: Entry


class Verdict(Record):
    """The rules that keep a snapshot. With no `reasons`, it is to be forgotten. `warnings` say
    what it has the last whole copy of, and what is wrong with its time."""

    snapshot: Snapshot
    reasons: list[str]
    warnings: list[str]


class GcReport(Record):
    """Arenas are spared while a backup may be running. Those without room were to be repacked, but
    a device is too full. A dry run gives estimates. Of the deleted bytes, a bucket with versioning
    retains its part. `freed_bytes` is how much less the devices hold, and may be negative."""

    arenas_deleted: int
    arenas_repacked: int
    arenas_spared: int
    arenas_without_room: int
    versions_dropped: int
    deleted_bytes: int
    written_bytes: int
    retained_bytes: int
    freed_bytes: int


class DeviceStatus(Record):
    """Devices with the same `disk`, or the same `site`, may fail together. One is `leaving` until
    its retirement or replacement is finished."""

    number: int
    location: str
    state: Literal["ok", "damaged", "missing"]
    detail: str
    disk: str
    used_bytes: int
    free_bytes: int | None
    total_bytes: int | None
    capacity_bytes: int | None
    site: str
    read_cost: float
    afr: float | None
    leaving: bool


class SeriesStatus(Record):
    """The snapshots of one host, name and set of paths. `latest` is an id. No more backups are
    expected of a series that has `ended`."""

    name: str
    host: str
    paths: list[str]
    snapshots: int
    latest: str
    last_backup: datetime | None
    ended: bool


class Status(Record):
    """Sizes at each step, and health. The `survives_` fields say how many more losses the weakest
    object is sure to survive, and are -1 if it is lost. `usable_bytes` is how much more fits,
    after compression, or None if no limit is known. `findings` need attention."""

    id: str
    code: str
    chunk_bytes: int
    devices: list[DeviceStatus]
    snapshots: int
    puts: int
    private_files: int
    volumes: int
    logical_bytes: int
    deduplicated_bytes: int
    compressed_bytes: int
    stored_bytes: int
    usable_bytes: int | None
    survives_devices: int
    survives_disks: int
    survives_sites: int
    survives_shards: int
    yearly_loss: float
    """The estimated chance of losing any data within a year, given `loss_assumptions`."""
    loss_assumptions: list[str]
    encrypted: bool
    first_backup: datetime | None
    last_backup: datetime | None
    last_scrub: datetime | None
    findings: list[str]
    series: list[SeriesStatus]


_Result = TypeVar("_Result")


def _moment(nanoseconds: int | None) -> datetime | None:
    return None if nanoseconds is None else EPOCH + timedelta(microseconds=nanoseconds // 1000)


def _each(kind: type[object]) -> Callable[[Any], object]:
    return lambda items: [build(kind, item) for item in items]


# How to convert each field that the extension does not give in its final form.
_CONVERTERS: dict[str, Callable[[Any], object]] = {
    "time": _moment,
    "added": _moment,
    "first_backup": _moment,
    "last_backup": _moment,
    "last_scrub": _moment,
    "problems": _each(Problem),
    "copied": _each(Snapshot),
    "devices": _each(DeviceStatus),
    "series": _each(SeriesStatus),
    "entry": lambda fields: build(Entry, fields),
    "snapshot": lambda value: value if isinstance(value, str) else build(Snapshot, value),
}


def build(kind: Callable[..., _Result], fields: dict[str, Any]) -> _Result:
    """A result from the extension's dict of its fields."""
    for name in fields.keys() & _CONVERTERS.keys():
        fields[name] = _CONVERTERS[name](fields[name])
    return kind(**fields)


def build_all(
    kind: Callable[..., _Result], batches: Callable[[], list[dict[str, Any]]]
) -> Iterator[_Result]:
    """The results of one of the extension's cursors."""
    while batch := batches():
        yield from (build(kind, fields) for fields in batch)
