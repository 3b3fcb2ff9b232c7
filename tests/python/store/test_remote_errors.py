"""Answers of remote devices that a healthy server does not give."""

import errno
import sys
import threading

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import shardwell as sw
from s3_server import Answer, device_url, relayed
from shardwell._remote_link import Link, Transient

pytestmark = pytest.mark.plain_only


def device_with(**methods):
    """A device with a label, on a file system in memory that has these methods."""
    members = {"store": {}, "pseudo_dirs": [""], "protocol": "odd"}
    members["_strip_protocol"] = classmethod(
        lambda _, path: MemoryFileSystem._strip_protocol(path.removeprefix("odd://"))
    )
    kind = type("Odd", (MemoryFileSystem,), members)
    fsspec.register_implementation("odd", kind, clobber=True)
    device = sw.url_device("odd://a?timeout=0.1")
    device.prepare()
    device.put("label", b"here")
    device.put("folder/name", b"here")
    for name, method in methods.items():
        setattr(kind, name, method)
    return device


def test_a_folder_that_is_listed_above_is_not_taken_for_empty():
    def ls(self, path, **options):
        if path.endswith("folder"):
            raise FileNotFoundError(path)
        return MemoryFileSystem.ls(self, path, **options)

    with pytest.raises(Transient, match="FileNotFoundError"):
        device_with(ls=ls).list("folder")


def test_a_file_system_with_no_exclusive_mode_cannot_create():
    def refuse(self, path, mode, **options):
        raise NotImplementedError(f"no mode {mode}")

    with pytest.raises(OSError, match="cannot create an object only if absent: no mode xb"):
        device_with(open=refuse).create("new", b"")


def test_a_bare_failure_to_create_counts_only_if_the_object_exists():
    def open_as_sftp(self, path, mode="rb", **options):
        if "x" in mode and self.exists(path):
            raise OSError("Failure")
        return MemoryFileSystem.open(self, path, mode, **options)

    device = device_with(open=open_as_sftp)
    assert (device.create("label", b"other"), device.create("new", b"")) == (False, True)
    assert device.get_start("label", 9) == b"here"


def test_nothing_is_written_to_a_place_that_is_empty():
    with pytest.raises(OSError, match="is empty, and may be unmounted"):
        device_with(ls=lambda *_, **options: []).put("arenas/shard", b"")


@pytest.fixture
def hang():
    over = threading.Event()
    yield over.wait
    over.set()


def test_a_silent_device_is_given_up_on_and_then_not_asked(hang, monkeypatch):
    monkeypatch.setattr("shardwell._remote_link._PROBE_SECONDS", 0.01)
    link = Link(hang, 0.02, 1)
    for request in hang, pytest.fail:
        with pytest.raises(Transient, match="no answer in"):
            link.run(request)
    assert link.lag_seconds() == float("inf")


def test_a_request_that_hangs_on_a_device_that_answers_is_made_again(hang):
    attempts = iter([False, True])
    assert Link(lambda: None, 0.4, 1).run(lambda: "again" if next(attempts) else hang()) == "again"


def test_s3_without_its_package_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with relayed(0) as relay, pytest.raises(OSError, match=r"pip install 'shardwell\[s3\]'"):
        sw.url_device(device_url(relay.port, "bucket")).list("")


def error(status, code):
    return Answer(status, f"<Error><Code>{code}</Code><Message>no</Message></Error>".encode())


CUT_SHORT = Answer(200, b"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>")
NO_BUCKET = error(404, "NoSuchBucket")


@pytest.fixture
def s3():
    """A function that makes a device on a server that has one answer for each method."""
    with relayed(0) as relay:

        def device(answers, path="bucket/d"):
            relay.meddle = lambda request, forward: answers[request.method]
            return sw.url_device(device_url(relay.port, path, timeout=1))

        yield device


@pytest.mark.full
@pytest.mark.parametrize(
    ("answers", "use", "words"),
    [
        ({"GET": NO_BUCKET, "PUT": error(403, "AccessDenied")}, ["prepare"], "AccessDenied"),
        ({"PUT": error(501, "NotImplemented")}, ["create", "x", b""], "only if absent"),
        ({"PUT": error(403, "AccessDenied")}, ["create", "x", b""], "AccessDenied"),
        ({"HEAD": Answer(404), "GET": Answer(206, b"x")}, ["size_bytes", "x"], "says 404"),
        ({"GET": CUT_SHORT}, ["list", ""], "the server cut a list short"),
    ],
)
def test_an_s3_server_that_refuses_or_contradicts_itself_has_failed(s3, answers, use, words):
    with pytest.raises(OSError, match=words):
        getattr(s3(answers), use[0])(*use[1:])


@pytest.mark.full
def test_a_bucket_that_another_has_just_made_will_do(s3):
    assert s3({"GET": NO_BUCKET, "PUT": error(409, "BucketAlreadyOwnedByYou")}).prepare() is None


@pytest.mark.full
def test_a_request_that_the_client_will_not_send_is_final(s3):
    with pytest.raises(OSError, match="Parameter validation failed") as caught:
        s3({}, "b" * 256).list("")
    assert caught.value.errno == errno.EACCES
