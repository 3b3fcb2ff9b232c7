"""The results of applying retention rules, and of rewriting snapshots."""

from dataclasses import dataclass

from shardwell._store.results.snapshots import Problem, Snapshot

__all__ = ["RewriteReport", "RewrittenSnapshot", "Verdict"]


@dataclass(frozen=True)
class Verdict:
    """Whether the retention rules keep one snapshot, and why."""

    snapshot: Snapshot
    reasons: list[str]
    """The rules that keep the snapshot. If there are none, it is to be forgotten."""
    warnings: list[str]
    """The sources of which it has the last complete copy, and any doubt about its time."""


@dataclass(frozen=True)
class RewrittenSnapshot(Snapshot):
    """A snapshot that `Store.rewrite` made in the place of another. A dry run leaves `id` empty."""

    old_id: str
    removed_files: int
    removed_bytes: int


@dataclass(frozen=True)
class RewriteReport:
    """What `Store.rewrite` did."""

    rewritten: list[RewrittenSnapshot]
    unchanged: int
    """The number of snapshots in which nothing matched."""
    removed: list[str]
    """The paths that were removed from any snapshot, without what was inside a folder."""
    problems: list[Problem]
    """The patterns that matched nothing, and what matched but was kept."""
