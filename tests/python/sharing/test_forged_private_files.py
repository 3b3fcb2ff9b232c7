"""Tests that a malformed private file, which any user could write, harms no other file."""

import os
from pathlib import Path
from typing import NamedTuple

import pytest

import shardwell as sw
from support.encrypted_reader import derive
from support.forgery import FILE, Forger, node_of, sha256
from support.private_reader import counter_mode, encode_varint, key_bytes, length_prefixed, seal

pytestmark = pytest.mark.plain_only

KEY = bytes(32)


class Sealed(NamedTuple):
    """An extent of an encrypted stream. If `name` is empty, its node does not list the chunk."""

    size: int = 0
    is_map: bool = False
    digest: bytes = b""
    name: bytes = b""


def fields_of(*extents):
    """Encodes extents, and returns the names of nodes, the names of data chunks, and the fields."""
    nodes = [one.name for one in extents if one.name and one.is_map]
    data = [one.name for one in extents if one.name and not one.is_map]
    fields = (
        encode_varint(one.size) + bytes([one.is_map]) + KEY + one.digest if one.digest else b"\0"
        for one in extents
    )
    return nodes, data, b"".join(fields)


class PrivateFileForger(Forger):
    def __init__(self, store):
        super().__init__()
        self.key = sw.UserKey.generate("map")
        self.files = store.private_files(self.key)

    def stream(self, data):
        name = self.chunk(counter_mode(KEY, data))
        return Sealed(len(data), False, name, name)

    def map(self, size, *parts):
        nodes, data, fields = fields_of(*parts)
        fields = counter_mode(KEY, fields)
        return Sealed(size, True, sha256(fields), self.chunk(node_of(nodes, data, b"M" + fields)))

    def listing(self, size):
        entry = bytes([0, 0, FILE]) + encode_varint(0o600) + bytes(3) + encode_varint(size)
        return self.stream(len(entry).to_bytes(4, "little") + entry)

    def put(self, listing=None, content=None, *, name=b"f", seconds=0, lockboxes=0, salt=0):
        """Publishes a private file, by default a valid one of four bytes, and returns its id."""
        nodes, data, fields = fields_of(listing or self.listing(4), content or self.stream(b"data"))
        top = (
            salt.to_bytes(16, "big")
            + bytes(32)
            + length_prefixed(name)
            + encode_varint(2 * seconds)
            + b"\0\1"
        )
        file_id = sha256(top[:48])[:16]
        top = seal(derive(key_bytes(self.key.text()), "map"), top + fields + b"\x80", file_id)
        self.root(
            node_of(
                nodes, data, b"U" + file_id + bytes(32) + length_prefixed(top) + bytes(lockboxes)
            )
        )
        return file_id.hex()


@pytest.fixture
def forger(store):
    return PrivateFileForger(store)


@pytest.mark.parametrize(
    "forge",
    [
        lambda s: s.put(name=b"n" * 4097),
        lambda s: s.put(seconds=2**40),
        lambda s: s.put(lockboxes=4098),
        lambda s: s.put(content=s.stream(b"data")._replace(name=b"")),
    ],
    ids=["name", "time", "lockboxes", "names of chunks"],
)
def test_a_root_that_makes_no_sense_is_left_out_of_the_list(forger, forge):
    forge(forger)
    good = forger.put(salt=1)
    assert [file.id for file in forger.files.list()] == [good]
    forger.files.get(good, "out")
    assert Path("out").read_bytes() == b"data"


def halves(forger, size=4):
    return forger.map(size, forger.stream(b"da"), forger.stream(b"ta"))


def lost(extent):
    return extent._replace(name=bytes(32))


@pytest.mark.parametrize(
    ("forge", "error", "words"),
    [
        (lambda s: (None, halves(s)._replace(digest=bytes(32))), sw.FormatError, "not the one"),
        (lambda s: (None, halves(s, 3)), sw.FormatError, "a size is wrong"),
        (lambda s: (None, halves(s, 5)), sw.FormatError, "a size is wrong"),
        (lambda s: (None, s.map(4, s.stream(b"data"))), sw.FormatError, "a size is wrong"),
        (lambda s: (s.listing(5), halves(s)), sw.FormatError, "more bytes than it has"),
        (lambda s: (s.stream(b"\xff" * 9), None), sw.FormatError, "an entry is too long"),
        (lambda s: (None, lost(halves(s))), sw.Unrecoverable, "1 file with lost chunks"),
        (lambda s: (lost(s.listing(4)), None), sw.Unrecoverable, "to list all of this"),
    ],
)
def test_a_file_that_does_not_add_up_is_not_written(forger, forge, error, words):
    file = forger.put(*forge(forger))
    with pytest.raises(error, match=words):
        forger.files.get(file, "into/out")
    assert not os.path.exists("into") or not os.listdir("into")


def test_the_start_of_two_ids_means_neither(forger):
    first, second = (forger.put(salt=salt) for salt in (65068, 84470))
    assert first[:8] == second[:8]
    with pytest.raises(sw.InvalidArgument, match="could mean several files"):
        forger.files.remove(first[:8])
    assert len(forger.files.list()) == 2
