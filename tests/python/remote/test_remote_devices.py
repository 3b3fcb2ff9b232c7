"""Tests devices behind URLs, on an in-memory file system that can fail, hang and be slow."""

import os
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import shardwell as sw
from support.commands import TIMEOUT_SECONDS, run, wait_until
from support.files import MB, describe, noise, sample_tree
from support.stores import restored

pytestmark = pytest.mark.plain_only


class Network:
    """`faults[host](method, path)` runs before each request to that host."""

    def __init__(self):
        self.faults = {}
        self.requests = []
        self.objects = {}
        self.recovered = threading.Event()

    def hang(self, method, path):
        self.recovered.wait(TIMEOUT_SECONDS)

    def reads(self, folder):
        """Counts the reads in `folder` for each host."""
        reads = (path for method, path in self.requests if method == "cat_file" and folder in path)
        return Counter(path.split("/")[1] for path in reads)


@pytest.fixture
def network():
    made = Network()

    def watched(method):
        def call(self, path, *arguments, **options):
            made.requests.append((method, path))
            made.faults.get(path.split("/")[1], lambda *_: None)(method, path)
            return getattr(MemoryFileSystem, method)(self, path, *arguments, **options)

        return call

    members = {name: watched(name) for name in ("cat_file", "pipe_file", "ls")}
    members |= {"store": made.objects, "pseudo_dirs": [""], "protocol": "net"}
    members["_strip_protocol"] = classmethod(
        lambda _, path: MemoryFileSystem._strip_protocol(path.removeprefix("net://"))
    )
    fsspec.register_implementation("net", type("Net", (MemoryFileSystem,), members), clobber=True)
    yield made
    made.recovered.set()


def create(code="rs:2+1", hosts="abc", timeout=20, **options):
    devices = [f"net://{host}?timeout={timeout}" for host in hosts]
    return sw.Store.create("store", devices, code, **options)


def refuse(method, path):
    raise ConnectionRefusedError("nobody is there")


@pytest.mark.parametrize(
    "url",
    [
        "s3://KEY:hunter2@bucket/x",
        "s3://KEY:hun/ter2hunter2@bucket/x",
        "s3://hunter2@bucket/x",
        "s3://bucket/x?secret=hunter2",
        "s3://bucket/x?hunter2",
        "s3://bucket/x?endpoint=http://me:hunter2@127.0.0.1:9",
        "s3://bucket/x?endpoint=http%3A%2F%2Fme%3Ahunter2%40127.0.0.1%3A9",
        "s3://bucket/x?endpoint=http://127.0.0.1:9/?token=hunter2",
        "memory://me:hunter2@host/x",
        "memory://host/x?sv=2024&sig=hunter2",
    ],
)
def test_a_url_with_credentials_is_refused_and_not_repeated(url):
    with pytest.raises(sw.InvalidArgument) as caught:
        sw.Store.create("store", ["disk", url])
    assert "hunter2" not in str(caught.value)
    assert not os.listdir()


@pytest.mark.parametrize(
    "url",
    [
        "memory://me:hunter2@host/x",
        "memory://me:hunter2@host/x ",
        "memory://me:hunter2@host/x,sight=attic",
        "memory://me:hunter2,a=b@host",
        "memory://host/x?sig=hunter2,afr=9",
    ],
)
def test_no_other_complaint_about_a_url_repeats_its_credentials(url):
    with sw.Store.create("store", ["disk"]) as store:
        for use in (store.add_device, store.retire_device):
            with pytest.raises(sw.InvalidArgument) as caught:
                use(url)
            assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "url", ["sftp://me@host:22/a", "sftp://host:22/a@b", "sftp://[::1]:22", "ftp://host:21"]
)
def test_a_user_or_a_port_is_no_password(url):
    assert sw.DeviceSpec.parse(f"{url},site=attic").location == url


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("s3://", "s3://BUCKET/FOLDER"),
        ("s3:///folder", "s3://BUCKET/FOLDER"),
        ("s3://bucket/a/../b", "a part that is"),
        ("s3://bucket?endpoint=127.0.0.1:9", "like https://HOST:PORT"),
        ("s3://bucket?region=a&region=b", "exactly one value"),
        ("memory://x?timeout=nan", "0.1 to 86400 seconds"),
        ("memory://x?region=a", "no option but timeout"),
        ("simplecache::memory://x", "one protocol"),
        ("nowhere://x", "no such protocol"),
    ],
)
def test_a_bad_url_is_explained(url, words):
    with pytest.raises(sw.InvalidArgument, match=words):
        sw.url_device(url)


def test_the_command_refuses_credentials_as_wrong_usage():
    assert "credentials" in run("init", "store", "memory://a:b@c/d", status=2).stderr


def test_a_missing_package_is_named_and_leaves_the_other_devices_usable(network, monkeypatch):
    with sw.Store.create("store", ["disk", "net://a"], "mirror:2") as store:
        name = store.put(b"data")
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with sw.Store.open("store") as store:
        assert store.get(name) == b"data"
        assert "needs a package" in store.warnings()[0]


def test_backup_repair_gc_and_restore(network):
    with sw.Store.create("store", ["net://a", "net://b", Path("disk")], "rs:2+1") as store:
        store.forget(store.backup(sample_tree("old", 5)).id)
        store.backup(sample_tree())
        before = set(network.objects)
        store.gc()
        assert any("/arenas/" in path for path in before - set(network.objects))
        whole = {path for path in network.objects if path.startswith("/a/arenas/")}
        del network.objects[min(whole)]
        store.scrub(repair=True)
        assert whole <= set(network.objects)
    with sw.Store.attach("elsewhere", ["net://b", "net://a"]) as store:
        assert restored(store) == describe("source")


def test_a_client_that_calls_every_failure_not_found_is_not_believed(network):
    def mislead(method, path):
        if method == "cat_file":
            raise FileNotFoundError(path)

    device = sw.url_device("net://a?timeout=0.1")
    device.put("label", b"here")
    network.faults["a"] = mislead
    with pytest.raises(OSError):
        device.get("label", 0, 4)


def test_failures_that_pass_are_retried(network):
    failures = iter([ConnectionResetError(), TimeoutError()])

    def fail_twice(method, path):
        if failure := next(failures, None):
            raise failure

    network.faults["a"] = fail_twice
    sw.url_device("net://a").put("label", b"here")
    assert network.objects["/a/label"].getvalue() == b"here"


def test_a_refusal_is_not_retried(network):
    def deny(method, path):
        raise PermissionError("not you")

    network.faults["a"] = deny
    with pytest.raises(PermissionError):
        sw.url_device("net://a").put("label", b"here")
    assert len(network.requests) == 1


def holder_of_data(network):
    """The host of the first shard of the largest arena."""
    first = (path for path in network.objects if path.endswith(".0"))
    return max(first, key=lambda path: network.objects[path].size).split("/")[1]


@pytest.mark.parametrize("fault", ["hang", "refuse"])
def test_a_device_that_goes_down_is_read_around_and_then_left_alone(network, fault):
    def fail_from_the_first_shard(method, path):
        if "/arenas/" in path:
            network.faults[host] = network.hang if fault == "hang" else refuse
            network.faults[host](method, path)

    with create(timeout=1.5) as store:
        name = store.put(noise(3 * MB))
        store.flush()
        host = holder_of_data(network)
        network.faults[host] = fail_from_the_first_shard
        assert store.get(name) == noise(3 * MB)
        assert f"net://{host}" in store.warnings()[0]

        network.requests.clear()
        assert store.get(name) == noise(3 * MB)
        assert {path for _, path in network.requests if path.startswith(f"/{host}/")} <= {
            f"/{host}/label"
        }

        del network.faults[host]
        network.recovered.set()
        wait_until(lambda: all(device.state != "missing" for device in store.status().devices))
        assert [device.state for device in store.status().devices] == ["ok"] * 3


def test_a_backup_goes_on_when_a_device_stops_answering(network):
    def fail_at_a_shard(method, path):
        if "/arenas/" in path:
            network.faults["b"] = network.hang
            network.hang(method, path)

    with create("rs:2+2", "abcd", timeout=1.5) as store:
        network.faults["b"] = fail_at_a_shard
        store.backup(sample_tree())
        assert "net://b" in store.warnings()[0]
        assert restored(store) == describe("source")


def test_a_slow_device_is_read_around(network):
    with create() as store:
        name = store.put(noise(MB))
    host = holder_of_data(network)
    network.faults[host] = lambda method, path: time.sleep(0.6 if method == "cat_file" else 0)
    network.requests.clear()
    with sw.Store.open("store") as store:
        assert store.get(name) == noise(MB)
        assert not store.warnings()
    assert network.reads("/arenas/").keys() == set("abc") - {host}


def test_devices_are_asked_at_once(network):
    create().close()
    barriers = {}

    def wait_for_the_other_devices(method, path):
        if "/catalog/" not in path:
            request = method, path.strip("/").partition("/")[2]
            barriers.setdefault(request, threading.Barrier(3, timeout=10)).wait()

    network.faults = dict.fromkeys("abc", wait_for_the_other_devices)
    with sw.Store.open("store") as store:
        assert not store.warnings()
    assert len(barriers) >= 4
    assert not any(barrier.broken for barrier in barriers.values())


def test_records_are_fetched_once_and_their_cache_is_not_trusted(network):
    with create() as store:
        name = store.put(b"kept")
        gone = store.backup(sample_tree())
    network.requests.clear()
    sw.Store.open("store").close()
    assert not network.reads("/catalog/")

    cached = sorted(Path("store/cache/records").iterdir())
    cached[0].write_bytes(cached[1].read_bytes())
    cached[1].write_bytes(b"")
    with sw.Store.attach("elsewhere", ["net://a", "net://b", "net://c"]) as other:
        other.forget(gone.id)
        other.gc()
    with sw.Store.open("store") as store:
        assert (store.snapshots(), store.get(name)) == ([], b"kept")
    records = {Path(path).name: file.getvalue() for path, file in network.objects.items()}
    for path in Path("store/cache/records").iterdir():
        assert path.read_bytes() == records[path.name]


@pytest.mark.parametrize("other", ["net://a/", "net://a/b?timeout=5", "net://a?timeout=5"])
def test_one_place_cannot_be_two_devices(network, other):
    with pytest.raises(sw.InvalidArgument, match="one is inside the other"):
        sw.Store.create("store", ["net://a?timeout=9", other])


def test_a_file_url_is_a_folder(scratch):
    with sw.Store.create("store", [f"file://{scratch}/disk"]) as store:
        assert store.status().devices[0].location == f"{scratch}/disk"
