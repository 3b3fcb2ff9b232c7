"""Text files are decoded by their byte-order mark alone, and no bytes are changed silently."""

import codecs
import io

import pytest

import shardwell as sw
from shardwell._text import split_lines, text_lines

TEXT = "caf\u00e9\r\n\nb\rlast"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        codecs.BOM_UTF16_LE + TEXT.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT[:7].encode("utf-8-sig") + TEXT[7:].encode("utf-8-sig"),
    ],
    ids=["UTF-8", "UTF-8 with a mark", "UTF-16LE", "UTF-16BE", "two files joined"],
)
def test_every_way_to_save_a_file_gives_the_same_lines(data):
    assert list(text_lines(io.BytesIO(data), "f")) == ["caf\u00e9", "", "b", "last"]
    assert split_lines(data, "f") == [b"caf\xc3\xa9", b"", b"b", b"last"]


def test_a_name_or_a_password_keeps_bytes_that_are_not_utf8():
    assert split_lines(b"caf\xe9\n\xff\x85\x0c\n", "f") == [b"caf\xe9", b"\xff\x85\x0c"]


def test_damaged_utf16_is_refused_unless_it_is_a_password():
    data = "word\n".encode("utf-16") + b"\n"
    with pytest.raises(sw.InvalidArgument, match="f, line 2: this is not UTF-16"):
        split_lines(data, "f")
    assert split_lines(data, "f", strict=False)[0] == b"word"
