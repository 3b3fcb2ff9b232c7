"""What the tests of encrypted stores share: making them, and changing them without the key."""

import hashlib
from pathlib import Path

import shardwell as sw
from support.stores import DEVICES, shards

PASSWORD = "open sesame"
CODE = sw.Code("rs:4+2")


def create(path="store", devices=DEVICES, password=PASSWORD, **options):
    return sw.Store.create(path, devices, "rs:4+2", password=password, key_cost=2, **options)


def unlocked(path="store", password=PASSWORD):
    return sw.Store.open(path, password=password)


def locked():
    return sw.Store.open("store", allow_locked=True)


def arenas():
    """The files of each arena's shards in the order of their positions, largest arena first."""
    found = {}
    for path in shards():
        found.setdefault(path.stem, []).append(path)
    return sorted(found.values(), key=lambda paths: -paths[0].stat().st_size)


def arena_bytes(paths):
    return bytes(CODE.decode([path.read_bytes() for path in paths]))


def rewrite(paths, data, positions=range(6)):
    """Put other data in some shards of an arena, with labels, checksums and parity that fit it."""

    def encoded(content):
        return CODE.encode(content, object_id=paths[0].stem, sign=True)

    assert encoded(arena_bytes(paths)) == [path.read_bytes() for path in paths]
    forged = encoded(data)
    for position in positions:
        paths[position].write_bytes(forged[position])


def flipped(data, *places):
    changed = bytearray(data)
    for at in places:
        changed[at] ^= 1
    return bytes(changed)


def plant(record, devices=DEVICES[:1]):
    """Add a record under the name that its hash gives it."""
    paths = [Path(device, "catalog", hashlib.sha256(record).hexdigest()[:32]) for device in devices]
    for path in paths:
        path.write_bytes(record)
    return paths
