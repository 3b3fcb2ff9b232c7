"""A private file may come from a stranger. One that makes no sense harms no other."""

import os
from pathlib import Path
from typing import NamedTuple

import pytest

import shardwell as sw
from support.forgery import FILE, Forger, node_of, sha256
from support.private_reader import counted, counter_mode, key_bytes, number, seal
from support.sealed_reader import derive

pytestmark = pytest.mark.plain_only

KEY = bytes(32)


class Sealed(NamedTuple):
    """An extent of a sealed stream. Without a name, it is not in its node's lists."""

    size: int = 0
    is_map: bool = False
    digest: bytes = b""
    name: bytes = b""


def fields_of(*extents):
    """The lists of nodes and of data, and the fields."""
    nodes = [one.name for one in extents if one.name and one.is_map]
    data = [one.name for one in extents if one.name and not one.is_map]
    fields = (
        number(one.size) + bytes([one.is_map]) + KEY + one.digest if one.digest else b"\0"
        for one in extents
    )
    return nodes, data, b"".join(fields)


class Stranger(Forger):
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
        entry = bytes([0, 0, FILE]) + number(0o600) + bytes(3) + number(size)
        return self.stream(len(entry).to_bytes(4, "little") + entry)

    def put(self, listing=None, content=None, *, name=b"f", seconds=0, lockboxes=0, salt=0):
        """By default, a file of four bytes."""
        nodes, data, fields = fields_of(listing or self.listing(4), content or self.stream(b"data"))
        top = salt.to_bytes(16, "big") + bytes(32) + counted(name) + number(2 * seconds) + b"\0\1"
        file_id = sha256(top[:48])[:16]
        top = seal(derive(key_bytes(self.key.text()), "map"), top + fields + b"\x80", file_id)
        self.root(
            node_of(nodes, data, b"U" + file_id + bytes(32) + counted(top) + bytes(lockboxes))
        )
        return file_id.hex()


@pytest.fixture
def stranger(store):
    return Stranger(store)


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
def test_a_root_that_makes_no_sense_is_left_out_of_the_list(stranger, forge):
    forge(stranger)
    good = stranger.put(salt=1)
    assert [file.id for file in stranger.files.list()] == [good]
    stranger.files.get(good, "out")
    assert Path("out").read_bytes() == b"data"


def halves(stranger, size=4):
    return stranger.map(size, stranger.stream(b"da"), stranger.stream(b"ta"))


def lost(extent):
    return extent._replace(name=bytes(32))


@pytest.mark.parametrize(
    ("forge", "error", "words"),
    [
        (lambda s: (None, halves(s)._replace(digest=bytes(32))), sw.FormatError, "not the one"),
        (lambda s: (None, halves(s, 3)), sw.FormatError, "a size is wrong"),
        (lambda s: (None, halves(s, 5)), sw.FormatError, "a size is wrong"),
        (lambda s: (s.listing(5), halves(s)), sw.FormatError, "more bytes than it has"),
        (lambda s: (s.stream(b"\xff" * 9), None), sw.FormatError, "an entry is too long"),
        (lambda s: (None, lost(halves(s))), sw.Unrecoverable, "1 file with lost chunks"),
        (lambda s: (lost(s.listing(4)), None), sw.Unrecoverable, "to list all of this"),
    ],
)
def test_a_file_that_does_not_add_up_is_not_written(stranger, forge, error, words):
    file = stranger.put(*forge(stranger))
    with pytest.raises(error, match=words):
        stranger.files.get(file, "into/out")
    assert not os.path.exists("into") or not os.listdir("into")


def test_the_start_of_two_ids_means_neither(stranger):
    first, second = (stranger.put(salt=salt) for salt in (65068, 84470))
    assert first[:8] == second[:8]
    with pytest.raises(sw.InvalidArgument, match="could mean several files"):
        stranger.files.remove(first[:8])
    assert len(stranger.files.list()) == 2
