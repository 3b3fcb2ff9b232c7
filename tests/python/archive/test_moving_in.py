"""History from restic and borg joins the series that later backups continue."""

import hashlib
import json
import os
import shutil
import stat
import subprocess
import sys
from base64 import b64encode
from datetime import datetime
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.poly1305 import Poly1305

import shardwell as sw
from support.files import describe, noise, write_tree
from support.stores import listed
from support.tars import awkward_tree

pytestmark = pytest.mark.full

PASSWORD = "a password for the tests"
SCRIPT = Path(__file__).resolve().parents[3] / "examples/move_from_restic.py"


@pytest.fixture(autouse=True)
def repositories(scratch, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("RESTIC_", "BORG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("RESTIC_REPOSITORY", str(scratch / "restic"))
    monkeypatch.setenv("RESTIC_PASSWORD", PASSWORD)
    monkeypatch.setenv("RESTIC_CACHE_DIR", str(scratch / "cache"))
    monkeypatch.setenv("BORG_BASE_DIR", str(scratch / "cache"))


def restic(*arguments, **options):
    return subprocess.check_output(["restic", "--quiet", "--no-lock", *arguments], **options)


def make_repository():
    """Runs `restic init`, and swaps the key for one that does not take half a second to open."""

    def aes(key, mode, data):
        return Cipher(algorithms.AES(key), mode).encryptor().update(data)

    restic("init")
    salt, nonce = bytes(64), noise(16)
    derived = hashlib.scrypt(PASSWORD.encode(), salt=salt, n=2, r=1, p=1)
    sealed = aes(derived[:32], modes.CTR(nonce), restic("cat", "masterkey"))
    tag = Poly1305.generate_tag(derived[48:] + aes(derived[32:48], modes.ECB(), nonce), sealed)
    (old,) = Path("restic/keys").iterdir()
    key = json.loads(old.read_text()) | {"N": 2, "r": 1, "p": 1, "salt": b64encode(salt).decode()}
    text = json.dumps(key | {"data": b64encode(nonce + sealed + tag).decode()}).encode()
    old.with_name(hashlib.sha256(text).hexdigest()).write_bytes(text)
    old.unlink()


def move(status=0, **options):
    command = [sys.executable, SCRIPT, "store", "--no-lock"]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def in_full(top):
    """`describe`, with the owner, device, number of links and attributes of everything."""

    def more(path):
        status = path.lstat()
        names = os.listxattr(path, follow_symlinks=False)
        attributes = {name: os.getxattr(path, name) for name in names}
        return status.st_uid, status.st_gid, status.st_rdev, status.st_nlink, attributes

    return {name: (*facts, *more(Path(top, name))) for name, facts in describe(top).items()}


def test_a_restic_repository_is_moved_whole_and_its_series_go_on(store, scratch):
    work = awkward_tree(scratch / "ann/work", sparse=False)
    os.mknod(work / "null", stat.S_IFCHR | 0o620, os.makedev(1, 3))
    os.chown(work / "large", 1234, 77)
    os.setxattr(work / "large", "user.not%20a space", b"1")
    os.setxattr(work / "null", "trusted.%3D", b"2")
    write_tree("srv", {"www/index": b"page", "db/dump": noise(100_000), "other": b""})
    make_repository()

    def take(day, host, *arguments, folder=scratch):
        restic(
            "backup", "--host", host, "--time", f"2020-01-0{day} 03:00:00", *arguments, cwd=folder
        )

    take(2, "laptop", work, "--tag", "pinned", "--tag", "why=upgrade")
    (work / "notes").write_bytes(noise(50_000, 3))
    take(1, "laptop", ".", folder=work)
    take(3, "laptop", "work", folder=work.parent)
    take(4, "server", "www", scratch / "srv/db/dump", folder="srv")
    take(5, "server", scratch / "srv/db/dump")

    assert "5 moved" in move().stdout
    theirs = sorted(json.loads(restic("snapshots", "--json")), key=lambda it: it["time"])
    ours = store.snapshots()
    dump = str(scratch / "srv/db/dump")[1:]
    # For each snapshot: where restic restores its paths, and where the store does.
    layouts = [
        {"": ""},
        {str(work)[1:]: ""},
        {"work": ""},
        {"www": "www", dump: "db/dump"},
        {dump: ""},
    ]
    for number, (old, new, layout) in enumerate(zip(theirs, ours, layouts, strict=True)):
        assert (new.host, new.paths) == (old["hostname"], sorted(old["paths"]))
        assert new.time == datetime(2020, 1, number + 1, 3).astimezone()
        restic("restore", old["id"], "--target", f"theirs{number}")
        store.restore(new, f"ours{number}")
        for there, here in layout.items():
            expected = in_full(Path(f"theirs{number}", there))
            found = in_full(Path(f"ours{number}", here))
            if not there:  # restic does not record the folder that was named as a dot.
                del expected["."], found["."]
            assert found == expected
    assert ours[1].tags == {"pinned": "", "why": "upgrade", "restic-id": theirs[1]["id"]}

    later = [
        store.backup(work, host="laptop"),
        store.backup(["srv/www", "srv/db/dump"], host="server"),
        store.backup("srv/db/dump", host="server"),
    ]
    for moved, report in zip(ours[2:], later, strict=True):
        assert (report.new_bytes, report.problems) == (0, [])
        assert listed(store, moved) == listed(store, report)
    assert list(store.diff(ours[2], later[0])) == []
    store.retain(sw.Retention(last=1, tags=["pinned"]))
    assert {it.id for it in store.snapshots()} == {it.id for it in [ours[1], *later]}


def test_paths_that_were_typed_in_different_ways_go_to_their_own_places(store, scratch):
    write_tree(scratch, {"home/ann/notes": b"", "home/bob/mail": b"", "etc/hosts": b""})
    make_repository()
    restic("backup", ".", "../bob", scratch / "etc/hosts", cwd="home/ann")
    move()
    moved = listed(store)
    assert moved == listed(store, store.backup(["home/ann", "home/bob", "etc/hosts"]))


def test_the_move_names_what_failed_and_goes_on_after_a_kill(store, scratch):
    make_repository()
    for number in range(3):
        restic("backup", "--stdin", "--stdin-filename", f"{number}.sql", input=noise(9000, number))
    first, second, _ = (it["id"] for it in json.loads(restic("snapshots", "--json")))
    # This restic writes the whole dump of the first snapshot and fails. At the second, it kills the
    # script halfway.
    wrapper = write_tree("bin", {"restic": b""}) / "restic"
    wrapper.write_text(
        f"""#!/bin/sh
real={shutil.which("restic")}
case "$*" in
  *"dump {first}"*) $real "$@"; echo "pack is damaged" >&2; exit 1 ;;
  *"dump {second}"*) $real "$@" | head -c 5000; kill -KILL $PPID ;;
  *) exec $real "$@" ;;
esac
"""
    )
    wrapper.chmod(0o755)
    search_path = f"{scratch}/bin:{os.environ['PATH']}"
    failure = move(status=-9, env={**os.environ, "PATH": search_path}).stderr
    assert first[:8] in failure
    assert "was not moved: restic dump failed: pack is damaged" in failure
    assert store.snapshots() == []
    assert "3 moved, 0 already there" in move().stdout
    assert "0 moved, 3 already there" in move().stdout
    assert [store.cat(it) for it in store.snapshots()] == [noise(9000, n) for n in range(3)]
    assert "wrong password" in move(status=1, env={**os.environ, "RESTIC_PASSWORD": "x"}).stderr


def test_the_move_says_what_is_missing_from_its_command_line(store, monkeypatch):
    done = subprocess.run([sys.executable, SCRIPT, "--repo", "old", "store"], capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"Usage: python move_from_restic.py STORE" in done.stderr
    monkeypatch.delenv("RESTIC_PASSWORD")
    assert "RESTIC_PASSWORD" in move(status=1, stdin=subprocess.DEVNULL).stderr


def test_a_borg_archive_joins_its_series(store, scratch):
    paths = [
        awkward_tree(scratch / "ann/work", sparse=False),
        write_tree(scratch / "etc", {"f": b""}),
    ]
    subprocess.run(["borg", "init", "--encryption=none", "borg"], check=True)
    subprocess.run(["borg", "create", "borg::one", *paths], check=True)
    moved = store.backup_tar_command(["borg", "export-tar", "borg::one", "-"], paths=paths)
    later = store.backup(paths)
    assert (moved.name, moved.paths) == (later.name, later.paths)
    assert later.new_bytes < 5000  # Only the folders, whose times borg has cut to a second.
    assert {change.kind for change in store.diff(moved, later)} == {"metadata"}
