"""The fixtures and hooks of every test that uses a store.

A folder of such tests imports them all in its conftest.py. Each test there runs in a scratch
folder, and the full suite runs each quick one a second time on encrypted stores.
"""

import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import shardwell as sw
from support import stores
from support.stores import DEVICES, IS_ROOT, describe, remove, sample_tree

__all__ = [
    "encrypted",
    "mount_tmpfs",
    "pytest_collection_modifyitems",
    "pytest_generate_tests",
    "saved",
    "scratch",
    "store",
]

# These run on an encrypted store whenever they run on a plain one.
CORE = {
    "test_each_command_prints_one_json_value_and_no_progress",
    "test_random_puts_releases_and_collections_follow_a_model",
    "test_each_pair_of_lost_devices_restores_exactly",
    "test_a_sparse_arena_is_repacked_only_past_the_limit",
    "test_compare_by_value_heals_what_parity_cannot",
    "test_copy_moves_only_the_chunks_that_are_missing",
    "test_a_backup_and_a_gc_run_beside_a_mount",
}


# On a disk, most of a test's time goes to making and syncing files. These are about the disk.
ON_DISK = {"test_faithful", "test_interruptions", "test_restore_targets", "test_deploy"}


@functools.cache
def memory_folder():
    """A file system in memory that has the room and takes extended attributes, or else None."""
    try:
        with tempfile.TemporaryFile(dir="/dev/shm") as probe:
            os.setxattr(probe.fileno(), "user.probe", b"")
        usable = not os.statvfs("/dev/shm").f_flag & os.ST_NOEXEC
        return "/dev/shm" if usable and shutil.disk_usage("/dev/shm").free > 4 << 30 else None
    except OSError:
        return None


@pytest.fixture(autouse=True)
def scratch(monkeypatch, request):
    """The working folder. It is not under pytest's own, which another user cannot enter."""
    parent = None if request.path.stem in ON_DISK else memory_folder()
    folder = Path(tempfile.mkdtemp(prefix="shardwell-test-", dir=parent)).resolve()
    for variable in ("SHARDWELL_THREADS", "SHARDWELL_MEMORY"):
        monkeypatch.delenv(variable, raising=False)
    with monkeypatch.context() as patch:
        patch.chdir(folder)
        yield folder
    remove(folder)


def pytest_generate_tests(metafunc):
    """The full suite runs the quick tests again on encrypted stores. Of its own tests, which are
    slow, it repeats only those in CORE."""
    test = metafunc.definition
    once = any(map(test.get_closest_marker, ("own_encryption", "plain_only", "full")))
    if once and test.name not in CORE:
        return
    marks = [] if test.name in CORE else [pytest.mark.full]
    kinds = [pytest.param(False, id="plain"), pytest.param(True, id="encrypted", marks=marks)]
    metafunc.parametrize("encrypted", kinds, indirect=True)


def pytest_collection_modifyitems(items):
    """Nor does it repeat the long case of a quick test, which is then marked twice."""

    def is_long_repeat(item):
        marks = getattr(getattr(item, "callspec", None), "marks", [])
        return [mark.name for mark in marks].count("full") > 1

    items[:] = [item for item in items if not is_long_repeat(item)]


@pytest.fixture(autouse=True)
def encrypted(request, monkeypatch):
    """Whether every store that the test makes is encrypted, by the API or by `stores.run`."""
    if not getattr(request, "param", False):
        return False
    create = functools.partial(sw.Store.create, encrypt=True, key_cost=1)
    monkeypatch.setattr(sw.Store, "create", staticmethod(create))
    monkeypatch.setenv("SHARDWELL_PASSWORD", "a password for the tests")
    monkeypatch.setenv("SHARDWELL_KEY_COST", "1")
    monkeypatch.setitem(stores.EXTRA_OPTIONS, "init", ["--encrypt"])
    return True


@pytest.fixture
def store():
    """An empty rs:4+2 store, in the folder `store`, on the devices disk0 to disk5."""
    with sw.Store.create("store", DEVICES, "rs:4+2") as created:
        yield created


@pytest.fixture
def saved(store):
    """The description of the tree in `source`, of which `store` has one snapshot."""
    store.backup(sample_tree("source"))
    return describe("source")


@pytest.fixture
def mount_tmpfs(scratch):
    """A function that mounts a new file system of some size on a new folder."""
    assert IS_ROOT, "this test mounts a tmpfs, which needs root"
    mounted = []

    def mount(folder, size="16m"):
        path = scratch / folder
        path.mkdir(parents=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", path], check=True)
        mounted.append(path)

    yield mount
    for path in reversed(mounted):
        subprocess.run(["umount", "--lazy", path], check=True)
