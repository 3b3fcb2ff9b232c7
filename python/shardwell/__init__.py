"""Erasure coding and deduplicated, self-healing storage."""

from shardwell._analysis import *  # noqa: F403
from shardwell._blocks import *  # noqa: F403
from shardwell._device import *  # noqa: F403
from shardwell._device_list import *  # noqa: F403
from shardwell._drive_statistics import *  # noqa: F403
from shardwell._errors import *  # noqa: F403
from shardwell._field import *  # noqa: F403
from shardwell._healing import *  # noqa: F403
from shardwell._images import *  # noqa: F403
from shardwell._keys import *  # noqa: F403
from shardwell._membership import *  # noqa: F403
from shardwell._plan import *  # noqa: F403
from shardwell._power import *  # noqa: F403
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
from shardwell._volume import *  # noqa: F403
from shardwell._volume_file import *  # noqa: F403
