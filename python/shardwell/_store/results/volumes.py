"""The descriptions of volumes, of their versions, and of their files and links."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from shardwell._store.results.entries import Entry

__all__ = ["LinkChange", "VersionInfo", "VolumeEntry", "VolumeInfo", "VolumeLink"]


@dataclass(frozen=True)
class VolumeInfo:
    """A volume's name, its retention window and the range of versions that it keeps."""

    name: str
    window_seconds: int
    """Each version is kept for at least this long after the next one replaces it."""
    oldest: int
    newest: int
    damage: str
    """Why the volume cannot be used, or empty. If set, the other fields hold what is still
    known."""


@dataclass(frozen=True)
class VersionInfo:
    """One entry of a volume's log: the change that made a version."""

    version: int
    time: datetime
    action: Literal[
        "create", "write", "truncate", "rename", "link",
        "remove", "attributes", "revert", "window", "expire",
        "add-link", "remove-links", "tag-links",
    ]  # fmt: skip
    """The action "link" makes a hard link. The last three concern directed links."""
    path: str
    new_path: str
    offset: int
    """Where a write began."""
    size_bytes: int
    """The length of a write, or the size of the file after a truncation."""
    to_version: int
    """The version that a revert went back to, or the oldest that an expiry kept."""
    window_seconds: int
    """The new window, if the action is "window"."""


@dataclass(frozen=True)
class VolumeEntry(Entry):
    """A file, folder, symlink or special file in a volume."""

    inode: int
    """A number that stays the same when the file is renamed."""
    links: int
    """The number of its names."""
    changed: int
    """The last version that changed the file."""


@dataclass(frozen=True)
class VolumeLink:
    """A directed link between two files or folders of a volume."""

    source: str
    target: str
    attributes: dict[str, str]
    """Values are decoded as file names are, so `os.fsencode` gives their exact bytes."""


@dataclass(frozen=True)
class LinkChange:
    """A link that only one of two versions of a volume has."""

    kind: Literal["linked", "unlinked"]
    entry: Entry
    """The link's source, in the version that has the link."""
    link: VolumeLink
