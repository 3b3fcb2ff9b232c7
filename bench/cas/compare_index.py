"""An index of 100 million chunks, under the default memory budget and under small ones."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import ratios
from commands import MIB

BUDGETS_MIB = (512, 128, 32)


def step(build: Path, name: str, folder: str, chunks: int, budget_mib: int) -> dict[str, float]:
    command = [str(build / "bench/bench_index"), name, folder, str(chunks), str(budget_mib)]
    figures: dict[str, float] = json.loads(subprocess.check_output(command))
    return figures


def measure(build: Path, chunks: int, budget_mib: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory(prefix="compare-index-", dir=build) as folder:
        fill = step(build, "fill", folder, chunks, budget_mib)
        look = step(build, "look", folder, chunks, budget_mib)
        disk_bytes = sum(path.stat().st_size for path in Path(folder).iterdir())
    return {
        "peak MiB, adding": f"{fill['peak_bytes'] / MIB:.0f}",
        "peak MiB, looking up": f"{look['peak_bytes'] / MIB:.0f}",
        "bytes of memory a chunk, adding": f"{fill['peak_bytes'] / chunks:.2f}",
        "bytes of memory a chunk, looking up": f"{look['peak_bytes'] / chunks:.2f}",
        "bytes of disk a chunk": f"{disk_bytes / chunks:.1f}",
        "seconds to open": f"{look['open_seconds']:.2f}",
        "million added a second": f"{fill['added_per_second'] / 1e6:.2f}",
        "million absent look-ups a second": f"{look['absent_per_second'] / 1e6:.2f}",
        "million present look-ups a second": f"{look['present_per_second'] / 1e6:.2f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--chunks", type=int, default=100_000_000)
    parser.add_argument("--budgets", type=int, nargs="+", default=BUDGETS_MIB, metavar="MIB")
    arguments = parser.parse_args()
    columns = [measure(arguments.build, arguments.chunks, mib) for mib in arguments.budgets]
    heading = ["budget", *(f"{mib} MiB" for mib in arguments.budgets)]
    print(f"\nAn index of {arguments.chunks:,} chunks, on one thread\n")
    ratios.print_rows([heading, *([row, *(c[row] for c in columns)] for row in columns[0])])


if __name__ == "__main__":
    main()
