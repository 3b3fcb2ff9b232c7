"""Tests tampering with an encrypted store by someone who can write to its devices."""

import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.arenas import arena_bytes, arenas_by_size, rewrite_arena
from support.catalogs import plant_record
from support.commands import run
from support.encrypted_reader import ENVELOPE_BYTES, signed_records
from support.encrypted_stores import PASSWORD, create_encrypted, open_locked, open_unlocked
from support.files import contents, describe, flipped, noise, remove_tree, sample_tree
from support.stores import DEVICES, offline, restored

pytestmark = pytest.mark.own_encryption


@pytest.fixture
def tree():
    with create_encrypted() as store:
        store.backup(sample_tree())
    return describe("source")


def swap_halves(data):
    return data[500_000:1_000_000] + data[:500_000] + data[1_000_000:]


CHANGES = {
    "a bit of a group": lambda data: flipped(data, 1000),
    "a bit of the summary": lambda data: flipped(data, -128 - 44 - 41),
    "a bit of the footer": lambda data: flipped(data, -128 - 44),
    "parts swapped": swap_halves,
    "cut at the end": lambda data: data[:-4096],
    "cut at the start": lambda data: data[4096:],
    "emptied": lambda data: b"",
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_arena_changed_on_all_devices_is_detected(tree, change):
    paths = arenas_by_size()[0]
    rewrite_arena(paths, CHANGES[change](arena_bytes(paths)))
    with open_locked() as store:
        report = store.scrub(repair=True)
        assert [damage.repaired for damage in report.damage] == [False]
        assert paths[0].stem in report.damage[0].object
    with open_unlocked() as store:
        with pytest.raises(sw.Unrecoverable):
            store.restore("latest", "target")
        assert store.scrub().data_lost
    for name, facts in describe("target").items():
        assert facts[2] == tree[name][2]


def test_an_arena_in_the_place_of_another_is_detected():
    with create_encrypted() as store:
        for seed in range(2):
            name = store.put(noise(3000, seed))
            store.flush()
    first, second = arenas_by_size()
    data = arena_bytes(first), arena_bytes(second)
    rewrite_arena(first, data[1])
    rewrite_arena(second, data[0])
    with open_locked() as store:
        assert len(store.scrub().damage) == 2
    with open_unlocked() as store, pytest.raises(sw.Unrecoverable):
        store.get(name)


def test_a_changed_signed_digest_is_damage(tree):
    paths = arenas_by_size()[0]
    rewrite_arena(paths, flipped(arena_bytes(paths), -1))
    with open_unlocked() as store:
        assert store.scrub().damage
        assert restored(store) == tree


@pytest.mark.parametrize("positions", [[0], [3], [5], [0, 3]])
@pytest.mark.parametrize("is_cut", [False, True])
def test_false_shards_are_read_around_and_repaired_without_the_password(tree, positions, is_cut):
    paths = arenas_by_size()[0]
    before = contents(*DEVICES)
    data = arena_bytes(paths)
    rewrite_arena(paths, data[:-4096] if is_cut else flipped(data, 1000, -200), positions)
    with open_unlocked() as store:
        assert restored(store) == tree
        assert positions == [5] or any("has damage" in text for text in store.warnings())
    with open_locked() as store:
        report = store.scrub(repair=True)
        assert sorted(Path(damage.object).name for damage in report.damage) == [
            paths[position].name for position in positions
        ]
        assert not store.warnings()
    assert contents(*DEVICES) == before


def test_repair_does_not_make_a_lone_parity_agree_with_a_false_shard(tree):
    paths = arenas_by_size()[0]
    before = contents(*DEVICES)
    rewrite_arena(paths, flipped(arena_bytes(paths), 1000), [0])
    paths[5].unlink()
    with open_locked() as store:
        store.scrub(repair=True)
    assert contents(*DEVICES) == before


def catalog_update(tombstoned=(), retired=()):
    lists = [(), (), tombstoned, (), retired]
    return b"SWNT\1" + b"".join(bytes([len(ids)]) + bytes.fromhex("".join(ids)) for ids in lists)


def forgeries(snapshot):
    (config,) = signed_records("disk0", b"SWCF").values()
    (key_path,) = signed_records("disk0", b"SWKY")
    envelope = key_path.read_bytes()[:ENVELOPE_BYTES]
    key_id = key_path.read_bytes()[ENVELOPE_BYTES + 5 :][:16]
    later = config[:21] + b"\x09" + config[22:]  # The number of its term.
    assert b"rs:4+2" in later
    tombstone = catalog_update(tombstoned=[snapshot.id])
    return {
        "a tombstone": tombstone,
        "a retirement": catalog_update(retired=[paths[0].stem for paths in arenas_by_size()]),
        "under another record's signature": envelope + tombstone,
        "the removal of the key": b"SWKR\1" + key_id,
        "a weaker code": later.replace(b"rs:4+2", b"rs:5+1"),
    }


def test_forged_records_count_for_nothing_and_are_named(tree):
    with open_unlocked() as store:
        (snapshot,) = store.snapshots()
    for what, record in forgeries(snapshot).items():
        before = contents(*DEVICES)
        path, *others = plant_record(record, DEVICES[:2])
        with open_unlocked() as store:
            assert store.encrypted, what
            assert store.snapshots() == [snapshot], what
            assert store.status().code == "rs:4+2", what
            assert any(path.name in text and "forged" in text for text in store.warnings()), what
            for write in (store.gc, lambda: store.backup("source")):
                with pytest.raises(sw.FormatError, match="forged"):
                    write()
            store.scrub(repair=True)
        others[0].unlink()
        with open_unlocked() as store:  # One device alone cannot stop the store.
            assert store.snapshots() == [snapshot], what
            assert any(path.name in text and "forged" in text for text in store.warnings()), what
            store.gc()
            store.scrub(repair=True)
        Path("disk0/stray", path.name).unlink()
        assert contents(*DEVICES) == before, what
    with open_unlocked() as store:
        assert restored(store) == tree


@pytest.mark.parametrize("change", [lambda data: flipped(data, -50), lambda data: data[:-1]])
def test_gc_keeps_the_data_of_a_snapshot_whose_record_was_changed(tree, change):
    (path,) = signed_records("disk0", b"SWRS")
    genuine = path.read_bytes()
    for device in DEVICES:
        Path(device, "catalog", path.name).unlink()
    planted = plant_record(change(genuine), DEVICES)
    with open_unlocked() as store, pytest.raises(sw.FormatError, match="forged or changed"):
        store.gc(grace_seconds=0)
    for forged in planted:
        forged.unlink()
    plant_record(genuine)
    with open_unlocked() as store:
        assert restored(store) == tree


def test_devices_that_claim_to_be_plain_get_no_plaintext(tree):
    (config,) = signed_records("disk0", b"SWCF").values()
    for device in DEVICES:
        remove_tree(f"{device}/catalog")
        Path(device, "catalog").mkdir()
    plant_record(config, DEVICES)
    with pytest.raises(sw.Unrecoverable, match="forged"):
        open_unlocked()
    with pytest.raises(sw.Unrecoverable, match="forged"):
        sw.Store.attach("elsewhere", DEVICES, password=PASSWORD)


def save_devices():
    for device in DEVICES:
        shutil.copytree(device, f"{device}.old")


def roll_back():
    for device in DEVICES:
        remove_tree(device)
        Path(f"{device}.old").rename(device)


@pytest.mark.parametrize("lost", ["backup", "forget", "key"])
def test_an_older_catalog_gives_a_warning_until_it_is_accepted(tree, lost):
    with open_unlocked() as store:
        spare = store.add_key("spare", cost=1)
        save_devices()
        {
            "backup": lambda: store.backup("source"),
            "forget": lambda: store.forget("latest"),
            "key": lambda: store.remove_key(spare),
        }[lost]()
        assert store.warnings() == []
    roll_back()
    for opener in (open_locked, open_unlocked, open_unlocked):
        with opener() as store:
            (warning,) = store.warnings()
            assert "older than one that this STORE has seen" in warning
    Path(warning.rpartition(" remove ")[2]).unlink()
    with open_unlocked() as store:
        assert store.warnings() == []


def test_commands_warn_of_a_hidden_snapshot(tree, monkeypatch):
    monkeypatch.setenv("SHARDWELL_PASSWORD", PASSWORD)
    (path,) = signed_records("disk0", b"SWRS")
    for device in DEVICES:
        Path(device, "catalog", path.name).unlink()
    assert "snapshots and puts gone: 1" in run("snapshots", "store").stderr
    assert "older" in run("status", "store", "--check", status=3).stderr
    assert "older" in run("scrub", "store", status=3).stderr
    assert "older" in run("restore", "store", "latest", "back", status=1).stderr
    before = arenas_by_size()
    assert "only hidden" in run("gc", "store", "--grace", "0", status=1).stderr
    assert arenas_by_size() == before


def test_what_another_machine_forgets_or_a_device_misses_is_no_rollback(tree):
    with (
        open_unlocked() as store,
        sw.Store.attach("elsewhere", DEVICES, password=PASSWORD) as other,
    ):
        with offline("disk0"):
            store.backup("source")
        other.forget(other.snapshots())
        other.gc()
        assert store.snapshots() == []
        assert store.warnings() == []
