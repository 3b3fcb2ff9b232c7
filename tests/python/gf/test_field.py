"""`Field` on integers, arrays and regions. The C++ tests cover the arithmetic in full."""

import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

import shardwell as sw

POLYNOMIALS = {4: 0x13, 8: 0x11D, 16: 0x1100B, 32: 0x100400007}
BACKENDS = [(width, name) for width in POLYNOMIALS for name in sw.Field.backends(width)]


def product(a, b, polynomial):
    result = 0
    for bit in reversed(range(b.bit_length())):
        result = min(result << 1, result << 1 ^ polynomial) ^ (a if b >> bit & 1 else 0)
    return result


def sample(width, count=40):
    generator = random.Random(width)
    return [1, 2**width - 1, *(generator.randrange(1, 2**width) for _ in range(count - 2))]


@pytest.mark.parametrize(("width", "name"), BACKENDS)
def test_backend_on_integers_arrays_and_regions(width, name):
    field = sw.Field(width, backend=name)
    a, b = sample(width), sample(width)[::-1]
    products = [field.mul(x, y) for x, y in zip(a, b, strict=True)]
    if "composite" not in name:
        assert products == [product(x, y, POLYNOMIALS[width]) for x, y in zip(a, b, strict=True)]
    assert field.mul(np.array(a), np.array(b)).tolist() == products
    assert field.div(products, b).tolist() == a
    assert field.mul(field.inv(a), a).tolist() == [1] * len(a)
    assert field.pow(a, 3).tolist() == [field.mul(x, field.mul(x, x)) for x in a]

    words = np.array(a, f"<u{max(width // 8, 1)}")
    expected = np.array([field.mul(x, b[0]) for x in a], words.dtype)
    assert field.multiply(words, b[0]) == expected.tobytes()
    assert field.mul(words, b[0]).tolist() == expected.tolist()


def test_published_values():
    data = bytes.fromhex("391d9f5aaaab15c363e07c43fb831623")
    assert sw.Field(4).multiply(data, 7).hex() == "9a75ab833334782919c062f9b4d971e9"
    assert sw.Field(8).mul(7, 0xA0) == 0x47
    aes = sw.Field(8, polynomial=0x11B)
    assert (aes.mul(0x57, 0x83), aes.inv(0x53)) == (0xC1, 0xCA)


@pytest.mark.parametrize("name", sw.Field.backends(8))
def test_every_backend_plugs_into_a_code(name):
    spec = "rs:4+3,field=composite" if "composite" in name else "rs:4+3"
    blocks = [random.Random(i).randbytes(100) for i in range(4)]
    field, code = sw.Field(8, name), sw.Code(spec, backend=name)
    parity = [bytes(block) for block in code.encode_blocks(blocks)]
    assert parity == [bytes(block) for block in sw.Code(spec).encode_blocks(blocks)]
    assert list(map(bytes, sw.Code(spec, backend=field).encode_blocks(blocks))) == parity


def test_powers_take_any_integer():
    field = sw.Field(8)
    assert field.pow(2, 8) == 0x1D
    assert field.pow(2, 255 * 10**30 + 8) == 0x1D
    assert field.pow(2, -1) == 0x8E
    assert (field.pow(0, 0), field.pow(0, 255), field.pow(0, 255 * 2**70)) == (1, 0, 0)
    assert field.pow(2, np.array([0, -1, 8, -(2**63)])).tolist() == [
        1,
        0x8E,
        0x1D,
        field.pow(2, 127),
    ]
    huge = np.array([2**64 - 1, 2**64 - 247], np.uint64)
    assert field.pow([[2], [0]], huge).tolist() == [[1, field.pow(2, 9)], [0, 0]]


def test_arrays_broadcast_and_need_not_be_contiguous_or_native():
    field = sw.Field(16)
    column = np.array(sample(16), ">u4")[::4, None]
    row = np.array(sample(16, 6), np.int64)[::-2]
    table = field.mul(column, row)
    assert table.dtype == np.uint16
    assert table.tolist() == [[product(int(x), int(y), 0x1100B) for y in row] for x in column[:, 0]]
    assert field.mul(table.T, 1).tolist() == table.T.tolist()
    assert field.div(table, int(row[0]))[:, 0].tolist() == column[:, 0].tolist()
    assert field.mul(np.empty((0, 3), np.uint8), 5).shape == (0, 3)
    assert field.inv([]).shape == (0,)
    assert type(field.mul(np.uint16(3), np.int8(7))) is int


def test_regions_go_to_out_and_accumulate():
    field, data = sw.Field(8), bytearray([0x0A, 0xA0])
    out = np.zeros(2, np.uint8)
    assert field.multiply(memoryview(data), 7, out=out) is out
    assert out.tolist() == [0x36, 0x47]
    assert field.multiply_add(data, 1, out) is out
    assert out.tolist() == [0x36 ^ 0x0A, 0x47 ^ 0xA0]
    assert field.multiply(data, 7, out=data) == b"\x36\x47"
    assert field.multiply(b"", 7) == b""


def test_planes_change_regions_but_not_arrays():
    field, words = sw.Field(16, layout="planes"), np.array(sample(16, 64), "<u2")
    expected = sw.Field(16).mul(words, 0x1234)
    assert field.mul(words, 0x1234).tolist() == expected.tolist()
    planes, expected_planes = (
        x.view(np.uint8).reshape(64, 2).T.tobytes() for x in (words, expected)
    )
    assert field.multiply(planes, 0x1234) == expected_planes


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: sw.Field(7), "4, 8, 16 or 32"),
        (lambda: sw.Field(-8), "the width"),
        (lambda: sw.Field("8"), "the width"),
        (lambda: sw.Field.backends(64), "4, 8, 16 or 32"),
        (lambda: sw.Field(32, backend="table"), "Choose from shift-add"),
        (lambda: sw.Field(8, backend=3), "must be a name"),
        (lambda: sw.Field(8, polynomial=0x101), "reducible"),
        (lambda: sw.Field(8, polynomial=0), "degree is not 8"),
        (lambda: sw.Field(8, layout="planes"), "16 or 32"),
        (lambda: sw.Field(8).div(1, 0), "division by zero"),
        (lambda: sw.Field(8).inv([1, 0]), "division by zero"),
        (lambda: sw.Field(8).pow(0, -255), "division by zero"),
        (lambda: sw.Field(8).mul(256, 1), "256 is not an element"),
        (lambda: sw.Field(32).mul(2**32, 1), "4294967296 is not an element"),
        (lambda: sw.Field(8).mul(1, 10**5000), "not an element"),
        (lambda: sw.Field(8).mul(-1, 1), "-1 is not an element"),
        (lambda: sw.Field(8).mul(np.array([-1], np.int8), 1), "-1 is not an element"),
        (lambda: sw.Field(4).mul(np.array([16], np.uint8), 1), "16 is not an element"),
        (lambda: sw.Field(8).mul(np.array([1]), 256), "256 is not an element"),
        (lambda: sw.Field(8).mul(1.0, 1), "must be integers"),
        (lambda: sw.Field(8).mul(b"ab", 1), "Field.multiply"),
        (lambda: sw.Field(8).mul([1, 2], [1, 2, 3]), "broadcast"),
        (lambda: sw.Field(8).mul(np.ma.array([1], mask=[True]), 1), "masked"),
        (lambda: sw.Field(16).multiply(b"abc", 2), "whole words"),
        (lambda: sw.Field(8).multiply(b"abc", 256), "not an element"),
        (lambda: sw.Field(8).multiply(b"abc", 2.0), "integer"),
        (lambda: sw.Field(8).multiply("abc", 2), "buffer"),
        (lambda: sw.Field(8).multiply(b"abc", 2, out=b"abc"), "writable"),
        (lambda: sw.Field(8).multiply(b"abc", 2, out=bytearray(2)), "one length"),
        (lambda: sw.irreducible_polynomials(33), "1 to 32"),
        (lambda: sw.is_irreducible(2**64), "the polynomial"),
    ],
)
def test_bad_arguments_are_named(action, words):
    with pytest.raises(sw.InvalidArgument, match=words):
        action()


def test_polynomial_tools():
    assert list(sw.irreducible_polynomials(4)) == [0x13, 0x19, 0x1F]
    assert list(sw.irreducible_polynomials(4, primitive=True)) == [0x13, 0x19]
    assert (sw.is_irreducible(0x11B), sw.is_primitive(0x11B)) == (True, False)
    assert not sw.is_irreducible(0x11C)


def test_a_field_is_a_value():
    field = sw.Field(16, "composite-simd", polynomial=0x11B, layout="planes")
    assert pickle.loads(pickle.dumps(field)) == field
    assert eval(repr(field), {"Field": sw.Field}) == field
    assert len({field, sw.Field(16), sw.Field(16)}) == 2
    assert (field.width, field.order, field.polynomial) == (16, 65536, 0x11B)


def test_works_without_numpy():
    script = """
import sys
sys.modules["numpy"] = None
import shardwell as sw
field = sw.Field(8)
print(field.mul(7, 10), field.pow(2, 8), field.multiply(b"\\x0a", 7).hex())
try:
    field.mul([1], 2)
except sw.InvalidArgument as error:
    print(error)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.startswith("54 29 36\n")
    assert "install NumPy" in output


@pytest.mark.parametrize(
    "exponents",
    [[2**63, 1], [2**63, -1], [10**30, 0, -(10**30)], [np.uint64(7), -(2**63)], [[2**64], [255]]],
)
def test_a_list_of_exponents_may_hold_any_integers(exponents):
    # x is a generator, so 2 to the n is n doublings, and that repeats after 255.
    doublings = [1]
    for _ in range(254):
        doublings.append(doublings[-1] * 2 ^ (0x11D if doublings[-1] & 0x80 else 0))
    given = np.array(exponents, object)
    powers = sw.Field(8).pow(2, exponents)
    assert powers.shape == given.shape
    assert list(powers.flat) == [doublings[int(exponent) % 255] for exponent in given.flat]


def test_integers_of_mixed_types_are_judged_by_their_values():
    field = sw.Field(8)
    assert field.pow(0, [255 * 2**64, 0]).tolist() == [0, 1]
    assert field.mul([np.uint64(7), np.int8(1)], np.array([10, 9], object)).tolist() == [0x36, 9]
    with pytest.raises(sw.InvalidArgument, match="division by zero"):
        field.pow(0, [2**63, -255 * 2**64])
    with pytest.raises(sw.InvalidArgument, match="is not an element"):
        field.mul(1, [2**63, 1])
    with pytest.raises(sw.InvalidArgument, match="must be integers, not float"):
        field.pow(2, [2**63, 1.0])
