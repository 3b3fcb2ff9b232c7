"""Small backings of a ChunkStore with known content, and checks of what is left in them."""

import functools

import shardwell as sw
from support.files import noise
from support.mappings import everything_in, name_of, size_of

KEPT, DEAD, GONE = noise(40_000, 1), noise(40_000, 2), noise(9000, 3)
NEW = DEAD[:30_000] + noise(9000, 4)  # It reuses chunks that are garbage.
BY_NAME = {name_of(data): data for data in (KEPT, DEAD, GONE, NEW)}


@functools.cache
def _prepared():
    items = {}
    with sw.ChunkStore(items, chunk_bytes=4096) as content:
        content.put(KEPT)
        for data in (DEAD, GONE):
            content.release(content.put(data))
    return items


def prepared():
    """A backing that keeps KEPT, and has arenas that are half dead and wholly dead."""
    return dict(_prepared())


def assert_reads_right(items, *required):
    found = everything_in(items)
    assert found == {name: BY_NAME[name] for name in {*found, *map(name_of, required)}}


def assert_gc_cleans_up(items):
    items = dict(items)
    with sw.ChunkStore(items) as content:
        content.gc(max_unused=0, grace_seconds=0)
        found = everything_in(items)
        assert found.keys() == set(content.names())
    assert size_of(items) < sum(map(len, found.values())) + 4000
    assert not [key for key in items if key.startswith(("claims/", "retirements/"))]


def put_new(content):
    content.put(NEW)
    content.flush()


def two_copies():
    """Two backings that each keep KEPT, as two writers at once would leave it in one."""
    copies = [{}, {}]
    for items in copies:
        with sw.ChunkStore(items) as content:
            content.put(KEPT)
    return copies
