"""A Python object as a device."""

import errno
import gc
import random
import subprocess
import sys
import weakref

import pytest

import shardwell as sw

DATA = random.Random(1).randbytes(300_000)


class DictDevice(sw.Device):
    def __init__(self):
        self.objects = {}

    def put(self, name, data):
        self.objects[name] = data

    def create(self, name, data):
        return self.objects.setdefault(name, data) is data

    def get(self, name, offset, size):
        self.size_bytes(name)
        return self.objects[name][offset : offset + size]

    def size_bytes(self, name):
        if name not in self.objects:
            raise sw.NotFound(name)
        return len(self.objects[name])

    def list(self, folder):
        prefix = folder and folder + "/"
        names = [name for name in self.objects.copy() if name.startswith(prefix)]
        return {name.removeprefix(prefix).partition("/")[0] for name in names}

    def remove(self, name):
        self.objects.pop(name, None)


@pytest.fixture
def devices():
    return {f"dict://{number}": DictDevice() for number in range(3)}


@pytest.mark.parametrize("threads", [1, 4])
def test_python_devices_and_folders_make_one_store(tmp_path, devices, threads):
    options = {"open_device": devices.get, "threads": threads}
    with sw.Store.create(tmp_path / "s", [*devices, tmp_path / "d"], "rs:2+2", **options) as store:
        name = store.put(DATA)
    devices["dict://1"].objects.clear()
    with sw.Store.attach(tmp_path / "t", devices, **options) as store:
        assert store.get(name) == DATA


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (FileNotFoundError(errno.ENOENT, "no certificate"), "no certificate"),
        (KeyError("token"), "token"),
        (TimeoutError(), "TimeoutError"),
        (OSError(errno.EACCES, "Permission denied"), "list failed: Permission denied$"),
    ],
)
def test_only_not_found_means_absent(tmp_path, devices, failure, words):
    def fail(folder):
        raise failure

    devices["dict://2"].list = fail
    with pytest.raises(sw.IoError, match=f"dict://2.*{words}"):
        sw.Store.create(tmp_path / "s", devices, open_device=devices.get)
    assert not any(device.objects for device in devices.values())


@pytest.mark.parametrize("wrong", [None, "text", b"short", bytes(10**6)], ids=type)
def test_a_device_that_returns_nonsense_is_read_around(tmp_path, devices, wrong):
    with sw.Store.create(tmp_path / "s", devices, "rs:2+1", open_device=devices.get) as store:
        name = store.put(DATA)
        store.flush()
        devices["dict://0"].get = lambda *_: wrong
        assert store.get(name) == DATA


def test_an_interrupt_in_a_device_stops_the_operation(tmp_path, devices):
    def interrupt(*_):
        raise KeyboardInterrupt

    sw.Store.create(tmp_path / "s", devices, open_device=devices.get).close()
    devices["dict://0"].list = interrupt
    with pytest.raises(KeyboardInterrupt):
        sw.Store.open(tmp_path / "s", open_device=devices.get)


def test_a_closed_store_lets_go_of_its_devices(tmp_path):
    alive = weakref.WeakSet()

    def open_device(location):
        device = sw.DirectoryDevice(location)
        alive.add(device)
        return device

    with sw.Store.create(tmp_path / "s", open_device=open_device) as store:
        store.put(DATA)
        assert len(alive) == 6
    gc.collect()
    assert not alive


@pytest.mark.parametrize("ending", ["del store", "pass"])
def test_a_store_may_be_dropped_while_it_writes(tmp_path, ending):
    script = f"""
import os, sys, threading, time, shardwell as sw
writing = threading.Event()
class Slow(sw.DirectoryDevice):
    def put(self, name, data):
        if name.startswith("arenas/"):
            writing.set()
            time.sleep(0.2)
        super().put(name, data)
store = sw.Store.create(sys.argv[1], code="mirror:2", threads=2, open_device=Slow)
while not writing.is_set():
    store.put(os.urandom(2**20))
{ending}
"""
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "s"],
        capture_output=True,
        timeout=120,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, b"")
