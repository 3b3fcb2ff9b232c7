import subprocess
import tempfile
from pathlib import Path

import pytest
from stores import DEVICES, IS_ROOT, describe, remove, sample_tree

import shardwell as sw


@pytest.fixture(autouse=True)
def scratch(monkeypatch):
    """The working folder. It is not under pytest's own, which another user cannot enter."""
    folder = Path(tempfile.mkdtemp(prefix="shardwell-test-")).resolve()
    for variable in ("SHARDWELL_THREADS", "SHARDWELL_MEMORY"):
        monkeypatch.delenv(variable, raising=False)
    with monkeypatch.context() as patch:
        patch.chdir(folder)
        yield folder
    remove(folder)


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
