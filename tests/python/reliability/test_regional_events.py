"""Regional events, in estimates, simulations and plans, against plain enumeration."""

import math
import random

import pytest

import shardwell as sw
from support import region_models as model

TB = 10**12
TRIANGLE = [(0, 0), (30, 5), (10, 40)]
FIVE = [(0, 0), (35, 0), (70, 10), (20, 45), (60, 50)]
XOR1 = ["A BC", "B CD", "C DE", "D AE", "E AB"]


def flat(points):
    return [sw.Position(x_meters=x, y_meters=y) for x, y in points]


def earth(places):
    return [sw.Position(latitude=north, longitude=east) for north, east in places]


def nodes_at(points):
    return [sw.StorageNode(f"n{i}", position) for i, position in enumerate(flat(points))]


def shares(positions, radius):
    domains = sw.regional_domains(positions, sw.RegionalEvent(radius_meters=radius, per_year=1))
    return {frozenset(domain.blocks): domain.afr for domain in domains}


def assert_same_shares(found, expected, within):
    for taken in found.keys() | expected.keys():
        assert found.get(taken, 0) == pytest.approx(expected.get(taken, 0), abs=within), taken


def failures_of(points, afr, repair_hours, event):
    regions = model.flat_shares(points, event.radius_meters).items()
    lone = [(frozenset([node]), afr, repair_hours) for node in range(len(points))]
    return lone + [(taken, event.per_year * share, event.repair_hours) for taken, share in regions]


def assert_agrees(run, exact):
    low, high = run.interval
    assert high - low < 0.5 * exact
    assert abs(run.loss_probability - exact) < high - low


def test_distances_on_the_earth():
    # A degree of a great circle is 60 nautical miles, to within the Earth's flattening.
    for a, b in [((0, 179.5), (0, -179.5)), ((89.5, 0), (89.5, 180)), ((-34, 18), (-33, 18))]:
        one, other = earth([a, b])
        assert one.distance_meters(other) == pytest.approx(60 * 1852, rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_shares_on_a_map(seed):
    draw = random.Random(seed).uniform
    points = [(5e5 + draw(0, 100), -4e6 + draw(0, 100)) for _ in range(3 + seed)]
    assert_same_shares(shares(flat(points), 40), model.flat_shares(points, 40), 1e-4)


@pytest.mark.parametrize("radius", [5, 50**0.5, 10, 1000])
def test_shares_where_circles_touch_and_meet_and_coincide(radius):
    points = [(x, y) for x in (0, 10, 20) for y in (0, 10)] + [(0, 0)]
    assert_same_shares(shares(flat(points), radius), model.flat_shares(points, radius), 1e-4)


@pytest.mark.parametrize(("degrees", "radius"), [(1e-4, 10), (1, 80e3), (20, 2000e3)])
def test_shares_on_the_earth(degrees, radius):
    places = [(45 + degrees * a, 10 + degrees * b) for a, b in [(0, 0), (-1, 0), (0, 1), (-0.4, 1)]]
    assert_same_shares(shares(earth(places), radius), model.earth_shares(places, radius), 5e-4)


def test_the_date_line_and_the_poles_are_no_edges():
    usual = shares(earth([(0, 0), (0, 1)]), 1e5)
    for places in [(0, 179.5), (0, -179.5)], [(90, 0), (89, 33)], [(-89.5, 0), (-89.5, 180)]:
        assert_same_shares(shares(earth(places), 1e5), usual, 1e-9)
    assert shares(earth([(90, 0), (90, 77)]), 1e5) == {frozenset([0, 1]): pytest.approx(1)}


def test_an_event_with_a_centre_takes_the_same_nodes_each_time():
    (centre,) = flat([(35, 0)])
    volcano = sw.RegionalEvent(radius_meters=35, per_year=0.1, repair_hours=5, at=centre)
    assert sw.regional_domains(flat(FIVE), volcano) == [sw.FailureDomain((0, 1), 0.1, 5)]
    assert sw.regional_domains(flat([(900, 0)]), volcano) == []


@pytest.mark.parametrize(
    ("code", "is_lost"),
    [("xor1", model.xor_is_lost(XOR1)), ("rs:2+3", lambda down: len(down) > 3)],
)
@pytest.mark.parametrize("rare_events", [True, False])
def test_simulation_without_repair_agrees_with_enumeration(code, is_lost, rare_events):
    event = sw.RegionalEvent(radius_meters=35, per_year=0.2, repair_hours=1e12)
    failures = [one[:2] for one in failures_of(FIVE, 0.1, None, event)]
    run = sw.simulate(
        code,
        nodes=nodes_at(FIVE),
        events=event,
        failure="afr:10%",
        repair="fixed:1e12",
        years=2,
        rare_events=rare_events,
        max_missions=2048,
    )
    assert_agrees(run, model.loss_without_repair(5, failures, is_lost, years=2))


@pytest.mark.parametrize(("code", "most"), [("mirror:3", 2), ("rs:4+2", 1)])
def test_simulation_with_repair_agrees_with_enumeration(code, most):
    event = sw.RegionalEvent(radius_meters=20, per_year=0.3, repair_hours=200)
    failures = failures_of(TRIANGLE, 0.5, 100, event)
    exact = model.loss_with_repair(failures, lambda down: len(down) > most, years=1)
    run = sw.simulate(
        code,
        nodes=nodes_at(TRIANGLE),
        events=event,
        failure="afr:50%",
        repair="exp:100",
        max_missions=4096,
    )
    assert_agrees(run, exact)
    assert run.markov.loss_probability == pytest.approx(exact, rel=2e-3)
    assert "3 nodes" in run.model and "events of radius 20 m" in run.model


def test_a_failure_waits_for_the_next_verification():
    # A copy is missing for half the period and then its repair, and the other must fail meanwhile.
    run = sw.simulate(
        "mirror:2",
        failure="afr:5%",
        repair="fixed:50",
        verify_hours=200,
        years=10,
        max_missions=4096,
    )
    assert_agrees(run, 10 * 2 * 0.05**2 * (100 + 50) / model.YEAR)
    assert "verifying every 200h" in run.model


@pytest.mark.parametrize(("code", "most"), [("mirror:3", 2), ("rs:2+1", 1)])
def test_plans_agree_with_enumeration(code, most):
    event = sw.RegionalEvent(radius_meters=20, per_year=0.3, repair_hours=200)

    def exact(wait):
        failures = [(*one[:2], one[2] + wait) for one in failures_of(TRIANGLE, 0.5, 100, event)]
        return pytest.approx(model.steady_loss(failures, lambda down: len(down) > most), rel=2e-3)

    devices = [sw.PlannedDevice(f"d{i}", TB, position=at) for i, at in enumerate(flat(TRIANGLE))]
    assumed = sw.PlanAssumptions(afr=0.5, repair_hours=100)
    store = sw.plan(devices, codes=code, events=event, assumptions=assumed)
    assert store.proposals[0].yearly_loss == exact(0)

    disks = [sw.FailureDomain([block], 0.5, 100) for block in range(3)]
    assert sw.yearly_loss(code, disks + sw.regional_domains(flat(TRIANGLE), event)) == exact(0)

    sensors = sw.plan_sensors(
        nodes_at(TRIANGLE),
        data_bytes_per_year=1e6,
        codes=code,
        events=event,
        afr=0.5,
        repair_hours=100,
        verify_hours=[500],
    )
    assert sensors.proposals[0].yearly_loss == exact(250)


def two_near_sites_and_a_far_one():
    places = dict(zip("abc", earth([(0, 0), (0, 0.1), (10, 0)]), strict=True))
    return [
        sw.PlannedDevice(f"{site}{i}", TB, site, position=None if i else position)
        for site, position in places.items()
        for i in range(2)
    ]


def test_a_plan_pays_for_sites_that_one_flood_can_take():
    devices, goal = two_near_sites_and_a_far_one(), sw.Goal(nines=4)
    flood = sw.RegionalEvent(radius_meters=50e3, per_year=0.01)
    assert sw.plan(devices, goal, count=1).proposals[0].overhead == 1.5
    assert sw.plan(devices, goal, count=1, events=flood).proposals[0].overhead == 3
    half = math.radians(0.1) * model.EARTH / 100e3
    lens = 2 / math.pi * (math.acos(half) - half * math.sqrt(1 - half**2))
    (narrow,) = sw.plan(devices, codes="rs:4+2", events=flood).proposals
    assert narrow.yearly_loss == pytest.approx(0.01 * lens, rel=0.03)


def test_a_device_without_a_position_is_not_taken_for_safe():
    flood = sw.RegionalEvent(radius_meters=50e3, per_year=0.01)
    devices = two_near_sites_and_a_far_one()
    with pytest.raises(sw.InvalidArgument, match="s3://b has no position"):
        sw.plan([*devices, sw.PlannedDevice("s3://b")], events=flood)
    moved = sw.PlannedDevice("a2", TB, "a", position=earth([(5, 5)])[0])
    with pytest.raises(sw.InvalidArgument, match="a1 has no position, and the others at a have"):
        sw.plan([*devices, moved], events=flood)
    with pytest.raises(sw.InvalidArgument, match="none has them"):
        sw.plan([sw.PlannedDevice("a"), sw.PlannedDevice("b")], events=flood)


def test_a_host_takes_whole_nodes():
    def run(blocks):
        hosts = sw.Domains("host", blocks, "afr:1%")
        return sw.simulate("xor1", domains=hosts, max_missions=1024, **RATES)

    dealt = run(4)  # Node i holds blocks i and i + 5.
    assert dealt.markov == run([[0, 5, 4, 9], [1, 6], [2, 7], [3, 8]]).markov
    assert dealt.markov != run([[0, 4, 8], [1, 5, 9], [2, 6], [3, 7]]).markov
    assert dealt.code == "xor1"
    with pytest.raises(sw.InvalidArgument, match="hosts must be from 1 to 5"):
        run(6)


EVENT = sw.RegionalEvent(radius_meters=10, per_year=1)
RATES = {"failure": "afr:1%", "repair": "exp:24"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sw.Position(latitude=1), "a latitude and a longitude"),
        (lambda: sw.Position(latitude=91, longitude=0), "latitude must be"),
        (lambda: sw.Position(x_meters=math.nan, y_meters=0), "x_meters must be"),
        (lambda: sw.RegionalEvent(radius_meters=0, per_year=1), "radius"),
        (lambda: sw.RegionalEvent(radius_meters=1, per_year=0), "events a year"),
        (lambda: sw.RegionalEvent(radius_meters=1, per_year=1, at=(0, 0)), r"Position\("),
        (lambda: sw.regional_domains(flat([(0, 0)]) + earth([(0, 0)]), EVENT), "all as x and y"),
        (lambda: sw.regional_domains(flat((i, 0) for i in range(129)), EVENT), "128 positions"),
        (lambda: sw.regional_domains(flat(FIVE), [EVENT] * 17), "16 kinds"),
        (lambda: sw.simulate("mirror:2", events=EVENT, **RATES), "need nodes"),
        (lambda: sw.simulate("mirror:2", nodes=nodes_at(FIVE), **RATES), "at most 2 nodes"),
        (lambda: sw.simulate("xor1", nodes=nodes_at(TRIANGLE), **RATES), "xor1 takes 5 nodes"),
        (lambda: sw.simulate("xor1", nodes=nodes_at(FIVE), repair="exp:1"), "n0 has no afr"),
        (lambda: sw.simulate("mirror:2", verify_hours=-1, **RATES), "between verifications"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(sw.InvalidArgument, match=message):
        call()
