"""Tests that integrity checks read the disk, and not the page cache or the store's own cache."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

import shardwell as sw
from support.arenas import largest_arena
from support.commands import IS_ROOT, bytes_read_from_disk
from support.files import contents, describe, flip_bit, noise, write_tree
from support.stores import DEVICES, reopened, restored, shards


@pytest.fixture
def on_disk(monkeypatch):
    """Work in /var/tmp, which unlike /tmp is never kept in memory."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, monkeypatch.context() as patch:
        patch.chdir(folder)
        yield


@pytest.mark.parametrize("open_device", [None, sw.DirectoryDevice], ids=["folder", "Python"])
def test_a_scrub_just_after_a_backup_or_a_repair_reads_the_disk(on_disk, open_device):
    store = sw.Store.create("store", DEVICES, "rs:4+2", open_device=open_device)
    store.backup(write_tree("source", {"file": noise(1_000_000)}))
    stored_bytes = sum(map(len, contents(*DEVICES).values()))
    for _ in range(2):
        before = bytes_read_from_disk()
        assert store.scrub().damage == []
        assert bytes_read_from_disk() - before >= stored_bytes
        flip_bit(shards()[0])
        store.scrub(repair=True)


def test_a_store_that_stays_open_does_not_vouch_for_a_summary_that_it_read_earlier():
    store = sw.Store.create("store", DEVICES, "rs:4+2", chunk_bytes=1024)
    snapshot = store.backup(write_tree("source", {"file": noise(900_000)}))
    restored(store)
    for path in largest_arena()[3:]:
        flip_bit(path, -2000)  # The summary of some 900 chunks fills the last 30 KB of the arena.
    assert store.scrub().broken == [snapshot.id]


class Medium:
    """A loop-mounted file system whose bytes can be changed underneath the page cache."""

    image = Path("../image")

    def rot(self, path):
        """Corrupts a byte in the middle of a file on the disk, while the cache keeps the old
        one."""
        whole = path.read_bytes()
        os.sync()
        listing = subprocess.check_output(["filefrag", "-e", "-b1", path], text=True)
        middle = len(whole) // 2
        for line in listing.splitlines():
            fields = line.replace("..", ":").split(":")
            if fields[0].strip().isdigit() and int(fields[1]) <= middle <= int(fields[2]):
                with self.image.open("r+b") as image:
                    image.seek(int(fields[3]) + middle - int(fields[1]))
                    assert image.read(1)[0] == whole[middle]
                    image.seek(-1, os.SEEK_CUR)
                    image.write(bytes([whole[middle] ^ 0x10]))
        assert path.read_bytes() == whole

    def restart(self):
        """Drops the files from the page cache, as a reboot does."""
        os.sync()
        for path in contents("."):
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@pytest.fixture
def medium(scratch, monkeypatch):
    """Runs the test with a mounted Medium as its working folder."""
    assert IS_ROOT, "this test mounts an image, which needs root"
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin")
    subprocess.run(["mkfs.ext4", "-q", "-b", "4096", "image", "64M"], check=True)
    os.mkdir("mounted")
    subprocess.run(["mount", "-o", "loop", "image", "mounted"], check=True)
    os.chdir("mounted")
    yield Medium()
    os.chdir(scratch)
    subprocess.run(["umount", "--lazy", "mounted"], check=True)


@pytest.mark.full
@pytest.mark.parametrize("password", [None, "secret"])
def test_scrub_finds_rot_under_the_page_cache_in_every_kind_of_file(medium, password):
    with sw.Store.create("store", DEVICES, "rs:4+2", password=password, key_cost=1) as store:
        store.backup(write_tree("source", {"file": noise(100_000)}))
        store.volume("work").write("file", noise(5000))
    victims = {Path("disk0/label"), largest_arena()[1], min(Path("disk2/catalog").iterdir())}
    victims.update(path for path, content in contents("disk3/journal").items() if content)
    for path in victims:
        medium.rot(path)
    report = sw.Store.open("store", allow_locked=True).scrub()
    assert {Path(os.path.relpath(one.location), one.object) for one in report.damage} == victims


@pytest.mark.full
def test_compare_by_value_finds_rot_under_the_page_cache(medium):
    store = sw.Store.create("store", DEVICES, "rs:4+2")
    store.backup(write_tree("source", {"file": noise(100_000)}))
    for path in largest_arena():
        medium.rot(path)
    store.backup("source", compare_by_value=True)
    medium.restart()
    assert restored(reopened()) == describe("source")


@pytest.mark.full
def test_gc_keeps_the_good_copy_when_the_other_is_good_only_in_the_page_cache(medium):
    store = sw.Store.create("store", DEVICES, "rs:4+2")
    data = noise(100_000)
    name = store.put(data)
    store.flush()
    older = largest_arena()
    whole = older[0].read_bytes()
    older[0].unlink()  # So the next put stores a second copy, which gc prefers as the newer.
    store.put(data)
    store.flush()
    older[0].write_bytes(whole)
    for path in shards():
        if path not in older and path.stat().st_size > 20_000:
            medium.rot(path)
    reopened().gc(max_unused=0, grace_seconds=0)
    medium.restart()
    assert reopened().get(name) == data


@pytest.mark.full
def test_the_audit_of_a_vault_finds_rot_under_the_page_cache(medium):
    vault = sw.Vault.create("index", DEVICES, object_bytes=1024)
    vault.put("secret", b"content")
    medium.rot(min(Path("disk1/blocks").iterdir()))
    assert sum(vault.audit().bad_blocks) == 1
