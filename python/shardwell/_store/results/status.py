"""The size and health of a store and of its devices."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from shardwell._dedup.format import ChunkFormat

__all__ = ["DeviceStatus", "SeriesStatus", "Status"]


@dataclass(frozen=True)
class DeviceStatus:
    """The state and the properties of one device of a store."""

    number: int
    location: str
    state: Literal["ok", "damaged", "missing"]
    detail: str
    """What is wrong with the device, if anything is."""
    disk: str
    """Devices with the same disk may fail together, as may those with the same `site`."""
    used_bytes: int
    free_bytes: int | None
    total_bytes: int | None
    capacity_bytes: int | None
    site: str
    read_cost: float
    afr: float | None
    leaving: bool
    """Whether the device's retirement or replacement has started and is not finished."""


@dataclass(frozen=True)
class SeriesStatus:
    """A series of backups: the snapshots with the same host, name and paths."""

    name: str
    host: str
    paths: list[str]
    snapshots: int
    latest: str
    """The id of the latest snapshot."""
    last_backup: datetime | None
    ended: bool
    """Whether no more backups are expected. See `Store.end_series`."""


@dataclass(frozen=True)
class Status:
    """A store's size before and after each step of storing, and its health.

    Each `survives_` field is the number of further losses of that kind which all data is certain to
    survive. It is -1 if some data is already lost.
    """

    id: str
    code: str
    chunk_bytes: int
    format_version: int
    """1 for a store of an earlier release that `upgrade` has not changed, and otherwise 2."""
    format: ChunkFormat
    devices: list[DeviceStatus]
    snapshots: int
    puts: int
    private_files: int
    volumes: int
    logical_bytes: int
    deduplicated_bytes: int
    compressed_bytes: int
    stored_bytes: int
    usable_bytes: int | None
    """How much more compressed data fits, or None if no limit is known."""
    survives_devices: int
    survives_disks: int
    survives_sites: int
    survives_shards: int
    yearly_loss: float
    """The estimated chance of losing any data within a year, given `loss_assumptions`."""
    loss_assumptions: list[str]
    encrypted: bool
    first_backup: datetime | None
    last_backup: datetime | None
    last_scrub: datetime | None
    findings: list[str]
    """A sentence for each thing that needs attention. It is empty if all is well."""
    series: list[SeriesStatus]
    locked: bool
    """Whether the store was opened without its password. What it holds is then unknown: the counts,
    the sizes before coding, the times of backups and the series are left empty."""
    last_write: datetime | None
    """When data was last added, or a backup or any other root through this STORE folder."""
