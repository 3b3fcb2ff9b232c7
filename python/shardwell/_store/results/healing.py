"""The reports of scrubbing, recoding, upgrading and moving shards between devices."""

from dataclasses import dataclass, field

from shardwell._dedup.format import ChunkFormat

__all__ = ["Damage", "Loss", "MoveReport", "RecodeReport", "ScrubReport", "UpgradeReport"]


@dataclass(frozen=True)
class Damage:
    """One damaged or missing object that a scrub found."""

    location: str
    """The device's location. It is empty if several devices are affected."""
    object: str
    """The object's name. It is empty if the whole device is affected."""
    cause: str
    repaired: bool


@dataclass(frozen=True)
class Loss:
    """A file that cannot be restored, or a folder that cannot be listed completely."""

    path: str
    is_folder: bool
    snapshots: list[str]
    """The ids of the snapshots that are affected."""


@dataclass(frozen=True)
class ScrubReport:
    """What `Store.scrub` checked, found and repaired."""

    arenas: int
    checked_bytes: int
    damage: list[Damage]
    arenas_lost: int
    """Arenas of which some part is beyond repair. It is possible that nothing needs that part."""
    trees_checked: bool
    """Whether each snapshot was followed to its chunks. If not, `broken` and `losses` are
    unknown."""
    broken: list[str]
    """The ids of the snapshots, puts and volumes that can no longer be read completely."""
    broken_names: list[str]
    """A description of each item in `broken`."""
    losses: list[Loss]
    """The files that the broken snapshots lack."""
    records_lost: int
    """Catalog records and commits to volumes that cannot be read."""
    data_lost: bool
    commits_lost: int = 0
    """How many of `records_lost` are commits to volumes."""
    broken_puts: list[str] = field(default_factory=list)
    """Those of `broken` that are puts."""


@dataclass(frozen=True)
class RecodeReport:
    """A store's codes after `Store.recode`, each a spec or "none", and the work that was done."""

    code: str
    strong_code: str
    inner_parity: str
    arenas_recoded: int
    shared_bytes: int
    """The size of the most shared chunks, before compression."""
    deleted_bytes: int
    written_bytes: int


@dataclass(frozen=True)
class UpgradeReport:
    """What `Store.upgrade` did."""

    format: ChunkFormat
    """How new content is stored from now on."""
    arenas_rewritten: int
    deleted_bytes: int
    written_bytes: int


@dataclass(frozen=True)
class MoveReport:
    """The shards that were rebuilt or moved or, in a dry run, that would be."""

    shards: int
    read_bytes: int
    written_bytes: int
    arenas_lost: int
    """Arenas with too few good shards to rebuild from. A scrub names the snapshots that need
    them."""
    arenas_recoded: int
    arenas_to_recode: int
    """Arenas that still have an older code. Recoding needs the password and every device."""
    arenas_held: int
    """Arenas that a rebalance did not move, because they would then survive fewer failures."""
