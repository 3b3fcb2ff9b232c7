"""Tests that reads tolerate damaged shards, labels and records, and that scrub repairs them."""

import os
import random
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.arenas import largest_arena
from support.commands import run, run_json
from support.files import contents, describe, flip_bit, noise
from support.stores import DEVICES, reopened, restored, shards


def damaged_paths(report):
    return {Path(os.path.relpath(damage.location), damage.object) for damage in report.damage}


def test_scrub_reports_then_repairs_then_finds_nothing(saved):
    whole = contents(*DEVICES)
    assert "No damage" in run("scrub", "store").stdout
    victim = largest_arena()[5]
    flip_bit(victim)
    damaged = contents(*DEVICES)

    report = run("scrub", "store", status=3).stdout
    assert str(victim) in report
    assert "scrub --repair" in report
    assert contents(*DEVICES) == damaged

    assert "All damage is repaired" in run("scrub", "store", "--repair").stdout
    assert contents(*DEVICES) == whole
    assert run_json("scrub", "store")["damage"] == []


CORRUPTIONS = {
    "first byte": lambda path: flip_bit(path, 0),
    "middle": flip_bit,
    "last byte": lambda path: flip_bit(path, -1),
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "emptied": lambda path: os.truncate(path, 0),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "grown": lambda path: path.write_bytes(path.read_bytes() + b"more"),
}


@pytest.mark.parametrize("case", CORRUPTIONS)
def test_every_file_of_two_devices_may_be_damaged(saved, case):
    whole = contents(*DEVICES)
    first, second = (path.parts[0] for path in largest_arena()[:2])
    # With one label left whole, each device is still known.
    victims = {path for path in contents(first, second) if path.name != "label.copy"}
    for path in victims:
        CORRUPTIONS[case](path)
    shutil.rmtree("store/cache")
    store = reopened()
    assert restored(store) == saved
    assert damaged_paths(store.scrub()) == victims
    assert all(damage.repaired for damage in store.scrub(repair=True).damage)
    assert contents(*DEVICES) == whole


def test_a_bad_block_is_an_erasure_of_that_block_alone(store, saved):
    whole = contents(*DEVICES)
    for position, path in enumerate(largest_arena()):
        flip_bit(path, 1000 + path.stat().st_size * (position // 2) // 3)
    assert restored(store) == saved
    assert damaged_paths(store.scrub(repair=True)) == set(largest_arena())
    assert contents(*DEVICES) == whole


def test_status_does_not_call_scattered_damage_a_loss(store, saved):
    for position, path in enumerate(largest_arena()[:3]):
        flip_bit(path, 1000 + path.stat().st_size * position // 3)
    assert not store.scrub().data_lost
    assert store.status().survives_devices == 0


def test_shards_in_each_others_places_are_not_believed(store, saved):
    whole = contents(*DEVICES)
    first, second = largest_arena()[:2]
    first.write_bytes(whole[second])
    second.write_bytes(whole[min(shards(), key=lambda path: path.stat().st_size)])
    assert restored(store) == saved
    assert damaged_paths(store.scrub(repair=True)) == {first, second}
    assert contents(*DEVICES) == whole


def test_a_device_with_only_a_label_left_is_filled_again(store, saved):
    whole = contents(*DEVICES)
    shutil.rmtree("disk3/arenas")
    shutil.rmtree("disk3/catalog")
    assert store.status().devices[3].state == "damaged"
    store.scrub(repair=True)
    assert contents(*DEVICES) == whole


@pytest.mark.parametrize("case", [flip_bit, Path.unlink])
def test_a_device_with_no_good_label_is_relabelled(saved, case):
    whole = contents(*DEVICES)
    for path in [*Path("disk1").glob("label*"), *Path("disk4").glob("label*")]:
        case(path)
    store = reopened()
    assert [device.number for device in store.status().devices if device.state != "ok"] == [1, 4]
    store.scrub(repair=True)
    assert contents(*DEVICES) == whole


def test_one_good_copy_of_the_catalog_is_enough(saved):
    whole = contents(*DEVICES)
    for device in DEVICES[:5]:
        for path in Path(device).glob("catalog/*"):
            flip_bit(path)
    store = reopened()
    assert restored(store) == saved
    store.scrub(repair=True)
    assert contents(*DEVICES) == whole


def test_gc_deletes_nothing_past_a_record_with_no_good_copy(store):
    configuration = set(os.listdir("disk0/catalog"))
    store.put(noise(100_000))
    store.flush()
    whole = contents(*DEVICES)
    for record in set(os.listdir("disk0/catalog")) - configuration:
        copies = [Path(device, "catalog", record) for device in DEVICES]
        for path in copies:
            path.write_bytes(noise(len(whole[path])))
        with pytest.raises(sw.FormatError, match=record):
            reopened().gc(grace_seconds=0)
        assert reopened().scrub().data_lost
        for path in copies:
            path.write_bytes(whole[path])
    assert contents(*DEVICES) == whole


def test_a_read_that_met_damage_says_so_and_status_remembers(saved):
    victim = largest_arena()[0]
    flip_bit(victim)
    damaged = contents(*DEVICES)
    warning = run("restore", "store", "latest", "out").stderr
    assert describe("out") == saved
    assert victim.parts[0] in warning
    assert "scrub --repair" in warning
    assert contents(*DEVICES) == damaged
    assert victim.parts[0] in run("status", "store", "--check", "--min-free=0", status=3).stderr
    assert reopened().status().survives_devices == 1
    reopened().scrub(repair=True)
    assert reopened().status().survives_devices == 2
    assert reopened().warnings() == []


def test_compare_by_value_heals_what_parity_cannot(store, saved):
    first = store.snapshot("latest")
    for path in largest_arena()[:3]:
        flip_bit(path)
    report = store.scrub(repair=True)
    assert report.data_lost
    assert report.broken == [first.id]

    run("backup", "store", "source", "--compare-by-value")

    assert restored(reopened(), first) == saved
    assert "gc --max-unused 0" in run("scrub", "store", status=3).stdout
    run("gc", "store", "--max-unused", "0")
    assert reopened().scrub().damage == []
    assert restored(reopened(), first) == saved


def test_random_damage_never_gives_wrong_bytes_and_scrub_tells_the_truth(saved):
    whole = contents(*DEVICES)
    choose = random.Random(5)
    outcomes = set()
    for _ in range(25):
        for path in choose.sample(shards(), choose.randint(2, 9)):
            CORRUPTIONS[choose.choice(list(CORRUPTIONS))](path)
        shutil.rmtree("store/cache")
        Path("store/health").unlink(missing_ok=True)
        try:
            assert restored(reopened()) == saved
            lost = False
        except sw.Unrecoverable:
            lost = True
        assert reopened().scrub().data_lost == lost
        outcomes.add(lost)
        for path in shards():
            path.write_bytes(whole[path])
    assert outcomes == {False, True}
