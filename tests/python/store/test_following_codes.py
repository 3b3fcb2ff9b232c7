"""A default code follows the number of devices, and old data follows the code."""

import contextlib
import errno
import hashlib
import itertools
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.in_process import answer
from support.shelf import Shelf, is_whole
from support.stores import away, contents, describe, noise, reopened, restored, shards, write_tree

plain_only = pytest.mark.plain_only


def codes_on(*devices):
    return {sw.inspect_shard(path).object.code for path in shards(*devices)}


def backed_up(devices, code=None, **options):
    store = sw.Store.create("store", devices, code, **options)
    store.backup(write_tree("source", {"a": noise(60_000), "in/b": b"text"}))
    return store


def test_after_a_second_disk_is_added_and_rebalanced_either_may_die():
    backed_up(["a"])
    answer("device add store b")
    answer("device rebalance store")
    for disk in "ab":
        with away(disk):
            assert restored(reopened()) == describe("source")


def test_until_the_rebalance_the_first_disk_still_has_everything():
    store = backed_up(["a"])
    store.add_device("b")
    store.backup(write_tree("new", {"c": noise(50_000, 1)}))
    store.scrub(repair=True)
    with away("b"):
        assert restored(reopened(), "source") == describe("source")
    for disk in "ab":
        with away(disk):
            assert restored(reopened(), "new") == describe("new")


@plain_only
def test_a_default_code_follows_the_devices_up_and_down():
    codes = ["rs:8+2", "rs:1+1", "rs:2+1", "rs:2+2", "rs:3+2", "rs:4+2"]
    survived = [0, 1, 1, 2, 2, 2]
    shelf = Shelf(1, None)
    shelf.fill(2)

    def check(count):
        assert shelf.store.status().code == codes[count - 1]
        for dead in itertools.combinations(range(count), survived[count - 1]):
            shelf.check(without=dead)

    for count in range(2, 7):
        shelf.store.add_device(f"disk://{count - 1}")
        assert shelf.store.rebalance().arenas_recoded > 0
        check(count)
    for count in range(5, 0, -1):
        if survived[count - 1] < survived[count]:
            with pytest.raises(sw.Error, match="--allow-weaker"):
                shelf.store.retire_device(count)
        shelf.store.retire_device(count, allow_weaker=survived[count - 1] < survived[count])
        check(count)
    assert is_whole(shelf.store)


@plain_only
def test_retiring_a_dead_device_wins_back_what_it_took():
    shelf = Shelf(3, None)
    shelf.fill(2)
    shelf[0].gone = True
    shelf.store.retire_device(0)
    for dead in (1, 2):
        shelf.check(without=[dead])


@plain_only
def test_calling_off_a_retirement_brings_the_code_back():
    for take_back in (
        lambda store: store.add_device("disk://2"),
        lambda store: store.replace_device(2, "disk://new"),
    ):
        shutil.rmtree("store", ignore_errors=True)
        shelf = Shelf(3, None)
        shelf.fill(1)

        def fail(disk, action, name):
            if action == "put" and name.startswith("arenas/"):
                raise OSError(errno.ENOSPC, "full")

        shelf.hook = fail
        with pytest.raises(sw.Error):
            shelf.store.retire_device(2)
        shelf.calm()
        assert shelf.store.status().code == "rs:1+1"
        take_back(shelf.store)
        assert shelf.store.status().code == "rs:2+1"
        shelf.check(without=[0])


@plain_only
def test_a_chosen_code_stays_until_the_default_is_asked_for():
    shelf = Shelf(3, "rs:2+1")
    shelf.fill(1)
    shelf.store.add_device("disk://3")
    shelf.store.rebalance()
    assert shelf.store.status().code == "rs:2+1"
    assert shelf.store.recode("default").code == "rs:2+2"
    shelf.store.add_device("disk://4")
    assert shelf.store.status().code == "rs:3+2"
    shelf.store.recode("rs:3+2")
    shelf.store.add_device("disk://5")
    assert shelf.store.status().code == "rs:3+2"


@plain_only
def test_a_default_that_would_not_survive_a_site_is_passed_over():
    shelf = Shelf(["site=a", "site=a", "site=b", "site=b"], None)
    shelf.fill(4)
    shelf.store.add_device("disk://4,site=a")
    shelf.store.rebalance()
    shelf.fill(4)
    shelf.check(without=[0, 1, 4])
    shelf.check(without=[2, 3])


@plain_only
def test_a_full_store_gets_room_from_a_new_device_and_not_a_code_that_cannot_fit():
    shelf = Shelf(["capacity=60kB"] * 3, None)
    with pytest.raises(sw.IoError, match="is full"):
        shelf.fill(100)
    store = shelf.open()
    store.add_device("disk://3,capacity=60kB")
    store.rebalance()
    shelf.fill(3, store=store)
    shelf.check(without=[0])


@plain_only
def test_a_second_disk_too_small_for_the_data_is_refused():
    shelf = Shelf(1, None)
    shelf.fill(10)
    with pytest.raises(sw.Error, match="room to recode"):
        shelf.store.add_device("disk://1,capacity=20kB")
    assert not shelf[1].objects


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
            with away(disk):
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
    with away(*"abc"):
        assert [loss.path for loss in reopened().scrub().losses] == ["single"]


@pytest.mark.own_encryption
def test_without_the_password_a_rebalance_spreads_nothing_that_needs_recoding(monkeypatch):
    backed_up(["a"], password="secret", key_cost=1).add_device("b")
    assert answer("device rebalance store", status=3)["arenas_to_recode"] == 2
    assert not shards("b")
    monkeypatch.setenv("SHARDWELL_PASSWORD", "secret")
    assert answer("device rebalance store")["arenas_recoded"] == 2
    with away("a"):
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
    """Leaves one configuration, the latest, which ends before it says whether its code is the
    default."""
    for device in devices:
        records = Path(device, "catalog").iterdir()
        configs = {path: path.read_bytes() for path in records if path.read_bytes()[:4] == b"SWCF"}
        for path in configs:
            path.unlink()
        latest = max(configs.values(), key=len)[:-1]
        Path(device, "catalog", hashlib.sha256(latest).hexdigest()[:32]).write_bytes(latest)


@plain_only
def test_a_store_that_was_left_with_the_code_of_one_disk_on_two_is_mended_by_a_rebalance():
    backed_up(["a", "b"], "rs:8+2")
    forget_the_origin_of_the_code("a", "b")
    assert reopened().status().code == "rs:8+2"
    reopened().rebalance()
    with away("a"):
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
    def crash(*arguments):
        shelf.hook = crash
        raise OSError(errno.EIO, "it failed")

    def run(store):
        if change == "shrink":
            return store.retire_device(2)
        store.add_device("disk://1")
        return store.rebalance()

    shelf = Shelf(1 if change == "grow" else 3, None)
    shelf.fill(2)
    start = shelf.save()
    for step in itertools.count():
        shelf.load(start)
        reached = shelf.at_write(step, crash)
        with contextlib.suppress(sw.Error):
            run(shelf.open())
        shelf.calm()
        for dead in [1] if change == "grow" else range(3):
            shelf.check(without=[dead])
        run(shelf.open())
        for dead in range(2):
            shelf.check(without=[dead, 2])
        if not reached:
            break
    assert step > 10
