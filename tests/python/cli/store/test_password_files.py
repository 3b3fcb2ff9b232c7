"""A password that is set from a file is the one that its owner sees there."""

import os
from pathlib import Path

import pytest

import shardwell as sw
from support.in_process import answer

pytestmark = pytest.mark.own_encryption

INIT = "init store --encrypt --key-cost 1 "


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"open sesame ", "a space at one end"),
        ("open\xa0sesame".encode(), "invisible"),
        (b"sesame\0", "invisible"),
        ("s\xe9same".encode("cp1252"), "not UTF-8"),
        ("se\u0301same".encode(), "accent"),
    ],
)
def test_one_that_could_not_be_typed_again_is_refused_and_still_opens(saved, cause):
    Path("password").write_bytes(saved + b"\n")
    with pytest.raises(sw.PasswordError, match=cause):
        answer(INIT + "--password-file password")
    assert not os.path.exists("store")
    answer(INIT + "--password-command 'cat password'")
    assert answer("snapshots store --password-file password") == []
