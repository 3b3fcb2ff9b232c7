"""Writes what no release would, by docs/formats.md, with every checksum and name in order."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from support.private_reader import counted, number, publish
from support.sealed import CODE
from support.stores import DEVICES

HOLE, DATA, LIST, PAGE = range(4)
FILE, FOLDER = range(2)


def sha256(data):
    return hashlib.sha256(data).digest()


def with_checksum(data):
    return data + sha256(data)[:16]


class Extent(NamedTuple):
    kind: int
    size: int
    name: bytes = b""


def node(*parts):
    """Its payload is the parts: bytes, numbers and extents."""
    nodes, data, payload = [], [], b""
    for part in parts:
        if isinstance(part, Extent):
            payload += number(part.kind) + number(part.size)
            if part.name:
                (data if part.kind == DATA else nodes).append(part.name)
        else:
            payload += number(part) if isinstance(part, int) else part
    return node_of(nodes, data, payload)


def node_of(nodes, data, payload):
    lists = (number(len(names)) + b"".join(names) for names in (nodes, data))
    return b"SN\1" + b"".join(lists) + payload


def entry(name, kind, content, seconds=0):
    """The parts of a folder's entry."""
    return counted(name), kind, 0o700, os.geteuid(), os.getegid(), 2 * seconds, 0, 0, 0, content


def write_arena(groups, summary):
    """To an rs:4+2 store on DEVICES. `summary` is what follows its kind."""
    summary = b"SWAR\1\0" + summary
    arena_id = os.urandom(16).hex()
    arena = groups + summary + len(summary).to_bytes(4, "little")
    for position, shard in enumerate(CODE.encode(arena, object_id=arena_id, sign=True)):
        folder = Path(DEVICES[position], "arenas")
        folder.mkdir(exist_ok=True)
        (folder / f"{arena_id}.{position}").write_bytes(shard)


class Forger:
    """Collects chunks, and stores them with the next root."""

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
        """It has one entry."""
        return self.node(PAGE, 1, b"F", *entry(name, kind, content, seconds))

    def root(self, body):
        if chunks := self.chunks:
            group = b"".join(chunks.values())
            slots = b"".join(name + number(len(data)) for name, data in chunks.items())
            write_arena(group, number(len(group)) + b"\0" + number(len(chunks)) + slots)
        self.chunks = {}
        publish(body)

    def snapshot(self, kind, content, *image):
        """It is named "forged". `image` is a block size and an allocation map."""
        top = entry(b"/top", kind, content)
        self.root(node(b"S", counted(b"forged"), 0, 0, counted(b""), 0, 0, 1, 0, *top, *image))
