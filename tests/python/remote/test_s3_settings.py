"""The settings that reach the S3 device from botocore and from fsspec's configuration."""

import contextlib
import errno
import re
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec.config
import pytest

import shardwell as sw
from shardwell._remote.s3_settings import find_settings
from shardwell._remote.url import parse_url
from support.s3_server import HOST, Answer, credentials, device_url, relayed
from support.servers import self_signed_context, serving

pytestmark = [pytest.mark.full, pytest.mark.plain_only]


def accept(request, forward):
    return Answer(200, b"", (("ETag", '"tag"'),))


@pytest.fixture
def server():
    with relayed(0) as started:
        started.intercept = accept
        yield started


@pytest.fixture
def aws_config(monkeypatch, scratch):
    """A function that writes ~/.aws/config."""
    monkeypatch.setenv("AWS_CONFIG_FILE", f"{scratch}/config")
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    return Path("config").write_text


def signers(server):
    """The access key and the region of each request."""
    headers = (request.headers["Authorization"] for request in server.requests)
    return [re.search(r"Credential=(.*?)/\d+/(.*?)/", header).groups() for header in headers]


def test_a_profile_gives_the_endpoint_the_region_and_the_addressing(server, aws_config):
    aws_config(
        "[profile p]\naws_access_key_id = mine\naws_secret_access_key = made-up\n"
        f"region = eu-north-1\nendpoint_url = http://localhost:{server.port}\n"
        "s3 =\n  addressing_style = virtual\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        sw.url_device("s3://bucket/d?profile=p").put("x", b"")
        sw.url_device("s3://bucket/d?profile=p&region=other").put("x", b"")
    assert signers(server) == [("mine", "eu-north-1"), ("mine", "other")]
    request = server.requests[0]
    assert (request.headers["Host"], request.path) == (f"bucket.localhost:{server.port}", "/d/x")


def test_temporary_keys_are_renewed_before_they_expire(server, aws_config):
    Path("keys.py").write_text(
        "import datetime, json, os\n"
        "soon = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(minutes=9)\n"
        "key = os.urandom(8).hex()\n"
        "print(json.dumps({'Version': 1, 'AccessKeyId': key, 'SecretAccessKey': 'made up',\n"
        "                  'SessionToken': 'token of ' + key, 'Expiration': soon.isoformat()}))\n"
    )
    aws_config(f"[profile p]\ncredential_process = {sys.executable} keys.py\n")
    device = sw.url_device(device_url(server.port, "bucket", profile="p"))
    device.put("x", b"")
    device.put("x", b"")
    keys = [key for key, _ in signers(server)]
    assert keys[0] != keys[1]
    tokens = [request.headers["X-Amz-Security-Token"] for request in server.requests]
    assert tokens == [f"token of {key}" for key in keys]


def test_a_role_is_assumed_once_for_all_its_devices(server, aws_config, monkeypatch):
    keys = (
        "<AccessKeyId>of-role</AccessKeyId><SecretAccessKey>made up</SecretAccessKey>"
        "<SessionToken>token</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>"
    )
    body = f"<R><AssumeRoleResult><Credentials>{keys}</Credentials></AssumeRoleResult></R>"
    aws_config(
        "[profile base]\naws_access_key_id = base\naws_secret_access_key = made-up\n"
        "[profile p]\nrole_arn = arn:aws:iam::000000000000:role/r\nsource_profile = base\n"
        "region = us-east-1\n"
    )
    with relayed(0) as sts:
        sts.intercept = lambda request, forward: Answer(200, body.encode())
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{HOST}:{sts.port}")
        for bucket in ("one", "two"):
            sw.url_device(device_url(server.port, bucket, profile="p")).put("x", b"")
    assert [key for key, _ in signers(sts) + signers(server)] == ["base", "of-role", "of-role"]


def test_without_keys_nothing_is_sent(server, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(OSError, match="Unable to locate credentials") as caught:
        sw.url_device(device_url(server.port, "bucket")).list("")
    assert (caught.value.errno, server.requests) == (errno.EACCES, [])


def test_a_missing_profile_leaves_the_other_devices_usable(
    seaweed, bucket, aws_config, monkeypatch
):
    secret = credentials()["AWS_SECRET_ACCESS_KEY"]
    aws_config(f"[profile p]\naws_access_key_id = owner\naws_secret_access_key = {secret}\n")
    devices = ["disk", device_url(seaweed.port, bucket, profile="p")]
    with sw.Store.create("store", devices, "mirror:2") as store:
        name = store.put(b"data")
    monkeypatch.setenv("AWS_CONFIG_FILE", "absent")
    with sw.Store.open("store") as store:
        assert store.get(name) == b"data"
        assert "profile (p) could not be found" in store.warnings()[0]


def test_fsspecs_configuration_gives_keys_an_endpoint_and_the_settings_of_uploads(
    server, monkeypatch
):
    section = {
        "key": "configured",
        "secret": "made up",
        "client_kwargs": {"endpoint_url": f"http://{HOST}:{server.port}", "region_name": "here"},
        "s3_additional_kwargs": {"StorageClass": "STANDARD_IA", "SSECustomerAlgorithm": "AES256"},
        "requester_pays": True,
    }
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{HOST}:9")
    monkeypatch.setitem(fsspec.config.conf, "s3", section)
    device = sw.url_device("s3://bucket")
    device.put("x", b"")
    device.get_start("x", 1)
    device.remove("x")
    assert set(signers(server)) == {("configured", "here")}
    names = ["Storage-Class", "Server-Side-Encryption-Customer-Algorithm", "Request-Payer"]
    assert [[it.headers.get(f"X-Amz-{name}") for name in names] for it in server.requests] == [
        ["STANDARD_IA", "AES256", "requester"],
        [None, "AES256", "requester"],
        [None, None, "requester"],
    ]


def test_a_public_bucket_is_read_without_keys(server, monkeypatch):
    monkeypatch.setitem(fsspec.config.conf, "s3", {"anon": True})
    sw.url_device(device_url(server.port, "bucket")).get_start("x", 1)
    assert "Authorization" not in server.requests[0].headers


@pytest.fixture
def tls_server(monkeypatch):
    """A server with the self-signed certificate `certificate`, which is for its address."""
    for variable in ("REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE"):
        monkeypatch.delenv(variable, raising=False)
    with relayed(0, self_signed_context()) as started:
        started.intercept = accept
        yield started


@pytest.mark.parametrize("variable", ["AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE"])
def test_a_certificate_is_trusted_only_if_the_bundle_has_it_and_it_names_the_host(
    tls_server, variable, monkeypatch, scratch
):
    def put(host):
        sw.url_device(f"s3://bucket?endpoint=https://{host}:{tls_server.port}").put("x", b"data")

    def refused(host):
        with pytest.raises(OSError, match="SSL validation failed") as caught:
            put(host)
        return caught.value.errno == errno.EACCES

    monkeypatch.setenv("no_proxy", "*")
    with monkeypatch.context() as patch:
        patch.setenv(variable, f"{scratch}/certificate")
        put(HOST)
        assert refused("localhost")
    assert refused(HOST)  # Not even on the connection that is open.
    assert len(tls_server.requests) == 1


def test_a_bundle_that_cannot_be_read_trusts_nobody(tls_server, monkeypatch):
    monkeypatch.setenv("AWS_CA_BUNDLE", "absent")
    with pytest.raises(OSError, match="SSL validation failed"):
        sw.url_device(f"s3://bucket?endpoint=https://{HOST}:{tls_server.port}").put("x", b"")
    assert not tls_server.requests


def test_a_proxy_tunnels_to_a_server_that_is_still_verified(tls_server, monkeypatch, scratch):
    def copy(source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Tunnel(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            tunnels.append(self.path)
            with socket.create_connection((HOST, tls_server.port)) as server:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                threading.Thread(target=copy, args=(server, self.connection), daemon=True).start()
                copy(self.connection, server)

    tunnels = []
    url = f"s3://bucket?endpoint=https://{HOST}:{tls_server.port}"
    with ThreadingHTTPServer((HOST, 0), Tunnel) as proxy, serving(proxy):
        monkeypatch.setenv("no_proxy", "other")
        monkeypatch.setenv("https_proxy", f"http://{HOST}:{proxy.server_port}")
        with pytest.raises(OSError, match="SSL validation failed"):
            sw.url_device(url).put("x", b"data")
        monkeypatch.setenv("AWS_CA_BUNDLE", f"{scratch}/certificate")
        sw.url_device(url).put("x", b"data")
    assert (tunnels, len(tls_server.requests)) == ([f"{HOST}:{tls_server.port}"] * 2, 1)


def test_a_proxy_is_used_unless_the_host_is_exempt(server, monkeypatch):
    with relayed(0) as proxy:
        proxy.intercept = accept
        monkeypatch.setenv("http_proxy", f"http://me:pw@{HOST}:{proxy.port}")
        sw.url_device(device_url(server.port, "bucket")).put("direct", b"")
        monkeypatch.setenv("no_proxy", "other")
        sw.url_device(device_url(server.port, "bucket")).put("proxied", b"")
    assert [request.path for request in server.requests] == ["/bucket/direct"]
    [request] = proxy.requests
    assert request.path == f"http://{HOST}:{server.port}/bucket/proxied"
    assert request.headers["Proxy-Authorization"] == "Basic bWU6cHc="


@pytest.mark.parametrize(
    ("proxy", "used"),
    [
        (HOST, f"http://{HOST}:80"),
        (f"http://me:pw@{HOST}/", f"http://me:pw@{HOST}:80"),
        ("//[::1]:3128", "http://[::1]:3128"),
        (f"https://{HOST}", f"https://{HOST}"),
    ],
)
def test_a_proxy_without_a_port_has_the_usual_one_for_http(proxy, used, monkeypatch):
    monkeypatch.setenv("no_proxy", "other")
    monkeypatch.setenv("http_proxy", proxy)
    assert find_settings(parse_url(device_url(9, "bucket"))).proxy == used.encode()


def test_a_proxys_password_is_not_shown(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "other")
    monkeypatch.setenv("http_proxy", f"http://me:hunter2@{HOST}:99999")
    with pytest.raises(OSError, match="proxy") as caught:
        sw.url_device(device_url(server.port, "bucket")).list("")
    assert "hunter2" not in str(caught.value)
