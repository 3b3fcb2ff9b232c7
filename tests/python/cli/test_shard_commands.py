"""Tests the commands encode, decode and shard."""

import functools
import io
import json
import random
import resource
import signal
import subprocess
from pathlib import Path

import pytest

import shardwell as sw
from support.commands import COMMAND, run, run_json
from support.files import flip_bit

pytestmark = pytest.mark.usefixtures("in_tmp_path")

DATA = random.Random(1).randbytes(100_003)
SHARDS = sw.Code("rs:4+2").encode(DATA)

run_binary = functools.partial(run, text=False)


def file_contents(folder):
    return [path.read_bytes() for path in sorted(Path(folder).iterdir())]


@pytest.fixture
def files(in_tmp_path):
    Path("s").mkdir()
    paths = [Path(f"s/photo.{position}.shard") for position in range(6)]
    for path, shard in zip(paths, SHARDS, strict=True):
        path.write_bytes(shard)
    return paths


@pytest.mark.parametrize("name", ["photo", ".hidden\n\udcff[bold]", "é" * 127])
def test_encode_writes_the_n_shards_and_nothing_else(name):
    Path(name).write_bytes(DATA)
    report = run_json("encode", name, "--code", "rs:4+2", "--out", "a/b")
    assert file_contents("a/b") == SHARDS
    visible = sorted(map(str, Path("a/b").glob("[!.]*")))
    assert report["shards"] == [path.replace("\udcff", r"\xff") for path in visible]


def test_pipes_work_at_both_ends():
    run_binary("encode", "-", "--out", "s", input=DATA)
    assert file_contents("s") == SHARDS
    assert run_binary("decode", "s", "--out", "-").stdout == DATA
    part = run_binary("decode", "s", "--out", "-", "--offset", "24000", "--size", "2000")
    assert part.stdout == DATA[24_000:26_000]


def test_decode_names_what_it_left_out(files):
    files[0].unlink()
    flip_bit(files[1], 5000)
    Path("notes\udcff").write_text("not a shard")
    done = run_binary("decode", *reversed(files), "notes\udcff", "--out", "out", "--json")
    assert Path("out").read_bytes() == DATA
    rejected = [entry["path"] for entry in json.loads(done.stdout)["rejected"]]
    assert rejected == [str(files[1]), str(files[0]), r"notes\xff"]
    assert b"photo.1.shard: the block at byte" in done.stderr


def test_a_failed_decode_exits_1_and_leaves_no_file(files):
    for path in files[:3]:
        flip_bit(path, 5000)
    assert b"positions 0, 1, 2" in run_binary("decode", "s", "--out", "out", status=1).stderr
    assert "at least 4" in run_json("decode", *files[3:], "--out", "out", status=1)["error"]
    assert list(Path().iterdir()) == [Path("s")]


def test_nothing_is_overwritten_unasked(files):
    Path("photo").write_bytes(b"mine")
    assert b"--overwrite" in run_binary("decode", *files, "--out", "photo", status=1).stderr
    assert b"--overwrite" in run_binary("encode", "photo", "--out", "s", status=1).stderr
    assert (Path("photo").read_bytes(), file_contents("s")) == (b"mine", SHARDS)
    run_binary("decode", *files, "--out", "photo", "--overwrite")
    assert Path("photo").read_bytes() == DATA


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("encode absent --out new", 1),
        ("encode s --out new", 1),
        ("encode s/photo.0.shard --code rs:0+2 --out new", 2),
        ("decode - --out new", 2),
        ("decode s --out - --json", 2),
        ("decode s --out new --offset 100004", 2),
    ],
)
@pytest.mark.usefixtures("files")
def test_a_mistake_leaves_nothing_behind(line, status):
    run_binary(*line.split(), status=status)
    assert list(Path().iterdir()) == [Path("s")]


def test_a_private_file_gives_private_shards_and_comes_back_private():
    Path("key").touch(mode=0o600)
    run_binary("encode", "key", "--out", "s", umask=0o022)
    run_binary("decode", "s", "--out", "copy", umask=0o022)
    assert {path.stat().st_mode & 0o777 for path in [Path("copy"), *Path("s").iterdir()]} == {0o600}


def test_inspect_check_and_rebuild(files):
    assert [entry["position"] for entry in run_json("shard", "inspect", "s")] == list(range(6))
    files[4].unlink()
    flip_bit(files[0], 5000)
    report = run_json("shard", "check", "s", status=3)
    assert [fault["position"] for fault in report["faults"]] == [0, 4]
    run_binary("shard", "rebuild", "s", "--out", "s", status=1)
    run_binary("shard", "rebuild", "s", "--out", "s", "--overwrite")
    assert file_contents("s") == SHARDS
    assert run_json("shard", "check", "s")["faults"] == []
    for path in files[:3]:
        flip_bit(path, 5000)
    assert not run_json("shard", "check", "s", status=1)["recoverable"]


def test_rebuild_never_replaces_a_good_shard_that_is_misnamed(files):
    files[1].replace(files[0])
    done = run_binary("shard", "rebuild", "s", "--out", "s", "--overwrite", status=1)
    assert b"holds position 1" in done.stderr
    assert file_contents("s") == SHARDS[1:]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_while_waiting_on_a_pipe_leaves_nothing(number):
    with subprocess.Popen(
        [*COMMAND, "encode", "-", "--out", "new"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as process:
        # This is more than a pipe holds, so the command is at work once it has been taken.
        process.stdin.write(DATA * 30)
        process.stdin.flush()
        assert len(file_contents("new")) == 6
        process.send_signal(number)
        assert process.wait(timeout=30) == 1
        assert b"interrupted" in process.stderr.read()
    assert list(Path().iterdir()) == []


def test_a_refused_write_leaves_nothing():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    done = run_binary(
        "encode", "-", "--out", "new", input=DATA, status=1, preexec_fn=limit_file_size
    )
    assert b"File too large" in done.stderr
    assert list(Path().iterdir()) == []


@pytest.mark.full
def test_a_pipe_far_larger_than_the_memory_allowed_round_trips():
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))

    def pieces():
        return (b"%07d" % index + DATA for index in range(8000))

    encode = [*COMMAND, "encode", "-", "--code", "rs:10+2", "--out", "s"]
    with subprocess.Popen(encode, stdin=subprocess.PIPE, preexec_fn=limit_memory) as process:  # noqa: PLW1509
        process.stdin.writelines(pieces())
    assert process.returncode == 0
    shards = sorted(Path("s").iterdir())
    decode = [*COMMAND, "decode", *shards[2:], "--out", "-"]
    with subprocess.Popen(decode, stdout=subprocess.PIPE, preexec_fn=limit_memory) as process:  # noqa: PLW1509
        assert all(process.stdout.read(len(piece)) == piece for piece in pieces())
        assert process.stdout.read() == b""
    assert process.returncode == 0
    for shard in shards:
        shard.unlink()


def test_encode_leaves_no_shard_of_an_earlier_encoding():
    Path("w").write_bytes(DATA)
    run_binary("encode", "w", "--code", "rs:10+4", "--out", "s")
    Path("s/w.1.0.shard").write_bytes(b"of another file")
    assert b"--overwrite" in run_binary("encode", "w", "--out", "s", status=1).stderr
    assert len(file_contents("s")) == 15
    run_binary("encode", "w", "--out", "s", "--overwrite")
    assert sorted(file_contents("s")) == sorted([*SHARDS, b"of another file"])


def test_inspect_says_that_a_folder_is_empty():
    Path("s").mkdir()
    assert b"no shard was given" in run_binary("shard", "inspect", "s", status=1).stderr


def test_a_shard_is_rebuilt_from_its_local_group_alone():
    code = sw.Code("lrc:6+4,groups=2")
    shards = code.encode(DATA)
    group = sw.ShardSet(shards[1:]).reads_to_rebuild([0])
    assert len(group) < code.k
    Path("few").mkdir()
    for position in group:
        Path(f"few/a.{position}.shard").write_bytes(shards[position])
    run("shard", "rebuild", "few", "--out", "one", "--position", 0)
    assert "data is lost" in run("shard", "rebuild", "few", "--out", "all", status=1).stderr
    for folder in ("one", "all"):
        assert [path.read_bytes() for path in Path(folder).iterdir()] == [shards[0]]
    run("shard", "rebuild", "few", "--out", "one", "--position", 4, status=1)
    run("shard", "rebuild", "few", "--out", "one", "--position", 10, status=2)


@pytest.mark.parametrize("failing", range(6))
def test_an_overwrite_whose_rename_fails_leaves_the_old_shards(failing):
    code, paths = sw.Code("rs:4+2"), [Path(f"{position}.shard") for position in range(6)]
    for path, shard in zip(paths[1:], SHARDS[1:], strict=True):
        path.write_bytes(shard)
    hidden = []

    def remove_a_temporary_file(done, total):
        if not hidden:
            hidden.extend(sorted(Path().glob(".shardwell-*")))
            hidden[failing].unlink()

    with pytest.raises(sw.IoError):
        code.encode_file(
            io.BytesIO(b"new"), paths, overwrite=True, progress=remove_a_temporary_file
        )
    assert [path.read_bytes() for path in sorted(Path().iterdir())] == SHARDS[1:]
    code.encode_file(io.BytesIO(b"new"), paths, overwrite=True)
    assert [path.read_bytes() for path in sorted(Path().iterdir())] == code.encode(b"new")
