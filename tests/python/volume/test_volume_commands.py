"""The `volume` commands, and real programs on a mounted volume."""

import contextlib
import functools
import json
import os
import sqlite3
import subprocess
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import TIMEOUT_SECONDS, run, started
from support.files import describe, sample_tree
from support.stores import reopened


def test_log_diff_revert_and_snapshot_go_by_the_times_that_the_log_shows(store):
    volume = store.volume("work")
    volume.write("a", b"good")
    volume.write("a", b"evil")
    volume.write("ransom", b"pay")
    lines = run("volume", "log", "store", "work", "a").stdout.splitlines()
    assert lines[1].endswith("write a, 4 bytes at 0")
    good = " ".join(lines[0].split()[1:3])

    assert run("volume", "diff", "store", "work", "--at", good).stdout == "M a\n+ ransom\n"
    assert (
        '"reverted_to": 2'
        in run("volume", "revert", "store", "work", "--at", good, "--json").stdout
    )
    assert [entry.path for entry in volume.ls()] == ["a"]
    run("volume", "snapshot", "store", "work", "--at=4", "--name=evidence")
    assert store.cat("evidence", "ransom") == b"pay"


def test_mistakes_are_named(store):
    store.volume("work")
    assert "no volume named 'wrok'" in run("volume", "log", "store", "wrok", status=1).stderr
    assert "minutes ago" in run("volume", "ls", "store", "work", "--at=noon", status=2).stderr
    assert "so early" in run("volume", "ls", "store", "work", "--at=2 days ago", status=1).stderr
    assert "--yes" in run("volume", "delete", "store", "work", status=2).stderr
    assert [info.name for info in store.volumes()] == ["work"]


def test_copy_and_status_name_the_volumes(store):
    store.volume("work").write("f", b"x")
    sw.Store.create("other").close()
    assert "and 1 volume" in run("copy", "store", "other").stdout
    assert "include 1 volume." in run("status", "store").stdout


def shell(command):
    return subprocess.run(
        ["bash", "-ec", command], check=True, capture_output=True, timeout=TIMEOUT_SECONDS
    ).stdout


@pytest.fixture
def mount(store):
    """A function that mounts the volume on a new folder, and returns the process."""
    store.volume("work")
    stack = []

    def start(folder, *options):
        os.mkdir(folder)
        context = started("volume", "mount", "store", "work", folder, *options, text=True)
        process = context.__enter__()
        stack.append((folder, context))
        assert process.stdout.readline().startswith("Mounted"), process.stderr.read()
        return process

    yield start
    for folder, context in stack:
        subprocess.run(["fusermount3", "-u", "-z", folder], check=True)
        context.__exit__(None, None, None)


@pytest.mark.full
@pytest.mark.parametrize("publish", ["write", "close"])
def test_git_tar_and_sqlite_work_on_the_mount(mount, publish):
    os.link(sample_tree() / "notes.txt", "source/twin")
    shell(
        "cp -a source origin; cd origin; git init -q; git add .;"
        " git -c user.name=test -c user.email=test@example.invalid commit -qm first"
    )
    mount("mnt", f"--publish={publish}")

    shell("git clone -q origin mnt/clone; cd mnt/clone; git gc -q; git fsck --strict")
    shell("tar --format=posix -c source | tar -xpC mnt")
    with sqlite3.connect("mnt/data.db") as database:
        database.execute("create table t (n integer primary key, text)")
        for number in range(20):
            database.executemany("insert into t (text) values (?)", [(f"{number}" * 200,)] * 20)
            database.commit()
    database.close()

    mount("past", f"--at={reopened().volume('work').version()}")
    shell("rm -r mnt/*")
    assert os.listdir("mnt") == []
    assert describe("past/source") == describe("source")
    assert os.path.samefile("past/source/twin", "past/source/notes.txt")
    assert shell("cd past/clone; git fsck --strict; git status --porcelain") == b""
    database = sqlite3.connect("file:past/data.db?mode=ro", uri=True)
    assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
    assert database.execute("select count(*) from t").fetchall() == [(400,)]
    database.close()
    with pytest.raises(OSError, match="Read-only"):
        Path("past/new").touch()


@pytest.mark.full
@pytest.mark.parametrize(("publish", "survives"), [("write", b"synced, not"), ("close", b"synced")])
def test_what_write_and_fsync_acknowledged_survives_a_killed_mount(mount, publish, survives):
    process = mount("mnt", f"--publish={publish}")
    descriptor = os.open("mnt/f", os.O_CREAT | os.O_RDWR)
    os.write(descriptor, b"synced")
    os.fsync(descriptor)
    os.write(descriptor, b", not")
    assert os.stat("mnt/f").st_size == 11
    process.kill()
    process.wait()
    with pytest.raises(OSError, match="not connected"):
        os.close(descriptor)
    assert reopened().volume("work").read("f") == survives


@pytest.mark.full
def test_a_mount_sees_other_writers_and_can_refuse_to_write_over_them(mount):
    volume = reopened().volume("work")
    mount("mnt", "--publish=close", "--on-conflict=error")
    volume.write("f", b"first")
    assert Path("mnt/f").read_bytes() == b"first"
    with pytest.raises(OSError, match="Stale"), open("mnt/f", "r+b") as file:
        file.write(b"mine")
        volume.write("f", b"their")
    assert Path("mnt/f").read_bytes() == b"their"


@pytest.mark.full
@pytest.mark.parametrize("publish", ["write", "close"])
def test_an_open_file_whose_name_another_writer_gave_away_is_not_taken_for_the_new(mount, publish):
    volume = reopened().volume("work")
    volume.write("f", b"the old content")
    volume.write("g", b"new one")
    mount("mnt", f"--publish={publish}")
    descriptor = os.open("mnt/f", os.O_RDWR)
    volume.rename("g", "f")
    with pytest.raises(OSError, match="Stale"):
        os.read(descriptor, 100)
    with pytest.raises(OSError, match=r"Stale|No such file"):
        os.ftruncate(descriptor, 3)
    with contextlib.suppress(FileNotFoundError):
        os.close(descriptor)
    assert Path("mnt/f").read_bytes() == volume.read("f") == b"new one"


@pytest.mark.full
def test_the_shell_can_stamp_a_file_and_tell_whether_it_runs(mount):
    mount("mnt")
    shell("cd mnt; touch -d 2001-01-01 stamp; : > stamp")
    assert os.stat("mnt/stamp").st_mtime > 1.5e9
    assert not os.access("mnt/stamp", os.X_OK)
    os.chmod("mnt/stamp", 0o755)
    assert os.access("mnt/stamp", os.X_OK)


@pytest.mark.full
def test_an_open_file_keeps_its_size_and_follows_a_renamed_folder(mount):
    volume = reopened().volume("work")
    volume.write("d/f", b"the old content")
    mount("mnt", "--publish=close")
    with open("mnt/d/f", "r+b", buffering=0) as file:
        volume.replace("d/f", b"new")
        assert file.read(100) == b"the old content"
        os.rename("mnt/d", "mnt/e")
        file.write(b"!")
    assert list(volume.log())[-1].path == "e/f"


@pytest.mark.full
def test_a_mount_shows_attributes_and_follows_links(mount):
    volume = reopened().volume("work")
    for path in ("in/data", "old/data", "out/plot"):
        volume.write(path, path.encode())
    volume.add_link("out/plot", "in/data", {"role": "input"})
    linked = volume.add_link("out/plot", "old/data")
    volume.tag("out/plot", {"stage": "final"})
    mount("mnt")

    assert os.getxattr("mnt/out/plot", "user.stage") == b"final"
    os.setxattr("mnt/in", "user.stage", b"raw")
    assert [entry.path for entry in volume.query({"stage": "raw"})] == ["in"]

    assert os.listdir("mnt/out") == ["plot"]
    assert sorted(os.listdir("mnt/out/plot@links")) == [".links.json", "data", "data~2"]
    assert json.loads(Path("mnt/out/plot@links/.links.json").read_text())["data"] == {
        "source": "out/plot", "target": "in/data", "attributes": {"role": "input"},
    }  # fmt: skip
    assert shell("cd mnt; ls -lR out/plot@links >&2; cat out/plot@links/*") == b"in/dataold/data"
    shell("cd mnt; mv out results; rm -r old")
    assert Path("mnt/in/data@backlinks/plot").read_bytes() == b"out/plot"
    assert not os.path.lexists("mnt/results/plot@links/data~2")
    assert not os.path.lexists("mnt/in/data@links")
    volume.add_link("", "in")
    volume.add_link("in", "results")
    assert os.readlink("mnt/@links/in") == "../in"
    assert os.path.isdir("mnt/in@links")
    Path("mnt/in/@links").write_text("an ordinary name")
    move_in = functools.partial(os.rename, "mnt/in/data")
    for change in (os.unlink, move_in, lambda path: os.mkdir(f"{path}2")):
        with pytest.raises(PermissionError):
            change("mnt/results/plot@links/data")
    with pytest.raises(PermissionError):
        Path("mnt/results/plot@links/.links.json").write_text("")

    volume.write("results/plot@links", b"a real file")
    assert Path("mnt/results/plot@links").read_bytes() == b"a real file"
    mount("past", f"--at={linked}")
    assert Path("past/out/plot@links/data~2").read_bytes() == b"old/data"


@pytest.mark.full
def test_links_outlast_a_save_over_a_file_that_is_open(mount):
    volume = reopened().volume("work")
    volume.write("data", b"old")
    volume.write("plot", b"")
    volume.add_link("plot", "data")
    mount("mnt")
    with open("mnt/data", "rb"):
        shell("sed -i s/old/new/ mnt/data")
    assert volume.links("plot") == [sw.VolumeLink("plot", "data", {})]
    assert Path("mnt/plot@links/data").read_bytes() == b"new"
