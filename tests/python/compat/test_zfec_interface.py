"""`shardwell.compat.zfec`, against blocks that zfec wrote."""

import array
import itertools
import pickle

import pytest

from shardwell.compat import zfec

DATA = [b"abcd", b"efgh", b"ijkl"]
# zfec.Encoder(3, 6).encode(DATA), in zfec 1.6.0.0.
BLOCKS = [*DATA, *map(bytes.fromhex, ["71727334", "414243d9", "21222377"])]


def test_encodes_zfecs_blocks():
    assert zfec.Encoder(3, 6).encode(DATA) == BLOCKS


@pytest.mark.parametrize("numbers", [(), (1,), (5, 0, 3), (4, 4), range(6), (True, 3)])
def test_encodes_the_desired_blocks_in_their_order(numbers):
    assert zfec.Encoder(k=3, m=6).encode(DATA, numbers) == [BLOCKS[one] for one in numbers]


def test_decodes_any_k_blocks_in_any_order():
    decoder = zfec.Decoder(3, 6)
    for numbers in itertools.permutations(range(6), 3):
        assert decoder.decode([BLOCKS[one] for one in numbers], numbers) == DATA


def test_a_code_may_have_no_parity():
    assert zfec.Encoder(3, 3).encode(DATA) == DATA
    assert zfec.Encoder(3, 3).encode(DATA, [2]) == DATA[2:]
    assert zfec.Decoder(3, 3).decode(DATA[::-1], [2, 1, 0]) == DATA
    assert zfec.easyfec.Encoder(1, 1).encode(b"abc") == [b"abc"]


def test_blocks_may_be_empty():
    assert zfec.Encoder(2, 4).encode([b"", b""]) == [b""] * 4
    assert zfec.Decoder(2, 4).decode([b"", b""], [2, 3]) == [b""] * 2


def test_any_buffer_is_a_block_and_data_blocks_are_not_copied():
    data = [bytearray(DATA[0]), memoryview(DATA[1]), array.array("H", DATA[2])]
    blocks = zfec.Encoder(3, 6).encode(iter(data))
    assert all(given is returned for given, returned in zip(data, blocks[:3], strict=True))
    assert blocks[3:] == BLOCKS[3:]
    assert zfec.Decoder(3, 6).decode([data[2], *blocks[4:]], [2, 4, 5])[2] is data[2]


def test_a_coder_tells_its_shape_and_can_be_pickled():
    encoder = pickle.loads(pickle.dumps(zfec.Encoder(3, 6)))
    assert (encoder.k, encoder.m, encoder.encode(DATA)) == (3, 6, BLOCKS)


@pytest.mark.parametrize("coder", [zfec.Encoder, zfec.Decoder])
@pytest.mark.parametrize(("k", "m"), [(0, 1), (1, 0), (-1, -1), (4, 3), (1, 257)])
def test_a_bad_shape_is_refused(coder, k, m):
    with pytest.raises(zfec.Error, match="Precondition violation"):
        coder(k, m)


@pytest.mark.parametrize("m", [3, 6])
@pytest.mark.parametrize(
    ("blocks", "error"),
    [
        (DATA[:2], zfec.Error),
        ([*DATA, b"mnop"], zfec.Error),
        ([b"abcd", b"efg", b"ijkl"], zfec.Error),
        ([b"", b"efgh", b"ijkl"], zfec.Error),
        ([b"abcd", "efgh", b"ijkl"], TypeError),
        ([b"abcd", None, b"ijkl"], TypeError),
        ([b"abcd", memoryview(b"e.f.g.h.")[::2], b"ijkl"], BufferError),
        (3, TypeError),
    ],
)
def test_bad_blocks_are_refused_whether_or_not_anything_is_computed(m, blocks, error):
    with pytest.raises(error):
        zfec.Encoder(3, m).encode(blocks)
    with pytest.raises(error):
        zfec.Encoder(3, m).encode(blocks, [m - 1])
    with pytest.raises(error):
        zfec.Decoder(3, m).decode(blocks, [0, 1, m - 1])


@pytest.mark.parametrize("number", [-1, 6, 256, 2**64, "3", 3.0, None])
def test_a_number_that_names_no_block_is_refused(number):
    with pytest.raises(zfec.Error):
        zfec.Encoder(3, 6).encode(DATA, [number])
    with pytest.raises(zfec.Error):
        zfec.Decoder(3, 6).decode(DATA, [0, 1, number])


@pytest.mark.parametrize("numbers", [[0, 0, 1], [0, 4, 4], [0, 1], [0, 1, 2, 3]])
def test_decoding_takes_exactly_k_different_numbers(numbers):
    with pytest.raises(zfec.Error):
        zfec.Decoder(3, 6).decode(DATA, numbers)


def test_easyfec_cuts_data_into_zfecs_blocks():
    assert zfec.easyfec.Encoder(3, 6).encode(b"".join(DATA)) == BLOCKS
    assert zfec.easyfec.Encoder(4, 4).encode(b"abcde") == [b"ab", b"cd", b"e\0", b"\0\0"]


@pytest.mark.parametrize("size", range(12))
def test_easyfec_removes_its_padding(size):
    data = bytes(range(1, size + 1))
    blocks = zfec.easyfec.Encoder(5, 8).encode(data)
    padding = 5 * len(blocks[0]) - size
    assert zfec.easyfec.Decoder(5, 8).decode(blocks[3:], range(3, 8), padding) == data


@pytest.mark.parametrize("padlen", [-1, 13])
def test_easyfec_refuses_impossible_padding(padlen):
    with pytest.raises(zfec.Error, match="padlen"):
        zfec.easyfec.Decoder(3, 6).decode(DATA, [0, 1, 2], padlen)
