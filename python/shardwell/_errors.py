"""The exception classes. They mirror those of C++, except that there is no `Cancelled`."""

__all__ = [
    "Conflict",
    "Error",
    "FormatError",
    "InvalidArgument",
    "IoError",
    "NotFound",
    "PasswordError",
    "Unrecoverable",
]


class Error(Exception):
    """The base of every error that shardwell raises."""


class InvalidArgument(Error, ValueError):
    """The caller asked for something that makes no sense. Nothing was changed."""


class Unrecoverable(Error):
    """Too few good blocks or shards are left to determine the data."""

    positions: list[int]
    """The positions in the stripe that are missing, damaged or unavailable, in ascending order.

    Empty if none can be blamed, or if the error is not about one stripe or one object's shards.
    """
    beyond_repair: list[int]
    """Those of `positions` that the call needed, and that the others do not determine."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        self.positions = []
        self.beyond_repair = []


class NotFound(Error, LookupError):
    """The store, snapshot, name or path that was asked for does not exist."""


class Conflict(Error):
    """A change conflicts with another writer's, or with data that exists, and was not made.

    A copy between stores raises it after it has copied everything else.
    """


class FormatError(Error):
    """Stored bytes do not follow their format, or follow a version unknown to this release."""


class PasswordError(Error):
    """The store is encrypted, and the password is wrong or was not given."""


class IoError(Error, OSError):
    """The operating system or a device refused a read or a write."""


# Tracebacks and pickles name these classes by their public path, such as `shardwell.NotFound`.
for _kind in (Error, *Error.__subclasses__()):
    _kind.__module__ = "shardwell"


class NeedsStore(Error, ImportError):
    """What was asked for is left out of a build without the store. Catch it as either base.

    It is no AttributeError, whose message `from shardwell import Store` would replace.
    """


def needs_store(what: str, advice: str = "To have it, install shardwell on Linux") -> NeedsStore:
    """The error for a use of `what` in a build without the store."""
    return NeedsStore(
        f"{what} is not available: this shardwell was built without the store"
        f" (SHARDWELL_WITH_STORE=OFF, the default outside Linux).\n{advice}",
        name="shardwell",
    )
