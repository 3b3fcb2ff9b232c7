"""Tests that a store of format 1 stays so until it is upgraded, and then gets deltas."""

from pathlib import Path

import pytest

import shardwell as sw
from support import released_stores as released
from support.commands import run, run_json
from support.edits import versions
from support.files import MB, contents, write_tree
from support.released_checks import DEVICES, STORES, attached, check_snapshots, check_the_rest
from support.stores import offline, shards

pytestmark = pytest.mark.own_encryption

OLD_FORMAT = sw.ChunkFormat("gear", 3, deltas=False)
NEW_FORMAT = sw.ChunkFormat("minimum", 3, deltas=True)


def back_up(store, data):
    return store.backup(write_tree("source", {"file": data}), name="edited")


def shard_bytes():
    return sum(path.stat().st_size for path in shards(*DEVICES))


def test_a_store_of_format_1_gets_nothing_that_its_release_cannot_read():
    history = versions(2, 100_000)
    other = sw.Store.create("other", ["far0", "far1"], "mirror:2")
    for data in history:
        back_up(other, data[::-1])
    with attached("plain-1") as store:
        first, second = (back_up(store, data) for data in history)
        assert second.stored_bytes > 0.9 * first.stored_bytes
        other.copy_to(store)
        store.forget(first)
        store.recode("rs:1+2")
        store.gc(max_unused=0, grace_seconds=0)
        assert (store.status().format_version, store.status().format) == (1, OLD_FORMAT)
        assert store.cat(second, "file") == history[1]
    everything = b"".join(contents(*DEVICES).values())
    for magic in (b"SWCF", b"SWAR", b"SWRT", b"SWNT"):
        assert magic + b"\1" in everything
        assert magic + b"\2" not in everything


@pytest.mark.parametrize("name", STORES)
def test_an_upgrade_keeps_everything_and_turns_old_versions_into_deltas(name):
    *history, later = versions(5, 1_200_000)
    with attached(name) as store:
        snapshots = [back_up(store, data) for data in history]
        before = shard_bytes()

        report = store.upgrade()

        assert report.format == store.status().format == NEW_FORMAT
        assert store.status().format_version == 2
        assert report.deleted_bytes - report.written_bytes == before - shard_bytes()
        assert shard_bytes() < 0.4 * before
        assert store.upgrade().arenas_rewritten == 0
        snapshots.append(back_up(store, later))
        assert snapshots[-1].stored_bytes < MB / 4
        assert [store.cat(snapshot, "file") for snapshot in snapshots] == [*history, later]
        assert not store.scrub().damage
        store.forget(snapshots)
        check_snapshots(store)
        check_the_rest(store)


def test_an_upgrade_needs_every_device_and_changes_nothing_without():
    with attached("plain-1") as store:
        with offline("disk1"), pytest.raises(sw.Error, match="upgrade needs every device"):
            store.upgrade()
        assert store.status().format_version == 1


def test_a_store_that_was_open_during_the_upgrade_goes_on_in_the_new_format():
    old, new = versions(2)
    with attached("plain-1") as store:
        first = back_up(store, old)
        sw.Store.open("store").upgrade()
        assert back_up(store, new).stored_bytes < first.stored_bytes / 5
        assert store.cat(first, "file") == old


def test_the_upgrade_command_says_what_it_did():
    attached("plain-1").close()
    said = run("upgrade", "store", "--compression", 5).stdout
    assert "minimum chunker and compressed at level 5, with deltas" in said
    assert "Rewrote" in said
    again = run_json("upgrade", "store")
    assert again["format"] == {"chunker": "minimum", "compression": 5, "deltas": True}
    assert again["arenas_rewritten"] == 0
    assert sw.Store.open("store").get(Path("put.name").read_text()) == released.PUT
