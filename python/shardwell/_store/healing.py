"""Checking and repairing a store, and changing its codes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shardwell._arguments import real, unsigned
from shardwell._core import healing as native
from shardwell._errors import InvalidArgument
from shardwell._record import Record
from shardwell._store import options as to
from shardwell._store.open_store import OpenStore
from shardwell._store.options import Observer

if TYPE_CHECKING:
    from shardwell._codes.shards import Code

__all__ = ["Damage", "Loss", "RecodeReport", "ScrubReport"]


class Damage(Record):
    """`location` is empty if it concerns several devices, and `object` if a whole one."""

    location: str
    object: str
    cause: str
    repaired: bool


class Loss(Record):
    """A file that cannot be restored, or a folder that cannot be listed whole, in `snapshots`."""

    path: str
    is_folder: bool
    snapshots: list[str]


class ScrubReport(Record):
    """`broken` has the ids of the snapshots, puts and volumes that can no longer be read whole,
    `broken_names` what each is, and `losses` the files that the snapshots lack. They are known only
    if `trees_checked`. Of `arenas_lost`, some part is beyond repair, which nothing may need."""

    arenas: int
    checked_bytes: int
    damage: list[Damage]
    arenas_lost: int
    trees_checked: bool
    broken: list[str]
    broken_names: list[str]
    losses: list[Loss]
    records_lost: int
    data_lost: bool


class RecodeReport(Record):
    """The store's codes now, each a spec or "none", and what it took to get there. `shared_bytes`
    is the size of the most shared chunks, before compression."""

    code: str
    strong_code: str
    inner_parity: str
    arenas_recoded: int
    shared_bytes: int
    deleted_bytes: int
    written_bytes: int


def spec_of(code: Code | str | None, what: str) -> bytes | None:
    return None if code is None else to.text(str(code), what)


def new_spec_of(code: Code | str | None) -> bytes | None:
    """That of "default" is empty."""
    spec = spec_of(code, "the code")
    if spec == b"":
        raise InvalidArgument("the code is empty. Give one such as rs:4+2, or default")
    return b"" if spec and spec.lower() == b"default" else spec


def strong_spec_of(code: Code | str | None) -> bytes | None:
    """That of "none" is empty."""
    spec = spec_of(code, "the strong code")
    return b"" if spec and spec.lower() == b"none" else spec


class Healing(OpenStore):
    """The methods of `Store` that keep its protection whole."""

    def scrub(
        self,
        *,
        repair: bool | None = None,
        quick: bool = False,
        missing: bool = False,
        part: tuple[int, int] = (1, 1),
        resume: bool = False,
        one_device_at_a_time: bool = False,
        progress: Observer | None = None,
    ) -> ScrubReport:
        """Read and check everything. `repair` rewrites the damage, most endangered first.

        `quick` reads only signatures, which show that shards are present and were encoded together
        and find no rot. `missing` only fills in absent shards, if asked from
        `one_device_at_a_time`, or with `repair=False` only reports them. `part=(3, 8)` takes the
        third of eight fixed shares of the arenas. `resume` passes over what an interrupted scrub
        found whole.
        """
        if not isinstance(part, tuple | list) or len(part) != 2:
            raise InvalidArgument(f"part must be two numbers, such as (3, 8), not {part!r}")
        fields = native.scrub(
            self._native,
            bool(missing if repair is None else repair),
            bool(quick),
            bool(missing),
            (unsigned(part[0], "part", 63), unsigned(part[1], "part", 63)),
            bool(resume),
            bool(one_device_at_a_time),
            progress,
        )
        fields["damage"] = [Damage(**one) for one in fields["damage"]]
        fields["losses"] = [Loss(**one) for one in fields["losses"]]
        return ScrubReport(**fields)

    def recode(
        self,
        code: Code | str | None = None,
        *,
        strong_code: Code | str | None = None,
        inner_parity: str | None = None,
        shared: float = 0.01,
        allow_weaker: bool = False,
        progress: Observer | None = None,
    ) -> RecodeReport:
        """Change the store's codes and rewrite what does not follow them, while it stays in use.

        What is left out stays as it is, so with no arguments this finishes an interrupted recode.
        `strong_code`, or "none", is for trees and for the most shared chunks, which are at most the
        fraction `shared` of the data. `inner_parity` is such as "62+2", or "none". The code
        "default" follows the number of devices. Without `allow_weaker`, it refuses codes with which
        the store, or its trees, would survive less.
        """
        fields = native.recode(
            self._native,
            new_spec_of(code),
            strong_spec_of(strong_code),
            to.optional_text(inner_parity, "inner_parity"),
            real(shared, "shared", 0, 1),
            bool(allow_weaker),
            progress,
        )
        return RecodeReport(**fields)
