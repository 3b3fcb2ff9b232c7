from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from shardwell._core.store import BackupOptions, Store

_Observer: TypeAlias = Callable[[int, int], object] | None

class ScratchFile:
    def __init__(self, descriptor: int, /) -> None: ...
    def read_at(self, offset: int, size_bytes: int, /) -> bytes: ...
    def write_at(self, offset: int, data: bytes | bytearray, /) -> None: ...

def backup_image(
    store: Store,
    path: bytes,
    exact: bool,
    block_bytes: int,
    parent: bytes,
    changed: Sequence[tuple[int, int]],
    options: BackupOptions,
    observer: _Observer,
    /,
) -> dict[str, Any]: ...
def deploy(
    store: Store,
    snapshot: bytes,
    targets: Sequence[bytes],
    path: bytes,
    update: bool,
    overwrite: bool,
    observer: _Observer,
    /,
) -> dict[str, Any]: ...
def survey(
    paths: Sequence[bytes],
    chunk_bytes: Sequence[int],
    image: bool,
    exclude: Sequence[bytes],
    threads: int,
    memory_bytes: int | None,
    observer: _Observer,
    /,
) -> dict[str, Any]: ...
