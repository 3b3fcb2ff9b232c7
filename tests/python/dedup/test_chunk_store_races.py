"""A ChunkStore whose backing is shared with other writers and collectors."""

import contextlib
import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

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
from support.files import MIB, noise
from support.forgery import with_checksum
from support.mappings import Watched, everything_in, name_of

pytestmark = pytest.mark.plain_only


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
