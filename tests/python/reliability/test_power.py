"""Tests the model of power use against its papers and against brute force."""

import itertools
import random

import pytest

import shardwell as sw

FLAT_5_3 = "xor:5,parity=7/11/29"


def test_power_is_that_of_the_papers():
    assert sw.write_groups(FLAT_5_3) == [(0, 5, 6, 7), (1, 5, 6), (2, 5, 7), (3, 6, 7), (4, 7)]
    assert sw.blocks_to_wake(FLAT_5_3, [0, 5, 6, 7], [4]) == []
    assert sw.Code(FLAT_5_3).plan_repair([4], unavailable=[1, 2, 3]).reads == [0, 5, 6, 7]
    assert sw.blocks_to_wake(FLAT_5_3, [0, 5, 6, 7], [2, 3]) == [2]
    disks = sw.PowerModel()
    assert (disks.disk_watts(3, 5), disks.disk_watts(6, 2)) == pytest.approx((43.1, 66.2))
    # The paper rounds the time of a read to a millisecond.
    assert disks.joules_by_waking(3, 5) == pytest.approx(198.71, abs=0.011)
    assert disks.joules_by_rebuilding(4, 4) == pytest.approx(58.30, abs=0.011)
    for spec, wakes in ((FLAT_5_3, 19 / 25), ("rs:6+2", 5 / 6), ("xor:4,parity=12/9/3/6", 1 / 4)):
        use = sw.power_use(spec)
        assert (use.awake_disks, use.watts, use.wakes_per_read) == pytest.approx((3, 43.1, wakes))


def test_power_counts_the_controller_the_enclosures_and_each_spin_up():
    model = sw.PowerModel(controller_watts=261, enclosure_watts=40, reads_per_hour=36)
    use = sw.power_use("rs:6+2", model, disks=16)
    shared = 261 + 2 * 40 + 0.01 * (0.002 + 50 / 55) * (13.5 - 10.2)
    assert use.watts == pytest.approx(shared + 2 * 43.1 + 0.01 * 5 / 6 * 13.5 * 10.9)
    assert use.watts_all_awake == pytest.approx(shared + 16 * 10.2)


@pytest.mark.parametrize("spec", [FLAT_5_3, "lrc:4+3,groups=2", "rs:4+3"])
def test_no_fewer_disks_would_do_than_those_woken(spec):
    code, chance = sw.Code(spec), random.Random(2)

    def serves(awake, wanted):
        return set(code.unrecoverable(set(range(code.n)) - set(awake))).isdisjoint(wanted)

    for _ in range(40):
        awake, wanted = (chance.sample(range(code.n), chance.randrange(5)) for _ in range(2))
        woken = sw.blocks_to_wake(code, awake, wanted)
        assert serves(awake + woken, wanted)
        fewer = itertools.combinations(range(code.n), len(woken) - 1) if woken else ()
        assert not any(serves([*awake, *others], wanted) for others in fewer)
