"""The `Store` class: creating, opening and copying. Its bases hold its other methods."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from shardwell._arguments import (
    Path,
    ProgressCallback,
    as_bytes,
    as_optional_bytes,
    optional_unsigned,
)
from shardwell._core import store as native
from shardwell._dedup.format import encode_format
from shardwell._errors import InvalidArgument
from shardwell._remote.adapter import Opener
from shardwell._store.backups import Backups
from shardwell._store.browsing import Browsing
from shardwell._store.healing import Healing
from shardwell._store.images import Images
from shardwell._store.keys import Keys, Password, key_options, set_password
from shardwell._store.membership import Membership, NewDevice, spec_texts
from shardwell._store.monitoring import Monitoring
from shardwell._store.multicast import Multicasting
from shardwell._store.options import (
    SnapshotRef,
    Wanted,
    encode_code,
    encode_snapshots,
    encode_strong_code,
    snapshot_filter,
    store_options,
)
from shardwell._store.private_files import PrivateAccess
from shardwell._store.pruning import Pruning
from shardwell._store.tar import TarStreams
from shardwell._store.volume import Volumes

if TYPE_CHECKING:
    from typing_extensions import Self

    from shardwell._codes.field import Backends
    from shardwell._codes.shards import Code
    from shardwell._store.results.copies import CopyReport


__all__ = ["Store"]


class Store(
    Backups,
    Browsing,
    Healing,
    Images,
    Keys,
    Membership,
    Monitoring,
    Multicasting,
    PrivateAccess,
    Pruning,
    TarStreams,
    Volumes,
):
    """A deduplicated, erasure-coded archive. Get one from `create`, `open` or `attach`.

    Any number of threads and processes may use a store at once, and work is done without the GIL.

    A `snapshot` argument is a `Snapshot`, its id, a prefix of its id, its name, or "latest".
    With `host`, `name` or `tag`, a method acts as if the store had only the snapshots with one of
    those hosts, one of those names, and all of those tags, each "key" or "key=value". Where a
    method lacks them, pass it the result of `snapshot("latest", host=...)`.

    `progress(done, total)` is called with counts of bytes, and the total is zero while it is
    unknown. If it raises an exception, or on Ctrl-C, the operation stops and no stored data is
    lost.
    """

    @classmethod
    def create(
        cls,
        path: Path,
        devices: Iterable[NewDevice] | None = None,
        code: Code | str | None = None,
        *,
        strong_code: Code | str | None = None,
        inner_parity: str | None = None,
        chunk_bytes: int | None = None,
        chunker: str | None = None,
        compression: int | None = None,
        deltas: bool | None = None,
        encrypt: bool = False,
        password: Password | None = None,
        key_label: str = "",
        key_cost: int | None = None,
        threads: int = 0,
        memory_bytes: int | None = None,
        open_device: Opener | None = None,
        backend: Backends | None = None,
    ) -> Self:
        """Create a store at `path` on `devices`, which must be empty and are created if absent.

        With no devices, six folders are created inside `path`. A device may have properties: see
        `DeviceSpec`. `code` is a spec or a `Code`; the default is rs:4+2, or a code that suits the
        number of devices. `chunk_bytes` is the mean size of a chunk. `chunker`, `compression` and
        `deltas` are the fields of `ChunkFormat`, by default "minimum", 3 and true.

        The store is encrypted if `encrypt` is true or a `password` is given. See `add_key` for
        `key_label` and `key_cost`, `recode` for `strong_code` and `inner_parity`, and `open` for
        the other arguments. `backend` defaults to that of `code`, if it is a `Code`.
        """
        if backend is None:
            backend = getattr(code, "_backend", None)
        options = store_options(threads, memory_bytes, open_device, backend)
        set_password(options, password, allow_locked=False)
        return cls(
            native.Store.create(
                as_bytes(path, "the store"),
                spec_texts(devices or ()),
                encode_code(code, "the code") or b"",
                optional_unsigned(chunk_bytes, "chunk_bytes", 63),
                key_options(key_label, key_cost) if encrypt or password is not None else None,
                encode_strong_code(strong_code) or b"",
                as_optional_bytes(inner_parity, "inner_parity") or b"",
                encode_format(chunker, compression, deltas),
                options,
            )
        )

    @classmethod
    def open(
        cls,
        path: Path,
        *,
        password: Password | None = None,
        allow_locked: bool = False,
        threads: int = 0,
        memory_bytes: int | None = None,
        open_device: Opener | None = None,
        backend: Backends | None = None,
    ) -> Self:
        """Open the store at `path`.

        `threads=0` means one thread for each core. `memory_bytes` limits the index and the caches,
        by default to 512 MiB; a store that needs more becomes slower. `open_device` turns a
        location into a `Device`, or returns None to have the store open it in the usual way.

        `backend` is what to encode and repair with: a name from `Field.backends`, a `Field`, or a
        list with at most one `Field` for each field. It must suit the store's code or its strong
        code. Codes in other fields use the default, and so does a scrub, which thereby checks the
        backend's work. It never changes the bytes, so the store also opens without it.

        An encrypted store needs `password`, or else the variable SHARDWELL_PASSWORD. `password` may
        be a function, which is called only if the store is encrypted. A wrong or missing password
        raises `PasswordError`, as does a str or bytes password for a store that is not encrypted.
        With `allow_locked`, the store also opens without a password, but can then only be repaired
        and have its devices replaced.
        """
        options = store_options(threads, memory_bytes, open_device, backend)
        set_password(options, password, allow_locked)
        store = cls(native.Store.open(as_bytes(path, "the store"), options))
        store._refuse_unused_password(password, path)
        return store

    @classmethod
    def attach(
        cls,
        path: Path,
        devices: Iterable[NewDevice],
        *,
        password: Password | None = None,
        allow_locked: bool = False,
        threads: int = 0,
        memory_bytes: int | None = None,
        open_device: Opener | None = None,
        backend: Backends | None = None,
    ) -> Self:
        """Create `path` for an existing store from any of its `devices`, in any order, and open it.

        Use it on another machine, or when the original path is lost. See `open` for the other
        arguments.
        """
        options = store_options(threads, memory_bytes, open_device, backend)
        set_password(options, password, allow_locked)
        store = cls(native.Store.attach(as_bytes(path, "the store"), spec_texts(devices), options))
        store._refuse_unused_password(password, path)
        return store

    def copy_to(
        self,
        destination: Store,
        snapshots: SnapshotRef | Iterable[SnapshotRef] | None = None,
        *,
        decrypt: bool = False,
        host: Wanted = None,
        name: Wanted = None,
        tag: Wanted = None,
        progress: ProgressCallback | None = None,
    ) -> CopyReport:
        """Copy `snapshots` to another store, transferring only the data that it lacks.

        By default everything is copied: snapshots, puts, private files, and volumes with their
        versions. If this store is encrypted, `destination` must be too, unless `decrypt` is true.

        It copies all that it can before it raises `Unrecoverable`, which names what is damaged, or
        `Conflict`, which names the volumes that were changed differently in `destination`.
        """
        if not isinstance(destination, Store):
            raise InvalidArgument(f"the destination must be an open Store, not {destination!r}")
        wanted = [] if snapshots is None else encode_snapshots(snapshots)
        if snapshots is not None and not wanted:
            from shardwell._store.results.copies import CopyReport

            return CopyReport(
                copied=[],
                puts=0,
                skipped=0,
                new_bytes=0,
                stored_bytes=0,
                volumes_left_out=[],
                volumes=[],
            )
        only = snapshot_filter(host, name, tag)
        return self._native.copy_to(destination._native, wanted, bool(decrypt), only, progress)
