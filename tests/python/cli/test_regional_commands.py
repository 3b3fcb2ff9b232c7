"""Tests regional events and sensor networks in the plan and simulate commands."""

import dataclasses
import shlex

import pytest
from click.testing import CliRunner

import shardwell as sw
from shardwell.cli.commands.plan import plan
from shardwell.cli.commands.simulate import simulate
from support.commands import run, run_json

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
        (plan, "sites.csv --event radius=5km,every=100", "is not a duration"),
        (plan, "sites.csv --event radius=5km,rate=0.5", "ambiguous"),
        (plan, "sites.csv --event radius=5kg,rate=1%", "is not a distance"),
        (plan, "sites.csv --event radius=5km,rate=1%,lat=3", "a latitude and a longitude"),
        (plan, "sites.csv --event size=5km", "The keys are"),
        (plan, "sites.csv --event radius=1km,radius=2km", "given twice"),
        (plan, "sites.csv --afr 1% --mttf 1y", "give one"),
        (plan, "nodes.csv --energy 5J", "give --data too"),
        (plan, "nodes.csv --data 1MB --watts 5", "--watts is for a store"),
        (plan, "nodes.csv --data 1MB --energy 5W", "is not an energy"),
        (simulate, "xor1 --repair exp:1", "Missing option '--failure'"),
        (simulate, "xor1 --failure afr:1% --event radius=1m,rate=1%", "--event needs --nodes"),
        (simulate, "xor1 --nodes nodes.csv --sites 2", "cannot go with --nodes"),
        (simulate, "xor1 --nodes nodes.csv --range 5m", "needs --data"),
        (simulate, "xor1 --nodes sites.csv --group a1,z", "'z' is not in the list"),
        (simulate, "xor1 --nodes sites.csv --group a1,a1", "named twice"),
        (simulate, "rs:4+2 --nodes nodes.csv --site-failure afr:1%", "needs a site for n,0"),
    ],
)
def test_wrong_usage(command, line, message):
    done = CliRunner().invoke(command, line.split())
    assert done.exit_code == 2
    assert message in done.output
