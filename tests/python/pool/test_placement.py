"""Which devices get the shards, and which are read."""

import collections
import errno
import itertools
import os
from pathlib import Path

import pytest

import shardwell as sw
from support.shelf import Shelf
from support.stores import DEVICES, noise, run, run_json, write_tree

pytestmark = pytest.mark.plain_only

UNIT = 1_600_000
CHEAP = "read-cost=1"
UNEQUAL = [f"capacity={units * UNIT},{CHEAP}" for units in (1, 2, 4)] + ["capacity=3.2MB"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("/a", {}),
        ("/a,b/c,d", {}),
        ("/a,b=c/d", {}),
        ("s3://b/x?endpoint=http://h:9&profile=p,site=cloud", {"site": "cloud"}),
        ("/a,capacity=4TB,read-cost=10", {"capacity_bytes": 4 * 10**12, "read_cost": 10}),
        ("/a, Capacity = 1.5 GiB, AFR=1.5 %", {"capacity_bytes": 3 << 29, "afr": 0.015}),
        ("/a,afr=25%", {"afr": 0.25}),
        ("/a,afr=0.02,read_cost=0", {"afr": 0.02, "read_cost": 0}),
    ],
)
def test_a_device_is_read_as_people_type_it(text, said):
    spec = sw.DeviceSpec.parse(text)
    assert spec == sw.DeviceSpec(text.split(",")[0] if said else text, **said)
    assert sw.DeviceSpec.parse(str(spec)) == spec


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ("capacty=4TB", "'capacty=4TB' is not one of"),
        ("capacity=4XB", "not a size"),
        ("capacity=-1", "not a size"),
        ("afr=1.5", "such as 1.5%"),
        ("afr=0.5", "ambiguous"),
        ("afr=1,5%", "as in 1.5%"),
        ("read-cost=nan", "not a read cost"),
        ("read-cost=-2", "from 0"),
        ("site=a,site=b", "twice"),
        ("site=a/b", "slash"),
    ],
)
def test_bad_properties_are_refused_before_anything_is_made(properties, cause):
    with pytest.raises(sw.InvalidArgument, match=cause):
        sw.Store.create("store", ["a", f"b,{properties}"])
    assert os.listdir() == []


@pytest.mark.plain_only
def test_a_property_set_apart_by_a_space_does_not_become_a_device():
    assert "is a property" in run("init", "store", "a,", "site=home", "b", status=2).stderr
    assert not os.listdir()


def test_a_folder_may_have_a_name_that_looks_like_properties():
    store = sw.Store.create("store", [Path("a,site=x"), "b,c=d/,site=y"])
    found = [(os.path.basename(one.location), one.site) for one in store.devices()]
    assert found == [("a,site=x", ""), ("b,c=d", "y")]


def test_unequal_disks_fill_together_and_hold_what_was_promised():
    shelf = Shelf(UNEQUAL, "rs:2+1")
    promised = shelf.store.status().usable_bytes
    # The largest has a shard of every arena, and the others, with 5 units, two. A sixteenth is
    # kept free.
    assert promised == pytest.approx(2 * 2.5 * UNIT * 15 / 16)

    with pytest.raises(sw.Error, match="is full"):
        shelf.fill(100, 200_000)

    assert sum(map(len, shelf.kept.values())) > 0.9 * promised
    fullness = [shelf[i].used_bytes / (units * UNIT) for i, units in enumerate([1, 2, 4, 2])]
    assert all(0.8 < fullness[i] <= 15 / 16 for i in (0, 1, 3)), fullness
    assert shelf.store.status().survives_devices == 1

    shelf.read_bytes()
    shelf.check()
    assert shelf.read_bytes()["3"] == 0
    shelf.check(without=[2])
    assert shelf.read_bytes()["3"] > 0


def test_a_wide_code_loads_few_disks_unevenly_but_never_past_what_it_survives():
    shelf = Shelf([f"capacity={units}GB" for units in (1, 2, 4, 2)], "rs:5+3")
    shelf.fill(20)
    loads = [collections.Counter(where) for where in shelf.holders(*range(4))]
    assert all(load[2] == 3 and load[0] == 1 for load in loads)
    assert shelf.store.status().survives_devices == 1


def test_any_site_may_be_lost_where_the_code_allows_it():
    sites = ["home"] * 4 + ["office"] * 2 + ["cloud"] * 3
    shelf = Shelf([f"site={site}" for site in sites])
    assert shelf.store.status().survives_sites == 1
    shelf.fill(12)
    for lost in set(sites):
        shelf.check(without=[i for i, site in enumerate(sites) if site == lost])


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
    status = Shelf(count, None).store.status()
    assert status.survives_devices == {1: 0, 2: 1, 3: 1, 4: 2, 7: 2, 10: 3, 16: 4}[count]
    assert status.survives_shards > 0


def test_the_blocks_that_matter_most_go_to_the_devices_that_fail_least():
    code = sw.Code("xor:4,parity=7/11")
    rates = [0.2, 0.001, 0.1, 0.002, 0.05, 0.004]
    shelf = Shelf([f"afr={rate:.1%}" for rate in rates], code.spec)
    shelf.fill(3)
    pairs = [pair for pair in itertools.combinations(range(6), 2) if not code.can_recover(pair)]

    def risk(where):
        return sum(rates[where[a]] * rates[where[b]] for a, b in pairs)

    least = min(map(risk, itertools.permutations(range(6))))
    assert [risk(where) for where in shelf.holders(*range(6))] == pytest.approx([least] * 3)


def test_the_margin_of_a_code_that_is_not_mds_is_what_trying_every_loss_gives():
    code = sw.Code("xor:4,parity=7/11")
    shelf = Shelf([f"afr={i + 1}%" for i in range(6)], code.spec)
    shelf.fill(1)
    (where,) = shelf.holders(*range(6))
    assert shelf.store.status().survives_devices == 1
    shelf[where[5]].gone = True
    assert not all(code.can_recover([5, other]) for other in range(5))
    assert shelf.store.status().survives_devices == 0


def fail_after(shelf, names, shards, number=errno.EIO):
    count = itertools.count()

    def hook(disk, action, name):
        if disk in [shelf[one] for one in names] and action == "put" and next(count) >= shards:
            raise OSError(number, "it failed")

    shelf.hook = hook


@pytest.mark.parametrize(("devices", "shards"), [(6, 0), (6, 1), (6, 2), (6, 3), (7, 0)])
def test_a_backup_goes_on_when_a_device_fails_under_it(devices, shards):
    shelf = Shelf(devices)
    write_tree("source", {"file": noise(100_000)})
    fail_after(shelf, [2], shards)
    assert shelf.store.backup("source").missing_devices == ["disk://2"]
    assert "failed while in use" in shelf.store.warnings()[0]
    shelf[2].gone = shelf[4].gone = True
    assert shelf.open().cat("latest", "file") == noise(100_000)


def test_a_backup_stops_when_failures_leave_it_unprotected_unless_told_to_go_on():
    shelf = Shelf()
    write_tree("source", {"file": noise(100_000)})
    fail_after(shelf, [1, 2], 0)
    with pytest.raises(sw.Error, match="--allow-unprotected"):
        shelf.store.backup("source")
    assert len(shelf.store.backup("source", allow_unprotected=True).missing_devices) == 2
    fail_after(shelf, [1, 2, 3], 0)
    with pytest.raises(sw.Error, match="Input/output error"):
        shelf.store.backup(write_tree("more", {"a": b"a"}), allow_unprotected=True)
    assert len(shelf.open().snapshots()) == 1


def test_a_device_that_is_away_does_not_make_a_backup_store_everything_again():
    store = sw.Store.create("store", [*DEVICES, "disk6"])
    store.backup(write_tree("source", {"file": noise(100_000)}))
    for device in ("disk0", "disk3"):
        os.rename(device, "away")
        assert store.backup("source").new_bytes < 1000
        os.rename("away", device)
