"""Changing a store's codes while it is in use, and the strong code."""

import io
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.files import contents, describe, noise, sample_tree, write_tree
from support.stores import DEVICES, offline, reopened, restored, shards


def sizes_by_code():
    """The bytes of arenas under each code, as the shards' own labels say."""
    sizes = {}
    for path in shards():
        label = sw.inspect_shard(path)
        if label.position == 0:
            sizes[label.object.code] = sizes.get(label.object.code, 0) + label.object.size_bytes
    return sizes


def test_recode_rewrites_everything_and_then_has_nothing_to_do(store, saved):
    name = store.put(noise(50_000, 7))
    store.flush()
    assert "loss of any 3" in run("recode", "store", "--code", "RS: 3+3").stdout
    assert sizes_by_code().keys() == {"rs:3+3"}
    with offline(*DEVICES[:3]):
        assert restored(reopened()) == saved
        assert reopened().get(name) == noise(50_000, 7)
    done = contents(*DEVICES)
    assert run_json("recode", "store", "--code", "rs:3+3")["arenas_recoded"] == 0
    assert contents(*DEVICES) == done

    assert restored(store) == saved
    store.backup(sample_tree("more", seed=1))
    assert sizes_by_code().keys() == {"rs:3+3"}
    store.recode(sw.Code("lrc:4+2,groups=2"), allow_weaker=True)
    assert sizes_by_code().keys() == {sw.Code("lrc:4+2,groups=2").spec}
    assert store.scrub().damage == []


def test_recode_adds_and_removes_inner_parity(store, saved):
    for inner, flag in (("16+2", 2), ("none", 0)):
        assert store.recode(inner_parity=inner, allow_weaker=not flag).inner_parity == inner
        assert {path.read_bytes()[5] & 2 for path in shards()} == {flag}
    assert restored(store) == saved


def test_a_refused_recode_changes_nothing(store, saved):
    before = contents(*DEVICES)
    for options, cause in [
        ({"code": "rs:4"}, "rs"),
        ({"code": "rs:300+4"}, "at most 256 blocks"),
        ({"strong_code": "rs:5+1"}, "survives less"),
        ({"inner_parity": "2+3"}, "DATA.PARITY"),
        ({"code": "rs:3+3", "shared": 2}, "shared"),
    ]:
        with pytest.raises(sw.InvalidArgument, match=cause):
            store.recode(**options)
    with offline("disk2"), pytest.raises(sw.Error, match="recode needs every device"):
        store.recode("rs:3+3")
    assert contents(*DEVICES) == before


@pytest.mark.parametrize("code", ["rs:3+3", "rs:5+1"])
def test_a_backup_that_races_a_recode_is_whole(store, saved, code):
    data = Path("source/photos/one.raw").read_bytes() + noise(100_000, 9)

    class Stream(io.RawIOBase):
        def __init__(self):
            self.rest = io.BytesIO(data)

        def read(self, size):
            piece = self.rest.read(size)
            if not piece:
                reopened().recode(code, allow_weaker=True)
            return piece

    snapshot = store.backup_stream(Stream(), name="stream")
    with reopened().open_file(snapshot) as file:
        assert file.read() == data
    assert reopened().scrub().damage == []
    store.recode()
    store.gc(grace_seconds=0)
    assert sizes_by_code().keys() == {code}


def test_an_interrupted_recode_is_readable_and_keeps_its_work(store, saved):
    class Unplugged(sw.DirectoryDevice):
        def remove(self, name):
            if name.startswith("arenas"):
                raise KeyboardInterrupt
            super().remove(name)

    with pytest.raises(KeyboardInterrupt):
        sw.Store.open("store", open_device=Unplugged).recode("rs:3+3")
    assert sizes_by_code().keys() == {"rs:4+2", "rs:3+3"}
    assert restored(reopened()) == saved
    assert reopened().scrub().damage == []
    assert reopened().recode().written_bytes == 0
    assert sizes_by_code().keys() == {"rs:3+3"}
    assert restored(reopened()) == saved


def test_recode_stops_short_of_filling_the_devices():
    store = sw.Store.create("store", [f"{device},capacity=600kB" for device in DEVICES])
    store.backup(sample_tree())
    with pytest.raises(sw.Error, match="until there is room"):
        store.recode("mirror:6")
    assert restored(store) == describe("source")
    store.recode("rs:4+2", allow_weaker=True)
    assert store.scrub().damage == []


@pytest.mark.own_encryption
def test_an_encrypted_store_is_recoded():
    store = sw.Store.create("store", DEVICES, password="secret", key_cost=1)
    store.backup(sample_tree())
    store.recode("rs:3+3")
    assert sizes_by_code().keys() == {"rs:3+3"}
    assert restored(store) == describe("source")


def test_trees_under_a_strong_code_outlive_the_data():
    run("init", "store", *DEVICES, "--strong-code", "mirror:6")
    reopened().backup(sample_tree())
    with offline(*DEVICES[1:]):
        lost = [loss.path for loss in reopened().scrub().losses]
    assert lost == ["notes.txt", "photos/2025/two.raw", "photos/one.raw"]


def test_the_most_shared_chunks_get_the_strong_code_and_keep_it(store):
    common = noise(60_000, 1)
    files = {f"copy{number}": common for number in range(5)}
    store.backup(write_tree("source", {**files, "single": noise(900_000, 2)}), name="kept")
    assert store.recode(strong_code="mirror:6", shared=0.01).shared_bytes == 0
    assert store.recode(shared=0.1).shared_bytes == len(common)
    assert store.recode(shared=0.1).written_bytes == 0
    store.gc(max_unused=0, grace_seconds=0)
    assert sizes_by_code()["rs:4+2"] < (940_000 if store.encrypted else 910_000)  # Encryption pads.
    with offline(*DEVICES[1:]):
        assert [loss.path for loss in reopened().scrub().losses] == ["single"]

    # A repack of the strong arena must not weaken what is left in it.
    store.backup(write_tree("half", {"half": common[:40_000]}))
    store.forget("kept")
    store.gc(max_unused=0, grace_seconds=0)
    assert 15_000 < sizes_by_code()["mirror:6"] < 45_000

    store.recode(strong_code="none", allow_weaker=True)
    assert sizes_by_code().keys() == {"rs:4+2"}


def test_the_old_code_may_become_the_strong_one():
    store = sw.Store.create("store", DEVICES, "mirror:3")
    store.backup(sample_tree())
    store.recode("rs:4+2", strong_code="mirror:3")
    assert sizes_by_code()["mirror:3"] < 30_000
    assert restored(store) == describe("source")


def test_a_dry_run_foretells_the_recode_and_changes_nothing(store, saved):
    before = contents(*DEVICES)
    planned = store.recode("rs:3+3", inner_parity="14+2", dry_run=True)
    with pytest.raises(sw.Error, match="allow-weaker"):
        store.recode("rs:5+1", dry_run=True)
    assert contents(*DEVICES) == before and store.status().code == "rs:4+2"
    done = store.recode("rs:3+3", inner_parity="14+2")
    assert (planned.code, planned.arenas_recoded) == (done.code, done.arenas_recoded)
    assert planned.deleted_bytes == done.deleted_bytes
    # The estimate leaves out the padding of an encrypted store, which is up to a sixteenth.
    assert planned.written_bytes == pytest.approx(done.written_bytes, rel=0.12)
    assert store.recode(dry_run=True).arenas_recoded == 0
