"""tools/layers.py accepts what the layering allows, and names each thing that it forbids."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


def run_checker(folder, paths):
    command = [sys.executable, ROOT / "tools/layers.py", *paths]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == (1 if result.stderr else 0) and "Traceback" not in result.stderr
    return result.stderr


def check(folder, root, files):
    """Writes `files` below `root`, and returns what the checker says of the first."""
    for name, text in files.items():
        path = folder / root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return run_checker(folder, [f"{root}/{next(iter(files))}"])


def ours(name):
    return f'#include "shardwell/{name}"\n'


CODE = "int f();\n"
DEFINITIONS = f"#ifndef SEPARATE\n// The definitions.\n{ours('impl/a.hpp')}#endif\n"


@pytest.mark.parametrize(
    "files",
    [
        {"pool/a.hpp": ours("catalog/b.hpp") + ours("pool/b.hpp") + "#include <zstd.h>\n"},
        {"archive/a.hpp": CODE + DEFINITIONS, "impl/a.hpp": ours("archive/a.hpp")},
        {"impl/a.hpp": ours("archive/a.hpp"), "archive/a.hpp": CODE + DEFINITIONS},
        {"archive/image.hpp": ours("image/detail/a.hpp")},
        {"archive/survey.hpp": ours("survey/detail/a.hpp")},
        {"archive.hpp": ours("archive/private_files.hpp")},
        {"dedup/a.hpp": ours("crypto/a.hpp") + ours("os/a.hpp")},
        {"os/a.hpp": "#include <unistd.h>\n#include <sys/stat.h>\n"},
        {"codes/detail/entropy.hpp": "#include <sys/random.h>\n"},
    ],
)
def test_allowed_includes_pass(tmp_path, files):
    assert check(tmp_path, "include/shardwell", files) == ""


@pytest.mark.parametrize(
    ("header", "text", "fault"),
    [
        ("catalog/a.hpp", "\n" + ours("pool/a.hpp"), "a.hpp:2: catalog may not include"),
        ("archive/a.hpp", DEFINITIONS + CODE, "impl is not a layer before it"),
        ("archive/detail/a.hpp", CODE + DEFINITIONS, "impl is not a layer before it"),
        ("archive/a.hpp", ours("archive/image.hpp"), "image is not a layer before it"),
        ("archive/private_files.hpp", ours("volume/a.hpp"), "volume is not a layer before it"),
        ("dedup/a.hpp", ours("codes/a.hpp"), "independent of codes"),
        ("dedup/a.hpp", ours("shard.hpp"), "independent of shard"),
        ("dedup/a.hpp", ours("catalog/a.hpp"), "catalog is not a layer before it"),
        ("vault/a.hpp", "#include <sys/file.h>\n", "system calls belong in os/"),
        ("impl/a.hpp", "#  include <unistd.h>\n", "system calls belong in os/"),
        ("codes/detail/entropy.hpp", "#include <fcntl.h>\n", "standard library only"),
        ("pool/a.hpp", '#include "../store/a.hpp"\n', "from the include root"),
        ("utils/a.hpp", "", "utils is not a layer"),
    ],
)
def test_a_forbidden_include_is_named(tmp_path, header, text, fault):
    assert fault in check(tmp_path, "include/shardwell", {header: text})


def test_a_circle_of_headers_is_spelled_out(tmp_path):
    files = {f"pool/{one}.hpp": ours(f"pool/{other}.hpp") for one, other in ("ab", "bc", "ca")}
    way = "pool/a.hpp -> pool/b.hpp -> pool/c.hpp -> pool/a.hpp"
    assert way in check(tmp_path, "include/shardwell", files)


PACKAGE = dict.fromkeys(["__init__.py", "_units.py", "_store/__init__.py", "_store/a.py"], "")


@pytest.mark.parametrize(
    ("module", "text"),
    [
        ("_codes/a.py", "import os\nfrom shardwell import _units"),
        ("_codes/a.py", "from shardwell._core.codes import Code"),
        ("_store/b.py", "from shardwell._store import a"),
        ("cli/a.py", "from shardwell import Store\nimport shardwell._store.a"),
    ],
)
def test_allowed_imports_pass(tmp_path, module, text):
    assert check(tmp_path, "python/shardwell", {module: text} | PACKAGE) == ""


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("import shardwell._store.a", "a.py:1: _codes may not import shardwell._store.a"),
        ("def f():\n    from shardwell._store.a import x", "a.py:2: _codes may not import"),
        ("if TYPE_CHECKING:\n    from shardwell._store import a", "_store is not a layer before"),
        ("from .._store import a", "_store is not a layer before"),
        ("from shardwell import Store", "__init__ is not a layer before"),
        ("def f():\n    from shardwell._gone import x", "there is no module shardwell._gone"),
    ],
)
def test_a_forbidden_import_is_named(tmp_path, text, fault):
    assert fault in check(tmp_path, "python/shardwell", {"_codes/a.py": text} | PACKAGE)


def test_an_import_in_a_function_closes_a_circle(tmp_path):
    files = {
        "_codes/a.py": "from shardwell._codes.b import x",
        "_codes/b.py": "def f():\n    from . import a",
    }
    assert "_codes/a.py -> _codes/b.py -> _codes/a.py" in check(tmp_path, "python/shardwell", files)
