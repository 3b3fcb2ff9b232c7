"""Tests the options of the store's commands that no other test covers."""

from datetime import datetime, timedelta
from pathlib import Path

import click
import pytest

import shardwell as sw
from support.files import contents, noise, write_tree
from support.in_process import invoke_json
from support.stores import DEVICES

pytestmark = pytest.mark.plain_only


def test_an_image_is_cut_into_blocks_of_the_size_given(store):
    Path("disk").write_bytes(noise(8192))
    assert invoke_json("backup store disk --image --block-size 1K")["block_bytes"] == 1024


def test_a_survey_of_an_image_cuts_whole_blocks():
    Path("disk").write_bytes(noise(4096) * 8)
    [size] = invoke_json("survey disk --image --chunk-size 4K --memory 64M")["sizes"]
    assert (size["chunks"], size["unique_chunks"]) == (8, 1)


def test_too_little_memory_is_refused(store):
    with pytest.raises(sw.InvalidArgument, match="memory"):
        invoke_json("snapshots store --memory 1K")


def test_rules_apply_to_the_series_that_group_by_names(store):
    Path("file").write_text("x")
    for name in "ab":
        store.backup("file", name=name)
    assert invoke_json("forget store -n --keep-last 1")["forgotten"] == []
    [gone] = invoke_json("forget store -n --keep-last 1 --group-by host")["forgotten"]
    assert gone["name"] == "a"


@pytest.mark.parametrize("duration", ["90min", "1.5h", "1h30min", "5400 seconds", "0.0625 days"])
def test_every_option_reads_a_duration_the_same_way(store, duration):
    Path("file").write_text("x")
    now = datetime.now().astimezone()
    for minutes in (200, 170, 100):
        store.backup("file", time=now - timedelta(minutes=minutes))
    assert len(invoke_json(f"forget store -n --keep-within '{duration}'")["kept"]) == 2
    status = f"status store --min-free 0% --max-backup-age '{duration}'"
    assert len(invoke_json(status)["findings"]) == 1
    store.backup("file", time=now - timedelta(minutes=80))
    assert invoke_json(status)["findings"] == []
    assert invoke_json(f"volume create store work --window '{duration}'")["window_seconds"] == 5400


@pytest.mark.parametrize(
    "command",
    ["gc store --grace", "status store --max-scrub-age", "volume create store v --window"],
)
@pytest.mark.parametrize("duration", ["30", "30m"])
def test_a_duration_that_reads_two_ways_is_refused(store, command, duration):
    with pytest.raises((sw.InvalidArgument, click.BadParameter), match="not a duration"):
        invoke_json(f"{command} {duration}")


def test_a_scrub_is_overdue_only_past_its_limit(store):
    Path("file").write_text("x")
    store.backup("file", time=datetime.now() - timedelta(days=1))
    status = "status store --check --min-free 0 --max-scrub-age"
    assert invoke_json(f"{status} 2d")["findings"] == []
    assert invoke_json(f"{status} 12h", status=3)["findings"] == ["there has been no scrub"]


def test_a_scrub_that_is_resumed_gets_that_option(store, monkeypatch):
    asked, scrub = [], sw.Store.scrub
    monkeypatch.setattr(sw.Store, "scrub", lambda it, **how: asked.append(how) or scrub(it, **how))
    assert invoke_json("scrub store --resume")["damage"] == []
    assert asked[0]["resume"]


@pytest.mark.parametrize(
    "move", ["replace store disk0 new", "retire store disk0", "rebalance store"]
)
def test_a_dry_run_counts_the_shards_that_then_move(move):
    with sw.Store.create("store", DEVICES[:3], "rs:2+1") as store:
        for seed in range(4):
            store.put(noise(20_000, seed))
            store.flush()
        store.add_device(DEVICES[3])
    before = contents(*DEVICES[:4])
    planned = invoke_json(f"device {move} --dry-run")
    assert contents(*DEVICES[:4]) == before
    assert invoke_json(f"device {move} --one-device-at-a-time")["shards"] == planned["shards"] > 0


def test_recode_takes_inner_parity_and_a_share_for_the_strong_code(store):
    for name in "ab":
        write_tree(name, {"common": noise(20_000), name: name.encode()})
        store.backup(name)
    strong = "recode store --strong-code mirror:3 --shared"
    assert invoke_json(f"{strong} 0")["shared_bytes"] == 0
    report = invoke_json(f"{strong} 100% --inner-parity 14+2")
    assert (report["inner_parity"], report["shared_bytes"]) == ("14+2", 20_000)


def test_a_volume_is_appended_to_and_read_between_versions(store):
    volume = store.volume("work")
    first = invoke_json("volume write store work d/log", stdin="a")["version"]
    second = invoke_json("volume write store work d/log --append", stdin="b")["version"]
    volume.write("later", b"")
    assert volume.read("d/log") == b"ab"
    assert invoke_json(f"volume cat store work d/log --at {first}")["base64"] == "YQ=="
    changes = invoke_json(f"volume diff store work --at {first} --to {second}")
    assert [change["entry"]["path"] for change in changes] == ["d/log"]
    lines = invoke_json(f"volume log store work --since {second} --until {second}")
    assert [line["version"] for line in lines] == [second]
    assert [it["path"] for it in invoke_json("volume ls store work --no-recursive")] == [
        "d",
        "later",
    ]


def test_passwords_come_from_the_files_given(store):
    for name in ("first", "second", "third"):
        Path(name).write_text(name)
    sw.Store.create("sealed", password="first", key_label="mine", key_cost=1).close()
    invoke_json("key add sealed --key-cost 1 --password-file first --new-password-file second")
    invoke_json("key change sealed --key-cost 1 --password-file first --new-password-file third")
    store.put(b"data")
    store.flush()
    assert invoke_json("copy store sealed --destination-password-file second")["puts"] == 1
    [key] = [key for key in sw.Store.open("sealed", password="third").list_keys() if key.in_use]
    assert key.label == "mine"


def test_those_with_one_secret_deduplicate_and_can_take_back_a_file(store):
    Path("file").write_bytes(noise(200_000))
    invoke_json("private keygen lab --kind secret")
    reader = invoke_json("private keygen you")["public_key"]
    invoke_json("private keygen me")
    mine, yours = (
        invoke_json(f"private put store file --key {k} --secret lab") for k in ("me", "you")
    )
    assert yours["stored_bytes"] < mine["stored_bytes"] / 4
    assert invoke_json(f"private share store file {reader} --key me")["readers"] == [reader]
    assert invoke_json(f"private revoke store file {reader} --key me")["readers"] == []
    invoke_json("private remove store file --key me")
    assert invoke_json("private list store --key me") == []


def test_puts_gets_and_previews_can_be_watched(store):
    seen = []
    Path("file").write_bytes(noise(5000))
    name = store.put(noise(70_000), progress=lambda done, _: seen.append(done))
    assert seen[-1] == 70_000
    seen.clear()
    store.get(name, progress=lambda done, _: seen.append(done))
    assert seen[-1] == 70_000
    with pytest.raises(ZeroDivisionError):
        store.preview_backup("file", progress=lambda *_: 1 / 0)
