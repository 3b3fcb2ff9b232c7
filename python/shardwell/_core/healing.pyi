from collections.abc import Callable
from typing import Any

from shardwell._core.store import Store

def scrub(
    store: Store,
    repair: bool,
    quick: bool,
    missing: bool,
    part: tuple[int, int],
    resume: bool,
    one_device_at_a_time: bool,
    observer: Callable[[int, int], object] | None,
    /,
) -> dict[str, Any]: ...
def recode(
    store: Store,
    code: bytes | None,
    strong_code: bytes | None,
    inner_parity: bytes | None,
    shared: float,
    allow_weaker: bool,
    observer: Callable[[int, int], object] | None,
    /,
) -> dict[str, Any]: ...
