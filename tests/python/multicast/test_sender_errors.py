"""Tests that a sender whose network fails says so, and does not wait for ever."""

import errno

import pytest

import shardwell as sw
from support.disks import backup_disk
from support.failing_calls import while_failing
from support.files import noise
from support.in_process import invoke_json
from support.multicast import flags, own_channel

pytestmark = pytest.mark.plain_only


def test_the_error_reaches_whoever_waits(store):
    image = backup_disk(store, noise(4096))

    def serve():
        with store.multicast(image, **own_channel()) as sender:
            sender.wait()

    with pytest.raises(sw.IoError, match="cannot listen to .*: Network is down"):
        while_failing("recvfrom", errno.ENETDOWN, serve)


def test_the_command_fails(store, monkeypatch):
    def fail(sender):
        raise sw.IoError("the network is down")

    backup_disk(store, noise(4096))
    monkeypatch.setattr(sw.ImageSender, "wait", fail)
    offer = invoke_json(f"multicast store latest {' '.join(flags(own_channel()))}", status=1)
    assert len(offer["digest"]) == 64


def test_a_sender_comes_only_from_a_store():
    with pytest.raises(sw.InvalidArgument, match="get an ImageSender from Store.multicast"):
        sw.ImageSender("disk.img")
