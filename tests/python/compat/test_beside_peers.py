"""`shardwell.compat` and the real zfec and pyeclib give the same answers to the same calls."""

import importlib
import inspect
import itertools
import random

import pytest

from shardwell.compat import zfec as our_zfec
from shardwell.compat.pyeclib import ec_iface as our_ec

pytestmark = pytest.mark.full

TYPES = ["isa_l_rs_vand", "isa_l_rs_cauchy", "isa_l_rs_vand_inv", "isa_l_rs_lrc"]


@pytest.fixture
def zfec():
    return importlib.import_module("zfec")


@pytest.fixture
def ec():
    return importlib.import_module("pyeclib.ec_iface")


def outcome(function, *arguments, **options):
    """The result of a call, or the names of the classes that would catch its exception."""
    try:
        return function(*arguments, **options)
    except Exception as error:
        return {kind.__name__ for kind in type(error).__mro__}


def assert_same(ours, theirs):
    """Our exception may be of a narrower class."""
    assert ours >= theirs if isinstance(theirs, set) and isinstance(ours, set) else ours == theirs


def drivers(ec, ec_type, k, m, local_parity=1, **options):
    options |= {"ec_type": ec_type, "k": k, "m": m, "local_parity": local_parity}
    return our_ec.ECDriver(**options), ec.ECDriver(**options)


def test_zfec_blocks_are_equal_at_every_kind_of_shape(zfec):
    rng = random.Random(1)
    shapes = [(k, m) for m in range(1, 13) for k in range(1, m + 1)]
    shapes += [(k, 256) for k in (1, 2, 128, 255, 256)]
    shapes += [sorted(rng.choices(range(1, 257), k=2)) for _ in range(30)]
    for k, m in shapes:
        size = rng.choice([0, 1, 31, 64, 1000])
        data = [rng.randbytes(size) for _ in range(k)]
        blocks = zfec.Encoder(k, m).encode(data)
        assert our_zfec.Encoder(k, m).encode(data) == blocks, (k, m)
        numbers = rng.sample(range(m), k)
        some = zfec.Encoder(k, m).encode(data, numbers)
        assert our_zfec.Encoder(k, m).encode(data, numbers) == some
        assert our_zfec.Decoder(k, m).decode(some, numbers) == data


def test_easyfec_blocks_are_equal_at_every_length(zfec):
    for (k, m), size in itertools.product([(1, 1), (3, 3), (3, 10), (7, 9)], range(50)):
        data = random.Random(size).randbytes(size)
        blocks = zfec.easyfec.Encoder(k, m).encode(data)
        assert our_zfec.easyfec.Encoder(k, m).encode(data) == blocks
        given = (tuple(blocks[-k:]), range(m - k, m), k * len(blocks[0]) - size)
        assert our_zfec.easyfec.Decoder(k, m).decode(*given) == data


@pytest.mark.parametrize(
    "call",
    [
        lambda zfec: zfec.Encoder(3),
        lambda zfec: zfec.Encoder(3.0, 5),
        lambda zfec: zfec.Decoder(0, 5),
        lambda zfec: zfec.Encoder(2, 3).encode([b"a"]),
        lambda zfec: zfec.Encoder(2, 3).encode([b"a", b"bc"]),
        lambda zfec: zfec.Encoder(2, 3).encode(["a", "b"]),
        lambda zfec: zfec.Encoder(2, 3).encode([b"a", memoryview(b"abcd")[::2]]),
        lambda zfec: zfec.Encoder(2, 3).encode([b"a", b"b"], 2),
        lambda zfec: zfec.Encoder(2, 3).encode([b"a", b"b"], ["2"]),
        lambda zfec: zfec.Decoder(2, 3).decode([b"a", b"b"], [0]),
        lambda zfec: zfec.Decoder(2, 3).decode([b"a", b"b"], [0, 256]),
        lambda zfec: zfec.Decoder(2, 3).decode([b"a", b"bc"], [0, 2]),
        lambda zfec: zfec.easyfec.Encoder(2, 3).encode("text"),
        lambda zfec: setattr(zfec.Encoder(2, 3), "k", 1),
    ],
)
def test_zfec_errors_are_of_the_same_class(zfec, call):
    theirs = outcome(call, zfec)
    assert isinstance(theirs, set)
    assert_same(outcome(call, our_zfec), theirs)


def test_ec_iface_has_pyeclibs_names_and_signatures(ec):
    for name, theirs in vars(ec).items():
        if name.startswith(("EC", "PyECLib")) and isinstance(theirs, type):
            ours = getattr(our_ec, name)
            assert {one.__name__ for one in ours.__mro__} >= {it.__name__ for it in theirs.__mro__}
        elif name.isupper() and name != "VALID_EC_TYPES":
            assert getattr(our_ec, name) == theirs
    assert (
        our_ec.VALID_EC_TYPES == [it for it in ec.ALL_EC_TYPES if it.startswith("isa_l")] == TYPES
    )
    for name in ("PyECLib_EC_Types", "PyECLib_FRAGHDRCHKSUM_Types"):
        assert list(map(repr, getattr(our_ec, name))) == list(map(repr, getattr(ec, name)))

    def parameters(method):
        return [
            (it.name, it.kind, it.default) for it in inspect.signature(method).parameters.values()
        ]

    for name, theirs in inspect.getmembers(ec.ECDriver, inspect.isfunction):
        assert parameters(getattr(our_ec.ECDriver, name)) == parameters(theirs)
    ours, theirs = drivers(ec, "isa_l_rs_lrc", "6", "3", "2")
    for name in vars(theirs).keys() - {"ec_lib_reference"}:
        assert repr(getattr(ours, name)) == repr(getattr(theirs, name))


@pytest.mark.parametrize("ec_type", TYPES)
@pytest.mark.parametrize("checksum", ["none", "inline_crc32"])
def test_fragments_and_metadata_are_equal_at_every_kind_of_shape(ec, ec_type, checksum):
    rng = random.Random(2)
    shapes = [
        *itertools.product(range(2, 14), range(1, 7)),
        (32, 32),
        (200, 56),
        (254, 1),
        (2, 254),
    ]
    shapes += [] if ec_type == "isa_l_rs_lrc" else [(1, 1), (1, 5)]
    for k, m in shapes:
        groups = rng.randint(1, max(1, min(m, k // 2)))
        ours, theirs = drivers(ec, ec_type, k, m, groups, chksum_type=checksum)
        for size in (0, 1, k - 1, k, k + 1, rng.randrange(20_000)):
            data = rng.randbytes(size)
            fragments = theirs.encode(data)
            assert ours.encode(data) == fragments, (k, m, groups, size)
            assert ours.decode(fragments[1:]) == data
            lost = rng.randrange(k + m)
            others = fragments[:lost] + fragments[lost + 1 :]
            assert ours.reconstruct(others, [lost]) == [fragments[lost]]
            for formatted in (0, 1):
                one = fragments[lost]
                assert ours.get_metadata(one, formatted) == theirs.get_metadata(one, formatted)


@pytest.mark.parametrize(
    ("ec_type", "k", "m", "groups"),
    [*((name, 5, 3, 2) for name in TYPES), ("isa_l_rs_vand", 6, 5, 0), ("isa_l_rs_lrc", 7, 4, 3)],
)
def test_every_loss_that_pyeclib_repairs_is_repaired(ec, ec_type, k, m, groups):
    ours, theirs = drivers(ec, ec_type, k, m, groups)
    data = random.Random(3).randbytes(200)
    fragments = theirs.encode(data)
    for count in range(m + 2):
        for lost in itertools.combinations(range(k + m), count):
            given = [one for index, one in enumerate(fragments) if index not in lost]
            calls = [("decode", [], data)]
            calls += [("reconstruct", [[index]], [fragments[index]]) for index in lost]
            for method, arguments, right in calls:
                ours_gave = outcome(getattr(ours, method), given, *arguments)
                if ours_gave != right:
                    assert "ECInsufficientFragments" in ours_gave
                    assert outcome(getattr(theirs, method), given, *arguments) != right


def test_legacy_checksums_are_equal_at_every_kind_of_length(ec, monkeypatch):
    monkeypatch.setenv("LIBERASURECODE_WRITE_LEGACY_CRC", "1")
    ours, theirs = drivers(ec, "isa_l_rs_cauchy", 1, 1, chksum_type="inline_crc32")
    sizes = [*range(10), *(2**power + step for power in range(8, 20) for step in range(-5, 2))]
    for size in sizes:
        data = random.Random(size).randbytes(size)
        assert ours.encode(data) == theirs.encode(data), size


def test_the_same_shapes_of_lrc_are_accepted(ec):
    for k, m, groups in itertools.product(range(1, 10), range(1, 6), range(-1, 7)):
        options = {"ec_type": "isa_l_rs_lrc", "k": k, "m": m, "local_parity": groups}
        assert_same(
            *(outcome(lambda it=it, o=options: repr(it.ECDriver(**o))) for it in (our_ec, ec))
        )


def test_the_same_fragments_are_needed(ec):
    ours, theirs = drivers(ec, "isa_l_rs_cauchy", 4, 3)
    subsets = [list(it) for count in range(4) for it in itertools.combinations(range(7), count)]
    for lost, excluded in itertools.product(subsets[1:], subsets):
        assert_same(*(outcome(it.fragments_needed, lost, excluded) for it in (ours, theirs)))


@pytest.mark.parametrize("ec_type", TYPES)
def test_segments_are_equal(ec, ec_type):
    ours, theirs = drivers(ec, ec_type, 5, 2)
    for size, segment in itertools.product([*range(70), 2**30], [5, 6, 7, 16, 2**20]):
        assert ours.get_segment_info(size, segment) == theirs.get_segment_info(size, segment)
    given = (list(itertools.combinations_with_replacement(range(37), 2)), 37, 10)
    assert ours.get_segment_info_byterange(*given) == theirs.get_segment_info_byterange(*given)


@pytest.mark.parametrize(
    "call",
    [
        lambda coder, fragments: coder.encode(None),
        lambda coder, fragments: coder.decode([]),
        lambda coder, fragments: coder.decode(fragments[:3]),
        lambda coder, fragments: coder.decode(fragments[:1] * 4),
        lambda coder, fragments: coder.decode([b"", *fragments]),
        lambda coder, fragments: coder.decode([*fragments, b"short"]),
        lambda coder, fragments: coder.decode([one[::-1] for one in fragments]),
        lambda coder, fragments: coder.decode([one + b"more" for one in fragments]),
        lambda coder, fragments: coder.decode(fragments * 2),
        lambda coder, fragments: coder.decode(fragments, []),
        lambda coder, fragments: coder.decode(fragments[2:], [(0, 0), (3, 2), (2, 9)], True),
        lambda coder, fragments: coder.decode(fragments, [(0, 10)]),
        lambda coder, fragments: coder.decode(fragments, [(0, "1")]),
        lambda coder, fragments: coder.reconstruct([], [0]),
        lambda coder, fragments: coder.reconstruct(fragments, []),
        lambda coder, fragments: coder.reconstruct(fragments[:1], [0]),
        lambda coder, fragments: coder.reconstruct(fragments[:2], [3]),
        lambda coder, fragments: coder.reconstruct(fragments[2:], [1, 0, 1]),
        lambda coder, fragments: coder.get_metadata(bytes(100)),
        lambda coder, fragments: coder.get_metadata("text"),
        lambda coder, fragments: coder.get_metadata(fragments[0][:-1] + b"x", 1),
        lambda coder, fragments: coder.verify_stripe_metadata([]),
        lambda coder, fragments: coder.verify_stripe_metadata(
            [coder.get_metadata(one[:-1] + b"9") for one in fragments]
        ),
        lambda coder, fragments: coder.get_segment_info("1", 2),
        lambda coder, fragments: coder.get_segment_info(2**31, 2**20),
        lambda coder, fragments: coder.min_parity_fragments_needed(),
    ],
)
def test_odd_calls_have_the_same_outcome(ec, call):
    ours, theirs = drivers(ec, "isa_l_rs_cauchy", 4, 2, chksum_type="inline_crc32")
    fragments = theirs.encode(b"0123456789")
    assert_same(outcome(call, ours, fragments), outcome(call, theirs, fragments))
