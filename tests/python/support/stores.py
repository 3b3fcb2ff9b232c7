"""Opens, inspects and checks the store that a test keeps in its working folder."""

import contextlib
import os
import shutil
from pathlib import Path

import shardwell as sw
from support.files import describe, noise, remove_tree, write_tree

CODE = sw.Code("rs:4+2")  # The code of the `store` fixture.
DEVICES = [f"disk{number}" for number in range(6)]


def restored(store, snapshot="latest"):
    """Restores a snapshot to a temporary folder, and returns `describe` of the result."""
    target = Path(f"restored-{os.urandom(4).hex()}")
    store.restore(snapshot, target)
    found = describe(target)
    remove_tree(target)
    return found


def listed(store, snapshot="latest"):
    """Returns the path of every entry in a snapshot."""
    return [entry.path for entry in store.ls(snapshot, recursive=True)]


def reopened(path="store"):
    """Opens the store again, with nothing cached in memory, as a new process would."""
    return sw.Store.open(path)


def open_counting_reads(sizes):
    """Opens the store, and appends to `sizes` the length of each read from a device."""

    class Counted(sw.DirectoryDevice):
        def get(self, name, offset, size):
            data = super().get(name, offset, size)
            sizes.append(len(data))
            return data

    return sw.Store.open("store", open_device=Counted)


def shards(*devices):
    """Returns the shard files on the given devices, or on all, oldest arena first."""
    found = (path for device in devices or DEVICES for path in Path(device).glob("arenas/[!.]*"))
    return sorted(found, key=lambda path: path.name)


def used_bytes():
    """Returns the total size of the files on the devices."""
    paths = (path for device in DEVICES for path in Path(device).rglob("*"))
    return sum(path.stat().st_size for path in paths if path.is_file())


@contextlib.contextmanager
def offline(*devices):
    """Makes devices unavailable until the block ends, by renaming their folders."""
    for device in devices:
        os.rename(device, f"{device}.away")
    try:
        yield
    finally:
        for device in devices:
            os.rename(f"{device}.away", device)


def is_healthy(store):
    """Returns whether `status` has no findings and a scrub finds no damage."""
    status = store.status(max_backup_age=None)
    return status.findings == [] and store.scrub().damage == []


def reattached():
    """Deletes the store folder and attaches the devices again, as a new machine would."""
    shutil.rmtree("store")
    return sw.Store.attach("store", sorted(name for name in os.listdir() if name[:4] == "disk"))


def collect_garbage(store):
    """Runs gc with no grace period and no allowance for unused space."""
    store.gc(max_unused=0, grace_seconds=0)


def repair_and_verify(store):
    """Scrubs with repair, asserts that it found damage and repaired it all, and returns the
    report."""
    report = store.scrub(repair=True)
    assert report.damage
    assert all(damage.repaired for damage in report.damage), report.damage
    assert not report.data_lost
    assert store.scrub().damage == []
    return report


def assert_still_usable(store):
    """Asserts that a backup and a gc work, and that they leave the store undamaged."""
    store.backup(write_tree("later", {"file": noise(5000, 99)}), name="later")
    collect_garbage(store)
    assert store.cat("later", "file") == noise(5000, 99)
    assert store.scrub().damage == []
