"""Tests that the archives in released/ have each kind of record, and follow docs/formats.

Only the independent readers are used here, and no code of shardwell.
"""

import lzma
import re
from pathlib import Path

import pytest

from support import released_stores as released
from support.files import contents
from support.mappings import name_of
from support.node_reader import Chunks, Fields, Node, without_checksum
from support.released_checks import (
    DEVICES,
    FULL_STORES,
    LARGE_STORES,
    NEW_STORES,
    STORES,
    password_of,
    unpack,
)
from support.shard_reader import h64, read_shard
from support.store_reader import StoreReader
from support.volume_reader import VolumeReader

pytestmark = pytest.mark.own_encryption

ROOT = Path(__file__).resolve().parents[3]

IN_FORMAT_1 = {"SWCF 1", "SWNT 1", "SWTM 1", "SWAM 1", "SWJE 1", "SV 1", "coded entry", "lockbox"}
IN_FORMAT_1 |= {f"node {kind}" for kind in "LFSPVBTU"}
IN_FORMAT_2 = {"SWCF 2", "SWNT 2", "node S", "node N", "end of a series"}
IN_FORMAT_2 |= {"sources", "pause", "followed symlinks", "left out"}
IN_FULL = {"SWCP 2", "kept", "dropped", "SWWO 1", "delta", "sketch", "chunker minimum"}
IN_FULL |= {"given time", "purge that is due", "purge that was held up", "chosen code"}
IN_FULL |= {"SWJE 1", "SV 1", "SH 1", "SA 1", "held tree", "held content", "ranges of versions"}
IN_FULL |= {"generation", "copied volume", "SWAM 1", "lockbox"}
IN_FULL |= {f"node {kind}" for kind in "LFPVBTUHGR"} | {f"key {kind}" for kind in "lbkap"}
IN_LARGE = {"page", "fan-out", "placements", "sizes of shards", "SWCP 2", "SWAT 1", "use"}
IN_LARGE |= {"chunker fixed", "default code"}
IN_ENCRYPTED = {"SWSG 1", "SWKY 1", "signed digest"}
KINDS = {
    "plain-1": IN_FORMAT_1 | {"SWRT 1", "SWAR 1"},
    "encrypted-1": IN_FORMAT_1 | IN_ENCRYPTED | {"SWRS 1", "SWKR 1"},
    "plain-2": IN_FORMAT_2 | IN_FULL | {"SWRT 2", "SWAR 2", "coded entry", "node M"},
    "encrypted-2": IN_FORMAT_2 | IN_FULL | IN_ENCRYPTED | {"SWRS 2", "SWKR 1", "coded entry"},
    "plain-upgraded-2": IN_FORMAT_2 | IN_FULL | {"SWCF 1", "SWRT 1", "SWRT 2", "SWAR 2"},
    "encrypted-upgraded-2": IN_FORMAT_2 | IN_FULL | IN_ENCRYPTED | {"SWCF 1", "SWRS 1", "SWRS 2"},
    "plain-large-2": IN_FORMAT_2 | IN_LARGE,
    "encrypted-large-2": IN_FORMAT_2 | IN_LARGE | IN_ENCRYPTED | {"moved"},
    "plain-less-2": IN_FORMAT_2 | {"lanes", "chunker gear", "delta"},
}

# The magic numbers that no archive needs.
CACHES = {"SWCK", "SWFS", "SWHL", "SWIC", "SWIX", "SWNM", "SWSX"}
ONLY_SIGNED = {"SWAV", "SWJN"}  # The readers check those signatures.
PASSING = {"SWMR", "SWVP"}  # A multicast request, and a vault's note of an unfinished change.


def read_volumes(store):
    work = VolumeReader(store, "work")
    for number, content in enumerate(released.VERSIONS):
        assert work.read("file", int(Path(f"{number}.version").read_text())) == content
    assert VolumeReader(store, "reverted").read("file") == b"two piece"


def read_new_volumes(store):
    linked = VolumeReader(store, "linked")
    assert linked.links(int(Path("linked.version").read_text())) == released.EARLY_LINKS
    assert linked.links() == released.LATE_LINKS
    for name, content in {
        "copied": b"copied",
        "arriving": b"arriving",
        "held": released.HELD,
    }.items():
        assert VolumeReader(store, name).read("file") == content


@pytest.mark.parametrize("name", [*STORES, *NEW_STORES])
def test_a_reader_of_the_pages_finds_the_content_and_each_kind_of_record(name):
    unpack(name)
    store = StoreReader(DEVICES, password_of(name))
    store.read_notes()
    snapshots, puts = store.snapshots(), store.puts()
    if name in NEW_STORES:
        drafts = [files["linked/text"] for series, files in snapshots if series == "drafts"]
        assert drafts == released.DRAFTS
    if name in LARGE_STORES:
        assert puts == {name_of(put): put for put in released.CROWD}
    if name in (*STORES, *FULL_STORES):
        assert dict(snapshots)["files"] == {
            **released.FILES,
            "hard link": released.FILES["notes.txt"],
        }
        assert dict(snapshots)["image"] == {"": released.IMAGE}
        assert puts == {name_of(released.PUT): released.PUT}
        read_volumes(store)
    if name in FULL_STORES:
        read_new_volumes(store)
    assert KINDS[name] - store.kinds == set()


def checked_fields(path, magic):
    fields = Fields(without_checksum(path.read_bytes()))
    assert fields.take(5) == magic + b"\1"
    return fields


def test_a_reader_of_the_page_finds_the_content_of_a_chunk_store():
    unpack("chunks-2")
    chunks, found = Chunks(), {}
    for path, arena in contents("chunks/chunks").items():
        chunks.add_arena(arena, bytes.fromhex(path.name))
    for path in contents("chunks/puts"):
        record = checked_fields(path, b"SWPR")
        assert record.id().hex() == path.name
        for put, body in record.to_the_end(record.id, record.text):
            if not Path("chunks/releases", put.hex()).exists():
                node = Node(body)
                name, extent = node.name(), node.extent()
                found[name.hex()] = chunks.content(extent)
    assert found == {name_of(content): content for content in (*released.DRAFTS, released.PUT)}
    assert "delta" in chunks.kinds and contents("chunks/releases")
    for folder in ("claims", "retirements"):
        (notice,) = (checked_fields(path, b"SWCN") for path in contents(f"chunks/{folder}"))
        assert notice.signed() > 0 and notice.list_of(notice.id) and not notice.more()


def test_a_bloom_filter_has_the_bits_that_the_page_gives():
    unpack("chunks-2")
    stored, bits = checked_fields(Path("bloom"), b"SWBF").read(), 0
    for key in map(h64, released.BLOOM_KEYS):
        line, mixed = (key >> 32) * (len(stored) // 32) >> 32, key * 0x9E3779B97F4A7C15 % 2**64
        for i in range(8):
            bits |= 1 << (256 * line + 32 * i + (mixed >> (24 + 5 * i) & 31))
    assert stored == bits.to_bytes(len(stored), "little")


class Field:
    """GF(2^w), by tables of the powers of x."""

    def __init__(self, polynomial):
        self.bytes, self.powers = polynomial.bit_length() // 8, [1]
        for _ in range(256**self.bytes - 2):
            doubled = 2 * self.powers[-1]
            self.powers.append(min(doubled, doubled ^ polynomial))
        self.logs = {power: log for log, power in enumerate(self.powers)}

    def ratio(self, above, below=()):
        """The product of `above`, over that of `below`."""
        if 0 in above:
            return 0
        log = sum(map(self.logs.get, above)) - sum(map(self.logs.get, below))
        return self.powers[log % len(self.powers)]

    def dot(self, factors, blocks):
        """The words of the sum of the blocks, each times its factor."""
        total = [0] * (len(blocks[0]) // self.bytes)
        for factor, block in zip(factors, blocks, strict=True):
            for at in range(len(total)):
                word = int.from_bytes(block[at * self.bytes :][: self.bytes], "little")
                total[at] ^= self.ratio([factor, word])
        return total


def payloads(specs, spec):
    paths = sorted(Path(f"code{specs.index(spec)}").iterdir())
    return [read_shard(path.read_bytes())[1] for path in paths]


@pytest.mark.parametrize(
    ("archive", "specs", "spec", "k", "polynomial"),
    [
        ("loose-1", released.SPECS, "rs:3+2,w=8", 3, 0x11D),
        ("loose-2", released.NEW_SPECS, "rs:250+8", 250, 0x1100B),
    ],
)
def test_the_default_parity_is_that_of_the_page(archive, specs, spec, k, polynomial):
    unpack(archive)
    field, blocks = Field(polynomial), payloads(specs, spec)
    for i in range(k, len(blocks)):
        row = [field.ratio([i, j ^ k], [k, i ^ j]) for j in range(k)]
        assert field.dot(row, blocks[:k]) == field.dot([1], [blocks[i]])


def test_the_parity_of_less_is_that_of_the_page():
    unpack("loose-2")
    fields = {8: Field(0x11D), 16: Field(0x1100B)}
    rows = [(2, 2, 8, 2), (3, 2, 8, 2), (3, 3, 8, 14), (4, 2, 8, 6), (4, 3, 8, 2), (4, 4, 8, 14)]
    for spec, (m, a, width, g) in zip(released.NEW_SPECS, [*rows, (4, 4, 16, 2)], strict=False):
        field, blocks = fields[width], payloads(released.NEW_SPECS, spec)
        slots = sorted(range(len(blocks)), key=lambda t: (-(t % (a + 1)), t))
        size = len(blocks[0]) // a
        for z in range(a):
            layer = {
                field.ratio([g] * (t * a + j)): block[j * size :][:size]
                for t, block in zip(slots, blocks, strict=True)
                for j in range(a)
                if z in (j, t % (a + 1))
            }
            for r in range(m):
                factors = [field.ratio([point] * r) for point in layer]
                assert not any(field.dot(factors, list(layer.values()))), spec


def test_each_format_in_the_source_has_a_page_and_an_archive():
    source = "".join(path.read_text() for path in (ROOT / "include").rglob("*.hpp"))
    pages = "".join(path.read_text() for path in (ROOT / "docs/formats").iterdir())
    known = set().union(*KINDS.values())
    stored = b"".join(lzma.decompress(path.read_bytes()) for path in released.FOLDER.iterdir())
    magics = set(re.findall(r'"(SW[A-Z]{2})"', source)) - CACHES
    defined = re.findall(r'Magic = "(S[A-Z]+)"', source)
    assert len(set(defined)) == len(defined) > 20, "two formats have one magic number"
    for magic in magics:
        assert magic in pages
        is_stored = magic.encode() in stored or f"{magic} 1" in known
        assert is_stored or magic in ONLY_SIGNED | PASSING, magic
    nodes = set(re.findall(r"char k(?:\w+Node|Kind) = '(.)'", source))
    assert {f"node {kind}" for kind in nodes} == {kind for kind in known if kind[:5] == "node "}
