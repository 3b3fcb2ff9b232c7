"""An independent reader and writer of private files, from docs/formats/private-files.md.

It works only on a store that is not encrypted.
"""

import hashlib
import hmac
import io
import os
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from support.arenas import arena_bytes, arenas_by_size
from support.catalogs import plant_record
from support.encrypted_reader import (
    decompress,
    derive,
    read_arena,
    read_varint,
    unpad,
    unseal,
    without_origin,
)


def key_bytes(text):
    assert hashlib.sha256(text[:-8].encode()).hexdigest()[:8] == text[-8:]
    return bytes.fromhex(text[-72:-8])


def read_prefixed(stream):
    return stream.read(read_varint(stream))


def counter_mode(key, data):
    return Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor().update(data)


def converge(secret, data):
    return counter_mode(hmac.digest(derive(secret, "converge"), data, "sha256"), data)


def public_of(private):
    return X25519PrivateKey.from_private_bytes(private).public_key().public_bytes_raw()


def agree(private, public, purpose):
    peer = X25519PublicKey.from_public_bytes(public)
    return derive(X25519PrivateKey.from_private_bytes(private).exchange(peer), purpose)


def stored_chunks():
    found = {}
    for arena in map(arena_bytes, arenas_by_size()):
        start = len(arena) - 4 - int.from_bytes(arena[-4:], "little")
        stored = read_arena(arena[:start], arena[start:-4])
        found |= {name: chunk.data for name, chunk in stored.items() if not chunk.bases}
    return found


def parse_node(data):
    """Returns a node's lists of data chunks and of child nodes, and its payload."""
    stream = io.BytesIO(data)
    assert stream.read(3) == b"SN\1"
    nodes, chunks = ([stream.read(32) for _ in range(read_varint(stream))] for _ in range(2))
    return (chunks, nodes), stream.read()


def read_extent(fields, names, chunks):
    if not (size := read_varint(fields)):
        return b""
    is_map, key, digest = read_varint(fields), fields.read(32), fields.read(32)
    sealed = chunks[names[is_map].pop(0)]
    if is_map:
        inner, payload = parse_node(sealed)
        assert payload[:1] == b"M"
        sealed = payload[1:]
    assert hashlib.sha256(sealed).digest() == digest
    opened = counter_mode(key, sealed)
    if not is_map:
        return decompress(opened, size) if len(opened) < size else opened
    parts, whole = io.BytesIO(opened), b""
    while len(whole) < size:
        whole += read_extent(parts, inner, chunks)
    return whole


class Root:
    """Parses a root record that holds one private file, whether or not that root is live."""

    def __init__(self, path):
        self.body = read_prefixed(io.BytesIO(without_origin(path.read_bytes())[21:]))
        self.names, payload = parse_node(self.body)
        fields = io.BytesIO(payload)
        assert fields.read(1) == b"U"
        self.id, self.ephemeral, self.top = fields.read(16), fields.read(32), read_prefixed(fields)
        self.lockboxes = []
        while fields.tell() < len(payload):
            self.lockboxes.append(read_prefixed(fields))

    def map_key(self, identity):
        """Returns the file's map key, or None if no lockbox opens with the key `identity`."""
        own = public_of(identity).hex()
        opening = agree(identity, self.ephemeral, f"lockbox {self.ephemeral.hex()}{own}")
        for lockbox in self.lockboxes:
            try:
                box = unseal(opening, lockbox, b"")
            except InvalidTag:
                continue
            proving = agree(identity, self.open(box[32:64])[16:48], f"owner {own}")
            message = hashlib.sha256(self.top).digest() + box[32:]
            assert box[:32] == hmac.digest(proving, message, "sha256")
            return box[32:64]
        return None

    def open(self, map_key):
        top = unpad(unseal(derive(map_key, "map"), self.top, self.id))
        assert hashlib.sha256(top[:48]).digest()[:16] == self.id
        return top

    def read(self, map_key):
        """Returns the file's name, and the depth, name and content of each of its entries."""
        fields, chunks = io.BytesIO(self.open(map_key)[48:]), stored_chunks()
        name, *_ = (
            read_prefixed(fields),
            read_varint(fields),
            read_varint(fields),
            read_varint(fields),
        )
        names = [list(each) for each in self.names]
        listing, content = (io.BytesIO(read_extent(fields, names, chunks)) for _ in range(2))
        entries = []
        while length := listing.read(4):
            entry = io.BytesIO(listing.read(int.from_bytes(length, "little")))
            depth, part, *_ = (
                read_varint(entry),
                read_prefixed(entry),
                *(read_varint(entry) for _ in range(4)),
            )
            entries.append((depth, part, read_prefixed(entry) or content.read(read_varint(entry))))
        return name, entries


def root_records(device="disk0"):
    paths = Path(device, "catalog").iterdir()
    return [path for path in paths if path.read_bytes().startswith(b"SWRT")]


def roots():
    return [Root(path) for path in root_records()]


def encode_varint(value):
    return (
        bytes([value]) if value < 128 else bytes([128 + value % 128]) + encode_varint(value // 128)
    )


def length_prefixed(data):
    return encode_varint(len(data)) + data


def seal(key, data, place):
    nonce = os.urandom(24)
    sealed = AESGCM(hmac.digest(key, nonce, "sha256")).encrypt(bytes(12), data, place)
    return sealed[:-16] + nonce + sealed[-16:]


def publish_root(body):
    """Plants a root record with this body, and the catalog update that confirms it."""
    record = b"SWRT\1" + os.urandom(16) + length_prefixed(body)
    plant_record(record)
    plant_record(b"SWNT\1\1" + hashlib.sha256(record).digest()[:16] + bytes(4))


def write_folder(store, entries, owner, prover, reader):
    """Publishes a private folder of (depth, name, type, target) entries, and returns its id.

    The folder claims the public key `owner`. It has a lockbox for `reader`, whose proof of
    ownership is made with the private key `prover`.
    """
    encoded = [
        encode_varint(depth)
        + length_prefixed(name)
        + encode_varint(kind)
        + encode_varint(0o700)
        + bytes(2)
        + length_prefixed(target)
        for depth, name, kind, target in [(0, b"", 1, b""), *entries]
    ]
    listing = b"".join((len(each) + 1).to_bytes(4, "little") + each + b"\0" for each in encoded)
    key, map_key, ephemeral = (os.urandom(32) for _ in range(3))
    digest = bytes.fromhex(store.put(counter_mode(key, listing)))
    store.flush()
    top = os.urandom(16) + owner + length_prefixed(b"by hand") + bytes(3)
    top += encode_varint(len(listing)) + b"\0" + key + digest + b"\0\x80"
    file_id, point = hashlib.sha256(top[:48]).digest()[:16], public_of(ephemeral)
    top = seal(derive(map_key, "map"), top, file_id)
    proving = agree(prover, reader, f"owner {reader.hex()}")
    proof = hmac.digest(proving, hashlib.sha256(top).digest() + map_key, "sha256")
    closing = agree(ephemeral, reader, f"lockbox {point.hex()}{reader.hex()}")
    lockbox = seal(closing, proof + map_key, b"")
    publish_root(
        b"SN\1\0\1"
        + digest
        + b"U"
        + file_id
        + point
        + length_prefixed(top)
        + length_prefixed(lockbox)
    )
    return file_id.hex()
