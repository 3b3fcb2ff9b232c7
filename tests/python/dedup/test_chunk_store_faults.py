"""A ChunkStore whose backing fails, is damaged, or is shared with other writers and collectors."""

import contextlib
import functools
import hashlib
import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import shardwell as sw
from support.files import MIB, flipped, noise
from support.forgery import with_checksum
from support.mappings import Watched, everything_in, largest, name_of, size_of

pytestmark = pytest.mark.plain_only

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


def key_in(items, folder):
    return largest({key: value for key, value in items.items() if key.startswith(folder)})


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


def test_gc_reports_no_damage_if_another_frees_what_it_was_about_to_move():
    for step in itertools.count():
        items = prepared()
        calls = itertools.count()

        def interrupt(verb, key, items=items, calls=calls, step=step):
            if verb == "get" and key.startswith("chunks/") and next(calls) == step:
                with sw.ChunkStore(items) as other:
                    other.release(name_of(KEPT))
                    other.gc(max_unused=0)

        sw.ChunkStore(Watched(items, interrupt), threads=1).gc(max_unused=0)
        if next(calls) <= step:
            break
        assert everything_in(items) == {}
    assert step > 3


def test_a_store_does_not_start_among_objects_that_it_would_hide_or_delete(store):
    items = {"chunks/" + hashlib.md5(b"blob").hexdigest(): b"blob"}
    with pytest.raises(sw.InvalidArgument, match="chunks/ has objects"):
        sw.ChunkStore(items)
    assert len(items) == 1
    with pytest.raises(sw.InvalidArgument, match="folder of a Store"):
        sw.ChunkStore("store")


def two_copies():
    """Two backings that each keep KEPT, as two writers at once would leave it in one."""
    copies = [{}, {}]
    for items in copies:
        with sw.ChunkStore(items) as content:
            content.put(KEPT)
    return copies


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


@pytest.mark.parametrize("grace_seconds", [3600, 0])
def test_gc_spares_a_running_put_or_else_makes_it_fail(grace_seconds):
    items, reports = {}, []

    def source():
        yield noise(19 * MIB)
        reports.append(sw.ChunkStore(items).gc(grace_seconds=grace_seconds))
        yield b"end"

    content = sw.ChunkStore(items, deltas=False)
    if grace_seconds:
        assert content.get(content.put(source())) == noise(19 * MIB) + b"end"
        assert reports[0].arenas_spared == 1
    else:
        with pytest.raises(sw.Conflict, match="put it again"):
            content.put(source())
        assert content.names() == []


def test_gc_spares_what_a_writer_claims_after_the_victims_were_picked():
    items, picked, checked = prepared(), threading.Event(), threading.Event()

    def before_retiring(verb, key):
        if verb == "set" and key.startswith("retirements/"):
            picked.set()
            assert checked.wait(60)

    def before_the_record(verb, key):
        if verb == "set" and key.startswith("puts/"):
            checked.set()
            gc.result()

    with ThreadPoolExecutor(1) as pool:
        gc = pool.submit(sw.ChunkStore(Watched(items, before_retiring)).gc)
        assert picked.wait(60)
        put_new(sw.ChunkStore(Watched(items, before_the_record)))
    assert_reads_right(items, KEPT, NEW)


def test_gc_relies_on_no_copy_that_another_collector_has_retired():
    items, others = two_copies()
    items |= others
    arenas = [key.removeprefix("chunks/") for key in items if key.startswith("chunks/")]
    retired = []

    def retire_the_rest(verb, key):
        if verb == "set" and key.startswith("retirements/"):
            retired.extend(one for one in arenas if bytes.fromhex(one) not in items[key])
            body = b"SWCN\1\0" + bytes([len(retired)]) + bytes.fromhex("".join(retired))
            items["retirements/" + "0" * 32] = with_checksum(body)

    sw.ChunkStore(Watched(items, after=retire_the_rest)).gc()
    assert retired
    for arena in retired:
        del items[f"chunks/{arena}"]
    assert_reads_right(items, KEPT)


class Scheduler:
    """Runs functions on threads, one at a time, and picks the next at each call of the backing."""

    def __init__(self, seed):
        self.choose = random.Random(seed)
        self.odds = self.choose.choice([0.03, 0.1, 0.3])
        self.turns = {}

    def switch(self, me):
        if self.choose.random() < self.odds:
            self.choose.choice(list(self.turns.values())).release()
            self.turns[me].acquire()

    def run(self, actors):
        def act(me):
            self.turns[me].acquire()
            try:
                return actors[me](lambda *_: self.switch(me))
            finally:
                del self.turns[me]
                if self.turns:
                    self.choose.choice(list(self.turns.values())).release()

        self.turns = {me: threading.Semaphore(0) for me in range(len(actors))}
        self.choose.choice(list(self.turns.values())).release()
        with ThreadPoolExecutor(len(actors)) as pool:
            return list(pool.map(act, range(len(actors))))


def race(seed):
    """Runs a writer, a reader and two collectors. Returns whether the put succeeded."""
    items, grace_seconds = prepared(), 3600 * (seed % 2)

    def write(switch):
        with contextlib.suppress(sw.Conflict):
            put_new(sw.ChunkStore(Watched(items, switch)))
            return True
        return False

    def read(switch):
        assert sw.ChunkStore(Watched(items, switch)).get(name_of(KEPT)) == KEPT

    def collect(switch):
        try:
            sw.ChunkStore(Watched(items, switch)).gc(max_unused=0, grace_seconds=grace_seconds)
        except sw.Unrecoverable as error:
            # Without grace it may see a record that its writer is about to take back.
            if grace_seconds:
                raise error from None

    is_put = Scheduler(seed).run([write, read, collect, collect])[0]
    assert everything_in(items) == {name_of(data): data for data in [KEPT, NEW][: 1 + is_put]}
    assert_gc_cleans_up(items)
    return is_put


@pytest.mark.parametrize("seeds", [40, pytest.param(3000, marks=pytest.mark.full)])
def test_writers_and_collectors_in_random_orders_lose_nothing(seeds):
    assert set(map(race, range(seeds))) == {False, True}


@pytest.mark.parametrize("grace_seconds", [3600, 0])
@pytest.mark.parametrize("paused", ["put", "gc"])
def test_a_put_and_a_gc_are_safe_wherever_one_pauses_for_the_other(paused, grace_seconds):
    def put(mapping):
        with contextlib.suppress(sw.Conflict):
            put_new(sw.ChunkStore(mapping))
            expected.append(NEW)

    def gc(mapping):
        sw.ChunkStore(mapping).gc(max_unused=0, grace_seconds=grace_seconds)

    first, second = (put, gc) if paused == "put" else (gc, put)
    for pause in itertools.count():
        items, steps, expected = prepared(), itertools.count(), [KEPT]
        first(Watched(items, lambda *_: next(steps) == pause and second(items)))  # noqa: B023
        assert everything_in(items) == {name_of(data): data for data in expected}
        if next(steps) <= pause:
            break
    assert pause > 10
