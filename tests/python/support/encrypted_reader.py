"""An independent reader of encrypted stores.

It is written from docs/formats/encrypted-store.md and docs/formats/store.md, to show that those
pages are complete.
"""

import ctypes
import hashlib
import hmac
import io
import struct
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from support.shard_reader import h64

ENVELOPE_BYTES = 5 + 32 + 64


def read_varint(stream):
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte - 128 + 128 * read_varint(stream)


def derive(key, purpose, length=32):
    return HKDF(SHA256(), length, None, f"shardwell 1 {purpose}".encode()).derive(key)


def unseal(key, sealed, place):
    message_key = hmac.digest(key, sealed[-40:-16], "sha256")
    return AESGCM(message_key).decrypt(bytes(12), sealed[:-40] + sealed[-16:], place)


def unpad(padded):
    stripped = padded.rstrip(b"\0")
    assert stripped[-1] == 0x80
    return stripped[:-1]


def decompress(frame, size, prefix=b""):
    zstd, out = ctypes.CDLL("libzstd.so.1"), ctypes.create_string_buffer(size)
    zstd.ZSTD_createDCtx.restype = ctypes.c_void_p
    context = ctypes.c_void_p(zstd.ZSTD_createDCtx())
    zstd.ZSTD_DCtx_refPrefix(context, prefix, ctypes.c_size_t(len(prefix)))
    sizes = ctypes.c_size_t(size), ctypes.c_size_t(len(frame))
    written = zstd.ZSTD_decompressDCtx(context, out, sizes[0], frame, sizes[1])
    zstd.ZSTD_freeDCtx(context)
    assert written == size
    return out.raw


class Stored(NamedTuple):
    """A chunk as an arena has it. `data` is a delta if there are `bases`, and else the chunk."""

    size: int
    data: bytes
    bases: list
    features: list


def read_list(stream, read_item):
    return [read_item() for _ in range(read_varint(stream))]


def read_arena(groups, summary, open_group=lambda stored, first_name: stored):
    """Returns what an arena of either version stores, by name and in order."""
    fields, groups, found = io.BytesIO(summary), io.BytesIO(groups), {}
    version = {b"SWAR\1": 1, b"SWAR\2": 2}[fields.read(5)]
    _kind = read_varint(fields)
    all_bases = read_list(fields, lambda: fields.read(32)) if version == 2 else []

    def whole():
        name, size = fields.read(32), read_varint(fields)
        features = read_list(fields, lambda: fields.read(5)) if version == 2 else []
        return name, size, Stored(size, b"", [], features)

    def delta():
        name, size, length = fields.read(32), read_varint(fields), read_varint(fields)
        bases = read_list(fields, lambda: all_bases[read_varint(fields)])
        return name, length, Stored(size, b"", bases, [])

    while fields.tell() < len(summary):
        stored_bytes, encoding = read_varint(fields), read_varint(fields)
        checksum = fields.read(8) if encoding >= 2 else None
        entries = read_list(fields, delta if checksum else whole)
        group = open_group(groups.read(stored_bytes), entries[0][0])
        if encoding in (1, 3):
            group = decompress(group, sum(length for _, length, _ in entries))
        assert checksum in (None, h64(group).to_bytes(8, "little"))
        parts = io.BytesIO(group)
        found |= {name: it._replace(data=parts.read(length)) for name, length, it in entries}
    assert groups.read() == b""
    return found


def without_origin(record):
    """Returns version 1 of a root record or a catalog update. Its epoch must be under 128."""
    return record[:4] + b"\1" + record[22:] if record[4] == 2 else record


def signed_records(device, magic):
    """Maps the path of each signed record of one kind to its bytes without the signature."""
    found = {
        path: path.read_bytes() for path in Path(device, "catalog").iterdir() if path.is_file()
    }
    return {
        path: stored[ENVELOPE_BYTES:]
        for path, stored in found.items()
        if stored.startswith(b"SWSG") and stored[ENVELOPE_BYTES:].startswith(magic)
    }


class EncryptedStoreReader:
    """Derives the keys of a store that has one password, and decrypts its records and arenas."""

    def __init__(self, device, password):
        (record,) = signed_records(device, b"SWKY").values()
        head, salt, cost = record[:22], record[5:21], record[21]
        wrapping = hashlib.scrypt(password, salt=salt, n=2**cost, r=8, p=1, dklen=32)
        self.master = unseal(wrapping, record[22:94], head)
        self.sealing = derive(self.master, "seal")
        self.signing = Ed25519PrivateKey.from_private_bytes(derive(self.master, "sign"))
        self.public = self.signing.public_key().public_bytes_raw()
        self.store_id = b"\x5e\xa1\xed" + hashlib.sha256(self.public).digest()[3:16]
        self.nonces = []

    def proof(self, message):
        return self.public + self.signing.sign(message)

    def name(self, chunk):
        return hmac.digest(derive(self.master, "name"), chunk, "sha256")

    def roots(self, record):
        """Decrypts a root record that has fewer than 128 roots."""
        record = without_origin(record)
        end = 6 + 16 * record[5]
        return unpad(self._open(record[end:], record[:end]))

    def stored(self, arena, arena_id):
        """Verifies and decrypts an arena, and returns what it stores by name, in order."""
        digest = hashlib.sha256(arena[:-128]).digest()
        assert arena[-128:] == digest + self.proof(b"SWAV\1" + arena_id + digest)
        end = len(arena) - 128 - 44
        footer = self._open(arena[end:-128], struct.pack("<cQ", b"F", end) + arena_id)
        start = end - int.from_bytes(footer, "little")
        summary = unpad(self._open(arena[start:end], struct.pack("<cQ", b"S", start) + arena_id))
        return read_arena(
            arena[:start], summary, lambda group, name: self._open(group, b"G" + bytes(8) + name)
        )

    def chunks(self, arena, arena_id, others=None):
        """Returns an arena's chunks by name, in order. `others` has the bases that it lacks."""
        stored, found = self.stored(arena, arena_id), {}
        whole = {name: it.data for name, it in stored.items() if not it.bases} | (others or {})
        for name, it in stored.items():
            prefix = b"".join(whole[base] for base in it.bases)
            found[name] = decompress(it.data, it.size, prefix) if it.bases else it.data
            assert self.name(found[name]) == name
        return found

    def _open(self, sealed, place):
        self.nonces.append(sealed[-40:-16])
        return unseal(self.sealing, sealed, place)
