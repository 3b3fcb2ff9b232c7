"""The folders in which a mounted volume shows links: NAME@links and NAME@backlinks.

They are not listed, so programs that walk the mount do not see them, and a real file of the same
name hides one. Each holds a symlink for each link, and a file with the links' attributes.
"""

from __future__ import annotations

import errno
import functools
import hashlib
import itertools
import json
import os
import re
import stat
from dataclasses import dataclass
from typing import Any

from shardwell import IoError, NotFound, Volume, VolumeEntry, VolumeLink
from shardwell._mount.mounted_view import stat_of
from shardwell._mount.view import os_error

# The top folder has no name, so its links are in /@links.
_PATH = re.compile(
    r"(?P<folder>(?P<file>/|.*[^/])@(?P<back>back)?links)(/(?P<name>[^/]+))?", re.DOTALL
)
_LISTING = ".links.json"
_MAX_STEM_BYTES = 240  # A name has at most 255 bytes, with its number.
# A real file's handle and `st_ino` are its inode number, which is far below this.
_FIRST_NUMBER = 1 << 62


def _inode(path: str) -> int:
    return _FIRST_NUMBER + int(hashlib.blake2b(os.fsencode(path), digest_size=7).hexdigest(), 16)


def _named(links: list[VolumeLink], backwards: bool) -> dict[str, VolumeLink]:
    """Name each link after its far end, with a number if that name is taken."""
    named: dict[str, VolumeLink] = {}
    numbers = itertools.count(2)
    for link in links:
        name = os.path.basename(link.source if backwards else link.target) or "top"
        stem = os.fsdecode(os.fsencode(name)[:_MAX_STEM_BYTES])
        while name in named or name == _LISTING:
            name = f"{stem}~{next(numbers)}"
        named[name] = link
    return named


@dataclass
class _Folder:
    """The links of one file in one direction, at one version."""

    file: VolumeEntry
    backwards: bool
    links: dict[str, VolumeLink]

    @functools.cached_property
    def listing(self) -> bytes:
        by_name = {name: vars(link) for name, link in self.links.items()}
        return json.dumps(by_name, indent=2).encode() + b"\n"


class LinkFolders:
    """The FUSE operations on the paths that `serves` accepts. Not thread-safe."""

    def __init__(self, volume: Volume, at: int | None) -> None:
        self._volume, self._at = volume, at
        self._folder_at = functools.lru_cache(8)(self._read_folder)
        self._listings: dict[int, bytes] = {}
        self._handles = itertools.count(_FIRST_NUMBER)

    def _entry(self, path: str, version: int) -> VolumeEntry | None:
        try:
            return self._volume.entry(path, version)
        except NotFound:
            return None
        except IoError as error:
            if error.errno != errno.ENAMETOOLONG:
                raise
            return None

    def _read_folder(self, path: str, file: str, backwards: bool, version: int) -> _Folder | None:
        entry = self._entry(file, version)
        if entry is None or self._entry(path, version) is not None:
            return None
        links = self._volume.links(file, version, backwards=backwards)
        return _Folder(entry, backwards, _named(links, backwards)) if links else None

    def _find(self, path: str) -> tuple[_Folder, str] | None:
        """Return the folder that `path` is or is in, and the name in it, which may be empty."""
        match = _PATH.fullmatch(path)
        if match is None or os.path.basename(match["file"]) in (".", ".."):
            return None
        version = self._volume.version(self._at)
        folder = self._folder_at(match["folder"], match["file"], bool(match["back"]), version)
        return None if folder is None else (folder, match["name"] or "")

    def _require(self, path: str) -> tuple[_Folder, str]:
        if found := self._find(path):
            folder, name = found
            if name in ("", _LISTING) or name in folder.links:
                return found
        raise os_error(errno.ENOENT, path)

    def serves(self, operation: str, path: str, arguments: tuple[Any, ...]) -> bool:
        """Whether a call is for this class. One on an open file goes to whichever opened it."""
        if operation == "statfs":
            return False
        if operation in ("read", "write", "flush", "fsync", "release"):
            return arguments[-1] in self._listings
        if operation == "rename" and self._find(arguments[0]) is not None:
            return True
        return self._find(path) is not None

    def refuse(self, path: str, *_arguments: Any) -> None:
        """Stands for each operation that would change something."""
        raise os_error(errno.EPERM, path)

    def getattr(self, path: str, handle: int | None = None) -> dict[str, int]:
        folder, name = self._require(path)
        status = stat_of(folder.file)
        readable = folder.file.mode & 0o444
        if folder.backwards:  # These paths may be in folders that the file's readers cannot list.
            status["st_uid"], readable = os.geteuid(), 0o400
        if not name:
            mode, size_bytes = stat.S_IFDIR | readable | readable >> 2, 0
        elif name == _LISTING:
            listing = self._listings.get(handle or 0, folder.listing)
            mode, size_bytes = stat.S_IFREG | readable, len(listing)
        else:
            mode, size_bytes = stat.S_IFLNK | 0o777, len(os.fsencode(self.readlink(path)))
        identity = {"st_ino": _inode(path), "st_nlink": 1, "st_rdev": 0}
        return status | identity | {"st_mode": mode, "st_size": size_bytes, "st_blocks": 0}

    def access(self, path: str, mode: int) -> None:
        _, name = self._require(path)
        if mode & os.W_OK or (name and mode & os.X_OK):
            raise os_error(errno.EACCES, path)

    def readdir(self, path: str, handle: int) -> list[Any]:
        folder, _ = self._require(path)
        kinds = {_LISTING: stat.S_IFREG, **dict.fromkeys(folder.links, stat.S_IFLNK)}
        items = (
            (name, {"st_mode": kind, "st_ino": _inode(f"{path}/{name}")}, 0)
            for name, kind in kinds.items()
        )
        return [".", "..", *items]

    def readlink(self, path: str) -> str:
        folder, name = self._require(path)
        link = folder.links[name]
        return "../" * (path.count("/") - 1) + (link.source if folder.backwards else link.target)

    def listxattr(self, path: str) -> list[str]:
        return []

    def getxattr(self, path: str, name: str) -> bytes:
        raise os_error(errno.ENODATA, path)

    def open(self, path: str, flags: int) -> int:
        folder, _ = self._require(path)
        if flags & (os.O_ACCMODE | os.O_TRUNC) != os.O_RDONLY:
            self.refuse(path)
        handle = next(self._handles)
        self._listings[handle] = folder.listing
        return handle

    def read(self, path: str, size_bytes: int, offset: int, handle: int) -> bytes:
        return self._listings[handle][offset : offset + size_bytes]

    def flush(self, path: str, handle: int) -> None:
        pass

    def release(self, path: str, handle: int) -> None:
        del self._listings[handle]
