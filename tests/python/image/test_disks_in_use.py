"""A disk that another program holds is not deployed to, and its backup says so."""

import contextlib
import fcntl
import itertools
import os
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import wait_until
from support.disks import backup_disk, fat12, loop_device, mbr, run_tool
from support.files import MIB, noise

DISK = bytes(fat12({3: noise(5000)})[0])


@pytest.fixture
def store(store):
    backup_disk(store, noise(MIB), "base")
    Path("vm.img").write_bytes(DISK)
    return store


def assert_in_use(store, path, cause, *, is_written=True):
    before = Path(path).read_bytes()
    with pytest.raises(sw.Error, match=f"cannot deploy to {path}: it is {cause}"):
        store.deploy("base", path, update=True)
    assert Path(path).read_bytes() == before
    report = store.backup_image(path)
    assert [cause in problem.message for problem in report.problems] == [True] * is_written
    assert not is_written or store.cat(report) == before


def ofd_lock(file, kind, start, length=1):
    fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", kind, 0, start, length, 0))


@pytest.mark.parametrize(
    ("lock", "is_written"),
    [
        (lambda file: ofd_lock(file, fcntl.F_RDLCK, 100, 2), True),  # As qemu does, to write.
        (lambda file: ofd_lock(file, fcntl.F_RDLCK, 100), False),  # And only to read.
        (lambda file: ofd_lock(file, fcntl.F_WRLCK, 1 << 40), True),
        (lambda file: fcntl.flock(file, fcntl.LOCK_EX), True),
        (lambda file: fcntl.flock(file, fcntl.LOCK_SH), False),
    ],
)
def test_a_lock_is_seen(store, lock, is_written):
    with open("vm.img", "r+b") as file:
        lock(file)
        assert_in_use(store, "vm.img", "locked", is_written=is_written)
    store.deploy("base", "vm.img", update=True)


def test_a_posix_lock_is_seen(store):
    hold = "import os; os.lockf(os.open('vm.img', os.O_RDWR), os.F_LOCK, 0); input('locked\\n')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-Suc", hold], **pipes) as holder:
        holder.stdout.readline()
        assert_in_use(store, "vm.img", "locked")
        holder.communicate(b"\n")


def test_nothing_can_lock_a_target_while_it_is_written(store):
    class Watched(sw.DirectoryDevice):
        def get(self, name, offset, size):
            if os.path.exists("target"):
                with open("target", "rb") as file, contextlib.suppress(BlockingIOError):
                    tries.append("refused")
                    ofd_lock(file, fcntl.F_RDLCK, 100, 2)
                    tries.append("granted")
            return super().get(name, offset, size)

    tries = []
    with sw.Store.open("store", threads=1, open_device=Watched) as watched:
        watched.deploy("base", "target")
    assert set(tries) == {"refused"}


@contextlib.contextmanager
def held_by_qemu(path, *options):
    socket = os.path.abspath("nbd.sock")
    command = ["qemu-nbd", "-f", "raw", "--persistent", "--socket", socket, *options, path]
    with subprocess.Popen(command) as server:
        try:
            wait_until(lambda: os.path.exists(socket))
            run_tool("nbdinfo", "--size", f"nbd+unix:///?socket={socket}")
            yield
        finally:
            server.terminate()


@pytest.mark.full
@pytest.mark.parametrize("options", [[], ["--read-only"]])
def test_an_image_that_qemu_holds_is_in_use(store, options):
    with held_by_qemu("vm.img", *options):
        assert_in_use(store, "vm.img", "locked", is_written=not options)


@pytest.mark.full
@pytest.mark.parametrize("holds_the_file", [False, True])
def test_a_device_is_in_use_if_qemu_holds_it_or_the_file_behind_it(store, holds_the_file):
    with loop_device("vm.img") as device, held_by_qemu("vm.img" if holds_the_file else device):
        assert_in_use(store, device, "locked")


@pytest.mark.full
def test_a_disk_and_its_partition_are_in_use_if_qemu_holds_either(store):
    Path("vm.img").write_bytes(mbr((1, 2048, 2048)).ljust(MIB, b"\0") + DISK)
    with loop_device("vm.img", "--partscan") as device:
        run_tool("partx", "--update", device)
        for held, other in itertools.permutations([device, device + "p1"]):
            with held_by_qemu(held):
                assert_in_use(store, other, "locked")


@pytest.mark.full
@pytest.mark.parametrize("options", [[], ["--read-only"]])
def test_an_image_behind_a_loop_device_is_in_use(store, options):
    with loop_device("vm.img", *options) as device:
        assert_in_use(store, "vm.img", f"attached to {device}", is_written=not options)
