"""The results of applying retention rules and of garbage collection."""

from dataclasses import dataclass

from shardwell._store.results.snapshots import Snapshot

__all__ = ["GcReport", "Verdict"]


@dataclass(frozen=True)
class Verdict:
    """Whether the retention rules keep one snapshot, and why."""

    snapshot: Snapshot
    reasons: list[str]
    """The rules that keep the snapshot. If there are none, it is to be forgotten."""
    warnings: list[str]
    """The sources of which it has the last complete copy, and any doubt about its time."""


@dataclass(frozen=True)
class GcReport:
    """What `Store.gc` freed. After a dry run the figures are estimates."""

    arenas_deleted: int
    arenas_repacked: int
    arenas_spared: int
    """Arenas that were kept because a running backup may still need them."""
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
