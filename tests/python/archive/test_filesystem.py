"""The view of a store by id, name and date, through fsspec."""

import io
import os
import pickle
import time
from datetime import datetime, timezone
from pathlib import Path

import fsspec
import pytest

import shardwell as sw
from support.files import write_tree
from support.stores import DEVICES, offline


@pytest.fixture
def fs(store):
    return fsspec.filesystem("shardwell", store="store")


@pytest.fixture
def in_tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


def test_pandas_reads_a_file_with_two_devices_missing(store):
    import pandas

    store.backup(write_tree("source", {"sales.csv": b"day,sum\n1,20\n2,22\n"}))
    with offline(*DEVICES[2:4]):
        url = "shardwell://names/source/latest/sales.csv"
        assert pandas.read_csv(url, storage_options={"store": "store"})["sum"].sum() == 42


def test_snapshots_are_found_by_id_name_and_local_date(store, fs, in_tokyo):
    assert fs.ls("", detail=False) == ["dates", "ids", "names"]
    ids = []
    for text, name, hour in [
        (b"a", "home", 9),
        (b"b", "home", 9),
        (b"c", "home", 10),
        (b"d", "work", 20),
    ]:
        when = datetime(2024, 2, 29, hour, 5, 7, ord(text), timezone.utc)
        ids.append(store.backup(write_tree("source", {"f": text}), name=name, time=when).id)
        assert fs.cat("latest/f") == text
    a, b, c, d = (whole[:8] for whole in ids)
    assert fs.cat("/names/*/*/f") == {
        f"names/home/2024-02-29_180507_{a}/f": b"a",
        f"names/home/2024-02-29_180507_{b}/f": b"b",
        f"names/home/2024-02-29_190507_{c}/f": b"c",
        "names/home/latest/f": b"c",
        f"names/work/2024-03-01_050507_{d}/f": b"d",
        "names/work/latest/f": b"d",
    }
    assert fs.glob("dates/*/*/*") == ["dates/2024/02/29", "dates/2024/03/01"]
    assert fs.cat("dates/2024/02/29/home/f") == b"c"
    assert fs.cat(f"dates/2024/02/29/180507_{a}/f") == b"a"
    assert fs.cat(f"ids/{ids[1]}/f") == fs.cat(f"ids/{b}/f") == b"b"
    store.forget(ids[3])
    assert fs.ls("ids", detail=False) == [f"ids/{whole}" for whole in sorted(ids[:3])]
    assert fs.cat("latest/f") == b"c"
    store.forget(ids[:3])
    assert fs.ls("", detail=False) == ["dates", "ids", "names"]


def test_any_name_of_a_snapshot_gives_a_folder_of_its_own(store, fs):
    names = ["a/b", "a_b", "..", ".", "x" * 300, "x" * 301, "\udcff\n"]
    for name in names:
        store.backup_stream(io.BytesIO(os.fsencode(name)), name=name)
    found = [fs.ls(f"{folder}/latest")[0]["name"] for folder in fs.ls("names", detail=False)]
    assert sorted(map(fs.cat_file, found)) == sorted(map(os.fsencode, names))
    assert all(len(os.fsencode(part)) <= 255 for path in found for part in path.split("/"))


def test_agrees_with_the_local_file_system(store, saved, fs):
    local, source = fsspec.filesystem("file"), str(Path("source").absolute())
    files = [path.removeprefix(source) for path in local.find(source)]
    assert [path.removeprefix("latest") for path in fs.find("latest")] == files
    for path in files:
        assert fs.size("latest" + path) == local.size(source + path)
        for ends in [(None, None), (5, 50), (-7, None), (10, -10)] * (path != "/empty"):
            assert fs.cat_file("latest" + path, *ends) == local.cat_file(source + path, *ends)
    assert fs.modified("latest/empty").timestamp() == pytest.approx(
        os.stat("source/empty").st_mtime, abs=1e-3
    )
    with pickle.loads(pickle.dumps(fs)).open("latest/notes.txt", "r") as text:
        assert text.readline() == "a line of text\n"
    fs.get("latest/photos", "copy", recursive=True)
    assert Path("copy/2025/two.raw").read_bytes() == Path("source/photos/2025/two.raw").read_bytes()


def test_links_are_followed_only_inside_their_snapshot(store, fs):
    write_tree("source", {"a/file": b"inside"})
    links = {"up": "../a/file", "folder": ".", "loop": "loop", "absolute": "/a/file"}
    for name, target in {**links, "out": "../../../latest/a/file"}.items():
        Path("source/a", name).symlink_to(target)
    store.backup("source")
    assert fs.cat("latest/a/folder/folder/up") == b"inside"
    assert len(fs.find("latest")) == 6
    for name in ("absolute", "out"):
        with pytest.raises(FileNotFoundError):
            fs.cat_file(f"latest/a/{name}")
    with pytest.raises(OSError, match="levels of symbolic links"):
        fs.cat_file("latest/a/loop")


def test_a_known_snapshot_is_read_without_listing_the_devices(store, saved):
    listings = []

    class Watched(sw.DirectoryDevice):
        def list(self, folder):
            listings.append(folder)
            return super().list(folder)

    fs = fsspec.filesystem("shardwell", store="store", open_device=Watched)
    (top,) = fs.ls("ids", detail=False)
    listings.clear()
    assert len(fs.cat(top, recursive=True, on_error="omit")) == 5
    assert not listings
    fs.cat_file("latest/link")
    assert listings


def test_mistakes(store, saved, fs):
    for path in ("nowhere", "ids/0000", "dates/1999", "latest/absent", "latest/empty/x"):
        with pytest.raises(FileNotFoundError):
            fs.info(path)
    with pytest.raises(IsADirectoryError):
        fs.open("latest/photos")
    for change in (fs.touch, fs.rm, fs.mkdir, lambda path: fs.pipe(path, b"x")):
        with pytest.raises(OSError, match="Read-only"):
            change("latest/empty")
    with pytest.raises(sw.InvalidArgument, match="storage_options"):
        fsspec.open("shardwell://latest/empty")


def test_options_such_as_a_password_reach_the_store():
    sw.Store.create("store", password="secret").backup(write_tree("source", {"f": b"private"}))
    with fsspec.open("shardwell://latest/f", store="store", password="secret") as file:
        assert file.read() == b"private"
    with pytest.raises(sw.PasswordError):
        fsspec.filesystem("shardwell", store="store")
