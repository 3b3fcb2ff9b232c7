"""Volumes: writable folders in a store, in which every change is a version."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from shardwell._arguments import Path, ProgressCallback, as_bytes, optional_unsigned, unsigned
from shardwell._core import volume as native
from shardwell._errors import InvalidArgument, IoError
from shardwell._store.open_store import OpenStore
from shardwell._store.open_volume import NEWEST, When, native_path
from shardwell._store.options import backup_options
from shardwell._store.results import EntryType
from shardwell._store.volume_file import VolumeFile
from shardwell._store.volume_links import VolumeLinks
from shardwell._units import Duration, whole_seconds

if TYPE_CHECKING:
    from typing_extensions import Buffer

    from shardwell._store.results.backups import BackupReport
    from shardwell._store.results.entries import Change
    from shardwell._store.results.volumes import VersionInfo, VolumeEntry, VolumeInfo


__all__ = ["Volume"]

OnConflict: TypeAlias = Literal["error", "force", "retry"]
Publish: TypeAlias = Literal["write", "close"]

_LOG_BATCH = 4096


def choice(value: object, choices: object, what: str) -> int:
    """Return the index of `value` in the Literal `choices`, which is ordered like its C++ enum."""
    if value not in (names := get_args(choices)):
        raise InvalidArgument(f"{what} must be one of {', '.join(names)}, not {value!r}")
    return names.index(value)


class Volume(VolumeLinks):
    """A writable folder in a store. Get one from `Store.volume`.

    Each change is atomic and durable on return, and returns the number of the version that it made.
    An `at` argument is a version or a datetime, and defaults to now. Threads, processes and
    machines may share a volume.

    If a change was computed from the content of some version, pass that version as `base`. If
    another writer has changed the same bytes since, `on_conflict` decides what happens: "error"
    raises `Conflict`, "force" overwrites them, and "retry", which only `update` accepts, computes
    the change again.
    """

    def __init__(self, opened: native.Volume, name: str) -> None:
        if not isinstance(opened, native.Volume):
            raise InvalidArgument("get a Volume from Store.volume(name)")
        self._native, self.name = opened, name

    def __repr__(self) -> str:
        return f"<shardwell.Volume {self.name!r}>"

    def info(self) -> VolumeInfo:
        """Return the volume's window, and its oldest and newest versions."""
        return self._native.info()

    def version(self, at: When = None) -> int:
        """Return the version that was the newest at that time, by default now."""
        return self.info().newest if at is None else self._at(at)

    def _basis(self, base: When, on_conflict: OnConflict) -> tuple[int, int]:
        return self._at(base), choice(on_conflict, OnConflict, "on_conflict")

    def write(
        self,
        path: Path,
        data: Buffer,
        offset: int = 0,
        *,
        base: When = None,
        on_conflict: OnConflict = "error",
    ) -> int:
        """Write `data` at `offset`, keeping the rest of the file.

        The file and its folders are created if absent.
        """
        start = unsigned(offset, "offset", 63)
        return self._native.write(
            native_path(path), data, start, False, *self._basis(base, on_conflict)
        )

    def append(self, path: Path, data: Buffer) -> int:
        """Write `data` at the end of the file, atomically with respect to other writers."""
        return self._native.write(native_path(path), data, None, False, NEWEST, 0)

    def replace(
        self, path: Path, data: Buffer, *, base: When = None, on_conflict: OnConflict = "error"
    ) -> int:
        """Make `data` the whole content of a file."""
        return self._native.write(native_path(path), data, 0, True, *self._basis(base, on_conflict))

    def update(
        self, path: Path, change: Callable[[bytes], Buffer], *, on_conflict: OnConflict = "retry"
    ) -> int:
        """Replace a file's content with `change(content)`. An absent file counts as empty."""
        if not callable(change):
            raise InvalidArgument(f"change must be a function of the old content, not {change!r}")
        policy = choice(on_conflict, OnConflict, "on_conflict")
        return self._native.update(native_path(path), change, policy)

    def truncate(
        self, path: Path, size_bytes: int, *, base: When = None, on_conflict: OnConflict = "error"
    ) -> int:
        """Set the length of a file. If it grows, the new part reads as zeros."""
        size = unsigned(size_bytes, "size_bytes", 63)
        return self._native.truncate(native_path(path), size, *self._basis(base, on_conflict))

    def create(
        self,
        path: Path,
        type: EntryType = "file",
        *,
        mode: int | None = None,
        uid: int | None = None,
        gid: int | None = None,
        link_target: Path = "",
        device: int = 0,
        parents: bool = True,
    ) -> int:
        """Create an empty file, a folder, a symlink or a special file. `path` must not exist."""
        default_mode = {"folder": 0o755, "symlink": 0o777}.get(type, 0o644)
        numbers = [
            unsigned(default_mode if mode is None else mode, "mode", 12),
            unsigned(os.geteuid() if uid is None else uid, "uid", 32),
            unsigned(os.getegid() if gid is None else gid, "gid", 32),
            os.major(unsigned(device, "device", 63)),
            os.minor(device),
        ]
        kind, target = choice(type, EntryType, "type"), as_bytes(link_target, "link_target")
        return self._native.create(native_path(path), kind, numbers, target, bool(parents))

    def link(self, path: Path, new_path: Path) -> int:
        """Create `new_path` as a hard link to a file. For a directed link, see `add_link`."""
        return self._native.link(native_path(path), native_path(new_path))

    def rename(self, path: Path, new_path: Path) -> int:
        """Rename as `os.rename` does: a file or an empty folder at `new_path` is replaced.

        If that was its last name, its links pass to the file that replaces it.
        """
        return self._native.rename(native_path(path), native_path(new_path))

    def remove(self, path: Path, *, recursive: bool = False) -> int:
        """Remove a file or a folder. A folder must be empty, unless `recursive` is true."""
        return self._native.remove(native_path(path), bool(recursive))

    def set_attributes(
        self,
        path: Path,
        *,
        mode: int | None = None,
        uid: int | None = None,
        gid: int | None = None,
        mtime_ns: int | None = None,
        attributes: Mapping[str, bytes | None] | None = None,
    ) -> int:
        """Change the attributes that are given.

        An extended attribute that maps to None is removed.
        """
        attributes = {} if attributes is None else attributes
        if not isinstance(attributes, Mapping) or not all(
            isinstance(value, bytes | None) for value in attributes.values()
        ):
            raise InvalidArgument("attributes must map names to bytes, or to None")
        if mtime_ns is not None and not (isinstance(mtime_ns, int) and abs(mtime_ns) < 2**90):
            raise InvalidArgument(f"mtime_ns must be a whole number of nanoseconds: {mtime_ns!r}")
        return self._native.set_attributes(
            native_path(path),
            optional_unsigned(mode, "mode", 12),
            optional_unsigned(uid, "uid", 32),
            optional_unsigned(gid, "gid", 32),
            None if mtime_ns is None else divmod(mtime_ns, 10**9),
            {as_bytes(name, "an attribute's name"): value for name, value in attributes.items()},
        )

    def revert(self, at: int | datetime, path: Path = "") -> int:
        """Restore `path`, by default the whole volume, to its state at `at`.

        This makes a new version, so the versions in between are kept. The links that lead from the
        restored files are restored too.
        """
        return self._native.revert(self._at(at), native_path(path))

    def read(
        self, path: Path, at: When = None, *, offset: int = 0, size_bytes: int | None = None
    ) -> bytes:
        """Return a file's content, or a range of it. A range stops at the end of the file."""
        size = NEWEST if size_bytes is None else unsigned(size_bytes, "size_bytes", 63)
        return self._native.read(
            native_path(path), self._at(at), unsigned(offset, "offset", 63), size
        )

    def open(
        self,
        path: Path,
        mode: str = "rb",
        *,
        at: When = None,
        publish: Publish = "close",
        on_conflict: OnConflict = "error",
    ) -> VolumeFile:
        """Open a file in one of the binary modes of the built-in `open`.

        With `publish="write"`, each write makes a version, and reads see what others write. With
        "close", writes are buffered until `flush` or `close`, or until there are 64 MiB of them.
        """
        kind = mode.replace("b", "", 1).replace("+", "", 1) if isinstance(mode, str) else ""
        if kind not in ("r", "w", "a", "x") or "b" not in mode:
            raise InvalidArgument(
                f"mode must be rb, wb, ab or xb, with or without +, not {mode!r}."
                " For text, put the file in an io.TextIOWrapper"
            )
        if at is not None and (kind != "r" or "+" in mode):
            raise InvalidArgument("a past version can only be opened to read")
        if choice(on_conflict, OnConflict, "on_conflict") == 2:
            raise InvalidArgument("a file object cannot retry, but Volume.update can")
        options = choice(publish, Publish, "publish"), int(on_conflict == "force"), self._at(at)
        if kind != "r":
            try:
                self.create(path)
            except IoError as error:
                if kind == "x" or error.errno != errno.EEXIST:
                    raise
        file = native.VolumeFile(self._native, native_path(path), *options)
        if kind == "w" and file.size_bytes() != 0:
            file.truncate(0)
        return VolumeFile(file, os.fsdecode(path), mode)

    def entry(self, path: Path, at: When = None) -> VolumeEntry:
        """Return the entry at `path`. Symlinks are not followed."""
        return self._native.entry(native_path(path), self._at(at))

    def ls(self, path: Path = "", at: When = None, *, recursive: bool = False) -> list[VolumeEntry]:
        """Return the entries in the folder at `path`. Any other path gives its own entry."""
        return self._native.ls(native_path(path), self._at(at), bool(recursive))

    def log(
        self, path: Path = "", *, since: When = None, until: When = None
    ) -> Iterator[VersionInfo]:
        """Iterate over the versions that are kept, oldest first, from `since` to `until` inclusive.

        With `path`, only the changes to that path, to a folder above it or to something inside it
        are included.
        """
        oldest = self._native.log(0, self.info().oldest)[0]
        start = oldest.time
        if isinstance(until, datetime) and until.astimezone() < start:
            return
        is_early = isinstance(since, datetime) and since.astimezone() < start
        first = 0 if since is None or is_early else self._at(since)
        last = min(self.version(until), self.version())
        parts = [
            part for part in os.fsdecode(native_path(path)).split("/") if part not in ("", ".")
        ]

        def concerns(named: str) -> bool:
            return all(a == b for a, b in zip(named.split("/"), parts, strict=False))

        for batch in range(max(first, oldest.version), last + 1, _LOG_BATCH):
            for line in self._native.log(batch, min(batch + _LOG_BATCH - 1, last)):
                if isinstance(since, datetime) and line.time < since.astimezone():
                    continue
                reverts_all = line.action == "revert" and not line.path
                if reverts_all or concerns(line.path) or concerns(line.new_path):
                    yield line

    def diff(self, before: int | datetime, after: When = None, path: Path = "") -> list[Change]:
        """Return the differences under `path` between two versions. `after` defaults to now."""
        return self._native.diff(self._at(before), self._at(after), native_path(path))

    def snapshot(
        self,
        at: When = None,
        *,
        name: str | None = None,
        tags: Mapping[str, str] | None = None,
        progress: ProgressCallback | None = None,
    ) -> BackupReport:
        """Save one version as an ordinary snapshot, which outlasts the window.

        It has the volume's name by default. It keeps attributes, but not directed links.
        """
        options = backup_options({"name": name, "tags": tags or {}})
        return self._native.snapshot(self._at(at), options, progress)

    def pack(self) -> None:
        """Move the journal into arenas now. Writers otherwise do this from time to time."""
        self._native.pack()


class Volumes(OpenStore):
    """The methods of `Store` for its volumes."""

    def volume(self, name: str, *, window: Duration | None = None, create: bool = True) -> Volume:
        """Open the volume of that name, creating it unless `create` is false.

        `window`, such as "90d", is how long each version is kept after the next one replaces it. It
        is 30 days for a new volume, and can be lengthened later but never shortened.
        """
        whole = None if window is None else whole_seconds(window, "window")
        opened = native.Volume(self._native, as_bytes(name, "a volume's name"), whole, bool(create))
        return Volume(opened, name)

    def volumes(self) -> list[VolumeInfo]:
        """Return a description of each volume in the store."""
        return native.list_volumes(self._native)

    def delete_volume(self, name: str) -> None:
        """Delete a volume and all its versions, whatever its window. `gc` then frees the space."""
        native.delete_volume(self._native, as_bytes(name, "a volume's name"))
