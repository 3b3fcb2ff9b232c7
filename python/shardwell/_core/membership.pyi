from typing import Any

from shardwell._arguments import ProgressCallback
from shardwell._core.store import Store
from shardwell._store.results.healing import MoveReport
from shardwell._store.results.status import DeviceStatus

class MoveOptions:
    def __init__(
        self, one_device_at_a_time: bool, force: bool, dry_run: bool, allow_weaker: bool, /
    ) -> None: ...

def parse_spec(text: bytes, /) -> dict[str, Any]: ...
def spec_text(
    location: bytes,
    capacity_bytes: int | None,
    site: bytes,
    read_cost: float | None,
    afr: float | None,
    /,
) -> str: ...
def list_devices(store: Store, /) -> list[DeviceStatus]: ...
def add(store: Store, device: bytes, code: bytes | None, allow_weaker: bool, /) -> int: ...
def update(store: Store, device: bytes, changes: bytes, allow_weaker: bool, /) -> None: ...
def replace(
    store: Store, old: bytes, new: bytes, options: MoveOptions, observer: ProgressCallback | None, /
) -> MoveReport: ...
def retire(
    store: Store, device: bytes, options: MoveOptions, observer: ProgressCallback | None, /
) -> MoveReport: ...
def rebalance(
    store: Store, options: MoveOptions, observer: ProgressCallback | None, /
) -> MoveReport: ...
