"""A store on in-memory devices that count their reads and can be made to fail."""

import collections
import errno
import itertools

import shardwell as sw
from support.files import noise


class MemoryDevice(sw.Device):
    """A device in a dict. While `offline` is set, every read, write and listing fails with EIO."""

    def __init__(self, pool, location):
        self.pool, self.location = pool, location
        self.objects = {}
        self.offline = False
        self.read_bytes = 0

    def _step(self, action, name):
        if self.offline:
            raise OSError(errno.EIO, "it is gone")
        self.pool.hook(self, action, name)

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
        folders = ("arenas/", "shards/")
        return {name: data for name, data in self.objects.items() if name.startswith(folders)}

    @property
    def used_bytes(self):
        return sum(map(len, self.shards.values()))


class MemoryPool:
    """Creates a store, `self.store`, on in-memory devices, of which `pool[i]` is at "disk://i".

    `devices` is their number, or a list of each one's properties, such as "site=a". Before each
    operation on a device, `hook(device, action, name)` is called, and may raise to make it fail.
    The action is "put", "get", "size", "list" or "remove".
    """

    def __init__(self, devices=6, code="rs:4+2"):
        self.disks = {}
        self.hook = lambda disk, action, name: None
        self.expected = {}
        properties = [""] * devices if isinstance(devices, int) else devices
        specs = [f"disk://{i},{one}".rstrip(",") for i, one in enumerate(properties)]
        self.store = sw.Store.create("store", specs, code, threads=1, open_device=self._open)

    def _open(self, location):
        return self.disks.setdefault(location, MemoryDevice(self, location))

    def __getitem__(self, name):
        return self._open(f"disk://{name}")

    def open(self, path="store"):
        """Opens the store again on the same devices, as another process would."""
        return sw.Store.open(path, threads=1, open_device=self._open)

    def attach(self, path, *names):
        locations = [f"disk://{name}" for name in names]
        return sw.Store.attach(path, locations, threads=1, open_device=self._open)

    def fill(self, arenas, size_bytes=4000, store=None):
        """Puts and flushes `arenas` values, and remembers them in `expected`.

        A value smaller than a chunk makes one arena. A larger one makes a second, for its nodes.
        """
        store = store or self.store
        for _ in range(arenas):
            data = noise(size_bytes, len(self.expected))
            name = store.put(data)
            store.flush()
            self.expected[name] = data

    def assert_readable(self, without=(), path="store"):
        """Asserts that all of `expected` can be read while the devices in `without` are offline."""
        disks = [self[name] for name in without if not self[name].offline]
        for disk in disks:
            disk.offline = True
        store = self.open(path)
        for name, data in self.expected.items():
            assert store.get(name) == data
        for disk in disks:
            disk.offline = False

    def placements(self, *names):
        """Returns, for each arena, which of the named devices holds each shard position.

        Asserts that no position is on two of them.
        """
        arenas = collections.defaultdict(dict)
        for name in names:
            for shard in self[name].shards:
                arena, position = shard.split(".")
                assert arenas[arena].setdefault(int(position), name) == name, shard
        return [[where[i] for i in sorted(where)] for where in arenas.values()]

    def read_bytes(self):
        """Returns the bytes of shards read from each device since the last call."""
        counts = {location[7:]: disk.read_bytes for location, disk in self.disks.items()}
        for disk in self.disks.values():
            disk.read_bytes = 0
        return counts

    def save(self):
        """Returns the state of the devices and of store.txt, which `load` restores."""
        with open("store/store.txt") as file:
            return file.read(), {name: dict(disk.objects) for name, disk in self.disks.items()}

    def load(self, state):
        with open("store/store.txt", "w") as file:
            file.write(state[0])
        for name, disk in self.disks.items():
            disk.objects = dict(state[1].get(name, {}))

    def before_write(self, number, action):
        """Calls `action` once, just before write `number`, counting from zero and from now.

        Returns a list that stays empty until that write is reached. Removals count as writes.
        """
        writes, reached = itertools.count(), []

        def hook(disk, kind, name):
            if kind in ("put", "remove") and next(writes) == number:
                self.clear_hook()
                reached.append(name)
                action()

        self.hook = hook
        return reached

    def clear_hook(self):
        self.hook = lambda disk, action, name: None

    def inject_error(self, action, prefix, error=None, disks=None):
        """Makes `action` fail for names that start with `prefix`, on `disks` or on all devices."""

        def hook(disk, kind, name):
            if kind == action and name.startswith(prefix) and disk in (disks or [disk]):
                raise error or OSError(errno.EIO, "it is refused")

        self.hook = hook

    def crash(self):
        """Fails the current operation and all later ones until `clear_hook`, as a kill would."""

        def fail(*_):
            raise OSError(errno.EIO, "killed")

        self.hook = fail
        fail()
