"""What was released stays: a name may be added, and none is removed or renamed."""

from pathlib import Path

import pytest
import surface
from programs import ROOT

import shardwell


def parsed(line):
    name, _, parameters = line.rstrip(")").partition("(")
    positional, _, named = parameters.replace(",", "").partition("*")
    return name, (positional.split(), named.split())


def breaks(released, present):
    """The released lines of which some use would no longer work."""

    def bare(words):
        return [word.rstrip("=") for word in words]

    def still_serves(old, new):
        required = {word for word in new[0] + new[1] if not word.endswith("=")}
        return (
            bare(new[0])[: len(old[0])] == bare(old[0])
            and set(bare(old[1])) <= set(bare(new[0] + new[1]))
            and required <= set(old[0] + old[1])
            and sum(word in required for word in new[0]) <= sum("=" not in it for it in old[0])
        )

    now = dict(map(parsed, present))
    return [
        line
        for line, (name, old) in zip(released, map(parsed, released), strict=True)
        if name not in now or not still_serves(old, now[name])
    ]


def test_every_released_name_parameter_option_and_header_is_still_there():
    released = Path(__file__).with_name("surface.txt").read_text().splitlines()
    assert len(released) > 500
    assert breaks(released, surface.lines()) == []


def test_the_package_tells_its_version():
    assert f'\nversion = "{shardwell.__version__}"\n' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize("line", ["f(a, b=, c=, *, k=, new=)", "f(a=, b=, k=)"])
def test_an_addition_is_no_break(line):
    assert breaks(["f(a, b=, *, k=)"], [line, "g"]) == []


@pytest.mark.parametrize(
    "line",
    ["g(a, b=, *, k=)", "f(b, a=, *, k=)", "f(a, b=)", "f(a, b, *, k=)", "f(a, b=, *, k=, new)"],
)
def test_a_rename_a_removal_or_a_new_demand_is_a_break(line):
    assert breaks(["f(a, b=, *, k=)"], [line]) == ["f(a, b=, *, k=)"]
