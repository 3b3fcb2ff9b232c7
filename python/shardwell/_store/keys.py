"""The passwords of an encrypted store."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from shardwell._arguments import Path, as_bytes, optional_unsigned
from shardwell._core import keys as native
from shardwell._core.store import StoreOptions
from shardwell._errors import InvalidArgument, PasswordError
from shardwell._store.open_store import OpenStore

if TYPE_CHECKING:
    from shardwell._store.results.keys import Key


Password: TypeAlias = str | bytes | Callable[[], str | bytes | None]


def _password_bytes(password: object) -> bytes:
    """Encode a password as UTF-8. The error messages never quote it."""
    if isinstance(password, bytes):
        return password
    if not isinstance(password, str):
        raise InvalidArgument(f"a password must be str or bytes, not {type(password).__name__}")
    try:
        return password.encode("utf-8", "surrogateescape")
    except UnicodeError:
        raise InvalidArgument("the password is not valid Unicode") from None


def set_password(options: StoreOptions, password: Password | None, allow_locked: bool) -> None:
    """Tell `options` how to get the password. The engine asks only if the store is encrypted."""

    def ask() -> bytes:
        if password is None:
            return os.environb.get(b"SHARDWELL_PASSWORD", b"")
        found = password() if callable(password) else password
        return b"" if found is None else _password_bytes(found)

    native.set_password(options, ask, bool(allow_locked))


def key_options(label: str, cost: int | None) -> native.KeyOptions:
    """Validate the label and the cost of a new key, and convert them for the extension."""
    return native.KeyOptions(
        as_bytes(label, "the label"), optional_unsigned(cost, "a key's cost", 31)
    )


class Keys(OpenStore):
    """The methods of `Store` for its passwords.

    Every password unlocks the same master key, so all grant the same access.
    """

    @property
    def encrypted(self) -> bool:
        """Whether the store was made with a password."""
        return native.encrypted(self._native)

    @property
    def locked(self) -> bool:
        """Whether the store is encrypted and was opened without a password."""
        return native.locked(self._native)

    def list_keys(self) -> list[Key]:
        """Return a `Key` for each of the store's passwords, oldest first."""
        return native.list_keys(self._native)

    def add_key(self, password: str | bytes, *, label: str = "", cost: int | None = None) -> Key:
        """Add a password that opens the store.

        Trying it takes 2**cost KiB of memory, by default 128 MiB, and time in proportion.
        """
        options = key_options(label, cost)
        return native.add_key(self._native, _password_bytes(password), options)

    def change_key(self, password: str | bytes, *, label: str = "", cost: int | None = None) -> Key:
        """Replace the password that the store was opened with.

        The new key keeps the old one's label and cost, unless others are given.
        """
        options = key_options(label, cost)
        return native.change_key(self._native, _password_bytes(password), options)

    def remove_key(self, key: Key | str) -> Key:
        """Remove a key other than the one in use.

        `key` is a `Key`, its label, its id or a prefix of its id.

        Anyone who has opened the store with that key may have kept the master key. The only way to
        shut them out is to copy the data to a new store.
        """
        from shardwell._store.results.keys import Key

        wanted = as_bytes(key.id if isinstance(key, Key) else key, "the key")
        return native.remove_key(self._native, wanted)

    @property
    def _id(self) -> str:
        return native.store_id(self._native)

    def _security_warnings(self) -> list[str]:
        """Return the entries of `warnings()` that are not about devices."""
        return native.security_warnings(self._native)

    def _refuse_unused_password(self, password: Password | None, path: Path) -> None:
        """Refuse a password for an unencrypted store, since the caller expects secrecy."""
        if isinstance(password, str | bytes) and password and not self.encrypted:
            self.close()
            raise PasswordError(f"a password was given, but {os.fsdecode(path)} is not encrypted")
