"""Writes malformed chunks, nodes and roots with valid checksums, following
docs/formats/store.md."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from support.private_reader import encode_varint, length_prefixed, publish_root
from support.shard_reader import h64
from support.stores import CODE, DEVICES

HOLE, DATA, LIST, PAGE = range(4)
FILE, FOLDER = range(2)


def sha256(data):
    return hashlib.sha256(data).digest()


def with_checksum(data):
    """Appends the 16-byte checksum that ends a label, a journal entry or a ChunkStore's object."""
    return data + sha256(data)[:16]


class Extent(NamedTuple):
    kind: int
    size: int
    name: bytes = b""


def node(*parts):
    """Encodes a node whose payload is `parts`, each of which is bytes, a number or an Extent."""
    nodes, data, payload = [], [], b""
    for part in parts:
        if isinstance(part, Extent):
            payload += encode_varint(part.kind) + encode_varint(part.size)
            if part.name:
                (data if part.kind == DATA else nodes).append(part.name)
        else:
            payload += encode_varint(part) if isinstance(part, int) else part
    return node_of(nodes, data, payload)


def node_of(nodes, data, payload):
    lists = (encode_varint(len(names)) + b"".join(names) for names in (nodes, data))
    return b"SN\1" + b"".join(lists) + payload


def entry(name, kind, content, seconds=0):
    """Returns the parts of one entry in a folder's node."""
    return (
        length_prefixed(name),
        kind,
        0o700,
        os.geteuid(),
        os.getegid(),
        2 * seconds,
        0,
        0,
        0,
        content,
    )


def write_arena(groups, summary, version=1):
    """Writes an arena to the rs:4+2 store on DEVICES. `summary` starts after the arena's kind."""
    summary = b"SWAR%c\0" % version + summary
    arena_id = "00" + os.urandom(15).hex()
    arena = groups + summary + len(summary).to_bytes(4, "little")
    for position, shard in enumerate(CODE.encode(arena, object_id=arena_id, sign=True)):
        folder = Path(DEVICES[position], "arenas")
        folder.mkdir(exist_ok=True)
        (folder / f"{arena_id}.{position}").write_bytes(shard)


def write_base(chunk):
    """Writes an arena of version 2 that has one whole chunk, and returns the chunk's name."""
    size = encode_varint(len(chunk))
    write_arena(chunk, b"\0" + size + b"\0\1" + sha256(chunk) + size + b"\0", version=2)
    return sha256(chunk)


class Delta(NamedTuple):
    name: bytes
    size: int
    frame: bytes
    bases: list

    @classmethod
    def of(cls, chunk, bases):
        """A delta that gives `chunk` after any prefix, since its one block is not compressed."""
        header = b"\x28\xb5\x2f\xfd\xa0" + len(chunk).to_bytes(4, "little")
        frame = header + (len(chunk) << 3 | 1).to_bytes(3, "little") + chunk
        return cls(sha256(chunk), len(chunk), frame, bases)


def write_deltas(*deltas, checksum=None):
    """Writes an arena that has one group of deltas."""

    def listed(items):
        return encode_varint(len(items)) + b"".join(items)

    bases = {base: None for delta in deltas for base in delta.bases}
    numbers = {base: encode_varint(number) for number, base in enumerate(bases)}
    entries = [
        name + encode_varint(size) + encode_varint(len(frame)) + listed([*map(numbers.get, its)])
        for name, size, frame, its in deltas
    ]
    group = b"".join(delta.frame for delta in deltas)
    checksum = checksum or h64(group).to_bytes(8, "little")
    head = listed(bases) + encode_varint(len(group)) + b"\2" + checksum
    write_arena(group, head + listed(entries), version=2)


class Forger:
    """Collects chunks, and writes them as one arena when the next root is published."""

    def __init__(self):
        self.chunks = {}

    def chunk(self, data):
        self.chunks[sha256(data)] = data
        return sha256(data)

    def data(self, data):
        return Extent(DATA, len(data), self.chunk(data))

    def node(self, kind, size, *parts):
        return Extent(kind, size, self.chunk(node(*parts)))

    def folder(self, name, kind, content, seconds=0):
        """Returns the extent of a folder that has one entry."""
        return self.node(PAGE, 1, b"F", *entry(name, kind, content, seconds))

    def root(self, body):
        if chunks := self.chunks:
            group = b"".join(chunks.values())
            slots = b"".join(name + encode_varint(len(data)) for name, data in chunks.items())
            write_arena(
                group, encode_varint(len(group)) + b"\0" + encode_varint(len(chunks)) + slots
            )
        self.chunks = {}
        publish_root(body)

    def snapshot(self, kind, content, *image):
        """Publishes a snapshot named "forged". A disk image adds a block size and allocation
        map."""
        top = entry(b"/top", kind, content)
        self.root(
            node(
                b"S",
                length_prefixed(b"forged"),
                0,
                0,
                length_prefixed(b""),
                0,
                0,
                1,
                0,
                *top,
                *image,
            )
        )
