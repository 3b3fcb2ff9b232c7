"""The result of garbage collection."""

from dataclasses import dataclass

__all__ = ["GcReport"]


@dataclass(frozen=True)
class GcReport:
    """What `gc` freed. After a dry run the figures are estimates."""

    arenas_deleted: int
    arenas_repacked: int
    arenas_spared: int
    """Arenas that were kept because a running backup or put may still need them."""
    arenas_without_room: int
    """Arenas that were not repacked because a device is too full."""
    versions_dropped: int
    """Versions of volumes that were dropped because their window had passed."""
    deleted_bytes: int
    written_bytes: int
    retained_bytes: int
    """The part of `deleted_bytes` that buckets with versioning still hold."""
    freed_bytes: int
    """How much less the devices hold than before. It may be negative."""
    purged: bool
    """Whether this was a purge, which leaves no unused chunk."""
    remains: list[str]
    """A sentence for each place where what `Store.rewrite` removed is, or may be, left."""
    reminders: list[str]
    """A sentence for each root that an earlier purge named, and that still shares removed data."""
