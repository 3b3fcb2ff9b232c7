"""An independent reader of whole stores, from the pages of docs/formats.

It is strict: it parses every record, arena and node to its last byte. It also takes note of each
kind of thing that it meets, so that a test can tell what a store has.
"""

import hashlib
import struct
from pathlib import Path

from support.encrypted_reader import (
    ENVELOPE_BYTES,
    EncryptedStoreReader,
    unpad,
    unseal,
)
from support.node_reader import Chunks, Fields, Node
from support.shard_reader import read_object, read_shard

CHUNKERS = ["gear", "fixed", "minimum"]


class StoreReader(Chunks):
    """Reads a store that has all its data shards, and in whose catalog no old record has turned up.

    `roots` has the bodies of the live roots.
    """

    def __init__(self, devices, password=None):
        super().__init__()
        self.devices = devices
        self.keys = password and EncryptedStoreReader(devices[0], password.encode())
        self.confirmed, self.tombstoned, self._roots = set(), set(), {}
        for name, path in self.objects("catalog/**/*").items():
            if hashlib.sha256(record := path.read_bytes()).hexdigest()[:32] == name:
                self.note("page", path.parent.name != "catalog")
                self._record(bytes.fromhex(name), record)
        self.roots = [
            body
            for record in self.confirmed & self._roots.keys()
            for root, body in self._roots[record]
            if root not in self.tombstoned
        ]
        self._read_arenas()
        self.note("moved", self.objects("arenas/moved.*"))

    def objects(self, pattern, devices=None):
        """Maps the names of the files that match, on any device, to a path."""
        paths = (path for device in devices or self.devices for path in Path(device).glob(pattern))
        return {path.name: path for path in paths if path.is_file()}

    def nodes(self, kind):
        """Returns the live roots of one kind."""
        found = [node for node in map(Node, self.roots) if node.kind == kind]
        self.note(f"node {kind}", found)
        return found

    def _read_arenas(self):
        arenas = {}
        for name, path in (self.objects("arenas/[0-7]*") | self.objects("shards/*/*")).items():
            label, _ = read_shard(shard := path.read_bytes())
            assert name == f"{label.id.hex()}.{label.position}"
            assert path.parent.name == (label.id.hex()[-2:] if label.id[0] & 128 else "arenas")
            self.note("fan-out", label.id[0] & 128)
            self.note("lanes", label.lanes > 1)
            if label.position < label.k:
                arenas.setdefault(label.id, {})[label.position] = shard
        for arena_id, shards in arenas.items():
            self.add_arena(read_object([shards[at] for at in sorted(shards)]), arena_id)

    def _record(self, record_id, record):
        if record.startswith(b"SWSG\1"):
            self.note("SWSG 1")
            assert record[5:ENVELOPE_BYTES] == self.keys.proof(record[ENVELOPE_BYTES:])
            record = record[ENVELOPE_BYTES:]
        fields = Fields(record)
        magic, version = fields.take(4).decode(), fields.take(1)[0]
        self.note(f"{magic} {version}")
        if version == 2 and magic != "SWCF":
            _store, _epoch = fields.id(), fields.varint()
        if magic == "SWRS":
            start, _ids = fields.tell(), fields.list_of(fields.id)
            place = b"SWRS\1" + record[start : fields.tell()]
            fields = Fields(unpad(unseal(self.keys.sealing, fields.read(), place)))
            assert fields.take(5) == b"SWRT\1"
        if magic in ("SWRT", "SWRS"):
            self._roots[record_id] = fields.to_the_end(fields.id, fields.text)
        else:
            {
                "SWCF": lambda: self._configuration(fields, version),
                "SWNT": lambda: self._update(fields),
                "SWCP": lambda: self._checkpoint(fields),
                "SWWO": lambda: [fields.list_of(fields.id) for _ in range(3)],
                "SWTM": lambda: fields.row(fields.varint, fields.id),
                "SWKR": fields.id,
                "SWKY": fields.read,  # EncryptedStoreReader has opened it.
            }[magic]()
        fields.end()

    def _configuration(self, fields, version):
        def real():
            return fields.varint() and struct.unpack("<d", fields.take(8))

        varint, text = fields.varint, fields.text
        fields.row(fields.id, varint, fields.id, varint, text, varint)
        for _ in ("devices", "dropped"):
            fields.list_of(fields.id, varint, text, varint, varint, text, real, real)
        fields.row(text, varint, varint)
        if version == 2:
            chunker, _level, _deltas = fields.row(varint, varint, varint)
            self.note(f"chunker {CHUNKERS[chunker]}")
        if fields.more():
            self.note({1: "default code", 2: "chosen code"}[varint()])

    def _placements(self, fields):
        self.note("placements")
        width = fields.varint()
        return fields.list_of(fields.id, lambda: fields.take(2 * width))

    def _update(self, fields):
        confirmed, _, tombstoned, _, _ = (fields.list_of(fields.id) for _ in range(5))
        self.confirmed.update(confirmed)
        self.tombstoned.update(tombstoned)
        for _ in self._placements(fields) if fields.more() else []:
            self.note("sizes of shards", fields.varint())
        fields.end()

    def _checkpoint(self, fields):
        def ids():
            return fields.list_of(fields.id)

        self._update(Fields(fields.text()))
        for digest, last, count in fields.list_of(fields.id, fields.id, fields.varint):
            (path,) = self.objects(f"tables/*.{digest.hex()}").values()
            table = Fields(path.read_bytes())
            assert hashlib.sha256(table.getvalue()).digest()[:16] == digest
            assert table.take(5) == b"SWAT\1"
            rows = self._placements(table)
            assert (len(rows), rows[-1][0], table.more()) == (count, last, False)
            self.note("SWAT 1")
        for _ in range(fields.varint() - 1):
            self.note("use", fields.row(fields.varint, fields.varint))
        _unclaimed, kept = ids(), fields.list_of(fields.id, fields.varint, ids)
        _since, dropped = fields.varint(), fields.to_the_end(fields.varint, ids)
        self.note("kept", kept)
        self.note("dropped", dropped)

    def puts(self):
        """Maps the name of each put to its content."""
        return {node.name().hex(): self.content(node.extent()) for node in self.nodes("P")}

    def snapshots(self):
        """Returns the name and the files of each snapshot, oldest first."""
        found = []
        for node in self.nodes("S"):
            name, time, _host, _paths = (
                node.text(),
                node.time(),
                node.text(),
                node.list_of(node.text),
            )
            node.row(node.pairs, node.varint, node.varint)
            found.append((time, name.decode(), self.files(node.entry()[2])))
            if node.more():
                block_bytes, allocation = node.varint(), self.content(node.extent())
                assert allocation[:5] == (b"SWAM\1" if block_bytes else b"")
                self.note("SWAM 1", block_bytes)
            if node.more():
                self._history(node)
            node.end()
        return [(name, files) for _, name, files in sorted(found, key=lambda row: row[0])]

    def _history(self, node):
        _taken = node.time()
        self.note("given time", node.varint())
        self.note("pause", node.varint() and node.row(node.time, node.time))
        self.note("sources", node.list_of(node.text, node.varint, node.varint, node.text))
        _unread = node.list_of(node.text)
        self.note("followed symlinks", node.pairs())
        self.note("left out", node.more() and node.list_of(lambda: node.take(4)))

    def read_notes(self):
        """Parses the roots that hold no content, and meets the maps of private files."""
        for node in self.nodes("N"):
            _series = node.text(), node.time(), node.text(), node.list_of(node.text)
            self.note("end of a series", node.varint())
            node.list_of(node.text)
            node.end()
        for node in self.nodes("R"):
            _time, is_due, names = node.time(), node.varint(), node.list_of(node.name)
            self.note("purge that is due" if is_due else "purge that was held up", names)
            node.end()
        for node in self.nodes("G"):
            assert node.row(node.text, node.varint) and node.to_the_end(node.time, node.varint)
        for node in self.nodes("U"):
            node.row(node.id, node.name, node.text)
            self.note("lockbox", node.to_the_end(node.text))
            assert all(self.node(name).kind == "M" for name in node.nodes)
