"""Tests that a change of devices or codes that lowers redundancy needs --allow-weaker."""

import os

import pytest

import shardwell as sw
from support.files import contents
from support.in_process import invoke_json
from support.memory_pool import MemoryDevice, MemoryPool
from support.stores import DEVICES

pytestmark = pytest.mark.plain_only

TWO_SITES = ["site=a", "site=a", "site=b", "site=b"]

# The devices and the code, the change, and what the refusal says.
CHANGES = {
    "a second disk for a code that needs both": (
        (1, "rs:8+2"),
        lambda store, **options: store.add_device("disk://1", **options),
        "any one of 2 devices instead of 1",
    ),
    "a second folder on a disk": (
        (3, "rs:2+1"),
        lambda store, **options: store.add_device("disk://0-again", **options),
        "no disk instead of 1",
    ),
    "a weaker code for a new device": (
        (4, None),
        lambda store, **options: store.add_device("disk://4", code="rs:4+1", **options),
        "1 device instead of 2",
    ),
    "a replacement on another's disk": (
        (3, None),
        lambda store, **options: store.replace_device(2, "disk://0-again", **options),
        "no disk instead of 1",
    ),
    "a replacement at another site": (
        (TWO_SITES, None),
        lambda store, **options: store.replace_device(3, "disk://new,site=a", **options),
        "no site instead of 1",
    ),
    "a move to another site": (
        (TWO_SITES, None),
        lambda store, **options: store.set_device(3, "site=a", **options),
        "no site instead of 1",
    ),
    "one device fewer": (
        (6, "rs:4+2"),
        lambda store, **options: store.retire_device(5, **options),
        "1 device instead of 2",
    ),
    "the only device at a site": (
        (["site=a", "site=a", "site=b"], "rs:1+1"),
        lambda store, **options: store.retire_device(2, **options),
        "no site instead of 1",
    ),
    "a code for fewer devices": (
        (6, None),
        lambda store, **options: store.recode("rs:5+1", **options),
        "1 device instead of 2",
    ),
    "a code for fewer sites": (
        (["site=a", "site=a", "site=b"], "rs:1+1"),
        lambda store, **options: store.recode("rs:2+1", **options),
        "no site instead of 1",
    ),
    "a strong code for fewer sites": (
        (["site=a"] * 4 + ["site=b"], "rs:1+1"),
        lambda store, **options: store.recode(strong_code="rs:3+2", **options),
        "no site instead of 1",
    ),
    "a code for less rot": (
        (1, None),
        lambda store, **options: store.recode("rs:9+1", **options),
        "1 shard instead of 2",
    ),
}


@pytest.fixture(autouse=True)
def shared_disks(monkeypatch):
    """disk://0-again is a folder on the disk of disk://0."""
    monkeypatch.setattr(MemoryDevice, "disk", lambda disk: disk.location.removesuffix("-again"))


def objects(pool):
    return {name: dict(disk.objects) for name, disk in pool.disks.items() if disk.objects}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_that_weakens_is_refused_until_it_is_allowed(name):
    layout, change, cause = CHANGES[name]
    pool = MemoryPool(*layout)
    pool.fill(2)
    before = objects(pool)
    with pytest.raises(sw.Error, match=f"(?s){cause}.*--allow-weaker"):
        change(pool.store)
    assert objects(pool) == before
    change(pool.store, allow_weaker=True)
    assert objects(pool) != before
    pool.assert_readable()


@pytest.mark.parametrize(
    "weaker",
    ["--strong-code none", "--strong-code mirror:4", "--inner-parity none", "--inner-parity 62+2"],
)
def test_recode_keeps_the_strong_code_and_the_inner_parity_as_strong(weaker):
    sw.Store.create("store", DEVICES, strong_code="mirror:6", inner_parity="30+2")
    before = contents(*DEVICES)
    with pytest.raises(sw.Error, match="--allow-weaker"):
        invoke_json(f"recode store {weaker}")
    assert contents(*DEVICES) == before
    invoke_json(f"recode store {weaker} --allow-weaker")


def test_a_chosen_code_can_be_changed_as_a_device_is_added():
    pool = MemoryPool(1, "rs:8+2")
    pool.fill(2)
    pool.store.add_device("disk://1", code="mirror:2")
    pool.store.rebalance()
    pool.assert_readable(without=[0])


def test_a_rebalance_does_not_spread_what_would_then_need_both_disks():
    pool = MemoryPool(1, "rs:8+2")
    pool.fill(2)
    pool.store.add_device("disk://1", allow_weaker=True)
    assert pool.store.rebalance().arenas_held == 2
    pool.assert_readable(without=[1])
    assert pool.store.rebalance(allow_weaker=True).shards == 10


def test_a_retirement_does_not_crowd_a_site_for_lack_of_room_at_the_other():
    pool = MemoryPool(["site=a", "site=a", "site=b", "site=b,capacity=1"], "rs:1+1")
    pool.fill(3)
    with pytest.raises(sw.Error, match="some data would survive the loss of no site"):
        pool.store.retire_device(2)
    pool.assert_readable(without=[0, 1])


def test_the_sites_that_devices_were_at_all_along_can_be_named():
    pool = MemoryPool(6, "rs:4+2")
    for number in range(6):
        pool.store.set_device(number, f"site={'ab'[number // 3]}")
    assert [device.site for device in pool.store.devices()] == list("aaabbb")


@pytest.mark.full
def test_a_folder_on_a_disk_that_has_a_device_is_seen_before_it_is_made(mount_tmpfs):
    for disk in "abc":
        mount_tmpfs(disk)
    store = sw.Store.create("store", ["a/backup", "b/backup"])
    with pytest.raises(sw.Error, match="no disk instead of 1"):
        store.add_device("a/more/backup")
    assert not os.path.exists("a/more")
    assert store.add_device("c/backup") == 2
