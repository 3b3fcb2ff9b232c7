"""Tests Shamir secret sharing, against its documented format and against libgfshare."""

import itertools
import random
import subprocess

import pytest

import shardwell as sw

SECRET = random.Random(1).randbytes(5003)


def test_any_threshold_of_shares_combine_and_fewer_do_not():
    shares = sw.split(SECRET, threshold=3, count=5)
    for chosen in itertools.permutations(shares, 3):
        assert sw.combine(chosen) == SECRET
    with pytest.raises(sw.Unrecoverable, match="needs 3"):
        sw.combine([shares[0], shares[1], shares[1], None, shares[2][:-1]])


def _tag(key, data):
    """Computes the authentication tag of docs/formats/share.md, term by term."""

    def times(a, b):
        product = 0
        for bit in range(63, -1, -1):
            product = product << 1 ^ (product >> 63) * (2**64 + 0x1B) ^ (b >> bit & 1) * a
        return product

    words = [int.from_bytes(data[at : at + 8], "little") for at in range(0, len(data), 8)]
    words += [0] * (1 - len(words) % 2)
    total, power = 0, 1
    for coefficient in [*reversed(words), 0, 1]:
        power = times(power, key)
        total ^= times(coefficient, power)
    return total.to_bytes(8, "little")


@pytest.mark.parametrize("size", [0, 5, 16, 24])
def test_shares_follow_the_documented_format(size):
    shares = sw.split(SECRET[:size], 2, 3)
    for x, share in enumerate(shares, 1):
        assert share[:15] == b"SWSS" + bytes([1, 2, x]) + shares[0][7:15]
        assert share[-8:] == _tag(0x9E3779B97F4A7C15 ^ len(share), share[:-8])
    shared = sw.combine_raw({share[6]: share[15:-8] for share in shares[1:]})
    secret, key, tag = shared[:size], shared[size:-8], shared[-8:]
    assert (secret, tag) == (SECRET[:size], _tag(int.from_bytes(key, "little"), secret))


@pytest.mark.parametrize(
    "call",
    [
        lambda: sw.split("text", 2, 3),
        lambda: sw.split(b"x", 3, 2),
        lambda: sw.split(b"x", -2, 3),
        lambda: sw.split_raw(b"x", 2, 256),
        lambda: sw.combine(sw.split(b"x", 2, 2)[0]),
        lambda: sw.combine(sw.split_raw(b"x", 2, 2)),
        lambda: sw.combine_raw([b"x", b"y"]),
        lambda: sw.combine_raw({1: b"x", 256: b"y"}),
    ],
)
def test_bad_arguments_are_value_errors(call):
    with pytest.raises(sw.InvalidArgument):
        call()


@pytest.mark.full
def test_gfcombine_takes_our_shares(tmp_path):
    shares = sw.split_raw(SECRET, 3, 200)
    paths = [tmp_path / f"secret.{x:03}" for x in (200, 1, 42)]
    for path in paths:
        path.write_bytes(shares[int(path.suffix[1:])])
    subprocess.run(["gfcombine", "-o", tmp_path / "out", *paths], check=True)
    assert (tmp_path / "out").read_bytes() == SECRET


@pytest.mark.full
def test_we_take_the_shares_of_gfsplit(tmp_path):
    (tmp_path / "secret").write_bytes(SECRET)
    subprocess.run(["gfsplit", "-m", "6", "-n", "4", tmp_path / "secret"], check=True)
    shares = {int(path.suffix[1:]): path.read_bytes() for path in tmp_path.glob("secret.*")}
    assert len(shares) == 6
    for chosen in itertools.combinations(shares, 4):
        assert sw.combine_raw({x: shares[x] for x in chosen}) == SECRET
