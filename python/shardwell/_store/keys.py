"""The passwords of an encrypted store."""

import os
from collections.abc import Callable
from datetime import datetime
from typing import TypeAlias

from shardwell._arguments import unsigned
from shardwell._core import keys as native
from shardwell._core.store import StoreOptions
from shardwell._errors import InvalidArgument, PasswordError
from shardwell._record import Record
from shardwell._store import options as to
from shardwell._store.open_store import OpenStore
from shardwell._store.results import build

__all__ = ["Key"]

Password: TypeAlias = str | bytes | Callable[[], str | bytes | None]


class Key(Record):
    """One password of a store. `in_use` marks the one that the store was opened with."""

    id: str
    label: str
    added: datetime
    cost: int
    in_use: bool


def _password_bytes(password: object) -> bytes:
    """No message shows the value."""
    if isinstance(password, bytes):
        return password
    if not isinstance(password, str):
        raise InvalidArgument(f"a password must be str or bytes, not {type(password).__name__}")
    try:
        return password.encode("utf-8", "surrogateescape")
    except UnicodeError:
        raise InvalidArgument("the password is not valid Unicode") from None


def set_password(options: StoreOptions, password: Password | None, allow_locked: bool) -> None:
    def ask() -> bytes:
        if password is None:
            return os.environb.get(b"SHARDWELL_PASSWORD", b"")
        found = password() if callable(password) else password
        return b"" if found is None else _password_bytes(found)

    native.set_password(options, ask, bool(allow_locked))


def key_options(label: str, cost: int | None) -> native.KeyOptions:
    return native.KeyOptions(
        to.text(label, "the label"), None if cost is None else unsigned(cost, "a key's cost", 31)
    )


class Keys(OpenStore):
    """Every key wraps the store's one master key, so all passwords have the same powers."""

    @property
    def encrypted(self) -> bool:
        """Whether the store was made with a password."""
        return native.encrypted(self._native)

    @property
    def locked(self) -> bool:
        """Whether it is encrypted and was opened without a password."""
        return native.locked(self._native)

    def list_keys(self) -> list[Key]:
        """Oldest first."""
        return [build(Key, fields) for fields in native.list_keys(self._native)]

    def add_key(self, password: str | bytes, *, label: str = "", cost: int | None = None) -> Key:
        """Let another password open the store. Trying it takes 2**cost KiB of memory, by default
        128 MiB, and time in proportion."""
        options = key_options(label, cost)
        return build(Key, native.add_key(self._native, _password_bytes(password), options))

    def change_key(self, password: str | bytes, *, label: str = "", cost: int | None = None) -> Key:
        """Put a new password in the place of the one in use. It keeps the old label and cost
        unless others are given."""
        options = key_options(label, cost)
        return build(Key, native.change_key(self._native, _password_bytes(password), options))

    def remove_key(self, key: Key | str) -> Key:
        """Remove a key other than the one in use: a `Key`, its label, its id or the start of that.

        Whoever has opened the store with it may have kept the master key. Only a copy into a new
        store shuts them out.
        """
        wanted = to.text(key.id if isinstance(key, Key) else key, "the key")
        return build(Key, native.remove_key(self._native, wanted))

    @property
    def _id(self) -> str:
        return native.store_id(self._native)

    def _security_warnings(self) -> list[str]:
        """Those of `warnings` that are not about devices."""
        return native.security_warnings(self._native)

    def _refuse_unused(self, password: Password | None, path: to.Path) -> None:
        """Whoever gives a password expects secrecy."""
        if isinstance(password, str | bytes) and password and not self.encrypted:
            self.close()
            raise PasswordError(f"a password was given, but {os.fsdecode(path)} is not encrypted")
