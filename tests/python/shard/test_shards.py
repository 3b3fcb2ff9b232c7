"""Tests encoding objects into shards, and decoding, checking and rebuilding them."""

import array
import gc
import io
import itertools
import mmap
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import shardwell as sw
from support import shard_reader
from support.files import flipped

CODE = sw.Code("rs:4+2")
DATA = random.Random(1).randbytes(50_001)


@pytest.mark.parametrize("size", [0, 1, 15, 4096, 16_385, 50_001])
def test_any_k_shards_decode_in_any_order_and_fewer_do_not(size):
    shards = CODE.encode(DATA[:size])
    assert [type(shard) for shard in shards] == [bytes] * 6
    for chosen in itertools.combinations(reversed(shards), 4):
        assert CODE.decode(chosen) == DATA[:size]
        with pytest.raises(sw.Unrecoverable, match="at least 4"):
            CODE.decode([*chosen[:3], chosen[0], None])


def test_takes_any_contiguous_buffer():
    words = array.array("I", range(1000))
    shards = CODE.encode(words)
    assert shards == CODE.encode(memoryview(b"x" + words.tobytes())[1:])
    assert CODE.decode(bytearray(shard) for shard in shards[2:]) == words.tobytes()


def test_says_which_shards_were_left_out_and_why():
    shards = CODE.encode(DATA)
    given = [
        flipped(shards[0], 5000),
        CODE.encode(DATA[::-1])[1],
        sw.Code("rs:5+1").encode(DATA)[1],
        b"",
        DATA,
        shards[1][:9000],
        *shards[2:5],
    ]
    found = sw.ShardSet(given, code=CODE)
    assert found.decode() == DATA
    causes = ["checksum", "another object", "made with rs:5+1", "empty", "not a shard", "truncated"]
    assert list(found.rejected) == list(range(6))
    assert all(cause in found.rejected[index] for index, cause in enumerate(causes))
    assert found.missing == [5]
    assert found.positions == {0: 0, 5: 1, 6: 2, 7: 3, 8: 4}
    check = found.check()
    assert (check.recoverable, list(check.faults)) == (True, [0, 1, 5])
    assert [found.rebuild(position) for position in range(6)] == shards


def test_two_decodable_objects_need_an_id():
    ours, theirs = CODE.encode(DATA), CODE.encode(DATA[::-1])
    with pytest.raises(sw.Unrecoverable, match="different objects"):
        CODE.decode(ours[:4] + theirs)
    assert CODE.decode(ours[:4] + theirs, object_id=sw.inspect_shard(ours[0]).object.id) == DATA


def test_random_damage_gives_the_data_or_an_error():
    rng = random.Random(2)
    shards = CODE.encode(DATA[:300], block_bytes=32)
    outcomes = set()
    for _ in range(1000):
        given = [bytearray(shard) for shard in rng.choices(shards, k=10)]
        for shard in rng.choices(given, k=4):
            start = rng.randrange(len(shard) + 1)
            shard[start : start + rng.randrange(20)] = rng.randbytes(rng.randrange(20))
        try:
            outcomes.add(CODE.decode(given))
        except sw.Unrecoverable:
            outcomes.add(None)
    assert outcomes == {DATA[:300], None}


def test_a_healthy_range_needs_only_its_own_shard():
    shards = CODE.encode(DATA)
    assert CODE.decode([shards[1]], offset=13_000, size_bytes=9000) == DATA[13_000:22_000]
    assert CODE.decode(shards[2:], offset=7) == DATA[7:]
    with pytest.raises(sw.Unrecoverable):
        CODE.decode([shards[1]], offset=0, size_bytes=10)


def test_inspect_reads_the_label():
    label = sw.inspect_shard(CODE.encode(DATA, object_id="ab" * 16, block_bytes=512)[5])
    assert (label.object[:6], label.position) == (("ab" * 16, "rs:4+2", len(DATA), 4, 6, 512), 5)
    with pytest.raises(sw.FormatError):
        sw.inspect_shard(DATA)


def test_a_set_keeps_its_buffers_alive():
    found = sw.ShardSet([bytearray(shard) for shard in CODE.encode(DATA)])
    gc.collect()
    assert CODE.encode(DATA[::-1]) != CODE.encode(DATA)
    assert found.decode() == DATA


@pytest.mark.parametrize(
    "call",
    [
        lambda _: CODE.encode("text"),
        lambda _: CODE.encode(memoryview(DATA)[::2]),
        lambda _: CODE.encode(DATA, block_bytes=-1),
        lambda _: CODE.encode(DATA, object_id="xyz"),
        lambda _: CODE.encode(DATA, object_id=7),
        lambda _: CODE.encode_file(DATA, []),
        lambda _: sw.ShardSet.from_files("one-path"),
        lambda _: sw.ShardSet.from_files([7]),
        lambda shards: CODE.decode(shards[0]),
        lambda shards: CODE.decode([*shards, "text"]),
        lambda shards: CODE.decode(shards, offset=-1),
        lambda shards: CODE.decode(shards, offset=len(DATA) + 1),
        lambda shards: CODE.decode(shards, size_bytes=2**63),
        lambda shards: sw.ShardSet(shards).rebuild(6),
        lambda shards: sw.ShardSet(shards, code="rs:4+2"),
    ],
)
def test_bad_arguments_are_value_errors(call):
    with pytest.raises(sw.InvalidArgument):
        call(CODE.encode(DATA))


def test_eight_threads_share_a_new_code():
    code = sw.Code("rs:7+3")
    start = threading.Barrier(8)

    def round_trip(index):
        start.wait()
        return code.decode(code.encode(DATA[index:])[3:]) == DATA[index:]

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(round_trip, range(8)))


def test_streams_and_files_hold_the_same_shards(tmp_path):
    class Trickle(io.BytesIO):
        def read(self, _size):
            return super().read(999)

        def write(self, data):
            return super().write(data[:999])

    paths = [tmp_path / str(position) for position in range(6)]
    assert CODE.encode_file(Trickle(DATA), paths).size_bytes == len(DATA)
    assert [path.read_bytes() for path in paths] == CODE.encode(DATA)
    out = Trickle()
    assert sw.ShardSet.from_files(paths[2:]).decode_file(out) == len(DATA)
    assert out.getvalue() == DATA


def test_a_stream_that_fails_leaves_no_file(tmp_path):
    class Failing(io.BytesIO):
        def read(self, size):
            if self.tell():
                raise TimeoutError
            return super().read(size)

    with pytest.raises(TimeoutError):
        CODE.encode_file(Failing(DATA), [tmp_path / str(position) for position in range(6)])
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("spec", "size"),
    [
        ("rs:4+2", 0),
        ("rs:4+2", 5),
        ("rs:3+2,w=32", 50_001),
        ("rs:200+2", 999),
        ("rs:3+1", 2**26 + 9000),
    ],
)
def test_a_reader_written_from_the_format_page_agrees(spec, size):
    code = sw.Code(spec)
    data = (DATA * (size // len(DATA) + 1))[:size]
    shards = code.encode(data)
    assert shard_reader.read_object(shards[: code.k]) == data
    labels, payloads = zip(*map(shard_reader.read_shard, shards), strict=True)
    assert [(label.spec, label.position) for label in labels] == [(spec, i) for i in range(code.n)]
    assert code.encode_blocks(payloads[: code.k]) == list(payloads[code.k :])


def test_signatures_find_the_bad_block_without_the_blocks():
    blocks = [DATA[i * 10_000 : (i + 1) * 10_000] for i in range(4)]
    blocks += CODE.encode_blocks(blocks)
    signatures = [CODE.sign(block) for block in blocks]
    assert {len(signature) for signature in signatures} == {8}
    assert CODE.verify_signatures(signatures)
    assert CODE.verify_signatures([None, *signatures[1:]])
    signatures[3] = CODE.sign(flipped(blocks[3], 77))
    assert not CODE.verify_signatures(signatures)
    assert CODE.locate_by_signatures(signatures) == [3]


@pytest.mark.full
@pytest.mark.parametrize("size", [2**31 + 4096, 2**32 + 4096])
def test_inputs_past_two_and_four_gib_round_trip(size):
    code = sw.Code("rs:10+1")
    with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) as data:
        for at in [*range(0, size - 8, 1_000_003), size - 8]:
            data[at : at + 8] = at.to_bytes(8, "little")
        decoded = code.decode(code.encode(data)[1:])
        assert len(decoded) == size
        assert decoded.startswith(data)


@pytest.mark.parametrize("size", [0, 7, 16])
def test_refuses_signatures_of_the_wrong_length(size):
    for method in (CODE.verify_signatures, CODE.locate_by_signatures):
        with pytest.raises(sw.InvalidArgument, match=f"signature 0 has {size} bytes"):
            method([bytes(size)] * 6)
        with pytest.raises(sw.InvalidArgument, match=f"signature 1 has {size} bytes"):
            method(dict.fromkeys(range(1, 6), bytes(size)))
