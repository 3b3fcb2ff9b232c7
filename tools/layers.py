"""Check that each header includes only what its layer may: `layers.py FILE...`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer includes only itself and the layers before it.
LAYERS = (
    "core",
    "simd",
    "gf",
    "codes",
    "os",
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
    "volume",
    "impl",
    "vault",
)
# These make up shardwell::codes, which needs no library.
STANDALONE = LAYERS[:4]
# Standard headers have no suffix. These others come with the compiler.
COMPILER_HEADER = re.compile(r"\w+|(\w+intrin|arm_\w+|cpuid)\.h")
# What the standard library cannot do, and the one file that may ask the system for it.
EXCEPTIONS = {
    "codes/detail/shamir_math.hpp": "sys/random.h",
    "simd/detail/clmul.hpp": "sys/auxv.h",
}
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
ROOT = Path("include/shardwell")


def layer_of(header: Path) -> str:
    """`gf` for `gf/field.hpp`, and for the umbrella `gf.hpp`."""
    return Path(header.parts[0]).stem


def objection(layer: str, included: str) -> str | None:
    if included.startswith("shardwell/"):
        other = layer_of(Path(included.removeprefix("shardwell/")))
        if other not in LAYERS[: LAYERS.index(layer) + 1]:
            return f"{layer} may not include {included}: {other} is not a layer before it"
    elif ".." in included or included.endswith(".inl"):
        return f'write {included} from the include root, as "shardwell/..."'
    elif layer in STANDALONE and not COMPILER_HEADER.fullmatch(included):
        return f"{layer} uses the standard library only, and {included} is not part of it"
    return None


def faults(header: Path) -> Iterator[str]:
    layer = layer_of(header.relative_to(ROOT))
    if layer not in LAYERS:
        yield f"{header}: {layer} is not a layer; give it a place in tools/layers.py"
        return
    exception = EXCEPTIONS.get(header.relative_to(ROOT).as_posix())
    for number, line in enumerate(header.read_text(encoding="utf-8").splitlines(), 1):
        match = INCLUDE.match(line)
        if match and match[1] != exception and (reason := objection(layer, match[1])):
            yield f"{header}:{number}: {reason}"


def main() -> None:
    headers = [path for path in map(Path, sys.argv[1:]) if path.is_relative_to(ROOT)]
    if found := [fault for header in headers for fault in faults(header)]:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
