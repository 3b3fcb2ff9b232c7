"""Adds archives to released/: `python -m support.make_released VERSION [KIND...]`.

An existing archive is never made again, because it stands for what users have on their disks. Run
this in tests/python. It needs libfaketime, and for the large stores a compiler and the libraries
that SHARDWELL_TEST_STORE, SHARDWELL_TEST_CODES and SHARDWELL_TEST_KERNELS name.
"""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from datetime import datetime
from pathlib import Path

import shardwell as sw
from support import released_stores as released
from support.catalogs import records_written, scramble_records
from support.clocks import run_days_later
from support.disks import backup_disk
from support.files import write_tree
from support.mappings import Watched
from support.multicast import PORT, Client, joined, own_channel
from support.private_reader import key_bytes
from support.released_checks import DEVICES, attached

HOST = "example"
ENCRYPTED = {"password": released.PASSWORD, "key_cost": 1}


def make_source():
    for name, content in released.FILES.items():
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
    os.utime("source/notes.txt", ns=(released.MODIFIED_NS, released.MODIFIED_NS))
    Path("disk.img").write_bytes(released.IMAGE)


def add_snapshots(store):
    store.backup("source", name="files", tags={"kept": "for good"}, host=HOST)
    store.backup_image("disk.img", name="image", host=HOST)


def add_drafts(store):
    """Adds a series that has a pause, an exclusion and a followed symlink, and has ended."""
    write_tree("folder/drafts", {"text": released.DRAFTS[0], "scratch": b"left out"})
    write_tree("folder", {"beside": b""})
    os.symlink("folder/drafts", "linked")
    paths = ["linked", "folder/beside"]
    options = ["--name=drafts", f"--host={HOST}", "--exclude=scratch"]
    run_days_later(-10, "backup", "store", *paths, *options)
    write_tree("folder/drafts", {"text": released.DRAFTS[1]})
    store.backup(paths, name="drafts", host=HOST, exclude=["scratch"])
    store.end_series("drafts")


def add_purge_and_salvage(store):
    """Leaves the note of a purge that another snapshot has held up, and a write-off."""
    given = datetime.fromisoformat(released.GIVEN_TIME)
    store.backup(write_tree("papers", released.PAPERS), host=HOST, time=given)
    store.rewrite("papers", exclude=["shared"])
    store.gc(grace_seconds=0)
    with records_written() as records:
        store.backup(write_tree("doomed", {"file": b"salvaged"}), host=HOST)
    scramble_records(*records[b"SWRT"])
    shutil.rmtree("store")  # It has copies of the records.
    with sw.Store.attach("store", DEVICES) as repairing:
        repairing.scrub(repair=True)
        repairing.forget("lost+found")


def add_volumes(store):
    reverted = store.volume("reverted")  # Packing a revert makes a table of pieces.
    reverted.write("file", b"one piece")
    version = reverted.write("file", b"two", 0)
    reverted.remove("file")
    reverted.revert(version)
    reverted.pack()

    volume = store.volume("work")
    for number, content in enumerate(released.VERSIONS):
        version = volume.replace("file", content)
        Path(f"{number}.version").write_text(str(version))
        if number == 1:
            volume.pack()


def add_links(store):
    volume = store.volume("linked")
    for name, attributes in released.STAGES.items():
        volume.write(name, name.encode())
        volume.tag(name, attributes)
    for link in released.EARLY_LINKS:
        version = volume.add_link(*link)
    Path("linked.version").write_text(str(version))
    volume.remove_links("file0", "file1")


def change_links(store):
    volume = store.volume("linked")
    volume.tag_links(*released.LATE_LINKS[0])
    volume.add_link(*released.LATE_LINKS[1])


def add_private_files(store):
    keys = {name: sw.UserKey.generate() for name in ("owner", "reader")}
    keys["map"] = sw.UserKey.generate("map")
    for name, key in keys.items():
        key.save(f"{name}.key")
    shared = store.private_files(keys["owner"]).put("source/notes.txt")
    store.private_files(keys["owner"]).share(shared, keys["reader"].public_key)
    store.private_files(keys["map"]).put("source/notes.txt")


@contextlib.contextmanager
def stopped_after_an_entry():
    """Yields the store, which dies at its first write after that of an entry of a journal."""
    has_entry = False

    class Dying(sw.DirectoryDevice):
        def put(self, name, data):
            nonlocal has_entry
            if has_entry and not name.startswith("journal/"):
                raise KeyboardInterrupt
            super().put(name, data)
            has_entry = has_entry or ".e0" in name

    with contextlib.suppress(KeyboardInterrupt):
        yield sw.Store.open("store", threads=1, open_device=Dying)
        raise AssertionError("it was not stopped")


def add_unfinished_work(store):
    """Adds what a gc would clear away: entries of journals, holds, and a purge that is due."""
    change_links(store)
    with sw.Store.create("other", ["far"], "mirror:2") as other:
        other.volume("copied").write("file", b"copied")
        store.volume("copied").write("file", b"replaced")
        store.delete_volume("copied")
        other.copy_to(store)
        other.volume("arriving").write("file", b"arriving")
        with stopped_after_an_entry() as dying:
            other.copy_to(dying)
    store.volume("held")
    with stopped_after_an_entry() as dying:
        dying.volume("held").write("file", released.HELD)
    store.rewrite("papers", exclude=["secret"])


def store_paths():
    small = (path.name for kind in ("name", "version", "key") for path in Path().glob(f"*.{kind}"))
    return [*DEVICES, "store", *small]


def make_store(**options):
    """Makes a store that uses every kind of record, and returns the paths to archive."""
    make_source()
    devices = [f"disk{number},site={'ab'[number % 2]},afr=2%" for number in range(3)]
    layout = {"strong_code": "mirror:3", "chunk_bytes": 4096}
    with sw.Store.create("store", devices, "rs:1+2", **layout, **options) as store:
        Path("put.name").write_text(store.put(released.PUT))
        store.flush()
        assert store.recode("rs:2+1", allow_weaker=True).arenas_recoded
        if store.encrypted:
            store.remove_key(store.add_key(released.REMOVED_PASSWORD, cost=1))
        store.forget(store.backup("disk.img", name="forgotten", host=HOST))
        store.replace_device(0, "disk3")
        add_snapshots(store)
        add_drafts(store)
        add_links(store)
        add_purge_and_salvage(store)
    with sw.Store.open("store") as store:
        add_volumes(store)
        add_private_files(store)
        add_unfinished_work(store)
    return store_paths()


def make_upgraded(name):
    """Goes on with a store of the first release, in format 1 and then in format 2."""
    make_source()
    with attached(name) as store:
        store.forget(["files", "image"])  # They name the machine that made them.
        # Mirrors make the archive small.
        store.recode("mirror:2", strong_code="none", inner_parity="none", allow_weaker=True)
        add_snapshots(store)
        add_links(store)
        add_purge_and_salvage(store)
    with sw.Store.open("store") as store:
        store.upgrade()
        store.gc()
        add_drafts(store)
        add_unfinished_work(store)
    return store_paths()


def make_less():
    layout = {"inner_parity": "62+1", "chunk_bytes": 4096, "chunker": "gear", "compression": 19}
    with sw.Store.create("store", DEVICES, "less:4+2", **layout) as store:
        add_drafts(store)
    return store_paths()


@functools.cache
def crowding_program():
    """Builds crowd.cpp, and returns the program's path."""
    here = Path(__file__).resolve()
    program = here.parents[3] / "build/crowd"
    parts = ("STORE", "CODES", "KERNELS")
    command = ["c++", "-std=c++20", f"-I{here.parents[3]}/include", here.with_name("crowd.cpp")]
    command += [f"-DSHARDWELL_SEPARATE_{part}" for part in parts]
    command += [os.environ[f"SHARDWELL_TEST_{part}"] for part in parts]
    subprocess.run([*command, "-lzstd", "-lxxhash", "-lcrypto", "-o", program], check=True)
    return program


def make_large(**options):
    devices = [f"disk{number},capacity=1GB" for number in range(3)]
    layout = {"chunk_bytes": 4096, "chunker": "fixed", "deltas": False}
    sw.Store.create("store", devices, **layout, **options).close()
    puts = [put.decode() for put in released.CROWD]
    subprocess.run([crowding_program(), "store", *puts[:4], "gc", *puts[4:]], check=True)
    with sw.Store.open("store") as store:
        add_drafts(store)
    # With a password, this would end with a checkpoint, at the real limits.
    del os.environ["SHARDWELL_PASSWORD"]
    if options:
        sw.Store.open("store", allow_locked=True).replace_device(0, "disk3")
    else:
        os.rename("disk0", "disk3")
        sw.Store.attach("store", DEVICES).close()
    return store_paths()


def make_chunk_store():
    """Makes a ChunkStore's folder, with the notices of a writer and a gc that have died."""
    items, notices = {}, {}

    def keep_notice(verb, key):
        if verb == "set" and key.startswith(("claims/", "retirements/")):
            notices[key.split("/")[0]] = key, items[key]

    with sw.ChunkStore(Watched(items, after=keep_notice), chunk_bytes=4096) as content:
        content.release(content.put(b"collected"))
        content.gc(grace_seconds=0)
        for draft in released.DRAFTS:
            content.put(draft)
            content.flush()
        content.put(released.PUT)
        content.release(content.put(b"released"))
    write_tree("chunks", items | dict(notices.values()))
    bloom = sw.BloomFilter(len(released.BLOOM_KEYS))
    for key in released.BLOOM_KEYS:
        bloom.add(key)
    Path("bloom").write_bytes(bloom.to_bytes())
    return ["chunks", "bloom"]


def make_loose():
    """Makes shard files of the codes that no earlier archive has."""
    made = {
        f"code{n}": sw.Code(spec).encode(released.LOOSE)
        for n, spec in enumerate(released.NEW_SPECS)
    }
    made["lanes"] = sw.Code("less:4+2").encode(released.LOOSE, **released.SMALL_BLOCKS)
    for folder, shards in made.items():
        write_tree(folder, {f"{number:03}": shard for number, shard in enumerate(shards)})
    return list(made)


class RecordingClient(Client):
    """Keeps the packets of blocks, but for the first of each piece, so that parity is needed."""

    def __init__(self, *arguments):
        self.packets = []
        super().__init__(*arguments)

    def receive(self):
        packet = super().receive()
        if len(packet) > 37 and packet[29:31] != bytes(2):
            self.packets.append(packet)
        return packet


def record_multicast(store, folder, key=None):
    channel = own_channel()
    options = {"key": key, "packet_bytes": 600, "compression": 3 if key else 0}
    with store.multicast("latest", **options, **channel) as sender, joined(channel, PORT) as member:
        client = RecordingClient(member, sender.offer.digest, key and key_bytes(key.text()))
        for piece in range(3):
            client.blocks(piece)
            client.blocks(piece, 1)
    write_tree(folder, {f"packets/{n:02}": packet for n, packet in enumerate(client.packets)})
    Path(folder, "digest").write_text(sender.offer.digest)
    if key:
        key.save(f"{folder}/key")
    return folder


def make_multicast():
    with sw.Store.create("store") as store:
        backup_disk(store, released.DISK, block_bytes=4096)
        key = sw.UserKey.generate("map")
        return [record_multicast(store, "clear"), record_multicast(store, "keyed", key)]


MAKERS = {
    "plain": make_store,
    "encrypted": lambda: make_store(**ENCRYPTED),
    "plain-upgraded": lambda: make_upgraded("plain-1"),
    "encrypted-upgraded": lambda: make_upgraded("encrypted-1"),
    "plain-less": make_less,
    "plain-large": make_large,
    "encrypted-large": lambda: make_large(**ENCRYPTED),
    "chunks": make_chunk_store,
    "multicast": make_multicast,
    "loose": make_loose,
}


def without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main(version, *kinds):
    for kind in kinds or MAKERS:
        os.environ["SHARDWELL_PASSWORD"] = released.PASSWORD
        with tempfile.TemporaryDirectory(prefix="shardwell-") as work:
            os.chdir(work)
            names = sorted(MAKERS[kind]())
            with tarfile.open(released.FOLDER / f"{kind}-{version}.tar.xz", "x:xz") as archive:
                for name in names:
                    archive.add(name, filter=without_owner)


if __name__ == "__main__":
    main(*sys.argv[1:])
