"""Tests the simulate command."""

import json
import subprocess
import sys

import pytest

import shardwell as sw

MODEL = ("--failure", "exp:100000", "--repair", "exp:24")


def simulate(*arguments):
    command = [sys.executable, "-m", "shardwell", "simulate", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_json_has_the_probability_and_its_interval():
    found = json.loads(simulate("rs:7+1", *MODEL, "--years", 10, "--json").stdout)
    low, high = found["interval"]
    assert low < found["loss_probability"] < high
    assert found["loss_probability"] == pytest.approx(56 * 24 / 1e10 * 87660, rel=0.1)
    assert found["markov"]["states"] == 3
    assert found["curve"][-1]["years"] == 10


def test_every_option_reaches_the_model():
    flags = """--years 2 --capacity 4TB --bandwidth 1Gbit/s --sector-errors 0.01 --scrub 2w
        --read-errors 1e-17 --no-critical-regions --hosts 4 --host-failure afr:1% --sites 2
        --site-failure afr:0.01% --site-repair fixed:30d --seed 3 --precision 0.1%
        --max-missions 1024 --json"""
    done = simulate("rs:4+4", *MODEL, *flags.split())
    expected = sw.simulate(
        "rs:4+4",
        failure="exp:100000",
        repair="exp:24",
        years=2,
        capacity_bytes=4e12,
        bandwidth_bytes_per_second=125e6,
        sector_errors_per_year=0.01,
        scrub_hours=336,
        read_errors_per_bit=1e-17,
        critical_regions=False,
        domains=[sw.Domains("host", 4, "afr:0.01"), sw.Domains("site", 2, "afr:1e-4", "fixed:720")],
        seed=3,
        precision=0.001,
        max_missions=1024,
    )
    found = json.loads(done.stdout)
    assert found["model"] == expected.model
    assert found["loss_probability"] == pytest.approx(expected.loss_probability)
    assert "short of the precision" in done.stderr


@pytest.mark.full
def test_several_codes_are_described_and_drawn(tmp_path):
    flags = ("--no-rare-events", "--max-missions", 4096, "--years", 5, "--plot", tmp_path / "a.svg")
    text = simulate("rs:7+1", "rs:4+3", *MODEL, *flags).stdout
    for words in ("95%", "NOMDL", "MTTDL", "Exact (Markov)", "8 disks", "no loss was seen"):
        assert words in text
    picture = (tmp_path / "a.svg").read_text()
    assert "rs:7+1: 0.00" in picture
    assert "rs:4+3: no loss seen" in picture


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--hosts", 2, "--host-failure", "soon"), "is not a distribution"),
        (("--hosts", 3), "--host-failure"),
        (("--hosts", 3, "--sites", 2), "evenly"),
    ],
)
def test_wrong_usage(flags, message):
    done = simulate("rs:4+2", *MODEL, *flags)
    assert done.returncode == 2
    assert message in done.stderr
