"""Unpacks the stores in released/, and checks that they hold what they were given."""

import os
import shutil
import stat
import subprocess
from datetime import datetime
from pathlib import Path

import shardwell as sw
from support import released_stores as released
from support.files import contents, write_tree
from support.mappings import name_of

DEVICES = ["disk1", "disk2", "disk3"]
STORES = ["plain-1", "encrypted-1"]
# These have all that those of format 1 have, and every kind of root and journal entry.
FULL_STORES = ["plain-2", "encrypted-2", "plain-upgraded-2", "encrypted-upgraded-2"]
LARGE_STORES = ["plain-large-2", "encrypted-large-2"]
NEW_STORES = [*FULL_STORES, *LARGE_STORES, "plain-less-2"]


def unpack(name):
    subprocess.run(["tar", "-xf", released.FOLDER / f"{name}.tar.xz"], check=True)


def password_of(name):
    return released.PASSWORD if name.startswith("encrypted") else None


def attached(name, devices=DEVICES):
    """Unpacks a released store and attaches `devices`, keeping the old store folder and its
    cache."""
    unpack(name)
    for absent in set(DEVICES) - set(devices):
        shutil.rmtree(absent)
    return sw.Store.attach("store", devices, password=password_of(name))


def check_snapshots(store, others=()):
    """`others` are the names of the snapshots that the store has besides those of format 1."""
    assert sorted(one.name for one in store.snapshots()) == sorted(["files", "image", *others])
    assert store.snapshot("files").tags == {"kept": "for good"}
    assert store.cat("image") == released.IMAGE
    store.restore("files", "back")
    files = {**released.FILES, "hard link": released.FILES["notes.txt"]}
    assert os.readlink("back/symlink") == "notes.txt"
    os.remove("back/symlink")
    assert contents("back") == {Path("back", name): content for name, content in files.items()}
    notes = os.stat("back/notes.txt")
    assert (stat.S_IMODE(notes.st_mode), notes.st_mtime_ns) == (0o640, released.MODIFIED_NS)
    assert os.path.samefile("back/notes.txt", "back/hard link")
    assert Path("back/fifo").is_fifo()
    shutil.rmtree("back")


def check_the_rest(store):
    assert store.get(Path("put.name").read_text()) == released.PUT
    for number, content in enumerate(released.VERSIONS):
        version = int(Path(f"{number}.version").read_text())
        assert store.volume("work").read("file", at=version) == content
    assert store.volume("reverted").read("file") == b"two piece"
    for name in ("owner", "reader", "map"):
        files = store.private_files(sw.UserKey.load(f"{name}.key"))
        (file,) = files.list()
        files.get(file, name)
        assert Path(name).read_bytes() == released.FILES["notes.txt"]
        os.remove(name)


def check_drafts(store):
    drafts = store.snapshots(name="drafts")
    assert [store.cat(draft, "linked/text") for draft in drafts] == released.DRAFTS
    assert [one.ended for one in store.status().series if one.name == "drafts"] == [True]
    write_tree("back", {"linked/scratch": b"excluded", "linked/new": b""})
    store.restore(drafts[-1], "back", overwrite=True, delete=True)
    assert sorted(os.listdir("back/linked")) == ["scratch", "text"]
    shutil.rmtree("back")


def check_papers(store):
    assert store.snapshot("papers").time == datetime.fromisoformat(released.GIVEN_TIME)
    assert [entry.path for entry in store.ls("papers")] == ["kept"]
    assert store.cat("papers", "kept") == released.PAPERS["kept"]


def check_new_volumes(store):
    linked, early = store.volume("linked"), int(Path("linked.version").read_text())
    for at, links in ((early, released.EARLY_LINKS), (None, released.LATE_LINKS)):
        assert linked.query_links(at=at) == [sw.VolumeLink(*link) for link in links]
    wanted = {"stage": "stage1"}
    assert sorted(entry.path for entry in linked.query(wanted)) == sorted(
        name for name, attributes in released.STAGES.items() if attributes == wanted
    )
    assert store.volume("copied").read("file") == b"copied"
    assert store.volume("held").read("file") == released.HELD


def check_everything(store, name, others=()):
    """Checks all that the store `name` was given. `others` is as for `check_snapshots`."""
    if name in STORES:
        check_snapshots(store, others)
        check_the_rest(store)
        return
    check_drafts(store)
    if name in FULL_STORES:
        check_snapshots(store, ["drafts", "drafts", "papers", *others])
        check_the_rest(store)
        check_papers(store)
        check_new_volumes(store)
    if name in LARGE_STORES:
        assert [store.get(name_of(put)) for put in released.CROWD] == released.CROWD
