"""What the S3 device makes of answers that contradict its requests, and of impossible settings."""

import sys

import fsspec.config
import pytest

import shardwell as sw
from shardwell._remote.s3_settings import find_settings
from shardwell._remote.url import parse_url
from support.s3_server import Answer, device_url, error_answer, relayed

pytestmark = [pytest.mark.full, pytest.mark.plain_only]


@pytest.fixture
def server():
    with relayed(0) as started:
        yield started


def device_on(server, answer):
    server.intercept = lambda request, forward: answer(request)
    return sw.url_device(device_url(server.port, "bucket/d", timeout=1))


def listing(key, size):
    item = f"<Contents><Key>{key}</Key><Size>{size}</Size></Contents>"
    body = f"<ListBucketResult>{item}<IsTruncated>false</IsTruncated></ListBucketResult>"
    return Answer(200, body.encode())


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (listing("other/x", 7), "listed a key from another folder"),
        (listing("d/x", "7 kB"), "does not give a size"),
        (error_answer(200, "NoSuchKey"), "NoSuchKey"),
    ],
)
def test_a_listing_that_makes_no_sense_is_not_an_empty_one(server, answer, words):
    with pytest.raises(OSError, match=words) as caught:
        device_on(server, lambda request: answer).list("")
    assert not isinstance(caught.value, sw.NotFound | FileNotFoundError)


def test_an_object_that_ends_within_the_range_is_too_short(server):
    answer = Answer(206, b"23", (("Content-Range", "bytes 2-3/4"),))
    with pytest.raises(OSError, match="the object is too short"):
        device_on(server, lambda request: answer).get("x", 2, 4)


def test_a_batch_that_is_not_found_is_deleted_key_by_key(server):
    def answer(request):
        return Answer(204) if request.path.endswith("/b") else error_answer(404, "NoSuchKey")

    device_on(server, answer).remove_many("ab")
    assert sorted(request.path for request in server.requests[1:]) == ["/bucket/d/a", "/bucket/d/b"]


def test_a_server_that_lists_objects_when_asked_about_versioning_is_asked_about_an_object(server):
    def answer(request):
        versioned = Answer(200, b"", (("ETag", '"tag"'), ("x-amz-version-id", "1")))
        return versioned if request.method == "HEAD" else listing("d/x", 7)

    assert device_on(server, answer).keeps_removed()


def test_a_key_that_is_too_long_for_a_url_is_not_sent(server):
    with pytest.raises(OSError, match="libcurl refuses a setting"):
        device_on(server, lambda request: Answer(500)).put("x" * 8_000_001, b"")
    assert server.requests == []


def test_a_setting_cannot_add_a_header_of_its_own(server, monkeypatch):
    section = {"s3_additional_kwargs": {"StorageClass": "STANDARD\r\nX-Other: 1"}}
    monkeypatch.setitem(fsspec.config.conf, "s3", section)
    with pytest.raises(sw.InvalidArgument, match="a header for .* is malformed"):
        device_on(server, lambda request: Answer(500)).put("x", b"")
    assert server.requests == []


def test_nothing_is_sent_if_the_keys_cannot_be_fetched(server, monkeypatch):
    monkeypatch.setenv("AWS_CREDENTIAL_EXPIRATION", "2001-01-01T00:00:00Z")
    with pytest.raises(OSError, match="still expired"):
        device_on(server, lambda request: Answer(500)).put("x", b"")
    assert server.requests == []
    assert find_settings(parse_url(device_url(server.port, "bucket"))).fetch_keys().may_pass


def test_the_settings_are_found_without_fsspec(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec.config", None)
    stored = Answer(200, b"", (("ETag", '"tag"'),))
    device_on(server, lambda request: stored).put("x", b"")
    assert [request.path for request in server.requests] == ["/bucket/d/x"]
