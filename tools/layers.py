"""Check the layering of the C++ headers and of the Python package: `layers.py FILE...`.

A file may depend only on its own layer and on earlier ones, and no files may depend on each other
in a circle. Run it from the top of a checkout. Faults are reported for the files that are named,
though a circle is followed through the whole tree. Files outside the library are ignored.
"""

import ast
import functools
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path("include/shardwell")
PACKAGE = Path("python/shardwell")

LAYERS = (
    "core",
    "simd",
    "gf",
    "codes",
    "os",
    "hash",
    "tune",
    "reliability",
    "shard",
    "crypto",
    "dedup",
    "device",
    "catalog",
    "pool",
    "repair",
    "store",
    "archive",
    "image",
    "survey",
    "sharing",
    "multicast",
    "volume",
    "vault",
    "impl",
)
# `__init__` is the public namespace. The layers after it may say `from shardwell import Store`.
PYTHON_LAYERS = (
    "_errors",
    "_core",
    "_s3",
    "_arguments",
    "_streams",
    "_text",
    "_units",
    "_scratch",
    "_plot",
    "_codes",
    "_dedup",
    "_reliability",
    "_remote",
    "_store",
    "__init__",
    "_mount",
    "filesystem",
    "compat",
    "cli",
    "__main__",
)

# These headers keep the paths that the docs show, but belong to later layers than their folder.
LAYER_OF_HEADER = {
    "archive/image.hpp": "image",
    "archive/partition.hpp": "image",
    "archive/survey.hpp": "survey",
    "archive/private_files.hpp": "sharing",
    "archive.hpp": "sharing",
}
# Earlier layers that a layer must not use. Deduplication has to work without erasure coding.
INDEPENDENT_OF = {"dedup": ("codes", "shard", "device", "catalog")}
# These layers make up shardwell::codes, which needs no library.
STANDALONE = LAYERS[:4]
# Standard headers have no suffix. The others that match come with the compiler.
COMPILER_HEADER = re.compile(r"\w+|(\w+intrin|arm_\w+|cpuid)\.h")
SYSTEM_CALL_HEADER = re.compile(
    r"(sys|linux|asm|net|netinet|arpa)/.*|(aio|dirent|dlfcn|fcntl|ftw|glob|grp|mntent|netdb|poll"
    r"|pthread|pwd|sched|semaphore|signal|spawn|syscall|termios|time|unistd|utime)\.h"
)
# These files come before os/ and each needs one thing that the standard library lacks.
EXCEPTIONS = {
    "codes/detail/entropy.hpp": ("sys/random.h", "unistd.h"),
    "simd/detail/clmul.hpp": ("sys/auxv.h",),
}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
DIRECTIVE_OR_COMMENT = re.compile(r"\s*(#|//|$)")


class Dependency(NamedTuple):
    """An #include or an import: its line, the name as written, and the file if it is ours."""

    line: int
    name: str
    file: Path | None


def layer_of(header: Path) -> str:
    """The layer of a path below ROOT: `gf` for `gf/field.hpp`, and for the umbrella `gf.hpp`."""
    return LAYER_OF_HEADER.get(header.as_posix(), Path(header.parts[0]).stem)


@functools.cache
def includes(header: Path) -> list[Dependency]:
    """What a header includes, apart from the definitions in impl/ that end a public header."""
    lines = header.read_text(encoding="utf-8").splitlines()
    code = (number for number, line in enumerate(lines, 1) if not DIRECTIVE_OR_COMMENT.match(line))
    last_code = max(code, default=0)
    is_public = not {"detail", "impl"}.intersection(header.parts)
    found = []
    for number, line in enumerate(lines, 1):
        if not (match := INCLUDE.match(line)):
            continue
        name = match[1]
        if not (is_public and number > last_code and name.startswith("shardwell/impl/")):
            file = ROOT.parent / name if name.startswith("shardwell/") else None
            found.append(Dependency(number, name, file))
    return found


def include_fault(header: Path, included: Dependency) -> str | None:
    """Why `header`, a path below ROOT, may not have this #include, or None if it may."""
    layer, name = layer_of(header), included.name
    if included.file:
        other = layer_of(included.file.relative_to(ROOT))
        if other not in LAYERS[: LAYERS.index(layer) + 1]:
            return f"{layer} may not include {name}: {other} is not a layer before it"
        if other in INDEPENDENT_OF.get(layer, ()):
            return f"{layer} may not include {name}: it must stay independent of {other}"
    elif name in EXCEPTIONS.get(header.as_posix(), ()):
        return None
    elif ".." in name or name.endswith(".inl") or (ROOT / header.parent / name).is_file():
        return f'write {name} from the include root, as "shardwell/..."'
    elif layer in STANDALONE and not COMPILER_HEADER.fullmatch(name):
        return f"{layer} uses the standard library only, and {name} is not part of it"
    elif layer != "os" and SYSTEM_CALL_HEADER.fullmatch(name):
        return f"{layer} may not include {name}: system calls belong in os/"
    return None


def python_layer_of(module: Path) -> str:
    """The layer of a path below PACKAGE: its subpackage, or its own name at the top level."""
    return Path(module.parts[0]).stem


def module_file(name: str) -> Path | None:
    """The source of the module with this dotted name, or None if there is no such module."""
    base = PACKAGE.parent.joinpath(*name.split("."))
    if name.split(".")[:2] == ["shardwell", "_core"]:
        return PACKAGE / "_core"  # The compiled extension has no Python source.
    files = (base / "__init__.py", Path(f"{base}.py"), Path(f"{base}.pyi"))
    return next((one for one in files if one.is_file()), None)


@functools.cache
def imports(module: Path) -> list[Dependency]:
    """What a module imports from the package, in functions and under TYPE_CHECKING too."""
    found: dict[Dependency, None] = {}
    for node in ast.walk(ast.parse(module.read_bytes(), module)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parents = module.relative_to(PACKAGE.parent).parts[: -node.level]
            source = ".".join(filter(None, (*parents, node.module)))
            members = [f"{source}.{alias.name}" for alias in node.names]
            # An imported name is a submodule if it has a file. Otherwise `source` defines it.
            names = [member if module_file(member) else source for member in members]
        else:
            continue
        for name in names:
            if name.split(".")[0] == "shardwell":
                found[Dependency(node.lineno, name, module_file(name))] = None
    return sorted(found, key=lambda one: one.line)


def import_fault(module: Path, imported: Dependency) -> str | None:
    """Why `module`, a path below PACKAGE, may not have this import, or None if it may."""
    if imported.file is None:
        return f"there is no module {imported.name}"
    layer, other = python_layer_of(module), python_layer_of(imported.file.relative_to(PACKAGE))
    if other not in PYTHON_LAYERS[: PYTHON_LAYERS.index(layer) + 1]:
        return f"{layer} may not import {imported.name}: {other} is not a layer before it"
    return None


class Language(NamedTuple):
    """How to find and judge the dependencies of the files below `root`."""

    root: Path
    suffixes: tuple[str, ...]
    layers: tuple[str, ...]
    layer_of: Callable[[Path], str]
    dependencies: Callable[[Path], list[Dependency]]
    fault: Callable[[Path, Dependency], str | None]


LANGUAGES = (
    Language(ROOT, (".hpp", ".inl", ".h"), LAYERS, layer_of, includes, include_fault),
    Language(PACKAGE, (".py",), PYTHON_LAYERS, python_layer_of, imports, import_fault),
)


def shortest_circle(start: Path, language: Language) -> list[Path]:
    """The files on a way from `start` back to itself, or an empty list if there is none.

    Only the layer of `start` is searched. A circle through several layers breaks their order,
    which is reported at the line that breaks it.
    """
    layer = language.layer_of(start.relative_to(language.root))
    ways, seen = deque([[start]]), set()
    while ways:
        way = ways.popleft()
        for _, _, file in language.dependencies(way[-1]):
            if file == start:
                return [*way, start]
            if file and file not in seen and file.is_file():
                seen.add(file)
                if language.layer_of(file.relative_to(language.root)) == layer:
                    ways.append([*way, file])
    return []


def faults(file: Path, language: Language) -> Iterator[str]:
    """A message for each rule that `file` breaks."""
    relative = file.relative_to(language.root)
    if (layer := language.layer_of(relative)) not in language.layers:
        yield f"{file}: {layer} is not a layer; give it a place in tools/layers.py"
        return
    for dependency in language.dependencies(file):
        if reason := language.fault(relative, dependency):
            yield f"{file}:{dependency.line}: {reason}"
    if circle := shortest_circle(file, language):
        way = " -> ".join(one.relative_to(language.root).as_posix() for one in circle)
        yield f"{file}: it depends on itself: {way}"


def main() -> None:
    found = [
        fault
        for file in map(Path, sys.argv[1:])
        for language in LANGUAGES
        if file.is_relative_to(language.root) and file.suffix in language.suffixes
        for fault in faults(file, language)
    ]
    if found:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
