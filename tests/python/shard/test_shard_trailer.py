"""Inner parity and signatures are what docs/formats/shard.md says they are."""

import random

import pytest

import shardwell as sw
from support.shard_reader import read_object, read_records


def folded(blocks):
    total = 0
    for factor, block in enumerate(blocks, 1):
        total ^= int.from_bytes(sw.Field(8).multiply(block, factor), "little")
    return total.to_bytes(len(blocks[0]), "little")


@pytest.mark.parametrize("size", [0, 1, 2 * 5 * 4096 + 10, 600_001])
def test_the_trailer_follows_the_format(size, tmp_path):
    data = random.Random(size).randbytes(size)
    code = sw.Code("rs:2+1")
    shards = code.encode(data, inner_parity="5+2", sign=True)
    assert read_object(shards[:2]) == data
    for shard in shards:
        _, blocks, inner, signature = read_records(shard)
        expected = []
        for start in range(0, len(blocks), 5):
            group = (blocks[start : start + 5] + [b""] * 4)[:5]
            padded = [block.ljust(len(group[0]), b"\0") for block in group]
            expected += sw.Code("rs:5+2").encode_blocks(padded)
        assert inner == expected
        pieces = [folded(blocks[start : start + 64]) for start in range(0, len(blocks), 64)]
        assert signature == code.sign(b"".join(map(code.sign, pieces)))

    (tmp_path / "input").write_bytes(data)
    paths = [tmp_path / str(position) for position in range(3)]
    code.encode_file(tmp_path / "input", paths, inner_parity="5+2", sign=True)
    assert [path.read_bytes() for path in paths] == shards
    assert sw.ShardSet(shards[1:]).rebuild(0) == shards[0]
    assert sw.ShardSet(shards).audit() == (True, {}, False)
