"""Tests `copy`: it copies all that is readable, and never decrypts or overwrites unless asked."""

import itertools
import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.files import contents, describe, flip_bit, noise, write_tree
from support.in_process import invoke_json
from support.memory_pool import MemoryPool
from support.stores import DEVICES, offline, restored, shards


def create_with_password(path):
    return sw.Store.create(path, password="a password", key_cost=1)


@pytest.fixture
def other():
    return sw.Store.create("other")


def versions(store, name="work"):
    """Returns each line of a volume's log, with the contents of all files at that version."""
    volume = store.volume(name, create=False)
    return [
        (
            line,
            {
                entry.path: volume.read(entry.path, line.version)
                for entry in volume.ls("", line.version)
            },
        )
        for line in volume.log()
    ]


def corrupt(paths):
    for path in paths:
        flip_bit(path)


def test_a_snapshot_that_has_rotted_does_not_keep_the_others_from_being_copied(store, other):
    old = store.backup(write_tree("old", {"f": noise(200_000), "shared": noise(9000, 1)}))
    corrupt(path for path in shards() if path.stat().st_size > 20_000)
    store.backup(write_tree("new", {"f": noise(50_000, 2)}))
    store.volume("work").write("f", b"in a volume")
    name = store.put(b"put")
    store.flush()
    for _ in range(2):
        errors = run("copy", "store", "other", status=1).stderr
        assert f"snapshot {old.id[:8]} (old)" in errors and "(new)" not in errors
        assert [snapshot.name for snapshot in other.snapshots()] == ["new"]
    assert other.cat("new", "f") == noise(50_000, 2) and other.get(name) == b"put"
    assert other.volume("work", create=False).read("f") == b"in a volume"
    assert not other.scrub().data_lost


def test_a_copy_is_not_called_whole_while_a_lost_record_may_hide_something(store, other):
    store.backup(write_tree("first", {"f": b"first"}))
    before = set(contents(*(f"{device}/catalog" for device in DEVICES)))
    store.put(b"hidden")
    store.flush()
    for path in set(contents(*(f"{device}/catalog" for device in DEVICES))) - before:
        path.write_bytes(bytes(path.stat().st_size))
    with pytest.raises(sw.Unrecoverable, match="except for:\nwhat cannot be found"):
        sw.Store.attach("afresh", DEVICES).copy_to(other)
    assert other.cat("first", "f") == b"first"


@pytest.mark.own_encryption
def test_nothing_leaves_encryption_unless_the_user_says_so(other, monkeypatch):
    store = create_with_password("store")
    store.backup(write_tree("source", {"f": b"secret"}))
    monkeypatch.setenv("SHARDWELL_PASSWORD", "a password")
    before = contents("other")
    for copy in (lambda: store.copy_to(other), lambda: invoke_json("copy store other")):
        with pytest.raises(
            sw.InvalidArgument, match="other is not, so nothing was copied.*--decrypt"
        ):
            copy()
    assert contents("other") == before
    assert len(invoke_json("copy store other --decrypt")["copied"]) == 1
    assert other.cat("latest", "f") == b"secret"


@pytest.mark.own_encryption
@pytest.mark.parametrize(
    "make", [sw.Store.create, create_with_password], ids=["same names", "other keys"]
)
def test_a_volume_is_copied_with_its_versions_and_kept_up_to_date(make):
    store, other = make("store"), make("other")
    volume = store.volume("work", window="90d")
    volume.write("a", noise(40_000))
    volume.pack()
    volume.write("a", b"patch", 100)
    volume.rename("a", "b")
    volume.revert(2)
    before = contents("store/devices")
    assert before and store.copy_to(other).volumes == ["work"]
    assert contents("store/devices") == before
    assert len(versions(store)) == 5 and versions(other) == versions(store)
    assert other.volumes() == store.volumes()
    again = store.copy_to(other)
    assert (again.volumes, again.new_bytes) == ([], 0)

    reader = other.volume("work")
    volume.write("c", b"later")
    volume.remove("a")
    other.gc(grace_seconds=0)
    assert store.copy_to(other).new_bytes < 10_000
    other.gc(grace_seconds=0)
    assert reader.read("c") == b"later" and versions(other) == versions(store)
    assert reader.write("d", b"it goes on here") == 8
    assert other.scrub().damage == [] and other.warnings() == []


def test_a_copy_follows_a_source_that_has_dropped_all_that_they_shared(store, other):
    volume = store.volume("work", window=0)
    for round_ in range(3):
        volume.replace("f", b"replaced")
        volume.replace("f", noise(3000, round_))
        store.gc()
        assert store.copy_to(other).volumes == ["work"]
        assert other.gc(grace_seconds=0).versions_dropped == 0
        assert versions(other) == versions(store)
    assert other.volume("work").read("f") == noise(3000, 2)


def change_both(store, other):
    other.volume("work").write("f", b"theirs")
    store.volume("work").write("f", b"ours")
    store.volume("work").write("f", b"again")


def change_both_and_expire(store, other):
    change_both(store, other)
    store.gc()


def make_anew(store, other):
    store.delete_volume("work")
    store.volume("work").write("f", b"another volume")


@pytest.mark.parametrize("diverge", [change_both, change_both_and_expire, make_anew])
def test_a_volume_that_has_diverged_is_left_alone_until_it_is_deleted(store, other, diverge):
    store.volume("work", window=0).write("f", b"common")
    store.copy_to(other)
    diverge(store, other)
    store.volume("zoo").write("f", b"the rest")
    theirs = versions(other)
    with pytest.raises(sw.Conflict, match="volume work, which has other changes in .*other"):
        store.copy_to(other)
    assert versions(other) == theirs and versions(other, "zoo") == versions(store, "zoo")

    deleted = other.volume("work")
    for _ in range(8):  # Its numbers get ahead of the source's.
        deleted.append("f", b"!")
    other.delete_volume("work")
    assert store.copy_to(other).volumes == ["work"]
    assert versions(other) == versions(store)
    with pytest.raises(sw.NotFound, match="Open it again"):
        deleted.write("f", b"stale")
    other.volume("work").write("g", b"new")
    assert other.scrub().damage == []
    other.gc(grace_seconds=0)
    assert sw.Store.open("other").volume("work").read("g") == b"new"


def test_a_volume_that_is_ahead_needs_nothing_and_can_be_copied_back(store, other):
    store.volume("work").write("f", b"first")
    store.copy_to(other)
    other.volume("work").write("f", b"later")
    assert store.copy_to(other).volumes == []
    assert other.copy_to(store).volumes == ["work"]
    assert store.volume("work").read("f") == b"later"


def test_the_versions_before_a_lost_commit_are_copied(store, other):
    volume = store.volume("work")
    volume.write("f", b"good")
    volume.write("f", b"lost")
    corrupt(path for device in DEVICES for path in Path(device).glob("journal/*.3.e*"))
    with pytest.raises(sw.Unrecoverable, match="version 3 of volume work cannot be read"):
        store.copy_to(other)
    assert other.volume("work").read("f") == b"good"


def test_naming_snapshots_leaves_the_volumes_out(store, other):
    store.volume("work").snapshot()
    assert store.copy_to(other, "work").volumes_left_out == ["work"]
    assert other.volumes() == []


def each_write_of_a_second_copy(interrupt):
    """Calls `interrupt` before each write of a copy in turn, and yields both stores afterwards."""
    source, pool = sw.Store.create("source"), MemoryPool(2, "mirror:2")
    source.volume("work").write("f", b"old")
    source.copy_to(pool.store)
    for _ in range(3):
        source.volume("work").write("f", b"new")
    state = pool.save()
    for number in itertools.count():
        pool.load(state)
        Path("store/seen-volumes").unlink(missing_ok=True)
        reached = pool.before_write(number, lambda: interrupt(pool))
        try:
            source.copy_to(pool.open())
        except sw.Error as error:
            assert "killed" in str(error) or isinstance(error, sw.Conflict)
        pool.clear_hook()
        if not reached:
            assert number > 10
            return
        yield source, pool.open()


@pytest.mark.plain_only
def test_a_commit_that_races_a_copy_is_never_overwritten():
    made = []

    def write(pool):
        made.append(pool.open().volume("work").write("mine", b"acknowledged"))

    for _, destination in each_write_of_a_second_copy(write):
        volume = destination.volume("work")
        assert volume.read("mine") == b"acknowledged"
        assert volume.read("f") == {3: b"old", 6: b"new"}[made[-1]]
    assert set(made) == {3, 6}


@pytest.mark.plain_only
def test_a_copy_that_is_cut_off_is_finished_by_the_next():
    for source, destination in each_write_of_a_second_copy(MemoryPool.crash):
        destination.gc(grace_seconds=0)
        assert destination.volume("work").read("f") in (b"old", b"new")
        source.copy_to(destination)
        assert versions(destination) == versions(source)
        destination.volume("work").write("g", b"more")
        assert not destination.scrub().data_lost


def test_a_revocation_reaches_the_copy(store):
    for name in ("owner", "reader"):
        invoke_json(f"private keygen {name}.key")
    reader = sw.UserKey.load("reader.key").public_key
    Path("draft").write_bytes(b"secret")
    other = sw.Store.create("other")
    invoke_json("private put store draft --key owner.key")
    for change, count in (("share", 1), ("revoke", 0)):
        invoke_json(f"private {change} store draft {reader} --key owner.key")
        store.copy_to(other)
        assert len(invoke_json("private list other --key reader.key")) == count
    assert len(invoke_json("private list other --key owner.key")) == 1


def test_copy_moves_only_the_chunks_that_are_missing(store, saved):
    other = sw.Store.create("other", code="mirror:2")
    assert store.copy_to(other, []).copied == []
    assert run_json("copy", "store", "other")["new_bytes"] > 1_200_000
    store.backup(write_tree("source", {"added": noise(100_000, 7)}), tags={"kept": "too"})

    report = store.copy_to(other)

    assert (len(report.copied), report.skipped) == (1, 1)
    assert 100_000 <= report.new_bytes < 105_000
    assert other.copy_to(store).copied == []
    shutil.rmtree("source")
    for ours, theirs in zip(store.snapshots(), other.snapshots(), strict=True):
        assert {**vars(ours), "id": ""} == {**vars(theirs), "id": ""}
        assert restored(other, theirs) == restored(store, ours)


def test_copy_reads_around_lost_devices_but_copies_nothing_broken(store, saved):
    other = sw.Store.create("other", chunk_bytes=2048)
    with offline("disk0", "disk1"):
        with offline("disk2"), pytest.raises(sw.Unrecoverable, match="disk2"):
            store.copy_to(other)
        assert other.snapshots() == []
        store.copy_to(other)
    assert restored(other) == describe(Path("source"))
