"""`shardwell.compat.pyeclib`, against fragments that pyeclib wrote."""

import contextlib
import hashlib
import itertools
import pickle
import random
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from shardwell.compat.pyeclib import ec_iface as ec
from support.files import flipped

DATA = bytes(index * index % 251 for index in range(10_001))
HEADER = "IIIQBI28sBBIIII9x"

# The start of the SHA-256 of DATA's fragments from pyeclib 1.8.0, with k=7, m=4, local_parity=2:
# without checksums, with them, and with them under LIBERASURECODE_WRITE_LEGACY_CRC.
DIGESTS = {
    "isa_l_rs_vand": ["03f19f82c36d0c16", "a42254c65f01ca1d", "13c762ac7b1be2c8"],
    "isa_l_rs_cauchy": ["18003208268468d6", "84f4aeb8a6973c89", "06599d67d6f1fdd0"],
    "isa_l_rs_vand_inv": ["7924967382aa6257", "88dd059154668d15", "8d07dcb921eeab4a"],
    "isa_l_rs_lrc": ["d7d47d1e2f54e0f4", "f9c210423f7cd188", "1b65d9ed8fd26d8a"],
}


@pytest.fixture(autouse=True)
def _standard_crc(monkeypatch):
    monkeypatch.delenv("LIBERASURECODE_WRITE_LEGACY_CRC", raising=False)


def driver(ec_type="isa_l_rs_cauchy", k=4, m=2, **options):
    return ec.ECDriver(ec_type=ec_type, k=k, m=m, **options)


def checked_driver():
    return driver(chksum_type="inline_crc32")


@pytest.mark.parametrize("ec_type", DIGESTS)
@pytest.mark.parametrize(
    ("column", "checksum", "legacy"),
    [(0, "none", "0"), (1, "inline_crc32", ""), (2, "inline_crc32", "1")],
)
def test_writes_and_reads_pyeclibs_fragments(ec_type, column, checksum, legacy, monkeypatch):
    monkeypatch.setenv("LIBERASURECODE_WRITE_LEGACY_CRC", legacy)
    coder = driver(ec_type, 7, 4, local_parity=2, chksum_type=checksum)
    fragments = coder.encode(DATA)
    assert hashlib.sha256(b"".join(fragments)).hexdigest()[:16] == DIGESTS[ec_type][column]
    assert coder.reconstruct(fragments[2:-1], [10, 0, 1]) == [*fragments[:2], fragments[10]]
    monkeypatch.delenv("LIBERASURECODE_WRITE_LEGACY_CRC")
    assert coder.decode(fragments[3:]) == DATA


@pytest.mark.parametrize("size", [0, 1, 3, 4, 5, 101])
def test_any_k_fragments_give_the_object_and_the_other_fragments(size):
    coder = checked_driver()
    fragments = coder.encode(DATA[:size])
    for kept in itertools.combinations(reversed(fragments), 4):
        assert coder.decode(iter(kept)) == DATA[:size]
        assert coder.reconstruct(kept, range(6)) == fragments


def test_any_buffer_serves_as_data_or_as_a_fragment():
    fragments = driver().encode(bytearray(DATA))
    assert fragments == driver().encode(memoryview(DATA)) == driver().encode(DATA)
    assert (
        driver().decode([*map(bytearray, fragments[2:4]), *map(memoryview, fragments[4:])]) == DATA
    )


def test_reads_headers_from_a_machine_of_the_other_byte_order():
    def big_endian(fragment):
        header = struct.pack(f">{HEADER}", *struct.unpack_from(f"={HEADER}", fragment))
        return header[:67] + zlib.crc32(header[:59]).to_bytes(4, "big") + fragment[71:]

    fragments = checked_driver().encode(DATA)
    assert driver().decode(map(big_endian, fragments[2:])) == DATA


def test_decodes_every_range():
    coder, data = driver(), DATA[:14]
    ranges = [(first, last) for first in range(15) for last in range(first - 1, 14)]
    parts = coder.decode(coder.encode(data)[2:], ranges)
    assert parts == [data[first : last + 1] for first, last in ranges]


def test_reconstruct_sorts_the_callers_list_to_match_its_result():
    fragments, missing = driver().encode(DATA), [5, 0]
    rebuilt = driver().reconstruct(fragments[1:5], missing)
    assert (missing, rebuilt) == ([0, 5], [fragments[0], fragments[5]])


def test_a_local_group_rebuilds_its_own_fragment():
    coder = driver("isa_l_rs_lrc", 8, 4, local_parity=2)
    fragments = coder.encode(DATA)
    assert coder.reconstruct([*fragments[1:4], fragments[10]], [0]) == fragments[:1]


def test_the_needed_fragments_always_suffice():
    coder = driver("isa_l_rs_lrc", 4, 3, local_parity=2)
    fragments = coder.encode(DATA[:100])
    for lost, *excluded in itertools.permutations(range(7), 2):
        needed = coder.fragments_needed([lost], excluded)
        assert {lost, *excluded}.isdisjoint(needed)
        assert coder.reconstruct([fragments[one] for one in needed], [lost]) == [fragments[lost]]


def test_threads_share_a_driver():
    coder = checked_driver()

    def survives(start):
        data = DATA[start:] * 20
        return coder.decode(coder.encode(data)[start % 3 :]) == data

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(survives, range(60)))


def test_metadata_names_the_damaged_fragments():
    coder = checked_driver()
    fragments = coder.encode(b"0123456789")
    assert coder.get_metadata(fragments[0], formatted=True) == {
        "index": 0,
        "size": 3,
        "orig_data_size": 10,
        "chksum_type": "crc32",
        "chksum": struct.pack("=I", zlib.crc32(b"012")).hex(),
        "chksum_mismatch": 0,
        "backend_id": "isa_l_rs_cauchy",
        "backend_version": 134657,
    }
    assert coder.verify_stripe_metadata(list(map(coder.get_metadata, fragments))) == {"status": 0}
    fragments[4] = flipped(fragments[4], 80)
    verdict = coder.verify_stripe_metadata(list(map(coder.get_metadata, fragments)))
    assert verdict == {"status": -205, "reason": "Bad checksum", "bad_fragments": [4]}


def test_the_metadata_of_a_stripe_must_be_whole_and_of_one_object():
    coder = driver()
    *most, last = map(coder.get_metadata, coder.encode(DATA))
    with pytest.raises(ec.ECInvalidParameter):
        coder.verify_stripe_metadata(most)
    for wrong in (most[0], last[:-1], coder.get_metadata(coder.encode(DATA[1:])[5])):
        with pytest.raises(ec.ECInvalidFragmentMetadata):
            coder.verify_stripe_metadata([*most, wrong])


def test_a_range_is_mapped_to_the_segments_that_really_hold_it():
    info = driver().get_segment_info(22, 10)
    assert (info["num_segments"], info["last_segment_size"]) == (2, 12)
    segments = [DATA[:10], DATA[10:22]]
    ranges = list(itertools.combinations_with_replacement(range(22), 2))
    for (first, last), parts in driver().get_segment_info_byterange(ranges, 22, 10).items():
        found = [segments[number][start : end + 1] for number, (start, end) in parts.items()]
        assert b"".join(found) == DATA[first : last + 1]


@pytest.mark.parametrize("name", sorted(set(ec.ALL_EC_TYPES) - DIGESTS.keys() | {"flat_xor_hd"}))
def test_other_types_are_refused_by_name(name):
    assert not ec.check_backend_available(name)
    with pytest.raises(ec.ECBackendInstanceNotAvailable, match=f"{name} .*isa_l_rs_vand"):
        driver(name)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"ec_type": "rs"}, ec.ECBackendNotSupported),
        ({"library_import_str": "pyeclib.core.ECNullDriver"}, ec.ECBackendNotSupported),
        ({"ec_type": None}, ec.ECDriverError),
        ({"k": 0}, ec.ECDriverError),
        ({"m": "two"}, ec.ECDriverError),
        ({"k": 255}, ec.ECInvalidParameter),
        ({"chksum_type": "md5"}, ec.ECDriverError),
        ({"ec_type": "isa_l_rs_lrc"}, ec.ECBackendInitializationError),
    ],
)
def test_bad_options_are_refused(options, error):
    with pytest.raises(error):
        driver(**options)


@pytest.mark.parametrize(
    "call",
    [
        lambda coder, fragments: coder.encode("text"),
        lambda coder, fragments: coder.decode([*fragments, None]),
        lambda coder, fragments: coder.decode(fragments, [(-1, 2)]),
        lambda coder, fragments: coder.decode(fragments, [(0, len(DATA))]),
        lambda coder, fragments: coder.decode(fragments, [(5, 3)]),
        lambda coder, fragments: coder.decode(fragments, [5]),
        lambda coder, fragments: coder.reconstruct(fragments, [6]),
        lambda coder, fragments: coder.reconstruct(fragments, [-1]),
        lambda coder, fragments: coder.fragments_needed([6]),
        lambda coder, fragments: coder.get_segment_info(10, 0),
        lambda coder, fragments: coder.get_segment_info_byterange([(0, 10)], 10, 5),
        lambda coder, fragments: coder.get_segment_info_byterange([(0, -1)], 0, 5),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(ec.ECInvalidParameter):
        call(driver(), driver().encode(DATA))


def test_too_few_different_fragments_are_refused():
    coder = driver()
    fragments = coder.encode(DATA)
    for given in (fragments[1:4], fragments[1:4] * 2):
        with pytest.raises(ec.ECInsufficientFragments):
            coder.decode(given)
        with pytest.raises(ec.ECInsufficientFragments):
            coder.reconstruct(given, [0])
    with pytest.raises(ec.ECInsufficientFragments):
        coder.fragments_needed([0], [1, 2])


def test_a_change_to_any_field_of_a_header_is_noticed():
    first, *others = driver().encode(DATA)
    for offset in [*range(63), *range(67, 71)]:  # No checksum covers the library's version.
        with pytest.raises(ec.ECInvalidFragmentMetadata):
            driver().decode([flipped(first, offset), *others])


def test_a_header_with_any_fields_and_a_good_checksum_is_refused_or_does_no_harm():
    rng, coder = random.Random(1), checked_driver()
    fragments = coder.encode(DATA[:50])
    for _ in range(3000):
        given = rng.sample(fragments, 5)
        header = bytearray(given[0][:80])
        # A wrong position is left out: nothing but the header's checksum could show it.
        for offset in rng.choices([*range(4, 26), *range(53, 59)], k=rng.randint(1, 3)):
            header[offset] = rng.choice([0, 1, 2, 0x7F, 0xFF])
        header[67:71] = struct.pack("=I", zlib.crc32(header[:59]))
        given[0] = bytes(header) + given[0][80:]
        assert len(coder.get_metadata(given[0])) == 59
        with contextlib.suppress(ec.ECInvalidFragmentMetadata, ec.ECBadFragmentChecksum):
            assert coder.decode(given, force_metadata_checks=rng.random() < 0.5) == DATA[:50]


def test_the_checksum_is_zlibs_at_every_length():
    coder = driver(k=1, m=1, chksum_type="inline_crc32")
    data = random.Random(2).randbytes(20_000)
    for size in [*range(2500), *range(2500, len(data), 7)]:
        header = struct.unpack_from(f"={HEADER}", coder.encode(data[:size])[0])
        assert header[5] == zlib.crc32(data[:size]), size


@pytest.mark.parametrize(
    "make",
    [
        lambda: driver("isa_l_rs_vand").encode(DATA)[2:],
        lambda: driver(k=5).encode(DATA)[:6],
        lambda: driver(m=4).encode(DATA)[4:],
        lambda: [fragment[:-1] for fragment in driver().encode(DATA)],
        lambda: [fragment[:79] for fragment in driver().encode(DATA)],
        lambda: driver().encode(b"1234567")[:3] + driver().encode(b"12345678")[3:],
        lambda: driver().encode(b"abcd") + driver().encode(b"efgh"),
    ],
    ids=["type", "k", "m", "cut payload", "cut header", "two sizes", "two objects"],
)
def test_fragments_that_do_not_belong_are_refused(make):
    with pytest.raises(ec.ECInvalidFragmentMetadata):
        driver().decode(make())
    with pytest.raises(ec.ECInvalidFragmentMetadata):
        driver().reconstruct(make(), [0])


def test_a_fragment_of_another_length_is_named():
    fragments = driver().encode(DATA)
    fragments[2] += b"x"
    with pytest.raises(ec.ECDriverErrorWithPosition, match=r"\(position 3\)") as caught:
        driver().decode(fragments)
    assert pickle.loads(pickle.dumps(caught.value)).position == 3


def test_a_payload_that_fails_its_checksum_is_never_used():
    coder = checked_driver()
    fragments = coder.encode(DATA)
    fragments[4] = flipped(fragments[4], 80)
    assert coder.decode(fragments) == DATA
    with pytest.raises(ec.ECBadFragmentChecksum, match="fragment 4"):
        coder.decode(fragments[1:5])
    with pytest.raises(ec.ECBadFragmentChecksum, match="fragment 4"):
        coder.reconstruct(fragments[1:5], [0])
    assert coder.decode(fragments[1:], force_metadata_checks=True) == DATA
    with pytest.raises(ec.ECInsufficientFragments):
        coder.decode(fragments[1:5], force_metadata_checks=True)


def test_forced_checks_use_spare_fragments_where_there_is_no_checksum():
    first, *others = driver().encode(DATA)
    assert driver().decode([first, *others[:4]], force_metadata_checks=True) == DATA
    with pytest.raises(ec.ECBadFragmentChecksum):
        driver().decode([flipped(first, 80), *others[:4]], force_metadata_checks=True)


def test_a_closed_driver_refuses_work_and_leaves_others_open():
    closed, other = driver(), driver()
    closed.close()
    with pytest.raises(ec.ECBackendInstanceNotAvailable):
        closed.encode(DATA)
    assert other.decode(other.encode(DATA)) == DATA
