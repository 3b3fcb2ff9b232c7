"""Devices on real SFTP servers: whom they trust, and what they count as written."""

import errno
import os
import re
import subprocess
from pathlib import Path

import fsspec.config
import pytest

import shardwell as sw
from support.files import MB, describe, noise, sample_tree, write_tree
from support.sftp_server import make_key, openssh
from support.stores import restored

pytestmark = [pytest.mark.full, pytest.mark.plain_only]


@pytest.fixture
def sshd(scratch, monkeypatch):
    with openssh(scratch, monkeypatch) as server:
        yield server


@pytest.fixture
def labelled():
    write_tree("d", {"label": b"here"})


@pytest.fixture
def asyncssh():
    import asyncssh

    return asyncssh


def test_the_life_of_a_store(sshd):
    with sw.Store.create("store", [f"{sshd.url}/a", f"{sshd.url}/b"], "mirror:2") as store:
        store.forget(store.backup(sample_tree("old", 5)).id)
        store.backup(sample_tree())
        store.volume("notes").replace("file", b"text")
        assert store.gc().deleted_bytes > 0
        shard = max(Path("a/arenas").iterdir(), key=os.path.getsize)
        intact = shard.read_bytes()
        shard.write_bytes(intact[:5000] + b"rot" + intact[5003:])
        store.scrub(repair=True)
        assert shard.read_bytes() == intact
    with sw.Store.attach("elsewhere", [f"{sshd.url}/a"]) as store:
        assert restored(store) == describe("source")
        assert store.volume("notes").read("file") == b"text"
    assert os.stat("a").st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("", "is not in .*known_hosts.*ssh -p"),
        ("{name} {other}", "is not the one in .*known_hosts, line 1"),
        ("elsewhere.example {key}", "is not in"),
        ("[127.0.0.1]:1 {key}", "is not in"),
        ("# {name} {key}", "is not in"),
        ("*,!{name},!127.0.0.1 {key}", "is not in"),
        ("@cert-authority * {key}", "is not in"),
        ("{name} {key}\n@revoked * {key}", "is revoked in .*line 2"),
    ],
)
def test_a_server_whose_key_is_not_trusted_gets_nothing(sshd, lines, words):
    name, key = f"[127.0.0.1]:{sshd.port}", sshd.keys["ed25519"]
    sshd.known_hosts.write_text(lines.format(name=name, key=key, other=make_key("other")) + "\n")
    with pytest.raises(sw.Error, match=words) as caught:
        sw.Store.create("store", [f"{sshd.url}/d"])
    fingerprint = subprocess.check_output(["ssh-keygen", "-lf", sshd.folder / "ed25519.pub"])
    assert fingerprint.split()[1].decode() in str(caught.value)
    assert not os.path.exists("d")
    assert "Accepted" not in (sshd.folder / "log").read_text()


@pytest.mark.parametrize(
    ("lines", "is_hashed"),
    [
        ("{name} {key}", True),
        ("{name} {ecdsa}", False),
        ("{name} {other}\n{name} {key}", False),
        ("elsewhere.example,[127.0.?.*]:* {key} a comment", False),
        ("127.0.0.1 {key}", False),
        ("@cert-authority *.example {other}\n|1|?|a b c\nrubbish\n\n  {name}\t{key}\r", False),
    ],
)
def test_known_hosts_is_read_as_ssh_reads_it(sshd, labelled, lines, is_hashed):
    keys = {"key": sshd.keys["ed25519"], "ecdsa": sshd.keys["ecdsa"], "other": make_key("other")}
    sshd.known_hosts.write_text(lines.format(name=f"[127.0.0.1]:{sshd.port}", **keys) + "\n")
    if is_hashed:
        subprocess.run(["ssh-keygen", "-Hf", sshd.known_hosts], check=True, capture_output=True)
    assert sw.url_device(f"{sshd.url}/d").get_start("label", 9) == b"here"


def test_a_device_whose_key_has_changed_is_missing_and_says_why(sshd):
    with sw.Store.create("store", [f"{sshd.url}/d", "disk"], "mirror:2") as store:
        name = store.put(b"data")
    (sshd.folder / "ed25519").unlink()
    make_key(sshd.folder / "ed25519")
    with sw.Store.open("store") as store:
        assert store.get(name) == b"data"
        assert "may be another machine" in store.warnings()[0]


def test_a_wrong_password_is_tried_once(faulty):
    url = faulty()
    fsspec.config.conf["sftp"]["password"] = "hunter2"
    with pytest.raises(PermissionError, match="cannot log in") as caught:
        sw.url_device(url).list("")
    assert "hunter2" not in str(caught.value)


def test_a_file_is_synced_before_it_is_named_and_its_folder_afterwards(sshd, labelled, scratch):
    sw.url_device(f"{sshd.url}/d").put("x", b"data")
    steps = re.findall(r'(fsync|posix-rename) (?:old )?"(.*?)"', sshd.log.read_text())
    temporary = steps[0][1]
    assert temporary.startswith(f"{scratch}/d/.shardwell-")
    assert steps == [("fsync", temporary), ("posix-rename", temporary), ("fsync", f"{scratch}/d")]


def test_a_server_that_cannot_replace_a_file_is_refused_when_it_is_added(scratch, monkeypatch):
    with (
        openssh(scratch, monkeypatch, "posix-rename") as sshd,
        sw.Store.create("store", ["disk"]) as store,
    ):
        with pytest.raises(sw.IoError, match=r"does not rename a file over another.*Mount it"):
            store.add_device(f"{sshd.url}/d?timeout=1")
        assert (len(store.status().devices), os.listdir("d")) == (1, [])


def test_a_full_disk_is_called_full(sshd, mount_tmpfs):
    mount_tmpfs("d", "1m")
    with pytest.raises(OSError) as caught:
        sw.url_device(f"{sshd.url}/d?timeout=1").put("x", noise(2 * MB))
    assert (caught.value.errno, os.listdir("d")) == (errno.ENOSPC, [])


@pytest.mark.parametrize("method", ["put", "create"])
@pytest.mark.parametrize("step", ["close", "fsync"])
def test_a_write_that_fails_only_at_its_end_fails(faulty, labelled, asyncssh, method, step):
    def fail(self, file):
        if file.writable():
            raise asyncssh.SFTPFailure("No space left on device")

    with pytest.raises(OSError, match="No space left"):
        getattr(sw.url_device(faulty(**{step: fail})), method)("x", noise(100_000))
    assert os.listdir("d") == ["label"]


def test_a_file_that_the_server_cuts_short_in_silence_is_not_written(faulty, labelled):
    def close(self, file):
        file.truncate(10)
        file.close()

    with pytest.raises(OSError, match="kept 10 of 99 bytes"):
        sw.url_device(faulty(close=close)).put("x", bytes(99))
    assert os.listdir("d") == ["label"]


def test_short_reads_are_not_the_end_of_a_file(faulty, asyncssh):
    def read(self, file, offset, size):
        return asyncssh.SFTPServer.read(self, file, offset, min(size, 10_000))

    data = noise(100_000)
    write_tree("d", {"x": data})
    assert sw.url_device(faulty(read=read)).get_start("x", MB) == data


def test_a_listing_that_is_cut_off_is_a_failure(faulty, labelled, asyncssh):
    async def scandir(self, path):
        self.connection.abort()
        yield asyncssh.SFTPName(b"label")

    with pytest.raises(OSError, match="closed the connection"):
        sw.url_device(faulty(scandir=scandir)).list("")


def test_a_connection_that_drops_in_a_commit_leaves_no_part_of_it(faulty, asyncssh):
    def write(self, file, offset, data):
        if is_down:
            self.connection.abort()
            raise asyncssh.SFTPConnectionLost("gone")
        return asyncssh.SFTPServer.write(self, file, offset, data)

    def objects():
        return {path for path in Path("d").rglob("[!.]*") if path.is_file()}

    is_down = False
    with sw.Store.create("store", [faulty(write=write)]) as store:
        volume = store.volume("notes")
        volume.replace("file", b"first")
        before, is_down = objects(), True
        with pytest.raises(sw.Error):
            volume.replace("file", b"second")
        assert objects() == before
        is_down = False
    with sw.Store.open("store") as store:
        assert store.volume("notes").read("file") == b"first"
        store.volume("notes").replace("file", b"third")
        assert store.volume("notes").read("file") == b"third"


def test_create_finds_out_what_became_of_a_lost_answer(faulty, labelled, asyncssh):
    def link(self, old, new):
        asyncssh.SFTPServer.link(self, old, new)
        if new.endswith(b"/x"):
            self.connection.abort()

    assert sw.url_device(faulty(link=link)).create("x", b"mine") is True
    assert Path("d/x").read_bytes() == b"mine"


def test_removes_the_inner_folders_that_it_empties(faulty, labelled):
    device = sw.url_device(faulty())
    for name in ("f/a/1/x", "f/a/2/x", "f/a/2/y", "f/b/1/x", "g/x"):
        device.put(name, b"")
    device.remove_many(["f/a/1/x", "f/a/2/x", "f/b/1/x", "g/x"])
    left = sorted(str(path.relative_to("d")) for path in Path("d").rglob("*"))
    assert left == ["f", "f/a", "f/a/2", "f/a/2/y", "g", "label"]
