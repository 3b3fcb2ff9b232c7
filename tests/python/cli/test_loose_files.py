"""Tests that commands without a store read all input, keep it private, and harm no other file."""

import io
import os
import random
import stat
import tempfile
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import bytes_read_from_disk
from support.in_process import invoke_json

DATA = random.Random(1).randbytes(3000)
CODE = sw.Code("rs:2+1")
PATHS = ["0.shard", "1.shard", "2.shard"]
QUICK_TUNE = "tune --code rs:2+1 --block-size 256 --seconds 0"

pytestmark = pytest.mark.usefixtures("in_tmp_path", "usual_umask")


def modes(*paths):
    return {stat.S_IMODE(Path(path).stat().st_mode) for path in paths}


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_new_files_are_as_open_as_those_that_they_come_from(mode):
    Path("in").touch(mode)
    CODE.encode_file("in", PATHS)
    found = sw.ShardSet.from_files(PATHS)
    found.decode_file("out")
    found.rebuild_files({0: "again"})
    assert modes(*PATHS, "out", "again") == {mode}


def test_what_comes_from_a_stream_or_from_memory_is_private():
    shards = invoke_json("encode - --out s", stdin="secret")["shards"]
    invoke_json("decode s --out piped")
    sw.ShardSet(CODE.encode(b"secret")).decode_file("held")
    assert modes(*shards, "piped", "held") == {0o600}


def test_a_private_file_stays_private_when_it_is_replaced():
    Path("in").touch(0o644)
    Path("out").touch(0o600)
    CODE.encode_file("in", PATHS)
    sw.ShardSet.from_files(PATHS).decode_file("out", overwrite=True)
    assert modes("out") == {0o600}


@pytest.mark.full
def test_what_one_group_may_read_is_not_given_to_another():
    Path("in").touch(0o640)
    os.chown("in", -1, os.getegid() + 1)
    assert modes(*invoke_json("encode in --out s")["shards"]) == {0o600}


class LatePipe(io.FileIO):
    """A pipe that does not block, whose second half comes only after it has been found empty."""

    def __init__(self):
        reader, self._writer = os.pipe()
        os.set_blocking(reader, False)
        os.write(self._writer, DATA[:1000])
        super().__init__(reader)

    def readinto(self, buffer):
        count = super().readinto(buffer)
        if count is None:
            os.write(self._writer, DATA[1000:])
            os.close(self._writer)
        return count


def test_a_pipe_that_does_not_block_is_read_to_its_end():
    with io.BufferedReader(LatePipe()) as pipe:
        CODE.encode_file(pipe, PATHS)
    assert sw.ShardSet.from_files(PATHS).decode() == DATA
    vault = sw.Vault.create("v", list("abcdef"), object_bytes=1024)
    with io.BufferedReader(LatePipe()) as pipe:
        vault.put("piped", pipe)
    assert vault.get("piped") == DATA


def test_a_file_whose_size_is_given_as_0_is_read_whole():
    content = Path("/proc/version").read_bytes()
    invoke_json("encode /proc/version --out s")
    assert sw.ShardSet.from_files(Path("s").iterdir()).decode() == content
    vault = sw.Vault.create("v", list("abcdef"), object_bytes=1024)
    invoke_json("vault put v /proc/version")
    assert vault.get("version") == content


@pytest.mark.parametrize("check", ["shard check s", "vault audit v"])
def test_a_check_reads_the_disk_and_not_what_the_kernel_remembers(check):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:  # /tmp may be in memory.
        os.chdir(folder)
        invoke_json("encode - --out s", stdin=DATA)
        sw.Vault.create("v", list("abcdef"), object_bytes=1024).put("file", b"")
        invoke_json(check)
        before = bytes_read_from_disk()
        invoke_json(check)
        assert bytes_read_from_disk() - before >= len(DATA)


def test_relative_paths_outlast_a_change_of_folder(tmp_path):
    def wander(*_):
        os.chdir(tmp_path / "elsewhere")

    Path("elsewhere").mkdir()
    CODE.encode_file(io.BytesIO(DATA), PATHS, progress=wander)
    os.chdir(tmp_path)
    found = sw.ShardSet.from_files(PATHS)
    wander()
    assert found.decode() == DATA
    os.chdir(tmp_path)
    found.decode_file("out", progress=wander)
    assert (tmp_path / "out").read_bytes() == DATA
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", [".profile", "vpn.profile"])
def test_tuning_does_not_write_over_another_programs_profile(name):
    Path(name).write_text("export PATH=$HOME/bin:$PATH\n")
    with pytest.raises(sw.IoError, match="which is not a profile"):
        invoke_json(f"{QUICK_TUNE} --out {name}")
    assert Path(name).read_text() == "export PATH=$HOME/bin:$PATH\n"


def test_a_profile_is_written_through_a_link_and_is_replaced_if_it_is_cut():
    Path("kept").write_text("shardwell-profile version=1\ncpu mod")
    Path("link").symlink_to("kept")
    invoke_json(f"{QUICK_TUNE} --out link")
    assert Path("link").is_symlink() and Path("kept").read_text().endswith("\nend\n")


@pytest.mark.parametrize("line", ["plan list", "analyze rs:2+1", "simulate rs:2+1", "tune"])
def test_a_plot_does_not_replace_someone_elses_picture(line):
    Path("list").write_text("location,capacity,count\nd,4TB,2\n")
    Path("photo.png").write_bytes(DATA)
    with pytest.raises(sw.InvalidArgument, match=r"will not write over photo\.png"):
        invoke_json(f"{line} --plot photo.png")
    assert Path("photo.png").read_bytes() == DATA


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_a_plot_replaces_an_earlier_one(suffix):
    from shardwell._plot import figure as _plot

    pictures = []
    for inches in (1, 2):
        _plot.save(_plot.new_figure(inches, inches), f"plot.{suffix}")
        pictures.append(Path(f"plot.{suffix}").read_bytes())
    assert pictures[0] != pictures[1]
