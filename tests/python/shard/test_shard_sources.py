"""Tests shards that live in the caller's own buffers and ShardSource objects."""

import random

import pytest

import shardwell as sw

DATA = random.Random(1).randbytes(100_000)
ID = "ab" * 16


class CountingSource(sw.ShardSource):
    def __init__(self, shard, read_cost=1, failure=None):
        self.shard, self.read_cost, self.failure, self.reads = shard, read_cost, failure, 0

    def size_bytes(self):
        return len(self.shard)

    def read(self, offset, size_bytes):
        self.reads += 1
        if self.failure:
            raise self.failure
        return self.shard[offset : offset + size_bytes]


def sources(spec):
    return [CountingSource(shard) for shard in sw.Code(spec).encode(DATA, object_id=ID)]


def were_read(given):
    return [position for position, source in enumerate(given) if source and source.reads]


def test_sources_in_order_are_read_only_where_the_range_is():
    given = sources("rs:4+2")
    found = sw.ShardSet.from_sources(given, object_id=ID, in_order=True)
    assert found.decode(offset=60_000, size_bytes=100) == DATA[60_000:60_100]
    assert were_read(given) == [0, 2]  # A label, and the third quarter.


def test_a_costly_source_is_read_around():
    given = sources("rs:4+2")
    given[1].read_cost = 10
    assert sw.ShardSet.from_sources(given, object_id=ID, in_order=True).decode() == DATA
    assert 1 not in were_read(given)


def test_a_source_that_fails_or_gives_too_little_is_damage():
    given = sources("rs:4+2")[::-1]
    given[5].failure = TimeoutError("no answer")
    given[4].read = lambda offset, size_bytes: b"x"
    found = sw.ShardSet.from_sources(given)
    assert found.decode() == DATA and found.check().recoverable
    assert "TimeoutError: no answer" in found.rejected[5]
    assert "wrong number of bytes" in found.rejected[4]


def test_ctrl_c_in_a_source_is_not_taken_for_damage():
    given = sources("rs:4+2")
    found = sw.ShardSet.from_sources(given)
    given[0].failure = KeyboardInterrupt()
    for operation in (found.decode, found.check):
        with pytest.raises(KeyboardInterrupt):
            operation()


def test_wrong_sources_are_refused():
    with pytest.raises(sw.InvalidArgument, match="ShardSource or None, not bytes"):
        sw.ShardSet.from_sources([b"shard"])
    with pytest.raises(sw.InvalidArgument, match="need an object_id"):
        sw.ShardSet.from_sources(sources("rs:4+2"), in_order=True)


def test_a_local_repair_needs_only_its_group():
    given = [None, *sources("lrc:6+4,groups=2")[1:]]
    assert sw.ShardSet.from_sources(given).reads_to_rebuild([0]) == [1, 2, 6]


def test_shards_can_be_made_in_the_callers_buffers():
    code, options = sw.Code("rs:4+2"), {"inner_parity": "5+2", "sign": True, "block_bytes": 512}
    out = [bytearray(code.shard_bytes(len(DATA), **options)) for _ in range(6)]
    code.encode_into(DATA, out, **options)
    assert out == code.encode(DATA, **options)
    info = sw.inspect_shard(out[0]).object
    assert (info.inner_parity, info.signature_bytes, info.named_by_content) == ("5+2", 8, True)
    with pytest.raises(sw.InvalidArgument, match="overlaps"):
        code.encode_into(DATA, [out[0]] * 6, **options)
    with pytest.raises(sw.InvalidArgument, match="need 6 buffers"):
        code.encode_into(DATA, out)


def test_the_first_data_shard_holds_the_start_of_each_segment():
    shards = sw.Code("rs:4+2").encode(DATA, block_bytes=1024, segment_bytes=8192)
    assert sw.inspect_shard(shards[0]).object.segment_stripes == 2
    assert DATA[8192:9216] in shards[0] and DATA[2048:3072] not in shards[0]


def test_two_copies_that_differ_are_disputed():
    code = sw.Code("mirror:2")
    ours, theirs = (code.encode(data, object_id=ID) for data in (b"one", b"two"))
    check = sw.ShardSet([ours[0], theirs[1]]).check()
    assert check.disputed and not check.recoverable
