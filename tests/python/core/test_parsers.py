"""A short, seeded run of the fuzzer on the parsers in Python. `./dev fuzz` makes a long one."""

import random

import pytest

from support.python_parsers import REFUSALS, TARGETS, TOTALS, fuzz, zipped


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_gives_a_sensible_value_or_a_refusal(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    makes_sense, samples = TARGETS[name]
    assert all(map(makes_sense, samples))
    assert fuzz(name, random.Random(name), 300)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("option/moment", b"9" * 5000),
        ("statistics/zipped", zipped(TOTALS)[:15] + zipped(TOTALS)[27:]),
        ("statistics/zipped", zipped(TOTALS).replace(b"\0\x08\0", b"\0\x0e\0")),
    ],
    ids=["digits", "false offset", "false method"],
)
def test_what_a_long_run_found_is_refused(name, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(REFUSALS):
        TARGETS[name][0](data)
