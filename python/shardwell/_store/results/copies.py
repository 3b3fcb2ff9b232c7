"""The reports of copying data out of a store: to files, or to another store."""

from dataclasses import dataclass, field
from typing import Literal

from shardwell._store.results import EntryType
from shardwell._store.results.snapshots import Problem, Snapshot

__all__ = ["CopyReport", "RestoreAction", "RestoreReport"]


@dataclass(frozen=True)
class RestoreAction:
    """One change that a restore would make to its target."""

    kind: Literal["write", "replace", "fix", "delete"]
    """To make a new name, take the place of something else, set only metadata, or delete."""
    path: str
    """It begins with the target, or with its folder if the target is a file."""
    type: EntryType
    size_bytes: int


@dataclass(frozen=True)
class RestoreReport:
    """What a restore did or, in a dry run, would do."""

    snapshot: str
    files: int
    size_bytes: int
    problems: list[Problem]
    """The attributes and special files that this user or file system could not create."""
    written: int = 0
    """Of `files`, those that were not there."""
    replaced: int = 0
    fixed: int = 0
    """Those that needed only their metadata."""
    unchanged: int = 0
    deleted: int = 0
    """The files and folders that were deleted, with the leftovers of an interrupted restore."""
    spared: list[Problem] = field(default_factory=list)
    """What `delete` left alone, and why."""
    actions: list[RestoreAction] = field(default_factory=list)
    """Filled in only by a dry run."""
    emptied_sources: list[Problem] = field(default_factory=list)
    """Each source among those restored that is nearly empty in this snapshot, or was not mounted.
    The message names the older snapshot that has it."""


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
