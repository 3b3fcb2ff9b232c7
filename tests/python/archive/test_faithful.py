"""Tests that every kind of file and attribute is restored exactly."""

import json
import os
import resource
import socket
import stat
import subprocess
from base64 import b64decode
from pathlib import Path

import pytest

from support.commands import IS_ROOT, ORDINARY_ID, chown_to_ordinary_user, run, run_json
from support.files import MB, describe, noise, write_sparse, write_tree
from support.stores import restored

ODD_NAMES = [
    b"latin-1 \xe9\xff",
    b"new\nline",
    b"\x1b[31mred",
    b"[bold]",
    b"-rf",
    b"n" * 255,
    b" spaces ",
    b"back\\slash",
    b"...",
    "caf\u00e9".encode(),
    "cafe\u0301".encode(),
    b".shardwell-like-a-temporary",
]
ODD_FILES = {os.fsdecode(name): name for name in ODD_NAMES}
TIMES_NS = [-1, -(10**9), 0, 1_234_567_890_123_456_789, 10_000_000_000 * 10**9 + 1]


def make_unprivileged_files(top):
    write_tree(top, {"file": noise(300_000), "empty": b"", "locked/in/file": b"inside"})
    write_tree(top / "names", ODD_FILES)
    write_tree(top / "/".join(["deep"] * 60), {"file": b"far down"})
    for number, time_ns in enumerate(TIMES_NS):
        os.utime(write_tree(top, {f"time{number}": b"t"}) / f"time{number}", ns=(0, time_ns))
    for mode in (0o400, 0o4755, 0o2711, 0o666):
        (write_tree(top, {f"mode{mode:o}": b"m"}) / f"mode{mode:o}").chmod(mode)
    for name, target in {"relative": "file", "dangling": "/no/\udcff", "loop": "loop"}.items():
        (top / name).symlink_to(target)
    os.utime(top / "relative", ns=(0, 987_654_321), follow_symlinks=False)
    os.mkfifo(top / "fifo")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(top / "socket"))
    for name in ("file", "empty", "fifo", "relative", "mode400"):
        os.link(top / name, top / f"locked/in/link to {name}", follow_symlinks=False)
    write_sparse(top / "sparse", 9 * MB, {4 * MB: b"island"})
    write_sparse(top / "hole", 2 * MB)
    (top / "shared").mkdir()
    (top / "shared").chmod(0o3775)
    for folder in ("locked/in", "locked"):
        (top / folder).chmod(0o555)


def add_attributes(top):
    for name in ("file", "shared", "mode400", "."):
        os.setxattr(top / name, "user.note", b"\0binary\xff")
        os.setxattr(top / name, b"user.empty\xe9", b"")
    write_tree(top, {"shared/older than the default": b"no ACL"})
    subprocess.run(["setfacl", "-m", "u:4321:r,g:4322:rw", top / "file", top / "fifo"], check=True)
    subprocess.run(["setfacl", "-m", "u:4321:rx,d:u:4321:rwx", top / "shared"], check=True)
    write_tree(top, {"shared/inherited": b"has an ACL"})


def add_privileged_files(top):
    write_tree(top, {"ping": b"program", "sealed/secret": b"secret"})
    for number, name in enumerate(["ping", "sealed", "dangling", "fifo", "mode4755"]):
        os.chown(top / name, 4000 + number, 3_000_000_000 + number, follow_symlinks=False)
    (top / "mode4755").chmod(0o4755)
    subprocess.run(["setcap", "cap_net_raw+ep", top / "ping"], check=True)
    os.setxattr(top / "dangling", "trusted.note", b"on a link", follow_symlinks=False)
    os.mknod(top / "character", stat.S_IFCHR | 0o620, os.makedev(240, 70_000))
    os.mknod(top / "block", stat.S_IFBLK | 0o660, os.makedev(240, 1))
    os.link(top / "sealed/secret", top / "told")
    for name in ("sealed/secret", "sealed"):
        (top / name).chmod(0)


def rsync_differences(source, copy):
    command = ["rsync", "-naHAXi", "--checksum", "--delete", f"{source}/", f"{copy}/"]
    return subprocess.run(command, capture_output=True, check=True).stdout


def round_trip(ordinary):
    """Backs up and restores twice, and yields each target. The second backup uses the cache."""
    run("init", "store", ordinary=ordinary)
    for target in ("out", "again"):
        assert run("backup", "store", "source", ordinary=ordinary).stderr == ""
        assert run("restore", "store", "latest", target, ordinary=ordinary).stderr == ""
        yield target


def test_an_ordinary_user_gets_back_every_kind_of_file():
    make_unprivileged_files(Path("source"))
    chown_to_ordinary_user()
    Path("source/mode4755").chmod(0o4755)
    for target in round_trip(ordinary=True):
        assert describe(target) == describe("source")
        for name in ("file", "empty", "fifo", "relative"):
            link = Path(target, f"locked/in/link to {name}")
            assert link.lstat().st_ino == Path(target, name).lstat().st_ino
        assert Path(target, "sparse").stat().st_blocks * 512 < MB


@pytest.mark.full
@pytest.mark.parametrize("ordinary", [False, True], ids=["root", "ordinary user"])
def test_rsync_finds_no_difference(ordinary):
    assert IS_ROOT, "this test makes files of other owners, which needs root"
    top = Path("source")
    make_unprivileged_files(top)
    add_attributes(top)
    if ordinary:
        chown_to_ordinary_user()
        (top / "mode4755").chmod(0o4755)
    else:
        add_privileged_files(top)
    # What is restored must not inherit this.
    subprocess.run(["setfacl", "-m", "d:u:4999:rwx", "."], check=True)
    for target in round_trip(ordinary):
        assert rsync_differences(top, target) == b""
        assert describe(target) == describe(top)
    os.removexattr("out/file", "user.note")
    assert b"file" in rsync_differences(top, "out")


@pytest.mark.full
def test_an_ordinary_user_restores_what_it_can_of_roots_files(store):
    assert IS_ROOT, "this test makes files of other owners, which needs root"
    top = Path("source")
    make_unprivileged_files(top)
    add_privileged_files(top)
    store.backup(top)
    chown_to_ordinary_user()
    warnings = run("restore", "store", "latest", "out", status=3, ordinary=True).stderr
    for name in ("out/character", "out/block", "out/ping", "out/dangling"):
        assert name in warnings
    assert Path("out/told").read_bytes() == b"secret"
    given_away = Path("out/mode4755").stat()
    assert (given_away.st_uid, stat.S_IMODE(given_away.st_mode)) == (ORDINARY_ID, 0o755)


def test_odd_names_are_shown_as_text(store):
    store.backup(write_tree("source", ODD_FILES), name="\x1b[2J\udcff", tags={"a\nb": "\x07"})
    lines = run("ls", "store", "latest").stdout.splitlines()
    assert len(lines) == len(ODD_NAMES)
    assert {r"latin-1 \xe9\xff", r"new\nline", r"\x1b[31mred", "[bold]"} <= set(lines)
    assert all(line.isprintable() for line in run("snapshots", "store").stdout.split("\n"))
    entries = run_json("ls", "store", "latest")
    json.dumps(entries, ensure_ascii=False).encode()  # This refuses a lone surrogate.
    names = [b64decode(entry.get("path_base64", "")) or entry["path"].encode() for entry in entries]
    assert names == sorted(ODD_NAMES)
    assert run("cat", "store", "latest", ODD_NAMES[0], text=False).stdout == ODD_NAMES[0]
    assert run("cat", "store", "latest", "--", "-rf").stdout == "-rf"


def test_far_times_are_listed(store):
    top = write_tree("source", {str(number): b"" for number in range(len(TIMES_NS))})
    for number, time_ns in enumerate(TIMES_NS):
        os.utime(top / str(number), ns=(0, time_ns))
    store.backup(top)
    assert [entry.mtime_ns for entry in store.ls("latest")] == TIMES_NS
    listing = run("ls", "store", "latest", "-l", env={**os.environ, "TZ": "UTC"}).stdout
    assert "1969-12-31 23:59:59" in listing
    assert "2286-11-20 17:46:40" in listing


def test_a_100_gib_sparse_file_costs_only_its_data(store):
    data = noise(1 << 20)
    write_sparse("sparse", 100 << 30, {50 << 30: data})
    assert store.backup("sparse").read_bytes < 2 << 20
    store.restore("latest", "out")
    with open("out", "rb") as file:
        status = os.fstat(file.fileno())
        assert os.pread(file.fileno(), len(data) + 2, (50 << 30) - 1) == b"\0" + data + b"\0"
    assert status.st_size == 100 << 30
    assert status.st_blocks * 512 < 2 << 20


def test_paths_longer_than_the_system_allows_at_once(store, scratch):
    names = ["source", *["d" * 200] * 25]
    for name in names:
        os.mkdir(name)
        os.chdir(name)
    Path("file").write_bytes(b"far down")
    os.chdir(scratch)
    assert store.backup("source").problems == []
    store.restore("latest", "out")
    for name in ["out", *names[1:]]:
        os.chdir(name)
    assert Path("file").read_bytes() == b"far down"


def test_a_deep_tree_is_restored_despite_a_low_limit_on_open_files(store):
    store.backup(write_tree("source" + "/d" * 100, {"file": b"far down"}).parts[0])
    limits = 64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    restore = ["restore", "store", "latest", "out"]
    run(*restore, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits))
    assert describe("out") == describe("source")


def test_a_backup_leaves_its_source_as_it_was(store):
    top = write_tree("source", {"file": b"data"})
    os.utime(top / "file", ns=(5, 6))
    store.backup(top)
    assert (top / "file").stat().st_atime_ns == 5
    assert restored(store) == describe(top)
