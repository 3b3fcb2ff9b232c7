"""Makes a small vault, and inspects and forges its blocks."""

import hashlib
import random
from pathlib import Path

import shardwell as sw

DATA = random.Random(1).randbytes(2500)
BLOCK = slice(5, -16)


def archive_paths(count=6):
    return [f"a{number}" for number in range(count)]


def make_vault(count=6, **options):
    """Creates the vault `v` on `count` archives, holding DATA as "the-name"."""
    vault = sw.Vault.create("v", archive_paths(count), object_bytes=1024, **options)
    vault.put("the-name", DATA)
    return vault


def blocks(archive):
    return sorted(Path(archive, "blocks").iterdir())


def block_contents(archive):
    return {path.name: path.read_bytes() for path in blocks(archive)}


def is_shard(path):
    return path.read_bytes()[5:11] == b"SWshrd"


def forge_block(path, at=200, bits=1):
    """Changes a block and updates its checksum, as docs/formats/vault.md describes it."""
    label = (path.parent.parent / "vault-label").read_bytes()
    stored = bytearray(path.read_bytes())
    stored[at] ^= bits
    covered = label[5:21] + label[-17:-16] + bytes.fromhex(path.name)
    stored[-16:] = hashlib.sha256(covered + hashlib.sha256(stored[BLOCK]).digest()).digest()[:16]
    path.write_bytes(stored)


def is_clean(report):
    return not (any(report.bad_blocks) or report.disputed_stripes or report.damaged_stripes)
