"""Tests commits on few devices, after a torn write, when large, and under a wrong clock."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import shardwell as sw
from support.clocks import wrong_clock
from support.commands import TIMEOUT_SECONDS
from support.files import MIB, contents, flip_bit, noise
from support.memory_pool import MemoryPool
from support.stores import DEVICES, offline, reopened, used_bytes


def journal_files(pattern, devices=DEVICES):
    return sorted(path for device in devices for path in Path(device, "journal").glob(pattern))


def bad_sector(path):
    """Zeroes the first 4 KiB of a file."""
    size = path.stat().st_size
    path.write_bytes(bytes(min(size, 4096)) + path.read_bytes()[4096:])


@pytest.mark.parametrize("devices", [1, 2])
@pytest.mark.parametrize("data", [b"tiny", noise(1000)], ids=["copied", "coded"])
def test_a_commit_on_few_devices_survives_what_the_code_does(devices, data):
    store = sw.Store.create("store", DEVICES[:devices], "rs:3+2")
    store.volume("work").write("f", data)
    whole = contents(*(f"{device}/journal" for device in DEVICES))
    for kind, damage in itertools.product("es", (bad_sector, Path.unlink)):
        for pair in itertools.combinations(journal_files(f"*.2.{kind}*"), 2):
            for path in pair:
                damage(path)
            assert reopened().volume("work").read("f") == data
            for path in pair:
                path.write_bytes(whole[path])
    for path in journal_files("*.2.e*")[:2] + journal_files("*.2.s*")[:2]:
        bad_sector(path)
    report = reopened().scrub(repair=True)
    assert report.damage and all(damage.repaired for damage in report.damage)
    assert not report.data_lost and reopened().scrub().damage == []
    store.volume("work").pack()
    assert journal_files("*.[es]*") == []


def test_with_inner_parity_a_commit_survives_a_bad_sector_on_every_device():
    store = sw.Store.create("store", DEVICES[:3], "rs:2+1", inner_parity="8+2")
    store.volume("work").write("f", noise(1000))
    for device, kind in itertools.product(DEVICES[:3], "es"):
        bad_sector(journal_files(f"*.2.{kind}*", [device])[0])
    assert reopened().volume("work").read("f") == noise(1000)


def test_status_and_repair_count_the_copies_on_one_device():
    store = sw.Store.create("store", DEVICES[:1], "rs:4+2")
    store.volume("work").write("f", b"tiny")
    assert reopened().status().survives_shards == 2
    journal_files("*.2.e*")[0].unlink()
    assert reopened().status().survives_shards == 1
    reopened().scrub(repair=True)
    assert reopened().status().survives_shards == 2


def leave_torn_entry(volume, share):
    """Simulates a writer that crashed after writing `share` of the first copy of version 3."""
    volume.write("f", b"never acknowledged")
    Path("store/seen-volumes").unlink()
    (first, *others) = journal_files("*.3.e*")
    for path in others:
        path.unlink()
    first.write_bytes(first.read_bytes()[: int(first.stat().st_size * share)])


@pytest.mark.parametrize("devices", [1, 6])
@pytest.mark.parametrize("share", [0, 0.1, 0.9])
def test_an_entry_that_was_never_acknowledged_stops_nothing(devices, share):
    store = sw.Store.create("store", DEVICES[:devices], "rs:4+2")
    store.volume("work").write("f", b"acknowledged")
    waiting = reopened().volume("work")
    leave_torn_entry(store.volume("work"), share)
    for version in (3, 4):
        store = reopened()
        assert store.volume("work").read("f") == waiting.read("f") == b"acknowledged"
        assert store.scrub().damage == [] and store.status().survives_shards == 2
        assert waiting.write("g", b"next") == version
    store.gc()
    assert journal_files("*.e*") == [] and reopened().volume("work").read("g") == b"next"


@pytest.mark.plain_only
def test_a_torn_entry_stops_nothing_while_a_device_is_away(store):
    store.volume("work").write("f", b"acknowledged")
    leave_torn_entry(store.volume("work"), 0.9)
    with offline("disk5"):
        assert reopened().volume("work").write("g", b"next") == 3


def test_a_damaged_entry_whose_other_copy_is_away_is_not_taken_for_a_torn_one():
    sw.Store.create("store", DEVICES[:3], "mirror:3").volume("work")
    with offline("disk2"):
        reopened().volume("work").write("f", b"acknowledged")
    flip_bit(*journal_files("*.2.e*", ["disk0"]))
    with offline("disk1"), pytest.raises(sw.Unrecoverable, match="version 2 .* damaged"):
        reopened().volume("work").write("f", b"in its place")
    assert reopened().volume("work").read("f") == b"acknowledged"


@pytest.mark.plain_only
def test_a_slow_writer_whose_entry_was_passed_over_commits_once():
    pool = MemoryPool()
    slow, quick = pool.store.volume("work"), pool.open().volume("work")

    def create_slowly(name, data):
        del pool[0].create
        pool[0].objects[name] = data[:50]
        quick.append("f", b"quick ")
        pool[0].objects[name] = data
        return True

    pool[0].create = create_slowly
    slow.append("f", b"slow")
    assert pool.open().volume("work").read("f") == b"quick slow"


def python(script, **environment):
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


LARGE_WRITE = """
import os, shardwell as sw
# Unlike ru_maxrss, this does not start from the peak of the parent process.
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) << 10
volume, data = sw.Store.open("store", threads=2).volume("work"), os.urandom(640 << 20)
before = peak()
{}
print(peak() - before)
assert volume.read("f") == data
"""


@pytest.mark.full
@pytest.mark.parametrize("write", ['volume.write("f", data)', 'volume.open("f", "wb").write(data)'])
def test_a_large_write_takes_a_few_segments_of_memory(store, write):
    assert python(LARGE_WRITE.format(write)) < 5 * 64 * MIB  # Half of what it writes.


def test_a_large_write_is_one_version_and_is_freed_with_it(store):
    volume, data = store.volume("work", window=0), noise(MIB) * 9
    base = volume.write("f", b"0123456789")
    with volume.open("f", "r+b") as file:
        file.seek(5)
        file.write(data)
        file.seek(0)
        file.write(b"ab")
    with pytest.raises(sw.Conflict):
        volume.write("f", data, base=base)
    assert volume.version() == base + 1 and volume.read("f", base) == b"0123456789"
    store.gc(grace_seconds=0)
    assert reopened().volume("work").read("f") == b"ab234" + data
    volume.remove("f")
    store.gc(grace_seconds=0, max_unused=0)
    assert used_bytes() < MIB // 2


@pytest.mark.plain_only
@pytest.mark.parametrize("step", ["before its entry", "after its entry", "gc meanwhile"])
def test_a_large_write_that_is_interrupted_is_whole_or_takes_no_space(step):
    pool, data = MemoryPool(2, "mirror:2"), noise(MIB) * 9
    volume = pool.store.volume("work")

    def hook(disk, action, name):
        if action != "put" or not name.startswith("journal/") or ".e" not in name:
            return
        if step == "gc meanwhile":
            pool.clear_hook()
            pool.open().gc(grace_seconds=0)
        elif step == "before its entry" or disk is pool[1]:
            pool.crash()

    pool.hook = hook
    if step == "gc meanwhile":
        volume.write("f", data)
    else:
        with pytest.raises(sw.Error, match="killed"):
            volume.write("f", data)
    pool.clear_hook()
    pool.open()._native.gc(0, 0, False, False, None)  # As in C++, where gc packs no journal.
    pool.open().gc(grace_seconds=0, max_unused=0)
    volume = pool.open().volume("work")
    if step == "before its entry":
        assert volume.ls() == [] and pool[0].used_bytes < MIB // 2
    else:
        assert volume.read("f") == data


DAYS = """
import json, os, shardwell as sw
store = sw.Store.open("store")
def on(day):
    os.environ["FAKETIME"] = f"{{day:+}}d"
def write(day, data):
    on(day)
    store.volume("work", window="10d").replace("f", data)
def kept_after_gc(day):
    on(day)
    store.gc()
    volume = store.volume("work")
    writes = [line.version for line in volume.log() if line.action == "write"]
    return [volume.read("f", version).decode() for version in writes]
{}
"""


def with_clock(script):
    return python(DAYS.format(script), **wrong_clock("+0d"), FAKETIME_NO_CACHE="1")


# The good version is replaced on day 60, so it must stay until day 70.
WRONG_CLOCKS = {
    "none": "write(60, b'bad')",
    "gc is years ahead": "write(60, b'bad'); kept_after_gc(60); kept_after_gc(20000)",
    "gc is ahead twice": "write(60, b'bad')\nfor day in (20000, 60, 30000): kept_after_gc(day)",
    "gc is years behind": "write(60, b'bad'); kept_after_gc(-3000)",
    "the writer is years behind": "write(-3000, b'bad')",
    "the writer is years ahead": "write(20000, b'bad')",
}


@pytest.mark.full
@pytest.mark.parametrize("wrong", WRONG_CLOCKS)
def test_a_wrong_clock_neither_shortens_the_window_nor_stops_expiry(store, wrong):
    nights = "print(json.dumps([kept_after_gc(day) for day in range(61, 75)]))"
    kept = with_clock(f"write(0, b'good')\n{WRONG_CLOCKS[wrong]}\n{nights}")
    assert kept[:9] == [["good", "bad"]] * 9
    assert kept[-1] == ["bad"]


@pytest.mark.full
def test_the_first_gc_of_a_busy_volume_drops_what_is_old(store):
    script = "for day in range(30): write(day, b'%d' % day)\nprint(json.dumps(kept_after_gc(30)))"
    kept = with_clock(script)
    assert kept[-11:] == [str(day) for day in range(19, 30)] and len(kept) <= 13


def test_the_store_that_wrote_the_last_commit_notices_its_loss(store):
    volume = store.volume("work")
    volume.write("file", b"one")
    before = set(Path().glob("disk*/journal/*"))
    volume.write("file", b"two")
    for path in set(Path().glob("disk*/journal/*")) - before:
        path.unlink()
    assert any("is gone" in finding for finding in sw.Store.open("store").status().findings)
