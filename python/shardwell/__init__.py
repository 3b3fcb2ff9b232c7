"""Erasure coding and deduplicated, self-healing storage."""

import importlib as _importlib
import typing as _typing

from shardwell._errors import *  # noqa: F403
from shardwell._tune import *  # noqa: F403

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
    from shardwell._vault import *  # noqa: F403
    from shardwell._volume import *  # noqa: F403
    from shardwell._volume_file import *  # noqa: F403
else:
    # The same modules, the most used first. They are imported only as far as the name that a
    # program asks for, since all together take longer than most commands run.
    _MODULES = (
        "_simd",
        "_field",
        "_blocks",
        "_shards",
        "_store_results",
        "_store_options",
        "_store",
        "_device",
        "_membership",
        "_healing",
        "_images",
        "_keys",
        "_private_files",
        "_snapshot_file",
        "_volume",
        "_volume_file",
        "_analysis",
        "_device_list",
        "_drive_statistics",
        "_plan",
        "_power",
        "_shamir",
        "_simulate",
        "_simulation",
        "_survey",
        "_vault",
    )

    def _modules(*names: str) -> _typing.Iterator[_typing.Any]:
        return (_importlib.import_module(f"shardwell.{name}") for name in names)

    def __dir__() -> list[str]:
        return [name for it in _modules("_errors", "_tune", *_MODULES) for name in it.__all__]

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        for module in () if name.startswith("_") else _modules(*_MODULES):
            if name in module.__all__:
                return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module 'shardwell' has no attribute {name!r}")
