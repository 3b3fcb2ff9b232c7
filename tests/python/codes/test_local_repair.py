"""A shard is rebuilt from the shards that `reads_to_rebuild` names, in every family of codes."""

import random

import pytest

import shardwell as sw
from support.erasures import without

DATA = random.Random(1).randbytes(70_001)
SPECS = [
    "lrc:12+4,groups=2",
    "lrc:6+4,groups=3",
    "rs:4+2",
    "rs:5+3,w=16",
    "raid6:4",
    "mirror:3",
    "hd:15,d=3",
    "chain:8,d=3",
    "stepped:8,d=4",
    "xor:9,parity=31/227/365",
    "matrix:4,rows=1.2.0.0/0.0.3.4/5.6.7.9",
]


class CountingSource(sw.ShardSource):
    def __init__(self, shard):
        self.shard, self.read_bytes = shard, 0

    def size_bytes(self):
        return len(self.shard)

    def read(self, offset, size_bytes):
        self.read_bytes += size_bytes
        return self.shard[offset : offset + size_bytes]


def test_a_local_group_rebuilds_its_member():
    shards = sw.Code("lrc:12+4,groups=2").encode(DATA)
    group = [0, 1, 2, 4, 5, 12]
    assert sw.ShardSet(without(shards, [3])).reads_to_rebuild([3]) == group
    assert sw.ShardSet([shards[position] for position in group]).rebuild(3) == shards[3]


@pytest.mark.parametrize("object_id", [None, "ab" * 16])
@pytest.mark.parametrize("spec", SPECS)
def test_the_named_shards_suffice_and_no_more_are_read(spec, object_id):
    shards = sw.Code(spec).encode(DATA, object_id=object_id)
    for lost, shard in enumerate(shards):
        sources = without([CountingSource(one) for one in shards], [lost])
        found = sw.ShardSet.from_sources(sources)
        named = found.reads_to_rebuild([lost])
        assert sw.ShardSet([shards[position] for position in named]).rebuild(lost) == shard
        assert found.rebuild(lost) == shard
        read = [at for at, one in enumerate(sources) if one and one.read_bytes > len(shard) / 2]
        assert read == named


def test_several_files_are_rebuilt_from_their_own_groups(tmp_path):
    shards = sw.Code("lrc:12+5,groups=3").encode(DATA, sign=True, inner_parity="4+1")
    named = sw.ShardSet(without(shards, [0, 13])).reads_to_rebuild([0, 13])
    assert named == [1, 2, 3, 4, 5, 6, 7, 12]
    paths = {position: tmp_path / str(position) for position in (0, 13)}
    sw.ShardSet([shards[position] for position in named]).rebuild_files(paths)
    assert [path.read_bytes() for path in paths.values()] == [shards[0], shards[13]]


def test_damage_in_the_group_is_read_around_or_else_reported():
    shards = sw.Code("lrc:12+4,groups=2").encode(DATA)
    rotten = bytearray(shards[0])
    rotten[500] ^= 1
    assert sw.ShardSet([rotten, *without(shards, [3])[1:]]).rebuild(3) == shards[3]
    with pytest.raises(sw.Unrecoverable, match="fails its checksum"):
        sw.ShardSet([rotten, *(shards[position] for position in (1, 2, 4, 5, 12))]).rebuild(3)
