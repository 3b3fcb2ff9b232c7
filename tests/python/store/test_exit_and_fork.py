"""Tests that buffered writes are flushed once at exit, and that a forked child never hangs."""

import errno
import hashlib
import subprocess
import sys
import textwrap

import pytest

import shardwell as sw
from support.commands import TIMEOUT_SECONDS
from support.files import noise, write_tree
from support.memory_pool import MemoryPool
from support.stores import reopened

PRELUDE = """
import errno, io, multiprocessing, os, random, signal, sys, threading
import shardwell as sw

class Disk(sw.DirectoryDevice):
    is_full = False
    def put(self, name, data):
        if Disk.is_full:
            raise OSError(errno.ENOSPC, "it is full")
        super().put(name, data)

def noise(size_bytes, seed=0):
    return random.Random(seed).randbytes(size_bytes)

def in_child(work):
    '''The child ends as any program does, with its exit handlers and destructors.'''
    if (child := os.fork()) == 0:
        signal.alarm(60)
        work()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
"""


def program(text):
    """Runs a script after PRELUDE, asserts that it succeeds, and returns its standard error."""
    done = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", PRELUDE + textwrap.dedent(text)],
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def name_of(data):
    return hashlib.sha256(data).hexdigest()


def test_a_store_that_is_dropped_is_flushed():
    name = sw.Store.create("store").put(b"x")
    assert reopened().get(name) == b"x"


@pytest.mark.parametrize("opener", ["None", "Disk"])
def test_puts_and_volume_files_are_flushed_at_exit(store, opener):
    assert not program(f"""
        store = sw.Store.open("store", open_device={opener})
        store.put(b"x")
        file = store.volume("work").open("f", "wb")
        file.write(b"held back")
        # A thread that never ends keeps both from being destroyed.
        keep = lambda *_: threading.Event().wait()
        threading.Thread(target=keep, args=(store, file), daemon=True).start()
    """)
    assert reopened().get(name_of(b"x")) == b"x"
    assert reopened().volume("work").read("f") == b"held back"


def test_puts_are_flushed_while_a_device_can_still_use_an_executor(store):
    assert not program("""
        from concurrent.futures import ThreadPoolExecutor
        class Pooled(Disk):
            def put(self, name, data):
                with ThreadPoolExecutor(1) as pool:
                    pool.submit(super().put, name, data).result()
        store = sw.Store.open("store", open_device=Pooled)
        store.put(b"x")
    """)
    assert reopened().get(name_of(b"x")) == b"x"


def test_a_failure_to_flush_at_exit_is_reported_once(store):
    errors = program("""
        store = sw.Store.open("store", open_device=Disk)
        file = store.volume("work").open("f", "wb")
        file.write(noise(3000))
        store.put(b"x")
        Disk.is_full = True
    """)
    puts, writes = errors.splitlines()
    assert "the last puts to" in puts and "store were not saved" in puts and "it is full" in puts
    assert "the last writes to f in volume work were not saved" in writes


def test_text_that_comes_too_late_for_a_python_device_is_reported(store):
    errors = program("""
        volume = sw.Store.open("store", open_device=sw.DirectoryDevice).volume("work")
        text = io.TextIOWrapper(volume.open("f", "wb"))
        text.write("still in the wrapper")
    """)
    assert "the last writes to f in volume work were not saved" in errors


@pytest.mark.plain_only
def test_a_failure_is_reported_on_dropping_unless_it_was_raised(capfd, monkeypatch):
    pool, hidden = MemoryPool(), []
    monkeypatch.setattr(sys, "unraisablehook", lambda what: hidden.append(str(what.exc_value)))
    told, dropped, file = pool.open(), pool.open(), pool.store.volume("work").open("f", "wb")
    told.put(b"x"), dropped.put(b"y"), file.write(b"z")
    pool.inject_error("put", "", OSError(errno.ENOSPC, "it is full"))
    with pytest.raises(sw.IoError, match="it is full"):
        told.close()
    del told, file
    assert len(hidden) == 1 and "it is full" in hidden[0]
    assert capfd.readouterr().err == ""
    del dropped
    assert "were not saved" in capfd.readouterr().err


def test_a_child_goes_on_with_the_store_and_the_parents_puts_are_flushed_once(store):
    assert not program("""
        store = sw.Store.open("store", threads=2)
        store.put(noise(3 << 20))
        in_child(lambda: None)
        in_child(store.close)
        in_child(lambda: store.put(noise(3 << 20, 1)))
        assert sw.Store.open("store").status().puts == 1
        # This child runs no exit handler, and destroys nothing.
        worker = multiprocessing.get_context("fork").Process(target=store.put, args=(b"worker",))
        worker.start()
        worker.join()
    """)
    again = reopened()
    assert again.status().puts == 3
    for data in (noise(3 << 20), noise(3 << 20, 1), b"worker"):
        assert again.get(name_of(data)) == data


def test_a_child_does_not_wait_for_a_thread_that_was_in_the_store_at_the_fork(store):
    assert not program("""
        inside, forked, parent = threading.Event(), threading.Event(), os.getpid()
        class Slow(Disk):
            def create(self, name, data):
                if os.getpid() == parent and threading.current_thread() is writer:
                    inside.set()
                    forked.wait()
                return super().create(name, data)
        writer = threading.Thread(target=lambda: file.write(b"parent"))
        volume = sw.Store.open("store", open_device=Slow).volume("work")
        file = volume.open("f", "wb", publish="write")
        writer.start()
        inside.wait()
        try:
            in_child(lambda: (volume.write("g", b"child"), file.close()))
        finally:
            forked.set()
    """)
    volume = reopened().volume("work")
    assert (volume.read("f"), volume.read("g")) == (b"parent", b"child")


def test_a_child_reads_open_files_and_leaves_the_parents_writes_alone(store):
    store.backup(write_tree("source", {"big": noise(9 << 20)}))
    store.volume("work").write("old", b"published")
    assert not program("""
        store = sw.Store.open("store", threads=2)
        big, listing = store.open_file("latest", "big"), store.ls("latest")
        start = big.read(3 << 20)  # Other threads now read ahead.
        old, log = store.volume("work").open("old"), store.volume("work").open("log", "ab")
        log.write(b"once")

        def work():
            assert start + big.read() == noise(9 << 20)
            assert old.read() == b"published"
            for refused in (lambda: log.write(b"more"), lambda: next(listing)):
                try:
                    refused()
                except sw.InvalidArgument as error:
                    assert "fork" in str(error)
                else:
                    raise AssertionError("it was not refused")
        in_child(work)
    """)
    assert reopened().volume("work").read("log") == b"once"
