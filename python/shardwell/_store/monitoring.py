"""A store's status, and the warnings that it has gathered."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shardwell._arguments import real
from shardwell._store.open_store import OpenStore
from shardwell._store.options import SnapshotRef, encode_snapshot
from shardwell._units import Duration, whole_seconds

if TYPE_CHECKING:
    from shardwell._store.results.snapshots import Snapshot
    from shardwell._store.results.status import Status


def _limits(
    max_backup_age: Duration | None, max_scrub_age: Duration | None, min_free: float
) -> tuple[int | None, int | None, float]:
    return (
        None if max_backup_age is None else whole_seconds(max_backup_age, "max_backup_age"),
        None if max_scrub_age is None else whole_seconds(max_scrub_age, "max_scrub_age"),
        real(min_free, "min_free", 0, 1),
    )


class Monitoring(OpenStore):
    """The methods of `Store` that report on its size and health."""

    def status(
        self,
        *,
        max_backup_age: Duration | None = "2d",
        max_scrub_age: Duration | None = "35d",
        min_free: float = 0.1,
    ) -> Status:
        """Return the store's sizes and health.

        Its `findings` report lost redundancy and any limit that is exceeded. The two ages are
        durations such as "36h", or None for no limit. `min_free` is the fraction of each device
        that should be free. It works in a locked store: see `Status.locked`.
        """
        return self._native.status(*_limits(max_backup_age, max_scrub_age, min_free))

    def prometheus_text(
        self,
        *,
        max_backup_age: Duration | None = "2d",
        max_scrub_age: Duration | None = "35d",
        min_free: float = 0.1,
    ) -> str:
        """Return the `status` as gauges in Prometheus' text format."""
        return self._native.prometheus_text(*_limits(max_backup_age, max_scrub_age, min_free))

    def warnings(self) -> list[str]:
        """Return a sentence for each device that is missing or has returned damaged data."""
        return self._native.warnings()

    def end_series(self, snapshot: SnapshotRef) -> Snapshot:
        """Record that no more backups are due in this snapshot's series, and return its latest one.

        `status` then stops reporting the series as overdue. Another backup in the series undoes
        this.
        """
        return self._native.end_series(encode_snapshot(snapshot))
