from collections.abc import Callable, Sequence
from typing import TypeAlias

from shardwell._arguments import ProgressCallback
from shardwell._core.content import ContentStore
from shardwell._core.gf import Field
from shardwell._core.keys import KeyOptions
from shardwell._dedup.gc_report import GcReport
from shardwell._store.results.backups import BackupPreview, BackupReport
from shardwell._store.results.copies import CopyReport, RestoreReport
from shardwell._store.results.entries import Change, Entry, Match
from shardwell._store.results.pruning import RewriteReport, Verdict
from shardwell._store.results.snapshots import Snapshot
from shardwell._store.results.status import Status

_Texts: TypeAlias = Sequence[bytes]
_Time: TypeAlias = tuple[int, int] | None

class StoreOptions:
    def __init__(
        self, threads: int, memory_bytes: int | None, backends: list[Field], /
    ) -> None: ...

class BackupOptions:
    name: bytes
    host: bytes
    tags: dict[bytes, bytes]
    exclude: _Texts
    one_file_system: bool
    compare_by_value: bool
    allow_unprotected: bool
    exclude_if_present: _Texts
    exclude_caches: bool
    keep_as_links: _Texts
    is_list: bool
    exclude_larger_than_bytes: int | None
    def __init__(self) -> None: ...
    def set_time(self, time: _Time, /) -> None: ...

class SnapshotFilter:
    def __init__(self, hosts: _Texts, names: _Texts, tags: _Texts, /) -> None: ...

class Store(ContentStore):
    @staticmethod
    def create(
        path: bytes,
        devices: _Texts,
        code: bytes,
        chunk_bytes: int | None,
        encryption: KeyOptions | None,
        strong_code: bytes,
        inner_parity: bytes,
        format: tuple[int | None, int | None, bool | None],
        options: StoreOptions,
        /,
    ) -> Store: ...
    @staticmethod
    def open(path: bytes, options: StoreOptions, /) -> Store: ...
    @staticmethod
    def attach(path: bytes, devices: _Texts, options: StoreOptions, /) -> Store: ...
    def backup(
        self, paths: _Texts, options: BackupOptions, observer: ProgressCallback | None, /
    ) -> BackupReport: ...
    def backup_stream(
        self, read: Callable[[int], bytes], options: BackupOptions, /
    ) -> BackupReport: ...
    def backup_command(
        self, command: _Texts, options: BackupOptions, observer: ProgressCallback | None, /
    ) -> BackupReport: ...
    def preview_backup(
        self, paths: _Texts, options: BackupOptions, observer: ProgressCallback | None, /
    ) -> BackupPreview: ...
    def restore(
        self,
        snapshot: bytes,
        target: bytes,
        paths: _Texts,
        overwrite: bool,
        delete: bool,
        dry_run: bool,
        observer: ProgressCallback | None,
        /,
    ) -> RestoreReport: ...
    def copy_to(
        self,
        destination: Store,
        snapshots: _Texts,
        decrypt: bool,
        only: SnapshotFilter,
        observer: ProgressCallback | None,
        /,
    ) -> CopyReport: ...
    def snapshots(self, only: SnapshotFilter, /) -> list[Snapshot]: ...
    def snapshot(self, wanted: bytes, only: SnapshotFilter, /) -> Snapshot: ...
    def ls(self, snapshot: bytes, path: bytes, recursive: bool, /) -> Callable[[], list[Entry]]: ...
    def read(
        self,
        snapshot: bytes,
        path: bytes,
        write: Callable[[bytes], object],
        observer: ProgressCallback | None,
        /,
    ) -> None: ...
    def diff(self, before: bytes, after: bytes, path: bytes, /) -> Callable[[], list[Change]]: ...
    def find(
        self, pattern: bytes, snapshots: _Texts, only: SnapshotFilter, newer: _Time, older: _Time, /
    ) -> Callable[[], list[Match]]: ...
    def forget(
        self, snapshots: _Texts, dry_run: bool, only: SnapshotFilter, /
    ) -> list[Snapshot]: ...
    def end_series(self, snapshot: bytes, /) -> Snapshot: ...
    def apply_retention(
        self,
        only: SnapshotFilter,
        rules: Sequence[tuple[int, bytes | None]],
        tags: _Texts,
        by_host: bool,
        by_name: bool,
        by_paths: bool,
        /,
    ) -> list[Verdict]: ...
    def rewrite(
        self,
        exclude: _Texts,
        snapshots: _Texts,
        only: SnapshotFilter,
        dry_run: bool,
        allow_unprotected: bool,
        observer: ProgressCallback | None,
        /,
    ) -> RewriteReport: ...
    def gc(
        self,
        max_unused: float,
        grace_seconds: int,
        dry_run: bool,
        purge: bool,
        observer: ProgressCallback | None,
        /,
    ) -> GcReport: ...
    def status(
        self, max_backup_age: int | None, max_scrub_age: int | None, min_free: float, /
    ) -> Status: ...
    def prometheus_text(
        self, max_backup_age: int | None, max_scrub_age: int | None, min_free: float, /
    ) -> str: ...
    def warnings(self) -> list[str]: ...

def flush_at_exit() -> None: ...
def flush_puts() -> None: ...
