"""Answers of remote devices that a healthy server does not give."""

import errno
import sys
import threading

import pytest

import shardwell as sw
from shardwell._remote.request_runner import RequestRunner, TransientError
from support.s3_server import Answer, device_url, error_answer, relayed

pytestmark = pytest.mark.plain_only


@pytest.fixture
def hang():
    over = threading.Event()
    yield over.wait
    over.set()


def test_a_silent_device_is_given_up_on_and_then_not_asked(hang):
    runner = RequestRunner(hang, 0.02, 1)
    for request in hang, pytest.fail:
        with pytest.raises(TransientError, match="no answer in"):
            runner.run(request)
    assert runner.lag_seconds() == float("inf")


def test_a_request_that_hangs_on_a_device_that_answers_is_made_again(hang):
    attempts = iter([False, True])
    runner = RequestRunner(lambda: None, 0.4, 1)
    assert runner.run(lambda: "again" if next(attempts) else hang()) == "again"


@pytest.mark.parametrize(
    ("module", "advice"),
    [
        ("botocore.exceptions", r"pip install 'shardwell\[s3\]'"),
        ("shardwell._s3", "apt-get install libcurl4-openssl-dev"),
    ],
)
def test_s3_without_its_package_says_how_to_get_it(monkeypatch, module, advice):
    monkeypatch.setitem(sys.modules, module, None)
    with relayed(0) as relay, pytest.raises(OSError, match=advice):
        sw.url_device(device_url(relay.port, "bucket")).list("")


@pytest.mark.full
def test_a_wheel_on_a_system_without_expat_asks_only_for_that(monkeypatch):
    class Unloadable:
        def __getattr__(self, name):
            raise ImportError("libexpat.so.1: cannot open shared object file")

    monkeypatch.setitem(sys.modules, "shardwell._s3", Unloadable())
    with relayed(0) as relay, pytest.raises(OSError, match=r"apt-get install libexpat1$"):
        sw.url_device(device_url(relay.port, "bucket")).list("")


ETAG = ("ETag", '"tag"')
CUT_SHORT = Answer(200, b"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>")
NO_BUCKET = error_answer(404, "NoSuchBucket")


@pytest.fixture
def s3():
    """A function that makes a device on a server that has one answer for each method."""
    with relayed(0) as relay:

        def device(answers, path="bucket/d"):
            relay.intercept = lambda request, forward: answers[request.method]
            return sw.url_device(device_url(relay.port, path, timeout=1))

        yield device


@pytest.mark.full
@pytest.mark.parametrize(
    ("answers", "use", "words"),
    [
        ({"GET": NO_BUCKET, "PUT": error_answer(403, "AccessDenied")}, ["prepare"], "AccessDenied"),
        ({"PUT": error_answer(501, "NotImplemented")}, ["create", "x", b""], "only if absent"),
        ({"PUT": error_answer(403, "AccessDenied")}, ["create", "x", b""], "AccessDenied"),
        (
            {"HEAD": Answer(404), "GET": Answer(206, b"x", (("Content-Range", "bytes 0-0/1"),))},
            ["size_bytes", "x"],
            "says 404",
        ),
        ({"GET": CUT_SHORT}, ["list", ""], "the server cut a list short"),
    ],
)
def test_an_s3_server_that_refuses_or_contradicts_itself_has_failed(s3, answers, use, words):
    with pytest.raises(OSError, match=words):
        getattr(s3(answers), use[0])(*use[1:])


@pytest.mark.full
def test_a_bucket_that_another_has_just_made_will_do(s3):
    assert (
        s3({"GET": NO_BUCKET, "PUT": error_answer(409, "BucketAlreadyOwnedByYou")}).prepare()
        is None
    )


@pytest.mark.full
def test_a_request_that_the_client_will_not_send_is_final(s3):
    with pytest.raises(OSError, match="Parameter validation failed") as caught:
        s3({}, "b" * 256).list("")
    assert caught.value.errno == errno.EACCES


@pytest.mark.full
def test_a_race_is_lost_even_if_the_winner_has_removed_its_object():
    def answer(request, forward):
        if request.method == "PUT":
            return error_answer(412, "PreconditionFailed")
        if request.path.endswith("create-check"):
            return Answer(200, b"another's", (ETAG,))
        return error_answer(404, "NoSuchKey")

    with relayed(0) as relay:
        relay.intercept = answer
        assert sw.url_device(device_url(relay.port, "bucket/d")).create("x", b"mine") is False


@pytest.mark.full
def test_a_server_that_ignores_a_range_has_failed(s3):
    with pytest.raises(OSError, match="more than the range"):
        s3({"GET": Answer(200, b"the whole object")}).get_start("x", 3)


@pytest.mark.full
@pytest.mark.parametrize("headers", [(), (("x-amz-version-id", "3HL4kqtJ"),)])
def test_versioning_is_seen_without_the_permission_to_ask_about_it(s3, headers):
    device = s3(
        {"GET": error_answer(403, "AccessDenied"), "HEAD": Answer(200, b"", (*headers, ETAG))}
    )
    assert device.keeps_removed() is bool(headers)
