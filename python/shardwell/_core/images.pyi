from collections.abc import Sequence

from shardwell._arguments import ProgressCallback
from shardwell._core.store import BackupOptions, Store
from shardwell._store.results.images import DeployReport, ImageReport
from shardwell._store.survey import SurveyReport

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
    observer: ProgressCallback | None,
    /,
) -> ImageReport: ...
def deploy(
    store: Store,
    snapshot: bytes,
    targets: Sequence[bytes],
    path: bytes,
    update: bool,
    overwrite: bool,
    observer: ProgressCallback | None,
    /,
) -> DeployReport: ...
def survey(
    paths: Sequence[bytes],
    chunk_bytes: Sequence[int],
    image: bool,
    exclude: Sequence[bytes],
    threads: int,
    memory_bytes: int | None,
    observer: ProgressCallback | None,
    /,
) -> SurveyReport: ...
