"""Finding the catalog's records, and damaging every copy of one."""

import contextlib
import os
import shutil
from pathlib import Path

import shardwell as sw
from support.stores import noise

ENVELOPE_BYTES = 101


def kind(path):
    """The magic number of a record, signed or not."""
    record = path.read_bytes()
    magic = record[ENVELOPE_BYTES:][:4] if record.startswith(b"SWSG") else record[:4]
    return b"SWRT" if magic == b"SWRS" else magic


def names():
    return {path.name[:32] for path in Path().glob("disk*/catalog/*")}


def copies(name):
    return sorted(Path().glob(f"disk*/catalog/{name}*"))


@contextlib.contextmanager
def written():
    """The names of the records that a block adds, as a list for each magic number."""
    before, added = names(), {}
    yield added
    for name in names() - before:
        added.setdefault(kind(copies(name)[0]), []).append(name)


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def destroy(*records):
    """Beyond all piecing together."""
    for name in records:
        for path in copies(name):
            path.write_bytes(noise(path.stat().st_size))


def discard(*records):
    for name in records:
        for path in copies(name):
            path.unlink()


def elsewhere():
    """The store as a machine finds it that knows nothing but the devices."""
    shutil.rmtree("store")
    return sw.Store.attach("store", sorted(name for name in os.listdir() if name[:4] == "disk"))


def collect(store):
    store.gc(max_unused=0, grace_seconds=0)


def repair(store):
    """Requires that the store is whole afterwards."""
    report = store.scrub(repair=True)
    assert report.damage
    assert all(damage.repaired for damage in report.damage), report.damage
    assert not report.data_lost
    assert store.scrub().damage == []
    return report
