"""Writing images to disks."""

import fcntl
import os
import resource
import signal
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import run, run_json
from support.disks import (
    FAT_BYTES,
    FAT_DATA,
    SECTOR,
    backup_disk,
    fat12,
    loop_device,
    mounted,
    run_tool,
)
from support.edits import edited
from support.files import MIB, contents, flip_bit, noise, remove_tree, write_at, write_tree
from support.in_process import invoke_json
from support.stores import DEVICES, offline, shards

FILES = {3: noise(200_000, 1), 700: bytes(20_000), 901: noise(3000, 2), 1001: noise(200_000, 1)}


def dirty_target(path, size_bytes=FAT_BYTES):
    Path(path).write_bytes(b"\xaa" * size_bytes)
    return path


@pytest.mark.parametrize("threads", [1, 3])
def test_exactly_the_allocated_ranges_are_written_to_every_target(store, threads):
    dirty, clean = fat12(FILES)
    image = backup_disk(store, dirty)
    Path("empty").touch()
    with offline("disk1", "disk4"), sw.Store.open("store", threads=threads) as degraded:
        report = degraded.deploy(
            image,
            ["new", "empty", dirty_target("old"), dirty_target("large", 2 * MIB)],
            overwrite=True,
        )
    over_old = fat12(FILES, free=b"\xaa")[0]
    assert Path("new").read_bytes() == Path("empty").read_bytes() == clean
    assert Path("old").read_bytes() == over_old
    assert Path("large").read_bytes() == over_old + b"\xaa" * MIB
    assert report.targets[2].written_bytes == report.allocated_bytes == MIB - image.free_bytes


def test_an_update_fetches_only_the_pieces_that_differ(store):
    disk = noise(6 * MIB) + bytes(MIB)
    backup_disk(store, disk)
    assert store.deploy("latest", ["a", "b"]).pieces >= 6
    assert store.deploy("latest", ["a", "b"], update=True).fetched_bytes == 0
    write_at("a", 2 * MIB + 5, b"changed")
    write_at("b", 6 * MIB + 5, b"not zero")
    report = run_json("deploy", "store", "latest", "a", "b", "--update")
    assert (report["pieces"], report["targets"][0]["written_bytes"]) == (1, 4096)
    assert report["fetched_bytes"] < 1.1 * MIB
    assert 0 < report["targets"][1]["written_bytes"] <= 65536
    assert Path("a").read_bytes() == Path("b").read_bytes() == disk


def test_deltas_share_a_piece_with_the_whole_chunks_of_their_bases_group(store):
    old = noise(3 * MIB)
    backup_disk(store, old)
    pieces = store.deploy("latest", "old").pieces
    new = old[:500_000] + edited(old[500_000:2_500_000], 1, every=10_000) + old[2_500_000:]
    backup_disk(store, new + new)
    assert store.deploy("latest", "new").pieces <= pieces + 1
    assert Path("new").read_bytes() == new + new


def test_an_update_takes_no_notice_of_free_space(store):
    backup_disk(store, fat12(FILES)[0])
    report = store.deploy("latest", "disk.img", update=True)
    assert (report.pieces, report.targets[0].written_bytes) == (0, 0)
    write_at("disk.img", FAT_DATA + 3 * SECTOR, b"changed")
    store.deploy("latest", "disk.img", update=True)
    assert Path("disk.img").read_bytes() == fat12(FILES)[0]


def file_size_limit(size_bytes):
    """Returns a `preexec_fn` that makes writes past `size_bytes` of any file fail."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, size_bytes))

    return limit


def test_a_deployment_resumes_and_does_not_trust_what_it_wrote(store):
    disk = noise(6 * MIB)
    backup_disk(store, disk)
    words = ["store", "latest", dirty_target("target", len(disk)), "--threads", "1"]
    assert (
        "0 of 1 targets"
        in run(
            "deploy", *words, "--overwrite", preexec_fn=file_size_limit(4 * MIB), status=1
        ).stderr
    )
    write_at("target", 100, b"changed meanwhile")
    report = run_json("deploy", *words)
    assert Path("target").read_bytes() == disk
    assert report["targets"][0]["resumed"]
    assert report["targets"][0]["written_bytes"] == 2 * MIB + 4096
    assert report["fetched_bytes"] < 3.1 * MIB
    assert not store.deploy("latest", "target").targets[0].resumed


@pytest.mark.parametrize(
    "content",
    [
        lambda: b"my only notes\n" * 100_000,
        lambda: bytes(MIB - 1) + b"x",
        lambda: bytes(MIB) + b"past the image's end" + bytes(2 * MIB),
        lambda: noise(MIB)[:-1] + b"!",
    ],
)
@pytest.mark.parametrize("option", ["--overwrite", "--update"])
def test_a_target_with_other_content_is_written_only_when_told(store, content, option):
    backup_disk(store, noise(MIB))
    Path("notes.txt").write_bytes(content())
    with pytest.raises(sw.Error, match=r"notes.txt: it holds other data.*--overwrite"):
        invoke_json("deploy store latest new notes.txt")
    assert Path("notes.txt").read_bytes() == content()
    assert not os.path.exists("new")
    invoke_json(f"deploy store latest notes.txt {option}")
    assert Path("notes.txt").read_bytes() == noise(MIB) + content()[MIB:]


def test_a_target_with_only_zeros_and_parts_of_the_image_needs_no_option(store):
    disk = noise(MIB)
    backup_disk(store, disk)
    targets = {"blank": bytes(MIB), "half": disk[: MIB // 2].ljust(MIB, b"\0"), "done": disk}
    write_tree(".", targets)
    store.deploy("latest", [*targets, "new"])
    assert {Path(name).read_bytes() for name in targets} == {disk}
    assert os.stat("new").st_mode & 0o777 == 0o600


@pytest.mark.parametrize("since", ["rewritten", "replaced", "another image"])
def test_an_unfinished_deployment_does_not_allow_overwriting_something_else(store, since):
    backup_disk(store, noise(2 * MIB))
    words = ["store", "latest", dirty_target("target", 2 * MIB), "--overwrite"]
    run("deploy", *words, preexec_fn=file_size_limit(MIB), status=1)
    if since == "rewritten":
        Path("target").write_bytes(b"notes" * MIB)
    elif since == "replaced":
        Path("a relative").write_bytes(noise(MIB) + noise(MIB, 1))
        os.replace("a relative", "target")
    else:
        backup_disk(store, noise(MIB) + noise(MIB, 2))
    before = Path("target").read_bytes()
    with pytest.raises(sw.Error, match="holds other data"):
        store.deploy("latest", "target")
    assert Path("target").read_bytes() == before


def test_a_deployment_does_without_a_cache(store):
    backup_disk(store, noise(5000))
    remove_tree("store/cache")
    Path("store/cache").touch()
    store.deploy("latest", "target")
    assert Path("target").read_bytes() == noise(5000)


def test_nothing_is_written_if_any_target_is_refused(store):
    backup_disk(store, noise(MIB))
    os.link(dirty_target("good"), "link")
    shard = shards()[0]
    with open(dirty_target("locked")) as locked:
        fcntl.flock(locked, fcntl.LOCK_EX)
        for cause, target in {
            "too small, with 1048575 bytes": dirty_target("small", MIB - 1),
            "given twice": "./new",
            "same file": "link",
            "locked by another": "locked",
            "not a disk": "disk0",
            "folder does not exist": "absent/target",
            "in the store": shard.with_name("new"),
        }.items():
            with pytest.raises(sw.Error, match=cause):
                store.deploy("latest", ["new", "good", target], overwrite=True)
    assert Path("good").read_bytes() == b"\xaa" * MIB
    assert not os.path.exists("new")


def test_lost_data_is_an_error_and_never_wrong_bytes(store):
    disk = noise(6 * MIB)
    backup_disk(store, disk)
    for device in DEVICES[:3]:
        flip_bit(max(shards(device), key=os.path.getsize))
    with pytest.raises(sw.Unrecoverable, match="incomplete"):
        store.deploy("latest", dirty_target("target", len(disk)), overwrite=True)
    found = Path("target").read_bytes()
    states = {
        (found[at : at + 4096] == disk[at : at + 4096], found[at : at + 4096] == b"\xaa" * 4096)
        for at in range(0, len(disk), 4096)
    }
    assert states == {(True, False), (False, True)}


def test_a_deployment_finds_chunks_that_gc_moves_under_it():
    class Hooked(sw.DirectoryDevice):
        def get(self, name, offset, size):
            if os.path.exists("target") and size > 100_000 and not collected:
                collected.append(store.gc(max_unused=0, grace_seconds=0))
            return super().get(name, offset, size)

    collected = []
    with sw.Store.create("store", DEVICES) as store:
        old = backup_disk(store, noise(MIB) + noise(MIB, 1))
        backup_disk(store, noise(MIB))
        store.forget(old)
        with sw.Store.open("store", threads=1, open_device=Hooked) as reader:
            reader.deploy("latest", "target")
    assert collected[0].arenas_repacked
    assert Path("target").read_bytes() == noise(MIB)


@pytest.mark.own_encryption
@pytest.mark.parametrize("password", [None, "secret"])
def test_each_piece_is_read_once_for_all_targets_and_no_device_is_written(password):
    class Counted(sw.DirectoryDevice):
        def get(self, name, offset, size):
            sizes.append(size)
            return super().get(name, offset, size)

    sizes = []
    disk = noise(2 * MIB) * 2
    cost = {"key_cost": 1} if password else {}
    with sw.Store.create("store", DEVICES, password=password, **cost) as store:
        backup_disk(store, disk)
    before = contents(*DEVICES)
    with sw.Store.attach("fleet", DEVICES, password=password, open_device=Counted) as store:
        store.deploy("latest", ["a", "b", "c"])
        assert 2 * MIB < sum(sizes) < 3 * MIB
        assert store.deploy("latest", "a", update=True).pieces == 0
    assert Path("c").read_bytes() == disk
    assert contents(*DEVICES) == before


def test_any_file_of_a_snapshot_can_be_deployed(store):
    source = write_tree("source", {"vm/disk.raw": noise(300_000)})
    os.truncate(source / "vm/disk.raw", MIB)
    store.backup(source)
    with pytest.raises(sw.InvalidArgument, match="--path"):
        store.deploy("latest", "target")
    assert (
        "1.0 MB written"
        in run(
            "deploy", "store", "latest", dirty_target("t"), "--path=vm/disk.raw", "--overwrite"
        ).stdout
    )
    assert Path("t").read_bytes() == (source / "vm/disk.raw").read_bytes()


@pytest.mark.full
def test_a_target_that_fails_does_not_stop_the_others(store, mount_tmpfs):
    mount_tmpfs("small", "1m")
    backup_disk(store, noise(3 * MIB))
    with pytest.raises(sw.Error, match=r"(?s)1 of 2 targets.*small/target: No space"):
        store.deploy("latest", ["small/target", "target"])
    assert Path("target").read_bytes() == noise(3 * MIB)


@pytest.mark.full
def test_block_devices_as_source_and_target(store):
    Path("source").write_bytes(fat12(FILES)[0])
    with loop_device("source") as source, loop_device(dirty_target("target")) as target:
        store.backup_image(source)
        with pytest.raises(sw.Error, match="holds other data"):
            store.deploy("latest", target)
        store.deploy("latest", target, overwrite=True)
        assert store.deploy("latest", target, update=True).targets[0].written_bytes == 0
        assert "shardwell deploy" in run("restore", "store", "latest", target, status=2).stderr
    assert Path("target").read_bytes() == fat12(FILES, free=b"\xaa")[0]
    with (
        loop_device(dirty_target("small", MIB // 2)) as small,
        pytest.raises(sw.Error, match="too small"),
    ):
        store.deploy("latest", small)


@pytest.mark.full
def test_a_mounted_disk_is_refused_as_a_target_and_warned_of_as_a_source(store):
    backup_disk(store, noise(MIB))
    run_tool("mke2fs", "-q", "-t", "ext4", "live.img", "4M")
    with loop_device("live.img") as device:
        with mounted(device) as folder:
            for path in (device, "live.img"):
                with pytest.raises(sw.Error, match=f"mounted on {folder.absolute()}"):
                    store.deploy("disk.img", path)
                done = run("backup", "store", "--image", path, status=3)
                assert f"warning: {path} is mounted on" in done.stderr
                assert "restores as zeros" not in done.stdout
        run_tool("e2fsck", "-fn", device)
        claim = os.open(device, os.O_RDONLY | os.O_EXCL)
        with open(claim), pytest.raises(sw.Error, match="in use"):
            store.deploy("disk.img", device)


def test_a_plain_file_replaces_the_whole_of_a_longer_one(store):
    store.backup(write_tree("work", {"file": b"new"}) / "file")
    Path("target").write_bytes(b"new, and more")
    with pytest.raises(sw.Error, match="after the file's end"):
        store.deploy("latest", "target")
    assert Path("target").read_bytes() == b"new, and more"
    for option in ("overwrite", "update"):
        Path("target").write_bytes(b"old and longer")
        store.deploy("latest", "target", **{option: True})
        assert Path("target").read_bytes() == b"new"
