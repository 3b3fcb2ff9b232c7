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
from support.commands import EXTRA_OPTIONS, IS_ROOT
from support.files import describe, remove_tree, sample_tree
from support.stores import DEVICES

__all__ = [
    "encrypted",
    "mount_tmpfs",
    "pytest_collection_modifyitems",
    "pytest_generate_tests",
    "saved",
    "scratch",
    "store",
]

# These tests run on an encrypted store whenever they run on a plain one, even in the quick suite.
CORE = {
    "test_each_command_prints_one_json_value_and_no_progress",
    "test_random_puts_releases_and_collections_follow_a_model",
    "test_each_pair_of_lost_devices_restores_exactly",
    "test_a_sparse_arena_is_repacked_only_past_the_limit",
    "test_compare_by_value_heals_what_parity_cannot",
    "test_copy_moves_only_the_chunks_that_are_missing",
    "test_a_backup_and_a_gc_run_beside_a_mount",
}


# Scratch folders are in memory, where making and syncing files is much faster, except for these
# modules, which test behaviour on a real disk.
ON_DISK = {"test_faithful", "test_interruptions", "test_restore_targets", "test_deploy"}


@functools.cache
def memory_folder():
    """Returns /dev/shm if it is executable, has room and supports xattrs, and otherwise None."""
    try:
        with tempfile.TemporaryFile(dir="/dev/shm") as probe:
            os.setxattr(probe.fileno(), "user.probe", b"")
        usable = not os.statvfs("/dev/shm").f_flag & os.ST_NOEXEC
        return "/dev/shm" if usable and shutil.disk_usage("/dev/shm").free > 4 << 30 else None
    except OSError:
        return None


@pytest.fixture(autouse=True)
def scratch(monkeypatch, request):
    """Runs the test in a new working folder, and returns its path.

    The folder is outside pytest's temporary folder, which the ordinary user could not enter.
    """
    parent = None if request.path.stem in ON_DISK else memory_folder()
    folder = Path(tempfile.mkdtemp(prefix="shardwell-test-", dir=parent)).resolve()
    for variable in ("SHARDWELL_THREADS", "SHARDWELL_MEMORY"):
        monkeypatch.delenv(variable, raising=False)
    with monkeypatch.context() as patch:
        patch.chdir(folder)
        yield folder
    remove_tree(folder)


def pytest_generate_tests(metafunc):
    """Runs each quick test on plain stores, and again on encrypted ones in the full suite.

    A test marked `own_encryption`, `plain_only` or `full` runs only once, unless it is in CORE.
    """
    test = metafunc.definition
    once = any(map(test.get_closest_marker, ("own_encryption", "plain_only", "full")))
    if once and test.name not in CORE:
        return
    marks = [] if test.name in CORE else [pytest.mark.full]
    kinds = [pytest.param(False, id="plain"), pytest.param(True, id="encrypted", marks=marks)]
    metafunc.parametrize("encrypted", kinds, indirect=True)


def pytest_collection_modifyitems(items):
    """Drops the encrypted run of a parameter that is itself marked `full`, since it is slow.

    Such a case has the `full` mark twice: from its own parameter and from the encrypted one.
    """

    def is_long_repeat(item):
        marks = getattr(getattr(item, "callspec", None), "marks", [])
        return [mark.name for mark in marks].count("full") > 1

    items[:] = [item for item in items if not is_long_repeat(item)]


@pytest.fixture(autouse=True)
def encrypted(request, monkeypatch):
    """Returns whether this is the test's encrypted run.

    In that run, `Store.create` and `run("init", ...)` make encrypted stores, and the password is in
    the environment.
    """
    if not getattr(request, "param", False):
        return False
    create = functools.partial(sw.Store.create, encrypt=True, key_cost=1)
    monkeypatch.setattr(sw.Store, "create", staticmethod(create))
    monkeypatch.setenv("SHARDWELL_PASSWORD", "a password for the tests")
    monkeypatch.setenv("SHARDWELL_KEY_COST", "1")
    monkeypatch.setitem(EXTRA_OPTIONS, "init", ["--encrypt"])
    return True


@pytest.fixture
def store():
    """An empty rs:4+2 store in the folder `store`, on the devices disk0 to disk5."""
    with sw.Store.create("store", DEVICES, "rs:4+2") as created:
        yield created


@pytest.fixture
def saved(store):
    """Backs up a sample tree from `source` to `store`, and returns `describe("source")`."""
    store.backup(sample_tree("source"))
    return describe("source")


@pytest.fixture
def mount_tmpfs(scratch):
    """A function that makes a folder and mounts a tmpfs there until the test ends. Needs root."""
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
