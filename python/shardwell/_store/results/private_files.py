"""The descriptions of private files."""

from dataclasses import dataclass
from datetime import datetime

from shardwell._store.results.snapshots import Problem

__all__ = ["PrivateFile", "PrivateReport"]


@dataclass(frozen=True)
class PrivateFile:
    """A file or a folder that was stored with `PrivateFiles.put`."""

    id: str
    name: str
    time: datetime
    files: int
    size_bytes: int
    owner: str
    """The owner's public key, which has been verified. It is empty under a map key."""
    readers: list[str]
    """The public keys that the file is shared with. Only the owner sees them."""


@dataclass(frozen=True)
class PrivateReport(PrivateFile):
    """A new private file, with figures on storing it."""

    stored_bytes: int
    """The bytes that were added to the devices, including parity."""
    problems: list[Problem]
    """The files that were left out."""
    missing_devices: list[str]
