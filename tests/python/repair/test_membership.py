"""Adding, replacing, retiring and rebalancing devices."""

import collections
import errno
import itertools
import os
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.files import contents, describe, flip_bit
from support.memory_pool import MemoryPool
from support.stores import DEVICES, is_healthy, offline, reopened, restored, shards

plain_only = pytest.mark.plain_only


def test_a_dead_disk_is_replaced_and_its_shards_rebuilt(saved):
    had = {path.name: path.read_bytes() for path in shards("disk2")}
    shutil.rmtree("disk2")
    assert run_json("device", "replace", "store", "disk2", "new")["shards"] == len(had)
    assert {path.name: path.read_bytes() for path in shards("new")} == had
    assert "2       ok" in run("device", "list", "store").stdout
    assert run_json("device", "replace", "store", "disk2", "new")["shards"] == 0
    assert is_healthy(reopened())
    with offline("disk0", "disk5"):
        assert restored(reopened()) == saved


def test_the_new_disk_may_be_mounted_where_the_old_was(store, saved):
    shutil.rmtree("disk0")
    os.mkdir("disk0")
    assert "4 and 5 are on one disk" in run("device", "replace", "store", "0", "disk0").stdout
    assert is_healthy(reopened())
    assert store.add_device("disk6") == 6


def test_a_failing_disk_is_copied_and_what_is_bad_on_it_is_rebuilt(store, saved):
    had = {path.name: path.read_bytes() for path in shards("disk1")}
    flip_bit(max(shards("disk1"), key=lambda path: path.stat().st_size))
    store.scrub()
    assert store.replace_device(Path("disk1"), "new").shards == len(had)
    assert {path.name: path.read_bytes() for path in shards("new")} == had
    assert is_healthy(store)
    copied = store.replace_device("new", "newer")
    assert copied.read_bytes < 1.1 * copied.written_bytes


def test_two_dead_disks_are_replaced_one_after_the_other(store, saved):
    had = [[path.name for path in shards(device)] for device in ("disk0", "disk4")]
    shutil.rmtree("disk0")
    shutil.rmtree("disk4")
    assert "disk0" in run("device", "replace", "store", "4", "b", status=3).stderr
    store.replace_device(0, "a")
    assert [[path.name for path in shards(device)] for device in "ab"] == had
    assert is_healthy(store)


def test_what_cannot_be_a_new_device_is_refused_and_left_alone(store, saved):
    sw.Store.create("second", ["foreign"])
    shutil.copytree("disk3", "clone")
    shutil.rmtree("disk2")
    shutil.rmtree("disk4")
    before = contents(".")
    for old, new, cause in [
        (2, "source", "is not empty"),
        (2, "foreign", "existing store"),
        (2, "disk1", "this is device 1"),
        (1, "disk1", "this is device 1"),
        (2, "clone", "a copy of device 3"),
        (2, "disk1/inner", "inside the other"),
        (2, "disk4", "place of device 4"),
        (2, "tiny,capacity=1000", "no room"),
        (9, "new", "no device 9"),
        ("elsewhere", "new", "no device elsewhere"),
    ]:
        with pytest.raises(sw.Error, match=cause):
            store.replace_device(old, new)
    with pytest.raises(sw.InvalidArgument, match="device replace STORE 2 "):
        store.add_device("disk2")
    assert store.replace_device(2, "new", dry_run=True).shards == len(shards("disk0"))
    assert contents(".") == before
    assert not Path("new").exists()


def test_a_disk_that_may_hold_needed_shards_is_not_given_up_unasked(store, saved):
    with offline("disk0", "disk1", "disk2"):
        assert "--force" in run("device", "replace", "store", "1", "new", status=1).stderr
    assert "still leaving" in reopened().warnings()[0]
    store.replace_device(1, "new")
    assert is_healthy(store)
    with offline("disk0", "new", "disk2"):
        assert store.replace_device(2, "newer", force=True).arenas_lost == 2
        assert [device.number for device in store.devices()] == list(range(6))


def test_a_lone_device_can_be_replaced_and_joined_by_others():
    store = sw.Store.create("store", ["first"])
    name = store.put(b"data")
    store.flush()
    with pytest.raises(sw.Error, match="no other is left"):
        store.retire_device(0, force=True)
    store.replace_device(0, "second")
    shutil.rmtree("first")
    assert len(list(Path("second").glob("catalog/*.copy"))) > 3
    for number in range(4):
        store.add_device(f"more{number}")
    store.rebalance()
    assert not list(Path("second").glob("catalog/*.copy"))
    with offline("second"):
        assert reopened().get(name) == b"data"


def test_the_commands_add_describe_rebalance_and_retire(saved):
    assert run_json("device", "add", "store", "extra,capacity=1GB,site=shed")["number"] == 6
    listed = run("device", "set", "store", "extra", "afr=1.5%", "capacity=").stdout
    assert "1.5%  shed" in listed and "CAPACITY" not in listed
    assert "not one of" in run("device", "set", "store", "6", "colour=red", status=2).stderr
    assert "any 2 of its 6 devices" in run("device", "retire", "store", "disk3").stdout
    assert run_json("device", "rebalance", "store")["arenas_lost"] == 0
    shutil.rmtree("disk3")
    with offline("disk0", "disk1"):
        run("restore", "store", "latest", "out")
    assert describe("out") == saved


@pytest.mark.own_encryption
def test_an_encrypted_store_replaces_and_rebalances_without_its_password():
    store = sw.Store.create("store", DEVICES, password="secret", key_cost=1)
    name = store.put(b"data")
    store.flush()
    shutil.rmtree("disk0")
    locked = sw.Store.open("store", allow_locked=True)
    assert locked.replace_device(0, "new").shards == 1
    assert locked.rebalance().shards == 0
    with offline("disk1", "disk2"):
        assert sw.Store.open("store", password="secret").get(name) == b"data"


@plain_only
def test_a_dropped_device_that_comes_back_does_no_harm():
    pool = MemoryPool()
    pool.fill(2)
    stale = pool.attach("stale", *range(6))
    pool[0].offline = True
    pool.store.replace_device(0, "disk://new")
    pool[0].offline = False
    before = dict(pool[0].objects)

    assert stale.warnings() == [] and stale.devices()[0].detail == "it was not attached"
    pool.fill(2, store=stale)
    with pytest.raises(sw.Error, match="needs every device"):
        stale.gc()
    with pytest.raises(sw.Error, match="no longer a device of this store"):
        stale.add_device("disk://0")
    stale.scrub(repair=True)
    assert pool[0].objects == before

    pool.attach("stale", "new").scrub(repair=True)
    pool.assert_readable(without=[0, 1, 2], path="stale")
    assert "disk://0" not in Path("stale/store.txt").read_text()


@plain_only
@pytest.mark.parametrize("number", [errno.EROFS, errno.ENOSPC])
def test_a_disk_that_takes_no_writes_is_still_read_while_it_is_replaced(number):
    pool = MemoryPool()
    pool.fill(2)
    pool[1].offline = pool[2].offline = True

    def refuse(disk, action, name):
        if disk is pool[0] and action in ("put", "remove"):
            raise OSError(number, "refused")

    pool.hook = refuse
    assert pool.store.replace_device(0, "disk://new").arenas_lost == 0
    pool.assert_readable(without=[0])


@plain_only
def test_a_shard_that_cannot_be_made_good_is_kept_as_it_is():
    pool = MemoryPool(2, "rs:1+1")
    pool.fill(1)
    for disk in (pool[0], pool[1]):
        ((name, data),) = disk.shards.items()
        disk.objects[name] = data[:2000] + b"rot" + data[2003:]
    assert pool.store.replace_device(1, "disk://new").arenas_lost == 1
    assert pool["new"].shards == pool[1].shards
    assert len(pool.store.devices()) == 2


@plain_only
def test_changes_wait_for_the_leader_until_it_is_replaced():
    pool = MemoryPool()
    pool[0].offline = True
    for change in (
        lambda: pool.store.set_device(1, "site=a"),
        lambda: pool.store.add_device("x"),
    ):
        with pytest.raises(sw.Error, match="decides the order"):
            change()
    assert not Path("x").exists()
    pool.store.replace_device(0, "disk://new")
    pool.store.set_device(1, "site=a")
    assert pool.open().devices()[1].site == "a"


@plain_only
@pytest.mark.parametrize("takes_over", [False, True])
def test_of_two_changes_at_once_neither_is_lost(takes_over):
    pool = MemoryPool(3, "rs:2+1")
    start = pool.save()

    def other():
        pool[0].offline = takes_over
        store = pool.open()
        store.replace_device(0, "disk://new") if takes_over else store.add_device("disk://new")
        pool[0].offline = False

    for step in itertools.count():
        pool.load(start)
        reached = pool.before_write(step, other)
        pool.open().set_device(1, "site=mine")
        if not reached:
            break
        devices = pool.open().devices()
        assert devices[1].site == "mine", step
        assert "disk://new" in [device.location for device in devices], step
    assert step > 4


@plain_only
def test_a_rebuild_reads_less_with_codes_that_repair_locally():
    def blocks_read_for_each_rebuilt(spec):
        shutil.rmtree("store", ignore_errors=True)
        pool = MemoryPool(sw.Code(spec).n, spec)
        pool.fill(1, 600_000)
        arena = max(pool[0].shards, key=lambda name: len(pool[0].shards[name])).split(".")[0]
        holder = next(disk for disk in pool.disks.values() if f"{arena}.0" in disk.objects)
        holder.offline = True
        pool.read_bytes()
        report = pool.store.replace_device(holder.location, "disk://new")
        counted = sum(pool.read_bytes().values())
        assert report.read_bytes == pytest.approx(counted, rel=0.05)
        assert pool["new"].shards == holder.shards
        return counted / holder.used_bytes

    assert blocks_read_for_each_rebuilt("rs:6+3") == pytest.approx(6, rel=0.1)
    assert blocks_read_for_each_rebuilt("lrc:6+3,groups=2") == pytest.approx(3, rel=0.1)
    assert blocks_read_for_each_rebuilt("chain:6,d=3") == pytest.approx(2, rel=0.1)


@plain_only
def test_on_request_a_rebuild_is_done_with_each_device_before_the_next():
    pool = MemoryPool()
    pool.fill(1, 3_000_000)
    pool[0].offline = True
    big = max(pool[1].shards, key=lambda name: len(pool[1].shards[name]))[:-2]
    visits = []
    pool.hook = lambda disk, action, name: name.startswith(big) and visits.append(disk.location)
    pool.store.replace_device(0, "disk://new", one_device_at_a_time=True)
    # A read of one label comes before these visits.
    *_, a, b, c, d, last = turns = [location for location, _ in itertools.groupby(visits)]
    assert len({a, b, c, d}) == 4 and last == "disk://new" and len(turns) <= 7


@plain_only
def test_a_replacement_shows_progress_and_goes_on_where_it_stopped():
    pool = MemoryPool()
    pool.fill(10)
    pool[3].offline = True

    def stop(disk, action, name):
        if action == "put" and len(disk.shards) == 6:
            raise OSError(errno.ENOSPC, "full")

    pool.hook = lambda disk, *rest: disk is pool["new"] and stop(disk, *rest)
    with pytest.raises(sw.Error, match="No space"):
        pool.store.replace_device(3, "disk://new")
    pool.clear_hook()
    told = []
    report = pool.open().replace_device(3, "disk://new", progress=lambda *both: told.append(both))
    assert report.shards == 4
    assert told[-1] == (report.written_bytes, report.written_bytes)


@plain_only
def test_retiring_doubles_up_but_not_so_far_that_no_loss_is_survived():
    pool = MemoryPool()
    pool.fill(6)
    pool[5].offline = True
    for number in (5, 0, 2):
        pool.store.retire_device(number)
    assert pool.store.retire_device(0).shards == 0
    assert all(sorted(where) == [1, 1, 3, 3, 4, 4] for where in pool.placements(1, 3, 4))
    pool.assert_readable(without=[0, 2, 3])
    with pytest.raises(sw.Error, match="loss of no device instead of 1"):
        pool.store.retire_device(1)
    assert pool.store.add_device("disk://new") == 6


@plain_only
def test_a_retirement_needs_room_and_can_be_called_off():
    pool = MemoryPool(["capacity=16kB"] * 3, "rs:1+1")
    pool.fill(4)
    with pytest.raises(sw.Error, match="no room"):
        pool.store.retire_device(0)
    pool.store.add_device("disk://3")

    pool.inject_error("put", "arenas/", OSError(errno.EIO, "it failed"))
    with pytest.raises(sw.Error):
        pool.store.retire_device(0)
    assert pool.store.devices()[0].leaving
    assert pool.store.add_device("disk://0") == 0
    assert not pool.store.devices()[0].leaving


@plain_only
def test_force_gives_up_nothing_for_mere_lack_of_room():
    pool = MemoryPool(["capacity=1MB"] * 2, "rs:4+2")
    pool.fill(3)
    held = pool[1].used_bytes
    pool.store.set_device(1, f"capacity={held}")
    with pytest.raises(sw.Error, match="no room"):
        pool.store.retire_device(0, force=True)
    assert not pool.store.devices()[0].leaving
    pool.store.set_device(1, f"capacity={2 * held}")  # Less its reserve, that is two shards short.
    assert pool.store.retire_device(0, force=True).shards == 7
    pool.assert_readable()


@plain_only
def test_a_rebalance_gives_new_devices_their_share_and_moves_no_more():
    pool = MemoryPool(["capacity=1MB"] * 3, "rs:2+1")
    pool.fill(24)
    pool.store.add_device("disk://3,capacity=1MB")
    pool.store.add_device("disk://4,capacity=2MB")
    planned = pool.store.rebalance(dry_run=True)
    assert not pool[3].shards
    assert pool.store.rebalance().shards == planned.shards == pytest.approx(36, abs=2)
    holders = pool.placements(*range(5))
    assert all(len(set(where)) == 3 for where in holders)
    counts = collections.Counter(itertools.chain(*holders))
    assert [counts[i] for i in range(5)] == pytest.approx([12, 12, 12, 12, 24], abs=1)
    assert pool.store.rebalance().shards == 0
    assert is_healthy(pool.store)


@plain_only
def test_a_rebalance_follows_sites_and_read_costs():
    pool = MemoryPool(4, "rs:1+1")
    pool.fill(16)
    for number, said in enumerate(["site=a,read-cost=1", "site=a,read-cost=1", "site=b", "site=b"]):
        pool.store.set_device(number, said)
    pool.store.rebalance()
    assert all(data in (0, 1) and parity in (2, 3) for data, parity in pool.placements(*range(4)))
    assert pool.store.status().survives_sites == 1
