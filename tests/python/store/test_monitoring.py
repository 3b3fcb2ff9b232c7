"""Tests what a monitor needs of `status`: working without the password, and Prometheus' format."""

import os
import shutil
import time
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

import shardwell as sw
from support.arenas import corrupt_beyond_repair, largest_arena
from support.commands import run
from support.encrypted_stores import open_locked
from support.files import flip_bit, sample_tree, write_tree
from support.stores import DEVICES, offline

pytestmark = pytest.mark.own_encryption


@pytest.fixture
def unlocked(monkeypatch):
    monkeypatch.delenv("SHARDWELL_PASSWORD", raising=False)
    store = sw.Store.create("store", DEVICES, "rs:4+2", encrypt=True, password="pw", key_cost=1)
    store.backup(sample_tree())
    return store


def health(status):
    margins = status.survives_devices, status.survives_shards, status.yearly_loss
    return [(one.state, one.detail) for one in status.devices], margins, status.findings


def samples(text):
    """Parses metrics with Prometheus' own client, and returns their values by name and labels."""
    found = [one for family in text_string_to_metric_families(text) for one in family.samples]
    by_key = {
        (
            one.name,
            *(value for key, value in sorted(one.labels.items()) if key != "store"),
        ): one.value
        for one in found
    }
    assert len(by_key) == len(found) and all("store" in one.labels for one in found)
    return by_key


@pytest.mark.parametrize("has_cache", [True, False])
def test_the_health_of_the_devices_is_the_same_without_the_password(unlocked, has_cache):
    def compare():
        wanted = health(unlocked.status())
        if not has_cache:
            shutil.rmtree("store/cache/index", ignore_errors=True)
        status = open_locked().status()
        assert status.locked and status.snapshots == 0 and health(status) == wanted
        return status

    assert compare().findings == []
    with offline("disk1"):
        assert compare().survives_devices == 1
    flip_bit(largest_arena()[0])
    open_locked().scrub()
    assert "needs scrub --repair" in compare().findings[0]


def test_check_is_silent_without_the_password_until_data_may_be_lost(unlocked):
    def check(status):
        done = run("status", "store", "--check", "--min-free", "0", status=status, input="")
        return done.stdout + done.stderr

    assert check(0) == ""
    blank = os.environ | {"SHARDWELL_PASSWORD": ""}
    assert "variable is empty" in run("status", "store", env=blank, input="").stderr
    arena = largest_arena()
    corrupt_beyond_repair(arena)
    open_locked().scrub()
    assert "data may be lost" in check(3)
    for path in arena[:3]:
        path.unlink()
    assert "some data cannot be read" in check(1)


def test_stopped_backups_are_noticed_without_the_password(unlocked):
    time.sleep(2.1)
    (finding,) = open_locked().status(max_backup_age=1, min_free=0).findings
    assert finding.startswith("the last write was")
    assert unlocked.backup("source").stored_bytes == 0
    assert open_locked().status(max_backup_age=1, min_free=0).findings == []


def test_status_says_whether_the_store_is_encrypted(unlocked):
    assert "It is encrypted. Without the password" in run("status", "store", input="").stdout
    shown = run("status", "store", env=os.environ | {"SHARDWELL_PASSWORD": "pw"}).stdout
    assert "It is encrypted.\n" in shown and "1 snapshot" in shown
    sw.Store.create("plain")
    assert "It is not encrypted." in run("status", "plain").stdout


def test_the_metrics_agree_with_the_status_whatever_the_names(unlocked):
    name = 'a "b"\\\nc é'
    made = unlocked.backup(write_tree(os.fsdecode(b"\xff"), {"file": b""}), name=name, host="db")
    with offline("disk4"):
        status, found = unlocked.status(), samples(unlocked.prometheus_text())
    series = "db", name, os.path.abspath("\\xff")
    assert found[("shardwell_series_last_backup_timestamp_seconds", *series)] == int(
        made.time.timestamp()
    )
    assert found["shardwell_device_present", "4", os.path.abspath("disk4")] == 0
    assert found["shardwell_device_present", "3", os.path.abspath("disk3")] == 1
    assert found["shardwell_survives", "devices"] == 1
    assert found[("shardwell_findings",)] == len(status.findings) > 0
    assert found[("shardwell_yearly_loss_ratio",)] == status.yearly_loss
    assert found[("shardwell_logical_bytes",)] == status.logical_bytes


def test_the_command_replaces_the_file_and_leaves_out_what_it_cannot_know(unlocked):
    Path("metrics").mkdir()
    Path("metrics/store.prom").write_text("old")
    assert run("status", "store", "--prometheus", "metrics/store.prom", input="").stdout == ""
    found = samples(Path("metrics/store.prom").read_text())
    assert found[("shardwell_locked",)] == 1 and ("shardwell_snapshots",) not in found
    assert os.listdir("metrics") == ["store.prom"]
