"""Changes of devices that fail, or meet other commands, at each of their writes."""

import contextlib
import errno
import itertools

import pytest

import shardwell as sw
from support.shelf import Shelf, is_whole

pytestmark = pytest.mark.plain_only


def replace_dead(shelf, store):
    shelf[0].gone = True
    store.replace_device("disk://0", "disk://new")


def grow(shelf, store):
    store.add_device("disk://new")
    store.rebalance()


# What to do to rs:2+2 on disks 0 to 3 and 0 to 4, and the disks that are then the store's.
CHANGES = {
    "replace dead": (4, replace_dead, ["new", 1, 2, 3]),
    "replace live": (4, lambda _, store: store.replace_device(0, "disk://new"), ["new", 1, 2, 3]),
    "retire": (5, lambda _, store: store.retire_device(0), [1, 2, 3, 4]),
    "grow": (3, grow, [0, 1, 2, "new"]),
}


def at_every_write(name, interrupt):
    """Make a change with `interrupt(shelf)` before each of its writes in turn, and then again."""
    count, change, after = CHANGES[name]
    shelf = Shelf(count, "rs:2+2")
    shelf.fill(2)
    start, kept = shelf.save(), shelf.kept
    for step in itertools.count():
        shelf.load(start)
        shelf.kept = dict(kept)
        reached = shelf.at_write(step, lambda: interrupt(shelf))
        with contextlib.suppress(sw.Error):
            change(shelf, shelf.open())
        shelf.calm()
        shelf.check()
        store = shelf.open()
        change(shelf, store)
        assert [device.location for device in store.devices()] == [f"disk://{i}" for i in after]
        assert store.status().survives_devices == 2, (step, reached)
        assert is_whole(store), (step, reached)
        shelf.check(without={0, "new", 1, 2, 3, 4} - set(after[-2:]))
        if not reached:
            assert step > 10
            return


def fail(*arguments, number=errno.EIO):
    raise OSError(number, "it failed")


def crash(shelf):
    shelf.hook = fail
    fail()


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    "fault",
    [
        crash,
        pytest.param(fail, id="EIO", marks=pytest.mark.full),
        pytest.param(lambda _: fail(number=errno.ENOSPC), id="ENOSPC", marks=pytest.mark.full),
    ],
)
def test_a_change_that_fails_at_any_write_is_finished_by_a_second_run(change, fault):
    at_every_write(change, fault)


@pytest.mark.full
@pytest.mark.parametrize("change", CHANGES)
def test_a_backup_and_gc_may_come_at_any_point_of_a_change(change):
    def meddle(shelf):
        store = shelf.open()
        name = next(iter(shelf.kept))
        shelf.fill(1, store=store)
        store.release(name)
        del shelf.kept[name]
        with contextlib.suppress(sw.Error):  # It refuses while a device is missing.
            store.gc(max_unused=0, grace_seconds=0)

    at_every_write(change, meddle)


@pytest.mark.parametrize("change", ["replace live", "retire"])
def test_a_device_may_leave_at_any_point_of_a_backup(change):
    count, leave, after = CHANGES[change]
    shelf = Shelf(count, "rs:2+2")
    start = shelf.save()
    for step in itertools.count():
        shelf.load(start)
        shelf.kept = {}
        reached = shelf.at_write(step, lambda: leave(shelf, shelf.open()))
        shelf.fill(1, store=shelf.open())
        if not reached:
            break
        for pair in itertools.combinations(after, 2):
            shelf.check(without=[0, *pair])
    assert step > 10


def test_two_rebalances_that_disagree_lose_no_shard():
    shelf = Shelf(["read-cost=1", "read-cost=2"], "rs:1+1")
    shelf.fill(1)
    shelf.store.set_device(0, "read-cost=3")
    start = shelf.save()

    def undo():
        store = shelf.open()
        store.set_device(0, "read-cost=1")
        store.rebalance()

    for step in itertools.count():
        shelf.load(start)
        reached = shelf.at_write(step, undo)
        shelf.open().rebalance()
        if not reached:
            break
        assert sorted(shelf.holders(0, 1)[0]) == [0, 1], step
    assert step >= 4
