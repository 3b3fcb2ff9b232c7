"""Devices that die, go away for a while, or turn up somewhere else."""

import itertools
import os
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.files import contents, describe, noise, sample_tree, write_tree
from support.stores import DEVICES, offline, reopened, restored, shards


def test_each_pair_of_lost_devices_restores_exactly(saved):
    pairs = list(itertools.combinations(DEVICES, 2))
    assert len(pairs) == 15
    for pair in pairs:
        shutil.rmtree("store/cache")
        with offline(*pair):
            assert restored(reopened()) == saved, pair


def test_a_restore_names_the_devices_that_it_did_without(saved):
    with offline("disk1", "disk4"):
        warnings = run("restore", "store", "latest", "out").stderr
    assert describe("out") == saved
    assert [device for device in DEVICES if device in warnings] == ["disk1", "disk4"]


def test_three_lost_devices_are_named_and_nothing_is_restored(saved):
    with offline("disk0", "disk2", "disk5"):
        error = run("restore", "store", "latest", "out", status=1).stderr
        assert "DATA IS LOST" in run("scrub", "store", status=1).stdout
        assert "cannot be read" in run("status", "store", status=1).stdout
    assert [device for device in DEVICES if device in error] == ["disk0", "disk2", "disk5"]
    assert not Path("out").exists()


def test_no_three_lost_devices_leave_a_wrong_file(saved):
    for number, lost in enumerate(itertools.combinations(DEVICES, 3)):
        target = Path(f"out{number}")
        with offline(*lost), pytest.raises(sw.Unrecoverable, match=lost[2]):
            reopened().restore("latest", target)
        for path, facts in describe(target).items() if target.exists() else ():
            assert facts[2] == saved[path][2], (lost, path)


def test_when_only_some_files_are_lost_they_are_named_and_the_rest_restored(store):
    write_tree("source", {"old/photo": noise(400_000, 1), "grown": noise(400_000, 2)})
    os.link("source/old/photo", "source/old/same photo")
    store.backup("source")
    first_data = max(shards("disk0"), key=lambda path: path.stat().st_size).stem
    write_tree("source", {"new/letter": noise(400_000, 3), "grown": noise(900_000, 2)})
    store.backup("source")
    for path in shards():
        if path.stem == first_data and path.suffix in (".0", ".1", ".2"):
            path.unlink()

    error = run("restore", "store", "latest", "out", status=1).stderr

    lost = ["old/photo", "old/same photo", "grown"]
    assert all(f"out/{path}:" in error for path in lost)
    assert "letter" not in error
    assert describe("out") == {p: facts for p, facts in describe("source").items() if p not in lost}


def test_a_failed_overwrite_leaves_the_file_that_was_there(store, saved):
    for path in sorted(shards(), key=lambda path: path.stat().st_size)[-6:]:
        path.unlink()
    write_tree("out", {"notes.txt": b"all that is left"})
    with pytest.raises(sw.Unrecoverable, match="notes.txt"):
        store.restore("latest", "out", overwrite=True)
    assert Path("out/notes.txt").read_bytes() == b"all that is left"


def test_four_devices_are_the_whole_archive(saved):
    for folder in ("store", "disk1", "disk3"):
        shutil.rmtree(folder)
    os.rename("disk5", "found in a drawer")
    survivors = ["found in a drawer", "disk2", "disk0", "disk4"]
    before = contents(*survivors)
    fresh_home = {**os.environ, "HOME": os.path.abspath("home")}

    attached = run("attach", "home/store", *survivors, env=fresh_home)
    run("restore", "home/store", "latest", "out", env=fresh_home)

    assert "Attached 4 of 6 devices" in attached.stdout
    assert describe("out") == saved
    assert contents(*survivors) == before


def test_attach_adds_devices_that_turn_up_later(saved):
    assert "Run attach again" in run("attach", "other", *DEVICES[:3], status=1).stdout
    assert sw.Store.attach("other", DEVICES[3]).status().survives_devices == 0
    assert sw.Store.attach("other", DEVICES[4:]).status().survives_devices == 2


def test_attach_refuses_what_is_not_one_store(saved):
    sw.Store.create("second", ["elsewhere"])
    with pytest.raises(sw.Error, match="elsewhere belongs to another store"):
        sw.Store.attach("mixed", ["disk0", "elsewhere"])
    with pytest.raises(sw.NotFound, match="none of these is a device"):
        sw.Store.attach("mixed", ["source", "absent"])
    assert not Path("mixed").exists()


def test_swapped_mount_points_do_no_harm(saved):
    os.rename("disk0", "spare")
    os.rename("disk3", "disk0")
    os.rename("spare", "disk3")
    store = reopened()
    store.backup(sample_tree("more", seed=1))
    assert store.scrub().damage == []
    assert store.status().devices[0].location.endswith("disk3")
    with offline("disk0", "disk1"):
        assert restored(store, "source") == saved
        assert restored(store, "more") == describe("more")


def test_an_empty_mount_point_is_missing_and_never_written_to(saved):
    shutil.rmtree("disk2")
    os.mkdir("disk2")
    assert "unmounted" in run("backup", "store", sample_tree("more", seed=1), status=3).stderr
    run("scrub", "store", "--repair", status=3)
    store = reopened()
    store.forget("source")
    with pytest.raises(sw.Error, match="gc needs every device"):
        store.gc()
    assert store.status().devices[2].state == "missing"
    assert os.listdir("disk2") == []


def test_a_device_of_another_store_in_its_place_is_left_alone(saved):
    shutil.rmtree("disk2")
    sw.Store.create("second", ["disk2"]).backup("source")
    before = contents("disk2")
    store = reopened()
    assert store.backup(sample_tree("more", seed=1)).missing_devices == [os.path.abspath("disk2")]
    store.scrub(repair=True)
    assert "another store" in store.status().devices[2].detail
    assert contents("disk2") == before


def test_a_backup_with_no_redundancy_needs_consent(store):
    sample_tree("source")
    with offline("disk0", "disk1"):
        assert "--allow-unprotected" in run("backup", "store", "source", status=1).stderr
        assert store.snapshots() == []
        report = run_json("backup", "store", "source", "--allow-unprotected", status=3)
        assert len(report["missing_devices"]) == 2
        with offline("disk2"), pytest.raises(sw.Unrecoverable, match="too few devices"):
            store.backup("source", allow_unprotected=True)
    assert restored(store) == describe("source")


def test_a_device_that_was_away_neither_hides_nor_revives_a_snapshot(store, saved):
    with offline("disk0"):
        store.forget("source")
        store.backup(sample_tree("more", seed=1))
    assert [snapshot.name for snapshot in reopened().snapshots()] == ["more"]
    assert store.status().survives_devices == 1

    assert all(damage.repaired for damage in store.scrub(repair=True).damage)

    with offline("disk4", "disk5"):
        assert restored(reopened()) == describe("more")
    with offline(*DEVICES[1:]):
        assert [snapshot.name for snapshot in reopened().snapshots()] == ["more"]


def test_data_that_lacks_redundancy_is_stored_again_rather_than_reused(store):
    with offline("disk0"):
        store.backup(sample_tree("source"))
    store.backup("source")
    with offline("disk4", "disk5"):
        assert restored(reopened()) == describe("source")


@pytest.mark.parametrize(
    ("code", "devices", "survives"),
    [(None, 2, 1), (None, 3, 1), (None, 5, 2), ("mirror:3", 3, 2), ("lrc:4+3,groups=2", 7, 2)],
)
def test_other_layouts_survive_what_status_says(code, devices, survives):
    folders = [f"disk{number}" for number in range(devices)]
    store = sw.Store.create("store", folders, code)
    store.backup(write_tree("source", {"file": noise(100_000)}))
    assert store.status().survives_devices == survives
    for lost in itertools.combinations(folders, survives):
        with offline(*lost):
            assert reopened().cat("latest", "file") == noise(100_000), lost
