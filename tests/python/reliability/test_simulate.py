"""The simulator against Markov chains solved here, closed forms and published figures."""

import itertools
import math

import numpy as np
import pytest

import shardwell as sw

YEAR = 8766


def exact_loss(spec, parts, hours):
    """Returns the probability of loss within `hours`, from the exact Markov chain.

    Each part is (blocks, mean life, mean repair). A state is a set of failed parts that the code
    survives.
    """
    code = sw.Code(spec)
    states = []
    for size in range(len(parts) + 1):
        sets = map(frozenset, itertools.combinations(range(len(parts)), size))
        states += [s for s in sets if code.can_recover([b for p in s for b in parts[p][0]])]
    number = {state: i for i, state in enumerate(states)}
    rates = np.zeros((len(states) + 1,) * 2)
    for state, i in number.items():
        for p, (_, life, repair) in enumerate(parts):
            rates[i, number.get(state ^ {p}, -1)] += 1 / (repair if p in state else life)
    return absorbed(rates, hours)


def absorbed(rates, hours):
    step = (rates - np.diag(rates.sum(axis=1))) * hours / 2**28
    return np.linalg.matrix_power(np.eye(len(rates)) + step, 2**28)[0, -1]


def exact_mds_loss(k, m, life, repair_rate, hours):
    """`repair_rate(down)` is how fast one of that many failed disks comes back."""
    rates = np.zeros((m + 2, m + 2))
    for down in range(m + 1):
        rates[down, down + 1] = (k + m - down) / life
        if down:
            rates[down, down - 1] = repair_rate(down)
    return absorbed(rates, hours)


def near(expected, share=0.1):
    return pytest.approx(expected, rel=share, abs=0)


def test_twelve_nines_are_measured():
    run = sw.simulate("rs:17+3", failure="afr:0.405%", repair="exp:6.5d")
    exact = exact_mds_loss(17, 3, YEAR / 0.00405, lambda down: down / 156, YEAR)
    assert run.loss_probability == near(exact)
    assert run.markov.loss_probability == near(exact, 1e-4)
    assert YEAR / run.markov.mttdl_hours == near(2.94e-11, 0.005)
    assert run.mttdl_hours == near(run.markov.mttdl_hours)
    assert run.mttdl_interval[0] < run.markov.mttdl_hours < run.mttdl_interval[1]
    assert run.is_precise
    assert run.interval[0] < run.loss_probability < run.interval[1] <= 1.05 * run.loss_probability
    assert "independent repairs" in run.model


@pytest.mark.parametrize("rare_events", [True, False])
def test_the_interval_is_as_wide_as_the_seeds_differ(rare_events):
    model = {"failure": "exp:1e4", "repair": "exp:200", "rare_events": rare_events}
    runs = [sw.simulate("rs:3+1", **model, seed=seed, max_missions=2048) for seed in range(24)]
    for values, spans in (
        ([run.loss_probability for run in runs], [run.interval for run in runs]),
        ([run.mttdl_hours for run in runs], [run.mttdl_interval for run in runs]),
    ):
        assert 1.5 < np.mean(np.diff(spans)) / 2 / np.std(values, ddof=1) < 3.3


def test_twenty_nines_are_measured():
    run = sw.simulate("rs:10+6", failure="afr:2%", repair="exp:24", precision=0.1)
    exact = exact_mds_loss(10, 6, YEAR / 0.02, lambda down: down / 24, YEAR)
    assert exact < 1e-20
    assert run.loss_probability == near(exact, 0.2)


@pytest.mark.full
@pytest.mark.parametrize(
    ("k", "m", "life", "repair", "rare_events"),
    [
        (3, 1, 10_000, 200, True),
        (3, 1, 10_000, 200, False),
        (4, 2, 50_000, 100, True),
        (17, 3, YEAR / 0.00405, 156, True),
    ],
)
def test_the_interval_covers_the_exact_answer_95_times_in_100(k, m, life, repair, rare_events):
    exact = exact_mds_loss(k, m, life, lambda down: down / repair, YEAR)
    model = {"failure": f"exp:{life}", "repair": f"exp:{repair}", "rare_events": rare_events}
    runs = [
        sw.simulate(f"rs:{k}+{m}", **model, seed=seed, max_missions=2048, threads=1)
        for seed in range(200)
    ]
    # A true 95% interval fails this once in a hundred sets of seeds.
    assert 182 <= sum(run.interval[0] <= exact <= run.interval[1] for run in runs) <= 197
    if rare_events:
        hours = runs[0].markov.mttdl_hours
        assert 180 <= sum(r.mttdl_interval[0] <= hours <= r.mttdl_interval[1] for r in runs) <= 198
    assert sum(run.loss_probability for run in runs) / len(runs) == near(exact, 0.015)


@pytest.mark.parametrize(
    ("spec", "hours"),
    [
        ("xor:6,parity=15/51", 3.99e7),
        ("xor:5,parity=7/11/29", 2.88e8),
        ("xor:4,parity=1/2/4/8", 6.59e7),
        ("xor:10,parity=127/911", 1.54e7),
        ("xor:9,parity=31/227/365", 5.28e7),
        pytest.param("xor:17,parity=1023/31775/105699", 1.44e7, marks=pytest.mark.full),
        pytest.param("xor:16,parity=511/7711/26215/43691", 5.42e7, marks=pytest.mark.full),
        ("rs:7+1", 1.01e7),
        ("rs:11+1", 4.06e6),
        ("rs:19+1", 1.55e6),
    ],
)
def test_mttdl_is_as_published_by_greenan_miller_and_wylie(spec, hours):
    run = sw.simulate(spec, failure="weibull:100000,1.12", repair="weibull:12,2,6", years=0.1)
    assert run.mttdl_hours == near(hours)
    assert run.markov is None


def test_disks_that_wear_out_and_are_never_repaired():
    run = sw.simulate("mirror:2", failure="weibull:2y,3,0.5y", repair="fixed:1000y", years=1.5)
    for point in run.curve[-10::3]:
        one = -math.expm1(-(((point.years - 0.5) / 2) ** 3))
        assert point.loss_probability == near(one**2)
    assert run.curve[0].years > 0.5
    # The mean of the later of two lifetimes.
    mean_years = 0.5 + 2 * math.gamma(4 / 3) * (2 - 2 ** (-1 / 3))
    assert run.mttdl_hours == near(mean_years * YEAR, 0.05)


def test_disks_of_unlike_shapes_fail_each_at_its_own_hazard():
    run = sw.simulate("mirror:2", failure=["weibull:3y,4", "exp:20y"], repair="fixed:1000y")
    assert run.loss_probability == near(math.expm1(-(3**-4)) * math.expm1(-1 / 20))


def test_a_repaired_disk_is_new():
    model = {"failure": "weibull:1000,2", "repair": "fixed:0.01", "precision": 0.1}
    mean = 1000 * math.gamma(1.5)
    # After its first few lives, each disk fails once in a mean life.
    assert sw.simulate("mirror:2", **model, years=2).loss_probability == near(
        2 * 0.01 / mean**2 * 2 * YEAR, 0.2
    )


def test_a_loss_that_is_all_but_certain():
    run = sw.simulate("rs:4+2", failure="exp:1000", repair="exp:100", years=100)
    assert 0.999 < run.interval[0] <= run.loss_probability <= run.interval[1] <= 1
    assert run.mttdl_hours == near(run.markov.mttdl_hours)


@pytest.mark.full
def test_unequal_disks_in_hosts_in_sites():
    spec, lives = "lrc:4+4,groups=2", [1e5] * 4 + [4e5] * 4
    hosts, sites = sw.Domains("host", 4, "exp:2e5"), [[0, 4], [1, 3, 5]]
    run = sw.simulate(
        spec,
        failure=[f"exp:{life}" for life in lives],
        repair="exp:50",
        domains=[hosts, sw.Domains("site", sites, "exp:1e7", "exp:700")],
    )
    parts = [([block], life, 50) for block, life in enumerate(lives)]
    parts += [([h, h + 4], 2e5, 50) for h in range(4)] + [(site, 1e7, 700) for site in sites]
    exact = exact_loss(spec, parts, YEAR)
    assert run.loss_probability == near(exact)
    assert run.markov.loss_probability == near(exact, 1e-4)


def test_a_rare_site_failure_is_not_missed_among_disk_failures():
    sites = sw.Domains("site", 2, "exp:1e12")
    run = sw.simulate("rs:4+3", failure="exp:1e6", repair="exp:10", domains=sites)
    parts = [([b], 1e6, 10) for b in range(7)] + [(range(s, 7, 2), 1e12, 10) for s in (0, 1)]
    assert run.loss_probability == near(exact_loss("rs:4+3", parts, YEAR))
    assert run.markov.loss_probability == near(YEAR / 1e12, 0.01)


@pytest.mark.full
def test_the_few_fatal_patterns_of_a_sparse_code_are_found():
    run = sw.simulate("chain:15,d=4", failure="exp:1e6", repair="fixed:10", precision=0.1)
    # Each of the 30 fatal sets of four is completed by any of its disks.
    assert run.loss_probability == near(30 * 4 * 1e-6 * (10 / 1e6) ** 3 * YEAR, 0.15)


def test_rebuild_time_follows_from_capacity_bandwidth_and_the_repair_plan():
    # A disk is read in 10 hours. Then the rate of loss is pairs * 2 * rebuild / life^2.
    model = {
        "failure": "exp:1e6",
        "capacity_bytes": "3.6TB",
        "bandwidth_bytes_per_second": "100MB/s",
    }
    for spec, pairs, reads in (("rs:6+1", 21, 6), ("lrc:6+2,groups=2", 12, 3)):
        for wait in (0, 30):
            run = sw.simulate(spec, **model, repair=f"fixed:{wait}")
            assert run.loss_probability == near(pairs * 2 * (wait + 10 * reads) / 1e12 * YEAR)


def test_rebuilds_share_the_bandwidth():
    # Two rebuilds at half speed stay in danger twice as long.
    shared = sw.simulate(
        "rs:4+2", failure="exp:1e6", capacity_bytes="3.6TB", bandwidth_bytes_per_second="100MB/s"
    )
    assert shared.loss_probability == near(2 * 20 * 3 * 40**2 / 1e18 * YEAR)


@pytest.mark.full
def test_a_limit_on_bandwidth_reverses_the_ranking_of_reed_solomon_and_an_lrc():
    def both(**repair):
        model = {"failure": "afr:4%", "capacity_bytes": "16TB", "years": 10, "max_missions": 2048}
        return [sw.simulate(spec, **model, **repair) for spec in ("rs:12+4", "lrc:12+4,groups=2")]

    reed_solomon, lrc = both(bandwidth_bytes_per_second="10GB/s")
    assert reed_solomon.interval[1] < lrc.interval[0]
    reed_solomon, lrc = both(bandwidth_bytes_per_second="15MB/s")
    assert lrc.interval[1] < reed_solomon.interval[0]


def test_critical_regions_shrink_what_a_loss_costs():
    model = {"failure": "exp:1e5", "repair": "fixed:20"}
    whole = sw.simulate("rs:3+1", **model, critical_regions=False)
    # Two of four disks hold half of the data, on average, and the first is half rebuilt.
    assert whole.nomdl_bytes_per_tb == near(whole.loss_probability * 0.5e12, 0.03)
    part = sw.simulate("rs:3+1", **model)
    assert part.nomdl_bytes_per_tb == near(part.loss_probability * 0.25e12, 0.05)


@pytest.mark.parametrize(("scrub", "lying_hours"), [(None, YEAR / 2), ("400h", 197), ("20h", 10)])
def test_scrubbing_limits_the_latent_errors_that_a_rebuild_meets(scrub, lying_hours):
    model = {
        "failure": "exp:1e9",
        "repair": "fixed:40",
        "sector_errors_per_year": 0.001,
        "capacity_bytes": "1TB",
    }
    run = sw.simulate("rs:3+1", **model, scrub_hours=scrub)
    errors = 3 * 0.001 * (lying_hours + 40 / 2) / YEAR
    assert run.loss_probability == near(4 * YEAR / 1e9 * errors, 0.05)
    assert run.mttdl_hours > 0


def test_a_rebuild_finds_the_bad_sectors_of_the_whole_stripe():
    run = sw.simulate(
        "rs:3+1", failure="exp:2000", repair="fixed:1e-9", sector_errors_per_year=1e-3
    )
    # Errors gather for the 500 hours since any of the four disks last failed.
    per_hour = 4 / 2000 * 3 * 1e-3 * 500 / YEAR
    assert run.loss_probability == near(per_hour * (YEAR - 500))
    assert run.mttdl_hours == near(1 / per_hour)


@pytest.mark.parametrize("errors_a_disk", [1e-3, 0.2])
def test_each_rebuild_risks_only_the_disks_that_it_needs_and_only_once(errors_a_disk):
    # Two mirrors. One disk of each is down half of the time, and its copy never is.
    failure = ["exp:500"] * 2 + ["exp:1e15"] * 2
    model = {
        "repair": "exp:500",
        "capacity_bytes": "1TB",
        "read_errors_per_bit": errors_a_disk / 8e12,
    }
    run = sw.simulate(
        "xor:2,parity=1/2", failure=failure, **model, years=0.3, critical_regions=False
    )
    fatal = -math.expm1(-errors_a_disk)
    one = absorbed(np.array([[0, 1 - fatal, fatal], [1, 0, 0], [0, 0, 0]]) / 500, 0.3 * YEAR)
    assert run.loss_probability == near(1 - (1 - one) ** 2, 0.05)


def test_a_bad_sector_is_fatal_only_in_the_critical_region():
    model = {
        "failure": "exp:1e7",
        "repair": "fixed:20",
        "read_errors_per_bit": 1e-16,
        "capacity_bytes": "1TB",
    }
    second_failures = 6 * 5 * 20 / 1e14 * YEAR
    whole = sw.simulate("rs:4+2", **model, critical_regions=False)
    assert whole.loss_probability == near(second_failures * 4 * 8e-4, 0.05)
    assert sw.simulate("rs:4+2", **model).loss_probability == near(whole.loss_probability / 2)


def test_a_bad_sector_costs_sectors_and_not_disks():
    run = sw.simulate(
        "mirror:2",
        failure="exp:1e13",
        repair="fixed:0.001",
        read_errors_per_bit=1e-15,
        capacity_bytes="1TB",
    )
    assert run.nomdl_bytes_per_tb == near(run.loss_probability * 4096, 0.05)


def test_where_no_loss_was_seen_there_is_an_upper_bound():
    plain = sw.simulate(
        "rs:4+2", failure="afr:1%", repair="exp:9", rare_events=False, max_missions=10240
    )
    impossible = sw.simulate("rs:4+2", failure="weibull:1e5,2,2y", repair="exp:9")
    for run in (plain, impossible):
        assert run.is_upper_bound
        assert run.interval == (0, run.loss_probability)
        assert (1 - run.loss_probability) ** run.missions == pytest.approx(0.025)
        assert run.nomdl_bytes_per_tb > 0
        assert not run.is_precise
