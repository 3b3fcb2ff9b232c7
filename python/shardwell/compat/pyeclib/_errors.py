"""pyeclib's exception classes."""

from shardwell import Error, FormatError, Unrecoverable
from shardwell._core.fragments import BadChecksum


class ECDriverError(Error):
    """The base of every error of an `ECDriver`."""

    def __init__(self, error: object) -> None:
        self.error_str = str(error)

    def __str__(self) -> str:
        return self.error_str


class ECDriverErrorWithPosition(ECDriverError):
    """One fragment has the wrong length.

    As in pyeclib, `position` is 0 for the first fragment of the list, and counts from 1 otherwise.
    """

    def __init__(self, error: str, idx: int) -> None:
        super().__init__(error)
        self.position = idx

    def __str__(self) -> str:
        return f"{self.error_str} (position {self.position})"


class ECBackendNotSupported(ECDriverError):
    """pyeclib has no such type, or `library_import_str` names another driver."""


class ECBackendInitializationError(ECDriverError):
    """The type has no code with these parameters."""


class ECBackendInstanceNotAvailable(ECDriverError):
    """The type is not one of ISA-L's, or the driver is closed."""


class ECInvalidParameter(ECDriverError):
    """An argument has the wrong type, or is out of range."""


class ECInvalidFragmentMetadata(ECDriverError):
    """A fragment's header is damaged, or belongs to another object or another code."""


class ECBadFragmentChecksum(ECDriverError):
    """A fragment's payload does not match its checksum, or the other fragments."""


class ECInsufficientFragments(ECDriverError):
    """The fragments do not determine what was asked for."""


class ECMethodNotImplemented(ECDriverError):
    """Never raised. It is here for programs that catch it."""


class ECBackendInstanceInUse(ECDriverError):
    """Never raised. It is here for programs that catch it."""


class ECOutOfMemory(ECDriverError):
    """There is no memory for the result."""


_CLASSES: dict[type[Exception], type[ECDriverError]] = {
    FormatError: ECInvalidFragmentMetadata,
    BadChecksum: ECBadFragmentChecksum,
    Unrecoverable: ECInsufficientFragments,
}
NATIVE_ERRORS: tuple[type[Exception], ...] = (*_CLASSES, MemoryError)


def translated(error: Exception) -> ECDriverError:
    """The error of pyeclib's that stands for one of `NATIVE_ERRORS`."""
    if isinstance(error, MemoryError):
        return ECOutOfMemory("there is no memory for the result")
    return _CLASSES[type(error)](error)
