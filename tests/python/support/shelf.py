"""Devices in memory that count their reads and fail on request, and a store on them."""

import collections
import errno
import itertools

import shardwell as sw
from support.stores import noise


def is_whole(store):
    status = store.status(max_backup_age=None)
    return status.findings == [] and store.scrub().damage == []


class Disk(sw.Device):
    def __init__(self, shelf, location):
        self.shelf, self.location = shelf, location
        self.objects = {}
        self.gone = False
        self.read_bytes = 0

    def _step(self, action, name):
        if self.gone:
            raise OSError(errno.EIO, "it is gone")
        self.shelf.hook(self, action, name)

    def _find(self, name):
        if name not in self.objects:
            raise sw.NotFound(name)
        return self.objects[name]

    def put(self, name, data):
        self._step("put", name)
        self.objects[name] = data

    def create(self, name, data):
        self._step("put", name)
        return self.objects.setdefault(name, data) is data

    def get(self, name, offset, size):
        self._step("get", name)
        self.read_bytes += size if name.startswith("arenas/") else 0
        return self._find(name)[offset : offset + size]

    def size_bytes(self, name):
        self._step("size", name)
        return len(self._find(name))

    def list(self, folder):
        self._step("list", folder)
        prefix = folder and folder + "/"
        names = [name for name in self.objects.copy() if name.startswith(prefix)]
        return {name.removeprefix(prefix).partition("/")[0] for name in names}

    def remove(self, name):
        self._step("remove", name)
        self.objects.pop(name, None)

    def disk(self):
        return self.location

    @property
    def shards(self):
        return {name: data for name, data in self.objects.items() if name.startswith("arenas/")}

    @property
    def used_bytes(self):
        return sum(map(len, self.shards.values()))


class Shelf:
    """`devices` is a count, or the properties of each. Disk i is at "disk://i"."""

    def __init__(self, devices=6, code="rs:4+2"):
        self.disks = {}
        self.hook = lambda disk, action, name: None
        self.kept = {}
        said = [""] * devices if isinstance(devices, int) else devices
        specs = [f"disk://{i},{one}".rstrip(",") for i, one in enumerate(said)]
        self.store = sw.Store.create("store", specs, code, threads=1, open_device=self._open)

    def _open(self, location):
        return self.disks.setdefault(location, Disk(self, location))

    def __getitem__(self, name):
        return self._open(f"disk://{name}")

    def open(self, path="store"):
        return sw.Store.open(path, threads=1, open_device=self._open)

    def attach(self, path, *names):
        locations = [f"disk://{name}" for name in names]
        return sw.Store.attach(path, locations, threads=1, open_device=self._open)

    def fill(self, arenas, size_bytes=4000, store=None):
        """Each put is smaller than a chunk, or else also makes an arena of nodes."""
        store = store or self.store
        for _ in range(arenas):
            data = noise(size_bytes, len(self.kept))
            name = store.put(data)
            store.flush()
            self.kept[name] = data

    def check(self, without=(), path="store"):
        """Everything can be read, even with those disks gone."""
        disks = [self[name] for name in without if not self[name].gone]
        for disk in disks:
            disk.gone = True
        store = self.open(path)
        for name, data in self.kept.items():
            assert store.get(name) == data
        for disk in disks:
            disk.gone = False

    def holders(self, *names):
        """For each arena, the name of the disk that has each position. None may be on two."""
        arenas = collections.defaultdict(dict)
        for name in names:
            for shard in self[name].shards:
                arena, position = shard.split(".")
                assert arenas[arena].setdefault(int(position), name) == name, shard
        return [[where[i] for i in sorted(where)] for where in arenas.values()]

    def read_bytes(self):
        """Of shards, since the last call."""
        counts = {location[7:]: disk.read_bytes for location, disk in self.disks.items()}
        for disk in self.disks.values():
            disk.read_bytes = 0
        return counts

    def save(self):
        with open("store/store.txt") as file:
            return file.read(), {name: dict(disk.objects) for name, disk in self.disks.items()}

    def load(self, state):
        with open("store/store.txt", "w") as file:
            file.write(state[0])
        for name, disk in self.disks.items():
            disk.objects = dict(state[1].get(name, {}))

    def at_write(self, number, action):
        """Call `action` before that write from now. The result says whether it came to that."""
        writes, reached = itertools.count(), []

        def hook(disk, kind, name):
            if kind in ("put", "remove") and next(writes) == number:
                self.calm()
                reached.append(name)
                action()

        self.hook = hook
        return reached

    def calm(self):
        self.hook = lambda disk, action, name: None
