"""./dev docs finds what the API reference lacks, and what it names wrongly."""

import sys

import pytest
from programs import ROOT, attempt

pytestmark = pytest.mark.full

HEADER = """
namespace shardwell {

/// Is described, as are Good::member and api.hpp.
struct Good {
  struct Nested {};
  int member;
};

struct Bare {};

/// Names Good::absent and absent.hpp.
void described();
void described(int overload);

void bare();

namespace detail {
struct Hidden {};
}
}
"""

MODULE = '''
import dataclasses

__all__ = ["Bare", "Good", "bare", "described"]

class Good:
    """Is described, as is `Good.member`."""

    def member(self): ...

@dataclasses.dataclass
class Bare:
    field: int

def described():
    """Names `Good.absent`."""

def bare(): ...

def unlisted(): ...
'''


def faults(language, files, folder):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    tool = ROOT / "tools/reference.py"
    result = attempt(sys.executable, tool, language, cwd=folder, env={"PYTHONPATH": folder})
    assert result.returncode == 1
    assert (folder / "build/docs" / language / "index.html").is_file()
    return [line.partition(": ")[2] for line in result.stdout.splitlines()[:-1]]


def test_cpp_faults(tmp_path):
    files = {
        "include/shardwell/api.hpp": HEADER,
        "include/shardwell/impl/api.hpp": "namespace shardwell { void unlisted(); }",
    }
    assert faults("cpp", files, tmp_path) == [
        "bare has no /// comment",
        "shardwell::Bare has no /// comment",
        "the comment names Good::absent, which does not exist",
        "the comment names absent.hpp, which does not exist",
    ]


def test_python_faults(tmp_path):
    files = {"shardwell/__init__.py": MODULE, "shardwell/filesystem.py": ""}
    assert faults("python", files, tmp_path) == [
        "Bare has no docstring",
        "bare has no docstring",
        "described names Good.absent, which does not exist",
    ]
