"""What the archives in released/ were given, by make_released.py. No value here may change."""

import hashlib
import os
from pathlib import Path

FOLDER = Path(__file__).resolve().with_name("released")
PASSWORD = "a password for the tests"
REMOVED_PASSWORD = "one that was removed"
ARCHIVES = [f"archive{number}" for number in range(6)]


def noise(seed, size_bytes):
    """Returns pseudorandom bytes that are the same in every version of Python."""
    return hashlib.shake_128(seed.encode()).digest(size_bytes)


FILES = {
    "empty": b"",
    "notes.txt": b"a line of text\n" * 3000,
    "folder/noise": noise("file", 9000),
    "sparse": bytes(1 << 20) + b"end",
    os.fsdecode(b"caf\xe9"): b"a name that is not UTF-8",
}
MODIFIED_NS = 1_700_000_000_123_456_789
PUT = noise("put", 100)
IMAGE = noise("image", 4096) + bytes(8192) + b"tail"
# The first two versions are packed. The journal has a coded entry and a copied one.
VERSIONS = [b"first", b"second", noise("volume", 9000), b"fourth"]
SECRET = noise("vault", 1500)
LOOSE = noise("loose", 300)
# One of each family, matrix and representation. Parity that changed would decode to other bytes.
SPECS = [
    *(f"rs:3+2,{option}" for option in ("w=4", "w=8", "w=16", "w=32", "w=16,layout=planes")),
    "rs:3+2,w=16,field=composite",
    *(f"rs:3+2,matrix={name}" for name in ("isal", "isal-cauchy", "backblaze", "zfec", "jerasure")),
    *("raid6:3", "mirror:3", "lrc:4+4,groups=2", "chain:4,d=3", "stepped:4,d=3", "hd:4,d=4"),
    *("spc:4", "rdp:4", "evenodd:6", "xcode:3", "star:6", "xor:3,parity=3/5/6"),
]

# The rest is in the archives from version 2 on.


def words(seed, count):
    """Returns text that compresses well, and yet is cut in irregular places."""
    vocabulary = b"shard arena chunk parity stripe device scrub delta".split()
    return b" ".join(vocabulary[byte % 8] for byte in noise(seed, count))


_FIRST = words("draft", 2500) + noise("draft", 3000)
# They share no chunk, and each is stored as deltas of the other.
DRAFTS = [_FIRST, bytes(byte ^ (at % 1000 == 0) for at, byte in enumerate(_FIRST))]
GIVEN_TIME = "2020-02-29T12:00:00+00:00"
PAPERS = {"kept": b"it stays", "shared": FILES["folder/noise"], "secret": noise("secret", 100)}
HELD = b"too much for a journal entry. " * 300_000
# The attributes of the files of the volume "linked". They are too many for one page of its tree.
STAGES = {f"file{number}": {"stage": f"stage{number % 3}"} for number in range(12)}
# Its links, as source, target and attributes: at the version in linked.version, and at the end.
EARLY_LINKS = [("file0", "file1", {}), ("file0", "file2", {"role": "input"})]
LATE_LINKS = [("file0", "file2", {"role": "output"}), ("file3", "file0", {"role": "input"})]
CROWD = [f"put number {number}".encode() for number in range(9)]

NEW_SPECS = [
    *("less:4+2", "less:3+3,sub_blocks=2", "less:3+3", "less:4+4,sub_blocks=2"),
    *("less:4+4,sub_blocks=3", "less:10+4", "less:13+4"),  # One for each row of the page's table.
    *("rs:5+3,matrix=leopard", "rs:5+3,matrix=leopard,w=16"),
    *("rs:5+3,matrix=rs-simd", "rs:3+5,matrix=rs-simd"),  # Its high rate, and its low one.
    "rs:250+8",  # The default for over 256 blocks is w=16.
]
SMALL_BLOCKS = {"block_bytes": 16, "segment_bytes": 256, "inner_parity": "4+1", "sign": True}
BLOOM_KEYS = [b"key %d" % number for number in range(40)]
DISK = noise("disk", 4096) * 2 + bytes(4096) + words("disk", 300)
