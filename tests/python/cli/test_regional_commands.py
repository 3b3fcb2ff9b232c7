"""Tests regional events and sensor networks in the plan and simulate commands."""

import dataclasses
import shlex

import pytest
from click.testing import CliRunner

import shardwell as sw
from shardwell.cli import _shardwell
from shardwell.cli.commands.plan import plan
from shardwell.cli.commands.simulate import simulate
from support.commands import run, run_json
from support.in_process import invoke_json

SITES = """\
location,capacity,site,latitude,longitude,count
a,1TB,A,0,0,2
b,1TB,B,0,0.1,2
c,1TB,C,10,0,2
"""
FIRE = ("--event", "radius=12m,every=10y,repair=2d")
NETWORK = ("--data", "1MB", "--range", "10m", "--mttf", "1y", "--repair", "12h", *FIRE)


@pytest.fixture(autouse=True)
def lists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sites.csv").write_text(SITES)
    (tmp_path / "nodes.csv").write_text(
        "name,x,y\n" + "".join(f'"n,{i}",{10 * i},0\n' for i in range(6))
    )


def output_of(line):
    done = CliRunner().invoke(_shardwell, line.split())
    assert done.exit_code == 0, done.output
    return done.output


def test_plan_and_simulate_agree_on_sites():
    flood = ("--event", "radius=50km,rate=1%")
    planned = run_json("plan", "sites.csv", "--code", "rs:2+4", "--site-afr", "5%", *flood)
    rates = ["--failure", "afr:2%", "--repair", "exp:7d"]
    rates += ["--site-failure", "afr:5%", "--site-repair", "exp:30d"]
    found = run_json(
        "simulate",
        "rs:2+4",
        "--nodes",
        "sites.csv",
        *flood,
        *rates,
        "--years",
        10,
        "--max-missions",
        1024,
    )
    assert planned["events"][0]["radius_meters"] == 50e3
    yearly = planned["proposals"][0]["yearly_loss"]
    assert found["markov"]["loss_probability"] == pytest.approx(10 * yearly, rel=0.02)


def test_plan_and_simulate_have_the_same_defaults(tmp_path):
    def exact(words):
        found = invoke_json(f"simulate rs:4+2 --years 10 --max-missions 1024 {words}")
        return pytest.approx(found["markov"]["loss_probability"] / 10, rel=0.02)

    def planned(rows):
        (tmp_path / "list.csv").write_text("name,size,site,count\n" + rows)
        return invoke_json("plan list.csv --code rs:4+2")["proposals"][0]["yearly_loss"]

    safe = planned("a,1TB,A,6")
    assert safe == exact("")
    assert safe == exact("--nodes list.csv --afr 2% --repair 7d")
    spread = planned("a,1TB,A,2\nb,1TB,B,2\nc,1TB,C,2")
    assert spread == exact("--sites 3")
    assert spread == exact("--nodes list.csv")
    assert safe == exact("--nodes list.csv --site-failure never")


def test_the_model_is_given_in_the_units_that_people_use():
    found = invoke_json("simulate rs:2+1 --failure exp:50y --repair fixed:156 --max-missions 1024")
    assert "3 disks failing as afr:2%, repaired in fixed:6.5d" in found["model"]


def test_a_proposal_s_line_simulates_it():
    found = run_json("plan", "nodes.csv", *NETWORK, "--energy", "0.2J/day", "--code", "mirror:3")
    best = found["proposals"][0]
    assert best["joules_per_year"] <= found["goal"]["joules_per_year"] == pytest.approx(73.05)
    words = shlex.split(best["simulate"])[1:]
    simulated = run_json(*words, "--max-missions", 2048, "--data", "1MB", "--range", "10m")
    low, high = simulated["interval"]
    assert (
        abs(simulated["loss_probability"] - best["yearly_loss"]) < high - low < best["yearly_loss"]
    )
    use = sw.energy_use(
        "mirror:3",
        sw.read_nodes("nodes.csv"),
        best["groups"][best["weakest_node"]],
        data_bytes_per_year=1e6,
        verify_hours=best["verify_hours"],
        afr=1,
        events=sw.RegionalEvent(radius_meters=12, per_year=0.1),
        energy=sw.EnergyModel(range_meters=10),
    )
    assert simulated["energy"] == pytest.approx(dataclasses.asdict(use))


def test_simulate_takes_the_capacity_of_the_list():
    def model(words):
        rates = "--failure afr:2% --bandwidth 1GB/s --max-missions 1024"
        return invoke_json(f"simulate {words} --nodes sites.csv {rates}")["model"]

    assert " 1 TB a disk" in model("rs:4+2")
    assert " 3 TB a disk" in model("rs:4+2 --capacity 3TB")
    assert " 0.5 TB a disk" in model("rs:8+4")  # Each device holds two blocks.


@pytest.mark.parametrize(
    "line",
    [
        "plan sites.csv --code mirror:3 --nines 1",
        "plan sites.csv --code mirror:3 --data 1MB --range 2000km",
        "simulate rs:4+2 --nodes sites.csv --failure afr:2% --repair exp:1 --max-missions 1024",
    ],
)
def test_a_centre_that_reaches_nothing_gets_a_warning(line):
    def output(latitude):
        return output_of(f"{line} --event radius=50km,every=100y,lat={latitude},lon=0")

    # Ten degrees are a thirty-sixth of the way around the Earth.
    assert "lat=-10,lon=0 destroys nothing: its centre is 1,111,951 m from" in output(-10)
    assert "destroys nothing" not in output(10)


@pytest.mark.parametrize(("spacing", "words"), [(15, ""), (25, " where possible, 1 near")])
def test_a_spacing_is_claimed_only_if_every_group_has_it(spacing, words):
    line = f"plan nodes.csv --data 1MB --code mirror:3 --spacing {spacing}m --count 1"
    assert f" {spacing} m apart{words}  " in output_of(f"{line} --event radius=10m,every=1y")


@pytest.mark.full
def test_a_budget_out_of_reach_is_drawn_with_the_nearest(tmp_path):
    done = run("plan", "nodes.csv", *NETWORK, "--energy", "1J", "--plot", "a.svg", status=3)
    assert "nothing meets the goal" in done.stderr and "Busiest J" in done.stdout
    for words in ("budget", "mirrors, near", "XOR codes, far", "Reed-Solomon, far", "verify"):
        assert words in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("command", "line", "message"),
    [
        (plan, "sites.csv --event radius=5km", "either rate or every"),
        (plan, "sites.csv --event radius=5km,every=100", "every=100 needs a unit"),
        (plan, "sites.csv --event radius=50,every=100y", "radius=50 needs a unit"),
        (plan, "sites.csv --event radius=5km,every=100y,repair=60", "repair=60 needs a unit"),
        (plan, "sites.csv --event radius=5km,rate=0.5", "ambiguous"),
        (plan, "sites.csv --event radius=5kg,rate=1%", "is not a distance"),
        (plan, "sites.csv --event radius=5km,rate=1%,lat=3", "a latitude and a longitude"),
        (plan, "sites.csv --event size=5km", "The keys are"),
        (plan, "sites.csv --event radius=1km,radius=2km", "given twice"),
        (plan, "sites.csv --afr 1% --mttf 1y", "give one"),
        (plan, "nodes.csv --energy 5J", "give --data too"),
        (plan, "nodes.csv --data 1MB --watts 5", "--watts is for a store"),
        (plan, "nodes.csv --data 1MB --energy 5W", "is not an energy"),
        (simulate, "xor1 --site-failure 1%", "needs --sites"),
        (simulate, "xor1 --failure afr:1% --event radius=1m,rate=1%", "--event needs --nodes"),
        (simulate, "xor1 --nodes nodes.csv --sites 2", "cannot go with --nodes"),
        (simulate, "xor1 --nodes nodes.csv --range 5m", "needs --data"),
        (simulate, "xor1 --nodes sites.csv --group a1,z", "'z' is not in the list"),
        (simulate, "xor1 --nodes sites.csv --group a1,a1", "named twice"),
        (simulate, "rs:4+2 --nodes nodes.csv --site-failure afr:1%", "needs sites in the list"),
    ],
)
def test_wrong_usage(command, line, message):
    done = CliRunner().invoke(command, line.split())
    assert done.exit_code == 2
    assert message in done.output
