"""A reader of private files in a plain store, written from docs/sharing-format.md."""

import hashlib
import hmac
import io
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from sealed import arena_bytes, arenas
from sealed_reader import decompress, derive, unpad, unseal, varint


def key_bytes(text):
    assert hashlib.sha256(text[:-8].encode()).hexdigest()[:8] == text[-8:]
    return bytes.fromhex(text[-72:-8])


def text(stream):
    return stream.read(varint(stream))


def counter_mode(key, data):
    return Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor().update(data)


def converge(secret, data):
    return counter_mode(hmac.digest(derive(secret, "converge"), data, "sha256"), data)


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
        self.names, payload = node(text(io.BytesIO(path.read_bytes()[21:])))
        fields = io.BytesIO(payload)
        assert fields.read(1) == b"U"
        self.id, self.ephemeral, self.top = fields.read(16), fields.read(32), text(fields)
        self.lockboxes = []
        while fields.tell() < len(payload):
            self.lockboxes.append(text(fields))

    def map_key(self, identity):
        """None if there is no lockbox for it."""
        private = X25519PrivateKey.from_private_bytes(identity)
        own = private.public_key().public_bytes_raw().hex()

        def agree(public, purpose):
            return derive(private.exchange(X25519PublicKey.from_public_bytes(public)), purpose)

        for lockbox in self.lockboxes:
            try:
                box = unseal(
                    agree(self.ephemeral, f"lockbox {self.ephemeral.hex()}{own}"), lockbox, b""
                )
            except InvalidTag:
                continue
            proving = agree(self.open(box[32:64])[16:48], f"owner {own}")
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
