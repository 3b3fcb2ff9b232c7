"""A store's snapshots as a read-only fsspec file system, registered as `shardwell://`."""

from __future__ import annotations

import contextlib
import errno
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NoReturn

from fsspec import AbstractFileSystem

from shardwell import InvalidArgument, SnapshotFile, Store
from shardwell._arguments import Path
from shardwell._mount.view import Node, View, os_error
from shardwell._store.results import EPOCH

__all__ = ["SnapshotFileSystem"]

_TYPES = {"file": "file", "folder": "directory", "symlink": "link"}


class SnapshotFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """The tree that `shardwell mount` shows: `latest`, `ids/`, `names/` and `dates/`.

    `store` is an open `Store`, or a path that is opened with `options`. The file system can be
    pickled only if it was given a path. The list of snapshots is reloaded when it is older than
    `max_age_seconds`. Every method that would write raises OSError with EROFS.
    """

    protocol = "shardwell"
    # fsspec must not reuse instances, because another store may be created at the same path.
    cachable = False

    def __init__(
        self, store: Store | Path | None = None, *, max_age_seconds: float = 0, **options: Any
    ) -> None:
        super().__init__()
        if store is None:
            raise InvalidArgument("say which store to read: storage_options={'store': PATH}")
        if isinstance(store, Store) and options:
            raise InvalidArgument(f"the store is open already, so it cannot take {min(options)}")
        self.store = store if isinstance(store, Store) else Store.open(store, **options)
        self._view = View(self.store, max_age_seconds)

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        stripped = super()._strip_protocol(path)
        return stripped.lstrip("/") if isinstance(stripped, str) else stripped

    def info(self, path: str, **kwargs: Any) -> dict[str, Any]:
        path = self._strip_protocol(path)
        real = self._view.resolve(path, follow_last=False)
        return self._describe(path, real, self._view.find(real))

    def ls(self, path: str, detail: bool = True, **kwargs: Any) -> list[Any]:
        found = self._listing(self._strip_protocol(path))
        return list(found) if detail else [info["name"] for info in found]

    def modified(self, path: str) -> datetime:
        entry = self._view.find(self._view.resolve(self._strip_protocol(path))).entry
        return EPOCH + timedelta(microseconds=entry.mtime_ns // 1000)

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **kwargs: Any
    ) -> bytes:
        with self._open(path) as file:
            start, end, _ = slice(start, end).indices(file.size_bytes)
            return file.read_at(start, max(end - start, 0))

    def _open(self, path: str, mode: str = "rb", *args: Any, **kwargs: Any) -> SnapshotFile:
        if mode != "rb":
            self._raise_read_only(path)
        file = self._view.open(self._view.resolve(self._strip_protocol(path)))
        vars(file)["size"] = file.size_bytes  # fsspec expects it of every file.
        return file

    def _listing(self, path: str) -> Iterator[dict[str, Any]]:
        real = self._view.resolve(path)
        if self._view.find(real).entry.type != "folder":
            yield self.info(path)
            return
        for name, node in self._view.children(real):
            yield self._describe(f"{path}/{name}".lstrip("/"), f"{real}/{name}", node)

    def _describe(self, path: str, real: str, node: Node) -> dict[str, Any]:
        """Return fsspec's `info` for a node. A symlink is described as its target, unless it leads
        to a folder from inside a snapshot, where following it could make a walk loop."""
        snapshot, entry = node
        link: dict[str, object] = {"islink": entry.type == "symlink"}
        if entry.type == "symlink":
            link["destination"] = entry.link_target
            with contextlib.suppress(OSError):
                target = self._view.find(self._view.resolve(real))
                if snapshot is None or target.entry.type != "folder":
                    snapshot, entry = target
        return {
            "name": path,
            "size": entry.size_bytes,
            "type": _TYPES.get(entry.type, "other"),
            "mode": entry.mode,
            "uid": entry.uid,
            "gid": entry.gid,
            "mtime": entry.mtime_ns / 1e9,
            "snapshot": snapshot,
            **link,
        }

    def _raise_read_only(self, path: str, *args: Any, **kwargs: Any) -> NoReturn:
        raise os_error(errno.EROFS, path)

    mkdir = makedirs = rmdir = rm = rm_file = cp_file = mv = put_file = _raise_read_only
