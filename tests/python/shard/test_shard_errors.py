"""Tests shards with forged labels or damaged trailers, and invalid requests."""

import io
import struct
from pathlib import Path

import pytest

import shardwell as sw
from support.files import flipped
from support.in_process import invoke_json
from support.shard_reader import h64

CODE = sw.Code("rs:2+1")
DATA = bytes(range(256)) * 40
SHARDS = CODE.encode(DATA, sign=True)
LABEL_BYTES = struct.unpack_from("<I", SHARDS[0], 6)[0]


def relabelled(shard, change):
    """Returns the shard with `change` applied to both labels, and their checksums updated."""
    label = change(shard[: LABEL_BYTES - 8])
    label += struct.pack("<Q", h64(label))
    return label + shard[LABEL_BYTES:-LABEL_BYTES] + label


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda label: label.replace(b"rs:2+1", b"rs:2\n1"), "its code is not a spec"),
        (lambda label: label[:-5] + b"\0" + label[-4:], "it is malformed"),
    ],
)
def test_a_label_that_no_encoder_writes_is_refused(change, words):
    with pytest.raises(sw.FormatError, match=words):
        sw.inspect_shard(relabelled(SHARDS[0], change))


def test_a_signature_of_another_length_than_the_codes_is_refused():
    shards = [relabelled(one, lambda label: label[:-5] + b"\1" + label[-4:]) for one in SHARDS]
    with pytest.raises(sw.FormatError, match=r"its signature is not one of rs:2\+1"):
        sw.ShardSet(shards).check()


def test_a_check_is_true_only_if_nothing_is_wrong():
    assert sw.ShardSet(SHARDS).check() and sw.ShardSet(SHARDS).audit()
    assert not sw.ShardSet(SHARDS[1:]).check()
    assert not sw.ShardSet([flipped(shard, 1000) for shard in SHARDS]).check()


def test_a_list_of_blocks_is_sent_to_encode_blocks():
    with pytest.raises(sw.InvalidArgument, match="use encode_blocks"):
        CODE.encode([b"ab", b"cd"])


@pytest.mark.parametrize(
    ("at", "words"),
    [(-1, "its last label is damaged"), (-LABEL_BYTES - 9, "its signature fails its checksum")],
)
def test_an_audit_finds_a_damaged_end(at, words):
    found = sw.ShardSet([SHARDS[0], flipped(SHARDS[1], at), SHARDS[2]]).audit()
    assert found.recoverable
    assert list(found.faults) == [1]
    assert words in found.faults[1]


class Stuck(io.RawIOBase):
    def __init__(self, taken):
        self.taken = taken

    def write(self, data):
        return self.taken


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: sw.ShardSet([bytes(100)]), sw.Unrecoverable, "no usable shard"),
        (lambda: sw.ShardSet(SHARDS[:1]).reads_to_rebuild([1]), sw.Unrecoverable, "no shard for"),
        (lambda: sw.ShardSet.from_files(["a\0b"]), sw.InvalidArgument, "holds a null byte"),
        (lambda: sw.ShardSet(SHARDS).decode_file(""), sw.InvalidArgument, "path is empty"),
        (lambda: sw.ShardSet(SHARDS).decode_file(5), sw.InvalidArgument, "a path or a binary"),
        (lambda: sw.ShardSet(SHARDS).decode_file(Stuck(0)), sw.IoError, "takes no more bytes"),
        (lambda: sw.ShardSet(SHARDS).decode_file(Stuck(None)), sw.IoError, "must be blocking"),
        (lambda: sw.Code("rs:65+1").encode(b"", block_bytes=1 << 24), sw.InvalidArgument, "wide"),
    ],
)
def test_what_cannot_be_done_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_the_commands_name_what_is_no_shard_and_rebuild_nothing_from_too_few(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shard").write_bytes(SHARDS[0])
    Path("text").write_bytes(bytes(100))
    assert "not a shard" in invoke_json("shard inspect shard text", status=1)[1]["error"]
    with pytest.raises(sw.Error, match="data is lost, so nothing was rebuilt"):
        invoke_json("shard rebuild shard --out new")
    assert not Path("new").exists()
