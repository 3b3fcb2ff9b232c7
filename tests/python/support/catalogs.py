"""Finds, corrupts and plants the records of a store's catalog."""

import contextlib
import hashlib
import os
from pathlib import Path

from support.encrypted_reader import ENVELOPE_BYTES, EncryptedStoreReader
from support.files import sample_tree, scramble
from support.stores import DEVICES


def record_kind(path):
    """Returns a record's magic number, inside any signature. An encrypted root counts as SWRT."""
    record = path.read_bytes()
    magic = record[ENVELOPE_BYTES:][:4] if record.startswith(b"SWSG") else record[:4]
    return b"SWRT" if magic == b"SWRS" else magic


def record_names():
    return {path.name[:32] for path in Path().glob("disk*/catalog/*")}


def checkpoints(device="disk0"):
    paths = Path(device, "catalog").iterdir()
    return sorted(
        {path.name[:32] for path in filter(Path.is_file, paths) if record_kind(path) == b"SWCP"}
    )


def age(store, roots=0):
    """Makes and releases a few puts, forgets that many other `roots`, and has gc checkpoint."""
    devices = [device.location for device in store.status().devices]
    before = checkpoints(devices[0])
    for _ in range(8):
        store.release(store.put(b"aging"))
    if roots:
        assert 128 <= roots < 128 * 128  # So its varint has two bytes.
        count = bytes([128 + roots % 128, roots // 128])
        update = b"SWNT\1\0\0" + count + os.urandom(16 * roots) + b"\0\0"
        if store.encrypted:
            keys = EncryptedStoreReader(devices[0], os.environb[b"SHARDWELL_PASSWORD"])
            update = b"SWSG\1" + keys.proof(update) + update
        plant_record(update, devices)
    store.gc(grace_seconds=0)
    assert checkpoints(devices[0]) != before


def record_copies(name):
    """Returns the paths of all copies of a record."""
    return sorted(Path().glob(f"disk*/catalog/{name}*"))


@contextlib.contextmanager
def records_written():
    """Yields a dict that, after the block, maps each magic number to the new records' names."""
    before, added = record_names(), {}
    yield added
    for name in record_names() - before:
        added.setdefault(record_kind(record_copies(name)[0]), []).append(name)


def scramble_records(*records):
    """Overwrites every copy of the records, so that none can be reconstructed."""
    for name in records:
        for path in record_copies(name):
            scramble(path)


def delete_records(*records):
    """Deletes every copy of the records."""
    for name in records:
        for path in record_copies(name):
            path.unlink()


def plant_record(record, devices=DEVICES[:1]):
    """Writes a record to some devices under the name that its hash gives, and returns the paths."""
    paths = [Path(device, "catalog", hashlib.sha256(record).hexdigest()[:32]) for device in devices]
    for path in paths:
        path.write_bytes(record)
    return paths


def back_up_sample(store, folder="source", seed=0):
    """Backs up a sample tree, and returns the snapshot id, its root record and its confirmation."""
    with records_written() as records:
        snapshot = store.backup(sample_tree(folder, seed))
    return snapshot.id, *records[b"SWRT"], *records[b"SWNT"]
