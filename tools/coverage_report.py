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

# What no test can provoke at a bearable cost: the end of a file's path, words of the line, and the
# reason.
EXEMPT = (
    ("*.hpp", "std::bad_alloc", "an allocation fails"),
    ("dedup/detail/compression.hpp", "zstd failed", "zstd cannot allocate its tables"),
    ("s3/authorities.hpp", "catch (...)", "an allocation fails in a callback of libcurl"),
    ("s3/connections.hpp", "cannot start libcurl", "libcurl cannot allocate a handle"),
    ("s3/http.hpp", "catch (...)", "an allocation fails in a callback of libcurl"),
    ("s3/http.hpp", "rethrow_exception", "an allocation fails in a callback of libcurl"),
    ("s3/http.hpp", "curl_multi_strerror", "libcurl cannot allocate or poll"),
    ("image/detail/backup.hpp", "too many fragments", "it takes a disk with 10^8 free ranges"),
    ("vault/detail/transfer.hpp", "too many objects", "it takes a file of 2^24 shards"),
    ("exclusive_rename.hpp", "others keep writing", "a rival must win 100 races in a row"),
    ("s3_settings.py", "was not intercepted", "botocore would have to skip its own event"),
    ("__init__.py", "needs_store(", "test_without_store.py runs it, in a build with no counters"),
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

    def matches(self, pattern: str, words: str) -> bool:
        return self.file.match(pattern) and words in str(self)

    def excuse(self) -> str | None:
        return next((why for pattern, words, why in EXEMPT if self.matches(pattern, words)), None)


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
    everything = sorted(path for paths in found.values() for path in paths)
    missed = [path for path in everything if not path.reached]
    for path in filter(ErrorPath.excuse, missed):
        print(f"{path.file}:{path.line}: exempt: {path.excuse()}")
    faults = [f"no test reached {path}" for path in missed if not path.excuse()]
    for pattern, words, _ in EXEMPT:
        if not any(path.matches(pattern, words) for path in everything):
            faults.append(f"the exemption of '{words}' in {pattern} matches no error path")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
