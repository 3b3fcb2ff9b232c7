"""Sensor storage, against Bhatnagar and others, "Energy-Reliability Tradeoffs in Sensor Network
Storage", and against arithmetic."""

import dataclasses
import itertools
import math

import pytest

import shardwell as sw
from shardwell._reliability.sensors import group_code
from support import region_models as model

FAILURE_HOURS, REPAIR_HOURS = 2160, 12
FIRE = sw.RegionalEvent(radius_meters=12, per_year=0.1)
RADIO = sw.EnergyModel(range_meters=10)

# Table 1: the spec, millijoules, and MB/s. The paper does not list its XOR codes, so those of each
# shape are Greenan, Miller and Wylie's, and the last is any of that shape.
TABLE_1 = [
    ("rs:5+3", 3.515, 2.674),
    ("rs:6+2", 3.133, 3),
    ("rs:9+3", 4.82, 1.95),
    ("rs:10+2", 3.92, 2.4),
    ("rs:17+3", 5.193, 1.81),
    ("rs:18+2", 4.36, 2.156),
    ("xor:5,parity=7/11/29", 1.205, 7.798),
    ("xor:6,parity=15/51", 0.6, 15.654),
    ("xor:9,parity=31/227/365", 0.524, 17.953),
    ("xor:10,parity=127/911", 0.653, 14.4),
    ("xor:17,parity=1023/31775/105699", 0.588, 15.99),
    ("xor:18,parity=4095/262080", 0.589, 15.972),
    ("xor1", 0.74, 12.76),
    ("xor2", 0.75, 12.72),
]
PRINTED = {
    "xor1": ["A BC", "B CD", "C DE", "D AE", "E AB"],
    "xor2": ["A BC DE", "B DE AC", "C AE BD", "D AC BE", "E AB CD"],
}


def grid(width, height=1, **more):
    """Returns nodes 10 m apart, row by row."""
    return [
        sw.StorageNode(f"{x},{y}", sw.Position(x_meters=10 * x, y_meters=10 * y), **more)
        for y in range(height)
        for x in range(width)
    ]


def plan(nodes, **options):
    usual = {"data_bytes_per_year": 1e6, "energy": RADIO, "afr": 1, "repair_hours": 12}
    return sw.plan_sensors(nodes, **usual | options)


def everything(found):
    return [*found.proposals, *found.others]


def lost_sets(name):
    code = sw.Code(group_code(name)[1])
    return {
        down
        for down in model.subsets(range(5))
        if not code.can_recover([block for block in range(code.n) if block % 5 in down])
    }


def encoding_millijoules(code, energy=None):
    group = range(group_code(code)[2])
    return (
        1e3
        * sw.energy_use(code, grid(20), group, data_bytes_per_year=1e5, energy=energy).encode_joules
    )


@pytest.mark.parametrize(("code", "millijoules", "speed"), TABLE_1)
def test_table_1_is_the_energy_to_encode_100_kb(code, millijoules, speed):
    kind = "field" if code.startswith("rs") else "xor"
    measured = sw.EnergyModel(**{f"{kind}_bytes_per_second": speed * 1e6})
    assert encoding_millijoules(code, measured) == pytest.approx(millijoules, rel=0.015)
    family = [row[1] for row in TABLE_1 if row[0][:2] == code[:2]]
    assert encoding_millijoules(code) == pytest.approx(sum(family) / len(family), rel=0.01)


def chain_hours(survived, repair_rate):
    """The MTTDL of five nodes that survive that many failures, from the birth and death chain."""
    total = step = 0
    for down in range(survived + 1):
        step = (1 + down * repair_rate * step) * FAILURE_HOURS / (5 - down)
        total += step
    return total


# The paper prints 4.87e11 for the mirror, which its own chain does not give.
@pytest.mark.parametrize(
    ("code", "survived", "with_repair", "without"),
    [("mirror:5", 4, 4.67e11, 4932), ("xor1", 2, 2.42e6, 1692), ("xor2", 3, 6.50e8, 2772)],
)
def test_table_2(code, survived, with_repair, without):
    def run(repair):
        return sw.simulate(
            code, failure=f"exp:{FAILURE_HOURS}", repair=repair, years=0.1, max_missions=1024
        )

    repaired, abandoned = run(f"exp:{REPAIR_HOURS}"), run("exp:1e12")
    assert abandoned.markov.mttdl_hours == pytest.approx(without, rel=1e-6)
    assert abandoned.mttdl_hours == pytest.approx(without, rel=0.1)
    assert repaired.markov.mttdl_hours == pytest.approx(chain_hours(survived, 1 / REPAIR_HOURS))
    assert repaired.markov.mttdl_hours == pytest.approx(with_repair, rel=1e-3)


def test_the_xor_codes_survive_what_the_paper_claims():
    def printed(name):
        return set(filter(model.xor_is_lost(PRINTED[name]), model.subsets(range(5))))

    assert (
        lost_sets("xor1") == printed("xor1") == {s for s in model.subsets(range(5)) if len(s) > 2}
    )
    assert lost_sets("xor2") == {s for s in model.subsets(range(5)) if len(s) > 3}
    assert printed("xor2") - lost_sets("xor2") == {frozenset([2, 3, 4]), frozenset([0, 2, 4])}


@pytest.mark.parametrize("rho", [5.56e-3, 0.1, 0.5])
def test_availability(rho):
    def available(name):
        return 1 - sum(rho ** len(down) for down in lost_sets(name)) / (1 + rho) ** 5

    assert available("mirror:5") == pytest.approx(1 - rho**5 / (1 + rho) ** 5)
    assert available("xor1") == pytest.approx((10 * rho**2 + 5 * rho + 1) / (rho + 1) ** 5)
    # The paper prints 5 rho + 1 here, which is the same with rho inverted.
    assert available("xor2") == pytest.approx(1 - (5 * rho**4 + rho**5) / (rho + 1) ** 5)
    assert available("xor1") < available("xor2") < available("mirror:5")


def test_energy_by_arithmetic():
    energy = dataclasses.replace(RADIO, send_joules_per_byte=3e-6, chunk_bytes=1000)
    use = sw.energy_use(
        "rs:2+1",
        grid(5),
        [0, 1, 4],
        data_bytes_per_year=1e6,
        verify_hours=8766 / 50,
        afr=2,
        energy=energy,
    )
    hop, flash, field, block = 5e-6, 1e-8, 0.094 / 2.26e6, 5e5
    assert use.encode_joules == pytest.approx(1e6 * field)
    assert use.send_joules == pytest.approx((1 + 4) * hop * (block + 1000 * 2 * 16))
    assert use.store_joules == pytest.approx(3 * block * flash)
    check = (1 + 4) * hop * (16 + 16 + 8) + 3 * block / 2 * (flash + field)
    assert use.verify_joules == pytest.approx(50 * check)
    rebuilds = 2 * (1 + 4 + 3) * hop + 3 * (3 * flash + 2 * field)
    assert use.repair_joules == pytest.approx(2 * block / 2 * rebuilds)
    assert use.joules == pytest.approx(sum(dataclasses.astuple(use)[1:]))


def test_relays_pay_and_share_the_routes():
    radio = sw.EnergyModel(
        range_meters=10,
        flash_joules_per_byte=0,
        processor_watts=0,
        message_bytes=0,
        signature_bytes=0,
    )
    options = {"codes": "mirror:2", "spacings_meters": [99], "energy": radio, "afr": 0}
    # Each corner of a square sends to the opposite one, and relays half of two others' data.
    square = plan(grid(2, 2), **options).proposals[0]
    assert square.groups == ((0, 3), (1, 2), (2, 1), (3, 0))
    assert square.joules_per_year == pytest.approx(2 + 2 + 4) == square.mean_energy.joules
    # The middle of a row sends its own, and relays for both ends.
    row = plan(grid(3), **options).proposals[0]
    assert (row.busiest_node, row.joules_per_year) == (1, pytest.approx(2 + 4 + 4))


def test_mirrors_spend_most_on_the_radio_and_on_space():
    uses = [
        sw.energy_use(code, grid(5), range(5), data_bytes_per_year=1e6)
        for code in ("xor1", "xor2", "mirror:5")
    ]
    assert uses[0].send_joules < uses[1].send_joules < uses[2].send_joules
    assert [use.store_joules / 1e-2 for use in uses] == pytest.approx([2, 3, 5])
    assert uses[2].encode_joules == 0 and uses[2].send_joules > 200 * uses[2].store_joules


def test_far_nodes_cost_more_and_survive_events():
    def near_and_far(events):
        options = {"codes": "xor1", "verify_hours": [24], "spacings_meters": [0, 24]}
        found = everything(plan(grid(5, 5), events=events, **options))
        return sorted(
            (one for one in found if not one.near_nodes), key=lambda one: one.spacing_meters
        )

    near, far = near_and_far(FIRE)
    assert far.mean_yearly_loss < near.mean_yearly_loss / 5
    assert far.mean_energy.send_joules > 2 * near.mean_energy.send_joules
    near, far = near_and_far(())
    assert far.yearly_loss == pytest.approx(near.yearly_loss)


def test_frequent_checks_cost_more_and_lose_less():
    found = sorted(everything(plan(grid(5), codes="xor2")), key=lambda one: one.verify_hours)
    assert len(found) == 7
    for often, seldom in itertools.pairwise(found):
        assert often.yearly_loss < seldom.yearly_loss
        assert often.joules_per_year > seldom.joules_per_year


def test_the_fatal_sets_of_an_xor_code_are_moved_apart():
    code, nodes = "xor:4,parity=1/2/4/8", grid(8)  # Blocks i and i + 4 are copies.
    (best,) = plan(nodes, codes=code, events=FIRE, spacings_meters=[0], verify_hours=[1]).proposals
    for origin, group in enumerate(best.groups):
        assert group[0] == origin and sorted(group) == list(range(8))
        assert min(10 * abs(group[i] - group[i + 4]) for i in range(4)) > 2 * FIRE.radius_meters


def test_the_choice_is_the_best_within_the_goal():
    options = {"events": FIRE, "codes": ["mirror:2", "mirror:4", "xor1", "rs:2+2"]}
    candidates = everything(plan(grid(6), **options))
    safest = []
    for budget in (40, 80, 300):
        found = plan(grid(6), joules_per_year=budget, **options)
        assert all(one.meets_goal and one.joules_per_year <= budget for one in found.proposals)
        safest.append(max(one.nines for one in candidates if one.joules_per_year <= budget))
        assert found.proposals[0].nines == pytest.approx(safest[-1], abs=0.05)
    assert safest[0] < safest[1] < safest[2]
    cheapest = min(one.joules_per_year for one in candidates if one.nines >= 3)
    best = plan(grid(6), nines=3, **options).proposals[0]
    assert best.joules_per_year == pytest.approx(cheapest, rel=2e-3)
    assert plan(grid(6), overhead=2, **options).proposals[0].overhead == 2
    nearest = plan(grid(6), joules_per_year=1, **options).proposals[0]
    assert not nearest.meets_goal and nearest.joules_per_year < 40


def test_no_node_is_overfilled():
    found = plan(grid(5, capacity_bytes=3_500_000), codes=["mirror:5", "xor2"])
    assert (found.proposals[0].code, found.proposals[0].usable_bytes) == (
        "xor2",
        pytest.approx(3.5e6 / 3),
    )
    assert not any(one.meets_goal for one in found.others if one.code == "mirror:5")


def test_a_node_s_own_rate_counts():
    nodes = grid(4)
    nodes[3] = dataclasses.replace(nodes[3], afr=10)
    best = plan(nodes, codes="mirror:2", verify_hours=[24]).proposals[0]
    assert best.weakest_node == 3
    assert best.yearly_loss == pytest.approx(2 * 10 * 1 * 24 / 8766, rel=0.07)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plan(grid(1)), "number of nodes"),
        (lambda: plan(grid(2) + grid(5)[4:]), "no route from '1,0' to '4,0', which is 30 m"),
        (lambda: plan(grid(4), codes="xor1"), "needs 5 nodes"),
        (lambda: plan(grid(21), codes="rs:20+1"), "too wide"),
        (lambda: plan(grid(3), data_bytes_per_year=0), "bytes of data"),
        (lambda: plan(grid(3), joules_per_year=math.nan), "joules_per_year"),
        (lambda: plan(grid(3), verify_hours=[0]), "between verifications"),
        (lambda: plan(grid(3), count=0), "at least one"),
        (lambda: plan(grid(3), energy=sw.EnergyModel(chunk_bytes=0)), "chunk"),
        (lambda: plan([(0, 0), (1, 1)]), r"StorageNode\("),
        (lambda: sw.energy_use("mirror:2", grid(3), [0], data_bytes_per_year=1), "group of 2"),
        (lambda: sw.energy_use("mirror:2", grid(3), [0, 0], data_bytes_per_year=1), "twice"),
        (lambda: sw.energy_use("mirror:2", grid(3), [0, 3], data_bytes_per_year=1), "no node 3"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(sw.InvalidArgument, match=message):
        call()
