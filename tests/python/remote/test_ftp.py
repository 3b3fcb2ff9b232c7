"""Devices on an FTP server that fails, or that speaks TLS."""

import errno
import os

import fsspec.config
import pytest

import shardwell as sw
from support.files import describe, sample_tree, write_tree
from support.ftp_server import ftp_server
from support.servers import self_signed_context
from support.stores import restored

pytestmark = [pytest.mark.full, pytest.mark.plain_only]


@pytest.fixture
def server(scratch):
    write_tree("d", {"label": b"here", "arenas/x": b"shard"})
    with ftp_server(scratch) as started:
        yield started


@pytest.fixture
def device(server):
    return sw.url_device(f"{server.url}/d?timeout=1")


def test_a_store_with_a_volume(server):
    with sw.Store.create("store", [f"{server.url}/new"]) as store:
        store.backup(sample_tree())
        store.volume("notes").replace("file", b"text")
    with sw.Store.attach("elsewhere", [f"{server.url}/new"]) as store:
        assert restored(store) == describe("source")
        assert store.volume("notes").read("file") == b"text"
    assert os.stat("new").st_mode & 0o777 == 0o700


@pytest.mark.parametrize("folder", ["", "arenas"])
@pytest.mark.parametrize("reply", ["425 Cannot open data connection", "550 Permission denied"])
def test_a_listing_that_fails_is_a_failure_of_the_device(server, device, folder, reply):
    server.replies["MLSD"] = reply
    with pytest.raises(OSError, match=reply):
        device.list(folder)


def test_a_listing_in_an_unknown_form_is_not_an_empty_one(server, device, monkeypatch):
    line = b"01-01-26  12:00PM                    4 label\r\n"
    monkeypatch.setattr("support.ftp_server._listing", lambda folder, is_long: line)
    server.replies["MLSD"] = "500 Unknown command"
    with pytest.raises(OSError, match="listing is not understood"):
        device.list("")


@pytest.mark.parametrize("reply", ["425 Cannot open data connection", "550 Input/output error"])
def test_a_read_that_fails_is_not_an_absent_object(server, device, reply):
    server.replies["RETR"] = reply
    with pytest.raises(OSError, match=reply):
        device.get_start("arenas/x", 9)


def test_a_full_server_is_called_full(server, device):
    server.replies["STOR"] = "452 Insufficient storage"
    with pytest.raises(OSError) as caught:
        device.put("x", b"data")
    assert caught.value.errno == errno.ENOSPC


def test_a_file_that_arrives_short_is_not_written(server, device):
    server.most_bytes = 3
    with pytest.raises(OSError, match="kept 3 of 4 bytes"):
        device.put("arenas/y", b"data")
    assert os.listdir("d/arenas") == ["x"]


@pytest.mark.parametrize("tls", [True, "tls"], ids=["explicit", "implicit"])
def test_the_password_goes_only_to_a_server_with_a_trusted_certificate(server, monkeypatch, tls):
    server.tls, server.is_implicit = self_signed_context(), tls == "tls"
    monkeypatch.setitem(fsspec.config.conf, "ftp", {"username": "me", "password": "pw", "tls": tls})
    device = sw.url_device(f"{server.url}/d?timeout=1")
    with pytest.raises(OSError, match="certificate is not trusted"):
        device.list("")
    assert "PASS" not in server.commands

    monkeypatch.setenv("SSL_CERT_FILE", os.path.abspath("certificate"))
    device.put("x", b"data")
    assert (device.get_start("x", 99), device.get("x", 1, 2)) == (b"data", b"at")
    assert "PROT" in server.commands
