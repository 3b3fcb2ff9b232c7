"""Erasure coding and deduplicated, self-healing storage."""

import importlib as _importlib
import typing as _typing

from shardwell import _errors
from shardwell._errors import *  # noqa: F403

if _typing.TYPE_CHECKING:
    from shardwell._codes.field import *  # noqa: F403
    from shardwell._codes.pending_read import *  # noqa: F403
    from shardwell._codes.repair import *  # noqa: F403
    from shardwell._codes.shamir import *  # noqa: F403
    from shardwell._codes.shard_set import *  # noqa: F403
    from shardwell._codes.shard_source import *  # noqa: F403
    from shardwell._codes.shards import *  # noqa: F403
    from shardwell._codes.simd import *  # noqa: F403
    from shardwell._codes.tune import *  # noqa: F403
    from shardwell._dedup.backing import *  # noqa: F403
    from shardwell._dedup.bloom_filter import *  # noqa: F403
    from shardwell._dedup.chunk_index import *  # noqa: F403
    from shardwell._dedup.chunk_store import *  # noqa: F403
    from shardwell._dedup.chunker import *  # noqa: F403
    from shardwell._dedup.content_file import *  # noqa: F403
    from shardwell._dedup.content_store import *  # noqa: F403
    from shardwell._dedup.format import *  # noqa: F403
    from shardwell._dedup.gc_report import *  # noqa: F403
    from shardwell._reliability.analysis import *  # noqa: F403
    from shardwell._reliability.device_list import *  # noqa: F403
    from shardwell._reliability.drive_statistics import *  # noqa: F403
    from shardwell._reliability.placement import *  # noqa: F403
    from shardwell._reliability.plan import *  # noqa: F403
    from shardwell._reliability.power import *  # noqa: F403
    from shardwell._reliability.regions import *  # noqa: F403
    from shardwell._reliability.sensors import *  # noqa: F403
    from shardwell._reliability.simulate import *  # noqa: F403
    from shardwell._reliability.simulation import *  # noqa: F403
    from shardwell._remote.device import *  # noqa: F403
    from shardwell._remote.schemes import *  # noqa: F403
    from shardwell._store.membership import *  # noqa: F403
    from shardwell._store.multicast import *  # noqa: F403
    from shardwell._store.options import *  # noqa: F403
    from shardwell._store.private_files import *  # noqa: F403
    from shardwell._store.results.backups import *  # noqa: F403
    from shardwell._store.results.copies import *  # noqa: F403
    from shardwell._store.results.entries import *  # noqa: F403
    from shardwell._store.results.healing import *  # noqa: F403
    from shardwell._store.results.images import *  # noqa: F403
    from shardwell._store.results.keys import *  # noqa: F403
    from shardwell._store.results.multicast import *  # noqa: F403
    from shardwell._store.results.private_files import *  # noqa: F403
    from shardwell._store.results.pruning import *  # noqa: F403
    from shardwell._store.results.snapshots import *  # noqa: F403
    from shardwell._store.results.status import *  # noqa: F403
    from shardwell._store.results.volumes import *  # noqa: F403
    from shardwell._store.snapshot_file import *  # noqa: F403
    from shardwell._store.store import *  # noqa: F403
    from shardwell._store.survey import *  # noqa: F403
    from shardwell._store.vault import *  # noqa: F403
    from shardwell._store.volume import *  # noqa: F403
    from shardwell._store.volume_file import *  # noqa: F403

    __version__: str
else:
    # The same names, by module. A module is imported when one of its names is first used, because
    # importing all of them takes longer than most commands run.
    _NAMES = {
        "_codes.field": "Field irreducible_polynomials is_irreducible is_primitive",
        "_codes.pending_read": "PendingRead ShardRange",
        "_codes.repair": "BlockRange RecoveryEquations RecoverySchedule RepairPlan Verification",
        "_codes.shamir": "combine combine_raw split split_raw",
        "_codes.shard_set": "ObjectInfo ShardCheck ShardLabel ShardSet inspect_shard",
        "_codes.shard_source": "ShardSource",
        "_codes.shards": "Code",
        "_codes.simd": "active_isa available_isas",
        "_codes.tune": (
            "Comparison Measurement ProfileWarning Tuning load_profile profile_path tune"
            " tuned_backend"
        ),
        "_dedup.backing": "Backing",
        "_dedup.bloom_filter": "BloomFilter",
        "_dedup.chunk_index": "ChunkIndex",
        "_dedup.chunk_store": "ChunkStore",
        "_dedup.chunker": "Chunk Chunker",
        "_dedup.content_file": "ContentFile",
        "_dedup.content_store": "ChunkInfo ContentStore",
        "_dedup.format": "ChunkFormat",
        "_dedup.gc_report": "GcReport",
        "_reliability.analysis": "Analysis analyze minimal_erasures plot_analyses",
        "_reliability.device_list": "read_devices read_nodes",
        "_reliability.drive_statistics": (
            "DriveModel FailureRate fit_failure_rate fit_failure_rates"
        ),
        "_reliability.placement": (
            "BlockPlacement FailureDomain place_blocks relative_mttdl yearly_loss"
        ),
        "_reliability.plan": "Goal Plan PlanAssumptions PlannedDevice Proposal plan",
        "_reliability.power": "PowerModel PowerUse blocks_to_wake power_use write_groups",
        "_reliability.regions": "Position RegionalEvent StorageNode regional_domains",
        "_reliability.sensors": (
            "EnergyModel EnergyUse SensorPlan SensorProposal energy_use plan_sensors"
        ),
        "_reliability.simulate": "Domains simulate",
        "_reliability.simulation": "LossPoint MarkovAnswer Simulation plot_loss",
        "_remote.device": "Device DirectoryDevice",
        "_remote.schemes": "url_device",
        "_store.membership": "DeviceSpec",
        "_store.multicast": "ImageSender receive_image",
        "_store.options": "Retention",
        "_store.private_files": "PrivateFiles UserKey",
        "_store.results.backups": "BackupPreview BackupReport",
        "_store.results.copies": "CopyReport RestoreAction RestoreReport",
        "_store.results.entries": "Change Entry Match",
        "_store.results.healing": "Damage Loss MoveReport RecodeReport ScrubReport UpgradeReport",
        "_store.results.images": "DeployReport DeployedTarget DiskRegion ImageReport PartitionInfo",
        "_store.results.keys": "Key",
        "_store.results.multicast": "ImageOffer ReceiveReport SendReport",
        "_store.results.private_files": "PrivateFile PrivateReport",
        "_store.results.pruning": "RewriteReport RewrittenSnapshot Verdict",
        "_store.results.snapshots": "Problem Snapshot",
        "_store.results.status": "DeviceStatus SeriesStatus Status",
        "_store.results.volumes": "LinkChange VersionInfo VolumeEntry VolumeInfo VolumeLink",
        "_store.snapshot_file": "SnapshotFile Stretch",
        "_store.store": "Store",
        "_store.survey": "ChunkSurvey Sharing SurveyReport survey",
        "_store.vault": "Vault VaultArchive VaultAudit VaultFile VaultRecovery VaultStatus",
        "_store.volume": "Volume",
        "_store.volume_file": "VolumeFile",
    }
    _HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
    # The modules that a build without the store has too.
    _PORTABLE = {
        "_codes.field",
        "_codes.repair",
        "_codes.shamir",
        "_codes.shards",
        "_codes.simd",
        "_dedup.chunker",
        "_reliability.analysis",
        "_reliability.drive_statistics",
        "_reliability.placement",
        "_reliability.power",
    }

    def _is_built(name: str) -> bool:
        return _HOMES[name] in _PORTABLE or _importlib.import_module("shardwell._core").WITH_STORE

    def __dir__() -> list[str]:
        return _errors.__all__ + list(filter(_is_built, _HOMES))

    def __getattr__(name: str) -> object:
        if name == "__all__":  # It depends on the extension, which `--help` need not load.
            return __dir__()
        if name == "__version__":
            return _importlib.import_module("importlib.metadata").version("shardwell")
        if name not in _HOMES:
            raise AttributeError(f"module 'shardwell' has no attribute {name!r}")
        if not _is_built(name):
            raise _errors.needs_store(f"shardwell.{name}")
        module = _importlib.import_module(f"shardwell.{_HOMES[name]}")
        return globals().setdefault(name, getattr(module, name))
