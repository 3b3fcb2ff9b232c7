from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from typing_extensions import Buffer

from shardwell._core.keys import KeyOptions

_Fields: TypeAlias = dict[str, Any]
_Batches: TypeAlias = Callable[[], list[_Fields]]
_Observer: TypeAlias = Callable[[int, int], object] | None
_Texts: TypeAlias = Sequence[bytes]

class StoreOptions:
    def __init__(self, threads: int, memory_bytes: int | None, /) -> None: ...

class BackupOptions:
    def __init__(
        self,
        name: bytes,
        tags: dict[bytes, bytes],
        exclude: _Texts,
        one_file_system: bool,
        compare_by_value: bool,
        allow_unprotected: bool,
        time: tuple[int, int] | None,
        /,
    ) -> None: ...

class Store:
    @staticmethod
    def create(
        path: bytes,
        devices: _Texts,
        code: bytes,
        chunk_bytes: int | None,
        encryption: KeyOptions | None,
        strong_code: bytes,
        inner_parity: bytes,
        options: StoreOptions,
        /,
    ) -> Store: ...
    @staticmethod
    def open(path: bytes, options: StoreOptions, /) -> Store: ...
    @staticmethod
    def attach(path: bytes, devices: _Texts, options: StoreOptions, /) -> Store: ...
    def put(self, data: Buffer, observer: _Observer, /) -> str: ...
    def flush(self) -> None: ...
    def get(self, name: bytes, observer: _Observer, /) -> bytes: ...
    def release(self, name: bytes, /) -> None: ...
    def backup(self, paths: _Texts, options: BackupOptions, observer: _Observer, /) -> _Fields: ...
    def backup_stream(self, read: Callable[[int], bytes], options: BackupOptions, /) -> _Fields: ...
    def backup_command(
        self, command: _Texts, options: BackupOptions, observer: _Observer, /
    ) -> _Fields: ...
    def preview_backup(
        self, paths: _Texts, options: BackupOptions, observer: _Observer, /
    ) -> _Fields: ...
    def restore(
        self, snapshot: bytes, target: bytes, path: bytes, overwrite: bool, observer: _Observer, /
    ) -> _Fields: ...
    def copy_to(self, destination: Store, snapshots: _Texts, observer: _Observer, /) -> _Fields: ...
    def snapshots(self) -> list[_Fields]: ...
    def snapshot(self, wanted: bytes, /) -> _Fields: ...
    def ls(self, snapshot: bytes, path: bytes, recursive: bool, /) -> _Batches: ...
    def read(
        self, snapshot: bytes, path: bytes, write: Callable[[bytes], object], observer: _Observer, /
    ) -> None: ...
    def diff(self, before: bytes, after: bytes, /) -> _Batches: ...
    def find(self, pattern: bytes, snapshots: _Texts, /) -> _Batches: ...
    def forget(self, snapshots: _Texts, dry_run: bool, /) -> list[_Fields]: ...
    def apply_retention(
        self,
        ids: _Texts,
        rules: Sequence[tuple[int, bytes | None]],
        tags: _Texts,
        by_host: bool,
        by_name: bool,
        by_paths: bool,
        /,
    ) -> list[_Fields]: ...
    def gc(
        self, max_unused: float, grace_seconds: int, dry_run: bool, observer: _Observer, /
    ) -> _Fields: ...
    def status(
        self, max_backup_age: int | None, max_scrub_age: int | None, min_free: float, /
    ) -> _Fields: ...
    def warnings(self) -> list[str]: ...
