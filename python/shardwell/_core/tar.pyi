from collections.abc import Callable, Sequence

from shardwell._arguments import ProgressCallback
from shardwell._core.store import BackupOptions, Store
from shardwell._store.results.backups import BackupReport
from shardwell._store.results.copies import RestoreReport

class TarOptions:
    def __init__(self, paths: Sequence[bytes], relative_to: bytes, /) -> None: ...

def backup_tar(
    store: Store, read: Callable[[int], bytes], tar: TarOptions, options: BackupOptions, /
) -> BackupReport: ...
def backup_tar_file(
    store: Store,
    path: bytes,
    tar: TarOptions,
    options: BackupOptions,
    observer: ProgressCallback | None,
    /,
) -> BackupReport: ...
def backup_tar_command(
    store: Store,
    command: Sequence[bytes],
    tar: TarOptions,
    options: BackupOptions,
    observer: ProgressCallback | None,
    /,
) -> BackupReport: ...
def write_tar(
    store: Store,
    snapshot: bytes,
    path: bytes,
    write: Callable[[bytes], object],
    observer: ProgressCallback | None,
    /,
) -> RestoreReport: ...
