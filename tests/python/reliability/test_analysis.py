"""The figures of a code, against the papers and against brute force."""

import math
import random

import pytest

import shardwell as sw
from support.commands import run, run_json


@pytest.mark.parametrize(
    ("spec", "mev", "fatal"),
    [
        ("xor:6,parity=15/51", (0, 7), [7]),
        ("xor:5,parity=7/11/29", (0, 1, 10), [1, 16]),
        ("xor:4,parity=1/2/4/8", (0, 4, 0, 0), [4, 24, 54]),
        ("xor:10,parity=127/911", (0, 18), [18]),
        ("xor:9,parity=31/227/365", (0, 5, 34), [5, 84]),
        ("xor:17,parity=1023/31775/105699", (0, 19, 162), [19, 492]),
        ("xor:16,parity=511/7711/26215/43691", (0, 5, 80, 315), [5, 170, 2320]),
        ("xor:4,parity=12/9/3/6", (0, 0, 4, 5), [0, 4, 25]),
        ("lrc:6+4,groups=2", (0, 0, 0, 30), [0, 0, 210 - 180]),
        ("lrc:12+4,groups=2", (0, 0, 0, 252), [0, 0, 1820 - 1568]),
        ("rs:10+4", (0, 0, 0, 0), [0, 0, 0]),
    ],
)
def test_erasure_vectors_are_those_of_the_papers(spec, mev, fatal):
    found = sw.analyze(spec)
    n = found.k + found.m
    assert found.mev == mev
    assert found.ftv == (0, *(count / math.comb(n, i) for i, count in enumerate(fatal, 2)), 1)
    assert found.estimated == ()


@pytest.mark.parametrize(
    ("spec", "m", "overhead", "small_write", "recovery", "load", "fatal"),
    [
        ("stepped:15,d=3", 5, 1.33, 2.33, 6.45, 0.34, 43),
        ("hd:15,d=3", 6, 1.40, 2.00, 5.00, 0.25, 35),
        ("chain:15,d=3", 15, 2.00, 2.00, 2.00, 0.069, 15),
        ("stepped:15,d=4", 6, 1.40, 3.00, 6.48, 0.32, 209),
        ("hd:15,d=4", 6, 1.40, 3.00, 6.48, 0.32, 209),
        ("chain:15,d=4", 15, 2.00, 3.00, 3.00, 0.10, 30),
    ],
)
def test_costs_are_those_of_the_paper(spec, m, overhead, small_write, recovery, load, fatal):
    found = sw.analyze(spec, effort=0.1)
    costs = (found.m, found.overhead, found.small_write_cost, found.recovery_size, found.read_load)
    assert costs == pytest.approx((m, overhead, small_write, recovery, load), abs=0.005)
    assert found.distance == int(spec[-1])
    assert found.mev[found.distance - 1] == fatal
    assert found.ftv[found.distance - 1] == fatal / math.comb(15 + m, found.distance)


@pytest.mark.parametrize("spec", ["chain:9,d=3", "lrc:12+6,groups=3"])
def test_a_sample_is_labelled_and_its_intervals_hold_the_exact_shares(spec):
    exact = sw.analyze(spec)
    assert exact.estimated == ()
    inside = []
    for seed in range(25):
        sampled = sw.analyze(spec, effort=7e-4, seed=seed)
        assert {"mev", "ftv"} <= set(sampled.estimated)
        assert sampled.ftv[: sampled.exact_to] == exact.ftv[: sampled.exact_to]
        assert sorted(sampled.ftv) == list(sampled.ftv)
        spans = list(zip(exact.ftv, sampled.ftv_intervals, strict=True))[sampled.exact_to : -1]
        assert max(high - low for _, (low, high) in spans) < 0.2
        inside += [low <= share <= high for share, (low, high) in spans]
    assert sum(inside) / len(inside) > 0.85
    assert sw.analyze(spec, effort=7e-4, seed=24) == sampled


def test_a_sample_estimates_the_minimal_erasures():
    exact, sampled = (sw.analyze("stepped:26,d=4", effort=effort) for effort in (0.2, 0.01))
    assert sampled.exact_to < 6 <= exact.exact_to
    assert sampled.mev[5] == pytest.approx(exact.mev[5], rel=0.1)


def dense_xor(k, m):
    chance = random.Random(1)
    return f"xor:{k},parity=" + "/".join(hex(chance.getrandbits(k)) for _ in range(m))


@pytest.mark.parametrize(
    "spec",
    [
        "chain:1000,d=3",
        "stepped:60000,d=4",
        "lrc:1000+104,groups=100",
        pytest.param(dense_xor(300, 200), id="dense", marks=pytest.mark.full),
    ],
)
def test_a_huge_code_is_sampled(spec):
    found = sw.analyze(spec, effort=0.05)
    assert "ftv" in found.estimated
    assert (len(found.mev), len(found.ftv), found.ftv[-1]) == (found.m, found.m + 1, 1)
    if "distance" not in found.estimated:
        assert found.ftv[found.distance - 2] == 0 < found.ftv[found.distance - 1]


def test_a_block_that_nothing_protects_is_left_out_of_the_recovery_size():
    found = sw.analyze("xor:3,parity=3")
    assert (found.distance, found.mev, found.ftv, found.recovery_size) == (1, (1,), (0.25, 1), 2)


def test_too_long_a_list_is_refused_with_the_size_that_fits():
    assert sw.minimal_erasures("xor:4,parity=1/2/4/8") == [(0, 4), (1, 5), (2, 6), (3, 7)]
    with pytest.raises(sw.InvalidArgument, match="up to 30"):
        sw.minimal_erasures("rs:200+30", 31)


def test_placement_gives_the_papers_rme():
    pairs, weak, sound = "xor:4,parity=1/2/4/8", 1.2e-4, 2.4e-5
    assert sw.relative_mttdl(pairs, [weak] * 4 + [sound] * 4) == pytest.approx(86.8e6, abs=5e4)
    assert sw.relative_mttdl(pairs, [weak, sound] * 4) == pytest.approx(33.4e6, abs=5e4)
    for search in ("automatic", "exhaustive", "annealing"):
        best = sw.place_blocks(pairs, [weak, sound] * 4, search=search, effort=0.01)
        assert best.rme == pytest.approx(86.8e6, abs=5e4)
        assert all((best.devices[i] + best.devices[i + 4]) % 2 for i in range(4))
        assert best.is_optimal == (search != "annealing")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sw.analyze("rs:4+2", effort=math.nan), "effort"),
        (lambda: sw.place_blocks("rs:2+1", [0.1, 0.1]), "3 blocks"),
        (lambda: sw.place_blocks("rs:2+1", [0.1] * 3, search="best"), "annealing"),
        (lambda: sw.relative_mttdl("rs:2+1", [0.1, 0.1, "1%"]), "unavailability"),
        (lambda: sw.relative_mttdl("rs:200+30", [0.1] * 230), "all placements are alike"),
        (lambda: sw.power_use("rs:2+1", sw.PowerModel(awake_watts=-1)), "awake_watts"),
        (lambda: sw.power_use("rs:2+1", sw.PowerModel(disks_per_enclosure=0)), "enclosure"),
        (lambda: sw.blocks_to_wake("rs:2+1", [0], [3]), "no block 3"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(sw.InvalidArgument, match=cause):
        call()


def test_the_command_gives_an_object_for_one_spec_and_a_list_for_several():
    one = run_json("analyze", "XOR: 5, parity=7/11/29", "--list", 2, "--power")
    assert one.items() >= {"k": 5, "m": 3, "distance": 2, "overhead": 1.6}.items()
    assert (one["small_write_cost"], one["read_load"]) == (2, one["recovery_size"] / 7)
    assert (one["mev"], one["ftv"]) == ([0, 1, 10], [0, 1 / 28, 16 / 56, 1])
    assert (one["minimal_erasures"], one["power"]["awake_disks"]) == ([[4, 7]], 3)
    several = run_json("analyze", "rs:1000+1000", "chain:600,d=3", "--effort", 0.05)
    assert [code["distance"] for code in several] == [1001, 3]


@pytest.mark.full
def test_the_command_compares_side_by_side_and_marks_estimates(tmp_path):
    specs = ["lrc:12+4,groups=2", "chain:40,d=3"]
    text = run("analyze", *specs, "--effort", 0.05, "--plot", tmp_path / "codes.svg").stdout
    rows = {line[:27].strip(): line[27:].split() for line in text.splitlines()}
    assert text.split()[:2] == specs
    assert rows["Losses of 4 that lose data"][0] == "13.8%"
    assert rows["Losses of 7 that lose data"][1].startswith("~")
    assert all(spec in (tmp_path / "codes.svg").read_text() for spec in specs)
    assert "picture format" in run("analyze", "rs:2+1", "--plot", "a.txt", status=2).stderr
