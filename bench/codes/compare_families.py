"""XOR codes against a plain XOR loop over each parity's blocks, and a wide Reed-Solomon stripe."""

import sys
from pathlib import Path

from isas import compared_isas
from ratios import Results


def main(build: Path) -> None:
    program = build / "bench/bench_codec"
    for isa in compared_isas():
        env = {"SHARDWELL_ISA": isa}
        results = Results().run(program, "^xor", min_seconds=0.01, env=env)
        results.print_table(f"Encoding XOR codes, {isa}", ["xor loop"], prefix="xor")
        results.run(program, "^wide", repetitions=3, env=env)
        results.print_table(f"A wide stripe in GF(2^16), {isa}", [], prefix="wide")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
