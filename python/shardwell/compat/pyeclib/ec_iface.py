"""The public names of `pyeclib.ec_iface`.

The versions are those of the releases of pyeclib and liberasurecode whose behaviour this follows.
"""

from shardwell._core import fragments as _fragments
from shardwell.compat.pyeclib import _backends, _driver
from shardwell.compat.pyeclib._backends import PyECLib_EC_Types
from shardwell.compat.pyeclib._driver import ECDriver, PyECLib_FRAGHDRCHKSUM_Types
from shardwell.compat.pyeclib._errors import (
    ECBackendInitializationError,
    ECBackendInstanceInUse,
    ECBackendInstanceNotAvailable,
    ECBackendNotSupported,
    ECBadFragmentChecksum,
    ECDriverError,
    ECDriverErrorWithPosition,
    ECInsufficientFragments,
    ECInvalidFragmentMetadata,
    ECInvalidParameter,
    ECMethodNotImplemented,
    ECOutOfMemory,
)

__all__ = [
    "ALL_EC_TYPES",
    "LIBERASURECODE_VERSION",
    "PYECLIB_MAJOR",
    "PYECLIB_MAX_DATA",
    "PYECLIB_MAX_PARITY",
    "PYECLIB_MINOR",
    "PYECLIB_REV",
    "PYECLIB_VERSION",
    "VALID_EC_TYPES",
    "ECBackendInitializationError",
    "ECBackendInstanceInUse",
    "ECBackendInstanceNotAvailable",
    "ECBackendNotSupported",
    "ECBadFragmentChecksum",
    "ECDriver",
    "ECDriverError",
    "ECDriverErrorWithPosition",
    "ECInsufficientFragments",
    "ECInvalidFragmentMetadata",
    "ECInvalidParameter",
    "ECMethodNotImplemented",
    "ECOutOfMemory",
    "PyECLibVersion",
    "PyECLib_EC_Types",
    "PyECLib_FRAGHDRCHKSUM_Types",
    "check_backend_available",
    "get_liberasurecode_version",
]


def PyECLibVersion(z: int, y: int, x: int) -> int:
    """Packs the version z.y.x into one number, with a byte for each part."""
    return z * 65536 + y * 256 + x


def get_liberasurecode_version() -> int:
    """The packed version that new fragments carry in their headers."""
    return _fragments.LIBRARY_VERSION


def check_backend_available(backend_name: str) -> bool:
    """Whether `ECDriver` accepts this `ec_type`. Raises `KeyError` if pyeclib has no such type."""
    return _driver.type_named(backend_name).name in _backends.BACKEND_VERSIONS


PYECLIB_MAJOR, PYECLIB_MINOR, PYECLIB_REV = 1, 8, 0
PYECLIB_VERSION = PyECLibVersion(PYECLIB_MAJOR, PYECLIB_MINOR, PYECLIB_REV)
__version__ = f"{PYECLIB_MAJOR}.{PYECLIB_MINOR}.{PYECLIB_REV}"
LIBERASURECODE_VERSION = ".".join(map(str, _fragments.LIBRARY_VERSION.to_bytes(3, "big")))

# As in pyeclib, nothing enforces these. The limit is 256 fragments in all.
PYECLIB_MAX_DATA = PYECLIB_MAX_PARITY = 32

ALL_EC_TYPES = [
    name
    for kind in PyECLib_EC_Types
    for name in (["flat_xor_hd_3", "flat_xor_hd_4"] if kind.name == "flat_xor_hd" else [kind.name])
]
"""Every `ec_type` of pyeclib."""

VALID_EC_TYPES = list(_backends.BACKEND_VERSIONS)
"""Those that `ECDriver` accepts."""
