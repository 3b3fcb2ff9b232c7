"""The contents of the stores in released/. Run as a script, it adds those of a new version.

An existing archive is never regenerated, because it stands for what users have on their disks.
"""

import hashlib
import os
import sys
import tarfile
import tempfile
from pathlib import Path

import shardwell as sw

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


def make_source():
    for name, content in FILES.items():
        path = Path("source", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.seek(len(content) - len(content.lstrip(b"\0")))
            file.write(content.lstrip(b"\0"))
    os.link("source/notes.txt", "source/hard link")
    os.symlink("notes.txt", "source/symlink")
    os.mkfifo("source/fifo")
    os.chmod("source/notes.txt", 0o640)
    os.setxattr("source/notes.txt", "user.colour", b"green")
    os.utime("source/notes.txt", ns=(MODIFIED_NS, MODIFIED_NS))
    Path("disk.img").write_bytes(IMAGE)


def make_store(**options):
    """Makes a store that uses every kind of record, and returns the paths to archive."""
    make_source()
    devices = [f"disk{number},site={'ab'[number % 2]},afr=2%" for number in range(3)]
    layout = {"strong_code": "mirror:3", "inner_parity": "62+2", "chunk_bytes": 4096}
    with sw.Store.create("store", devices, "rs:1+2", **layout, **options) as store:
        Path("put.name").write_text(store.put(PUT))
        store.flush()
        assert store.recode("rs:2+1").arenas_recoded
        if store.encrypted:
            store.remove_key(store.add_key(REMOVED_PASSWORD, cost=1))
        store.forget(store.backup("disk.img", name="forgotten"))
        store.gc(max_unused=0, grace_seconds=0)
        store.replace_device(0, "disk3")
        store.backup("source", name="files", tags={"kept": "for good"})
        store.backup_image("disk.img", name="image")

        reverted = store.volume("reverted")  # Packing a revert makes a table of pieces.
        reverted.write("file", b"one piece")
        version = reverted.write("file", b"two", 0)
        reverted.remove("file")
        reverted.revert(version)
        reverted.pack()

        volume = store.volume("work")
        for number, content in enumerate(VERSIONS):
            version = volume.replace("file", content)
            Path(f"{number}.version").write_text(str(version))
            if number == 1:
                volume.pack()

        keys = {name: sw.UserKey.generate() for name in ("owner", "reader")}
        keys["map"] = sw.UserKey.generate("map")
        for name, key in keys.items():
            key.save(f"{name}.key")
        shared = store.private_files(keys["owner"]).put("source/notes.txt")
        store.private_files(keys["owner"]).share(shared, keys["reader"].public_key)
        store.private_files(keys["map"]).put("source/notes.txt")
    small = (path.name for kind in ("name", "version", "key") for path in Path().glob(f"*.{kind}"))
    return ["disk1", "disk2", "disk3", "store", *small]


def make_vault():
    sw.Vault.create("index", ARCHIVES, object_bytes=1024).put("secret", SECRET)
    return ["index", *ARCHIVES]


def make_loose():
    """Makes shard files and the shares of a secret, and returns the folders to archive."""
    made = {f"code{number}": sw.Code(spec).encode(LOOSE) for number, spec in enumerate(SPECS)}
    options = {"block_bytes": 16, "inner_parity": "4+1", "sign": True}
    made["trailer"] = sw.Code("rs:3+2").encode(LOOSE, **options)
    made["shares"] = sw.split(LOOSE, 2, 3)
    for folder, parts in made.items():
        Path(folder).mkdir()
        for number, part in enumerate(parts):
            Path(folder, f"{number:02}").write_bytes(part)
    return list(made)


MAKERS = {
    "plain": make_store,
    "encrypted": lambda: make_store(password=PASSWORD, key_cost=1),
    "vault": make_vault,
    "loose": make_loose,
}


def main(version):
    FOLDER.mkdir(exist_ok=True)
    for kind, make in MAKERS.items():
        with (
            tempfile.TemporaryDirectory(prefix="shardwell-") as work,
            tarfile.open(FOLDER / f"{kind}-{version}.tar.xz", "x:xz") as archive,
        ):
            os.chdir(work)
            for name in sorted(make()):
                archive.add(name)


if __name__ == "__main__":
    main(sys.argv[1])
