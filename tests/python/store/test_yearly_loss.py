"""The chance of loss that status estimates, against closed forms."""

import math
import os

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.files import noise
from support.stores import DEVICES, offline, shards

pytestmark = pytest.mark.plain_only

DOWN = 0.02 * 7 / 365.25  # The share of the time that a disk is being replaced.


class OwnDisk(sw.DirectoryDevice):
    """The last character of a folder's name says which disk it is on."""

    def __init__(self, location):
        super().__init__(location)
        self.name = os.path.basename(location)[-1]

    def disk(self):
        return self.name


def filled(devices, code):
    store = sw.Store.create("store", devices, code, open_device=OwnDisk)
    store.put(noise(50_000))
    store.flush()
    return store


def status_now():
    with sw.Store.open("store", open_device=OwnDisk) as store:
        return store.status()


def about(losses_a_year):
    return pytest.approx(-math.expm1(-losses_a_year), rel=0.01)


def test_folders_on_one_disk_are_as_safe_as_that_disk():
    words = run("init", "store").stdout + run("status", "store").stdout
    assert "within a year is about 2.0%" in words
    assert "here 6 are on 1 disk" in words
    assert run_json("status", "store")["yearly_loss"] == about(0.02)


def test_the_chance_grows_as_devices_go():
    filled(DEVICES, "rs:4+2").close()
    assert status_now().yearly_loss == about(15 * DOWN**2 * 4 * 0.02)
    with offline("disk1"):
        assert status_now().yearly_loss == about(5 * DOWN * 4 * 0.02)
        assert any("stays so all year" in line for line in status_now().loss_assumptions)
    with offline("disk1", "disk2"):
        assert status_now().yearly_loss == about(4 * 0.02)
    with offline("disk1", "disk2", "disk3"):
        assert status_now().yearly_loss == 1


def test_damage_counts_until_it_is_repaired():
    with filled(DEVICES, "rs:4+2") as store:
        os.remove(shards("disk3")[0])
        store.scrub()
        assert store.status().yearly_loss == about(5 * DOWN * 4 * 0.02)
        store.scrub(repair=True)
        assert store.status().yearly_loss == about(15 * DOWN**2 * 4 * 0.02)


def test_devices_that_share_disks_fail_together():
    filled(["a0", "b0", "a1", "b1", "a2", "b2"], "rs:4+2").close()
    assert status_now().yearly_loss == about(3 * DOWN * 2 * 0.02)


def test_stated_rates_and_sites_are_used():
    filled(["a0,afr=10%,site=home", "a1,site=work"], "mirror:2").close()
    found = status_now()
    rates = [0.1 + 0.002, 0.02 + 0.002]
    down = [(rate * 7 + 0.002 * 30) / 365.25 for rate in (0.1, 0.02)]
    assert found.yearly_loss == about(down[0] * rates[1] + down[1] * rates[0])
    assert "stated rates or else at 2% a year" in found.loss_assumptions[0]
    assert any("each site is lost at 0.2% a year" in line for line in found.loss_assumptions)


@pytest.mark.parametrize(
    ("code", "megabytes", "sites"),
    [
        ("rs:4+2", [200] * 7, [""]),
        ("rs:3+2", [100, 200, 400, 300, 100], [""]),
        ("rs:4+2", [200] * 6, "abc"),
        ("lrc:4+3,groups=2", [200] * 7, [""]),
        pytest.param("lrc:4+4,groups=2", [200] * 9, "abc", marks=pytest.mark.full),
    ],
)
def test_the_estimate_is_what_plan_promised_for_the_store(code, megabytes, sites):
    devices = [
        sw.PlannedDevice(f"disk{i}", size * 10**6, sites[i % len(sites)], (None, 0.05)[i % 2])
        for i, size in enumerate(megabytes)
    ]
    plan = sw.plan(devices, codes=code)
    promised = plan.proposals[0]
    with sw.Store.create("store", plan.devices, code, open_device=OwnDisk) as store:
        empty = store.status()
        for _ in range(3):
            store.put(os.urandom(500))
            store.flush()
        begun = store.status()
    assert empty.yearly_loss == pytest.approx(promised.yearly_loss, rel=0.01, abs=0)
    assert empty.survives_devices == promised.survives_devices
    # A few arenas lie on only some of the sets of devices that a full store uses.
    assert promised.yearly_loss / 10 < begun.yearly_loss < promised.yearly_loss * 1.01
