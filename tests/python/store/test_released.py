"""What a release stored opens in every later one, and what a later one stored is refused."""

import hashlib
import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
import released_stores as released
from stores import contents, run

import shardwell as sw

pytestmark = pytest.mark.own_encryption

DEVICES = ["disk1", "disk2", "disk3"]
STORES = ["plain-1", "encrypted-1"]
VAULTS = ["vault-1"]


def unpack(name):
    subprocess.run(["tar", "-xf", released.FOLDER / f"{name}.tar.xz"], check=True)


def attached(name, devices=DEVICES):
    """Through the old STORE, whose cache is the old release's too."""
    unpack(name)
    password = released.PASSWORD if name.startswith("encrypted") else None
    return sw.Store.attach("store", devices, password=password)


def check_snapshots(store):
    assert [snapshot.name for snapshot in store.snapshots()] == ["files", "image"]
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
    for name in ("owner", "reader", "map"):
        files = store.private_files(sw.UserKey.load(f"{name}.key"))
        (file,) = files.list()
        files.get(file, name)
        assert Path(name).read_bytes() == released.FILES["notes.txt"]


def test_every_fixture_is_tested():
    found = {path.name.removesuffix(".tar.xz") for path in released.FOLDER.iterdir()}
    assert found == {*STORES, *VAULTS}


@pytest.mark.parametrize("devices", [DEVICES, DEVICES[1:]], ids=["whole", "degraded"])
@pytest.mark.parametrize("name", STORES)
def test_a_released_store_gives_back_all_that_it_holds(name, devices):
    with attached(name, devices) as store:
        check_snapshots(store)
        check_the_rest(store)


@pytest.mark.parametrize("name", STORES)
def test_a_released_store_goes_on_being_used(name):
    with attached(name) as store:
        assert not store.scrub().damage
        put = store.put(b"new")
        store.flush()
        store.volume("work").write("other", b"new")
        store.recode("rs:1+2")
        store.gc(max_unused=0, grace_seconds=0)
        check_snapshots(store)
        assert store.get(put) == store.volume("work").read("other") == b"new"
        assert store.volume("work").read("file") == released.VERSIONS[-1]


@pytest.mark.parametrize("name", VAULTS)
def test_a_released_vault_opens_with_its_index_and_without(name):
    unpack(name)
    assert [file.name for file in sw.Vault.open("index").list()] == ["secret"]
    for index in ("index", "new index"):
        sw.Vault.recover(index, released.ARCHIVES)
        assert sw.Vault.open(index).get("secret") == released.SECRET


def of_version_2(stored):
    return stored[:4] + b"\2" + stored[5:]


def newer_labels():
    for path in Path().glob("disk*/label*"):
        body = of_version_2(path.read_bytes()[:-16])
        path.write_bytes(body + hashlib.sha256(body).digest()[:16])


def newer_record(magic):
    record = of_version_2(next(r for r in contents("disk1/catalog").values() if r[:4] == magic))
    for device in DEVICES:
        Path(device, "catalog", hashlib.sha256(record).hexdigest()[:32]).write_bytes(record)


def newer_store_file():
    path = Path("store/store.txt")
    path.write_text(path.read_text().replace("shardwell store 1", "shardwell store 2"))


@pytest.mark.parametrize(
    "upgrade",
    [newer_store_file, newer_labels, b"SWCF", b"SWRT", b"SWNT"],
    ids=lambda it: getattr(it, "__name__", it),
)
def test_a_newer_version_is_refused_by_name_and_nothing_is_changed(upgrade):
    attached("plain-1")
    upgrade() if callable(upgrade) else newer_record(upgrade)
    before = contents(*DEVICES)
    for command in (["backup", "store", "put.name"], ["gc", "store"]):
        message = run(*command, status=1).stderr
        assert "version 2" in message and "Upgrade shardwell" in message
    assert contents(*DEVICES) == before
