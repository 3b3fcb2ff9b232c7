"""Print line coverage, and fail if no test reached some error path of the store.

`coverage_report.py CPP.json PYTHON.json` takes what `llvm-cov export` and `coverage json` wrote.
"""

import ast
import bisect
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from layers import LAYERS, ROOT, layer_of

STORE_LAYERS = ("os", *LAYERS[LAYERS.index("shard") :])
STORE_BINDINGS = re.compile(r"store|shard|vault")
# Every other Python module belongs to the store, so a new one is checked unless it is named here.
NOT_STORE = re.compile(
    r"/(_plot|_reliability|compat)/|/_codes/(blocks|field\w*|repair|shamir|simd|stripes|tune)\.py"
)

# What no test can provoke at a bearable cost: a file, words of the line, and the reason.
EXEMPT = (
    ("compression.hpp", "throw std::bad_alloc", "zstd cannot allocate a context"),
    ("compression.hpp", "zstd failed", "zstd cannot allocate its tables"),
    ("backup.hpp", "too many fragments", "it takes a disk with 10^8 free ranges"),
    ("transfer.hpp", "too many objects", "it takes a file of 2^24 shards"),
)

# A helper that never returns is called `fail` or `refuse`. A handler starts at its brace.
CPP_PATH = re.compile(
    r"\bthrow\b(?: (?:fail|refuse)\()?|\bstd::rethrow_exception\(|(?<!void )\b(?:fail|refuse)\("
    r"|\bcatch \([^)]*\) (?P<handler>\{)"
)
COMMENT_OR_STRING = re.compile(r'//.*|"(?:[^"\\]|\\.)*"')


@dataclass(frozen=True, order=True)
class ErrorPath:
    file: Path
    line: int
    reached: bool

    def __str__(self) -> str:
        text = self.file.read_text(encoding="utf-8").splitlines()[self.line - 1]
        return f"{self.file}:{self.line}: {text.strip()}"

    def excuse(self) -> str | None:
        for name, words, reason in EXEMPT:
            if name == self.file.name and words in str(self):
                return reason
        return None


def cpp_paths(file: Path, segments: list[list[int]]) -> Iterator[ErrorPath]:
    """A segment is a line, a column, and the count from there on. Code that no program holds has
    no segment, and is not reached."""
    starts = [(segment[0], segment[1]) for segment in segments]
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        code = COMMENT_OR_STRING.sub(lambda found: " " * len(found[0]), line)
        for found in CPP_PATH.finditer(code):
            column = found.start("handler" if found["handler"] else 0) + 1
            index = bisect.bisect_right(starts, (number, column)) - 1
            yield ErrorPath(file, number, index >= 0 and segments[index][2] > 0)


def python_paths(file: Path, executed: set[int]) -> Iterator[ErrorPath]:
    """The line of an `except` runs whether it matches or not, so the next one is what counts."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Raise):
            yield ErrorPath(file, node.lineno, node.lineno in executed)
        elif isinstance(node, ast.ExceptHandler):
            yield ErrorPath(file, node.lineno, node.body[0].lineno in executed)


def print_lines(title: str, summaries: list[tuple[int, int]]) -> None:
    run, total = (sum(column) for column in zip(*summaries, strict=True))
    print(f"{title:<20}{run:>7} of {total:>6} lines {run / total:>7.1%}")


def report_cpp(export: dict[str, Any]) -> list[ErrorPath]:
    files = {Path(file["filename"]).resolve(): file for file in export["data"][0]["files"]}
    lines: dict[str, list[tuple[int, int]]] = defaultdict(list)
    paths: list[ErrorPath] = []
    for source in sorted([*ROOT.rglob("*.*"), *Path("python/bindings").iterdir()]):
        file = files.get(source.resolve())
        if source.is_relative_to(ROOT):
            layer = layer_of(source.relative_to(ROOT))
            if file:
                summary = file["summary"]["lines"]
                lines[layer].append((summary["covered"], summary["count"]))
            in_store = layer in STORE_LAYERS
        else:
            in_store = bool(STORE_BINDINGS.match(source.name))
        if in_store:
            paths += cpp_paths(source, file["segments"] if file else [])
    for layer in LAYERS:
        print_lines(f"  {layer}", lines[layer])
    print_lines(str(ROOT), [file for layer in lines.values() for file in layer])
    return paths


def report_python(export: dict[str, Any]) -> list[ErrorPath]:
    totals = export["totals"]
    print_lines("python/shardwell", [(totals["covered_lines"], totals["num_statements"])])
    return [
        path
        for name, file in export["files"].items()
        if not NOT_STORE.search(name)
        for path in python_paths(Path(name), set(file["executed_lines"]))
    ]


def main() -> None:
    cpp, python = (json.loads(Path(name).read_bytes()) for name in sys.argv[1:])
    found = {"C++": report_cpp(cpp), "Python": report_python(python)}
    for language, paths in found.items():
        reached = sum(path.reached for path in paths)
        print(f"Error paths of the store in {language}: {reached} of {len(paths)} reached")
    missed = sorted(path for paths in found.values() for path in paths if not path.reached)
    for path in filter(ErrorPath.excuse, missed):
        print(f"{path.file}:{path.line}: exempt: {path.excuse()}")
    if untested := [str(path) for path in missed if not path.excuse()]:
        sys.exit("\n".join(["No test reached:", *untested]))


if __name__ == "__main__":
    main()
