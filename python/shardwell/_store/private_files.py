"""Files that deduplicate among users who cannot read each other's."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal, TypeAlias

from shardwell._core import users as native
from shardwell._errors import InvalidArgument
from shardwell._record import Record
from shardwell._store import options as to
from shardwell._store.open_store import OpenStore
from shardwell._store.options import Observer, Path
from shardwell._store.results import Problem, RestoreReport, build

__all__ = ["PrivateFile", "PrivateFiles", "PrivateReport", "UserKey"]

KeyKind: TypeAlias = Literal["identity", "map", "secret"]
KEY_KINDS: tuple[KeyKind, ...] = ("identity", "map", "secret")


class UserKey:
    """A key that users keep for themselves. No store has a copy: what it opens is lost with it.

    - An `identity` is one user's. Others share files with its `public_key`.
    - A `map` key is nobody's. Holding it is the right to what is stored under it.
    - A `secret` opens nothing. Those who store with the same one deduplicate with each other.
    """

    def __init__(self, key: native.UserKey) -> None:
        if not isinstance(key, native.UserKey):
            raise InvalidArgument("get a UserKey from UserKey.generate, parse or load")
        self._native = key

    @classmethod
    def generate(cls, kind: KeyKind = "identity") -> UserKey:
        if kind not in KEY_KINDS:
            raise InvalidArgument(f"a key is 'identity', 'map' or 'secret', not {kind!r}")
        return cls(native.UserKey.generate(KEY_KINDS.index(kind)))

    @classmethod
    def parse(cls, text: str) -> UserKey:
        """Take what `text` gives, or the whole of a key file."""
        if not isinstance(text, str):
            raise InvalidArgument(f"a key's text is a str, not {type(text).__name__}")
        return cls(native.UserKey.parse(text.encode(errors="replace")))

    @classmethod
    def load(cls, path: Path) -> UserKey:
        return cls(native.UserKey.load(to.text(path, "the key file")))

    def save(self, path: Path) -> None:
        """Make a file that only this user may read. It never replaces one."""
        self._native.save(to.text(path, "the key file"))

    def text(self) -> str:
        """The key itself, as one line."""
        return self._native.text()

    @property
    def kind(self) -> KeyKind:
        return KEY_KINDS[self._native.kind()]

    @property
    def public_key(self) -> str:
        """An identity's, which is no secret."""
        return self._native.public_key()

    def __repr__(self) -> str:
        return f"<UserKey {self.public_key if self.kind == 'identity' else self.kind}>"


class PrivateFile(Record):
    """A file or a folder, as it was stored. `owner` is a public key, which is proven, and is empty
    under a map key. Only the owner sees the `readers` that it is shared with."""

    id: str
    name: str
    time: datetime
    files: int
    size_bytes: int
    owner: str
    readers: list[str]


class PrivateReport(PrivateFile):
    """`stored_bytes` were added to the devices, with parity. `problems` say what was left out."""

    stored_bytes: int
    problems: list[Problem]
    missing_devices: list[str]


def _key(key: UserKey) -> native.UserKey:
    if not isinstance(key, UserKey):
        raise InvalidArgument(f"a key is a UserKey, as from UserKey.load, not {type(key).__name__}")
    return key._native


def _reference(file: str | PrivateFile) -> bytes:
    return to.text(file.id if isinstance(file, PrivateFile) else file, "a private file")


class PrivateFiles:
    """What one identity or map key can see of a store. Get it from `Store.private_files`.

    Wherever a file is asked for, give it, its id, eight or more digits of that, or its name, which
    means the newest. Anybody can share anything with you, so a name never means another owner's.
    """

    def __init__(self, store: OpenStore, key: UserKey) -> None:
        self._store = store
        self._key = _key(key)

    def put(
        self,
        path: Path,
        *,
        secret: UserKey | None = None,
        name: str | None = None,
        exclude: str | Iterable[str] = (),
        allow_unprotected: bool = False,
        progress: Observer | None = None,
    ) -> PrivateReport:
        """Store a file, or a folder with its files, folders and symlinks. It is durable on return.

        It deduplicates with all that was stored with the same `secret`; or with none, with what
        this key stored. Each duplicate is read back and compared. See `Store.backup` for the rest.
        """
        fields = native.put(
            self._store._native,
            self._key,
            to.text(path, "the path"),
            None if secret is None else _key(secret),
            to.text(name or "", "the name"),
            to.patterns(exclude),
            bool(allow_unprotected),
            progress,
        )
        return build(PrivateReport, fields)

    def list(self) -> Sequence[PrivateFile]:
        """This key's files and those shared with it, oldest first."""
        return [
            build(PrivateFile, one) for one in native.list_files(self._store._native, self._key)
        ]

    def get(
        self, file: str | PrivateFile, target: Path, *, progress: Observer | None = None
    ) -> RestoreReport:
        """Make `target`, which must not exist. Each file appears whole and verified, or not at
        all. If some cannot be had, the others are written and `Unrecoverable` names the rest."""
        path = to.text(target, "the target")
        fields = native.get(self._store._native, self._key, _reference(file), path, progress)
        return build(RestoreReport, fields)

    def share(self, file: str | PrivateFile, readers: str | Iterable[str]) -> PrivateFile:
        """Let these public keys read a file that this identity owns."""
        keys = to.texts(readers, "a public key")
        fields = native.share(self._store._native, self._key, _reference(file), keys)
        return build(PrivateFile, fields)

    def revoke(self, file: str | PrivateFile, readers: str | Iterable[str]) -> PrivateFile:
        """Seal the file's map under a new key, which these public keys do not get. That cannot
        take back what they have read or kept."""
        keys = to.texts(readers, "a public key")
        fields = native.revoke(self._store._native, self._key, _reference(file), keys)
        return build(PrivateFile, fields)

    def remove(self, file: str | PrivateFile) -> PrivateFile:
        """Remove a file for all its readers. `gc` then frees the chunks that nobody else needs."""
        return build(PrivateFile, native.remove(self._store._native, self._key, _reference(file)))


class Users(OpenStore):
    """The methods of `Store` for users who do not trust each other."""

    def private_files(self, key: UserKey) -> PrivateFiles:
        """The files of an identity or of a map key."""
        return PrivateFiles(self, key)

    def discard_private_file(self, file: str | PrivateFile) -> None:
        """Remove a private file by its whole id, with no key. It is for whoever runs the store,
        when a file is broken and so stops `gc`, or its key is lost."""
        native.discard(self._native, _reference(file))
