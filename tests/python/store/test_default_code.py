"""Tests that the default code changes with the number of devices, and that old data is recoded."""

import contextlib
import errno
import hashlib
import itertools
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.files import contents, describe, noise, write_tree
from support.in_process import invoke_json
from support.memory_pool import MemoryPool
from support.stores import is_healthy, offline, reopened, restored, shards

plain_only = pytest.mark.plain_only


def codes_on(*devices):
    return {sw.inspect_shard(path).object.code for path in shards(*devices)}


def backed_up(devices, code=None, **options):
    store = sw.Store.create("store", devices, code, **options)
    store.backup(write_tree("source", {"a": noise(60_000), "in/b": b"text"}))
    return store


def test_after_a_second_disk_is_added_and_rebalanced_either_may_die():
    backed_up(["a"])
    invoke_json("device add store b")
    invoke_json("device rebalance store")
    for disk in "ab":
        with offline(disk):
            assert restored(reopened()) == describe("source")


def test_until_the_rebalance_the_first_disk_still_has_everything():
    store = backed_up(["a"])
    store.add_device("b")
    store.backup(write_tree("new", {"c": noise(50_000, 1)}))
    store.scrub(repair=True)
    with offline("b"):
        assert restored(reopened(), "source") == describe("source")
    for disk in "ab":
        with offline(disk):
            assert restored(reopened(), "new") == describe("new")


@plain_only
def test_a_default_code_follows_the_devices_up_and_down():
    codes = ["rs:8+2", "rs:1+1", "rs:2+1", "rs:2+2", "rs:3+2", "rs:4+2"]
    survived = [0, 1, 1, 2, 2, 2]
    pool = MemoryPool(1, None)
    pool.fill(2)

    def check(count):
        assert pool.store.status().code == codes[count - 1]
        for dead in itertools.combinations(range(count), survived[count - 1]):
            pool.assert_readable(without=dead)

    for count in range(2, 7):
        pool.store.add_device(f"disk://{count - 1}")
        assert pool.store.rebalance().arenas_recoded > 0
        check(count)
    for count in range(5, 0, -1):
        if survived[count - 1] < survived[count]:
            with pytest.raises(sw.Error, match="--allow-weaker"):
                pool.store.retire_device(count)
        pool.store.retire_device(count, allow_weaker=survived[count - 1] < survived[count])
        check(count)
    assert is_healthy(pool.store)


@plain_only
def test_retiring_a_dead_device_wins_back_what_it_took():
    pool = MemoryPool(3, None)
    pool.fill(2)
    pool[0].offline = True
    pool.store.retire_device(0)
    for dead in (1, 2):
        pool.assert_readable(without=[dead])


@plain_only
def test_calling_off_a_retirement_brings_the_code_back():
    for take_back in (
        lambda store: store.add_device("disk://2"),
        lambda store: store.replace_device(2, "disk://new"),
    ):
        shutil.rmtree("store", ignore_errors=True)
        pool = MemoryPool(3, None)
        pool.fill(1)

        pool.inject_error("put", "arenas/", OSError(errno.ENOSPC, "full"))
        with pytest.raises(sw.Error):
            pool.store.retire_device(2)
        pool.clear_hook()
        assert pool.store.status().code == "rs:1+1"
        take_back(pool.store)
        assert pool.store.status().code == "rs:2+1"
        pool.assert_readable(without=[0])


@plain_only
def test_a_chosen_code_stays_until_the_default_is_asked_for():
    pool = MemoryPool(3, "rs:2+1")
    pool.fill(1)
    pool.store.add_device("disk://3")
    pool.store.rebalance()
    assert pool.store.status().code == "rs:2+1"
    assert pool.store.recode("default").code == "rs:2+2"
    pool.store.add_device("disk://4")
    assert pool.store.status().code == "rs:3+2"
    pool.store.recode("rs:3+2")
    pool.store.add_device("disk://5")
    assert pool.store.status().code == "rs:3+2"


@plain_only
def test_a_default_that_would_not_survive_a_site_is_passed_over():
    pool = MemoryPool(["site=a", "site=a", "site=b", "site=b"], None)
    pool.fill(4)
    pool.store.add_device("disk://4,site=a")
    pool.store.rebalance()
    pool.fill(4)
    pool.assert_readable(without=[0, 1, 4])
    pool.assert_readable(without=[2, 3])


@plain_only
def test_a_full_store_gets_room_from_a_new_device_and_not_a_code_that_cannot_fit():
    pool = MemoryPool(["capacity=60kB"] * 3, None)
    with pytest.raises(sw.IoError, match="is full"):
        pool.fill(100)
    store = pool.open()
    store.add_device("disk://3,capacity=60kB")
    store.rebalance()
    pool.fill(3, store=store)
    pool.assert_readable(without=[0])


@plain_only
def test_a_second_disk_too_small_for_the_data_is_refused():
    pool = MemoryPool(1, None)
    pool.fill(10)
    with pytest.raises(sw.Error, match="room to recode"):
        pool.store.add_device("disk://1,capacity=20kB")
    assert not pool[1].objects


def test_the_latest_commits_of_a_volume_follow_too():
    store = sw.Store.create("store", ["a"])
    store.volume("work").write("file", noise(200_000))
    for change, disks in [
        (lambda: (store.add_device("b"), store.rebalance()), "ab"),
        (lambda: (store.add_device("c"), store.volume("work").write("more", noise(90_000))), ""),
        (lambda: store.retire_device("a"), "bc"),
    ]:
        change()
        for disk in disks:
            with offline(disk):
                volume = reopened().volume("work")
                assert volume.read("file") == noise(200_000)
                assert disks == "ab" or volume.read("more") == noise(90_000)


def test_the_most_shared_chunks_keep_the_strong_code():
    store = sw.Store.create("store", list("abc"))
    files = {f"copy{number}": noise(20_000, 1) for number in range(3)}
    store.backup(write_tree("source", {**files, "single": noise(100_000, 2)}))
    store.recode(strong_code="mirror:4", shared=0.5)
    store.add_device("d")
    store.rebalance()
    assert codes_on(*"abcd") == {"rs:2+2", "mirror:4"}
    with offline(*"abc"):
        assert [loss.path for loss in reopened().scrub().losses] == ["single"]


@pytest.mark.own_encryption
def test_without_the_password_a_rebalance_spreads_nothing_that_needs_recoding(monkeypatch):
    backed_up(["a"], password="secret", key_cost=1).add_device("b")
    assert invoke_json("device rebalance store", status=3)["arenas_to_recode"] == 2
    assert not shards("b")
    monkeypatch.setenv("SHARDWELL_PASSWORD", "secret")
    assert invoke_json("device rebalance store")["arenas_recoded"] == 2
    with offline("a"):
        assert restored(reopened()) == describe("source")


def test_a_dry_run_counts_what_it_would_recode():
    store = backed_up(list("abc"))
    before = contents(*"abc")
    assert store.retire_device("c", dry_run=True).arenas_to_recode == 2
    assert contents(*"abc") == before
    store.add_device("d")
    before = contents(*"abcd")
    assert store.rebalance(dry_run=True).arenas_to_recode == 2
    assert contents(*"abcd") == before


def forget_the_origin_of_the_code(*devices):
    """Keeps only the latest configuration, without the last byte, which marks a default code."""
    for device in devices:
        records = Path(device, "catalog").iterdir()
        configs = {path: path.read_bytes() for path in records if path.read_bytes()[:4] == b"SWCF"}
        for path in configs:
            path.unlink()
        latest = max(configs.values(), key=len)[:-1]
        Path(device, "catalog", hashlib.sha256(latest).hexdigest()[:32]).write_bytes(latest)


@plain_only
def test_a_store_that_was_left_with_the_code_of_one_disk_on_two_is_repaired_by_a_rebalance():
    backed_up(["a", "b"], "rs:8+2")
    forget_the_origin_of_the_code("a", "b")
    assert reopened().status().code == "rs:8+2"
    reopened().rebalance()
    with offline("a"):
        assert restored(reopened()) == describe("source")


@plain_only
@pytest.mark.parametrize(("code", "then"), [("rs:2+1", "rs:2+2"), ("rs:1+2", "rs:1+2")])
def test_a_code_of_unknown_origin_follows_if_it_is_the_usual_one(code, then):
    backed_up(list("abc"), code)
    forget_the_origin_of_the_code(*"abc")
    reopened().add_device("d")
    assert reopened().status().code == then


@plain_only
@pytest.mark.parametrize("change", ["grow", "shrink"])
def test_killed_at_any_write_a_change_of_code_survives_what_it_did_before(change):
    def run(store):
        if change == "shrink":
            return store.retire_device(2)
        store.add_device("disk://1")
        return store.rebalance()

    pool = MemoryPool(1 if change == "grow" else 3, None)
    pool.fill(2)
    start = pool.save()
    for step in itertools.count():
        pool.load(start)
        reached = pool.before_write(step, pool.crash)
        with contextlib.suppress(sw.Error):
            run(pool.open())
        pool.clear_hook()
        for dead in [1] if change == "grow" else range(3):
            pool.assert_readable(without=[dead])
        run(pool.open())
        for dead in range(2):
            pool.assert_readable(without=[dead, 2])
        if not reached:
            break
    assert step > 10
