"""Changes of devices that fail, or meet other commands, at each of their writes."""

import contextlib
import errno
import itertools

import pytest

import shardwell as sw
from support.memory_pool import MemoryPool
from support.stores import is_healthy

pytestmark = pytest.mark.plain_only


def replace_dead(pool, store):
    pool[0].offline = True
    store.replace_device("disk://0", "disk://new")


def grow(pool, store):
    store.add_device("disk://new")
    store.rebalance()


# Each change to an rs:2+2 store: its number of devices, the change, and its devices afterwards.
CHANGES = {
    "replace dead": (4, replace_dead, ["new", 1, 2, 3]),
    "replace live": (4, lambda _, store: store.replace_device(0, "disk://new"), ["new", 1, 2, 3]),
    "retire": (5, lambda _, store: store.retire_device(0), [1, 2, 3, 4]),
    "grow": (3, grow, [0, 1, 2, "new"]),
}


def at_every_write(name, interrupt):
    """For each write of a change, calls `interrupt(pool)` just before it and then reruns the
    change."""
    count, change, after = CHANGES[name]
    pool = MemoryPool(count, "rs:2+2")
    pool.fill(2)
    start, kept = pool.save(), pool.expected
    for step in itertools.count():
        pool.load(start)
        pool.expected = dict(kept)
        reached = pool.before_write(step, lambda: interrupt(pool))
        with contextlib.suppress(sw.Error):
            change(pool, pool.open())
        pool.clear_hook()
        pool.assert_readable()
        store = pool.open()
        change(pool, store)
        assert [device.location for device in store.devices()] == [f"disk://{i}" for i in after]
        assert store.status().survives_devices == 2, (step, reached)
        assert is_healthy(store), (step, reached)
        pool.assert_readable(without={0, "new", 1, 2, 3, 4} - set(after[-2:]))
        if not reached:
            assert step > 10
            return


def fail(*arguments, number=errno.EIO):
    raise OSError(number, "it failed")


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    "fault",
    [
        MemoryPool.crash,
        pytest.param(fail, id="EIO", marks=pytest.mark.full),
        pytest.param(lambda _: fail(number=errno.ENOSPC), id="ENOSPC", marks=pytest.mark.full),
    ],
)
def test_a_change_that_fails_at_any_write_is_finished_by_a_second_run(change, fault):
    at_every_write(change, fault)


@pytest.mark.full
@pytest.mark.parametrize("change", CHANGES)
def test_a_backup_and_gc_may_come_at_any_point_of_a_change(change):
    def interleave(pool):
        store = pool.open()
        name = next(iter(pool.expected))
        pool.fill(1, store=store)
        store.release(name)
        del pool.expected[name]
        with contextlib.suppress(sw.Error):  # It refuses while a device is missing.
            store.gc(max_unused=0, grace_seconds=0)

    at_every_write(change, interleave)


@pytest.mark.parametrize("change", ["replace live", "retire"])
def test_a_device_may_leave_at_any_point_of_a_backup(change):
    count, leave, after = CHANGES[change]
    pool = MemoryPool(count, "rs:2+2")
    start = pool.save()
    for step in itertools.count():
        pool.load(start)
        pool.expected = {}
        reached = pool.before_write(step, lambda: leave(pool, pool.open()))
        pool.fill(1, store=pool.open())
        if not reached:
            break
        for pair in itertools.combinations(after, 2):
            pool.assert_readable(without=[0, *pair])
    assert step > 10


def test_two_rebalances_that_disagree_lose_no_shard():
    pool = MemoryPool(["read-cost=1", "read-cost=2"], "rs:1+1")
    pool.fill(1)
    pool.store.set_device(0, "read-cost=3")
    start = pool.save()

    def undo():
        store = pool.open()
        store.set_device(0, "read-cost=1")
        store.rebalance()

    for step in itertools.count():
        pool.load(start)
        reached = pool.before_write(step, undo)
        pool.open().rebalance()
        if not reached:
            break
        assert sorted(pool.placements(0, 1)[0]) == [0, 1], step
    assert step >= 4
