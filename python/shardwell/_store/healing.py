"""Checking and repairing a store, and changing its codes or its format."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shardwell._arguments import ProgressCallback, as_optional_bytes, real, unsigned
from shardwell._core import healing as native
from shardwell._dedup.format import encode_format
from shardwell._errors import InvalidArgument
from shardwell._store.open_store import OpenStore
from shardwell._store.options import encode_new_code, encode_strong_code

if TYPE_CHECKING:
    from shardwell._codes.shards import Code
    from shardwell._store.results.healing import RecodeReport, ScrubReport, UpgradeReport


class Healing(OpenStore):
    """The methods of `Store` that check and restore its redundancy."""

    def scrub(
        self,
        *,
        repair: bool | None = None,
        quick: bool = False,
        missing: bool = False,
        part: tuple[int, int] = (1, 1),
        resume: bool = False,
        one_device_at_a_time: bool = False,
        progress: ProgressCallback | None = None,
    ) -> ScrubReport:
        """Read and verify the stored data, and report the damage.

        - `repair`: rewrite what is damaged, starting with the data most at risk.
        - `quick`: read only signatures. They show that the shards are present and were encoded
          together, but do not reveal bit rot.
        - `missing`: look only for absent shards, and rebuild them unless `repair=False`.
        - `one_device_at_a_time`: with `missing`, read from one device after another.
        - `part`: `(3, 8)` checks the third of eight fixed shares of the arenas.
        - `resume`: skip what an interrupted scrub has already found intact.
        """
        if not isinstance(part, tuple | list) or len(part) != 2:
            raise InvalidArgument(f"part must be two numbers, such as (3, 8), not {part!r}")
        return native.scrub(
            self._native,
            bool(missing if repair is None else repair),
            bool(quick),
            bool(missing),
            (unsigned(part[0], "part", 63), unsigned(part[1], "part", 63)),
            bool(resume),
            bool(one_device_at_a_time),
            progress,
        )

    def recode(
        self,
        code: Code | str | None = None,
        *,
        strong_code: Code | str | None = None,
        inner_parity: str | None = None,
        shared: float = 0.01,
        allow_weaker: bool = False,
        dry_run: bool = False,
        progress: ProgressCallback | None = None,
    ) -> RecodeReport:
        """Change the store's codes and rewrite the data to match, while the store stays in use.

        A setting that is left out does not change, so a call with no arguments finishes an
        interrupted recode.

        - `code`: a spec, or "default" for a code that follows the number of devices.
        - `strong_code`: the code for trees and for the most shared chunks, or "none".
        - `shared`: the largest fraction of the data that counts as the most shared chunks.
        - `inner_parity`: parity inside each shard, such as "62+2", or "none".
        - `allow_weaker`: accept codes with which the data or the trees survive fewer failures.
        - `dry_run`: check the codes and estimate the work, but change nothing.
        """
        return native.recode(
            self._native,
            encode_new_code(code),
            encode_strong_code(strong_code),
            as_optional_bytes(inner_parity, "inner_parity"),
            real(shared, "shared", 0, 1),
            bool(allow_weaker),
            bool(dry_run),
            progress,
        )

    def upgrade(
        self,
        *,
        chunker: str | None = None,
        compression: int | None = None,
        deltas: bool | None = None,
        progress: ProgressCallback | None = None,
    ) -> UpgradeReport:
        """Bring the store to format 2, and rewrite its old data with deltas, while it stays in use.

        Earlier releases cannot open it afterwards. It needs every device, and another call finishes
        one that was interrupted. The settings are the fields of `ChunkFormat`, and apply to new
        data. One that is left out does not change or, in a store of format 1, gets the default.
        """
        return native.upgrade(self._native, encode_format(chunker, compression, deltas), progress)
