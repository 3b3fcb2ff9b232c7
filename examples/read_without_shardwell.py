"""Take a file out of an unencrypted store, with only the pages of docs/formats to go by.

    python read_without_shardwell.py SNAPSHOT_NAME PATH DEVICE... > FILE

It reads stores of formats 1 and 2, under any code, and takes the newest snapshot of that name.
PATH starts at the snapshot's top, and is `.` for a stream or a disk image. It needs the `zstd`
program and every data shard, since it decodes no parity. It skips the checksums of shards and
groups, and checks each chunk against its name instead.
"""

import functools
import hashlib
import io
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

HOLE, DATA, LIST, PAGE = range(4)


class Extent(NamedTuple):
    kind: int
    size: int
    name: bytes


class Group(NamedTuple):
    shards: frozenset[Path]
    start: int
    size: int
    compressed: bool


class Copy(NamedTuple):
    group: Group
    part: slice
    bases: list[bytes]  # Empty unless the part is a delta.


class Fields(io.BytesIO):
    def __init__(self, content: bytes, magic: bytes = b"", newest: int = 1) -> None:
        super().__init__(content)
        self._size = len(content)
        if magic:
            found, self.version = self.read(len(magic)), self.fixed(1)
            if found != magic or not 1 <= self.version <= newest:
                sys.exit(f"this is not a known version of {magic.decode()}")

    def more(self) -> bool:
        return self.tell() < self._size

    def fixed(self, size: int) -> int:
        return int.from_bytes(self.read(size), "little")

    def varint(self) -> int:
        byte = self.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * self.varint()

    def text(self) -> bytes:
        return self.read(self.varint())

    def ids(self, size: int) -> list[bytes]:
        return [self.read(size) for _ in range(self.varint())]

    def time(self) -> tuple[int, int]:
        doubled = self.varint()
        return ~(doubled // 2) if doubled % 2 else doubled // 2, self.varint()

    def pairs(self) -> list[tuple[bytes, bytes]]:
        return [(self.text(), self.text()) for _ in range(self.varint())]


class Record(Fields):
    """A root record, a catalog update or a checkpoint."""

    def __init__(self, content: bytes) -> None:
        super().__init__(content, content[:4], newest=2)
        self.epoch = 0
        if self.version == 2:
            _store, self.epoch = self.read(16), self.varint()


class Checkpoint(NamedTuple):
    epoch: int
    kept: set[bytes]
    dropped_since: int
    dropped: set[bytes]

    @staticmethod
    def read(rest: Record) -> "Checkpoint":
        _tables = [(rest.read(32), rest.varint()) for _ in range(rest.varint())]
        _use = [(rest.varint(), rest.varint()) for _ in range(rest.varint() - 1)]
        _unclaimed = rest.ids(16)
        kept = [(rest.read(16), rest.varint(), rest.ids(16)) for _ in range(rest.varint())]
        since = rest.varint()
        lists = [(rest.varint(), rest.ids(16)) for _ in iter(rest.more, False)]
        dropped = {one for _epoch, ids in lists for one in ids}
        return Checkpoint(rest.epoch, {record for record, *_ in kept}, since, dropped)

    def leaves_behind(self, record: bytes, epoch: int, roots: set[bytes]) -> bool:
        """Whether a confirmed root record of that epoch no longer counts."""
        was_hidden = self.dropped_since <= epoch + 1 and not roots & self.dropped
        return epoch < self.epoch and record not in self.kept and not was_hidden


class Node(Fields):
    def __init__(self, content: bytes) -> None:
        super().__init__(content, b"SN")
        self.nodes, self.data = self.ids(32), self.ids(32)
        self.kind = self.read(1)

    def extent(self) -> Extent:
        kind, size = self.varint(), self.varint()
        names = self.data if kind == DATA else self.nodes
        return Extent(kind, size, b"" if kind == HOLE else names.pop(0))

    def entry(self) -> tuple[bytes, Extent | None]:
        name, kind = self.text(), self.varint()
        _mode, _uid, _gid = self.varint(), self.varint(), self.varint()
        _modified, _link_group, _attributes = self.time(), self.varint(), self.pairs()
        if kind == 2:
            self.text()
        if kind >= 5:
            _major, _minor = self.varint(), self.varint()
        return name, self.extent() if kind < 2 else None


class Shard:
    """A shard's label, and the slice that it has of each segment of its object."""

    def __init__(self, path: Path) -> None:
        shard = Fields(path.read_bytes(), b"SWSH")
        flags, label_bytes, _id = shard.fixed(1), shard.fixed(4), shard.read(16)
        self.size, self.position = shard.fixed(8), shard.fixed(4)
        self.k, _n, word, block, stripes = (shard.varint() for _ in range(5))
        _spec = shard.text()
        _inner_parity = (shard.varint(), shard.varint()) if flags & 2 else None
        _signature_bytes = shard.varint() if flags & 4 else 0
        lanes = shard.varint() if flags & 8 else 1
        shard.seek(label_bytes)
        self.slices = []
        lane_bytes = -(-self.size // (self.k * word)) * word // lanes
        for start in range(0, lane_bytes, stripes * block):
            end = min(start + stripes * block, lane_bytes)
            lengths = [min(block, end - at) for at in range(start, end, block)] * lanes
            self.slices.append(b"".join(shard.read(length + 8)[:length] for length in lengths))


@functools.lru_cache(4)
def arena(paths: frozenset[Path]) -> bytes:
    """Joins the data shards of an arena. Returns no bytes if one of them is missing."""
    shards = {shard.position: shard for shard in map(Shard, paths)}
    data = [shard for position, shard in sorted(shards.items()) if position < shard.k]
    if not data or len(data) < data[0].k:
        return b""
    segments = zip(*(shard.slices for shard in data), strict=True)
    return b"".join(b"".join(slices) for slices in segments)[: data[0].size]


@functools.lru_cache(16)
def read_group(group: Group) -> bytes:
    stored = arena(group.shards)[group.start : group.start + group.size]
    return subprocess.check_output(["zstd", "-dcq"], input=stored) if group.compressed else stored


def apply_delta(delta: bytes, prefix: bytes) -> bytes:
    with tempfile.NamedTemporaryFile() as file:
        # The extra byte stops zstd from taking a prefix for a dictionary in its own format.
        Path(file.name).write_bytes(b"\0" + prefix)
        return subprocess.check_output(["zstd", "-dcq", "-D", file.name], input=delta)


class Store:
    def __init__(self, devices: list[Path]) -> None:
        self.records = {
            hashlib.sha256(record := path.read_bytes()).digest()[:16]: record
            for device in devices
            for path in device.glob("catalog/**/[!.]*")
            if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest()[:32] == path.stem
        }
        if any(record.startswith(b"SWSG") for record in self.records.values()):
            sys.exit("this store is encrypted")
        shards: dict[str, set[Path]] = {}
        for device in devices:
            for path in (*device.glob("arenas/*"), *device.glob("shards/*/*")):
                if re.fullmatch(r"[0-9a-f]{32}\.[0-9]+", path.name):
                    shards.setdefault(path.stem, set()).add(path)
        self.copies: dict[bytes, list[Copy]] = {}
        for paths in map(frozenset, shards.values()):
            if content := arena(paths):
                self.index(paths, content[-4 - Fields(content[-4:]).fixed(4) : -4])

    def index(self, paths: frozenset[Path], encoded: bytes) -> None:
        summary = Fields(encoded, b"SWAR", newest=2)
        _kind, start = summary.varint(), 0
        all_bases = summary.ids(32) if summary.version == 2 else []
        while summary.more():
            size, encoding, offset = summary.varint(), summary.varint(), 0
            group, holds_deltas = Group(paths, start, size, encoding in (1, 3)), encoding >= 2
            _checksum = summary.read(8 if holds_deltas else 0)
            for _ in range(summary.varint()):
                name, length, bases = summary.read(32), summary.varint(), []
                if holds_deltas:
                    length = summary.varint()
                    bases = [all_bases[summary.varint()] for _ in range(summary.varint())]
                elif summary.version == 2:
                    _sketch = summary.ids(5)
                copy = Copy(group, slice(offset, offset + length), bases)
                self.copies.setdefault(name, []).append(copy)
                offset += length
            start += size

    def whole_copy(self, name: bytes) -> Copy | None:
        return next((copy for copy in self.copies.get(name, []) if not copy.bases), None)

    def chunk(self, name: bytes) -> bytes:
        # An arena may still have an old delta whose bases are gone.
        usable = (it for it in self.copies.get(name, []) if all(map(self.whole_copy, it.bases)))
        copy = self.whole_copy(name) or next(usable, None)
        if copy is None:
            sys.exit("a data shard is missing")
        content = read_group(copy.group)[copy.part]
        if copy.bases:
            content = apply_delta(content, b"".join(map(self.chunk, copy.bases)))
        if hashlib.sha256(content).digest() != name:
            sys.exit("a chunk is damaged")
        return content

    def live_roots(self) -> Iterator[Node]:
        confirmed, tombstoned, checkpoints = set(), set(), []
        for record in self.records.values():
            if record.startswith((b"SWNT", b"SWCP")):
                update = Record(record)
                facts = Fields(update.text()) if record.startswith(b"SWCP") else update
                lists = [facts.ids(16) for _ in range(5)]
                confirmed.update(lists[0])
                tombstoned.update(lists[2])
                if record.startswith(b"SWCP"):
                    checkpoints.append(Checkpoint.read(update))
        for record_id in confirmed & self.records.keys():
            roots = Record(self.records[record_id])
            bodies = {roots.read(16): roots.text() for _ in iter(roots.more, False)}
            if any(one.leaves_behind(record_id, roots.epoch, set(bodies)) for one in checkpoints):
                continue
            for root_id, body in bodies.items():
                if root_id not in tombstoned:
                    yield Node(body)

    def newest(self, name: bytes) -> Extent | None:
        tops = {}
        for root in self.live_roots():
            if root.kind == b"S" and root.text() == name:
                time, _host = root.time(), root.text()
                _paths = [root.text() for _ in range(root.varint())]
                _tags, _files, _bytes = root.pairs(), root.varint(), root.varint()
                tops[time] = root.entry()[1]
        return tops[max(tops)] if tops else None

    def leaves(self, extent: Extent) -> Iterator[Extent]:
        if extent.kind != LIST:
            yield extent
            return
        node = Node(self.chunk(extent.name))
        while node.more():
            yield from self.leaves(node.extent())

    def child(self, folder: Extent, wanted: bytes) -> Extent | None:
        for page in self.leaves(folder):
            node = Node(self.chunk(page.name)) if page.kind == PAGE else None
            while node and node.more():
                name, extent = node.entry()
                if name == wanted:
                    return extent
        return None


def main(name: str, path: str, *devices: str) -> None:
    store = Store([Path(device) for device in devices])
    extent = store.newest(name.encode())
    for part in Path(path).parts:
        extent = extent and store.child(extent, part.encode(errors="surrogateescape"))
    if extent is None:
        sys.exit(f"no snapshot named {name} has a file at {path}")
    for leaf in store.leaves(extent):
        if leaf.kind == PAGE:
            sys.exit(f"{path} is a folder")
        sys.stdout.buffer.write(store.chunk(leaf.name) if leaf.kind == DATA else bytes(leaf.size))


if __name__ == "__main__":
    if len(sys.argv) < 4:
        print(__doc__)
    else:
        main(*sys.argv[1:])
