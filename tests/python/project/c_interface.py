"""Lists what a compiled C program relies on: functions, types and constants, one to a line.

After an addition, run: python tests/python/project/c_interface.py > tests/c/interface.txt
"""

import json
import re

from programs import ROOT, run

HEADERS = [ROOT / "include/shardwell.h", *sorted(ROOT.glob("c/isal/include/isa-l/*.h"))]
RECORDED = ROOT / "tests/c/interface.txt"


def lines(headers=HEADERS):
    includes = [f"-include{header}" for header in headers]
    tree = run("clang", "-fsyntax-only", "-Xclang", "-ast-dump=json", *includes, "-xc", "/dev/null")
    found = [line for node in json.loads(tree)["inner"] for line in describe(node)]
    return sorted(line for line in found if re.match(r"\w+ (sw|SW|ec|gf|xor|pq)_", line))


def type_of(node):
    return node["type"].get("desugaredQualType", node["type"]["qualType"])


def describe(node):
    name, members = node.get("name"), node.get("inner", [])
    match node["kind"]:
        case "FunctionDecl":
            yield f"function {name}: {type_of(node)}"
        case "TypedefDecl" if type_of(node) != f"struct {name}":
            yield f"type {name}: {type_of(node)}"
        case "RecordDecl" if node.get("completeDefinition"):
            # The caller allocates it, so even a member added at the end breaks old programs.
            fields = (it for it in members if it["kind"] == "FieldDecl")
            yield f"struct {name}: {'; '.join(field_text(it) for it in fields)}"
        case "EnumDecl":
            for constant in members:
                if constant["kind"] == "EnumConstantDecl":
                    yield f"constant {constant['name']}: {constant['inner'][0]['value']}"


def field_text(field):
    return f"{field.get('name')} {field['type']['qualType']}"


if __name__ == "__main__":
    print(*lines(), sep="\n")
