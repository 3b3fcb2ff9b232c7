"""Which devices get the shards, and which are read."""

import collections
import errno
import itertools
import os

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.files import noise, write_tree
from support.memory_pool import MemoryPool
from support.stores import DEVICES

pytestmark = pytest.mark.plain_only

UNIT = 1_600_000
CHEAP = "read-cost=1"
UNEQUAL = [f"capacity={units * UNIT},{CHEAP}" for units in (1, 2, 4)] + ["capacity=3.2MB"]


def test_unequal_disks_fill_together_and_hold_what_was_promised():
    pool = MemoryPool(UNEQUAL, "rs:2+1")
    promised = pool.store.status().usable_bytes
    # The largest has a shard of every arena, and the others, with 5 units, two. A sixteenth is
    # kept free.
    assert promised == pytest.approx(2 * 2.5 * UNIT * 15 / 16)

    with pytest.raises(sw.Error, match="is full"):
        pool.fill(100, 200_000)

    assert sum(map(len, pool.expected.values())) > 0.9 * promised
    # Placement is random, so a disk may end a few shards of 100 kB short.
    rooms = [units * UNIT * 15 / 16 - pool[i].used_bytes for i, units in ((0, 1), (1, 2), (3, 2))]
    assert all(0 <= room < 4 * 100_000 for room in rooms), rooms
    assert pool.store.status().survives_devices == 1

    pool.read_bytes()
    pool.assert_readable()
    assert pool.read_bytes()["3"] == 0
    pool.assert_readable(without=[2])
    assert pool.read_bytes()["3"] > 0


def test_a_wide_code_loads_few_disks_unevenly_but_never_past_what_it_survives():
    pool = MemoryPool([f"capacity={units}GB" for units in (1, 2, 4, 2)], "rs:5+3")
    pool.fill(20)
    loads = [collections.Counter(where) for where in pool.placements(*range(4))]
    assert all(load[2] == 3 and load[0] == 1 for load in loads)
    assert pool.store.status().survives_devices == 1


def test_any_site_may_be_lost_where_the_code_allows_it():
    sites = ["home"] * 4 + ["office"] * 2 + ["cloud"] * 3
    pool = MemoryPool([f"site={site}" for site in sites])
    assert pool.store.status().survives_sites == 1
    pool.fill(12)
    for lost in set(sites):
        pool.assert_readable(without=[i for i, site in enumerate(sites) if site == lost])


def test_init_and_status_give_the_room_and_say_whether_a_site_may_be_lost():
    def init(name, sites):
        devices = [f"{name}{i},capacity=16MB,site={site}" for i, site in enumerate(sites)]
        return run("init", name, *devices).stdout

    assert "survives the loss of any 1 of its 3 sites" in init("spread", "aabbcc")
    lopsided = init("lopsided", "aaaabb")
    assert "a site whose loss it does NOT survive" in lopsided
    assert "room for 60.0 MB" in lopsided
    status = run_json("status", "lopsided")
    assert (status["usable_bytes"], status["survives_sites"]) == (60_000_000, 0)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 7, 10, 16])
def test_the_default_code_survives_more_as_devices_grow(count):
    status = MemoryPool(count, None).store.status()
    assert status.survives_devices == {1: 0, 2: 1, 3: 1, 4: 2, 7: 2, 10: 3, 16: 4}[count]
    assert status.survives_shards > 0


def test_the_blocks_that_matter_most_go_to_the_devices_that_fail_least():
    code = sw.Code("xor:4,parity=7/11")
    rates = [0.2, 0.001, 0.1, 0.002, 0.05, 0.004]
    pool = MemoryPool([f"afr={rate:.1%}" for rate in rates], code.spec)
    pool.fill(3)
    pairs = [pair for pair in itertools.combinations(range(6), 2) if not code.can_recover(pair)]

    def risk(where):
        return sum(rates[where[a]] * rates[where[b]] for a, b in pairs)

    least = min(map(risk, itertools.permutations(range(6))))
    assert [risk(where) for where in pool.placements(*range(6))] == pytest.approx([least] * 3)


def test_the_margin_of_a_code_that_is_not_mds_is_what_trying_every_loss_gives():
    code = sw.Code("xor:4,parity=7/11")
    pool = MemoryPool([f"afr={i + 1}%" for i in range(6)], code.spec)
    pool.fill(1)
    (where,) = pool.placements(*range(6))
    assert pool.store.status().survives_devices == 1
    pool[where[5]].offline = True
    assert not all(code.can_recover([5, other]) for other in range(5))
    assert pool.store.status().survives_devices == 0


def fail_after(pool, names, shards, number=errno.EIO):
    count = itertools.count()

    def hook(disk, action, name):
        if disk in [pool[one] for one in names] and action == "put" and next(count) >= shards:
            raise OSError(number, "it failed")

    pool.hook = hook


@pytest.mark.parametrize(("devices", "shards"), [(6, 0), (6, 1), (6, 2), (6, 3), (7, 0)])
def test_a_backup_goes_on_when_a_device_fails_under_it(devices, shards):
    pool = MemoryPool(devices)
    write_tree("source", {"file": noise(100_000)})
    fail_after(pool, [2], shards)
    assert pool.store.backup("source").missing_devices == ["disk://2"]
    assert "failed while in use" in pool.store.warnings()[0]
    pool[2].offline = pool[4].offline = True
    assert pool.open().cat("latest", "file") == noise(100_000)


def test_a_backup_stops_when_failures_leave_it_unprotected_unless_told_to_go_on():
    pool = MemoryPool()
    write_tree("source", {"file": noise(100_000)})
    fail_after(pool, [1, 2], 0)
    with pytest.raises(sw.Error, match="--allow-unprotected"):
        pool.store.backup("source")
    assert len(pool.store.backup("source", allow_unprotected=True).missing_devices) == 2
    fail_after(pool, [1, 2, 3], 0)
    with pytest.raises(sw.Error, match="Input/output error"):
        pool.store.backup(write_tree("more", {"a": b"a"}), allow_unprotected=True)
    assert len(pool.open().snapshots()) == 1


def test_a_device_that_is_away_does_not_make_a_backup_store_everything_again():
    store = sw.Store.create("store", [*DEVICES, "disk6"])
    store.backup(write_tree("source", {"file": noise(100_000)}))
    for device in ("disk0", "disk3"):
        os.rename(device, "away")
        assert store.backup("source").new_bytes < 1000
        os.rename("away", device)
