"""Erasure coding and deduplicated, self-healing storage."""

import importlib as _importlib
import typing as _typing

from shardwell import _errors
from shardwell._errors import *  # noqa: F403

if _typing.TYPE_CHECKING:
    from shardwell._analysis import *  # noqa: F403
    from shardwell._blocks import *  # noqa: F403
    from shardwell._device import *  # noqa: F403
    from shardwell._device_list import *  # noqa: F403
    from shardwell._drive_statistics import *  # noqa: F403
    from shardwell._field import *  # noqa: F403
    from shardwell._healing import *  # noqa: F403
    from shardwell._images import *  # noqa: F403
    from shardwell._keys import *  # noqa: F403
    from shardwell._membership import *  # noqa: F403
    from shardwell._placement import *  # noqa: F403
    from shardwell._plan import *  # noqa: F403
    from shardwell._power import *  # noqa: F403
    from shardwell._private_files import *  # noqa: F403
    from shardwell._shamir import *  # noqa: F403
    from shardwell._shards import *  # noqa: F403
    from shardwell._simd import *  # noqa: F403
    from shardwell._simulate import *  # noqa: F403
    from shardwell._simulation import *  # noqa: F403
    from shardwell._snapshot_file import *  # noqa: F403
    from shardwell._store import *  # noqa: F403
    from shardwell._store_options import *  # noqa: F403
    from shardwell._store_results import *  # noqa: F403
    from shardwell._survey import *  # noqa: F403
    from shardwell._tune import *  # noqa: F403
    from shardwell._vault import *  # noqa: F403
    from shardwell._volume import *  # noqa: F403
    from shardwell._volume_file import *  # noqa: F403
else:
    # The same names. Each module is imported when one of its own is first asked for, since all
    # together take longer than most commands run.
    _NAMES = {
        "_analysis": "Analysis analyze minimal_erasures plot_analyses",
        "_blocks": "RecoveryEquations RecoverySchedule RepairPlan Verification",
        "_device": "Device DirectoryDevice url_device",
        "_device_list": "read_devices",
        "_drive_statistics": "DriveModel FailureRate fit_failure_rate fit_failure_rates",
        "_field": "Field irreducible_polynomials is_irreducible is_primitive",
        "_healing": "Damage Loss RecodeReport ScrubReport",
        "_images": "DeployReport DeployedTarget DiskRegion ImageReport",
        "_keys": "Key",
        "_membership": "DeviceSpec MoveReport",
        "_placement": "BlockPlacement FailureDomain place_blocks relative_mttdl yearly_loss",
        "_plan": "Goal Plan PlanAssumptions PlannedDevice Proposal plan",
        "_power": "PowerModel PowerUse blocks_to_wake power_use write_groups",
        "_private_files": "PrivateFile PrivateFiles PrivateReport UserKey",
        "_shamir": "combine combine_raw split split_raw",
        "_shards": "Code ObjectInfo ShardCheck ShardLabel ShardSet ShardSource inspect_shard",
        "_simd": "active_isa available_isas",
        "_simulate": "Domains simulate",
        "_simulation": "LossPoint MarkovAnswer Simulation plot_loss",
        "_snapshot_file": "SnapshotFile Stretch",
        "_store": "Store",
        "_store_options": "Retention",
        "_store_results": (
            "BackupPreview BackupReport Change CopyReport DeviceStatus Entry GcReport Match"
            " Problem RestoreReport SeriesStatus Snapshot Status Verdict"
        ),
        "_survey": "ChunkSurvey Sharing SurveyReport survey",
        "_tune": (
            "Comparison Measurement ProfileWarning Tuning load_profile profile_path tune"
            " tuned_backend"
        ),
        "_vault": "Vault VaultArchive VaultAudit VaultFile VaultRecovery VaultStatus",
        "_volume": "VersionInfo Volume VolumeEntry VolumeInfo",
        "_volume_file": "VolumeFile",
    }
    _HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
    __all__ = _errors.__all__ + list(_HOMES)

    def __dir__() -> list[str]:
        return __all__

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'shardwell' has no attribute {name!r}")
        module = _importlib.import_module(f"shardwell.{_HOMES[name]}")
        return globals().setdefault(name, getattr(module, name))
