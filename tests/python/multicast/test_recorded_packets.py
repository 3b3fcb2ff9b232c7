"""Tests that the packets which a release has sent are still received."""

from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

import shardwell as sw
from support import released_stores as released
from support.multicast import PORT, joined, own_channel
from support.released_checks import unpack

pytestmark = pytest.mark.own_encryption


@pytest.mark.parametrize("folder", ["clear", "keyed"])
def test_an_image_comes_out_of_recorded_packets(folder):
    unpack("multicast-2")
    packets = [path.read_bytes() for path in sorted(Path(folder, "packets").iterdir())]
    # Each piece lacks its first block, so it must be decoded from parity.
    assert all(packet[:5] == b"SWMD\1" and packet[29:31] != bytes(2) for packet in packets)
    key = sw.UserKey.load("keyed/key") if folder == "keyed" else None
    digest, channel = Path(folder, "digest").read_text(), own_channel()
    with joined(channel, PORT + 1) as member, ThreadPoolExecutor(1) as thread:
        receiving = thread.submit(
            sw.receive_image, digest, "target", key=key, cache_folder="cache", **channel
        )
        while not wait([receiving], timeout=0.01).done:
            for packet in packets:
                member.sendto(packet, (channel["group"], PORT))
    assert receiving.result().dropped_packets == 0
    assert Path("target").read_bytes() == released.DISK
