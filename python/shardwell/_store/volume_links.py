"""The methods of `Volume` for attributes, directed links and queries."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, TypeAlias

from shardwell._arguments import Path, as_bytes
from shardwell._errors import InvalidArgument
from shardwell._store.open_volume import OpenVolume, When, native_path

if TYPE_CHECKING:
    from shardwell._store.results.volumes import LinkChange, VolumeEntry, VolumeLink

Attributes: TypeAlias = Mapping[str, str | bytes]
Updates: TypeAlias = Mapping[str, str | bytes | None]


def _value(key: str, value: object) -> bytes:
    if not isinstance(value, str | bytes):
        raise InvalidArgument(f"the attribute {key!r} must be a string or bytes, not {value!r}")
    try:
        return os.fsencode(value)
    except UnicodeError:
        raise InvalidArgument(f"the attribute {key!r} cannot be encoded: {value!r}") from None


def _updates(updates: Updates) -> dict[bytes, bytes | None]:
    if not isinstance(updates, Mapping):
        raise InvalidArgument(f"attributes must be a mapping of keys to values, not {updates!r}")
    return {
        as_bytes(key, "an attribute's key"): None if value is None else _value(key, value)
        for key, value in updates.items()
    }


def _attributes(attributes: Attributes | None) -> dict[bytes, bytes]:
    encoded = _updates({} if attributes is None else attributes)
    return {key: _value(os.fsdecode(key), value) for key, value in encoded.items()}


class VolumeLinks(OpenVolume):
    """The methods of `Volume` for attributes, directed links and queries."""

    def tag(self, path: Path, attributes: Updates) -> int:
        """Set attributes of a file or folder, and remove those that map to None.

        They are its extended attributes: the key "stage" stands for "user.stage".
        """
        return self._native.tag(native_path(path), _updates(attributes))

    def add_link(self, source: Path, target: Path, attributes: Attributes | None = None) -> int:
        """Add a directed link between two files or folders, which follows them through renames.

        A pair may have several links, with different attributes. Adding one that exists makes no
        version. Releases from before links cannot use the volume afterwards.
        """
        ends = native_path(source), native_path(target)
        return self._native.add_link(*ends, _attributes(attributes))

    def remove_links(
        self, source: Path, target: Path, where: Attributes | None = None, *, exact: bool = False
    ) -> int:
        """Remove the links from `source` to `target` that have the attributes in `where`.

        With `exact`, a link must have no others. Raises `NotFound` if there is no such link.
        """
        ends = native_path(source), native_path(target)
        return self._native.remove_links(*ends, _attributes(where), bool(exact))

    def tag_links(
        self,
        source: Path,
        target: Path,
        attributes: Updates,
        where: Attributes | None = None,
        *,
        exact: bool = False,
    ) -> int:
        """Set attributes of the links that `remove_links` would remove. None removes one.

        Links that end up with the same attributes become one.
        """
        ends = native_path(source), native_path(target)
        return self._native.tag_links(*ends, _updates(attributes), _attributes(where), bool(exact))

    def links(
        self,
        path: Path,
        at: When = None,
        *,
        backwards: bool = False,
        recursive: bool = False,
        where: Attributes | None = None,
        exact: bool = False,
    ) -> list[VolumeLink]:
        """Return the links that lead from `path` or, with `backwards`, to it.

        `where` and `exact` select links as in `remove_links`. With `recursive`, the search goes on
        from each file that it reaches, and the nearest links come first.
        """
        how = bool(backwards), bool(recursive), _attributes(where), bool(exact)
        return self._native.links(native_path(path), self._at(at), *how)

    def query(self, attributes: Attributes, at: When = None) -> list[VolumeEntry]:
        """Return the files and folders that have all of `attributes`, in the order of their paths.

        Keys are as for `tag`. A file with several names is listed under each.
        """
        return self._native.query(_attributes(attributes), self._at(at))

    def query_links(
        self, attributes: Attributes | None = None, at: When = None
    ) -> list[VolumeLink]:
        """Return the links that have all of `attributes`, by default every link."""
        return self._native.query_links(_attributes(attributes), self._at(at))

    def diff_links(
        self, before: int | datetime, after: When = None, path: Path = ""
    ) -> list[LinkChange]:
        """Return the links from at or under `path` that only one of two versions has.

        A link that has only followed a rename, or a file's replacement, is not among them.
        """
        return self._native.diff_links(self._at(before), self._at(after), native_path(path))
