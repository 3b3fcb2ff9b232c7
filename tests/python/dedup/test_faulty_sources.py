"""Tests a ChunkStore whose source or mapping misbehaves."""

import _thread
import errno
import io
import signal

import pytest

import shardwell as sw
from shardwell._dedup.mapping_backing import MappingBacking
from support.files import noise
from support.forgery import node, with_checksum
from support.mappings import Watched, largest
from support.private_reader import length_prefixed

pytestmark = pytest.mark.plain_only

DATA = noise(100_000)


def filled():
    items = {}
    with sw.ChunkStore(items) as content:
        return items, content.put(DATA)


def test_a_view_that_was_released_is_refused():
    view = memoryview(b"data")
    view.release()
    content = sw.ChunkStore({})
    with pytest.raises(sw.InvalidArgument, match="buffer"):
        content.put(view)
    assert content.names() == []


def test_a_stream_that_is_not_ready_and_cannot_be_waited_for_has_not_ended():
    class NeverReady(io.RawIOBase):
        def read(self, size):
            return None

    content = sw.ChunkStore({})
    with pytest.raises(sw.IoError, match="it must be blocking"):
        content.put(NeverReady())
    assert content.names() == []


def test_ctrl_c_stops_a_source_that_runs_no_python_code():
    content = sw.ChunkStore({})
    # Unlike os.kill, interrupt_main only marks the signal as pending.
    pieces = map({None: b"piece"}.get, map(_thread.interrupt_main, [signal.SIGINT] * 2))
    with pytest.raises(KeyboardInterrupt):
        content.put(pieces)
    assert content.names() == []


def test_ctrl_c_in_a_read_does_not_mark_the_data_as_damaged():
    items, name = filled()
    arena, interrupts = largest(items), [KeyboardInterrupt]

    def interrupt_once(verb, key):
        if key == arena and interrupts:
            raise interrupts.pop()

    content = sw.ChunkStore(Watched(items, interrupt_once))
    with pytest.raises(KeyboardInterrupt):
        content.get(name)
    assert content.get(name) == DATA


def test_a_range_past_the_end_of_a_value_is_an_error():
    with pytest.raises(OSError) as caught:
        MappingBacking({"a": b"12"}).get("a", 1, 2)
    assert caught.value.errno == errno.ENODATA


def test_gc_frees_nothing_if_a_record_has_a_root_that_is_no_put():
    items, _ = filled()
    (key,) = (key for key in items if key.startswith("puts/"))
    items[key] = with_checksum(items[key][:21] + bytes(16) + length_prefixed(node(b"S")))
    before = dict(items)
    with pytest.raises(sw.Error, match=key):
        sw.ChunkStore(items).gc(grace_seconds=0)
    assert items == before
