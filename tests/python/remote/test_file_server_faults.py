"""Devices on FTP, SFTP and fsspec servers that refuse a step, or break their protocol."""

import io
import os
from pathlib import Path

import pytest
from fsspec.implementations.memory import MemoryFileSystem

import shardwell as sw
from shardwell._remote import sftp_protocol
from shardwell._remote.sftp_protocol import Packet, string, uint32
from support import ftp_server
from support.files import MIB, write_tree
from support.folder_protocol import register_protocol

pytestmark = [pytest.mark.full, pytest.mark.plain_only]


@pytest.fixture(autouse=True)
def _labelled(scratch):
    write_tree("d", {"label": b"here"})


@pytest.fixture
def ftp(scratch, monkeypatch):
    """A function that gives a device on an FTP server. Each keyword names a command, and is a
    function of the session and the argument, which gives the reply or else None for the usual."""
    usual = ftp_server._Session.obey
    with ftp_server.ftp_server(scratch) as server:

        def start(**commands):
            def obey(session, command, argument):
                reply = commands[command](session, argument) if command in commands else None
                return reply or usual(session, command, argument)

            monkeypatch.setattr(ftp_server._Session, "obey", obey)
            return sw.url_device(f"{server.url}/d?timeout=1")

        yield start


@pytest.fixture
def sftp(faulty):
    """A function that gives a device on an SFTP server with these methods."""
    return lambda **methods: sw.url_device(faulty(**methods))


@pytest.fixture
def asyncssh():
    import asyncssh

    return asyncssh


def once(reply):
    replies = iter([reply])
    return lambda session, argument: next(replies, None)


def test_a_rename_that_fails_for_a_moment_is_made_again(ftp):
    ftp(RNTO=once("421 Try later")).put("label", b"new")
    assert os.listdir("d") == ["label"]
    assert Path("d/label").read_bytes() == b"new"


def test_a_rename_that_is_refused_leaves_no_file(ftp):
    with pytest.raises(OSError, match="553 Not that name"):
        ftp(RNTO=lambda *_: "553 Not that name").put("x", b"new")
    assert os.listdir("d") == ["label"]


def test_a_transfer_that_is_reported_as_failed_is_not_a_short_object(ftp):
    def send_half(session, argument):
        session.send(b"he")
        return "551 Bad disk"

    with pytest.raises(OSError, match="551 Bad disk"):
        ftp(RETR=send_half).get_start("label", 99)


@pytest.mark.parametrize(("reply", "words"), [("552 Full", "552 Full"), ("226 Done", "pipe|reset")])
def test_an_upload_that_the_server_cuts_off_is_not_written(ftp, reply, words):
    def hang_up(session, argument):
        with session.transfer() as stream:
            stream.recv(1)
        return reply

    with pytest.raises(OSError, match=words):
        ftp(STOR=hang_up).put("x", bytes(32 * MIB))
    assert os.listdir("d") == ["label"]


def test_a_folder_that_the_server_will_not_make_fails_the_write(ftp):
    with pytest.raises(OSError, match="550 No folders"):
        ftp(MKD=lambda *_: "550 No folders").put("inner/x", b"")
    assert os.listdir("d") == ["label"]


def test_a_create_gives_up_if_a_rival_always_claims_the_folder(ftp, monkeypatch):
    monkeypatch.setattr("shardwell._remote.connection._CLAIM_ATTEMPTS", 2)
    device = ftp(MLSD=lambda *_: Path("d/rival.shardwell-claim").touch())
    with pytest.raises(OSError, match="others keep writing"):
        device.create("x", b"")
    assert not os.path.exists("d/x")


def test_a_read_that_gives_more_than_was_asked_for_fails(sftp):
    with pytest.raises(OSError, match="gave 9 bytes for 4"):
        sftp(read=lambda *_: b"more than").get("label", 0, 4)


def test_a_file_of_no_known_size_is_not_an_empty_one(sftp, asyncssh):
    with pytest.raises(OSError, match="does not tell the size"):
        sftp(stat=lambda *_: asyncssh.SFTPAttrs()).size_bytes("label")


def test_a_folder_that_sftp_will_not_make_fails_the_write(sftp, asyncssh):
    def mkdir(*_):
        raise asyncssh.SFTPPermissionDenied("No folders")

    with pytest.raises(OSError, match="No folders"):
        sftp(mkdir=mkdir).put("inner/x", b"")
    assert os.listdir("d") == ["label"]


def folders_open_as(asyncssh, open_folder):
    """Returns a server's `open` that calls `open_folder()` for a folder."""

    def open_(self, path, flags, attributes):
        if os.path.isdir(self.map_path(path)):
            return open_folder()
        return asyncssh.SFTPServer.open(self, path, flags, attributes)

    return open_


def test_a_folder_that_may_not_be_read_need_not_be_synced(sftp, asyncssh):
    def refuse():
        raise asyncssh.SFTPPermissionDenied("Not yours")

    sftp(open=folders_open_as(asyncssh, refuse)).put("x", b"data")
    assert Path("d/x").read_bytes() == b"data"


def test_a_write_fails_if_a_folder_can_no_longer_be_synced(sftp, asyncssh):
    def open_folder():
        if os.path.exists("d/second"):
            raise asyncssh.SFTPFailure("Bad disk")
        return open("d/label", "rb")

    device = sftp(open=folders_open_as(asyncssh, open_folder))
    device.put("first", b"")
    with pytest.raises(OSError, match="Bad disk"):
        device.put("second", b"")


def test_a_connection_that_ends_at_the_login_is_no_wrong_password(sftp, asyncssh, monkeypatch):
    def begin_auth(server, username):
        connections[0].close()
        return len(connections) > 1

    connections = []
    monkeypatch.setattr(asyncssh.SSHServer, "connection_made", lambda _, it: connections.append(it))
    monkeypatch.setattr(asyncssh.SSHServer, "begin_auth", begin_auth)
    assert sftp().list("") == ["label"]
    assert len(connections) > 1


def test_a_spoiled_line_of_known_hosts_is_passed_over(sftp):
    device = sftp()
    known = Path("home/.ssh/known_hosts")
    known.write_text("|1|a|b ssh-ed25519 AAAA\n" + known.read_text())
    assert device.list("") == ["label"]


def test_a_protocol_that_gives_more_than_the_range_has_failed():
    protocol = register_protocol(cat_file=lambda *_, **__: b"the whole object")
    with pytest.raises(OSError, match="more than the range"):
        sw.url_device(f"{protocol.url}/d").get("label", 1, 2)


def test_a_protocol_that_cannot_read_what_it_wrote_is_refused():
    def cat_file(self, path, **_):
        raise FileNotFoundError(path)

    with pytest.raises(sw.IoError, match="does not replace a file"):
        sw.Store.create("store", [f"{register_protocol(cat_file=cat_file).url}/new?timeout=1"])


def test_a_create_that_an_object_store_refuses_has_not_lost_a_race(monkeypatch, bucket):
    def pipe_file(self, path, value, **options):
        if path.endswith("/x"):
            raise PermissionError("Not yours")
        usual(self, path, value, **options)

    usual = MemoryFileSystem.pipe_file
    monkeypatch.setattr(MemoryFileSystem, "pipe_file", pipe_file)
    with pytest.raises(OSError, match="Not yours"):
        sw.url_device(f"memory://{bucket}").create("x", b"")


def test_nothing_is_created_in_an_object_store_that_overwrites_regardless(monkeypatch, bucket):
    def pipe_file(self, path, value, mode=None):
        usual(self, path, value)

    usual = MemoryFileSystem.pipe_file
    monkeypatch.setattr(MemoryFileSystem, "pipe_file", pipe_file)
    device = sw.url_device(f"memory://{bucket}")
    with pytest.raises(OSError, match="overwrote an object"):
        device.create("x", b"")
    assert "x" not in device.list("")


class Script:
    """A channel that gives fixed bytes, and that is closed for writing after `sends` packets."""

    def __init__(self, data, sends=9):
        self.recv, self.sends = io.BytesIO(data).read, sends

    def sendall(self, data):
        self.sends -= 1
        if self.sends < 0:
            raise EOFError


def packet(kind, fields):
    return string(bytes([kind]) + fields)


GREETING = packet(Packet.VERSION, uint32(3))


@pytest.mark.parametrize(
    ("channel", "words"),
    [
        (Script(b"Welcome to this machine\n"), "is not SFTP"),
        (Script(packet(Packet.VERSION, uint32(6))), "speaks version 6"),
        (Script(GREETING + packet(Packet.STATUS, uint32(1))), "is not SFTP"),
        (Script(GREETING + packet(Packet.STATUS, uint32(2) + uint32(0))), "is not SFTP"),
        (Script(GREETING + packet(Packet.HANDLE, uint32(1) + string("h"))), "is not SFTP"),
        (Script(GREETING, sends=1), "closed the connection"),
    ],
    ids=["a banner", "a version", "cut short", "another request", "another kind", "closed"],
)
def test_an_answer_that_is_not_sftp_confirms_nothing(channel, words):
    with pytest.raises(OSError, match=words):
        sftp_protocol.Session(channel).request(Packet.REMOVE, string("file"))
