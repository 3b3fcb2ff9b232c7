"""The description of a password of an encrypted store."""

from dataclasses import dataclass
from datetime import datetime

__all__ = ["Key"]


@dataclass(frozen=True)
class Key:
    """One of the passwords that open an encrypted store.

    It does not contain the password itself.
    """

    id: str
    label: str
    added: datetime
    cost: int
    """Trying the password takes 2**cost KiB of memory, and time in proportion."""
    in_use: bool
    """Whether the store was opened with this password."""
