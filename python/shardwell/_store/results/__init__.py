"""The classes that a store's methods return. The commands print the same fields as JSON.

The extension constructs these itself: see python/bindings/results.hpp. Defining a dataclass is slow
enough to show in a command's start-up time, so they are grouped by topic, and the store's other
modules import them only under TYPE_CHECKING. A module is loaded when its first result is made.
"""

from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from typing import Literal, TypeAlias, TypeVar

EntryType: TypeAlias = Literal[
    "file", "folder", "symlink", "fifo", "socket", "char-device", "block-device"
]

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)

_Result = TypeVar("_Result")


def iterate(next_batch: Callable[[], list[_Result]]) -> Iterator[_Result]:
    """Yield the results of one of the extension's cursors, which returns them a list at a time."""
    while batch := next_batch():
        yield from batch
