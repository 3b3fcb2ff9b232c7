from collections.abc import Callable, Sequence

from shardwell._arguments import ProgressCallback
from shardwell._core.store import BackupOptions, Store
from shardwell._store.results.copies import RestoreReport
from shardwell._store.results.entries import Entry
from shardwell._store.results.images import DeployReport, ImageReport, PartitionInfo
from shardwell._store.survey import SurveyReport

class ScratchFile:
    def __init__(self, descriptor: int, /) -> None: ...
    def read_at(self, offset: int, size_bytes: int, /) -> bytes: ...
    def write_at(self, offset: int, data: bytes | bytearray, /) -> None: ...

class PartitionReader:
    def __init__(self, store: Store, snapshot: bytes, number: int, /) -> None: ...
    def warnings(self) -> list[str]: ...
    def ls(self, path: bytes, recursive: bool, /) -> Callable[[], list[Entry]]: ...
    def read(
        self, path: bytes, write: Callable[[bytes], object], observer: ProgressCallback | None, /
    ) -> None: ...
    def restore(
        self,
        target: bytes,
        paths: Sequence[bytes],
        overwrite: bool,
        delete: bool,
        dry_run: bool,
        observer: ProgressCallback | None,
        /,
    ) -> RestoreReport: ...

def list_partitions(store: Store, snapshot: bytes, /) -> list[PartitionInfo]: ...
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
