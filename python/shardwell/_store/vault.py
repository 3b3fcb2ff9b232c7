"""Vaults: files kept secret by splitting them over independent archives, with no key."""

from __future__ import annotations

import builtins
import io
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, BinaryIO, cast

from shardwell._arguments import unsigned
from shardwell._core import vault as native
from shardwell._errors import InvalidArgument
from shardwell._remote.adapter import Opener
from shardwell._store import options as to
from shardwell._store.options import Observer, Path
from shardwell._store.results import build
from shardwell._streams import read_some, write_all

if TYPE_CHECKING:
    from typing_extensions import Buffer

__all__ = ["Vault", "VaultArchive", "VaultAudit", "VaultFile", "VaultRecovery", "VaultStatus"]


@dataclass(frozen=True, kw_only=True)
class VaultFile:
    """A file in a vault. `time` is when it was put."""

    id: str
    name: str
    time: datetime
    size_bytes: int


@dataclass(frozen=True, kw_only=True)
class VaultArchive:
    """`problem` is empty if it is present. Archives with one `disk` fail together."""

    number: int
    location: str
    problem: str
    disk: str


@dataclass(frozen=True, kw_only=True)
class VaultStatus:
    """Fewer than `quorum` archives learn nothing. `overhead` is the bytes stored for each byte of a
    large file. `unreadable` names the files of which too few shards are on archives that are
    present."""

    fragments: int
    threshold: int
    shards: int
    parity: int
    object_bytes: int
    quorum: int
    archives: list[VaultArchive]
    overhead: float
    files: int
    size_bytes: int
    stored_bytes: int
    unreadable: list[str]


@dataclass(frozen=True, kw_only=True)
class VaultRecovery:
    """The whole files that were found, how many only in part, and the archives not searched."""

    files: list[VaultFile]
    partial_files: int
    missing: list[int]


@dataclass(frozen=True, kw_only=True)
class VaultAudit:
    """What an audit or a rebuild found, and what it left.

    `bad_blocks` has a count for each archive. In `disputed_stripes`, the signatures disagreed and
    nothing showed who was wrong. `damaged_stripes` are still bad or disputed. `leftover_stripes`
    are from a killed put, and are not damage. Neither shards nor parity can give the files in
    `lost` without the `missing` archives. The files in `unlisted` are on the archives and not in
    the index, to which `Vault.recover` adds them.
    """

    stripes: int
    bad_blocks: list[int]
    disputed_stripes: int
    repaired_blocks: int
    damaged_stripes: int
    leftover_stripes: int
    missing: list[int]
    lost: list[str]
    unlisted: list[str]


class Vault:
    """Files split over independent archives: a few of them learn nothing, and enough of them give
    everything. Make one with `create` or `open`. It holds nothing open, and is safe from many
    threads and processes. A `file` is a name or an id, and `progress` gets (done, total)."""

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
        """Make a vault with its index at `path`, over at least `fragments * shards` empty archives.

        Files are cut and padded to objects of `object_bytes`. Each is the XOR of its `fragments`,
        and each of those is split into `shards`, of which `threshold` give it back. `parity` lost
        archives can be rebuilt at once. `open_device` is as in `Store.open`.
        """
        return cls(
            native.create(
                to.text(path, "the vault"),
                to.texts(archives, "an archive"),
                unsigned(fragments, "fragments", 32),
                unsigned(threshold, "threshold", 32),
                unsigned(shards, "shards", 32),
                unsigned(parity, "parity", 32),
                unsigned(object_bytes, "object_bytes", 63),
                to.store_options(0, None, open_device),
            )
        )

    @classmethod
    def open(cls, path: Path, *, open_device: Opener | None = None) -> Vault:
        """Open the vault whose index is at `path`."""
        return cls(native.open(to.text(path, "the vault"), to.store_options(0, None, open_device)))

    @staticmethod
    def recover(
        path: Path,
        archives: Iterable[Path] = (),
        *,
        open_device: Opener | None = None,
        progress: Observer | None = None,
    ) -> VaultRecovery:
        """Build the index at `path` from the shards alone, or complete the one that is there.
        `archives` come in any order, and by default are those that `path` knows."""
        fields = native.recover(
            to.text(path, "the vault"),
            to.texts(archives, "an archive"),
            to.store_options(0, None, open_device),
            progress,
        )
        fields["files"] = [build(VaultFile, file) for file in fields["files"]]
        return VaultRecovery(**fields)

    def put(
        self, name: str, data: Buffer | BinaryIO, *, progress: Observer | None = None
    ) -> VaultFile:
        """Keep a buffer, or the rest of a binary file, under a new name. It needs every archive,
        and is durable on return."""
        key = to.text(name, "the name")
        if not hasattr(data, "read"):
            return build(VaultFile, self._native.put(key, data, progress))
        done = 0

        def read(size: int) -> bytes:
            nonlocal done
            if progress:
                progress(done, 0)
            part = read_some(cast("BinaryIO", data), size)
            done += len(part)
            return part

        return build(VaultFile, self._native.put_stream(key, read))

    def get(self, file: str, *, progress: Observer | None = None) -> bytes:
        """The file's content, verified."""
        content = io.BytesIO()
        self.save(file, content, progress=progress)
        return content.getvalue()

    def save(
        self, file: str, target: Path | BinaryIO, *, progress: Observer | None = None
    ) -> builtins.list[str]:
        """Write the content to a new path, where it appears whole or not at all, or to an open
        binary file. Returns a warning for each archive that is missing or gave a bad shard."""
        key = to.text(file, "the name")
        if not hasattr(target, "write"):
            return self._native.save(key, to.text(target, "the target"), progress)
        done = 0

        def write(part: bytes) -> None:
            nonlocal done
            done += len(part)
            write_all(cast("BinaryIO", target), part)
            if progress:
                progress(done, 0)

        return self._native.get(key, write)

    def list(self) -> builtins.list[VaultFile]:
        """The files in order of name. No archive is read."""
        return [build(VaultFile, fields) for fields in self._native.list()]

    def remove(self, file: str) -> VaultFile:
        """Delete the file's blocks from every archive, all of which must be present."""
        return build(VaultFile, self._native.remove(to.text(file, "the name")))

    def status(self) -> VaultStatus:
        """What the index and the archives' labels say."""
        fields = self._native.status()
        fields["archives"] = [VaultArchive(**archive) for archive in fields["archives"]]
        return VaultStatus(**fields)

    def audit(self, *, repair: bool = False, progress: Observer | None = None) -> VaultAudit:
        """Check every block, and the archives against each other. `repair` rebuilds bad blocks."""
        return VaultAudit(**self._native.audit(bool(repair), progress))

    def rebuild(
        self, number: int, location: Path, *, progress: Observer | None = None
    ) -> VaultAudit:
        """Rebuild an archive at a location that is empty or holds part of it. No archive gets
        another's blocks. If it is cut short, call it again."""
        place = to.text(location, "the location")
        return VaultAudit(**self._native.rebuild(unsigned(number, "number", 32), place, progress))
