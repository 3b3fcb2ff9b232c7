"""Reads and writes private files in a plain store, by docs/sharing-format.md alone."""

import hashlib
import hmac
import io
import os
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from support.sealed import arena_bytes, arenas, plant
from support.sealed_reader import decompress, derive, unpad, unseal, varint


def key_bytes(text):
    assert hashlib.sha256(text[:-8].encode()).hexdigest()[:8] == text[-8:]
    return bytes.fromhex(text[-72:-8])


def text(stream):
    return stream.read(varint(stream))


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
    for arena in map(arena_bytes, arenas()):
        start = len(arena) - 4 - int.from_bytes(arena[-4:], "little")
        fields, groups = io.BytesIO(arena[start + 6 : -4]), io.BytesIO(arena)
        while groups.tell() < start:
            group, compressed = groups.read(varint(fields)), varint(fields)
            sizes = {fields.read(32): varint(fields) for _ in range(varint(fields))}
            raw = io.BytesIO(decompress(group, sum(sizes.values())) if compressed else group)
            found |= {name: raw.read(size) for name, size in sizes.items()}
    return found


def node(data):
    """Its lists of data and of nodes, and its payload."""
    stream = io.BytesIO(data)
    assert stream.read(3) == b"SN\1"
    nodes, chunks = ([stream.read(32) for _ in range(varint(stream))] for _ in range(2))
    return (chunks, nodes), stream.read()


def read_extent(fields, names, chunks):
    if not (size := varint(fields)):
        return b""
    is_map, key, digest = varint(fields), fields.read(32), fields.read(32)
    sealed = chunks[names[is_map].pop(0)]
    if is_map:
        inner, payload = node(sealed)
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
    """A record of one root, whether it is live or not."""

    def __init__(self, path):
        self.body = text(io.BytesIO(path.read_bytes()[21:]))
        self.names, payload = node(self.body)
        fields = io.BytesIO(payload)
        assert fields.read(1) == b"U"
        self.id, self.ephemeral, self.top = fields.read(16), fields.read(32), text(fields)
        self.lockboxes = []
        while fields.tell() < len(payload):
            self.lockboxes.append(text(fields))

    def map_key(self, identity):
        """None if there is no lockbox for it."""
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
        """Its name, and the depth, name and content of each entry."""
        fields, chunks = io.BytesIO(self.open(map_key)[48:]), stored_chunks()
        name, *_ = text(fields), varint(fields), varint(fields), varint(fields)
        names = [list(each) for each in self.names]
        listing, content = (io.BytesIO(read_extent(fields, names, chunks)) for _ in range(2))
        entries = []
        while length := listing.read(4):
            entry = io.BytesIO(listing.read(int.from_bytes(length, "little")))
            depth, part, *_ = varint(entry), text(entry), *(varint(entry) for _ in range(4))
            entries.append((depth, part, text(entry) or content.read(varint(entry))))
        return name, entries


def root_records(device="disk0"):
    paths = Path(device, "catalog").iterdir()
    return [path for path in paths if path.read_bytes().startswith(b"SWRT")]


def roots():
    return [Root(path) for path in root_records()]


def number(value):
    return bytes([value]) if value < 128 else bytes([128 + value % 128]) + number(value // 128)


def counted(data):
    return number(len(data)) + data


def seal(key, data, place):
    nonce = os.urandom(24)
    sealed = AESGCM(hmac.digest(key, nonce, "sha256")).encrypt(bytes(12), data, place)
    return sealed[:-16] + nonce + sealed[-16:]


def publish(body):
    record = b"SWRT\1" + os.urandom(16) + counted(body)
    plant(record)
    plant(b"SWNT\1\1" + hashlib.sha256(record).digest()[:16] + bytes(4))


def write_folder(store, entries, owner, prover, reader):
    """Publish a folder of (depth, name, type, target) that names the public key `owner`, with a
    lockbox for `reader` whose proof is made with the private key `prover`. Returns its id."""
    encoded = [
        number(depth) + counted(name) + number(kind) + number(0o700) + bytes(2) + counted(target)
        for depth, name, kind, target in [(0, b"", 1, b""), *entries]
    ]
    listing = b"".join((len(each) + 1).to_bytes(4, "little") + each + b"\0" for each in encoded)
    key, map_key, ephemeral = (os.urandom(32) for _ in range(3))
    digest = bytes.fromhex(store.put(counter_mode(key, listing)))
    store.flush()
    top = os.urandom(16) + owner + counted(b"by hand") + bytes(3)
    top += number(len(listing)) + b"\0" + key + digest + b"\0\x80"
    file_id, point = hashlib.sha256(top[:48]).digest()[:16], public_of(ephemeral)
    top = seal(derive(map_key, "map"), top, file_id)
    proving = agree(prover, reader, f"owner {reader.hex()}")
    proof = hmac.digest(proving, hashlib.sha256(top).digest() + map_key, "sha256")
    closing = agree(ephemeral, reader, f"lockbox {point.hex()}{reader.hex()}")
    lockbox = seal(closing, proof + map_key, b"")
    publish(b"SN\1\0\1" + digest + b"U" + file_id + point + counted(top) + counted(lockbox))
    return file_id.hex()
