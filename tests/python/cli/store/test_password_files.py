"""Tests that a password file cannot set a password that its owner could not type again."""

import os
from pathlib import Path

import pytest

import shardwell as sw
from support.in_process import invoke_json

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
def test_a_password_that_could_not_be_typed_again_is_refused_and_still_opens(saved, cause):
    Path("password").write_bytes(saved + b"\n")
    with pytest.raises(sw.PasswordError, match=cause):
        invoke_json(INIT + "--password-file password")
    assert not os.path.exists("store")
    invoke_json(INIT + "--password-command 'cat password'")
    assert invoke_json("snapshots store --password-file password") == []
