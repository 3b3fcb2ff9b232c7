"""The files in a snapshot, as they are listed, compared and found."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from shardwell._store.results import EntryType

__all__ = ["Change", "Entry", "Match"]


@dataclass(frozen=True)
class Entry:
    """A file, folder, symlink or special file in a snapshot."""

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
    """Hard links to one file have the same value here, which is not zero."""
    attributes: dict[str, bytes]
    """The extended attributes."""


@dataclass(frozen=True)
class Change:
    """One difference between two snapshots, or between two versions of a volume."""

    kind: Literal["added", "removed", "content", "metadata"]
    entry: Entry
    """The entry after the change or, if it was removed, before."""


@dataclass(frozen=True)
class Match:
    """An entry that `Store.find` found, with the id and the time of its snapshot."""

    snapshot: str
    entry: Entry
    snapshot_time: datetime
