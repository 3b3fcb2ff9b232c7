"""An independent reader of arenas and of the nodes in them, from docs/formats/store.md."""

import hashlib
import io
from pathlib import Path
from typing import NamedTuple

from support.encrypted_reader import decompress, read_arena, read_varint

HOLE, DATA, LIST, PAGE = range(4)


class Extent(NamedTuple):
    kind: int = HOLE
    size: int = 0
    name: bytes = b""


class Fields(io.BytesIO):
    """The notation of store.md."""

    def more(self):
        return self.tell() < len(self.getbuffer())

    def take(self, size):
        taken = self.read(size)
        assert len(taken) == size
        return taken

    def varint(self):
        return read_varint(self)

    def signed(self):
        doubled = self.varint()
        return ~(doubled // 2) if doubled % 2 else doubled // 2

    def text(self):
        return self.take(self.varint())

    def time(self):
        return self.signed(), self.varint()

    def id(self):
        return self.take(16)

    def row(self, *items):
        return [item() for item in items]

    def list_of(self, *items):
        """Returns a list of rows or, if there is one of `items`, of values."""
        rows = [self.row(*items) for _ in range(self.varint())]
        return rows if len(items) > 1 else [value for (value,) in rows]

    def to_the_end(self, *items):
        return [self.row(*items) for _ in iter(self.more, False)]

    def pairs(self):
        return dict(self.list_of(self.text, self.text))

    def end(self):
        assert not self.more()


class Node(Fields):
    def __init__(self, content):
        super().__init__(content)
        assert self.take(3) == b"SN\1"
        self.nodes, self.data = self.list_of(self.name), self.list_of(self.name)
        self.kind = self.take(1).decode()

    def name(self):
        return self.take(32)

    def extent(self):
        kind, size = self.varint(), self.varint()
        names = self.data if kind == DATA else self.nodes
        return Extent(kind, size, b"" if kind == HOLE else names.pop(0))

    def entry(self):
        """Returns the name, the attributes, and the content of a file or a folder."""
        name, kind = self.text(), self.varint()
        self.row(self.varint, self.varint, self.varint, self.time, self.varint)
        attributes = self.pairs()
        self.row(*{2: [self.text], 5: [self.varint] * 2, 6: [self.varint] * 2}.get(kind, []))
        return name, attributes, self.extent() if kind < 2 else None


def without_checksum(stored):
    assert stored[-16:] == hashlib.sha256(stored[:-16]).digest()[:16]
    return stored[:-16]


class Chunks:
    """The chunks of some arenas. `kinds` has a few words for each kind of thing that was met."""

    def __init__(self):
        self.kinds, self.whole, self.deltas, self.keys = set(), {}, {}, None

    def note(self, kind, is_met=True):
        if is_met:
            self.kinds.add(kind)

    def add_arena(self, arena, arena_id):
        if self.keys:
            self.note("signed digest")
            stored = self.keys.stored(arena, arena_id)
        else:
            start = len(arena) - 4 - int.from_bytes(arena[-4:], "little")
            self.note(f"SWAR {arena[start + 4]}")
            stored = read_arena(arena[:start], arena[start:-4])
        for name, chunk in stored.items():
            (self.deltas if chunk.bases else self.whole)[name] = chunk
            self.note("delta", chunk.bases)
            self.note("sketch", chunk.features)

    def name(self, content):
        return self.keys.name(content) if self.keys else hashlib.sha256(content).digest()

    def chunk(self, name):
        stored = self.whole.get(name) or self.deltas[name]
        prefix = b"".join(self.whole[base].data for base in stored.bases)
        content = decompress(stored.data, stored.size, prefix) if stored.bases else stored.data
        assert self.name(content) == name
        return content

    def node(self, name):
        node = Node(self.chunk(name))
        self.note(f"node {node.kind}")
        return node

    def leaves(self, extent):
        if extent.kind != LIST:
            return [extent]
        node = self.node(extent.name)
        return [leaf for (part,) in node.to_the_end(node.extent) for leaf in self.leaves(part)]

    def content(self, extent):
        leaves = self.leaves(extent)
        return b"".join(self.chunk(it.name) if it.kind else bytes(it.size) for it in leaves)

    def files(self, extent, path=""):
        """Maps the path of each file in a folder, or of a lone file, to its content."""
        leaves, found = self.leaves(extent), {}
        if leaves[0].kind != PAGE:
            return {path: self.content(extent)}
        for page in (self.node(leaf.name) for leaf in leaves):
            for ((name, _, content),) in page.to_the_end(page.entry):
                inner = str(Path(path, name.decode(errors="surrogateescape")))
                found |= self.files(content, inner) if content else {}
        return found
