"""put, get, flush and release, and using a Store from Python."""

import array
import hashlib
import io
import mmap
import os
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import shardwell as sw
from support.files import MB, noise, write_tree
from support.stores import DEVICES, offline, reopened, used_bytes


def test_a_name_is_the_sha256_and_gets_the_data_back(store):
    sizes = [0, 1, 4095, 12 * 1024, 1024 * 1024 + 1, 3 * MB]
    names = [store.put(noise(size)) for size in sizes]
    assert names == [hashlib.sha256(noise(size)).hexdigest() for size in sizes]
    assert store.get(names[-1]) == noise(sizes[-1])
    store.flush()
    with offline("disk0", "disk5"):
        assert [reopened().get(name) for name in names] == [noise(size) for size in sizes]


def test_any_contiguous_buffer_is_copied_at_the_time_of_the_put(store):
    changing = bytearray(b"first")
    name = store.put(changing)
    changing[:] = b"later"
    assert store.get(name) == b"first"
    for buffer in (memoryview(b"abcdef")[2:], array.array("I", [1, 2]), mmap.mmap(-1, 100)):
        assert store.get(store.put(buffer)) == bytes(buffer)


def test_flushed_puts_outlive_a_process_that_dies(store):
    script = """if True:
        import os, shardwell
        with shardwell.Store.open("store") as store:
            store.put(b"closed")
        store = shardwell.Store.open("store")
        store.put(b"flushed")
        store.flush()
        os._exit(0)"""
    subprocess.run([sys.executable, "-c", script], check=True)
    store.gc(grace_seconds=0)
    for data in (b"closed", b"flushed"):
        assert store.get(hashlib.sha256(data).hexdigest()) == data


def test_data_is_kept_until_each_put_has_had_its_release(store):
    name = store.put(noise(MB))
    with reopened() as other:
        other.put(noise(MB))
    store.release(name)
    store.gc(max_unused=0, grace_seconds=0)
    assert reopened().get(name) == noise(MB)
    assert 1.5 * MB < used_bytes() < 1.6 * MB

    store.release(name)
    store.gc()

    assert used_bytes() < 30_000
    for use in (store.get, store.release):
        with pytest.raises(sw.NotFound, match=name):
            use(name)
    assert store.get(store.put(noise(MB))) == noise(MB)


def test_a_put_and_a_snapshot_keep_shared_chunks_for_each_other(store):
    store.backup(write_tree("source", {"file": noise(MB)}))
    name = store.put(noise(MB))
    store.forget("source")
    store.gc(max_unused=0, grace_seconds=0)
    assert reopened().get(name) == noise(MB)
    store.backup("source")
    store.release(name)
    store.gc(max_unused=0, grace_seconds=0)
    assert reopened().cat("source", "file") == noise(MB)


def test_a_flush_is_never_wrong_about_data_that_gc_took_meanwhile(store):
    data = noise(3 * MB)
    with reopened() as other:
        name = other.put(data)
    store.put(data)
    with reopened() as other:
        other.release(name)
        other.gc()
    try:
        store.flush()
    except sw.Error:
        store.put(data)
        store.flush()
    assert reopened().get(name) == data
    assert not store.scrub().data_lost


def test_random_puts_releases_and_collections_follow_a_model(store):
    choose = random.Random(3)
    shared = noise(60_000)
    values = [shared[: choose.randrange(60_000)] + noise(20_000, seed) for seed in range(6)]
    counts = dict.fromkeys(values, 0)
    for _ in range(60):
        data = choose.choice(values)
        name = hashlib.sha256(data).hexdigest()
        action = choose.choice(["put", "put", "release", "release", "gc", "reopen"])
        if action == "put":
            store.put(data)
            counts[data] += 1
        elif action == "release" and counts[data]:
            store.release(name)
            counts[data] -= 1
        elif action == "gc":
            store.gc(max_unused=0, grace_seconds=0)
        elif action == "reopen":
            store.close()
            store = reopened()
        if counts[data]:
            assert store.get(name) == data
        else:
            with pytest.raises(sw.NotFound):
                store.get(name)
    store.flush()
    assert store.status().puts == sum(counts.values())
    assert store.scrub().damage == []


def test_threads_share_one_store(store):
    def work(seed):
        data = noise(200_000, seed)
        assert store.get(store.put(data)) == data
        assert store.cat(store.backup(write_tree(f"t{seed}", {"f": data})), "f") == data

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert (store.status().puts, store.status().snapshots) == (8, 8)


OPERATIONS = {
    "put": lambda store, name: store.put(b"more" * MB),
    "get": lambda store, name: store.get(name),
    "backup": lambda store, name: store.backup("source"),
    "restore": lambda store, name: store.restore("latest", "out", overwrite=True),
    "cat": lambda store, name: store.cat("latest", "notes.txt"),
    "scrub": lambda store, name: store.scrub(),
    "gc": lambda store, name: store.gc(),
}


def test_other_threads_run_during_every_operation(store, saved):
    name = store.put(noise(MB))
    store.flush()
    turns = 0
    finished = threading.Event()

    def take_turns():
        nonlocal turns
        while not finished.wait(0.0001):
            turns += 1

    def lets_another_run(operation):
        before = turns
        operation(store, name)
        return turns > before

    # With so long an interval, a thread gets the GIL only when its holder lets go of it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    thread = threading.Thread(target=take_turns)
    thread.start()
    try:
        assert not lets_another_run(lambda store, name: sum(range(MB)))
        for what, operation in OPERATIONS.items():
            assert any(lets_another_run(operation) for _ in range(50)), what
    finally:
        finished.set()
        thread.join()
        sys.setswitchinterval(interval)


def test_an_observer_sees_the_total_and_may_stop_the_work(store, saved):
    seen = []
    store.restore("latest", "out", progress=lambda *counts: seen.append(counts))
    assert seen[-1] == (1_245_000, 1_245_000)
    with pytest.raises(ZeroDivisionError):
        store.backup_command(["sleep", "600"], progress=lambda done, total: 1 / 0)
    assert len(store.snapshots()) == 1


def test_cat_waits_for_a_pipe_that_does_not_block(store, saved):
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    with open(read_end, "rb") as reader, ThreadPoolExecutor(1) as pool:
        with open(write_end, "wb", buffering=0) as writer:
            received = pool.submit(reader.read)
            store.cat_to(writer, "latest", "photos/one.raw")
        assert received.result() == noise(900_000)


MISTAKES = {
    "contiguous buffer": lambda store: store.put("text"),
    "64 hexadecimal digits": lambda store: store.get("abc"),
    "must be a string": lambda store: store.release(None),
    "no path": lambda store: store.backup([]),
    "null character": lambda store: store.backup("a\0b"),
    "cannot be named 'latest'": lambda store: store.backup("source", name="latest"),
    "tags must map": lambda store: store.backup("source", tags=["daily"]),
    "must be a datetime": lambda store: store.backup("source", time="today"),
    "what the stream gives": lambda store: store.backup_stream(io.StringIO("text")),
    "a binary file": lambda store: store.backup_stream(b"bytes"),
    "no command": lambda store: store.backup_command([]),
    "part of the store": lambda store: store.backup("disk0/arenas"),
    "path is empty": lambda store: store.restore("latest", ""),
    "max_unused must be a number from 0 to 1": lambda store: store.gc(max_unused=5),
    "min_free must be a number from 0 to 1": lambda store: store.status(min_free=10),
    "not a duration": lambda store: store.status(max_backup_age="soon"),
    "must be a Retention": lambda store: store.retain({"last": 1}),
    "Python objects": lambda store: store.put(np.array([{}])),
    "an open Store": lambda store: store.copy_to("elsewhere"),
    "at least 16 MiB": lambda store: sw.Store.open("store", memory_bytes=1000),
    "Store.open": lambda store: sw.Store("store"),
}


def test_a_mistake_is_a_value_error_that_changes_nothing(store, saved):
    before = used_bytes()
    for message, mistake in MISTAKES.items():
        with pytest.raises(sw.InvalidArgument, match=message):
            mistake(store)
    store.close()
    with pytest.raises(ValueError, match="closed"):
        store.snapshots()
    assert used_bytes() == before
    assert len(sw.Store.attach("other", DEVICES).snapshots()) == 1
