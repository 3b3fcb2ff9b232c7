"""Devices that fail together, against sums worked out by hand."""

import pytest

import shardwell as sw

PAIRS = "xor:2,parity=1/2"  # Blocks i and i + 2 are copies.


def test_a_mirror_is_lost_when_one_disk_fails_while_the_other_is_down():
    disks = [sw.FailureDomain([block], afr=0.02, repair_hours=24) for block in (0, 1)]
    assert sw.yearly_loss("mirror:2", disks) == pytest.approx(2 * 0.02**2 * 24 / 8766, rel=0.01)
    assert sw.yearly_loss("mirror:2", disks, lost=[1]) == pytest.approx(0.02, rel=0.02)
    with pytest.raises(sw.InvalidArgument, match="must be a FailureDomain"):
        sw.yearly_loss("mirror:2", [([0], 0.02, 24)])


def test_copies_on_one_disk_are_down_whenever_it_is():
    rme = sw.relative_mttdl(PAIRS, [1e-3] * 4, disks=["a", "b", "a", None])
    assert rme == pytest.approx(1 / (1e-3 + 1e-6))


def test_copies_are_placed_at_different_sites():
    sites = ["home", "office", "home", "office"]
    found = sw.place_blocks(PAIRS, [1e-6] * 4, sites=sites, site_unavailability=1e-3)
    assert all(sites[found.devices[i]] != sites[found.devices[i + 2]] for i in (0, 1))
    assert found.rme == pytest.approx(1 / 2e-6, rel=0.01)
    with pytest.raises(sw.InvalidArgument, match="sites must have 4 names"):
        sw.place_blocks(PAIRS, [1e-6] * 4, sites=["home"])


def test_housing_is_the_controller_and_whole_enclosures():
    model = sw.PowerModel(controller_watts=40, enclosure_watts=100, disks_per_enclosure=12)
    assert model.housing_watts(13) == 240
