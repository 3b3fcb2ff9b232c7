"""Tests malformed commits and trees of a volume, written from docs/formats/volume.md."""

import hashlib
from pathlib import Path

import pytest

import shardwell as sw
from support.files import noise
from support.forgery import DATA, PAGE, Extent, Forger, node, with_checksum
from support.private_reader import encode_varint, length_prefixed
from support.stores import DEVICES

pytestmark = pytest.mark.plain_only

FRESH, COPY, TABLE, WRITE, RESIZE = (bytes([kind]) for kind in range(5))
TAG = b"the tag."
NAME = b"d" + (1).to_bytes(8, "big") + b"f"
INODE = b"f" + (9).to_bytes(8, "big")
LOG_LINE = TAG + b"\0\0\x09" + bytes(5)


@pytest.fixture
def volume(store):
    made = store.volume("v")
    made.write("old", b"kept")
    return made


def commit(records, *, parent=None, tag=TAG):
    """Writes version 3 of the `volume` fixture. Each record is a key, its fields and its
    content."""
    (last,) = Path("disk0/journal").glob("*.2.e*")
    before = last.read_bytes()[5:13]
    body = b"SV\1\0" + (parent or before) + b"".join(map(length_prefixed, sum(records, ())))
    entry = with_checksum(b"SWJE\1" + tag + before + b"\0" + body)
    for device in DEVICES:
        Path(device, "journal", last.name.replace(".2.", ".3.")).write_bytes(entry)


LOG = (b"v", LOG_LINE, b"")


@pytest.mark.parametrize(
    ("records", "options", "words"),
    [
        ([], {}, "it has no line for the log"),
        ([LOG], {"parent": bytes(8)}, "does not follow the version before it"),
        ([LOG], {"tag": bytes(8)}, "has the tag of another"),
    ],
)
def test_a_wrong_commit_ends_the_history(volume, records, options, words):
    commit(records, **options)
    with pytest.raises(sw.Unrecoverable, match=f"version 3 .* cannot be read.*{words}"):
        volume.read("old")
    assert volume.read("old", 2) == b"kept"


@pytest.mark.parametrize(
    ("records", "words"),
    [
        ([], "no record of a file that it names"),
        ([(INODE, RESIZE + b"\4", b"")], "the journal of a file has no start"),
        ([(INODE, COPY + b"\x09\3", b"")], "a copy of a later one"),
        ([(INODE, FRESH + WRITE + b"\0\5", b"data")], "a piece is outside its source"),
    ],
)
def test_a_wrong_file_in_a_commit_spoils_no_other(volume, records, words):
    commit([(NAME, b"\x09", b""), *records, LOG])
    with pytest.raises(sw.FormatError, match=words):
        volume.read("f")
    assert volume.read("old") == b"kept"


@pytest.mark.parametrize("swap", [False, True], ids=["gone", "of another write"])
def test_a_coded_commit_needs_its_own_shares(volume, swap):
    volume.write("a", noise(2000, 1))
    volume.write("b", noise(2000, 2))
    for device in DEVICES:
        earlier, later = sorted(Path(device, "journal").glob("*.s*"))
        later.unlink()
        if swap:
            later.write_bytes(earlier.read_bytes())
    again = sw.Store.open("store").volume("v", create=False)
    with pytest.raises(sw.Unrecoverable, match="other bytes than" if swap else "no shard of it"):
        again.read("b")
    assert again.read("a", 3) == noise(2000, 1)


def inodes(*numbers):
    return b"".join(number.to_bytes(8, "big") for number in numbers)


def test_a_link_that_is_written_as_the_format_says_is_found(volume):
    attributes = b"\1" + length_prefixed(b"k") + length_prefixed(b"v")
    digest = hashlib.sha256(attributes).digest()[:16]
    link = inodes(2, 1) + digest
    listed = [b"b" + inodes(1, 2) + digest, b"k" + digest + link]
    commit([*((key, b"\1", b"") for key in listed), (b"l" + link, attributes, b""), LOG])
    expected = [sw.VolumeLink("old", "", {"k": "v"})]
    assert volume.links("", backwards=True) == volume.query_links({"k": "v"}) == expected


TO_NINE = (b"l" + inodes(1, 9) + bytes(16), b"\0", b"")


@pytest.mark.parametrize(
    ("records", "words"),
    [
        ([(b"b" + inodes(1, 2) + bytes(16), b"\1", b"")], "a link that it does not have"),
        ([(b"b" + inodes(1), b"\1", b"")], "bad key in a volume"),
        ([TO_NINE], "a file that has no name"),
        ([TO_NINE, (b"p" + inodes(9, 9) + b"loop", b"\1", b"")], "too deep"),
        ([(b"s", b"\0\1\3", b"")], "format version 3, and this release reads version 2"),
    ],
)
def test_a_wrong_index_is_refused(volume, records, words):
    commit([*records, LOG])
    with pytest.raises(sw.Error, match=words):
        volume.links("", backwards=True) + volume.links("")


def page(forger, height, *records):
    """A record is a key, its fields and perhaps its source. All are of version 1."""
    parts = []
    for key, fields, *source in records:
        parts += [
            0,
            length_prefixed(key),
            int(not parts),
            length_prefixed(fields),
            len(source),
            *source,
        ]
    return forger.node(PAGE, 1, b"B", height, *parts)


def tree(forger, steps, source):
    """Returns the tree of a volume with one file, whose record has these steps and this source."""
    records = (NAME, b"\x09"), (INODE, FRESH + steps, source), (b"s", b"\0\1\1"), (b"v", LOG_LINE)
    return page(forger, 0, *records)


@pytest.mark.parametrize(
    ("forge", "words"),
    [
        (lambda f: page(f, 0), "it is empty"),
        (lambda f: page(f, 0, (b"k" * 513, b"")), "a key is too long"),
        (lambda f: page(f, 0, (b"b", b""), (b"a", b"")), "its keys are not in order"),
        (lambda f: page(f, 1, (b"z", b"", page(f, 1, (b"z", b"")))), "its height is wrong"),
        (lambda f: tree(f, TABLE + b"\1", f.node(PAGE, 4, b"T")), "a size is wrong"),
        (lambda f: tree(f, WRITE + b"\0\4", f.data(b"x")._replace(size=4)), "chunk is too short"),
    ],
)
def test_a_wrong_tree_is_refused(store, forge, words):
    forger = Forger()
    forger.root(node(b"V", length_prefixed(b"v"), 1, 1, 1, forge(forger)))
    with pytest.raises(sw.FormatError, match=words):
        store.volume("v", create=False).read("f")


def test_a_lost_chunk_is_not_read_as_zeros(store):
    forger = Forger()
    top = tree(forger, WRITE + b"\0" + encode_varint(4), Extent(DATA, 4, bytes(32)))
    forger.root(node(b"V", length_prefixed(b"v"), 1, 1, 1, top))
    with pytest.raises(sw.Unrecoverable, match="too few good shards are left to read chunk 0000"):
        store.volume("v", create=False).read("f")
