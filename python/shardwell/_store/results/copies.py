"""The reports of copying data out of a store: to files, or to another store."""

from dataclasses import dataclass

from shardwell._store.results.snapshots import Problem, Snapshot

__all__ = ["CopyReport", "RestoreReport"]


@dataclass(frozen=True)
class RestoreReport:
    """What a restore wrote."""

    snapshot: str
    files: int
    size_bytes: int
    problems: list[Problem]
    """The attributes and special files that this user or file system could not create."""


@dataclass(frozen=True)
class CopyReport:
    """What `Store.copy_to` copied."""

    copied: list[Snapshot]
    """The copied snapshots, with the ids that they have in the destination."""
    puts: int
    skipped: int
    """The number of snapshots and puts that the destination already had."""
    new_bytes: int
    stored_bytes: int
    volumes_left_out: list[str]
    """The volumes that were not copied, because particular snapshots were asked for."""
    volumes: list[str]
    """The volumes that were copied or brought up to date."""
