from collections.abc import Callable
from typing import Any, TypeAlias

from shardwell._core.store import Store

_Observer: TypeAlias = Callable[[int, int], object] | None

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
def list_devices(store: Store, /) -> list[dict[str, Any]]: ...
def add(store: Store, device: bytes, code: bytes | None, allow_weaker: bool, /) -> int: ...
def update(store: Store, device: bytes, changes: bytes, allow_weaker: bool, /) -> None: ...
def replace(
    store: Store, old: bytes, new: bytes, options: MoveOptions, observer: _Observer, /
) -> dict[str, Any]: ...
def retire(
    store: Store, device: bytes, options: MoveOptions, observer: _Observer, /
) -> dict[str, Any]: ...
def rebalance(store: Store, options: MoveOptions, observer: _Observer, /) -> dict[str, Any]: ...
