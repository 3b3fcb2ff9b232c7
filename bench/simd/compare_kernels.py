"""A 64 KiB region times a constant, against the best of GF-Complete's methods."""

import sys
from pathlib import Path

from isas import compared_isas
from ratios import Results


def main(build: Path) -> None:
    for isa in compared_isas():
        results = Results().run(
            build / "bench/bench_kernels",
            repetitions=11,
            min_seconds=0.01,
            env={"SHARDWELL_ISA": isa},
        )
        peers = ["gf-complete", "gf-complete altmap"]
        results.print_table(f"Region multiplication, {isa}", peers, prefix="region")
        results.print_table(
            f"Multiplication by two, {isa}", [*peers, "gf-complete bytwo"], prefix="double"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
