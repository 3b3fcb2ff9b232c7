"""Multicast between two network namespaces that two cables join. This needs root."""

import contextlib
import json
import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.commands import COMMAND, TIMEOUT_SECONDS
from support.disks import backup_disk
from support.files import MIB, noise

pytestmark = pytest.mark.full


@contextlib.contextmanager
def machine():
    """Yields the id of a process in a new network namespace, in which IPv6 is off."""
    script = "echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6; echo; exec cat"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--net", "sh", "-c", script], **pipes) as holder:
        assert holder.stdout.readline() == b"\n"
        yield holder.pid


def on(pid, *command):
    return ["nsenter", f"--net=/proc/{pid}/ns/net", *command]


def output_of(command):
    return subprocess.check_output(command, text=True, timeout=TIMEOUT_SECONDS)


@pytest.fixture
def machines(scratch, monkeypatch):
    """Two machines that the cables `lab` and `office` join. All their routes lead to `office`."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(scratch / "caches"))
    with machine() as server, machine() as client:
        for network, cable in enumerate(["lab", "office"]):
            line = f"ip link add name {cable} type veth peer name {cable} netns {client}"
            output_of(on(server, *line.split()))
            for host, pid in enumerate([server, client], 1):
                output_of(
                    on(pid, "ip", "address", "add", f"10.0.{network}.{host}/24", "dev", cable)
                )
                output_of(on(pid, "ip", "link", "set", cable, "up"))
        for pid in (server, client):
            output_of(on(pid, "ip", "route", "add", "default", "dev", "office"))
        yield server, client


def sent_packets(pid, cable):
    (link,) = json.loads(output_of(on(pid, "ip", "-json", "-stats", "link", "show", cable)))
    return link["stats64"]["tx"]["packets"]


def multicast(machines, client_options, *server_options):
    server, client = machines
    receive = shlex.join(on(client, *COMMAND, "receive", *client_options)) + " $digest target"
    send = [*COMMAND, "multicast", "store", "latest", "--interface=lab", "--run", receive]
    return subprocess.run(
        on(server, *send, *server_options), capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )


def test_nothing_leaves_by_an_interface_that_was_not_named(store, machines):
    backup_disk(store, noise(MIB))
    done = multicast(machines, ["--interface=lab"])
    assert done.returncode == 0, done.stderr
    assert Path("target").read_bytes() == noise(MIB)
    assert sent_packets(machines[0], "lab") > MIB // 1500
    assert [sent_packets(pid, "office") for pid in machines] == [0, 0]


def test_a_request_by_another_interface_is_not_heard(store, machines):
    backup_disk(store, b"disk")
    # Some other program on the server is in the same group on the other interface.
    output_of(
        on(machines[0], "ip", "address", "add", "239.255.83.87/32", "dev", "office", "autojoin")
    )
    done = multicast(machines, ["--interface=office", "--timeout=0.5s"])
    assert done.returncode == 1
    assert "no sender of this image answers" in done.stderr and "Sent 0 B" in done.stderr


@pytest.mark.parametrize("side", [0, 1], ids=["sender", "receiver"])
def test_a_transfer_outlasts_an_interface_that_goes_down_for_a_while(store, machines, side):
    def unroutable():
        """Counts the packets that the machine's kernel has refused to send."""
        titles, values, *_ = Path(f"/proc/{machines[side]}/net/snmp").read_text().splitlines()
        return int(values.split()[titles.split().index("OutNoRoutes")])

    def wait_until(condition):
        while not condition() and not transfer.done():
            time.sleep(0.005)

    backup_disk(store, noise(MIB))
    with ThreadPoolExecutor() as pool:
        transfer = pool.submit(multicast, machines, ["--interface=lab"], "--rate=1MB/s")
        wait_until(lambda: sent_packets(machines[0], "lab") > 50)
        before = unroutable()
        output_of(on(machines[side], "ip", "link", "set", "lab", "down"))
        wait_until(lambda: unroutable() > before)
        output_of(on(machines[side], "ip", "link", "set", "lab", "up"))
    assert unroutable() > before
    assert transfer.result().returncode == 0, transfer.result().stderr
    assert Path("target").read_bytes() == noise(MIB)
