"""A whole store as one read-only tree, which the mount and the fsspec file system both show."""

import contextlib
import errno
import functools
import hashlib
import os
import re
import threading
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple, TypeAlias

from shardwell import Entry, NotFound, Snapshot, SnapshotFile
from shardwell._arguments import as_bytes
from shardwell._core import browser as native
from shardwell._store.open_store import OpenStore
from shardwell._store.options import Wanted, snapshot_filter
from shardwell._store.results import EPOCH, iterate

_MAX_NAME_BYTES = 255
_MAX_SYMLINKS = 40

# The synthetic tree above the snapshots: a dict is a folder, and a string is a symlink's target.
_Branch: TypeAlias = "dict[str, _Branch] | str | Snapshot"


class Node(NamedTuple):
    """An entry of the view, and the id of the snapshot that contains it or whose root it is.

    `entry.path` is relative to that snapshot, or to the view if `snapshot` is None.
    """

    snapshot: str | None
    entry: Entry


def os_error(number: int, path: str) -> OSError:
    """The OSError that a system call on `path` raises for the errno `number`."""
    return OSError(number, os.strerror(number), path)


def _parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part not in ("", ".")]


def _file_name(name: str) -> str:
    """Turn a snapshot's name into a valid file name. If that changes it, a hash keeps it unique."""
    encoded = os.fsencode(name)
    if "/" not in name and name not in ("", ".", "..") and len(encoded) <= _MAX_NAME_BYTES:
        return name
    return f"{name[:50].replace('/', '_')}-{hashlib.sha256(encoded).hexdigest()[:8]}"


def _build_tree(snapshots: list[Snapshot]) -> dict[str, _Branch]:
    """Build the folders and symlinks above the snapshots, which are given oldest first.

    A new snapshot only adds paths and retargets symlinks, so the content at a path can be cached.
    """
    top: dict[str, _Branch] = {"dates": {}, "ids": {}, "names": {}}

    def folder(*names: str) -> dict[str, _Branch]:
        branch: _Branch = top
        for name in names:
            assert isinstance(branch, dict)
            branch = branch.setdefault(name, {})
        assert isinstance(branch, dict)
        return branch

    for snapshot in snapshots:
        name, local = _file_name(snapshot.name), snapshot.time.astimezone()
        date, stamp = local.date().isoformat(), f"{local:%H%M%S}_{snapshot.id[:8]}"
        folder("ids")[snapshot.id] = snapshot
        top["latest"] = f"ids/{snapshot.id}"
        folder("names", name).update({f"{date}_{stamp}": snapshot, "latest": f"{date}_{stamp}"})
        day = folder("dates", *date.split("-"))
        day[stamp] = snapshot
        if not isinstance(day.get(name), Snapshot):
            day[name] = stamp
    return top


def _synthetic_entry(path: str, mtime_ns: int, link_target: str = "") -> Entry:
    return Entry(
        path=path,
        type="symlink" if link_target else "folder",
        size_bytes=0,
        mode=0o777 if link_target else 0o555,
        uid=os.getuid(),
        gid=os.getgid(),
        mtime_ns=mtime_ns,
        link_target=link_target,
        device_major=0,
        device_minor=0,
        link_group=0,
        attributes={},
    )


class View:
    """The snapshots by id, by name and by date, as docs/guides/mounting.md describes. Thread-safe.

    A bad path raises the OSError that a file system would. The list of snapshots may be up to
    `max_age_seconds` old, but it is refreshed before a snapshot is reported as absent.
    """

    def __init__(self, store: OpenStore, max_age_seconds: float, **only: Wanted) -> None:
        self._browser = native.Browser(store._native)
        self._only = snapshot_filter(**only)
        self._max_age_seconds = max_age_seconds
        self._refresh_lock = threading.Lock()
        self._refresh_began = self._refresh_ended = float("-inf")
        self._top: dict[str, _Branch] = {}
        self._changed_ns = 0
        self._entry = functools.lru_cache(4096)(functools.partial(_read_entry, self._browser))
        self._refresh(time.monotonic(), force=True)

    def find(self, path: str) -> Node:
        """Return the node at `path`, without following any symlink."""
        return self._find(_parts(path), path, time.monotonic())

    def resolve(self, path: str, *, follow_last: bool = True) -> str:
        """Return `path` with its symlinks resolved. One that leads out of its snapshot is
        ENOENT."""
        parts, asked_at = _parts(path), time.monotonic()
        branch, rest = self._descend(parts)
        # If the path leads to a known snapshot, that part has no symlinks and needs no refresh.
        depth_of_snapshot = len(parts) - len(rest) if isinstance(branch, Snapshot) else 0
        done, ahead = parts[:depth_of_snapshot], parts[depth_of_snapshot:][::-1]
        links = floor = 0
        while ahead:
            if (part := ahead.pop()) == "..":
                if len(done) <= floor:
                    raise os_error(errno.ENOENT, path)
                done.pop()
                continue
            snapshot, entry = self._find([*done, part], path, asked_at)
            if snapshot and not entry.path:
                depth_of_snapshot = len(done) + 1
            if entry.type != "symlink" or not (ahead or follow_last):
                done.append(part)
                continue
            if (links := links + 1) > _MAX_SYMLINKS:
                raise os_error(errno.ELOOP, path)
            if entry.link_target.startswith("/"):
                raise os_error(errno.ENOENT, path)
            floor = depth_of_snapshot if snapshot else floor
            ahead += _parts(entry.link_target)[::-1]
        return "/".join(done)

    def children(self, path: str) -> Iterator[tuple[str, Node]]:
        """Iterate over the names and nodes in a folder, sorted by name, in bounded memory."""
        snapshot, entry = self.find(path)
        if entry.type != "folder":
            raise os_error(errno.ENOTDIR, path)
        if snapshot is None:
            return self._branches(entry.path)
        found = iterate(self._browser.ls(snapshot.encode(), os.fsencode(entry.path)))
        if self._entry(snapshot, "").type != "folder":
            return ((_file_name(lone.path), Node(snapshot, lone)) for lone in found)
        return ((child.path.rpartition("/")[2], Node(snapshot, child)) for child in found)

    def open(self, path: str) -> SnapshotFile:
        """Open the regular file at `path`, without following any symlink."""
        snapshot, entry = self.find(path)
        if snapshot is None or entry.type != "file":
            raise os_error(errno.EISDIR if entry.type == "folder" else errno.EINVAL, path)
        inside = entry.path if self._entry(snapshot, "").type == "folder" else ""
        return SnapshotFile(self._browser.open(snapshot.encode(), os.fsencode(inside)), path)

    def _find(self, parts: list[str], path: str, asked_at: float) -> Node:
        branch, rest = self._descend(parts)
        # Lookups in the top folder skip the refresh, since its names are fixed once `latest`
        # exists. If the mount covers a device's path, a refresh itself makes such lookups.
        skips_refresh = branch is self._top and "latest" in self._top and self._max_age_seconds > 0
        if not isinstance(branch, Snapshot) and not skips_refresh:
            is_absent = bool(rest) and isinstance(branch, dict) and branch is not self._top
            self._refresh(asked_at, force=is_absent or not self._max_age_seconds)
            branch, rest = self._descend(parts)
        if isinstance(branch, Snapshot):
            return self._inside(branch, rest, path)
        if rest:
            raise os_error(errno.ENOENT, path)
        return self._node("/".join(parts), branch)

    def _refresh(self, asked_at: float, *, force: bool) -> None:
        """Reload the list of snapshots, unless a reload has begun since `asked_at`.

        Without `force`, also return at once if the list is recent or another thread is reloading
        it.
        """
        is_recent = asked_at - self._refresh_ended < self._max_age_seconds
        if (is_recent and not force) or not self._refresh_lock.acquire(blocking=force):
            return
        try:
            if self._refresh_began < asked_at:
                began = time.monotonic()
                snapshots = self._browser.snapshots(self._only)
                if (top := _build_tree(snapshots)) != self._top:
                    self._top, self._changed_ns = top, time.time_ns()
                self._refresh_began, self._refresh_ended = began, time.monotonic()
        finally:
            self._refresh_lock.release()

    def _descend(self, parts: list[str]) -> tuple[_Branch, list[str]]:
        """Walk `parts` down the synthetic tree. Return the branch reached and the parts left over.

        Under ids/, a unique prefix of an id acts as a symlink to it.
        """
        branch: _Branch = self._top
        for depth, part in enumerate(parts):
            if not isinstance(branch, dict):
                return branch, parts[depth:]
            if part in branch:
                branch = branch[part]
                continue
            is_prefix = parts[:depth] == ["ids"] and re.fullmatch("[0-9a-f]{4,}", part)
            ids = [whole for whole in branch if whole.startswith(part)] if is_prefix else []
            if len(ids) != 1:
                return branch, parts[depth:]
            branch = ids[0]
        return branch, []

    def _branches(self, path: str) -> Iterator[tuple[str, Node]]:
        folder, rest = self._descend(_parts(path))
        for name, branch in sorted(folder.items()) if isinstance(folder, dict) and not rest else ():
            with contextlib.suppress(NotFound):  # The snapshot was forgotten since the refresh.
                yield name, self._node(f"{path}/{name}".lstrip("/"), branch)

    def _node(self, path: str, branch: _Branch) -> Node:
        if not isinstance(branch, Snapshot):
            target = branch if isinstance(branch, str) else ""
            return Node(None, _synthetic_entry(path, self._changed_ns, target))
        top = self._entry(branch.id, "")
        if top.type != "folder":  # A snapshot of one file is shown as a folder with that file.
            top = _synthetic_entry("", (branch.time - EPOCH) // timedelta(microseconds=1) * 1000)
        return Node(branch.id, top)

    def _inside(self, snapshot: Snapshot, parts: list[str], path: str) -> Node:
        with contextlib.suppress(NotFound):
            if not parts:
                return self._node(path, snapshot)
            top = self._entry(snapshot.id, "")
            if top.type == "folder":
                return Node(snapshot.id, self._entry(snapshot.id, "/".join(parts)))
            if parts == [_file_name(top.path)]:
                return Node(snapshot.id, top)
        raise os_error(errno.ENOENT, path)


def _read_entry(browser: native.Browser, snapshot: str, path: str) -> Entry:
    return browser.entry(snapshot.encode(), as_bytes(path, "the path"))
