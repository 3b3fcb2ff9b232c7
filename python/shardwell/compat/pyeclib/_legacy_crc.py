"""The checksum that early releases of liberasurecode wrote in place of CRC-32.

It differs from CRC-32 in keeping its state in a signed integer, so that each shift copies the top
bit. No library computes it, and a loop in Python takes a tenth of a second for a megabyte. But the
step from one byte to the next is still linear over GF(2). So a message has the same checksum as its
remainder by the step's characteristic polynomial, and a `Code` of XORs computes that remainder.
"""

import functools

from shardwell import Code

_CRC32_POLYNOMIAL = 0xEDB88320
_ALL_ONES = 0xFFFFFFFF
_STEP_POLYNOMIAL = 0x1815808CF
_DEGREE = 32
# These bytes take the state from zero to all ones, where the checksum starts. Starting from zero
# lets `_fold` put zeros in front of a message.
_PREFIX = bytes.fromhex("d9706a0f")
_PARTS = 128
_LONGEST_LOOP_BYTES = 512


@functools.cache
def _table() -> list[int]:
    entries = list(range(256))
    for _ in range(8):
        entries = [entry >> 1 ^ (_CRC32_POLYNOMIAL if entry & 1 else 0) for entry in entries]
    return entries


@functools.cache
def _remainder_code() -> Code:
    """Takes the coefficients of a polynomial to those of its remainder, the highest first."""
    powers = [1]
    while len(powers) < _PARTS:
        power = powers[-1] << 1
        powers.append(power ^ _STEP_POLYNOMIAL if power >> _DEGREE else power)
    return Code.from_matrix(
        [power >> bit & 1 for power in reversed(powers)] for bit in reversed(range(_DEGREE))
    )


def _fold(message: bytes) -> bytes:
    """Returns a message of at most half the length that leads to the same state.

    Over GF(2), p(x^w) is a multiple of p(x) if w is a power of two. So parts of w bytes can stand
    for the coefficients.
    """
    width = 1 << ((len(message) - 1) // _PARTS).bit_length()
    view = memoryview(message.rjust(_PARTS * width, b"\0"))
    parts = [view[start : start + width] for start in range(0, len(view), width)]
    return b"".join(_remainder_code().encode_blocks(parts))


def legacy_crc(data: bytes | memoryview) -> int:
    """The checksum of `data`, as an unsigned number."""
    message = _PREFIX + data
    while len(message) > _LONGEST_LOOP_BYTES:
        message = _fold(message)
    table, state = _table(), 0
    for byte in message:
        state = table[(state ^ byte) & 0xFF] ^ state >> 8 ^ (0xFF000000 if state >> 31 else 0)
    return state ^ _ALL_ONES
