"""`shardwell serve`: against a model through a client written here, and against qemu and libnbd."""

import contextlib
import os
import random
import shlex
import signal
import socket
import struct
import subprocess
import threading
import urllib.parse
from pathlib import Path

import pytest

import shardwell as sw
from shardwell._mount.nbd_protocol import Export, NbdSession
from shardwell._mount.overlay import Overlay
from support.commands import IS_ROOT, ORDINARY_ID, TIMEOUT_SECONDS, run, run_json, started
from support.files import MB, MIB, flip_bit, noise, write_sparse
from support.stores import DEVICES, offline, shards

READ, WRITE, DISCONNECT, FLUSH, TRIM, WRITE_ZEROES, BLOCK_STATUS = 0, 1, 2, 3, 4, 6, 7
EPERM, EIO, EINVAL, ENOSPC = 1, 5, 22, 28
GO = struct.pack(">IH", 0, 0)
ALLOCATION = struct.pack(">III", 0, 1, 15) + b"base:allocation"


def option(number, data=b""):
    return b"IHAVEOPT" + struct.pack(">II", number, len(data)) + data


def request(command, offset, length, data=b"", flags=0):
    return struct.pack(">IHHQQI", 0x25609513, flags, command, 77, offset, length) + data


class Client:
    def __init__(self, connection, *, structured=False):
        connection.settimeout(TIMEOUT_SECONDS)
        self.send, self.read = connection.sendall, connection.makefile("rb").read
        self.structured = structured
        assert self.read(18)[:16] == b"NBDMAGICIHAVEOPT"
        self.send(struct.pack(">I", 3))
        for number, data in [(8, b""), (10, ALLOCATION)] * structured + [(7, GO)]:
            self.send(option(number, data))
            kind = None
            while kind != 1:
                _, _, kind, length = struct.unpack(">QIII", self.read(20))
                self.read(length)

    def ask(self, command, offset, length, data=b"", flags=0):
        """Sends a request, and returns the reply's error number and data."""
        self.send(request(command, offset, length, data, flags))
        if not self.structured:
            magic, error, cookie = struct.unpack(">IIQ", self.read(16))
            assert (magic, cookie) == (0x67446698, 77)
            return error, self.read(length if command == READ and not error else 0)
        magic, last, kind, cookie, size = struct.unpack(">IHHQI", self.read(20))
        assert (magic, last, cookie) == (0x668E33EF, 1, 77)
        body = self.read(size)
        if kind == 0x8001:
            return int.from_bytes(body[:4], "big"), b""
        return 0, body[8 if kind == 1 else 4 :]


@contextlib.contextmanager
def connected(disk, report=pytest.fail):
    """Yields a socket to an NBD server for `disk`. An exception in the server fails the test."""
    ours, theirs = socket.socketpair()
    escaped = []

    def converse():
        try:
            NbdSession(theirs, Export(disk, b"name", report)).run()
        except BaseException as error:
            escaped.append(error)
        theirs.close()

    thread = threading.Thread(target=converse)
    thread.start()
    with ours:
        try:
            yield ours
        finally:
            ours.shutdown(socket.SHUT_RDWR)
            thread.join()
            assert not escaped


def make_image(store, pieces, size_bytes):
    write_sparse("disk.img", size_bytes, pieces)
    store.backup("disk.img")
    return store.open_file("disk.img")


@pytest.fixture
def small(store):
    return make_image(store, {0: noise(16384), 65536: noise(20_001, 1)}, 85_537)


@pytest.mark.parametrize("structured", [False, True])
@pytest.mark.parametrize("writable", [False, True])
def test_requests_good_and_bad_agree_with_a_model(small, structured, writable):
    model, choose = bytearray(Path("disk.img").read_bytes()), random.Random(5)
    with connected(Overlay(small) if writable else small) as connection:
        client = Client(connection, structured=structured)
        for _ in range(600):
            command = choose.choice([READ, READ, WRITE, TRIM, WRITE_ZEROES, BLOCK_STATUS, 5, 999])
            offset = choose.choice(
                [choose.randrange(90_000), choose.randrange(20) * 4096] * 9 + [2**64 - 1]
            )
            length = choose.choice([choose.randrange(9000), 4096] * 9 + [0, 1 << 20])
            length = 2**32 - 1 if command != WRITE and choose.random() < 0.05 else length
            flags = choose.choice([0] * 15 + [0x8000])
            data = choose.randbytes(length if command == WRITE else 0)
            error, reply = client.ask(command, offset, length, data, flags)
            span = slice(offset, offset + length)
            if command in (WRITE, TRIM, WRITE_ZEROES) and not writable:
                assert error == EPERM
            elif flags or command in (5, 999):
                assert error == EINVAL
            elif offset + length > len(model):
                assert error == (ENOSPC if command in (WRITE, WRITE_ZEROES) else EINVAL)
            elif command == READ:
                assert (error, reply) == (0, model[span])
            elif command == BLOCK_STATUS:
                assert error == (0 if structured and length else EINVAL)
                for size, state in struct.iter_unpack(">II", reply):
                    assert state == (0 if any(model[offset : offset + size]) else 3) or size < 3
                    offset += size
                assert error or offset == span.stop
            else:
                assert error == 0
                model[span] = data or bytes(length)
        assert client.ask(FLUSH, 0, 0) == (0, b"")
        assert client.ask(READ, 0, len(model)) == (0, model)
    assert small.read() == Path("disk.img").read_bytes()


def test_a_mangled_conversation_ends_quietly_and_changes_nothing(small):
    options = option(3) + option(8) + option(9, ALLOCATION) + option(10, ALLOCATION) + option(6, GO)
    requests = request(READ, 9, 99) + request(WRITE, 0, 4, b"data") + request(BLOCK_STATUS, 0, 9)
    choose, whole = random.Random(6), 0
    for number in range(runs := int(os.environ.get("SHARDWELL_PROPERTY_RUNS", "500"))):
        begin = choose.choice([option(7, GO), option(1, b"name")])
        sent = bytearray(struct.pack(">I", 3) + options + begin + requests)
        for _ in range(choose.randrange(4) if number else 0):
            at = choose.randrange(len(sent))
            sent[at : at + choose.choice([0, 1, 1, 4])] = choose.choice(
                [b"", b"\xff" * 4, choose.randbytes(1)]
            )
        with connected(small) as connection:
            connection.sendall(sent)
            connection.shutdown(socket.SHUT_WR)
            with contextlib.suppress(ConnectionResetError):
                whole += noise(16384)[9:108] in connection.makefile("rb").read()
    assert 0.2 < whole / runs < 0.8


def test_requests_are_bounded(store):
    image = make_image(store, {}, 1 << 40)
    with connected(Overlay(image)) as connection:
        client = Client(connection)
        assert client.ask(READ, 0, 32 * MIB + 1) == (EINVAL, b"")
        assert client.ask(WRITE_ZEROES, 1 << 39, 2**32 - 1) == (0, b"")
        client.send(request(WRITE, 0, 32 * MIB + 1))
        assert client.read(1) == b""
    with connected(image) as connection:
        connection.sendall(struct.pack(">I", 3) + b"IHAVEOPT" + struct.pack(">II", 7, 1 << 31))
        connection.settimeout(10)
        assert len(connection.makefile("rb").read()) == 18


def test_lost_data_is_an_error_that_is_reported(store):
    image = make_image(store, {0: noise(2 * MB)}, 4 * MB)
    for shard in shards():
        if shard.stat().st_size > MB // 4:
            flip_bit(shard)
    reports = []
    with connected(image, reports.append) as connection:
        client = Client(connection)
        assert client.ask(READ, 0, 2 * MB) == (EIO, b"")
        assert client.ask(READ, 3 * MB, 5) == (0, bytes(5))
    assert "too few good shards" in reports[0]


def test_a_socket_is_private_and_the_next_server_replaces_a_killed_one(small):
    for how in (signal.SIGKILL, signal.SIGTERM):
        with started("serve", "store", "latest", "--socket", "s", "--overlay") as process:
            assert b"nbd+unix:///?socket=/" in process.stdout.readline()
            assert os.stat("s").st_mode & 0o777 == 0o600
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect("s")
                client = Client(connection)
                assert client.ask(READ, 0, 4) == (0, noise(16384)[:4])
                assert client.ask(WRITE, 0, 4, b"gone") == (0, b"")
                if how == signal.SIGTERM:
                    assert (
                        "in use"
                        in run("serve", "store", "latest", "--socket", "s", status=1).stderr
                    )
                process.send_signal(how)
                process.wait(TIMEOUT_SECONDS)
    assert (process.returncode, os.path.exists("s")) == (0, False)


def test_with_no_option_only_its_owner_can_reach_the_server(small, scratch):
    with started("serve", "store", "latest", env={**os.environ, "TMPDIR": str(scratch)}) as process:
        uri = process.stdout.readline().decode().split()[-4].rstrip(".")
        path = Path(urllib.parse.unquote(uri.removeprefix("nbd+unix:///?socket=")))
        assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(path))
            assert Client(connection).ask(READ, 0, 4) == (0, noise(16384)[:4])
        process.terminate()
        process.wait(TIMEOUT_SECONDS)
    assert not path.parent.exists()


def greeting(port, user):
    """What the server first says to a client that another user opens."""
    os.seteuid(user)
    try:
        connection = socket.socket()
    finally:
        os.seteuid(0)
    with connection:
        connection.settimeout(TIMEOUT_SECONDS)
        connection.connect(("127.0.0.1", port))
        return connection.recv(8)


@pytest.mark.full
@pytest.mark.parametrize(("listen", "to_others"), [("0", b""), ("127.0.0.1:0", b"NBDMAGIC")])
def test_a_port_is_open_to_other_users_only_if_a_host_is_named(small, listen, to_others):
    assert IS_ROOT, "this test acts as two users, which needs root"
    with started("serve", "store", "latest", "--listen", listen) as process:
        port = int(process.stdout.readline().split(b":")[-1].split(b".")[0])
        assert greeting(port, ORDINARY_ID) == to_others
        assert greeting(port, 0) == b"NBDMAGIC"


def test_a_client_whose_user_cannot_be_told_is_turned_away():
    from shardwell._mount.nbd_server import on_private_port

    with on_private_port(0) as endpoint, socket.socket() as never_connected:
        assert not endpoint.admits(never_connected)
        with socket.create_connection(endpoint.listener.getsockname()):
            connection, _ = endpoint.listener.accept()
            assert endpoint.admits(connection)
        with connection:
            assert not endpoint.admits(connection)


def open_files_in(folder):
    """Returns the files in `folder` that this process has open, including unlinked ones."""
    links = [link for link in Path("/proc/self/fd").iterdir() if link.exists()]
    return [link for link in links if os.readlink(link).startswith(os.path.abspath(folder))]


def test_an_overlay_reaches_the_disk_only_encrypted(small):
    os.mkdir("overlay")
    with contextlib.closing(Overlay(small, "overlay")) as overlay:
        overlay.write_at(100, b"top secret" * 2000)
        (file,) = open_files_in("overlay")
        first = file.read_bytes()
        overlay.write_at(100, b"top secret" * 2000)
        second = file.read_bytes()
        assert b"secret" not in first + second
        # Had a nonce been used again, for one place or for two, equal text would show.
        pieces = [data[at : at + 16] for data in (first, second) for at in range(0, 20_000, 16)]
        assert len(set(pieces)) == len(pieces)
        assert overlay.read_at(98, 12) == noise(16384)[98:100] + b"top secret"
        flip_bit(file, 200)
        with pytest.raises(sw.IoError, match="cannot decrypt"):
            overlay.read_at(100, 10)
    assert not open_files_in("overlay")


@pytest.mark.full
def test_a_full_overlay_refuses_a_write_and_keeps_the_earlier_ones(store, mount_tmpfs):
    mount_tmpfs("overlay", "64k")
    overlay, reports = Overlay(make_image(store, {}, MIB), "overlay"), []
    with contextlib.closing(overlay), connected(overlay, reports.append) as connection:
        client = Client(connection)
        assert client.ask(WRITE, 0, 4, b"kept") == (0, b"")
        assert client.ask(WRITE, 4, 100_000, noise(100_000)) == (ENOSPC, b"")
        assert client.ask(READ, 0, 8) == (0, b"kept" + bytes(4))


def test_a_long_listing_is_spooled_only_encrypted(monkeypatch, scratch):
    from shardwell import _scratch

    os.mkdir("temporary")
    monkeypatch.setattr("tempfile.tempdir", str(scratch / "temporary"))
    monkeypatch.setattr(_scratch, "_MEMORY_BYTES", 5000)
    names = [f"secret caf\xe9 \udcff {number}" for number in range(1000)]
    spool = _scratch.Spool()
    for name in names:
        spool.write(name)
    (file,) = open_files_in("temporary")
    assert file.stat().st_size > 15_000
    assert b"secret" not in file.read_bytes()
    assert "".join(spool) == "".join(names)


def test_the_command_line(small):
    served = run_json("serve", "store", "latest", "--listen", "0", "--run", 'echo "$uri" | tee uri')
    assert served["uri"].startswith("nbd://127.0.0.1:")
    assert (served["uri"], served["size_bytes"]) == (Path("uri").read_text().strip(), 85_537)
    assert "HOST:PORT" in run("serve", "store", "latest", "--listen", "70000", status=2).stderr
    run("serve", "store", "latest", "--socket", "disk.img", status=1)
    assert os.path.getsize("disk.img") == 85_537


def serve_to(command, *options):
    with offline(DEVICES[1], DEVICES[4]):
        return run("serve", "store", "latest", *options, "--run", command).stdout


@pytest.mark.full
@pytest.mark.parametrize("where", [("--listen", "0"), ("--socket", "a b")])
def test_qemu_img_and_nbdcopy_agree_with_two_devices_missing(store, where):
    make_image(store, {0: noise(9 * MIB), 200 * MIB: noise(MIB, 1)}, 300 * MIB)
    store.backup_image("disk.img")
    compare = 'qemu-img compare -f raw -F raw "$uri" disk.img'
    shown = serve_to(f'{compare} && nbdcopy "$uri" copy.img && nbdinfo --map "$uri"', *where)
    subprocess.run(["cmp", "disk.img", "copy.img"], check=True)
    data = [line.split()[:2] for line in shown.splitlines() if line.endswith(" data")]
    assert data == [["0", str(9 * MIB)], [str(200 * MIB), str(MIB)]]


@pytest.mark.full
def test_qemu_sees_its_writes_in_the_overlay(store):
    make_image(store, {0: noise(MIB)}, 4 * MIB)
    edit = "qemu-io -f raw -c 'write -P 7 1000 2M' -c 'write -z 4k 70k' -c flush"
    compare = 'qemu-img compare -f raw -F raw "$uri" edited.img'
    command = f'cp disk.img edited.img && {edit} edited.img && {edit} "$uri" && {compare}'
    serve_to(command, "--socket", "s", "--overlay-folder", ".")
    serve_to(f'! {edit} "$uri" && nbdinfo --is read-only "$uri"', "--socket", "s")


# Reads the second sector, writes it over the third, reads that to another address, and prints it.
BOOT_SECTOR = bytes.fromhex(
    "31c0 8ed8 8ec0"  # xor ax,ax; mov ds,ax; mov es,ax
    "b80102 b90200 b600 bb0080 cd13"  # read sector 2 of the boot drive to 0x8000
    "b80103 b103 cd13"  # write that to sector 3
    "b80102 bb0090 cd13"  # read sector 3 to 0x9000
    "be0090 b91000 bae900 fc f36e"  # send 16 bytes from there to port 0xe9
    "b021 e6f4 f4"  # out 0xf4,0x21, which ends qemu with status 0x43; hlt
).ljust(510, b"\0") + bytes.fromhex("55aa")


@pytest.mark.full
def test_qemu_boots_an_image_with_two_devices_missing(store):
    make_image(store, {0: BOOT_SECTOR + b"booted, and well"}, 4 * MIB)
    store.backup_image("disk.img")
    qemu = shlex.split(
        "timeout 100 qemu-system-x86_64 -accel tcg -m 16 -nodefaults -display none -no-reboot"
        " -debugcon file:console -device isa-debug-exit,iobase=0xf4"
    )
    command = f'{shlex.join(qemu)} -drive "file=$uri,format=raw"; test $? = {0x43}'
    serve_to(command, "--socket", "s", "--overlay")
    assert Path("console").read_text() == "booted, and well"
    assert store.cat("latest") == Path("disk.img").read_bytes()
