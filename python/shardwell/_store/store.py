"""The archive: deduplicated, erasure-coded snapshots and puts."""

from __future__ import annotations

import functools
import io
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from shardwell._arguments import real, unsigned
from shardwell._core import store as native
from shardwell._errors import InvalidArgument
from shardwell._remote.adapter import Opener
from shardwell._store import options as to
from shardwell._store.healing import Healing, spec_of, strong_spec_of
from shardwell._store.images import Images
from shardwell._store.keys import Keys, Password, key_options, set_password
from shardwell._store.membership import Membership, NewDevice, spec_texts
from shardwell._store.open_store import flush_before_threads_end
from shardwell._store.options import BackupOptions, Observer, Path, Retention, SnapshotRef
from shardwell._store.private_files import Users
from shardwell._store.results import (
    BackupPreview,
    BackupReport,
    Change,
    CopyReport,
    Entry,
    GcReport,
    Match,
    RestoreReport,
    Snapshot,
    Status,
    Verdict,
    build,
    build_all,
)
from shardwell._store.snapshot_file import RandomAccess
from shardwell._store.volume import Volumes
from shardwell._streams import write_all
from shardwell._units import Duration, whole_seconds

if TYPE_CHECKING:
    from _typeshed import SupportsRead, SupportsWrite
    from typing_extensions import Buffer, Self, Unpack

    from shardwell._codes.shards import Code

__all__ = ["Store"]


class Store(Healing, Images, Keys, Membership, RandomAccess, Users, Volumes):
    """A deduplicated, erasure-coded archive. Get one from `create`, `open` or `attach`.

    Any number of threads and processes may use a store at once, and work is done without the GIL.
    A snapshot is given as a `Snapshot`, its id, the start of that, its name, or "latest".
    `progress` is called with the bytes done and their total, which is zero while unknown; if it
    raises, as on Ctrl-C, the operation stops and nothing is lost.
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
        encrypt: bool = False,
        password: Password | None = None,
        key_label: str = "",
        key_cost: int | None = None,
        threads: int = 0,
        memory_bytes: int | None = None,
        open_device: Opener | None = None,
    ) -> Self:
        """Make a store at `path` over `devices`, which are empty folders and are made if absent.

        With no devices, six are made inside `path`. `code` is a spec or a `Code`: by default
        rs:4+2, or one that suits the number of devices. A device may have properties: see
        `DeviceSpec`. `chunk_bytes` is the mean size of a chunk. With `encrypt` or a `password`, the
        store is encrypted; `key_label` and `key_cost` are as in `add_key`. See `recode` for
        `strong_code` and `inner_parity`, and `open` for the rest.
        """
        options = to.store_options(threads, memory_bytes, open_device)
        set_password(options, password, allow_locked=False)
        return cls(
            native.Store.create(
                to.text(path, "the store"),
                spec_texts(devices or ()),
                spec_of(code, "the code") or b"",
                None if chunk_bytes is None else unsigned(chunk_bytes, "chunk_bytes", 63),
                key_options(key_label, key_cost) if encrypt or password is not None else None,
                strong_spec_of(strong_code) or b"",
                to.optional_text(inner_parity, "inner_parity") or b"",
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
    ) -> Self:
        """Open the store at `path`. Zero `threads` means one for each core. `memory_bytes` bounds
        the index and the caches, by default to 512 MiB; a store that needs more gets slower.
        `open_device` turns a location into a `Device`, or returns None to leave it to the store.

        An encrypted store takes `password`, or else SHARDWELL_PASSWORD. It may be a function, which
        is called only if the store is encrypted. With `allow_locked`, the store opens without
        one too, and can then only be repaired and have devices replaced.
        """
        options = to.store_options(threads, memory_bytes, open_device)
        set_password(options, password, allow_locked)
        store = cls(native.Store.open(to.text(path, "the store"), options))
        store._refuse_unused(password, path)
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
    ) -> Self:
        """Make `path` a way into the store that `devices` belong to: any of them, in any order."""
        options = to.store_options(threads, memory_bytes, open_device)
        set_password(options, password, allow_locked)
        store = cls(native.Store.attach(to.text(path, "the store"), spec_texts(devices), options))
        store._refuse_unused(password, path)
        return store

    def put(self, data: Buffer, *, progress: Observer | None = None) -> str:
        """Keep `data` and return its name, which is its SHA-256. It is durable after `flush` or
        the `with` block, and is kept until each put of it has had its `release`.

        As with a file, a store that is dropped or is open at exit is flushed too, and a failure
        then goes to standard error.
        """
        flush_before_threads_end()
        return self._native.put(data, progress)

    def flush(self) -> None:
        """Make every put so far durable."""
        self._native.flush()

    def get(self, name: str, *, progress: Observer | None = None) -> bytes:
        """The data that `put` gave this name."""
        return self._native.get(to.text(name, "the name"), progress)

    def release(self, name: str) -> None:
        """Undo one put. After the last, `gc` may free the data."""
        self._native.release(to.text(name, "the name"))

    def backup(
        self,
        paths: Path | Iterable[Path],
        *,
        progress: Observer | None = None,
        **options: Unpack[BackupOptions],
    ) -> BackupReport:
        """Take a snapshot of folders and files, or of the content of one block device or pipe.

        It is durable on return. What cannot be read is left out and named in `.problems`.

        - `name`: by default the last part of the path. A shared name means its newest snapshot.
        - `tags`: a mapping of strings, kept with the snapshot.
        - `exclude`: lines of a gitignore file that would sit in each of the paths. One may also
          spell the way to a path, from the working folder, the root, `~` or `$NAME`.
        - `one_file_system`: leave out what is mounted inside the paths.
        - `compare_by_value`: read every file and compare each duplicate chunk with the stored
          one. A lost chunk is stored again, which heals older snapshots too.
        - `allow_unprotected`: go on even if new data would not survive one more lost device.
        - `time`: the snapshot's time, by default now.
        """
        fields = self._native.backup(
            to.texts(paths, "a path"), to.backup_options(options), progress
        )
        return build(BackupReport, fields)

    def backup_stream(
        self,
        stream: SupportsRead[bytes],
        *,
        progress: Observer | None = None,
        **options: Unpack[BackupOptions],
    ) -> BackupReport:
        """Take a snapshot of what a binary file object gives, as one file."""
        if not hasattr(stream, "read"):
            raise InvalidArgument(f"the stream must be a binary file, not {type(stream).__name__}")
        done = 0

        def read(size: int) -> bytes:
            nonlocal done
            while (piece := stream.read(size)) is None:  # A non-blocking stream has nothing yet.
                time.sleep(0.01)
            done += len(piece)
            if progress:
                progress(done, 0)
            return piece

        return build(BackupReport, self._native.backup_stream(read, to.backup_options(options)))

    def backup_command(
        self,
        command: Iterable[Path],
        *,
        progress: Observer | None = None,
        **options: Unpack[BackupOptions],
    ) -> BackupReport:
        """Take a snapshot of a command's standard output. If the command fails, none is made."""
        arguments = to.texts(command, "an argument")
        return build(
            BackupReport,
            self._native.backup_command(arguments, to.backup_options(options), progress),
        )

    def preview_backup(
        self,
        paths: Path | Iterable[Path],
        *,
        progress: Observer | None = None,
        **options: Unpack[BackupOptions],
    ) -> BackupPreview:
        """What `backup` would read. Nothing is read or stored."""
        fields = self._native.preview_backup(
            to.texts(paths, "a path"), to.backup_options(options), progress
        )
        return build(BackupPreview, fields)

    def restore(
        self,
        snapshot: SnapshotRef,
        target: Path,
        *,
        path: Path | Iterable[Path] = "",
        overwrite: bool = False,
        progress: Observer | None = None,
    ) -> RestoreReport:
        """Make `target` what the snapshot's path, or `path` inside it, was.

        With several paths, each goes to its place below `target`. A file goes into a target that
        ends in a slash. What was restored is durable on return.

        The target is absent or an empty folder, unless `overwrite` allows replacing what is in the
        way. Each file appears whole and verified, or not at all. If some cannot be had, the others
        are restored and then `Unrecoverable` names the rest.
        """
        where = to.text(target, "the target"), to.texts(path, "the path")
        if not where[1]:
            raise InvalidArgument("the list of paths to restore is empty")
        return build(
            RestoreReport,
            self._native.restore(to.reference(snapshot), *where, bool(overwrite), progress),
        )

    def snapshots(self) -> list[Snapshot]:
        """Oldest first."""
        return [build(Snapshot, fields) for fields in self._native.snapshots()]

    def snapshot(self, snapshot: SnapshotRef) -> Snapshot:
        """The snapshot that an id, a name or "latest" stands for."""
        return build(Snapshot, self._native.snapshot(to.reference(snapshot)))

    def ls(
        self, snapshot: SnapshotRef, path: Path = "", *, recursive: bool = False
    ) -> Iterator[Entry]:
        """What is in the folder at `path`, or that entry itself if it is no folder."""
        return build_all(
            Entry,
            self._native.ls(to.reference(snapshot), to.text(path, "the path"), bool(recursive)),
        )

    def cat(
        self, snapshot: SnapshotRef, path: Path = "", *, progress: Observer | None = None
    ) -> bytes:
        """The content of one file."""
        out = io.BytesIO()
        self.cat_to(out, snapshot, path, progress=progress)
        return out.getvalue()

    def cat_to(
        self,
        out: SupportsWrite[bytes],
        snapshot: SnapshotRef,
        path: Path = "",
        *,
        progress: Observer | None = None,
    ) -> None:
        """Write the content of one file to a binary file object, in bounded memory."""
        write = functools.partial(write_all, out)
        self._native.read(to.reference(snapshot), to.text(path, "the path"), write, progress)

    def diff(self, before: SnapshotRef, after: SnapshotRef) -> Iterator[Change]:
        """What differs between two snapshots, in the order of the paths."""
        return build_all(Change, self._native.diff(to.reference(before), to.reference(after)))

    def find(
        self, pattern: str, snapshots: SnapshotRef | Iterable[SnapshotRef] | None = None
    ) -> Iterator[Match]:
        """The entries that match a gitignore-style pattern, in `snapshots` or else in all."""
        wanted = [] if snapshots is None else to.references(snapshots)
        if snapshots is not None and not wanted:
            return iter(())
        return build_all(Match, self._native.find(to.text(pattern, "the pattern"), wanted))

    def forget(
        self, snapshots: SnapshotRef | Iterable[SnapshotRef], *, dry_run: bool = False
    ) -> list[Snapshot]:
        """Forget all of these or, if one is unknown or ambiguous, none. `gc` frees their space."""
        return [
            build(Snapshot, fields)
            for fields in self._native.forget(to.references(snapshots), bool(dry_run))
        ]

    def retain(
        self, retention: Retention, *, name: str | None = None, dry_run: bool = False
    ) -> list[Verdict]:
        """Forget the snapshots that `retention` does not keep: among all, or those named `name`.

        The last snapshot in which a source was whole stays until it is forgotten by its id, and one
        that a wrong clock dated displaces no other. Rules that would leave nothing of some series
        are refused, and so is a tag that no snapshot has.
        """
        if not isinstance(retention, Retention):
            raise InvalidArgument(f"the rules must be a Retention, not {retention!r}")
        rules = to.keep_rules(retention), to.texts(retention.tags, "a tag")
        found = self._native.apply_retention(
            to.optional_text(name, "the name"), *rules, *to.series_flags(retention)
        )
        verdicts = [build(Verdict, fields) for fields in found]
        self.forget(
            (verdict.snapshot for verdict in verdicts if not verdict.reasons), dry_run=dry_run
        )
        return verdicts

    def end_series(self, snapshot: SnapshotRef) -> Snapshot:
        """Say that no more backups are due in the series of this snapshot, so that `status` does
        not miss them. Its next backup undoes that. Returns its latest snapshot."""
        return build(Snapshot, self._native.end_series(to.reference(snapshot)))

    def copy_to(
        self,
        destination: Store,
        snapshots: SnapshotRef | Iterable[SnapshotRef] | None = None,
        *,
        decrypt: bool = False,
        progress: Observer | None = None,
    ) -> CopyReport:
        """Copy `snapshots`, or else everything: snapshots, puts, private files, and volumes with
        their versions. Only what `destination` lacks is moved. If this store is encrypted, so must
        that be, unless `decrypt` is true.

        It copies all that it can, and then raises `Unrecoverable` to name what is damaged, or
        `Conflict` to name the volumes that have other changes in `destination`.
        """
        if not isinstance(destination, Store):
            raise InvalidArgument(f"the destination must be an open Store, not {destination!r}")
        wanted = [] if snapshots is None else to.references(snapshots)
        if snapshots is not None and not wanted:
            return CopyReport(
                copied=[],
                puts=0,
                skipped=0,
                new_bytes=0,
                stored_bytes=0,
                volumes_left_out=[],
                volumes=[],
            )
        fields = self._native.copy_to(destination._native, wanted, bool(decrypt), progress)
        return build(CopyReport, fields)

    def gc(
        self,
        *,
        max_unused: float = 0.05,
        grace_seconds: int = 3600,
        dry_run: bool = False,
        progress: Observer | None = None,
    ) -> GcReport:
        """Free what no snapshot or put needs. It may run beside backups, and needs every device.

        Sparse arenas are repacked until at most the fraction `max_unused` is unused. What a backup
        wrote in the last `grace_seconds` and has not claimed yet is spared, unless space is short.
        Volumes drop the versions that have left their windows, which a dry run does not count.
        """
        grace = unsigned(grace_seconds, "grace_seconds", 63)
        unused = real(max_unused, "max_unused", 0, 1)
        dropped = 0 if dry_run else self._expire_versions()
        fields = self._native.gc(unused, grace, bool(dry_run), progress)
        return build(GcReport, fields | {"versions_dropped": dropped})

    def status(
        self,
        *,
        max_backup_age: Duration | None = "2d",
        max_scrub_age: Duration | None = "35d",
        min_free: float = 0.1,
    ) -> Status:
        """Sizes and health. `.findings` names lost redundancy, and any limit that is passed:
        durations such as "36h" or None for none, and the fraction of each device to keep free."""
        ages = (
            None if max_backup_age is None else whole_seconds(max_backup_age, "max_backup_age"),
            None if max_scrub_age is None else whole_seconds(max_scrub_age, "max_scrub_age"),
        )
        return build(Status, self._native.status(*ages, real(min_free, "min_free", 0, 1)))

    def warnings(self) -> list[str]:
        """A sentence for each device that is missing, or in which reads have met damage."""
        return self._native.warnings()
