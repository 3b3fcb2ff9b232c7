"""Tests encoding and decoding where a stream, a source or the system falls short."""

import errno
import io

import pytest

import shardwell as sw
from support.failing_calls import while_failing
from support.files import OverlongReader, noise

CODE = sw.Code("rs:4+2")
DATA = noise(50_000)


class Source(sw.ShardSource):
    def __init__(self, shard):
        self.shard = shard

    def size_bytes(self):
        return len(self.shard)

    def read(self, offset, size_bytes):
        return self.shard[offset : offset + size_bytes]


def test_sources_are_read_in_turn_if_no_thread_can_start():
    def decode():
        return sw.ShardSet.from_sources([Source(shard) for shard in CODE.encode(DATA)]).decode()

    # Without clone3, the C library falls back on clone.
    def without_threads():
        return while_failing("clone", errno.EAGAIN, decode)

    assert while_failing("clone3", errno.ENOSYS, without_threads) == DATA


def test_a_source_that_raises_on_the_callers_thread_is_read_around():
    sources = [Source(shard) for shard in CODE.encode(DATA)]
    sources[0].concurrent, sources[0].read = False, lambda *_: 1 / 0
    found = sw.ShardSet.from_sources(sources)
    assert found.decode() == DATA
    assert "ZeroDivisionError" in found.rejected[0]


def test_a_stream_that_gives_more_than_was_asked_for_is_refused():
    sinks = [io.BytesIO() for _ in range(CODE.n)]
    with pytest.raises(sw.InvalidArgument, match="gave too many bytes"):
        CODE.encode_stream(OverlongReader(), sinks, size_bytes=100, object_id="ab" * 16)
