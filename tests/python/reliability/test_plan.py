"""Plans, against arithmetic and against the stores that they make."""

import math
import os
import random
import re
import shlex
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.in_process import invoke_json

TB = 10**12
WEEK = 7 / 365.25


def disks(count, capacity=8 * TB, afr=0.02, **more):
    return [sw.PlannedDevice(f"/mnt/{i}", capacity, afr=afr, **more) for i in range(count)]


def only(devices, spec, **options):
    (proposal,) = sw.plan(devices, codes=spec, **options).proposals
    return proposal


def mds_loss(n, m, afr=0.02, repair_years=WEEK):
    """Returns the yearly rate at which a device fails while m others are down."""
    return math.comb(n, m) * (afr * repair_years) ** m * (n - m) * afr


def test_the_roomiest_code_that_has_the_nines_comes_first():
    found = sw.plan(disks(12), sw.Goal(nines=8))
    assert mds_loss(12, 2) > 1e-8 > mds_loss(12, 3)
    best = found.proposals[0]
    assert (best.code, best.survives_devices, best.placement) == ("rs:9+3", 3, None)
    assert best.yearly_loss == pytest.approx(mds_loss(12, 3), rel=0.01)
    assert best.usable_bytes == pytest.approx(72 * TB, rel=1e-4)
    assert all(one.meets_goal and one.nines >= 8 for one in found.proposals)
    sizes = [one.usable_bytes for one in found.proposals]
    assert len(sizes) > 2 and sizes == sorted(sizes, reverse=True)


def test_each_kind_of_goal_holds():
    def best(**goal):
        proposals = sw.plan(disks(10), sw.Goal(**goal), count=2).proposals
        assert all(one.meets_goal for one in proposals)
        return proposals[0]

    assert best(overhead=1.25).code == "rs:8+2"
    assert best(usable_bytes=55 * TB).code == "rs:7+3"
    cheap = best(nines=5, repair_reads=3.5)
    assert cheap.repair_reads <= 3.5 and cheap.nines >= 5 and not cheap.code.startswith("rs:")
    assert best(nines=5, rank="repair").code == "mirror:3"
    frugal = best(watts=3 * 10.2 + 7 * 2.5)
    assert (frugal.survives_devices, frugal.power.awake_disks) == (2, 3)


def test_a_high_failure_rate_reaches_the_init_line():
    assert sw.plan(disks(2, afr=0.25)).devices[0] == "/mnt/0,capacity=8TB,afr=25%"


def test_a_goal_out_of_reach_gives_the_nearest():
    found = sw.plan(disks(3), sw.Goal(nines=12))
    assert (found.proposals[0].code, found.proposals[0].meets_goal) == ("mirror:3", False)


def test_with_no_goal_it_is_six_nines_or_what_is_to_be_had():
    assert sw.plan(disks(6), count=1).goal == sw.Goal(nines=6, rank="space")
    pair = sw.plan(disks(2))
    assert pair.goal.nines < 6 and pair.proposals[0].meets_goal


def test_stripes_on_more_devices_than_blocks_are_all_counted():
    assert only(disks(12), "rs:4+2").yearly_loss == pytest.approx(2 * mds_loss(6, 2), rel=0.01)
    assert only(disks(7), "rs:4+2").yearly_loss == pytest.approx(mds_loss(7, 2), rel=0.01)


def test_a_limit_on_bandwidth_gives_cheap_repair_its_credit():
    slow = sw.PlanAssumptions(repair_hours=0, bandwidth_bytes_per_second=50e6)
    years = 4 * 8 * TB / 50e6 / 3600 / 8766
    loss = only(disks(6), "rs:4+2", assumptions=slow).yearly_loss
    assert loss == pytest.approx(mds_loss(6, 2, repair_years=years), rel=0.01)
    chain, chain_slowly = (only(disks(8), "chain:4,d=3", assumptions=one) for one in (None, slow))
    assert chain_slowly.yearly_loss / chain.yearly_loss == pytest.approx(
        (years / 2 / WEEK) ** 2, rel=0.01
    )


def test_a_repair_is_cheap_only_while_one_block_is_lost():
    slow = sw.PlanAssumptions(repair_hours=0, bandwidth_bytes_per_second=200e6)
    less, rs = (only(disks(9), spec, assumptions=slow) for spec in ("less:6+3", "rs:6+3"))
    # Of the three outages that come before a loss, only the first is shorter.
    gain = rs.yearly_loss / less.yearly_loss
    assert gain == pytest.approx(6 / less.repair_reads, rel=0.01)
    model = {"failure": "2%", "capacity_bytes": 8 * TB, "bandwidth_bytes_per_second": 200e6}
    runs = [sw.simulate(one.code, **model, max_missions=1024) for one in (rs, less)]
    assert gain == pytest.approx(runs[0].loss_probability / runs[1].loss_probability, rel=0.25)
    assert sw.plan(disks(9), sw.Goal(overhead=1.5), assumptions=slow).proposals[0] == less


def test_the_nines_of_several_sites_need_a_code_that_survives_one():
    devices = [sw.PlannedDevice(f"/mnt/{i}", 8 * TB, site="abc"[i % 3]) for i in range(9)]
    best = sw.plan(devices, sw.Goal(nines=4), count=1).proposals[0]
    assert (best.overhead, best.survives_site) == (1.5, True)
    exposed = only(devices, "rs:7+2")
    assert not exposed.survives_site
    survived = [only(devices, f"rs:{k}+{9 - k}").survives_sites for k in (7, 6, 4, 3)]
    assert survived == [0, 1, 1, 2]
    assert exposed.yearly_loss == pytest.approx(3 * 0.002, rel=0.01)


def test_power_counts_each_sites_controller_and_no_bucket():
    devices = [*disks(4, site="home", watts=6), sw.PlannedDevice("s3://bucket", site="cloud")]
    power = only(devices, "rs:3+2", power=sw.PowerModel(controller_watts=30)).power
    assert (power.watts, power.watts_all_awake) == pytest.approx((30 + 3 * 6 + 2.5, 30 + 4 * 6))


SLOW_LINK = sw.PlanAssumptions(bandwidth_bytes_per_second=1e6)
BUCKETS = [sw.PlannedDevice(f"s3://{name}") for name in "abc"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sw.plan(disks(1)), "two devices"),
        (lambda: sw.plan(disks(129)), "at most 128 devices"),
        (lambda: sw.plan(disks(4), codes="rs:1000+10"), "at most 64 blocks"),
        (lambda: sw.plan(disks(4), sw.Goal(overhead=0.5)), "above 1"),
        (lambda: sw.plan(disks(4), sw.Goal(nines=0)), "above zero"),
        (lambda: sw.plan(disks(4), sw.Goal(rank="price")), "rank"),
        (lambda: sw.plan(disks(4), assumptions=sw.PlanAssumptions(repair_hours=0)), "instant"),
        (lambda: sw.plan(disks(4), count=0), "at least one proposal"),
        (lambda: sw.plan(BUCKETS, assumptions=SLOW_LINK), "these devices have no limit"),
        (lambda: sw.plan(["/mnt/a", "/mnt/b"]), "PlannedDevice"),
        (lambda: disks(2, afr=1.5), "below 100%"),
    ],
)
def test_what_cannot_be_planned_is_refused(call, cause):
    with pytest.raises(sw.InvalidArgument, match=cause):
        call()


def placements(folders):
    """For each arena, the index of the device that holds each of its shards."""
    arenas = {}
    for index, folder in enumerate(folders):
        for shard in Path(folder, "arenas").rglob("*"):
            if shard.is_file():
                name, position = shard.name.rsplit(".", 1)
                arenas.setdefault(name, {})[int(position)] = index
    return {tuple(held[i] for i in sorted(held)) for held in arenas.values()}


def test_the_init_line_makes_the_store_with_the_planned_placement(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = ["-a", "b's disk", "c,d=e", *"defgh"]
    rates = [5, 1, 9, 1.5, 7, 2, 3, 8]
    rows = [f"{folder};200 MB;{rate}%" for folder, rate in zip(folders, rates, strict=True)]
    Path("devices.csv").write_text("\n".join(["location;capacity;afr", *rows]))
    spec = "xor:5,parity=7/11/29"
    (proposal,) = run_json("plan", "devices.csv", "--code", spec, "--store", "my store")[
        "proposals"
    ]
    # Blocks 4 and 7 are the one fatal pair, and so belong on the two best devices.
    assert {proposal["placement"][4], proposal["placement"][7]} == {1, 3}
    program, *arguments = shlex.split(proposal["init"])
    assert program == "shardwell"
    run(*arguments)
    with sw.Store.open("my store") as store:
        assert store.status().usable_bytes == pytest.approx(proposal["usable_bytes"], rel=1e-6)
        for _ in range(3):
            store.put(os.urandom(5000))
            store.flush()
    assert placements(folders) == {tuple(proposal["placement"])}


def test_unequal_disks_are_filled_in_the_planned_shares(tmp_path):
    sizes = [100, 200, 400, 300, 100]
    devices = [sw.PlannedDevice(str(tmp_path / f"d{i}"), mb * 10**6) for i, mb in enumerate(sizes)]
    found = sw.plan(devices, sw.Goal(nines=3))
    best = found.proposals[0]
    assert best.usable_bytes > only(devices, "rs:4+1").usable_bytes * 1.5
    with sw.Store.create(tmp_path / "store", devices=found.devices, code=best.code) as store:
        status = store.status()
        assert status.usable_bytes == pytest.approx(best.usable_bytes, rel=1e-6)
        store.put(random.Random(1).randbytes(5000))
        store.flush()
        assert store.status().survives_devices == best.survives_devices
    for placement in placements(device.location for device in devices):
        assert all(abs(placement.count(i) - share) < 1 for i, share in enumerate(best.shares))


@pytest.fixture
def racks(tmp_path, monkeypatch):
    """Three racks of three very large disks, in racks.csv."""
    monkeypatch.chdir(tmp_path)
    rows = (f"{rack},500TB,{rack},3\n" for rack in "abc")
    Path("racks.csv").write_text("".join(["name,capacity,rack,disks\n", *rows]))


def test_the_command_compares_all_the_codes_that_are_named(racks):
    line = "plan racks.csv --code rs:7+2 --code rs:3+6 --code rs:6+3 --nines 99.9999%"
    text = run(*line.split()).stdout
    assert "Goal: 6 nines" in text and text.count("shardwell init") == 1
    rows = re.findall(r"(?m)^(\S) +(rs:\S+) .* ([\d,.]+) TB .*  (\d devices.*)", text)
    assert rows == [
        ("1", "rs:3+6", "1,500.0", "6 devices or 2 sites"),
        ("-", "rs:6+3", "3,000.0", "3 devices or 1 site"),
        ("-", "rs:7+2", "3,500.0", "2 devices"),
    ]
    assert [one["code"] for one in invoke_json(line)["others"]] == ["rs:6+3", "rs:7+2"]


def test_the_command_says_what_its_goal_cost_or_that_it_was_lowered(racks):
    # Two of three sites are lost together about twice in a million years.
    assert "rs:5+4 misses the goal, with about 5." in run("plan", "racks.csv").stdout
    lowered = run("plan", "racks.csv", "--code", "rs:7+2").stdout
    assert "Goal: 2 nines a year, as no code reaches 6;" in lowered
    assert (
        "Give 99.999%, or 5 nines" in run("plan", "racks.csv", "--nines", 99.999, status=2).stderr
    )
    assert "Give 99.99%" in run("plan", "racks.csv", "--nines", 0.9999, status=2).stderr


def test_a_blank_column_of_sites_leaves_the_racks_as_sites(racks):
    Path("racks.csv").write_text("name,capacity,site,rack\na,1TB,,left\nb,1TB,,right\n")
    assert [device.site for device in sw.read_devices("racks.csv")] == ["left", "right"]


@pytest.mark.full
def test_the_command_shows_its_goal_its_assumptions_and_a_picture(tmp_path):
    (tmp_path / "list.toml").write_text('[[device]]\npath = "/mnt/d"\nsize = "4TB"\ncount = 6\n')
    options = ["--nines", 6, "--afr", "1 %", "--repair", "36h", "--plot", tmp_path / "plan.svg"]
    text = run("plan", tmp_path / "list.toml", *options).stdout
    for part in ("6 nines", "36 hours", "1% a year for 6 devices", "16.0 TB"):
        assert part in text
    assert "shardwell init STORE --code rs:4+2 /mnt/d1,capacity=4TB,afr=1% /mnt/d2," in text
    assert "1. rs:4+2" in (tmp_path / "plan.svg").read_text()
    assert "no code meets" in run("plan", tmp_path / "list.toml", "--watts", "5W", status=3).stderr
