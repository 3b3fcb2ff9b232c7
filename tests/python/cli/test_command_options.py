"""Tests the options that no other test covers, for the commands that need no store."""

from pathlib import Path

import pytest

import shardwell as sw
from support.in_process import invoke_json

pytestmark = pytest.mark.usefixtures("in_tmp_path")

POWER = """--awake-watts 8 --asleep-watts 1W --controller-watts 40 --enclosure-watts 0.1kW
    --disks-per-enclosure 4"""


def test_the_figures_of_power_add_up():
    power = invoke_json(f"analyze rs:4+2 {POWER}")["power"]
    housing = 40 + 2 * 100
    assert (power["watts"], power["watts_all_awake"]) == (housing + 3 * 8 + 3, housing + 6 * 8)
    assert (
        invoke_json(f"analyze rs:4+2 {POWER} --reads-per-hour 60")["power"]["watts"]
        > power["watts"]
    )


def test_a_sample_follows_its_seed():
    one, same, other = (
        invoke_json(f"analyze hd:30 --effort 1e-4 --seed {seed}") for seed in (1, 1, 2)
    )
    assert one == same != other


def test_a_plan_takes_its_goal_and_assumptions_with_units():
    Path("list").write_text("location,capacity,count\nd,4TB,4\n")
    found = invoke_json(f"""plan list --code rs:3+1 --code rs:2+2 --code mirror:2 --usable 7TB
        --overhead 2x --repair-reads 3 --rank repair --count 1 --bandwidth 1Gbit/s --site-afr 1%
        --site-repair 1w2d {POWER} --reads-per-hour 0""")
    limits = {"usable_bytes": 7e12, "overhead": 2, "repair_reads": 3, "rank": "repair"}
    assert found["goal"] == {"nines": None, "watts": None, **limits}
    assumed = {"site_afr": 0.01, "site_repair_hours": 216, "bandwidth_bytes_per_second": 125e6}
    assert assumed.items() <= found["assumptions"].items()
    [best] = found["proposals"]
    assert (best["code"], best["power"]["watts_all_awake"]) == ("mirror:2", 140 + 4 * 8)


def test_a_host_has_a_repair_of_its_own():
    found = invoke_json("""simulate mirror:2 --failure exp:1e4 --repair exp:1d --hosts 2
        --host-failure afr:5% --host-repair exp:1w --max-missions 1024 --no-rare-events""")
    assert "2 hosts failing as afr:5%, repaired in exp:7d" in found["model"]
    assert found["method"] == "plain Monte Carlo"


def test_an_id_picks_one_object_from_a_folder_of_two():
    ids = {}
    for name in ("one", "two"):
        ids[name] = invoke_json(f"encode - --name {name} --out s", stdin=name)["object_id"]
    Path("s/two.0.shard").unlink()
    invoke_json(f"decode s --object-id {ids['two']} --out back --offset 1 --size 1B")
    assert Path("back").read_text() == "w"
    [rebuilt] = invoke_json(f"shard rebuild s --object-id {ids['two']} --out s")["rebuilt"]
    assert rebuilt["path"] == "s/two.0.shard"
    assert invoke_json(f"shard check s --object-id {ids['one']}")["faults"] == []


def test_a_vault_has_the_shape_given_and_is_repaired_when_asked():
    shape = {"fragments": 3, "shards": 4, "threshold": 3, "parity": 2}
    options = " ".join(f"--{name} {number}" for name, number in shape.items())
    made = invoke_json(f"vault init v a b c d e f g h i j k l {options} --object-size 1K")
    assert shape.items() <= made.items()
    sw.Vault.open("v").put("file", b"secret")
    next(Path("a/blocks").iterdir()).unlink()
    assert invoke_json("vault audit v", status=3)["repaired_blocks"] == 0
    assert invoke_json("vault audit v --repair")["repaired_blocks"] == 1


def test_a_profile_goes_where_out_says():
    found = invoke_json("tune --code rs:2+1 --block-size 256 --seconds 0 --out here.profile")
    assert found["profile"] == "here.profile"
    assert "inputs=2 outputs=1" in Path("here.profile").read_text()
