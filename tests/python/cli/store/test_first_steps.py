"""What the commands tell someone who keeps their only copy on three disks, and makes mistakes."""

import shutil
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import chown_to_ordinary_user, run
from support.files import flip_bit, noise, write_tree
from support.stores import shards

DISKS = ["a/backup", "b/backup", "c/backup"]


@pytest.fixture
def store():
    with sw.Store.create("store", DISKS) as created:
        created.backup(write_tree("photos", {"cat.jpg": noise(50_000)}))
        yield created


def test_a_disk_that_the_user_may_not_write_to_is_explained():
    Path("disk").mkdir(mode=0o555)
    chown_to_ordinary_user()
    assert "sudo install -d" in run("init", "s", "disk/backup", ordinary=True, status=1).stderr


def test_a_wrong_folder_or_path_is_answered_with_the_right_one(store, scratch):
    assert " ".join(DISKS) in run("attach", "new", "a", "b", "c", status=1).stderr
    with pytest.raises(sw.NotFound, match="but a device of one"):
        sw.Store.open(DISKS[0])
    with pytest.raises(sw.NotFound, match=f"start from {scratch}/photos$"):
        store.cat("latest", "photos/cat.jpg")
    assert "mean 'gc'" in run("prune", "store", status=2).stderr


def test_a_nightly_scrub_reports_on_standard_error(store):
    flip_bit(shards(DISKS[0])[0])
    assert "a/backup had 1 damaged" in run("scrub", "store", "--repair").stderr
    for shard in shards(*DISKS[:2]):
        shard.unlink()
    assert "data is lost" in run("scrub", "store", "--repair", status=1).stderr


def test_restoring_the_backup_of_a_dead_source_names_the_one_before(store):
    (whole,) = store.snapshots()
    Path("photos/cat.jpg").unlink()
    first_empty = store.backup("photos")
    store.backup("photos")
    assert whole.id[:8] in run("restore", "store", "latest", "empty").stderr
    assert whole.id[:8] in run("restore", "store", "latest", "n", "--overwrite", "--delete").stderr
    assert store.restore(whole, "full").emptied_sources == []
    Path("photos/new.jpg").write_bytes(b"the only copy")
    for empty in ("latest", first_empty.id):
        refused = run("restore", "store", empty, "photos", "--overwrite", "--delete", status=2)
        assert whole.id[:8] in refused.stderr and Path("photos/new.jpg").exists()


def test_a_dead_source_stops_only_the_deletions_that_it_concerns(store):
    write_tree("w", {"a/file": b"content", "b/file": b"content", "log": b"many lines"})
    store.backup(["w/a", "w/b", "w/log"])
    Path("w/log").write_bytes(b"")
    store.backup(["w/a", "w/b", "w/log"])
    assert len(store.restore("latest", "w", overwrite=True, delete=True).emptied_sources) == 1
    Path("w/a/file").unlink()
    store.backup(["w/a", "w/b", "w/log"])
    Path("w/b/extra").touch()
    report = store.restore("latest", "w/b", path="b", overwrite=True, delete=True)
    assert (report.deleted, report.emptied_sources) == (1, [])


def test_a_fourth_disk_that_goes_to_parity_says_how_to_get_room(store):
    advice = run("device", "add", "store", "d/backup").stdout.partition("shardwell recode STORE")[2]
    run("recode", "store", *advice.splitlines()[0].split())
    assert store.status().code == "rs:2+1"


def test_a_second_disk_brings_no_advice_to_give_up_the_mirror():
    sw.Store.create("store", DISKS[:1]).close()
    assert "recode" not in run("device", "add", "store", DISKS[1]).stdout


@pytest.mark.own_encryption
def test_an_encrypted_store_under_cron_and_on_another_machine(monkeypatch, scratch):
    with sw.Store.create("store", DISKS, password="secret", key_cost=1) as store:
        store.backup(write_tree("photos", {"cat.jpg": b"a cat"}))
    shutil.rmtree("store")
    assert "1 of 3 devices" in run("attach", "store", DISKS[0], status=1).stdout
    assert "2 of 3 devices" in run("attach", "store", DISKS[1]).stdout
    Path("password").write_text("secret")
    monkeypatch.setenv("HOME", str(scratch))
    monkeypatch.setenv("SHARDWELL_PASSWORD_FILE", "~/password")
    assert run("cat", "store", "latest", "cat.jpg").stdout == "a cat"


@pytest.mark.plain_only
def test_nothing_goes_into_a_plain_store_that_was_given_a_password(store):
    Path("password").write_text("secret")
    sw.UserKey.generate("identity").save("key")
    with sw.Store.create("other") as other:
        for command in (
            "private put other photos --key key --password-file password",
            "copy store other --destination-password-file password",
        ):
            assert "NOT encrypted" in run(*command.split(), status=1).stderr
        assert other.status().stored_bytes == 0
