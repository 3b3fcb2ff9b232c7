"""cat --tar, as GNU tar and Python's tarfile read it."""

import base64
import io
import os
import socket
import subprocess
import tarfile
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.files import MIB, describe, noise, write_tree
from support.stores import reopened
from support.tars import ACCESS_ACL, acl, awkward_tree, member, tar_of


def tar_from(store, *where):
    out = io.BytesIO()
    store.write_tar(out, *where)
    return out.getvalue()


def members_of(stream):
    with tarfile.open(fileobj=io.BytesIO(stream), encoding="utf-8") as archive:
        return {info.name: info for info in archive}


def test_gnu_tar_extracts_the_tree_that_was_backed_up(store):
    top = awkward_tree()
    original = store.backup(top)
    stream = run("cat", "store", "source", "--tar", text=False, env={**os.environ, "LC_ALL": "C"})
    assert len(stream.stdout) < 3.2 * MIB
    os.mkdir("out")
    options = ["--acls", "--xattrs", "--xattrs-include=user.*"]
    subprocess.run(["tar", "-xp", "-C", "out", *options], input=stream.stdout, check=True)
    assert describe("out") == describe(top)
    assert list(store.diff(original, store.backup("out"))) == []


def test_a_tar_that_goes_out_and_in_again_changes_nothing(store):
    top = awkward_tree()
    os.setxattr(top / "é", "user.a b=%41é", b"value")
    os.setxattr(top / "large", ACCESS_ACL, acl(6, 6, 4, 2))
    os.utime(top / "empty", ns=(0, -1_500_000_000))
    (top / os.fsdecode(b"pair \xed\xa0\xbd\xed\xb8\x80")).touch()
    original = store.backup(top)
    again = store.backup_tar(io.BytesIO(tar_from(store, original)), paths=top)
    assert list(store.diff(original, again)) == []
    assert store.entry(again) == store.entry(original)


def test_a_reader_that_ignores_acls_gives_the_group_no_more_than_it_had(store):
    top = write_tree("source", {"masked": b"", "shared": b""})
    os.setxattr(top / "masked", ACCESS_ACL, acl(6, 6, 4, 0))
    os.setxattr(top / "shared", ACCESS_ACL, acl(6, 6, 0, 6))
    found = members_of(tar_from(store, store.backup(top)))
    assert found["masked"].mode == found["shared"].mode == 0o600


def test_a_part_of_a_snapshot_is_whole_by_itself(store):
    top = write_tree("source", {"a/first": b"linked", "b/other": b""})
    os.link(top / "a/first", top / "b/second")
    store.backup(top)
    assert members_of(tar_from(store, "source"))["b/second"].linkname == "a/first"
    part = members_of(base64.b64decode(run_json("cat", "store", "source", "b", "--tar")["base64"]))
    assert {name: info.size for name, info in part.items()} == {".": 0, "other": 0, "second": 6}
    assert list(members_of(tar_from(store, "source", "a/first"))) == ["first"]
    store.backup_stream(io.BytesIO(b"dump"), name="../db")
    assert list(members_of(tar_from(store, "../db"))) == ["db"]


def test_devices_and_large_numbers_are_written(store):
    device = member("tty", type=tarfile.CHRTYPE, devmajor=4, devminor=300_000, uid=2**31 + 5)
    report = store.backup_tar(io.BytesIO(tar_of(device)))
    found = members_of(tar_from(store, report))["tty"]
    assert (found.ischr(), found.devmajor, found.devminor) == (True, 4, 300_000)
    assert found.uid == 2**31 + 5


def test_a_socket_is_named_in_a_warning(store):
    write_tree("source", {"file": b""})
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("source/socket")
    store.backup("source")
    done = run("cat", "store", "source", "--tar", text=False, status=3)
    assert b"socket was left out" in done.stderr
    assert list(members_of(done.stdout)) == [".", "file"]


def test_a_stream_that_failed_does_not_look_whole(store):
    store.backup(write_tree("source", {"a": noise(MIB)}))
    nodes = set(Path().glob("disk*/arenas/*"))
    store.backup(write_tree("source", {"b": noise(MIB, 1)}))
    for shard in set(Path().glob("disk*/arenas/*")) - nodes:
        if shard.stat().st_size > 100_000:
            shard.unlink()
    out = io.BytesIO()
    with pytest.raises(sw.Unrecoverable, match="ends early, at b"):
        reopened().write_tar(out, "latest")
    assert out.getvalue()
    with pytest.raises(sw.FormatError, match="cut short"):
        store.backup_tar(io.BytesIO(out.getvalue()))


def test_an_error_of_the_destination_is_passed_on(store, saved):
    with open("/dev/full", "wb", buffering=0) as full, pytest.raises(OSError, match="No space"):
        store.write_tar(full, "latest")
