"""The reports of backing up and deploying disk images."""

from dataclasses import dataclass

from shardwell._store.results.backups import BackupReport

__all__ = ["DeployReport", "DeployedTarget", "DiskRegion", "ImageReport", "PartitionInfo"]


@dataclass(frozen=True)
class DiskRegion:
    """A partition of a disk, or the whole of a disk that has no partition table."""

    partition: int
    """The partition's number, or 0 for a whole disk."""
    offset: int
    size_bytes: int
    content: str
    """What was found there, such as "ext4", "ntfs" or "unknown"."""
    free_bytes: int
    note: str
    """Why the region was stored with its free space, if it was."""


@dataclass(frozen=True)
class ImageReport(BackupReport):
    """A new snapshot of a disk. `problems` say if it was in use, or changed while it was read."""

    block_bytes: int
    free_bytes: int
    """Free space, which was not stored and is restored as zeros."""
    regions: list[DiskRegion]
    """The partitions. It is empty if the disk's content was not examined."""


@dataclass(frozen=True)
class PartitionInfo:
    """A partition of an image in a store, from `Store.partitions`."""

    number: int
    """As Linux numbers it, or 0 for a whole disk."""
    offset: int
    size_bytes: int
    content: str
    """What was found there, such as "ext4", "lvm" or "unknown"."""
    readable: bool
    """Whether its files can be read."""
    notes: list[str]
    """Why they cannot or, if they can, why they may be out of date."""


@dataclass(frozen=True)
class DeployedTarget:
    """What `Store.deploy` wrote to one target."""

    path: str
    resumed: bool
    """Whether an earlier deployment to this target had been left unfinished."""
    written_bytes: int
    unchanged_bytes: int


@dataclass(frozen=True)
class DeployReport:
    """What `Store.deploy` read from the store, and wrote to each target."""

    snapshot: str
    size_bytes: int
    allocated_bytes: int
    pieces: int
    fetched_bytes: int
    """The stored size of the `pieces` that were read."""
    targets: list[DeployedTarget]
