"""Tests `shardwell mount`, as other programs see it."""

import contextlib
import errno
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.commands import ORDINARY_ID, TIMEOUT_SECONDS, run, started, wait_until
from support.files import MB, describe, flip_bit, noise, sample_tree, write_tree
from support.stores import DEVICES, offline, shards


def is_mounted():
    return f" {Path.cwd()}/mnt " in Path("/proc/self/mounts").read_text()


def shell(command, **options):
    return subprocess.check_output(command, shell=True, timeout=TIMEOUT_SECONDS, **options)


@pytest.fixture(autouse=True)
def _mountpoint(scratch):
    Path("mnt").mkdir()
    yield
    if is_mounted():
        shell("fusermount3 -u -z mnt")


@contextlib.contextmanager
def mounted(*options):
    with started("mount", "store", "mnt", *options, text=True) as process:
        assert process.stdout.readline().startswith("Mounted"), process.stderr.read()
        yield process


def stop(process, how=signal.SIGINT):
    """Stops the mount with a signal, asserts that it ends cleanly, and returns its stderr."""
    process.send_signal(how)
    _, messages = process.communicate(timeout=TIMEOUT_SECONDS)
    assert (process.returncode, is_mounted()) == (0, False), messages
    assert "Traceback" not in messages
    return messages


@pytest.mark.full
def test_diff_and_tar_agree_with_two_devices_missing(store):
    odd = ["-dash", "new\nline", "\udcff\udcfe", "x" * 255]
    write_tree(sample_tree(), {"large": noise(12 * MB), **dict.fromkeys(odd, b"odd")})
    write_tree("source/many", {f"file {number}": b"%d" % number for number in range(400)})
    os.link("source/notes.txt", "source/photos/hard link")
    os.setxattr("source/large", "user.colour", b"\0red")
    os.utime("source/empty", ns=(-1, -1))
    os.chown("source/empty", ORDINARY_ID, 7)
    with open("source/sparse", "wb") as sparse:
        sparse.seek(5 * MB)
        sparse.write(b"end")
    os.mkfifo("source/many/fifo")
    os.mknod("source/many/node", 0o20600, os.makedev(1, 3))
    store.backup("source")
    tar = (
        "tar --sort=name --xattrs --pax-option=delete=atime,delete=ctime -cf - -C {} . | sha256sum"
    )
    with offline(DEVICES[0], DEVICES[3]), mounted() as process:
        shell("diff -r --no-dereference -x fifo -x node source mnt/latest/")
        assert shell(tar.format("mnt/names/source/latest")) == shell(tar.format("source"))
        assert describe(next(Path("mnt/dates").glob("*/*/*/*_*"))) == describe("source")
        assert stop(process).count("is missing") >= 2


@pytest.mark.full
def test_a_backup_and_a_gc_run_beside_a_mount(store):
    write_tree("source", {"gone": noise(3 * MB, 1), "kept": noise(8 * MB)})
    first = store.backup("source")
    with mounted() as process:
        assert os.listdir("mnt/ids") == [first.id]
        Path("source/gone").unlink()
        Path("source/new").write_text("new")
        second = store.backup("source")
        assert Path("mnt/ids", second.id, "new").read_text() == "new"
        wait_until(Path("mnt/latest/new").exists)
        with open("mnt/latest/kept", "rb") as kept, open(f"mnt/ids/{first.id}/gone", "rb") as gone:
            start = kept.read(1000)
            store.forget(first)
            assert store.gc(grace_seconds=0, max_unused=0).arenas_repacked > 0
            assert start + kept.read() == noise(8 * MB)
            with pytest.raises(OSError, match="Input/output"):
                gone.read()
        wait_until(lambda: os.listdir("mnt/ids") == [second.id])
        shell("diff -r source mnt/latest/")
        assert "has been forgotten" in stop(process, signal.SIGTERM)
    assert not store.scrub().damage


@pytest.mark.full
def test_lost_data_is_an_error_and_nothing_can_be_changed(store):
    store.backup(write_tree("source", {"large": noise(4 * MB)}))
    for shard in shards():
        if shard.stat().st_size > MB // 2:
            flip_bit(shard)
    with mounted() as process:
        for action, number in [
            (Path("mnt/latest/large").read_bytes, errno.EIO),
            (Path("mnt/latest/large").unlink, errno.EROFS),
            (Path("mnt/latest/new").touch, errno.EROFS),
            (Path("mnt/latest/new").stat, errno.ENOENT),
        ]:
            with pytest.raises(OSError, match=os.strerror(number)):
                action()
        assert "/large: too few good shards" in stop(process, signal.SIGHUP)


@pytest.mark.full
def test_other_users_get_in_only_if_allowed_and_as_modes_and_acls_say(store, scratch):
    scratch.chmod(0o755)
    write_tree("source", dict.fromkeys(["public", "private", "denied"], b"x"))
    shell(f"chmod 600 source/private && setfacl -m u:{ORDINARY_ID}:- source/denied")
    store.backup("source")
    probe = "for f in public private denied; do cat mnt/latest/$f >/dev/null && echo $f; done; :"
    for options, readable in [([], b""), (["--allow-other"], b"public\n")]:
        with mounted(*options) as process:
            assert shell(probe, user=ORDINARY_ID, group=ORDINARY_ID, extra_groups=[]) == readable
            stop(process)


@pytest.mark.full
def test_every_way_to_end_leaves_the_folder_usable(saved):
    with mounted():
        assert "already" in run("mount", "store", "mnt", status=2).stderr
    assert is_mounted()  # It was killed.
    with mounted() as process:
        shell("fusermount3 -u mnt")
        assert process.wait(TIMEOUT_SECONDS) == 0
    with mounted() as process, open("mnt/latest/empty", "rb") as busy:
        stop(process)
        with contextlib.suppress(OSError):
            busy.close()
    done = run(
        "mount", "store", "mnt", "--json", "--run", f"ls {Path.cwd()}/mnt; pwd -P; exit 7", status=1
    )
    assert json.loads(done.stdout) == {"folder": str(Path("mnt").absolute())}
    *shown, complaint = done.stderr.splitlines()
    assert shown == ["dates", "ids", "latest", "names", str(Path.cwd())]
    assert "status 7" in complaint
    assert not is_mounted()


@pytest.mark.full
def test_a_folder_that_would_hide_something_is_refused(store):
    assert "not an empty folder" in run("mount", "store", DEVICES[0], status=2).stderr
    assert "no folder" in run("mount", "store", "absent", status=1).stderr


@pytest.mark.full
def test_a_mount_in_the_place_of_a_missing_device_does_not_wait_for_itself(saved):
    os.rename(DEVICES[0], "aside")
    os.symlink("mnt", DEVICES[0])
    command = "! test -e mnt/ids/none && cmp mnt/latest/notes.txt source/notes.txt"
    run("mount", "store", "mnt", "--run", command)
