"""A volume against a real folder, which is given the same random operations."""

import errno
import itertools
import os
import random
import shutil
import stat
from pathlib import Path

import pytest

import shardwell as sw
from support.stores import DEVICES, offline

pytestmark = pytest.mark.usefixtures("usual_umask")

PATHS = ["a", "b", "d", "d/a", "d/e", "d/e/f"]


def folder_state():
    def facts(path):
        mode = stat.S_IMODE(path.lstat().st_mode)
        return mode, None if path.is_dir() else path.read_bytes()

    return {str(path.relative_to("model")): facts(path) for path in Path("model").rglob("*")}


def volume_state(volume, at=None):
    return {
        entry.path: (entry.mode, None if entry.type == "folder" else volume.read(entry.path, at))
        for entry in volume.ls("", at, recursive=True)
    }


def rebuild_folder(state):
    shutil.rmtree("model")
    os.mkdir("model")
    for path, (mode, content) in sorted(state.items()):
        os.mkdir(f"model/{path}") if content is None else Path("model", path).write_bytes(content)
        os.chmod(f"model/{path}", mode)


def random_operation(choose, states):
    """What to do to the folder, and the same for a volume."""
    path, other = choose.choice(PATHS), choose.choice(PATHS)
    real = Path("model", path)
    offset = choose.choice([0, choose.randrange(300), choose.randrange(40_000)])
    data = choose.randbytes(choose.choice([1, 7, 100, 100, 900, 15_000]))
    mode, past = 0o700 | choose.randrange(0o100), choose.choice(list(states)[-50:])

    def write():
        os.makedirs(real.parent, exist_ok=True)
        descriptor = os.open(real, os.O_WRONLY | os.O_CREAT, 0o644)
        os.pwrite(descriptor, data, offset)
        os.close(descriptor)

    operations = {
        (write, lambda v: v.write(path, data, offset)): 50,
        (lambda: os.truncate(real, offset), lambda v: v.truncate(path, offset)): 10,
        (lambda: real.rename(f"model/{other}"), lambda v: v.rename(path, other)): 12,
        (lambda: real.rmdir() if real.is_dir() else real.unlink(), lambda v: v.remove(path)): 3,
        (real.mkdir, lambda v: v.create(path, "folder", parents=False)): 3,
        (lambda: real.chmod(mode), lambda v: v.set_attributes(path, mode=mode)): 8,
        (lambda: rebuild_folder(states[past]), lambda v: v.revert(past)): 1,
    }
    return choose.choices(list(operations), list(operations.values()))[0]


def crashing_at(step):
    """Returns a device class whose instances all fail from the write numbered `step` onwards."""
    left = itertools.count(step, -1)

    def before_writing(method):
        def write(self, *arguments):
            if next(left) <= 0:
                raise OSError(errno.EIO, "the machine is gone")
            return method(self, *arguments)

        return write

    names = ("put", "create", "remove")
    methods = {name: before_writing(getattr(sw.DirectoryDevice, name)) for name in names}
    return type("Crashing", (sw.DirectoryDevice,), methods)


def crash_at_each_step(operation, watcher, before, after):
    """Crashes the operation at each write in turn, and asserts that it is atomic.

    Returns the new version and the number of the attempt that committed it.
    """
    newest = watcher.version()
    for step in range(10_000):
        victim = sw.Store.open("store", threads=1, open_device=crashing_at(step)).volume("work")
        try:
            return operation(victim), step
        except sw.Error:
            if watcher.version() != newest:
                assert volume_state(watcher) == after
                return watcher.version(), step
            assert volume_state(watcher) == before
    raise AssertionError("it never got to its end")


@pytest.mark.parametrize("count", [600, pytest.param(10_000, marks=pytest.mark.full)])
def test_every_version_reads_back_after_crashes_gc_and_the_loss_of_two_devices(store, count):
    choose = random.Random(count)
    os.mkdir("model")
    writers = [store.volume("work"), sw.Store.open("store").volume("work")]
    states = {writers[0].version(): {}}
    crashes = 0
    while len(states) <= count:
        before = states[next(reversed(states))]
        in_folder, in_volume = random_operation(choose, states)
        writer = choose.choice(writers)
        try:
            in_folder()
        except OSError:
            with pytest.raises((sw.IoError, sw.NotFound)):
                in_volume(writer)
            continue
        after = folder_state()
        if len(states) % 100 == 5:
            version, steps = crash_at_each_step(in_volume, writer, before, after)
            crashes += steps
        else:
            version = in_volume(writer)
        assert states.setdefault(version, after) == after
        if len(states) % 2500 == 300:
            sw.Store.open("store").gc(grace_seconds=0, max_unused=0)
    assert crashes > 0
    assert list(states) == [line.version for line in writers[0].log()]

    store.gc(grace_seconds=0, max_unused=0)
    assert store.scrub().damage == []
    states[writers[0].write("last", bytes(range(256)) * 9)] = states[version] | {
        "last": (0o644, bytes(range(256)) * 9)
    }
    with offline(*DEVICES[:2]):
        survivor = sw.Store.attach("elsewhere", DEVICES[2:]).volume("work")
        for version, state in states.items():
            assert volume_state(survivor, version) == state, version
