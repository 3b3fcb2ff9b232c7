"""Forgetting snapshots or some of their files, and collecting garbage."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from shardwell._arguments import ProgressCallback, as_bytes_list, as_optional_bytes, real, unsigned
from shardwell._errors import InvalidArgument
from shardwell._store.open_store import OpenStore
from shardwell._store.options import (
    CALENDAR_RULES,
    SERIES_KEYS,
    Retention,
    SnapshotRef,
    Wanted,
    encode_patterns,
    encode_snapshots,
    snapshot_filter,
)

if TYPE_CHECKING:
    from shardwell._dedup.gc_report import GcReport
    from shardwell._store.results.pruning import RewriteReport, Verdict
    from shardwell._store.results.snapshots import Snapshot


def _keep_rules(retention: Retention) -> list[tuple[int, bytes | None]]:
    """The (count, period) pair of each calendar rule, in the order that the extension expects."""

    def rule(name: str) -> tuple[int, bytes | None]:
        count = getattr(retention, name)
        within = getattr(retention, "within" if name == "last" else f"within_{name}")
        limit = 2**64 - 1 if count == -1 else unsigned(count, name, 63)
        return limit, as_optional_bytes(within, "a period")

    return [rule(name) for name in CALENDAR_RULES]


def _series_flags(retention: Retention) -> tuple[bool, bool, bool]:
    """Whether to group snapshots into series by host, by name and by paths."""
    keys = {os.fsdecode(key) for key in as_bytes_list(retention.group_by, "group_by")}
    if unknown := keys.difference(SERIES_KEYS):
        raise InvalidArgument(f"cannot group by {min(unknown)!r}: only by host, name and paths")
    return "host" in keys, "name" in keys, "paths" in keys


class Pruning(OpenStore):
    """The methods of `Store` that forget snapshots and free their space."""

    def forget(
        self,
        snapshots: SnapshotRef | Iterable[SnapshotRef],
        *,
        host: Wanted = None,
        name: Wanted = None,
        tag: Wanted = None,
        dry_run: bool = False,
    ) -> list[Snapshot]:
        """Forget these snapshots and return them. `gc` then frees their space.

        If any of them is unknown or ambiguous, none is forgotten.
        """
        only = snapshot_filter(host, name, tag)
        return self._native.forget(encode_snapshots(snapshots), bool(dry_run), only)

    def retain(
        self,
        retention: Retention,
        *,
        host: Wanted = None,
        name: Wanted = None,
        tag: Wanted = None,
        dry_run: bool = False,
    ) -> list[Verdict]:
        """Forget the snapshots that `retention` does not keep, and return a verdict on each one.

        The last snapshot with a complete copy of a source is kept until it is forgotten by its id.
        A snapshot that was dated by a wrong clock does not push out any other. Raises
        `InvalidArgument` if the rules would keep nothing of some series, or name a tag that no
        snapshot has.
        """
        if not isinstance(retention, Retention):
            raise InvalidArgument(f"the rules must be a Retention, not {retention!r}")
        rules = _keep_rules(retention), as_bytes_list(retention.tags, "a tag")
        verdicts = self._native.apply_retention(
            snapshot_filter(host, name, tag), *rules, *_series_flags(retention)
        )
        self.forget(
            (verdict.snapshot for verdict in verdicts if not verdict.reasons), dry_run=dry_run
        )
        return verdicts

    def rewrite(
        self,
        snapshots: SnapshotRef | Iterable[SnapshotRef] | None = None,
        *,
        exclude: str | Iterable[str],
        host: Wanted = None,
        name: Wanted = None,
        tag: Wanted = None,
        dry_run: bool = False,
        allow_unprotected: bool = False,
        progress: ProgressCallback | None = None,
    ) -> RewriteReport:
        """Remove what `exclude` matches from `snapshots`, by default from all. There is no undo.

        The patterns mean what they do in `backup`. Each snapshot that changes gets a new id, and
        keeps its time, host, name, paths and tags. The next `gc` removes the bytes from the
        devices, and names in `.remains` whatever else still holds them.

        If it is interrupted, call it again. If some snapshots are damaged in what would be kept, it
        rewrites the others, and then raises `Unrecoverable`.
        """
        wanted = [] if snapshots is None else encode_snapshots(snapshots)
        if snapshots is not None and not wanted:
            raise InvalidArgument("the list of snapshots is empty. Give None to rewrite all")
        only = snapshot_filter(host, name, tag)
        return self._native.rewrite(
            encode_patterns(exclude), wanted, only, bool(dry_run), bool(allow_unprotected), progress
        )

    def gc(
        self,
        *,
        max_unused: float = 0.05,
        grace_seconds: int = 3600,
        purge: bool = False,
        dry_run: bool = False,
        progress: ProgressCallback | None = None,
    ) -> GcReport:
        """Free the space that nothing refers to. It needs every device, and may run during backups.

        Partly used arenas are repacked until at most the fraction `max_unused` of the space is
        unused. Data that an unfinished backup wrote in the last `grace_seconds` is kept, unless
        space is short. Volumes drop the versions whose window has passed; a dry run does not count
        those. After a `rewrite`, or with `purge`, it leaves nothing unused, whatever `max_unused`.
        """
        grace = unsigned(grace_seconds, "grace_seconds", 63)
        unused = real(max_unused, "max_unused", 0, 1)
        return self._native.gc(unused, grace, bool(dry_run), bool(purge), progress)
