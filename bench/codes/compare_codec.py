"""Reed-Solomon on one core, against the better of ISA-L and klauspost/reedsolomon.

klauspost's codec runs in a Go program, so the two programs take turns.
"""

import subprocess
import sys
from pathlib import Path

from isas import compared_isas
from ratios import Results

ROUNDS = 5
MIN_SECONDS = 0.01
PEERS = ["isa-l", "klauspost", "klauspost serial"]


def build_klauspost(build: Path) -> Path | None:
    """The Go program, if there is a Go that can build it."""
    program = build.resolve() / "bench/klauspost"
    command = ["go", "build", "-buildvcs=false", "-o", str(program)]
    try:
        subprocess.run(command, cwd=Path(__file__).with_name("klauspost"), check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"note: klauspost/reedsolomon needs Go 1.24 or later: {error}", file=sys.stderr)
        return None
    return program


def compare(program: Path, klauspost: Path | None, isa: str) -> None:
    env = {"SHARDWELL_ISA": isa}
    results = Results()
    for _ in range(ROUNDS):
        results.run(program, "^(encode|repair)", repetitions=1, min_seconds=MIN_SECONDS, env=env)
        if klauspost:
            flags = [f"-min-seconds={MIN_SECONDS}", f"-avx2={isa == 'avx2'}"]
            results.collect([klauspost, *flags, *results.cases()])
    results.print_table(f"Encoding, {isa}", PEERS, prefix="encode")
    results.print_table(f"Repairing m data blocks, {isa}", PEERS, prefix="repair")


def main(build: Path) -> None:
    program = build / "bench/bench_codec"
    klauspost = build_klauspost(build)
    for isa in compared_isas():
        compare(program, klauspost, isa)
    Results().run(program, "^prepare").print_table(
        "Preparing to repair m data blocks", ["isa-l"], prefix="prepare"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
