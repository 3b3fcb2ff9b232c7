"""A ChunkStore whose backing fails or is damaged."""

import hashlib
import itertools

import pytest

import shardwell as sw
from support.backings import (
    KEPT,
    NEW,
    assert_gc_cleans_up,
    assert_reads_right,
    prepared,
    put_new,
    two_copies,
)
from support.files import flipped
from support.forgery import with_checksum
from support.mappings import Watched, everything_in, largest, name_of

pytestmark = pytest.mark.plain_only


def key_in(items, folder):
    return largest({key: value for key, value in items.items() if key.startswith(folder)})


OPERATIONS = {
    "put": put_new,
    "release": lambda content: content.release(name_of(KEPT)),
    "gc": lambda content: content.gc(),
    "get": lambda content: content.get(name_of(KEPT)),
}


@pytest.mark.parametrize("operation", ["put", "release", "gc"])
def test_a_crash_at_any_step_loses_nothing(operation):
    items, states = prepared(), []
    mapping = Watched(items, after=lambda verb, key: states.append(dict(items)))
    OPERATIONS[operation](sw.ChunkStore(mapping))
    distinct = [state for state, _ in itertools.groupby(states)]
    assert len(distinct) > 1
    for state in distinct:
        assert_reads_right(state, *[KEPT][: operation != "release"])
        assert_gc_cleans_up(state)
        put_new(sw.ChunkStore(state))
        sw.ChunkStore(state).gc()
        assert_reads_right(state, NEW)


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_failure_at_any_step_is_reported_and_the_handle_recovers(operation, when):
    def fail_once(verb, key):
        if next(steps) == failing:
            raise RuntimeError("the backing is down")

    for failing in itertools.count():
        items, steps = prepared(), itertools.count()
        mapping = Watched(items)
        content = sw.ChunkStore(mapping)
        setattr(mapping, when, fail_once)
        try:
            OPERATIONS[operation](content)
        except sw.IoError as error:
            assert "the backing is down" in str(error)
            assert_reads_right(items, *[KEPT][: operation != "release"])
            if name_of(KEPT) in content:
                OPERATIONS[operation](content)
        setattr(mapping, when, None)
        expected = {"put": [KEPT, NEW], "release": []}.get(operation, [KEPT])
        assert everything_in(items) == {name_of(data): data for data in expected}
        if next(steps) <= failing:
            break
    assert failing > 1


def test_flush_fails_until_the_lost_puts_are_made_again():
    mapping = Watched({})
    content = sw.ChunkStore(mapping)
    content.put(KEPT)
    mapping.before = lambda verb, key: 1 / (verb != "set")
    with pytest.raises(sw.IoError, match="division by zero"):
        content.flush()
    mapping.before = None
    with pytest.raises(sw.Error, match=f"not saved.*{name_of(KEPT)}"):
        content.flush()
    content.put([KEPT])
    content.close()
    assert_reads_right(mapping, KEPT)


DAMAGE = {
    "a chunk": lambda arena: flipped(arena, 100),
    "the summary": lambda arena: arena[:-4] + b"\xff" * 4,
    "truncated": lambda arena: arena[:1000],
    "deleted": None,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_arena_gives_an_error_stops_gc_and_is_healed_by_a_put(damage):
    items = prepared()
    key = largest(items)
    arena = items.pop(key)
    if DAMAGE[damage]:
        items[key] = DAMAGE[damage](arena)
    before = dict(items)
    content = sw.ChunkStore(items)
    with pytest.raises(sw.Unrecoverable, match=f"{name_of(KEPT)} cannot be read"):
        content.get(name_of(KEPT))
    with pytest.raises(sw.Unrecoverable, match="gc deleted nothing"):
        content.gc()
    assert {key: items[key] for key in items if not key.startswith("damaged/")} == before
    first = content.chunks(name_of(KEPT))[0].id
    assert content.missing([first]) == [first]

    content.put(KEPT)
    content.close()

    sw.ChunkStore(items).gc(max_unused=0)
    assert key not in items
    assert_reads_right(items, KEPT)


def test_damage_that_one_handle_met_is_healed_by_a_put_through_another():
    items = prepared()
    key = largest(items)
    items[key] = flipped(items[key], 100)
    with pytest.raises(sw.Unrecoverable, match=f"Damage was found in {key}"):
        sw.ChunkStore(items).get(name_of(KEPT))
    with sw.ChunkStore(items) as content:
        content.put(KEPT)
    assert_reads_right(items, KEPT)
    sw.ChunkStore(items).gc(max_unused=0)
    assert not [key for key in items if key.startswith("damaged/")]


def test_a_store_does_not_start_among_objects_that_it_would_hide_or_delete(store):
    items = {"chunks/" + hashlib.md5(b"blob").hexdigest(): b"blob"}
    with pytest.raises(sw.InvalidArgument, match="chunks/ has objects"):
        sw.ChunkStore(items)
    assert len(items) == 1
    with pytest.raises(sw.InvalidArgument, match="folder of a Store"):
        sw.ChunkStore("store")


@pytest.mark.parametrize("damaged", [0, 1])
def test_gc_keeps_the_good_one_of_two_copies(damaged):
    copies = two_copies()
    key = largest(copies[damaged])
    items = copies[0] | copies[1] | {key: flipped(copies[damaged][key], 100)}
    sw.ChunkStore(items).gc()
    assert_reads_right(items, KEPT)


def test_a_damaged_record_stops_gc_and_is_not_taken_for_absence():
    items = prepared()
    put_new(sw.ChunkStore(items))
    key = key_in(items, "puts/")
    items[key] = flipped(items[key], 30)
    before = dict(items)
    content = sw.ChunkStore(items)
    assert content.get(name_of(NEW)) == NEW
    for use in (content.gc, content.names, lambda: content.get(name_of(KEPT))):
        with pytest.raises(sw.Unrecoverable, match=f"{key} is damaged"):
            use()
    assert items == before
    del items[key]
    assert content.names() == [name_of(NEW)]


def test_damaged_settings_and_retirements_name_the_way_out():
    for key in ("shardwell-chunk-store", "retirements/" + "0" * 32):
        items = prepared() | {key: b"damaged"}
        with pytest.raises(sw.FormatError, match=f"{key} is damaged.*delete it"):
            sw.ChunkStore(items).put(NEW)
        del items[key]
        assert_reads_right(items, KEPT)


@pytest.mark.parametrize("folder", ["shardwell-chunk-store", "puts/"])
def test_a_newer_format_is_refused_by_name(folder):
    items = prepared()
    key = key_in(items, folder)
    items[key] = with_checksum(items[key][:4] + b"\x09" + items[key][5:-16])
    with pytest.raises(sw.FormatError, match="version 9"):
        sw.ChunkStore(items)


def test_foreign_objects_are_left_alone():
    keys = ["notes", "chunks/readme", "puts/é", "chunks/a/" + "0" * 32, "arenas/" + "0" * 32, 7]
    foreign = dict.fromkeys(keys, "not even bytes")
    items = prepared() | foreign
    assert_reads_right(items, KEPT)
    with sw.ChunkStore(items) as content:
        content.release(name_of(KEPT))
        content.gc(grace_seconds=0)
    del items["shardwell-chunk-store"]
    assert items == foreign
