"""An independent reader of volumes, from docs/formats/volume.md."""

import hashlib
import struct

from support.encrypted_reader import decompress, unseal
from support.node_reader import Extent, Fields, Node, without_checksum
from support.private_reader import encode_varint, length_prefixed
from support.shard_reader import read_object, read_shard

TOP = 1
PROOF_BYTES = 96


def inode_bytes(inode):
    return inode.to_bytes(8, "big")


def digest(pairs):
    encoded = b"".join(length_prefixed(part) for pair in sorted(pairs.items()) for part in pair)
    return hashlib.sha256(encode_varint(len(pairs)) + encoded).digest()[:16]


class VolumeReader:
    """Reads the tree and the journal of one volume. `store` is a StoreReader.

    `records` maps a key to its versions, and each of those to its fields, its source and the offset
    of its content there. A source is an extent, or bytes that came in the journal.
    """

    def __init__(self, store, name):
        self.store, self.name, self.records = store, name.encode(), {}
        self.generation = self.newest = 0
        if roots := [root for node in store.nodes("V") if (root := self._root(node))]:
            self.generation, self.newest, tree = max(roots)
            self._add_page(tree)
        for node in store.nodes("H"):
            *_, is_tree, _ = node.row(node.text, *[node.varint] * 3, node.extent)
            store.note("held tree" if is_tree else "held content")
            node.end()
        label = b"volume%s " % (b"%d" % self.generation if self.generation else b"")
        self.journal = hashlib.sha256(store.name(label + self.name)).digest()[:16]
        while self._add_entry(self.newest + 1):
            self.newest += 1

    def _root(self, node):
        name, version, _oldest, _exists, tree = node.row(node.text, *[node.varint] * 3, node.extent)
        generation = node.varint() if node.more() else 0
        self.store.note("generation", generation)
        self.store.note("copied volume", node.more() and node.id())
        node.end()
        return name == self.name and (generation, version, tree)

    def _add_page(self, extent):
        page = self.store.node(extent.name)
        height, key, version, source = page.varint(), b"", 0, Extent()
        while page.more():
            key = key[: page.varint()] + page.text()
            version -= page.signed()
            fields, (offset, is_new) = page.text(), divmod(page.varint(), 2)
            source = page.extent() if is_new else source
            if height == 0:
                self.records.setdefault(key, {})[version] = fields, source, offset
                continue
            self._add_page(source)
            if (ranges := Fields(fields)).more():
                self.store.note("ranges of versions", ranges.list_of(ranges.varint, ranges.varint))
                ranges.end()

    def _body(self, version):
        """Returns the body of an entry, or None. It does not choose among rivals."""
        prefix = f"journal/{self.journal.hex()}.{version}."
        paths = [
            path for name, path in self.store.objects(f"{prefix}e*").items() if "_" not in name
        ]
        if not paths:
            return None
        (path,) = paths
        content, keys = without_checksum(path.read_bytes()), self.store.keys
        if keys:
            content, proof = content[:-PROOF_BYTES], content[-PROOF_BYTES:]
            signed = length_prefixed(f"journal/{path.name}".encode()) + content
            assert proof == keys.proof(b"SWJN\1" + signed)
        entry = Fields(content)
        assert entry.take(5) == b"SWJE\1"
        self.store.note("SWJE 1")
        tag, _parent, code = entry.take(8), entry.take(8), entry.text()
        body = self._decode(f"{prefix}s{tag.hex()}*", entry) if code else entry.read()
        place = struct.pack("<cQ", b"J", version) + self.journal
        return unseal(keys.sealing, body, place) if keys else body

    def _decode(self, pattern, entry):
        self.store.note("coded entry")
        shards = {}
        for device in self.store.devices:
            for path in self.store.objects(pattern, [device]).values():
                share = path.read_bytes()
                assert share[:2] == share[-2:] == b"\1\0"
                label, _ = read_shard(share[2:-2])
                shards[label.position] = share[2:-2]
        body = read_object([shards[position] for position in range(label.k)])
        assert (entry.varint(), entry.read()) == (len(body), hashlib.sha256(body).digest())
        return body

    def _add_entry(self, version):
        """Returns whether there is such an entry, and it is a commit."""
        if not (body := self._body(version)):
            return False
        magic, fields = body[:2].decode(), Fields(body[3:])
        self.store.note(f"{magic} {body[2]}")
        if magic == "SA":
            _, self.newest, tree = self._root(Node(fields.read()))
            self._add_page(tree)
            return False
        size = fields.varint()
        fields = Fields(decompress(fields.read(), size)) if size else fields
        _parent = fields.take(8)
        while fields.more():
            key, value, source = fields.row(fields.text, fields.text, fields.text)
            if magic == "SH":
                held = Extent(fields.varint(), fields.varint(), fields.take(32))
                source = source or held
            self.records.setdefault(key, {})[version] = value, source, 0
        return True

    def _history(self, key, at):
        versions = self.records.get(key, {})
        return [versions[version] for version in sorted(versions) if version <= at]

    def present(self, kind, at):
        """Maps the keys of one kind at version `at`, less their first byte, to their fields."""
        keys = (key for key in self.records if key.startswith(kind))
        newest = {key[1:]: history[-1][0] for key in keys if (history := self._history(key, at))}
        return {key: fields for key, fields in newest.items() if fields}

    def _bytes(self, source):
        return source if isinstance(source, bytes) else self.store.content(source)

    def _table(self, source):
        pages = [self.store.node(leaf.name) for leaf in self.store.leaves(source) if leaf.size]
        pieces = (row for it in pages for row in it.to_the_end(it.varint, it.extent, it.varint))
        return b"".join(self._bytes(of)[at:][:size].ljust(size, b"\0") for size, of, at in pieces)

    def file(self, inode, at):
        """Returns a file's content and its extended attributes."""
        content, attributes = b"", {}
        for fields, source, first in self._history(b"f" + inode_bytes(inode), at):
            steps, start = Fields(fields), first
            while steps.more():
                kind = steps.varint()
                operands = [steps.varint() for _ in range([0, 2, 1, 2, 1, 1, 2, 0][kind])]
                if kind <= 1:
                    content, attributes = self.file(*operands) if kind else (b"", {})
                elif kind == 2:
                    content = self._table(source)
                elif kind == 3:
                    offset, size = operands
                    new, start = self._bytes(source)[start:][:size], start + size
                    content = content[:offset].ljust(offset, b"\0") + new + content[offset + size :]
                elif kind == 4:
                    content = content[: operands[0]].ljust(operands[0], b"\0")
                elif kind == 7:
                    _, attributes, _ = Node(b"SN\1\0\0" + steps.text()).entry()
        return content, attributes

    def inodes(self, at):
        """Maps each name in the top folder to its inode."""
        names = self.present(b"d" + inode_bytes(TOP), at)
        return {
            key[8:].decode(): inode for key, it in names.items() if (inode := Fields(it).varint())
        }

    def read(self, name, at=None):
        at = at or self.newest
        return self.file(self.inodes(at)[name], at)[0]

    def links(self, at=None):
        """Returns the links of a volume that has no folder, having checked its whole index."""
        at = at or self.newest
        settings = Fields(self.present(b"s", at)[b""])
        assert settings.row(*[settings.varint] * 3)[2] == 2
        names = {inode_bytes(inode): name for name, inode in self.inodes(at).items()}
        links = {key: Fields(fields).pairs() for key, fields in self.present(b"l", at).items()}
        files = {inode: self.file(int.from_bytes(inode, "big"), at)[1] for inode in names}
        index = {
            b"b": {key[8:16] + key[:8] + digest(pairs) for key, pairs in links.items()},
            b"k": {digest({k: v}) + key for key, pairs in links.items() for k, v in pairs.items()},
            b"a": {digest({k: v}) + key for key, pairs in files.items() for k, v in pairs.items()},
            b"p": {inode + inode_bytes(TOP) + name.encode() for inode, name in names.items()},
        }
        for kind, keys in index.items():
            assert self.present(kind, at) == dict.fromkeys(keys, b"\1"), kind
            self.store.note(f"key {kind.decode()}", keys)
        self.store.note("key l", links)
        return [
            (names[key[:8]], names[key[8:16]], {k.decode(): v.decode() for k, v in pairs.items()})
            for key, pairs in sorted(links.items())
        ]
