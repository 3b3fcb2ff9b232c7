"""What the S3 device sends, and what it makes of the answers, on servers that the tests script."""

import base64
import errno
import hashlib
import os
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, quote, quote_plus, unquote, urlsplit
from xml.etree import ElementTree

import pytest

import shardwell as sw
from support.commands import TIMEOUT_SECONDS
from support.s3_server import Answer, credentials, device_url, error_answer, relayed

pytestmark = [pytest.mark.full, pytest.mark.plain_only]

AWKWARD = [
    "a b",
    "a+b",
    "a%20b",
    "é€😀",
    "~*'()!",
    "a=b&c?d#e",
    "a;b,c:@$",
    '<">\\^`{|}',
    "../x",
    "a//b",
]
STORED = Answer(200, b"", (("ETag", '"tag"'),))
DELETED = Answer(200, b"<DeleteResult/>")


@pytest.fixture
def server():
    with relayed(0) as started:
        yield started


def device_on(server, answer, timeout=20):
    server.intercept = lambda request, forward: answer(request)
    return sw.url_device(device_url(server.port, "bucket/d", timeout=timeout))


def in_turn(*answers):
    remaining = iter(answers)
    return lambda request: next(remaining)


def page(keys, token="", encoded=True):
    body = "<EncodingType>url</EncodingType>" * encoded + "".join(
        f"<Contents><Key>{quote_plus(key) if encoded else key}</Key><Size>7</Size></Contents>"
        for key in keys
    )
    body += f"<IsTruncated>{str(bool(token)).lower()}</IsTruncated>"
    body += f"<NextContinuationToken><![CDATA[{token}]]></NextContinuationToken>"
    return Answer(200, f"<ListBucketResult>{body}</ListBucketResult>".encode())


def failed_keys(**codes):
    errors = (f"<Error><Key>d/{key}</Key><Code>{it}</Code></Error>" for key, it in codes.items())
    return Answer(200, f"<DeleteResult>{''.join(errors)}</DeleteResult>".encode())


def keys_in(request):
    return [key.text for key in ElementTree.fromstring(request.body).iterfind(".//{*}Key")]


def botocore_signature(request):
    """Signs the request again, from its decoded path and query and the headers that it names."""
    from botocore.auth import S3SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    names = re.search(r"SignedHeaders=([^,]*)", request.headers["Authorization"])[1].split(";")
    assert {"host", *(n.lower() for n in request.headers if n.startswith("X-Amz"))} <= set(names)
    path, _, query = request.path.partition("?")
    again = AWSRequest(
        request.method,
        f"http://{request.headers['Host']}{quote(unquote(path), safe='/~')}",
        {name: request.headers[name.title()] for name in names},
        params={key: it for key, [it] in parse_qs(query, keep_blank_values=True).items()},
    )
    again.context["timestamp"] = request.headers["X-Amz-Date"]
    keys = Credentials("owner", credentials()["AWS_SECRET_ACCESS_KEY"])
    signer = S3SigV4Auth(keys, "s3", "us-east-1")
    return signer.signature(signer.string_to_sign(again, signer.canonical_request(again)), again)


@pytest.mark.parametrize("name", AWKWARD)
def test_requests_are_signed_as_botocore_signs_them(server, name, monkeypatch):
    def answer(request):
        seen.append(request)
        if "list-type" in request.path:
            return page([], "" if "continuation" in request.path else name)
        if "versioning" in request.path:
            return Answer(200, b"<VersioningConfiguration/>")
        return DELETED if request.method == "POST" else STORED

    seen = []
    monkeypatch.setenv("AWS_SESSION_TOKEN", "a  token/+=")
    device = device_on(server, answer)
    device.put(name, b"data")
    device.get_start(name, 9)
    device.size_bytes(name)
    device.remove(name)
    device.list(name)
    device.remove_many([name, "x"])
    device.keeps_removed()

    assert [unquote(request.path) for request in seen[:4]] == [f"/bucket/d/{name}"] * 4
    query = parse_qs(urlsplit(seen[5].path).query)
    assert (query["prefix"], query["continuation-token"]) == ([f"d/{name}/"], [name])
    assert keys_in(seen[6]) == [f"d/{name}", "d/x"]
    for request in seen:
        assert request.headers["Authorization"][-64:] == botocore_signature(request)
        assert request.headers["X-Amz-Content-Sha256"] == hashlib.sha256(request.body).hexdigest()
        if request.body:
            checksum = base64.b64decode(request.headers["Content-Md5"])
            assert checksum == hashlib.md5(request.body).digest()


def test_a_listing_is_decoded_only_if_the_server_has_encoded_it(server):
    pages = page([f"d/{name}" for name in AWKWARD[:8]], "next"), page(["d/c+%41"], encoded=False)
    device = device_on(server, in_turn(*pages))
    assert sorted(device.list("")) == sorted([*AWKWARD[:8], "c+%41"])
    assert device.size_bytes("a b") == 7
    assert len(server.requests) == 2


def test_a_bucket_is_followed_to_its_region_but_never_to_a_location(server):
    def answer(request):
        if "/eu-west-3/s3/" in request.headers["Authorization"]:
            return STORED
        return Answer(301, b"", (("x-amz-bucket-region", "eu-west-3"), location))

    location = ("Location", f"http://127.0.0.1:{server.port}/elsewhere")
    device = device_on(server, answer)
    device.put("x", b"")
    device.put("x", b"")
    assert [request.path for request in server.requests] == ["/bucket/d/x"] * 3
    with pytest.raises(OSError, match="says 307"):
        device_on(server, lambda request: Answer(307, b"", (location,))).put("x", b"")
    assert "/elsewhere" not in [request.path for request in server.requests]


def test_a_region_that_a_redirect_leaves_out_is_asked_for(server):
    region = (("x-amz-bucket-region", "eu-west-3"),)
    answers = error_answer(301, "PermanentRedirect"), Answer(301, b"", region), STORED
    device_on(server, in_turn(*answers)).put("x", b"")
    assert [request.method for request in server.requests] == ["PUT", "HEAD", "PUT"]
    assert "/eu-west-3/s3/" in server.requests[-1].headers["Authorization"]


def test_deletes_go_a_thousand_at_a_time(server):
    batches = []
    device = device_on(server, lambda request: batches.append(keys_in(request)) or DELETED)
    device.remove_many(map(str, range(2500)))
    assert sorted(map(len, batches)) == [500, 1000, 1000]
    assert {key for batch in batches for key in batch} == {f"d/{i}" for i in range(2500)}


def test_only_the_keys_that_failed_for_a_while_are_deleted_again(server):
    batches = []
    answer = in_turn(failed_keys(a="NoSuchKey", b="InternalError"), DELETED)
    device = device_on(server, lambda request: batches.append(keys_in(request)) or answer(request))
    device.remove_many("abc")
    assert batches == [["d/a", "d/b", "d/c"], ["d/b"]]


def test_a_key_that_an_answer_makes_up_is_never_deleted(server):
    batches = []
    answer = in_turn(failed_keys(label="InternalError"), DELETED)
    device = device_on(server, lambda request: batches.append(keys_in(request)) or answer(request))
    device.remove_many("ab")
    assert batches == [["d/a", "d/b"]] * 2


def test_one_refused_key_fails_its_batch(server):
    device = device_on(server, in_turn(failed_keys(a="SlowDown", b="AccessDenied")))
    with pytest.raises(OSError, match=r"AccessDenied \(d/b") as caught:
        device.remove_many("abc")
    assert caught.value.errno == errno.EACCES


@pytest.mark.parametrize("status", [400, 405, 501])
def test_a_server_without_batches_deletes_one_by_one(server, status):
    answers = {"POST": error_answer(status, "NotImplemented"), "DELETE": Answer(204)}
    device_on(server, lambda request: answers[request.method]).remove_many("ab")
    assert sorted(request.path for request in server.requests[1:]) == ["/bucket/d/a", "/bucket/d/b"]


@pytest.mark.parametrize(
    "body", [b"<html>Log in</html>", b"<Error><Code>InternalError</Code></Error>"]
)
@pytest.mark.parametrize("call", [("put", "x", b""), ("remove", "x"), ("remove_many", "xy")])
def test_a_change_is_not_confirmed_by_its_status_alone(server, body, call):
    device = device_on(server, lambda request: Answer(200, body))
    with pytest.raises(OSError, match="does not confirm|InternalError"):
        getattr(device, call[0])(*call[1:])


@pytest.mark.parametrize(
    "answer",
    [
        Answer(200, b"0123"),
        Answer(206, b"0123", (("Content-Range", "bytes 0-3/10"),)),
        Answer(206, b"23", (("Content-Length", "4"), ("Connection", "close"))),
    ],
    ids=["the whole object", "another range", "cut short"],
)
def test_other_bytes_are_never_taken_for_a_range(server, answer):
    with pytest.raises(OSError, match="range|no answer"):
        device_on(server, lambda request: answer, timeout=1).get("x", 2, 4)


@pytest.mark.parametrize(
    ("answer", "call"),
    [
        (Answer(200), ("put", "x", b"data")),
        (Answer(200), ("get_start", "x", 99)),
        (Answer(200, b"<html>Log in</html>"), ("get_start", "x", 99)),
        (Answer(200, b"<html>Log in</html>"), ("size_bytes", "x")),
        (Answer(206, b"0123", (("Content-Range", "bytes 0-3/10"),)), ("get_start", "x", 99)),
        (error_answer(403, "NoSuchKey"), ("get_start", "x", 99)),
    ],
)
def test_an_answer_that_s3_would_not_give_is_neither_success_nor_absence(server, answer, call):
    device = device_on(server, lambda request: answer, timeout=1)
    with pytest.raises(OSError, match="answer|range|says") as caught:
        getattr(device, call[0])(*call[1:])
    assert not isinstance(caught.value, FileNotFoundError)


def test_a_secret_that_the_server_quotes_is_not_shown(server, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "hunter2")
    body = b"<Error><Code>InvalidToken</Code><Message>hunter2 is bad</Message></Error>"
    with pytest.raises(OSError, match="InvalidToken") as caught:
        device_on(server, lambda request: Answer(400, body)).list("")
    assert "hunter2" not in str(caught.value)


def test_many_requests_are_in_flight_and_their_connections_are_reused(server):
    together = threading.Barrier(48, timeout=TIMEOUT_SECONDS)
    device = device_on(server, lambda request: (together.wait(), STORED)[1], timeout=1000)
    with ThreadPoolExecutor(48) as threads:
        list(threads.map(lambda number: device.put(str(number), b""), range(3 * 48)))
    assert len({request.client_port for request in server.requests}) == 48


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_opens_its_own_connection(server):
    device = device_on(server, lambda request: STORED)
    device.put("parent", b"")
    if (child := os.fork()) == 0:
        try:
            device.put("child", b"")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    device.put("parent", b"")
    before, in_child, after = (request.client_port for request in server.requests)
    assert before == after != in_child


def test_ctrl_c_ends_a_wait_for_the_server(server):
    def interrupt_and_hang(request):
        os.kill(os.getpid(), signal.SIGINT)
        was_interrupted.wait(TIMEOUT_SECONDS)
        has_answered.set()

    was_interrupted, has_answered = threading.Event(), threading.Event()
    with pytest.raises(KeyboardInterrupt):
        device_on(server, interrupt_and_hang, timeout=86400).get_start("x", 1)
    assert not has_answered.is_set()
    was_interrupted.set()
