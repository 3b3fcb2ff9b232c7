"""The type stubs describe the extension as it was built."""

import ast
import importlib
import re
import sys
from pathlib import Path

import pytest
from programs import attempt

import shardwell
from shardwell import _core

STUBS = sorted(Path(_core.__file__).with_name("_core").glob("[!_]*.pyi"))

# What stubtest says of any pybind11 module. Its own allowlist would hide every fault of a name.
EXPECTED = re.compile(
    r".* is inconsistent, metaclass differs"
    r'|.*\.__init__ is inconsistent, stub does not have \*\*?\w+ parameter "\w+"'
    r"|shardwell\._core\.__all__ is not present at runtime"
)


def test_stubs_match_the_extension(tmp_path):
    command = (
        sys.executable,
        "-m",
        "mypy.stubtest",
        "--concise",
        "shardwell._core",
        "shardwell._s3",
    )
    lines = attempt(*command, cwd=tmp_path).stdout.splitlines()
    assert lines, "stubtest did not get as far as the expected differences"
    assert [line for line in lines if not EXPECTED.fullmatch(line)] == []


def test_the_package_has_the_names_that_type_checkers_see():
    modules = re.findall(r"from (\S+) import \*", Path(shardwell.__file__).read_text())
    declared = [name for module in modules for name in importlib.import_module(module).__all__]
    imported = {}
    exec("from shardwell import *", {}, imported)
    assert sorted(declared) == sorted(imported) == dir(shardwell)
    assert not hasattr(shardwell, "Stor")


def functions(tree, owner):
    """Each plain function or method of a stub, with its counterpart in the extension."""
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and hasattr(owner, node.name):
            yield from functions(node, getattr(owner, node.name))
        elif isinstance(node, ast.FunctionDef) and callable(getattr(owner, node.name, None)):
            yield node, getattr(owner, node.name)


@pytest.mark.parametrize("stub", STUBS, ids=lambda path: path.stem)
def test_parameters_match_the_extension(stub):
    """stubtest cannot see pybind11's parameters, but the docstrings list them."""
    for node, function in functions(ast.parse(stub.read_text()), getattr(_core, stub.stem)):
        signature = re.match(r"\w+(\(.*\)) ->", function.__doc__ or "")
        if signature is None:
            continue
        bound = re.findall(r"(?:\(|, )(\w+): ", signature[1])
        declared = [a.arg for a in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)]
        assert len(declared) == len(bound), node.name
        for ours, theirs in zip(declared, bound, strict=True):
            assert ours == theirs or re.fullmatch(r"arg\d+", theirs), node.name
