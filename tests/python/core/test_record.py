"""A store's results behave as frozen dataclasses do."""

import dataclasses
import pickle

import pytest

import shardwell as sw

Plain = dataclasses.make_dataclass("Problem", ["path", "message"], frozen=True)


@pytest.mark.parametrize("kind", [Plain, sw.Problem], ids=["dataclass", "record"])
def test_a_result_is_a_frozen_value(kind):
    value = kind(message="gone", path="a")
    assert repr(value) == "Problem(path='a', message='gone')"
    assert dataclasses.astuple(value) == ("a", "gone")
    assert value != dataclasses.replace(value, path="b") == kind("b", message="gone")
    assert len({value, kind("a", "gone")}) == 1 and value != ("a", "gone")
    for change in (lambda: setattr(value, "path", "b"), lambda: delattr(value, "path")):
        with pytest.raises(dataclasses.FrozenInstanceError):
            change()
    for values, named in (("a", {}), ("abc", {}), ("ab", {"path": "c"}), ("a", {"other": "c"})):
        with pytest.raises(TypeError):
            kind(*values, **named)


def test_a_result_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(sw.Problem("a", "gone"))) == sw.Problem("a", "gone")
