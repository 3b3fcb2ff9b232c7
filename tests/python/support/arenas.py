"""Finds the shard files of a store's arenas, damages them, and records their reads and writes."""

import struct
from pathlib import Path

import shardwell as sw
from support.shard_reader import h64
from support.stores import DEVICES, noise, rot, shards


class Watched:
    """The store, with a record of what is done to the shards on its devices."""

    def __init__(self):
        self.reads, self.puts = reads, puts = [], []

        class Device(sw.DirectoryDevice):
            def __init__(self, location):
                super().__init__(location)
                self.name = Path(location).name

            def get(self, name, offset, size):
                if name.startswith("arenas"):
                    reads.append((self.name, Path(name).stem, size))
                return super().get(name, offset, size)

            def put(self, name, data):
                if name.startswith("arenas"):
                    puts.append(Path(name).stem)
                super().put(name, data)

        self.store = sw.Store.open("store", threads=1, open_device=Device)

    def bulk_reads(self):
        """Those that are of more than a label."""
        return [read for read in self.reads if read[2] > 256]


def arenas(devices=DEVICES):
    """The shards of each arena by position, oldest arena first."""
    found = {}
    for path in shards(*devices):
        found.setdefault(path.stem, []).append(path)
    return [sorted(paths, key=lambda path: int(path.suffix[1:])) for paths in found.values()]


def largest(devices=DEVICES):
    return max(arenas(devices), key=lambda paths: paths[0].stat().st_size)


def fill(store, count):
    """As many arenas, each of one chunk."""
    for seed in range(count):
        store.put(noise(5000, seed))
        store.flush()
    assert len(arenas()) == count


def miscompute(path):
    """Change the first block and make its checksum fit, as bad memory in an encoder would."""
    shard = bytearray(path.read_bytes())
    start = struct.unpack_from("<I", shard, 6)[0]
    shard[start] ^= 1
    block_hash = h64(bytes(shard[start : start + 4096]))
    checksum = h64(bytes(shard[start - 8 : start]) + struct.pack("<QQ", 0, block_hash))
    struct.pack_into("<Q", shard, start + 4096, checksum)
    path.write_bytes(shard)


def ruin(paths):
    """The same stripe of three shards is one more than rs:4+2 can bear."""
    for path in paths[:3]:
        rot(path)
