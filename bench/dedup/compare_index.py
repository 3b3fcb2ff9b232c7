"""An index of 100 million chunks, under the default memory budget and under a small one."""

import json
import subprocess
from pathlib import Path

import commands
from commands import MIB
from report import Report, parser, reporting

BUDGETS_MIB = (512, 32)
MEMORY = "Bytes of memory a chunk"
ABSENT = "Million look-ups of absent chunks a second"


def step(build: Path, name: str, folder: Path, chunks: int, budget_mib: int) -> dict[str, float]:
    command = [str(build / "bench/bench_index"), name, str(folder), str(chunks), str(budget_mib)]
    figures: dict[str, float] = json.loads(subprocess.check_output(command))
    return figures


def measure(build: Path, chunks: int, budget_mib: int) -> dict[str, float]:
    with commands.scratch(build) as folder:
        fill = step(build, "fill", folder, chunks, budget_mib)
        look = step(build, "look", folder, chunks, budget_mib)
        disk_bytes = sum(path.stat().st_size for path in folder.iterdir())
    return {
        "Peak MiB while adding": fill["peak_bytes"] / MIB,
        "Peak MiB while looking up": look["peak_bytes"] / MIB,
        f"{MEMORY}, adding": fill["peak_bytes"] / chunks,
        f"{MEMORY}, looking up": look["peak_bytes"] / chunks,
        "Bytes of disk a chunk": disk_bytes / chunks,
        "Seconds to open": look["open_seconds"],
        "Million chunks added a second": fill["added_per_second"] / 1e6,
        ABSENT: look["absent_per_second"] / 1e6,
        "Million look-ups of present chunks a second": look["present_per_second"] / 1e6,
    }


def main(report: Report) -> None:
    columns = [measure(report.options.build, report.options.chunks, mib) for mib in BUDGETS_MIB]
    default = columns[0]
    with report.section("index") as section:
        heading = ["Budget (`--memory`)", *(f"{mib} MiB" for mib in BUDGETS_MIB)]
        section.table([heading, *([row, *(f"{c[row]:.3g}" for c in columns)] for row in default)])
        memory = {how: default[f"{MEMORY}, {how}"] for how in ("adding", "looking up")}
        section.target(f"{MEMORY}, of 100 million", memory, "at most", 3)
        section.target(ABSENT, default[ABSENT], "at least", 1)


if __name__ == "__main__":
    made = parser(__doc__)
    made.add_argument("--chunks", type=int, default=100_000_000)
    with reporting(made) as started:
        main(started)
