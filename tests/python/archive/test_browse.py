"""Tests the commands that browse snapshots: snapshots, ls, cat, diff and find."""

import os
import shutil
import socket
from datetime import datetime, timezone

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.files import noise, sample_tree, write_tree
from support.stores import listed, reopened, shards


def test_a_snapshot_records_what_where_and_when(store):
    sample_tree("source")
    when = "2024-05-06T07:08:09+02:00"
    run("backup", "store", "source", "--name=home", "--tag=why=a=b", "--tag=bare", "--time", when)
    (snapshot,) = store.snapshots()
    assert snapshot == sw.Snapshot(
        id=snapshot.id,
        name="home",
        time=datetime(2024, 5, 6, 5, 8, 9, tzinfo=timezone.utc),
        host=socket.gethostname(),
        paths=[os.path.abspath("source")],
        tags={"why": "a=b", "bare": ""},
        files=5,
        size_bytes=1_245_000,
    )
    row = run("snapshots", "store", env={**os.environ, "TZ": "UTC"}).stdout.splitlines()[1]
    assert row.split()[:4] == [snapshot.id[:8], "2024-05-06", "05:08:09", "home"]


def test_a_snapshot_is_found_by_id_prefix_name_or_latest(store):
    with pytest.raises(sw.NotFound, match="no snapshots"):
        store.snapshot("latest")
    write_tree("source", {"file": b""})
    first, second, third = (store.backup("source", name=name).id for name in ("x", "x", "y"))
    ways = {first: first, first[:8].upper(): first, "x": second, "latest": third}
    assert {way: store.snapshot(way).id for way in ways} == ways
    with pytest.raises(sw.NotFound, match="no snapshot has the name or id 'z'"):
        store.snapshot("z")


def test_ls_lists_a_tree_a_folder_or_one_entry(store, saved):
    assert sorted(listed(store)) == sorted(saved.keys() - {"."})
    shallow = run("ls", "store", "latest", "photos", "--no-recursive").stdout
    assert shallow == "photos/2025/\nphotos/one.raw\n"
    (entry,) = store.ls("latest", "notes.txt")
    assert (entry.type, entry.size_bytes, entry.mode) == ("file", 45_000, 0o640)
    line = run("ls", "store", "latest", "link", "-l").stdout
    assert line.startswith("lrwxrwxrwx")
    assert line.endswith(" link -> notes.txt\n")


def test_a_large_folder_is_listed_searched_and_compared(store):
    names = sorted(f"file number {number}" for number in range(3000))
    before = store.backup(write_tree("source", dict.fromkeys(names, b"")))
    after = store.backup(write_tree("source", {names[1500]: b"changed"}))
    assert listed(store) == names
    assert store.cat(after, names[1500]) == b"changed"
    assert [change.entry.path for change in store.diff(before, after)] == [names[1500]]
    assert after.new_bytes < before.new_bytes / 3


def test_cat_prints_only_regular_files(store, saved):
    assert run("cat", "store", "latest", "photos/one.raw", text=False).stdout == noise(900_000)
    for path in ("", "photos", "link"):
        with pytest.raises(sw.InvalidArgument, match="not a regular file"):
            store.cat("latest", path)
    assert run("cat", "store", "latest", "absent", status=1).stdout == ""


def test_diff_names_each_kind_of_change(store, saved):
    before = store.snapshot("latest").id
    shutil.rmtree("source/photos/2025")
    os.unlink("source/empty")
    write_tree("source", {"empty/now a folder": b"", "photos/one.raw": noise(900_000, 9)})
    os.unlink("source/link")
    os.symlink("elsewhere", "source/link")
    os.chmod("source/notes.txt", 0o600)
    store.backup("source")
    assert run("diff", "store", before, "latest").stdout.splitlines() == [
        "M empty/",
        "+ empty/now a folder",
        "M link",
        "- photos/2025/",
        "- photos/2025/two.raw",
        "M photos/one.raw",
    ]
    assert "U notes.txt\n" in run("diff", "store", before, "latest", "--metadata").stdout
    assert list(store.diff(before, before)) == []


def test_find_searches_all_snapshots_or_those_given(store, saved):
    first = store.snapshot("latest").id
    second = store.backup(write_tree("source", {"#new.raw": b""})).id

    def found(*arguments):
        return [(match.snapshot, match.entry.path) for match in store.find(*arguments)]

    assert found("two.*") == [(first, "photos/2025/two.raw"), (second, "photos/2025/two.raw")]
    assert found("#*") == [(second, "#new.raw")]
    assert found("photos/*.raw", first) == [(first, "photos/one.raw")]
    assert found("*", []) == []
    assert [match["snapshot"] for match in run_json("find", "store", "/*.raw")] == [second]


def test_browsing_reads_no_file_data(store, saved):
    for path in sorted(shards(), key=lambda path: path.stat().st_size)[-6:]:
        path.unlink()
    store = reopened()
    assert len(listed(store)) == 8
    assert len(list(store.find("*.raw"))) == 2
    with pytest.raises(sw.Unrecoverable):
        store.cat("latest", "notes.txt")


def test_a_diff_of_a_path_is_that_part_of_the_whole_diff(store):
    write_tree("work", {"a/same": b"1", "a/edited": b"2", "ab": b"3", "gone/file": b"4"})
    before = store.backup("work")
    shutil.rmtree("work/gone")
    after = store.backup(write_tree("work", {"a/edited": b"5", "ab": b"6", "new/file": b"7"}))
    whole = list(store.diff(before, after))
    for path in ("a", "a/edited", "a/same", "gone", "new", "new/file"):
        part = [change for change in whole if f"{change.entry.path}/".startswith(f"{path}/")]
        assert list(store.diff(before, after, path)) == part
        assert list(store.diff(before, after, os.path.abspath(f"work/{path}"))) == part
    assert list(store.diff(before, after, os.path.abspath("work"))) == whole
    with pytest.raises(sw.NotFound, match="nothing at absent"):
        store.diff(before, after, "absent")


def test_find_takes_dates_and_gives_each_snapshots_time(store):
    days = {f"day {day}": datetime(2020, 1, day, tzinfo=timezone.utc) for day in (1, 2, 3)}
    for name, time in days.items():
        os.utime(write_tree("work", {name: b""}) / name, (0, time.timestamp()))
    snapshot = store.backup("work")

    def found(**limits):
        return [match.entry.path for match in store.find("day*", **limits)]

    assert found(newer=days["day 2"]) == ["day 2", "day 3"]
    assert found(older=days["day 2"]) == ["day 1"]
    assert found(newer=days["day 2"], older=days["day 3"]) == ["day 2"]
    assert next(store.find("day 1")).snapshot_time == snapshot.time
    with pytest.raises(sw.InvalidArgument, match="both newer and older"):
        found(newer=days["day 3"], older=days["day 1"])
