"""The types of liberasurecode, and the code of each one that is built on ISA-L."""

import dataclasses
import enum
import functools

from shardwell import Code, Field
from shardwell._core import fragments
from shardwell.compat.pyeclib._errors import ECBackendInitializationError, ECInvalidParameter

_MOST_FRAGMENTS = 256


class PyECLib_EC_Types(enum.Enum):
    """The types of code. A fragment's header holds the value."""

    jerasure_rs_vand = 1
    jerasure_rs_cauchy = 2
    flat_xor_hd = 3
    isa_l_rs_vand = 4
    shss = 5
    liberasurecode_rs_vand = 6
    isa_l_rs_cauchy = 7
    libphazr = 8
    isa_l_rs_vand_inv = 9
    isa_l_rs_lrc = 10


# The types that are provided, with the version that each writes in a header.
BACKEND_VERSIONS = {
    "isa_l_rs_vand": 0x020D00,
    "isa_l_rs_cauchy": 0x020E01,
    "isa_l_rs_vand_inv": 0x010000,
    "isa_l_rs_lrc": 0x010000,
}


@dataclasses.dataclass(frozen=True, eq=False)
class Backend:
    """One type of code in one shape. `native` writes and reads its fragments."""

    k: int
    n: int
    version: int
    code: Code
    native: fragments.Backend


def _interpolation_rows(k: int, count: int) -> list[list[int]]:
    """Rows that take a polynomial's values at 2^1 to 2^k to those at the next `count` powers."""
    field = Field(8)
    points = [field.pow(2, exponent) for exponent in range(1, k + count + 1)]
    known = points[:k]

    def product_of_distances(point: int) -> int:
        return functools.reduce(field.mul, (point ^ other for other in known if other != point), 1)

    weights = [product_of_distances(point) for point in known]

    def lagrange_row(point: int) -> list[int]:
        if point in known:  # 2^256 is 2^1 again.
            return [int(point == other) for other in known]
        product = product_of_distances(point)
        return [
            field.div(product, field.mul(point ^ other, weight))
            for other, weight in zip(known, weights, strict=True)
        ]

    return [lagrange_row(point) for point in points[k:]]


def _lrc_rows(k: int, m: int, groups: int) -> list[list[int]]:
    """The global parities, and then one more row of theirs, split among the local groups."""
    if not 1 <= groups <= min(m, k // 2):
        raise ECBackendInitializationError(
            f"isa_l_rs_lrc needs a local_parity of at least 1 and at most m and k/2, not {groups}"
        )
    *rows, shared = _interpolation_rows(k, m - groups + 1)
    end = 0
    for group in range(groups):
        start, end = end, end + k // groups + (group < k % groups)
        rows.append([0] * start + shared[start:end] + [0] * (k - end))
    return rows


@functools.lru_cache(32)
def backend_for(name: str, k: int, m: int, local_parity: int) -> Backend:
    """`name` is a key of `BACKEND_VERSIONS`. Drivers of one shape share their code and plans."""
    if k + m > _MOST_FRAGMENTS:
        raise ECInvalidParameter(f"k + m may be at most {_MOST_FRAGMENTS}, and is {k + m}")
    if name == "isa_l_rs_vand":
        code = Code(f"rs:{k}+{m},matrix=isal,allow=non-mds")
    elif name == "isa_l_rs_cauchy":
        code = Code(f"rs:{k}+{m},matrix=isal-cauchy")
    elif name == "isa_l_rs_vand_inv":
        code = Code.from_matrix(_interpolation_rows(k, m))
    else:
        code = Code.from_matrix(_lrc_rows(k, m, local_parity))
    version = BACKEND_VERSIONS[name]
    native = fragments.Backend(code._native, PyECLib_EC_Types[name].value, version)
    return Backend(k, k + m, version, code, native)
