"""What every device must do. tests/device/any_device.hpp asks the same of those in C++."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import shardwell as sw
from support.files import noise
from support.folder_protocol import register_protocol
from support.ftp_server import ftp_server
from support.s3_server import BUCKET, device_url
from support.sftp_server import openssh

pytestmark = pytest.mark.plain_only


SERVERS = [
    pytest.param(kind, marks=pytest.mark.full)
    for kind in ("s3", "openssh", "openssh without links", "ftp", "ftp without MLSD")
]


@pytest.fixture(params=["folder", "memory", "fsspec", *SERVERS])
def location(request, scratch, bucket, monkeypatch):
    with contextlib.ExitStack() as servers:
        if request.param.startswith("openssh"):
            denied = "hardlink" if request.param.endswith("links") else None
            yield servers.enter_context(openssh(scratch, monkeypatch, denied)).url + "/a/b"
        elif request.param.startswith("ftp"):
            server = servers.enter_context(ftp_server(scratch))
            if request.param.endswith("MLSD"):
                server.replies["MLSD"] = "500 Unknown command"
            yield server.url + "/a/b"
        elif request.param == "s3":
            yield device_url(request.getfixturevalue("seaweed").port, f"{bucket}/a b+é")
        elif request.param == "fsspec":
            yield register_protocol().url + "/a/b"
        else:
            yield f"memory://{bucket}/a" if request.param == "memory" else f"file://{scratch}/a/b"


@pytest.fixture
def device(location):
    made = sw.url_device(location)
    made.prepare()
    made.put("label", b"0123456789")
    return made


def test_only_prepare_makes_an_absent_medium(location):
    absent = sw.url_device(location.replace(f"s3://{BUCKET}", "s3://another-bucket"))
    with pytest.raises(sw.NotFound):
        absent.list("arenas")
    absent.prepare()
    assert not absent.list("")


def test_reads_ranges_and_refuses_those_past_the_end(device):
    assert device.get("label", 6, 4) == b"6789"
    assert device.get("label", 10, 0) == b""
    assert device.size_bytes("label") == 10
    assert device.get_start("label", 3) == b"012"
    assert device.get_start("label", 2**30) == b"0123456789"
    for offset, size in [(7, 4), (10, 1), (99, 1)]:
        with pytest.raises(OSError):
            device.get("label", offset, size)


def test_says_not_found_for_an_absent_object(device):
    for name in ("x", "lab", "arenas/x"):
        with pytest.raises(sw.NotFound):
            device.get(name, 0, 1)
        with pytest.raises(sw.NotFound):
            device.size_bytes(name)
        device.remove(name)
    assert not device.list("arenas")


def test_put_replaces_and_create_does_not(device):
    assert device.create("f/x", b"first") is True
    assert device.create("f/x", b"second") is False
    assert device.create("f/x", b"first") is False
    assert device.get_start("f/x", 99) == b"first"
    device.list("f")
    device.put("f/x", b"")
    assert (device.get_start("f/x", 99), device.size_bytes("f/x")) == (b"", 0)


def test_lists_one_folder(device):
    for name in ("f/x", "f/y", "fg/z"):
        device.create(name, name.encode())
    assert sorted(device.list("")) == ["f", "fg", "label"]
    assert sorted(device.list("f")) == ["x", "y"]
    device.remove("f/x")
    with pytest.raises(sw.NotFound):
        device.size_bytes("f/x")
    device.sweep("f")
    assert device.list("f") == ["y"]


def test_keeps_inner_folders(device):
    device.put("f/ab/x", b"put")
    assert device.create("g/cd/3/y", b"created") is True
    device.put("f/z", b"")
    assert device.get_start("f/ab/x", 99) == b"put"
    assert sorted(device.list("")) == ["f", "g", "label"]
    assert sorted(device.list("f")) == ["ab", "z"]
    assert (device.list("g/cd/3"), device.size_bytes("g/cd/3/y")) == (["y"], 7)
    for folder in ("f/cd", "h/ab"):
        assert not device.list(folder)
        with pytest.raises(sw.NotFound):
            device.size_bytes(f"{folder}/x")
    device.sweep("f")
    device.remove("f/ab/x")
    assert not device.list("f/ab")


def test_removes_many_and_passes_over_the_absent(device):
    for name in ("f/x", "f/y", "g/ab/x"):
        device.put(name, b"")
    device.remove_many([])
    device.remove_many(iter(["f/x", "f/absent", "g/ab/x", "h/x"]))
    assert (device.list("f"), device.list("g/ab")) == (["y"], [])


def test_sees_what_another_process_has_done(device, location):
    other = sw.url_device(location)
    assert not device.list("f")
    other.put("f/x", b"new")
    assert device.list("f") == ["x"]
    other.put("f/x", b"newer")
    assert device.get_start("f/x", 99) == b"newer"
    other.remove("f/x")
    assert not device.list("f")


def test_lets_one_of_many_creators_win(device):
    together = threading.Barrier(8)

    def create(letter):
        together.wait()
        return device.create("f/x", bytes([letter]) * 9999)

    with ThreadPoolExecutor(8) as threads:
        won = list(threads.map(create, range(8)))
    assert won.count(True) == 1
    assert device.get_start("f/x", 10_000) == bytes([won.index(True)]) * 9999


def test_reads_a_large_object_in_parallel_ranges(device):
    data = noise(9 << 20)
    device.put("f/large", data)
    with ThreadPoolExecutor(9) as threads:
        parts = threads.map(lambda part: device.get("f/large", part << 20, 1 << 20), range(9))
    assert b"".join(parts) == data
