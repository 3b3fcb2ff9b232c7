"""Volumes through the Python interface."""

import errno
import io
import os
import shutil
import subprocess
import sys
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import TIMEOUT_SECONDS
from support.files import MB, contents, flip_bit, noise, write_tree
from support.stores import DEVICES, offline, reopened, used_bytes


@pytest.fixture
def volume(store):
    return store.volume("work")


def reopened_volume(name="work"):
    """Opens the volume again, as another process would."""
    return reopened().volume(name)


def journal(*devices, kind=""):
    found = (p for device in devices or DEVICES for p in Path(device).glob(f"journal/*.{kind}*"))
    return sorted(path for path in found if path.suffix != ".f")


def test_a_write_is_read_back_by_version_and_by_time(volume):
    first = volume.write("a/b.txt", b"hello")
    between = datetime.now(timezone.utc)
    time.sleep(0.001)
    second = volume.write("a/b.txt", b"J", offset=0)
    assert second == first + 1
    assert reopened_volume().read("a/b.txt") == b"Jello"
    assert volume.read("a/b.txt", at=first) == volume.read("/a//b.txt", at=between) == b"hello"
    assert [volume.version(line.time) for line in volume.log()] == [1, first, second]
    for absent in (first - 1, second + 1, datetime(2001, 1, 1)):
        with pytest.raises(sw.NotFound):
            volume.read("a/b.txt", at=absent)


def test_the_log_can_be_narrowed_to_a_path_and_a_span(volume):
    volume.write("d/x", b"1")
    volume.write("y", b"22", 5)
    volume.rename("d", "e")
    lines = list(volume.log())
    assert [(line.action, line.path, line.offset, line.size_bytes) for line in lines[2:]] == [
        ("write", "y", 5, 2),
        ("rename", "d", 0, 0),
    ]
    assert [line.version for line in volume.log("d/x")] == [2, 4]
    assert list(volume.log(since=lines[1].time, until=3)) == lines[1:3]
    assert list(volume.log(since=datetime(2001, 1, 1))) == lines
    assert list(volume.log(until=datetime(2001, 1, 1))) == []
    assert (lines[0].window_seconds, lines[0].size_bytes) == (30 * 86400, 0)
    (revert,) = volume.log(since=volume.revert(2))
    assert (revert.to_version, revert.offset) == (2, 0)


@pytest.mark.parametrize(
    ("action", "number"),
    [
        (lambda v: v.write("d", b"x"), errno.EISDIR),
        (lambda v: v.write("d/f/g", b"x"), errno.ENOTDIR),
        (lambda v: v.create("d/f"), errno.EEXIST),
        (lambda v: v.remove("d"), errno.ENOTEMPTY),
        (lambda v: v.rename("d", "d/below"), errno.EINVAL),
        (lambda v: v.link("d", "e"), errno.EPERM),
        (lambda v: v.write("n" * 256, b"x"), errno.ENAMETOOLONG),
        (lambda v: v.write("new/file", b"x", 2**61), errno.EFBIG),
    ],
)
def test_a_refused_change_has_its_errno_and_leaves_no_trace(volume, action, number):
    version = volume.write("d/f", b"x")
    with pytest.raises(sw.IoError) as refusal:
        action(volume)
    assert refusal.value.errno == number
    assert (volume.version(), [entry.path for entry in volume.ls()]) == (version, ["d"])


@pytest.mark.parametrize(
    "action",
    [
        lambda v: v.write("../x", b""),
        lambda v: v.write("x", "text"),
        lambda v: v.write("x", b"", -1),
        lambda v: v.write("x", b"", base=1, on_conflict="retry"),
        lambda v: v.read("x", at="yesterday"),
        lambda v: v.open("x", "w"),
        lambda v: v.open("x", "wb", at=1),
        lambda v: v.open("x", "wb", publish="never"),
        lambda v: v.remove(""),
    ],
)
def test_bad_arguments_are_value_errors(volume, action):
    with pytest.raises(ValueError, match=r"\w+ \w+"):
        action(volume)
    assert volume.version() == 1


def test_writes_to_different_bytes_both_succeed_and_to_the_same_conflict(volume):
    base = volume.write("f", b"0123456789")
    reopened_volume().write("f", b"ab", 0, base=base)
    volume.write("f", b"cd", 2, base=base)
    volume.pack()
    with pytest.raises(sw.Conflict, match="f since version 2"):
        volume.write("f", b"xx", 1, base=base)
    with pytest.raises(sw.Conflict):
        volume.truncate("f", 3, base=base)
    assert volume.read("f") == b"abcd456789"
    volume.write("f", b"xx", 1, base=base, on_conflict="force")
    assert volume.read("f") == b"axxd456789"
    volume.remove("f")
    with pytest.raises(sw.Conflict):
        volume.write("f", b"z", 9, base=base)


@pytest.mark.parametrize(("policy", "expected"), [("retry", b"theirs!"), ("force", b"!")])
def test_the_policy_resolves_an_update_that_lost_a_race(volume, policy, expected):
    def exclaim(old):
        if not old:
            reopened_volume().replace("f", b"theirs")
        return old + b"!"

    volume.update("f", exclaim, on_conflict=policy)
    assert volume.read("f") == expected
    volume.remove("f")
    with pytest.raises(sw.Conflict):
        volume.update("f", exclaim, on_conflict="error")


COUNTER = """
import sys, shardwell
volume = shardwell.Store.attach(sys.argv[2], sys.argv[3:]).volume("work")
for _ in range(int(sys.argv[1])):
    volume.update("counter", lambda old: b"%d" % (int(old or 0) + 1), on_conflict="retry")
"""


@pytest.mark.parametrize("count", [10, pytest.param(200, marks=pytest.mark.full)])
def test_four_processes_lose_no_increment(store, count):
    command = [sys.executable, "-c", COUNTER, str(count)]
    processes = [subprocess.Popen([*command, f"store{i}", *DEVICES]) for i in range(4)]
    try:
        assert [process.wait(TIMEOUT_SECONDS) for process in processes] == [0] * 4
    finally:
        for process in processes:
            process.kill()
    volume = reopened_volume()
    versions = range(2, volume.version() + 1)
    assert [int(volume.read("counter", at)) for at in versions] == list(range(1, 4 * count + 1))


def test_a_file_object_publishes_on_close_or_at_each_write(volume):
    with volume.open("f", "w+b") as file:
        file.write(b"one\ntwo\n")
        file.seek(-4, os.SEEK_END)
        file.write(b"TWO")
        volume.rename("f", "g")
        assert (file.seek(0), list(file), reopened_volume().read("g")) == (
            0,
            [b"one\n", b"TWO\n"],
            b"",
        )
    assert reopened_volume().read("g", file.version) == b"one\nTWO\n"
    with volume.open("g", "ab", publish="write") as file:
        reopened_volume().append("g", b"3")
        file.write(b"4")
        assert reopened_volume().read("g") == b"one\nTWO\n34"
    with io.TextIOWrapper(volume.open("g", at=file.version - 2)) as text:
        assert text.read() == "one\nTWO\n"


def test_a_file_object_that_conflicts_writes_nothing(volume):
    volume.write("f", b"....")
    first, second, third = (volume.open("f", "r+b") for _ in range(3))
    first.write(b"aa")
    second.write(b"bbb")
    third.seek(3)
    third.write(b"c")
    first.close()
    with pytest.raises(sw.Conflict):
        second.close()
    third.close()
    assert (second.closed, volume.read("f")) == (True, b"aa.c")


def test_a_stalled_writer_does_not_commit_into_a_journal_that_was_packed_meanwhile(volume):
    class Sleeping(sw.DirectoryDevice):
        has_slept = False

        def create(self, name, data):
            if name.startswith("journal") and not Sleeping.has_slept:
                Sleeping.has_slept = True
                volume.append("f", b"a")
                volume.append("f", b"b")
                volume.pack()
            return super().create(name, data)

    sleeper = sw.Store.open("store", open_device=Sleeping).volume("work")
    assert sleeper.append("f", b"z") == 4
    assert reopened_volume().read("f") == b"abz"


def test_revert_brings_back_files_links_and_attributes(volume):
    volume.write("d/f", noise(50_000))
    volume.link("d/f", "twin")
    volume.create("d/s", "symlink", link_target="f")
    good = volume.set_attributes("d/f", mode=0o600, attributes={"user.a": b"\0"})
    volume.write("twin", b"scrambled")
    volume.remove("d", recursive=True)
    bad = volume.write("d", b"now a file")
    assert [(change.kind, change.entry.path) for change in volume.diff(good)] == [
        *(("removed", path) for path in ("d", "d/f", "d/s")),
        ("added", "d"),
        ("content", "twin"),
    ]
    volume.revert(good)
    volume.pack()
    assert reopened_volume().diff(good) == []
    assert reopened_volume().entry("d/f").inode == reopened_volume().entry("twin").inode
    assert (volume.entry("twin").links, volume.read("d/f")) == (2, noise(50_000))
    assert volume.read("d", bad) == b"now a file"
    volume.revert(bad, "d")
    assert (volume.read("d"), volume.read("twin")) == (b"now a file", noise(50_000))


def test_a_snapshot_keeps_a_version_and_shares_its_chunks(store, volume):
    volume.write("big", noise(MB))
    version = volume.write("d/sparse", b"end", 2**34)
    volume.remove("big")
    volume.pack()
    report = volume.snapshot(version)
    assert (report.name, report.files, report.new_bytes < 5000) == ("work", 2, True)
    store.delete_volume("work")
    store.gc(grace_seconds=0)
    store.restore(report, "out")
    assert Path("out/big").read_bytes() == noise(MB)
    assert os.stat("out/d/sparse").st_size == 2**34 + 3


def test_a_file_written_in_parts_is_deduplicated_against_a_backup(store, volume):
    data = noise(2 * MB)
    store.backup(write_tree("source", {"file": data}))
    before = used_bytes()
    for offset in range(0, len(data), 100_000):
        volume.write("copy", data[offset : offset + 100_000], offset)
    volume.pack()
    assert used_bytes() - before < MB / 20


def test_small_writes_cost_little_more_than_their_coded_bytes(store, volume):
    volume.write("f", noise(4 * MB))
    store.gc()
    before = used_bytes()
    for number in range(100):
        volume.write("f", noise(4096, number + 1), number * 40_000)
    coded = 100 * 4096 * 1.5
    assert coded < used_bytes() - before < 1.35 * coded
    store.gc(max_unused=0)
    assert journal() == []
    # An encrypted store pads its arenas, and where it cuts chunks goes by its random key.
    assert coded < used_bytes() - before < (1.13 if store.encrypted else 1.1) * coded


def test_gc_drops_only_what_has_left_the_window(store):
    short, long = store.volume("short", window=0), store.volume("long", window=timedelta(days=1))
    for volume, seed in ((short, 1), (long, 3)):
        volume.write("gone", noise(MB, seed))
        volume.write("f", noise(MB, seed + 1))
        volume.remove("gone")
        volume.write("f", noise(MB - 9, seed + 10), 9)
    assert store.gc(dry_run=True).versions_dropped == 0
    assert store.gc(max_unused=0).versions_dropped == 4
    assert 4 * MB < used_bytes() / 1.5 < 4.15 * MB
    assert short.read("f") == noise(MB, 2)[:9] + noise(MB - 9, 11)
    assert long.read("gone", 2) == noise(MB, 3)
    for attempt in (lambda: short.read("gone", 2), lambda: short.revert(2)):
        with pytest.raises(sw.NotFound, match="It keeps 5 to 6"):
            attempt()
    assert store.gc().versions_dropped == 0


def test_a_window_can_only_be_lengthened(store):
    store.volume("work", window=100).revert(1)
    with pytest.raises(sw.InvalidArgument, match="only be lengthened"):
        store.volume("work", window=99)
    store.volume("work", window=200).revert(1)
    assert store.volumes() == [sw.VolumeInfo("work", 200, 1, 2, "")]
    store.volume("usual")
    with pytest.raises(sw.InvalidArgument, match="for 30 days"):
        store.volume("usual", window=99)


def test_a_deleted_volume_is_freed_and_its_name_starts_afresh(store, volume):
    version = volume.write("f", noise(MB))
    store.delete_volume("work")
    store.gc(max_unused=0)
    assert (store.volumes(), used_bytes() < MB / 10) == ([], True)
    for attempt in (lambda: volume.write("f", b""), lambda: store.volume("work", create=False)):
        with pytest.raises(sw.NotFound):
            attempt()
    assert store.volume("work").ls() == []
    with pytest.raises(sw.NotFound):
        store.volume("work").read("f", version)


def test_one_flipped_bit_in_any_object_of_the_journal_is_read_around_and_repaired(store, volume):
    volume.write("small", b"tiny")
    volume.write("large", noise(3000))
    before = contents(*DEVICES)
    for path in journal("disk0", "disk3"):
        for at in (0, None):
            flip_bit(path, at)
            assert (reopened_volume().read("small"), reopened_volume().read("large")) == (
                b"tiny",
                noise(3000),
            )
            assert [damage.repaired for damage in store.scrub(repair=True).damage] == [True]
            assert contents(*DEVICES) == before


def test_a_lost_commit_is_an_error_and_earlier_versions_are_still_there(store, volume):
    version = volume.write("f", b"old")
    volume.write("f", noise(3000))
    for path in journal(*DEVICES[:3], kind="s"):
        path.unlink()
    assert reopened_volume().read("f", version) == b"old"
    for attempt in (lambda: reopened_volume().read("f"), lambda: reopened_volume().write("g", b"")):
        with pytest.raises(sw.Unrecoverable, match="version 3 of volume work"):
            attempt()
    assert store.scrub().data_lost


def test_a_volume_is_read_only_without_the_leader_until_that_is_replaced(store, volume):
    volume.write("f", noise(3000))
    shutil.rmtree("disk0")
    assert reopened_volume().read("f") == noise(3000)
    with pytest.raises(sw.Error, match="device replace"):
        reopened_volume().write("g", b"x")
    reopened().replace_device("disk0", "new0")
    reopened_volume().write("g", b"x")
    volume.write("h", b"y")
    with offline("disk1", "disk2"):
        assert [reopened_volume().read(name) for name in "fgh"] == [noise(3000), b"x", b"y"]


def test_writing_goes_on_while_another_device_is_away(store, volume):
    with offline("disk4"):
        volume.write("f", noise(3000))
    reopened().scrub(repair=True)
    with offline("disk0", "disk1"):
        assert reopened_volume().read("f") == noise(3000)
