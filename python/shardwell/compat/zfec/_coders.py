"""zfec's coders of whole blocks.

zfec's tests match parts of some error messages, so those parts are worded as zfec words them.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

import shardwell
from shardwell import Code, InvalidArgument
from shardwell.compat.zfec._plans import Planner, cached_planner

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_MOST_BLOCKS = 256


class Error(shardwell.Error):
    """An argument breaks one of zfec's rules."""

    __module__ = "shardwell.compat.zfec"


def _violation(rule: str) -> Error:
    return Error(f"Precondition violation: {rule}")


@functools.lru_cache(32)
def _engine(k: int, m: int) -> tuple[Code, Planner]:
    """Programs make a coder for each file, so coders of one shape share their code and plans."""
    code = Code(f"rs:{k}+{m - k},matrix=zfec")
    return code, cached_planner(code)


def _sequence(values: Any, position: str) -> Sequence[Any]:
    if type(values) is list or type(values) is tuple:
        return values
    try:
        items = iter(values)
    except TypeError:
        raise TypeError(
            f"{position} argument was not a sequence, but {type(values).__name__}"
        ) from None
    return list(items)


def _check_blocks(blocks: Sequence[Any]) -> None:
    """Raises unless the blocks are contiguous buffers of one length."""
    lengths = set()
    for block in blocks:
        if type(block) is bytes:
            lengths.add(len(block))
            continue
        view = memoryview(block)
        if not view.c_contiguous:
            raise BufferError("a block must be contiguous in memory")
        lengths.add(view.nbytes)
    if len(lengths) > 1:
        raise _violation(f"the blocks must have one length, but have {sorted(lengths)} bytes")


class _Coder:
    """The shape of a code, and the checks that encoding and decoding share."""

    def __init__(self, k: SupportsIndex, m: SupportsIndex) -> None:
        k, m = operator.index(k), operator.index(m)
        for position, value in (("first", k), ("second", m)):
            if value < 1:
                raise _violation(
                    f"{position} argument is required to be greater than or equal to 1, not {value}"
                )
        if m > _MOST_BLOCKS:
            raise _violation(
                f"second argument is required to be less than or equal to {_MOST_BLOCKS}, not {m}"
            )
        if k > m:
            raise _violation(
                "first argument is required to be less than or equal to the second argument,"
                f" but k is {k} and m is {m}"
            )
        self._k, self._m = k, m
        self._data_numbers = frozenset(range(k))
        if m > k:  # A `Code` has at least one parity block. Without parity, nothing is computed.
            self._code, self._planned = _engine(k, m)

    @property
    def k(self) -> int:
        """The number of data blocks, which is also how many blocks decoding takes."""
        return self._k

    @property
    def m(self) -> int:
        """The number of all blocks, data and parity."""
        return self._m

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._k, self._m)

    def _check_count(self, values: Sequence[Any], what: str) -> None:
        if len(values) != self._k:
            raise _violation(f"give exactly {self._k} {what}, not {len(values)}")

    def _check_numbers(self, numbers: Sequence[Any]) -> None:
        for number in numbers:
            if not isinstance(number, int):
                kind = type(number).__name__
                raise _violation(f"second argument is required to contain int, not {kind}")
            if not 0 <= number < self._m:
                raise _violation(f"there is no block {number}: the blocks are 0 to {self._m - 1}")

    def _rebuild(self, blocks: dict[int, Any], wanted: tuple[int, ...]) -> None:
        """Adds the blocks in `wanted` to `blocks`, which holds k others by their numbers."""
        plan, reads = self._planned(tuple(map(int, wanted)), frozenset(blocks))
        try:
            rebuilt = plan.execute([blocks[number] for number in reads])
        except (InvalidArgument, TypeError):
            _check_blocks(list(blocks.values()))
            raise
        blocks.update(zip(wanted, rebuilt, strict=True))


class Encoder(_Coder):
    """Turns k blocks into m, of which any k give the data back. Threads may share it."""

    __module__ = "shardwell.compat.zfec"

    def encode(
        self,
        inblocks: Iterable[ReadableBuffer],
        desired_blocks_nums: Iterable[int] | None = None,
    ) -> list[Any]:
        """Returns the blocks with the desired numbers, in that order, or by default all m.

        `inblocks` is k buffers of one length. Blocks 0 to k-1 are those very objects, and the
        others are new `bytes`. Only the desired ones are computed.
        """
        data = _sequence(inblocks, "First")
        self._check_count(data, "blocks")
        if desired_blocks_nums is None:
            return [*data, *self._parity(data)]
        numbers = _sequence(desired_blocks_nums, "Second")
        self._check_numbers(numbers)
        blocks = dict(enumerate(data))
        if wanted := set(numbers) - self._data_numbers:
            self._rebuild(blocks, tuple(wanted))
        else:
            _check_blocks(data)
        return [blocks[number] for number in numbers]

    def _parity(self, data: Sequence[Any]) -> list[bytes]:
        if self._k == self._m:
            _check_blocks(data)
            return []
        try:
            return self._code.encode_blocks(data)
        except (InvalidArgument, TypeError):
            _check_blocks(data)  # It raises zfec's error for the same fault.
            raise


class Decoder(_Coder):
    """Recovers the k data blocks from any k of the m blocks. Threads may share it."""

    __module__ = "shardwell.compat.zfec"

    def decode(self, blocks: Iterable[ReadableBuffer], blocknums: Iterable[int]) -> list[Any]:
        """Returns the data blocks in order, from k different blocks and the number of each.

        Data blocks that were given are returned as they are, and the others are new `bytes`.
        """
        given, numbers = _sequence(blocks, "First"), _sequence(blocknums, "Second")
        self._check_count(given, "blocks")
        self._check_count(numbers, "block numbers")
        self._check_numbers(numbers)
        stripe = dict(zip(numbers, given, strict=True))
        if len(stripe) < self._k:
            raise _violation(f"the block numbers must all differ, but are {list(numbers)}")
        if lost := self._data_numbers.difference(stripe):
            self._rebuild(stripe, tuple(lost))
        else:
            _check_blocks(given)
        return [stripe[number] for number in range(self._k)]
