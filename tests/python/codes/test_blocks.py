"""`Code` on raw blocks: what Python adds to the engine, and the peers that are Python packages."""

import array
import copy
import itertools
import mmap
import os
import pickle
import random
import subprocess
import sys
import threading

import numpy as np
import pytest

import shardwell as sw
from support.erasures import without


def make_stripe(code, size=256, seed=1):
    source = random.Random(seed)
    data = [source.randbytes(size) for _ in range(code.k)]
    return data + code.encode_blocks(data)


def test_parity_is_the_matrix_times_the_data():
    code = sw.Code("rs:4+3,matrix=isal")
    assert (code.k, code.m, code.n, code.distance, code.width) == (4, 3, 7, 4, 8)
    assert code.parity_matrix == [[1, 1, 1, 1], [1, 2, 4, 8], [1, 4, 16, 64]]
    assert code.encode_blocks([b"\1\0", b"\1\0", b"\1\1", b"\0\2"]) == [
        b"\x01\x03",
        b"\x07\x14",
        b"\x15\x90",
    ]


def test_any_contiguous_buffer_is_a_block():
    code = sw.Code("rs:5+2")
    stripe = make_stripe(code)
    with mmap.mmap(-1, 256) as mapped:
        mapped.write(stripe[0])
        blocks = (
            mapped,
            bytearray(stripe[1]),
            memoryview(b"x" + stripe[2])[1:],
            np.frombuffer(stripe[3], dtype=np.float32).reshape(8, 8),
            array.array("H", stripe[4]),
        )
        assert code.encode_blocks(iter(blocks)) == stripe[5:]


def test_out_is_filled_in_place_and_given_blocks_are_not_copied():
    code = sw.Code("rs:4+2")
    stripe = make_stripe(code)
    table = np.zeros((6, 256), dtype=np.uint8)
    table[:4] = [list(block) for block in stripe[:4]]
    code.encode_blocks(table[:4], out=table[4:])
    assert table.tobytes() == b"".join(stripe)

    damaged = without(stripe, {1, 5})
    out = [bytearray(256), bytearray(256)]
    repaired = code.repair_blocks(damaged, out=out)
    assert repaired == stripe
    assert repaired[0] is stripe[0]
    assert repaired[5] is out[1]
    assert damaged[1] is None


@pytest.mark.parametrize("size", [0, 1, 17])
def test_short_blocks_round_trip(size):
    code = sw.Code("rs:3+2")
    stripe = make_stripe(code, size)
    for lost in itertools.combinations(range(5), 2):
        assert code.repair_blocks(without(stripe, lost)) == stripe
    assert code.repair_blocks(stripe) == stripe
    assert code.repair_blocks({4: stripe[4], 0: stripe[0], 3: stripe[3]}) == stripe


def test_partial_repair_returns_what_can_be_had():
    code = sw.Code("lrc:6+3,groups=2")
    stripe = make_stripe(code)
    lost = {0, 1, 2, 4}
    assert not code.can_recover(lost)
    assert code.unrecoverable(lost) == [0, 1, 2]
    assert code.repair_blocks(without(stripe, lost), partial=True) == without(stripe, {0, 1, 2})
    with pytest.raises(sw.Unrecoverable, match="blocks 0, 1, 2:"):
        code.repair_blocks(without(stripe, lost))
    with pytest.raises(sw.Unrecoverable):
        code.repair_blocks([None] * 9)


def test_parity_is_accumulated_and_updated_in_place():
    code = sw.Code("lrc:4+3,groups=2")
    stripe = make_stripe(code)
    parity = [bytearray(256) for _ in range(3)]
    for index in (2, 0, 3, 1):
        code.accumulate_parity(index, stripe[index], parity)
    assert parity == stripe[4:]
    code.update_parity(0, stripe[0], b"n" * 256, [parity[0], None, parity[2]])
    assert parity == code.encode_blocks([b"n" * 256, *stripe[1:4]])


def test_verify_detects_and_on_request_corrects():
    code = sw.Code("rs:6+5")
    stripe = make_stripe(code)
    assert code.verify(stripe)
    assert code.verify(stripe, correct=True).corrected == []
    damaged = without(stripe, {9})
    damaged[2] = damaged[7] = bytes(256)
    assert not code.verify(damaged)
    result = code.verify(damaged, correct=True)
    assert (result.ok, result.corrected, result.blocks) == (False, [2, 7], stripe)
    assert damaged[2] == bytes(256)
    damaged[3] = bytes(256)
    with pytest.raises(sw.Unrecoverable, match="at most 2 wrong blocks"):
        code.verify(damaged, correct=True)


def test_a_hundred_wrong_blocks_of_a_wide_stripe_are_corrected():
    code = sw.Code("rs:1000+200")
    stripe = make_stripe(code, 64)
    wrong = sorted(random.Random(2).sample(range(1200), 100))
    damaged = [bytes(64) if index in wrong else block for index, block in enumerate(stripe)]
    result = code.verify(damaged, correct=True)
    assert (result.corrected, result.blocks) == (wrong, stripe)


def test_a_plan_reads_only_what_it_names():
    code = sw.Code("lrc:12+4,groups=2")
    stripe = make_stripe(code)
    plan = code.plan_repair([np.int64(1)])
    assert (plan.reads, plan.rebuilds, plan.is_minimal) == ([0, 2, 3, 4, 5, 12], [1], True)
    assert plan.matrix == [[1] * 6]
    assert repr(plan) == "<RepairPlan: rebuilds [1] from [0, 2, 3, 4, 5, 12]>"
    assert plan.execute(stripe[index] for index in plan.reads) == [stripe[1]]
    out = [bytearray(256)]
    plan.execute({index: stripe[index] for index in plan.reads}, out=out)
    assert out == [stripe[1]]
    with pytest.raises(sw.InvalidArgument, match="reads block 2"):
        plan.execute({0: stripe[0]})


def test_costs_steer_a_plan():
    code = sw.Code("rs:4+3")
    assert code.plan_repair([0], costs={1: 50, 4: 2.5}).reads == [2, 3, 5, 6]
    assert code.plan_repair([0], costs=np.arange(7, 0, -1), unavailable={6}).reads == [2, 3, 4, 5]


def test_equations_and_schedules():
    code = sw.Code("chain:3,d=3")
    assert code.recovery_equations(0, limit=2) == sw.RecoveryEquations([[1, 3], [2, 5]], False)
    schedule = code.recovery_schedule(0)
    assert [plan.reads for plan in schedule.plans] == [[1, 3], [2, 5]]
    assert (schedule.load, schedule.is_optimal) == ([0, 0.5, 0.5, 0.5, 0, 0.5], True)
    assert len(code.recovery_schedule(0, rotated=True).plans) == 6


def test_a_users_matrix_and_its_distance():
    code = sw.Code.from_matrix(np.array([[1, 1, 1], [1, 2, 300]]), width=16)
    assert code == sw.Code("matrix:3+2,w=16,rows=1.1.1/1.2.300")
    assert (code.distance, code.distance_is_exact) == (3, True)
    large = sw.Code.from_matrix(sw.Code("rs:100+20").parity_matrix)
    assert not large.distance_is_exact
    assert 3 <= large.distance <= 21


@pytest.mark.parametrize("width", [4, 8, 16, 32])
def test_every_backend_serves_a_code_and_never_changes_its_bytes(width):
    spec = f"rs:5+3,w={width}"
    for backend in sw.Field.backends(width):
        fitting = spec
        if "composite" in backend:
            with pytest.raises(sw.InvalidArgument, match="add to the spec") as refusal:
                sw.Code(spec, backend=backend)
            fitting = "rs:5+3," + str(refusal.value).split()[-1]
        code = sw.Code(fitting, backend=backend)
        stripe = make_stripe(code)
        assert code.repair_blocks(without(stripe, {0, 3, 6})) == stripe
        if "custom" not in fitting:
            assert stripe == make_stripe(sw.Code(fitting))


def test_codes_and_plans_are_values():
    code = sw.Code(" RS:4+2,\N{NO-BREAK SPACE}w=16,layout=planes", backend="simd")
    assert repr(code) == "Code('rs:4+2,w=16,layout=planes', backend='simd')"
    assert (str(code), code.layout, code.word_bytes) == (code.spec, "planes", 128)
    assert len({code, sw.Code(code.spec), copy.deepcopy(code), sw.Code("rs:4+2")}) == 2
    assert repr(pickle.loads(pickle.dumps(code))) == repr(code)

    code = sw.Code("hd:15,d=4")
    stripe = make_stripe(code)
    plan = code.plan_repair([11, 5], costs={0: 9})
    restored = pickle.loads(pickle.dumps(plan))
    assert (restored.reads, restored.is_minimal) == (plan.reads, True)
    assert restored.execute(dict(enumerate(stripe))) == [stripe[11], stripe[5]]


SHARED = bytearray(2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: sw.Code(b"rs:2+1"), "a spec is a str"),
        (lambda _: sw.Code("rs:250+125,w=8"), "Use w=16"),
        (lambda _: sw.Code("rs:2+\udcff"), "whole number"),
        (lambda _: sw.Code("rs:2+1", backend="fastest"), "Choose from"),
        (lambda _: sw.Code("rs:2+1", backend=3), "must be a name"),
        (lambda _: sw.Code("rs:2+1", backend=sw.Field(8, polynomial=0x11B)), "field=custom-"),
        (lambda _: sw.Code.from_matrix([]), "data blocks"),
        (lambda _: sw.Code.from_matrix([[1, -1]]), "coefficient"),
        (lambda code: code.encode_blocks(b"ab"), "must be a list"),
        (lambda code: code.encode_blocks([b"a"]), "2 data blocks"),
        (lambda code: code.encode_blocks([b"a", b"bc"]), "one length"),
        (lambda code: code.encode_blocks([b"a", None]), "NoneType"),
        (lambda code: code.encode_blocks(["a", "b"]), "this str"),
        (lambda code: code.encode_blocks([memoryview(b"abcd")[::2]] * 2), "contiguous"),
        (lambda code: code.encode_blocks([b"a", b"b"], out=[b"c"]), "writable"),
        (lambda code: code.encode_blocks([b"a", b"b"], out=[]), "1 buffers"),
        (lambda code: code.encode_blocks([b"ab", SHARED], out=[SHARED]), "overlaps"),
        (lambda code: code.repair_blocks([b"a", None]), "3 blocks"),
        (lambda code: code.repair_blocks([b"a", b"bc", b"d"]), "one length"),
        (lambda code: code.repair_blocks({3: b"a"}), "no block 3"),
        (lambda code: code.update_parity(0, None, b"ab", [SHARED]), "NoneType"),
        (lambda code: code.accumulate_parity(2, b"ab", [SHARED]), "no data block 2"),
        (lambda code: code.can_recover([3]), "no block 3"),
        (lambda code: code.can_recover([-1]), "index"),
        (lambda code: code.can_recover([True, False, False]), "mask"),
        (lambda code: code.plan_repair(1), "must be a list"),
        (lambda code: code.plan_repair([1], costs=[]), "each of the 3 blocks"),
        (lambda code: code.plan_repair([1], costs=[1, None, 1]), "number"),
    ],
)
def test_bad_arguments_are_value_errors_that_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message) as caught:
        call(sw.Code("rs:2+1"))
    assert isinstance(caught.value, sw.Error)


def test_other_threads_run_during_an_encode():
    code = sw.Code("rs:8+4", backend="shift-add")
    block = bytearray(1 << 18)
    seen = threading.Event()

    def encode():
        for _ in range(200):
            if not seen.is_set():
                code.encode_blocks([block] * 8)

    worker = threading.Thread(target=encode)
    worker.start()
    while worker.is_alive() and not seen.wait(0.001):
        try:
            block.append(0)  # It fails only while the other thread is inside the call.
        except BufferError:
            seen.set()
    worker.join()
    assert seen.is_set()


FIRST_USE = """
import hashlib, random, threading
from concurrent.futures import ThreadPoolExecutor
import shardwell as sw
barrier = threading.Barrier(8)
def digest(_):
    barrier.wait()
    total = hashlib.sha256()
    for spec in ("rs:10+4", "rs:5+3,w=16", "lrc:6+4,groups=2", "star:9"):
        code = sw.Code(spec)
        data = [random.Random(i).randbytes(1000) for i in range(code.k)]
        parity = code.encode_blocks(data)
        assert code.repair_blocks([None, None, *data[2:], *parity]) == data + parity
        total.update(b"".join(parity))
    return total.hexdigest()
print(*set(ThreadPoolExecutor(8).map(digest, range(8))))
"""


def test_first_use_from_eight_threads_gives_the_scalar_paths_bytes():
    def digests(**variables):
        command = [sys.executable, "-c", FIRST_USE]
        return subprocess.check_output(command, env={**os.environ, **variables}, text=True).split()

    assert len(fastest := digests()) == 1
    assert fastest == digests(SHARDWELL_ISA="scalar")


@pytest.mark.full
@pytest.mark.parametrize(("k", "m"), [(1, 2), (3, 7), (10, 4), (20, 10), (200, 56)])
def test_parity_equals_zfecs(k, m):
    import zfec

    stripe = make_stripe(sw.Code(f"rs:{k}+{m},matrix=zfec"), 1001)
    assert [bytes(block) for block in zfec.Encoder(k, k + m).encode(stripe[:k])] == stripe


@pytest.mark.full
@pytest.mark.parametrize(
    ("ec_type", "matrix"), [("isa_l_rs_vand", "isal"), ("isa_l_rs_cauchy", "isal-cauchy")]
)
def test_pyeclibs_fragments_are_blocks_after_a_header(ec_type, matrix):
    from pyeclib.ec_iface import ECDriver

    data = random.Random(3).randbytes(10_001)
    blocks = [fragment[80:] for fragment in ECDriver(k=10, m=4, ec_type=ec_type).encode(data)]
    repaired = sw.Code(f"rs:10+4,matrix={matrix}").repair_blocks(without(blocks, {0, 5, 9, 11}))
    assert repaired == blocks
    assert b"".join(repaired[:10])[: len(data)] == data


@pytest.mark.full
def test_a_block_longer_than_four_gibibytes():
    size = (4 << 30) + 4096
    code = sw.Code("matrix:1+1,rows=2")
    # The input's pages are never written, so only the output takes memory.
    with mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) as data, mmap.mmap(-1, size) as parity:
        for offset in (0, 2 << 30, size - 1):
            data[offset] = 0x81
        code.encode_blocks([data], out=[parity])
        assert [parity[offset] for offset in (0, 4095, 2 << 30, size - 1)] == [0x1F, 0, 0x1F, 0x1F]
        assert code.verify([data, parity])
        parity[size - 2] = 1
        assert not code.verify([data, parity])
