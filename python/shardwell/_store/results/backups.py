"""The reports of a backup and of its preview."""

from dataclasses import dataclass

from shardwell._store.results.snapshots import Problem, Snapshot

__all__ = ["BackupPreview", "BackupReport"]


@dataclass(frozen=True)
class BackupReport(Snapshot):
    """A new snapshot, with figures on the backup that made it."""

    files_unchanged: int
    read_bytes: int
    new_bytes: int
    """The data that was left after deduplication."""
    stored_bytes: int
    """The space that the new data takes on the devices, compressed and with parity."""
    problems: list[Problem]
    missing_devices: list[str]


@dataclass(frozen=True)
class BackupPreview:
    """What a backup would cover, as found by `Store.preview_backup`."""

    files: int
    size_bytes: int
    to_read: list[str]
    """The new or changed files, which the backup would read."""
    read_bytes: int
    problems: list[Problem]
