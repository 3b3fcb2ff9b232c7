"""Changes to an encrypted store by someone who has its devices, and makes the checksums fit."""

import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.sealed import (
    PASSWORD,
    arena_bytes,
    arenas,
    create,
    flipped,
    locked,
    plant,
    rewrite,
    unlocked,
)
from support.sealed_reader import ENVELOPE_BYTES, records
from support.stores import (
    DEVICES,
    away,
    contents,
    describe,
    noise,
    remove,
    restored,
    run,
    sample_tree,
)

pytestmark = pytest.mark.own_encryption


@pytest.fixture
def tree():
    with create() as store:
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
    paths = arenas()[0]
    rewrite(paths, CHANGES[change](arena_bytes(paths)))
    with locked() as store:
        report = store.scrub(repair=True)
        assert [damage.repaired for damage in report.damage] == [False]
        assert paths[0].stem in report.damage[0].object
    with unlocked() as store:
        with pytest.raises(sw.Unrecoverable):
            store.restore("latest", "target")
        assert store.scrub().data_lost
    for name, facts in describe("target").items():
        assert facts[2] == tree[name][2]


def test_an_arena_in_the_place_of_another_is_detected():
    with create() as store:
        for seed in range(2):
            name = store.put(noise(3000, seed))
            store.flush()
    first, second = arenas()
    data = arena_bytes(first), arena_bytes(second)
    rewrite(first, data[1])
    rewrite(second, data[0])
    with locked() as store:
        assert len(store.scrub().damage) == 2
    with unlocked() as store, pytest.raises(sw.Unrecoverable):
        store.get(name)


def test_a_changed_voucher_is_damage(tree):
    paths = arenas()[0]
    rewrite(paths, flipped(arena_bytes(paths), -1))
    with unlocked() as store:
        assert store.scrub().damage
        assert restored(store) == tree


@pytest.mark.parametrize("positions", [[0], [3], [5], [0, 3]])
@pytest.mark.parametrize("is_cut", [False, True])
def test_false_shards_are_read_around_and_repaired_without_the_password(tree, positions, is_cut):
    paths = arenas()[0]
    before = contents(*DEVICES)
    data = arena_bytes(paths)
    rewrite(paths, data[:-4096] if is_cut else flipped(data, 1000, -200), positions)
    with unlocked() as store:
        assert restored(store) == tree
        assert positions == [5] or any("has damage" in text for text in store.warnings())
    with locked() as store:
        report = store.scrub(repair=True)
        assert sorted(Path(damage.object).name for damage in report.damage) == [
            paths[position].name for position in positions
        ]
        assert not store.warnings()
    assert contents(*DEVICES) == before


def test_repair_does_not_make_a_lone_parity_agree_with_a_false_shard(tree):
    paths = arenas()[0]
    before = contents(*DEVICES)
    rewrite(paths, flipped(arena_bytes(paths), 1000), [0])
    paths[5].unlink()
    with locked() as store:
        store.scrub(repair=True)
    assert contents(*DEVICES) == before


def notice(tombstoned=(), retired=()):
    lists = [(), (), tombstoned, (), retired]
    return b"SWNT\1" + b"".join(bytes([len(ids)]) + bytes.fromhex("".join(ids)) for ids in lists)


def forgeries(snapshot):
    (config,) = records("disk0", b"SWCF").values()
    (key_path,) = records("disk0", b"SWKY")
    envelope = key_path.read_bytes()[:ENVELOPE_BYTES]
    key_id = key_path.read_bytes()[ENVELOPE_BYTES + 5 :][:16]
    later = config[:21] + b"\x09" + config[22:]  # The number of its term.
    assert b"rs:4+2" in later
    tombstone = notice(tombstoned=[snapshot.id])
    with create("other", [], "the forger's own") as other:
        other.backup("source/notes.txt")
    return {
        "a tombstone": tombstone,
        "a retirement": notice(retired=[paths[0].stem for paths in arenas()]),
        "under another record's signature": envelope + tombstone,
        "the removal of the key": b"SWKR\1" + key_id,
        "a weaker code": later.replace(b"rs:4+2", b"rs:5+1"),
        "a plain store's id": later[:5] + bytes(16) + later[21:],
        "a snapshot of another store": next(iter(records("other/devices/0", b"SWRS"))).read_bytes(),
    }


def test_forged_records_count_for_nothing_and_are_named(tree):
    with unlocked() as store:
        (snapshot,) = store.snapshots()
    for what, record in forgeries(snapshot).items():
        before = contents(*DEVICES)
        (path,) = plant(record)
        with unlocked() as store:
            assert store.encrypted, what
            assert store.snapshots() == [snapshot], what
            assert store.status().code == "rs:4+2", what
            assert any(path.name in text and "forged" in text for text in store.warnings()), what
            for write in (store.gc, lambda: store.backup("source")):
                with pytest.raises(sw.FormatError, match="forged"):
                    write()
            store.scrub(repair=True)
        path.unlink()
        assert contents(*DEVICES) == before, what
    with unlocked() as store:
        assert restored(store) == tree


@pytest.mark.parametrize("change", [lambda data: flipped(data, -50), lambda data: data[:-1]])
def test_gc_keeps_the_data_of_a_snapshot_whose_record_was_changed(tree, change):
    (path,) = records("disk0", b"SWRS")
    genuine = path.read_bytes()
    for device in DEVICES:
        Path(device, "catalog", path.name).unlink()
    planted = plant(change(genuine), DEVICES)
    with unlocked() as store, pytest.raises(sw.FormatError, match="forged or changed"):
        store.gc(grace_seconds=0)
    for forged in planted:
        forged.unlink()
    plant(genuine)
    with unlocked() as store:
        assert restored(store) == tree


def test_devices_that_claim_to_be_plain_get_no_plaintext(tree):
    (config,) = records("disk0", b"SWCF").values()
    for device in DEVICES:
        remove(f"{device}/catalog")
        Path(device, "catalog").mkdir()
    plant(config, DEVICES)
    with pytest.raises(sw.Unrecoverable, match="forged"):
        unlocked()
    with pytest.raises(sw.Unrecoverable, match="forged"):
        sw.Store.attach("elsewhere", DEVICES, password=PASSWORD)


def keep_devices():
    for device in DEVICES:
        shutil.copytree(device, f"{device}.old")


def roll_back():
    for device in DEVICES:
        remove(device)
        Path(f"{device}.old").rename(device)


@pytest.mark.parametrize("lost", ["backup", "forget", "key"])
def test_an_older_catalog_gives_a_warning_until_it_is_accepted(tree, lost):
    with unlocked() as store:
        spare = store.add_key("spare", cost=1)
        keep_devices()
        {
            "backup": lambda: store.backup("source"),
            "forget": lambda: store.forget("latest"),
            "key": lambda: store.remove_key(spare),
        }[lost]()
        assert store.warnings() == []
    roll_back()
    for opener in (locked, unlocked, unlocked):
        with opener() as store:
            (warning,) = store.warnings()
            assert "older than one that this STORE has seen" in warning
    Path(warning.rpartition(" remove ")[2]).unlink()
    with unlocked() as store:
        assert store.warnings() == []


def test_commands_warn_of_a_hidden_snapshot(tree, monkeypatch):
    monkeypatch.setenv("SHARDWELL_PASSWORD", PASSWORD)
    (path,) = records("disk0", b"SWRS")
    for device in DEVICES:
        Path(device, "catalog", path.name).unlink()
    assert "snapshots and puts gone: 1" in run("snapshots", "store").stderr
    assert "older" in run("status", "store", "--check", status=3).stderr
    assert "older" in run("scrub", "store", status=3).stderr
    assert "older" in run("restore", "store", "latest", "back", status=1).stderr
    before = arenas()
    assert "only hidden" in run("gc", "store", "--grace", "0", status=1).stderr
    assert arenas() == before


def test_what_another_machine_forgets_or_a_device_misses_is_no_rollback(tree):
    with unlocked() as store, sw.Store.attach("elsewhere", DEVICES, password=PASSWORD) as other:
        with away("disk0"):
            store.backup("source")
        other.forget(other.snapshots())
        other.gc()
        assert store.snapshots() == []
        assert store.warnings() == []
