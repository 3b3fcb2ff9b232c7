"""Sending and receiving images on loopback. tests/multicast has the protocol under heavy loss."""

import errno
import fcntl
import json
import os
import resource
import shlex
import signal
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import COMMAND, chown_to_ordinary_user, run, started, wait_until
from support.disks import FAT_BYTES, backup_disk, fat12
from support.files import MIB, noise, write_at, write_tree
from support.in_process import invoke_json
from support.multicast import PORT, Client, flags, joined, lossy_links, own_channel
from support.stores import DEVICES, offline

FILES = {3: noise(200_000, 1), 700: bytes(20_000), 901: noise(3000, 2), 1001: noise(200_000, 1)}
IP_TTL, IP_RECVTTL, SO_TIMESTAMP = 2, 12, 29


@pytest.fixture(autouse=True)
def _own_cache(scratch, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(scratch / "caches"))


@pytest.fixture
def channel(encrypted):
    """The arguments that a sender and its receivers share."""
    return own_channel() | ({"key": sw.UserKey.generate("map")} if encrypted else {})


def options_of(channel):
    if "key" not in channel:
        return flags(channel)
    if not os.path.exists("fleet.key"):
        channel["key"].save("fleet.key")
    return flags(channel | {"key": "fleet.key"})


def test_exactly_the_allocated_ranges_are_written_to_every_target(store, channel):
    dirty, clean = fat12(FILES)
    image = backup_disk(store, dirty)
    Path("old").write_bytes(b"\xaa" * 2 * FAT_BYTES)
    with offline("disk1", "disk4"), sw.Store.open("store") as degraded:
        sender = degraded.multicast(image, stop_after=1, **channel)
    with offline(*DEVICES):
        report = sw.receive_image(sender.offer.digest, ["new", "old"], overwrite=True, **channel)
    assert sender.wait().finished_receivers == 1
    assert Path("new").read_bytes() == clean
    assert Path("old").read_bytes() == fat12(FILES, free=b"\xaa")[0] + b"\xaa" * FAT_BYTES
    assert report.targets[1].written_bytes == report.allocated_bytes == MIB - image.free_bytes
    assert os.stat("new").st_mode & 0o777 == 0o600
    assert os.listdir("caches/shardwell") == []


def test_a_plain_file_replaces_the_whole_of_a_longer_one(store, channel):
    store.backup(write_tree("work", {"file": b"new"}) / "file")
    Path("target").write_bytes(b"new, and more")
    with store.multicast("latest", **channel) as sender:
        with pytest.raises(sw.Error, match="after the file's end"):
            sw.receive_image(sender.offer.digest, "target", **channel)
        sw.receive_image(sender.offer.digest, "target", overwrite=True, **channel)
    assert Path("target").read_bytes() == b"new"


def test_blocks_that_come_again_travel_once_and_an_update_fetches_what_differs(store, channel):
    disk = noise(3 * MIB) + bytes(MIB) + noise(3 * MIB)
    with store.multicast(backup_disk(store, disk), bytes_per_second=50e6, **channel) as sender:
        assert sender.offer.compressed_bytes < 3.01 * MIB
        assert sw.receive_image(sender.offer.digest, "a", **channel).pieces == 3
        assert sw.receive_image(sender.offer.digest, "a", **channel).pieces == 0
        write_at("a", 3 * MIB + 5, b"not zero")
        write_at("a", 5 * MIB + 5, b"changed")
        assert sw.receive_image(sender.offer.digest, "a", update=True, **channel).pieces == 1
    assert Path("a").read_bytes() == disk


@pytest.mark.parametrize("content", [b"", bytes(70_000), noise(70_001)], ids=len)
def test_any_file_of_a_snapshot_can_be_sent(store, channel, content):
    store.backup(write_tree("folder", {"file": content}))
    with pytest.raises(sw.InvalidArgument, match="is not a file"):
        store.multicast("latest", **channel)
    with store.multicast("latest", path="file", compression=0, **channel) as sender:
        sw.receive_image(sender.offer.digest.upper(), "copy", **channel)
    assert Path("copy").read_bytes() == content


def test_a_target_that_is_small_in_use_or_holds_other_data_is_refused(store, channel):
    disk = noise(8192) + bytes(8192)
    refused = {
        "small": (b"x", "too small"),
        "other": (noise(16384, 5), "holds other data"),
        "similar": (disk[:4096] + b"x" * 4096 + bytes(8192), "holds other data"),
        "in the zeros": (disk[:-1] + b"x", "holds other data"),
        "past the end": (bytes(16384) + b"x", "holds other data"),
    }
    with store.multicast(backup_disk(store, disk), **channel) as sender:
        for name, (content, reason) in refused.items():
            Path(name).write_bytes(content)
            with pytest.raises(sw.Error, match=f"{reason}.*Nothing was written"):
                sw.receive_image(sender.offer.digest, ["new", name], **channel)
            assert Path(name).read_bytes() == content
    with open("other", "rb+") as held:  # This is found out before any sender is asked.
        fcntl.flock(held, fcntl.LOCK_EX)
        with pytest.raises(sw.Error, match="locked"):
            sw.receive_image(sender.offer.digest, "other", overwrite=True, **channel)
    assert not os.path.exists("new")


def test_a_write_that_fails_within_the_first_piece_is_resumed(store, channel):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    Path("target").write_bytes(bytes(200_000))
    with store.multicast(backup_disk(store, noise(200_000)), **channel) as sender:
        command = ["receive", sender.offer.digest, "target", *options_of(channel)]
        assert "0 of 1 targets" in run(*command, status=1, preexec_fn=limit_files).stderr
        assert invoke_json(shlex.join(command))["targets"][0]["resumed"]
    assert Path("target").read_bytes() == noise(200_000)


def test_a_killed_receiver_resumes_from_a_sender_that_was_started_again(store, channel):
    disk, target = noise(MIB + 5000), Path("target")
    backup_disk(store, disk)
    # The receiver cannot finish, however late the kill comes.
    with (
        lossy_links(channel, 1, 0, lost_piece=3) as ([end], _),
        store.multicast("latest", bytes_per_second=4e6, **channel) as sender,
    ):
        command = ["receive", sender.offer.digest, "target"]
        with started(*command, *options_of(channel | end)) as receiver:
            wait_until(lambda: target.exists() and target.read_bytes()[:MIB] == disk[:MIB])
        assert receiver.returncode == -signal.SIGKILL
    with store.multicast("latest", **channel):
        report = invoke_json(shlex.join([*command, *options_of(channel)]))
    assert (sender.offer.pieces, report["pieces"], report["targets"][0]["resumed"]) == (2, 1, True)
    assert target.read_bytes() == disk


def test_a_receiver_says_that_no_sender_of_its_image_answers(store, channel):
    with store.multicast(backup_disk(store, b"one"), **channel) as gone:
        digest = gone.offer.digest
    with store.multicast(backup_disk(store, b"two"), **channel) as other:
        with pytest.raises(sw.IoError, match="no sender of this image answers") as caught:
            sw.receive_image(digest, "target", timeout_seconds=0.1, **channel)
        wait_until(lambda: other.report().dropped_packets)
    assert (caught.value.errno, other.report().sent_packets) == (errno.ETIMEDOUT, 0)
    assert not os.path.exists("target")


def test_the_packets_are_as_the_format_says(store, channel):
    twice = noise(8192, 1)
    disk = twice + b"text " * 4096 + bytes(4096) + twice + noise(5001, 2)
    key = bytes.fromhex(channel["key"].text()[-72:-8]) if "key" in channel else None
    backup_disk(store, disk)
    with store.multicast("latest", **channel) as sender, joined(channel, PORT) as member:
        assert Client(member, sender.offer.digest, key).image() == disk
    with store.multicast("latest", **channel) as sender, joined(channel, PORT) as member:
        client = Client(member, sender.offer.digest, key)
        data, parity = client.blocks(2)[1], client.blocks(2, 3)[1]
    code = sw.Code(f"rs:{len(data)}+16,w=16")
    assert parity == dict(enumerate(code.encode_blocks(list(data.values()))[:3], len(data)))


@pytest.mark.own_encryption
def test_an_image_from_an_encrypted_store_travels_only_encrypted():
    channel, key, disk = own_channel(), sw.UserKey.generate("map"), noise(30_000)
    with sw.Store.create("store", encrypt=True, password="secret", key_cost=1) as store:
        backup_disk(store, disk)
        with pytest.raises(sw.InvalidArgument, match="must travel encrypted"):
            store.multicast("latest", **channel)
        with pytest.raises(sw.InvalidArgument, match="must be a map key"):
            store.multicast("latest", key=sw.UserKey.generate("identity"), **channel)
        sender = store.multicast("latest", key=key, **channel)
    digest = sender.offer.digest
    with lossy_links(channel, 1, 0.1) as ([end], heard), sender:
        with pytest.raises(sw.InvalidArgument, match="needs the sender's key"):
            sw.receive_image(digest, "target", **end)
        with pytest.raises(sw.InvalidArgument, match="does not use this key"):
            sw.receive_image(digest, "target", key=sw.UserKey.generate("map"), **end)
        sw.receive_image(digest, "target", key=key, **end)
    assert Path("target").read_bytes() == disk
    wire = b"".join(heard)
    assert len(wire) > len(disk)
    assert not any(disk[at : at + 16] in wire for at in range(0, len(disk), 100))


@pytest.mark.parametrize(("options", "ttl"), [({}, 1), ({"ttl": 3}, 3)])
def test_packets_stay_on_the_local_network_unless_told(store, channel, options, ttl):
    channel |= options | {"interface": "127.0.0.1"}
    with joined(channel, PORT) as down, joined(channel, PORT + 1) as up:
        for member in (down, up):
            member.setsockopt(socket.IPPROTO_IP, IP_RECVTTL, 1)
        with store.multicast(backup_disk(store, b"disk"), **channel) as sender:
            sw.receive_image(sender.offer.digest, "target", **channel)
        for member in (down, up):
            ((_, kind, value),) = member.recvmsg(2000, 100)[1]
            assert (kind, value[0]) == (IP_TTL, ttl)


def test_farewells_are_spread_out_even_while_packets_arrive(store, channel):
    microseconds = []
    with joined(channel, PORT + 1) as up, ThreadPoolExecutor(1) as pool:
        up.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
        with store.multicast(backup_disk(store, b"disk"), **channel) as sender:
            receiving = pool.submit(sw.receive_image, sender.offer.digest, "target", **channel)
            while len(microseconds) < 8:
                request, [(_, _, stamp)], *_ = up.recvmsg(2000, 100)
                if request[38]:
                    up.sendto(b"for another receiver", (channel["group"], PORT))
                    whole, part = struct.unpack("ll", stamp)
                    microseconds.append(whole * 10**6 + part)
            receiving.result()
    assert microseconds[-1] - microseconds[0] > 12_000  # A slow machine only makes this longer.


@pytest.mark.full
def test_an_ordinary_user_with_no_home_can_receive(store, channel, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.setenv("HOME", "/dev/null")
    with store.multicast(backup_disk(store, noise(100_000)), **channel) as sender:
        chown_to_ordinary_user()
        run("receive", sender.offer.digest, "target", *flags(channel), ordinary=True)
    assert Path("target").read_bytes() == noise(100_000)


def test_bad_arguments_are_named(store, channel):
    backup_disk(store, b"disk")
    with store.multicast("latest", **channel) as sender:
        digest = sender.offer.digest
    for change, message in [
        ({"interface": ""}, "not a network interface.*These are: lo"),
        ({"interface": "0.0.0.0"}, "not a network interface"),
        ({"group": "127.0.0.1"}, "not an IPv4 multicast group"),
        ({"port": 65535}, "from 1 to 65534"),
        ({"ttl": 0}, "from 1 to 255"),
        ({"key": "fleet.key"}, "a key is a UserKey"),
    ]:
        with pytest.raises(sw.InvalidArgument, match=message):
            store.multicast("latest", **channel | change)
        with pytest.raises(sw.InvalidArgument, match=message):
            sw.receive_image(digest, "target", **channel | change)
    for change, message in [
        ({"bytes_per_second": 0}, "the rate must be"),
        ({"packet_bytes": 100}, "from 512 to 8972"),
        ({"compression": 20}, "from 0 to 19"),
        ({"wait_for": 70_000}, "at most 65536"),
    ]:
        with pytest.raises(sw.InvalidArgument, match=message):
            store.multicast("latest", **channel | change)
    with pytest.raises(sw.IoError, match="cannot keep the compressed image in absent"):
        store.multicast("latest", spool_folder="absent", **channel)
    mistyped = ("1" if digest[0] == "0" else "0") + digest[1:]
    for text, message in [(digest[:8], "64 hexadecimal digits"), (mistyped, "mistyped")]:
        with pytest.raises(sw.InvalidArgument, match=message):
            sw.receive_image(text, "target", **channel)
    with pytest.raises(sw.InvalidArgument, match="more than zero"):
        sw.receive_image(digest, "target", timeout_seconds=0, **channel)


def test_the_commands_work_together_and_need_an_interface(store, channel):
    backup_disk(store, noise(100_000))
    options = options_of(channel)
    receive = shlex.join([*COMMAND, "receive", *options]) + " $digest target"
    done = run("multicast", "store", "latest", *options, "--json", "--run", receive)
    assert Path("target").read_bytes() == noise(100_000)
    assert json.loads(done.stdout)["size_bytes"] == 100_000
    assert "target: 100.0 kB written." in done.stderr and "1 of 1 receiver finished" in done.stderr
    for line in ("multicast store latest", "receive 00 target"):
        with pytest.raises(Exception, match="Missing parameter: interface"):
            invoke_json(line)


@pytest.mark.full
def test_the_sender_stops_cleanly_on_a_signal_or_after_its_receivers(store, channel):
    backup_disk(store, noise(100_000))
    for options in ([], ["--stop-after=1"]):
        with started(
            "multicast", "store", "latest", *flags(channel), *options, text=True
        ) as sender:
            digest = sender.stdout.readline().split()[1]
            sw.receive_image(digest, "target", **channel)
            if not options:
                sender.terminate()
            assert "Sent " in sender.communicate(timeout=60)[1]
            assert sender.returncode == 0


@pytest.mark.full
def test_eight_receivers_that_lose_one_packet_in_20_cost_a_fifth_more_at_most(store, channel):
    disk = noise(3 * MIB).hex().encode() + noise(MIB, 1)
    stored_bytes = store.deploy(backup_disk(store, disk), "local").fetched_bytes
    with (
        lossy_links(channel, 8, 0.05) as (ends, heard),
        store.multicast("latest", bytes_per_second=2e6, wait_for=8, **channel) as sender,
        ThreadPoolExecutor(8) as pool,
    ):
        digest = sender.offer.digest
        reports = list(pool.map(lambda end: sw.receive_image(digest, end["group"], **end), ends))
    assert all(Path(end["group"]).read_bytes() == disk for end in ends)
    assert all(report.dropped_packets and not report.rejected_pieces for report in reports)
    print(f"sent {sender.report().sent_bytes} bytes for {stored_bytes} in the store")
    assert sum(map(len, heard)) <= sender.report().sent_bytes <= 1.2 * stored_bytes
