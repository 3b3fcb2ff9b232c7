"""Vaults: files kept secret by splitting them over independent archives, with no key."""

from __future__ import annotations

import builtins
import io
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, BinaryIO, cast

from shardwell._arguments import Path, ProgressCallback, as_bytes, as_bytes_list, unsigned
from shardwell._core import vault as native
from shardwell._errors import InvalidArgument
from shardwell._remote.adapter import Opener
from shardwell._store.options import store_options
from shardwell._streams import read_some, write_all

if TYPE_CHECKING:
    from typing_extensions import Buffer


__all__ = ["Vault", "VaultArchive", "VaultAudit", "VaultFile", "VaultRecovery", "VaultStatus"]


@dataclass(frozen=True, kw_only=True)
class VaultFile:
    """A file in a vault. `time` is when it was stored."""

    id: str
    name: str
    time: datetime
    size_bytes: int


@dataclass(frozen=True, kw_only=True)
class VaultArchive:
    """The state of one of a vault's archives."""

    number: int
    location: str
    problem: str
    """Why the archive cannot be used. It is empty if the archive is present."""
    disk: str
    """Archives with the same disk fail together."""


@dataclass(frozen=True, kw_only=True)
class VaultStatus:
    """A vault's layout, size and health. `Vault.create` explains the fields of the layout."""

    fragments: int
    threshold: int
    shards: int
    parity: int
    object_bytes: int
    quorum: int
    """Fewer archives than this learn nothing about the files."""
    archives: list[VaultArchive]
    overhead: float
    """The bytes that are stored for each byte of a large file."""
    files: int
    size_bytes: int
    stored_bytes: int
    unreadable: list[str]
    """The files that have too few shards on the archives that are present."""


@dataclass(frozen=True, kw_only=True)
class VaultRecovery:
    """What `Vault.recover` found on the archives."""

    files: list[VaultFile]
    """The files that were found complete."""
    partial_files: int
    """The number of files of which only a part was found."""
    missing: list[int]
    """The numbers of the archives that were not searched."""


@dataclass(frozen=True, kw_only=True)
class VaultAudit:
    """What an audit or a rebuild found, repaired and left damaged."""

    stripes: int
    bad_blocks: list[int]
    """A count for each archive."""
    disputed_stripes: int
    """Stripes whose signatures disagree, with nothing to show which archive is wrong."""
    repaired_blocks: int
    damaged_stripes: int
    """Stripes that are still bad or disputed."""
    leftover_stripes: int
    """Stripes left by a put that was killed. They are not damage."""
    missing: list[int]
    """The numbers of the archives that are absent."""
    lost: list[str]
    """The files that neither shards nor parity can restore without the `missing` archives."""
    unlisted: list[str]
    """The files that are on the archives but not in the index. `Vault.recover` adds them."""


class Vault:
    """Files that are secret-shared over independent archives. Get one from `create` or `open`.

    Too few archives learn nothing about the files, and enough of them can restore everything. A
    vault keeps no file open, and many threads and processes may use it at once. A `file` argument
    is a name or an id, and `progress` is called with (done, total).
    """

    def __init__(self, opened: native.Vault) -> None:
        if not isinstance(opened, native.Vault):
            raise InvalidArgument("use Vault.create or Vault.open to get a vault")
        self._native = opened

    @classmethod
    def create(
        cls,
        path: Path,
        archives: Iterable[Path],
        *,
        fragments: int = 2,
        threshold: int = 2,
        shards: int = 3,
        parity: int = 1,
        object_bytes: int = 65536,
        open_device: Opener | None = None,
    ) -> Vault:
        """Create a vault with its index at `path`, on at least `fragments * shards` empty archives.

        Files are cut and padded into objects of `object_bytes`. An object is the XOR of `fragments`
        fragments. Each fragment is split into `shards` shards, any `threshold` of which restore it.
        Up to `parity` lost archives can be rebuilt at once. `open_device` is as in `Store.open`.
        """
        return cls(
            native.create(
                as_bytes(path, "the vault"),
                as_bytes_list(archives, "an archive"),
                unsigned(fragments, "fragments", 32),
                unsigned(threshold, "threshold", 32),
                unsigned(shards, "shards", 32),
                unsigned(parity, "parity", 32),
                unsigned(object_bytes, "object_bytes", 63),
                store_options(0, None, open_device),
            )
        )

    @classmethod
    def open(cls, path: Path, *, open_device: Opener | None = None) -> Vault:
        """Open the vault whose index is at `path`."""
        return cls(native.open(as_bytes(path, "the vault"), store_options(0, None, open_device)))

    @staticmethod
    def recover(
        path: Path,
        archives: Iterable[Path] = (),
        *,
        open_device: Opener | None = None,
        progress: ProgressCallback | None = None,
    ) -> VaultRecovery:
        """Rebuild the index at `path` from the shards alone, or complete the index that is there.

        `archives` may be in any order. By default they are those that the index at `path` lists.
        """
        return native.recover(
            as_bytes(path, "the vault"),
            as_bytes_list(archives, "an archive"),
            store_options(0, None, open_device),
            progress,
        )

    def put(
        self, name: str, data: Buffer | BinaryIO, *, progress: ProgressCallback | None = None
    ) -> VaultFile:
        """Store a buffer, or the rest of a binary file, under a new name.

        It needs every archive, and the file is durable on return.
        """
        key = as_bytes(name, "the name")
        if not hasattr(data, "read"):
            return self._native.put(key, data, progress)
        done = 0

        def read(size: int) -> bytes:
            nonlocal done
            if progress:
                progress(done, 0)
            part = read_some(cast("BinaryIO", data), size)
            done += len(part)
            return part

        return self._native.put_stream(key, read)

    def get(self, file: str, *, progress: ProgressCallback | None = None) -> bytes:
        """Return the file's content, after verifying it."""
        content = io.BytesIO()
        self.save(file, content, progress=progress)
        return content.getvalue()

    def save(
        self, file: str, target: Path | BinaryIO, *, progress: ProgressCallback | None = None
    ) -> builtins.list[str]:
        """Write the file's content to a new path or to an open binary file.

        A path gets the complete file or nothing. Returns a warning for each archive that is missing
        or returned a bad shard.
        """
        key = as_bytes(file, "the name")
        if not hasattr(target, "write"):
            return self._native.save(key, as_bytes(target, "the target"), progress)
        done = 0

        def write(part: bytes) -> None:
            nonlocal done
            done += len(part)
            write_all(cast("BinaryIO", target), part)
            if progress:
                progress(done, 0)

        return self._native.get(key, write)

    def list(self) -> builtins.list[VaultFile]:
        """Return the files in order of name. No archive is read."""
        return self._native.list()

    def remove(self, file: str) -> VaultFile:
        """Delete the file's blocks from every archive, all of which must be present."""
        return self._native.remove(as_bytes(file, "the name"))

    def status(self) -> VaultStatus:
        """Return the vault's state, from its index and the archives' labels."""
        return self._native.status()

    def audit(
        self, *, repair: bool = False, progress: ProgressCallback | None = None
    ) -> VaultAudit:
        """Check every block, and the archives against each other. `repair` rebuilds bad blocks."""
        return self._native.audit(bool(repair), progress)

    def rebuild(
        self, number: int, location: Path, *, progress: ProgressCallback | None = None
    ) -> VaultAudit:
        """Rebuild archive `number` at a location that is empty or already holds part of it.

        No archive is sent another's blocks. If the rebuild is interrupted, call it again.
        """
        place = as_bytes(location, "the location")
        return self._native.rebuild(unsigned(number, "number", 32), place, progress)
