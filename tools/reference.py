"""Generate the API reference in build/docs: C++ with Doxygen, and Python with pdoc.

Run it from the top of a checkout. It lists the faults that it finds, and then fails:

- A public C++ class, enum, concept or free function, or a public Python name, has no comment or
  docstring. Members need none, and one comment serves a function's overloads.
- A comment names a header that does not exist, or a member that a public class does not have.
- Doxygen warns, for example about a link or a command that it cannot resolve.
"""

import argparse
import re
import shutil
import subprocess
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import pdoc

OUTPUT = Path("build/docs")
PYTHON_MODULES = ("shardwell", "shardwell.filesystem")
CPP_TYPES = ("class", "struct", "union", "concept")


def cpp_comment(element: ElementTree.Element) -> str:
    parts = [*element.findall("briefdescription"), *element.findall("detaileddescription")]
    return " ".join("".join(part.itertext()) for part in parts).strip()


def cpp_name(element: ElementTree.Element) -> str:
    return element.findtext("name") or element.findtext("compoundname", "")


def cpp_header(element: ElementTree.Element) -> str:
    location = element.find("location")
    return "" if location is None else f"include/{location.get('file')}"


def undocumented_cpp(scopes: list[ElementTree.Element]) -> Iterator[str]:
    nested = {
        inner.text
        for scope in scopes
        if scope.get("kind") in CPP_TYPES
        for inner in scope.findall("innerclass")
    }
    comments: defaultdict[tuple[str, str], str] = defaultdict(str)
    for scope in scopes:
        name = cpp_name(scope)
        if not name.startswith("shardwell") or name in nested:
            continue
        if scope.get("kind") in CPP_TYPES:
            comments[cpp_header(scope), name] += cpp_comment(scope)
        elif scope.get("kind") == "namespace":
            for member in scope.iter("memberdef"):
                is_operator = re.match(r"operator\W", cpp_name(member))
                if member.get("kind") in ("function", "enum") and not is_operator:
                    comments[cpp_header(member), cpp_name(member)] += cpp_comment(member)
    for (header, name), comment in comments.items():
        if not comment:
            yield f"{header}: {name} has no /// comment"


def broken_cpp_references(scopes: list[ElementTree.Element]) -> Iterator[str]:
    headers = [str(path) for path in Path("include").rglob("*.hpp")]
    members: defaultdict[str, set[str]] = defaultdict(set)
    for scope in scopes:
        if scope.get("kind") in ("class", "struct"):
            names = [one.text or "" for one in (*scope.iter("name"), *scope.iter("innerclass"))]
            members[cpp_name(scope).split("::")[-1]].update(one.split("::")[-1] for one in names)
    for element in (one for scope in scopes for one in (scope, *scope.iter("memberdef"))):
        comment = cpp_comment(element)
        broken = [
            name
            for name in re.findall(r"[\w/]+\.hpp", comment)
            if not any(header.endswith(f"/{name}") for header in headers)
        ]
        broken += [
            f"{kind}::{member}"
            for kind, member in re.findall(r"\b([A-Z]\w*)::(\w+)", comment)
            if kind in members and member not in members[kind]
        ]
        for name in broken:
            yield f"{cpp_header(element)}: the comment names {name}, which does not exist"


def generate_cpp() -> Iterator[str]:
    if subprocess.run(["doxygen", Path(__file__).with_name("Doxyfile")]).returncode != 0:
        yield "Doxygen gave the warnings above"
    files = (OUTPUT / "xml").glob("*.xml")
    scopes = [scope for file in files for scope in ElementTree.parse(file).iter("compounddef")]
    yield from undocumented_cpp(scopes)
    yield from broken_cpp_references(scopes)
    shutil.rmtree(OUTPUT / "xml")


def has_docstring(item: pdoc.doc.Doc[object]) -> bool:
    if not isinstance(item, pdoc.doc.Class):
        return bool(item.docstring.strip())
    # A dataclass or a named tuple that lacks a docstring is given its signature as one.
    own = vars(item.obj).get("__doc__") or ""
    return bool(own) and not own.startswith(f"{item.name}(")


def python_faults(module: pdoc.doc.Module) -> Iterator[str]:
    package = pdoc.doc.Module.from_name("shardwell")
    for name, item in module.members.items():
        if name.startswith("_"):
            continue
        if not has_docstring(item):
            yield f"{item.taken_from[0]}: {name} has no docstring"
        members = item.own_members if isinstance(item, pdoc.doc.Class) else []
        text = " ".join(one.docstring for one in (item, *members))
        for kind, member in re.findall(r"`(\w+)\.(\w+)", text):
            scope = package if kind in ("shardwell", "sw") else package.members.get(kind)
            if not isinstance(scope, pdoc.doc.Namespace) or member in scope.members:
                continue
            if not hasattr(scope.obj, member):
                yield f"{item.taken_from[0]}: {name} names {kind}.{member}, which does not exist"


def generate_python() -> Iterator[str]:
    # Some annotations name types that exist only for type checkers. pdoc shows those as written.
    warnings.filterwarnings("ignore", "Error parsing type annotation|Failed to run TYPE_CHECKING")
    warnings.filterwarnings("ignore", "Cannot determine where .* is taken from")
    pdoc.render.configure(show_source=False)
    pdoc.pdoc(*PYTHON_MODULES, output_directory=OUTPUT / "python")
    for name in PYTHON_MODULES:
        yield from python_faults(pdoc.doc.Module.from_name(name))


def main() -> None:
    generators = {"cpp": generate_cpp, "python": generate_python}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=generators)
    language = parser.parse_args().language

    shutil.rmtree(OUTPUT / language, ignore_errors=True)
    OUTPUT.mkdir(parents=True, exist_ok=True)
    faults = sorted(set(generators[language]()))
    print(*faults, f"Wrote {OUTPUT / language}/index.html", sep="\n")
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
