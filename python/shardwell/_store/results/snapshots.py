"""The description of a snapshot, and of a problem with one of its files."""

from dataclasses import dataclass
from datetime import datetime

__all__ = ["Problem", "Snapshot"]


@dataclass(frozen=True)
class Problem:
    """A file that was skipped or is incomplete, in an operation that otherwise succeeded."""

    path: str
    message: str


@dataclass(frozen=True)
class Snapshot:
    """One backup: what was backed up, when, and on which host."""

    id: str
    name: str
    time: datetime
    host: str
    paths: list[str]
    tags: dict[str, str]
    files: int
    """The number of entries that are not folders."""
    size_bytes: int
