"""Runs Google Benchmark programs with their contenders interleaved, and prints tables of ratios.

A benchmark is named `CASE/CONTENDER`, such as `encode rs:10+4 4 KiB/isa-l`. Time is CPU time,
unless the benchmark asks for real time. One that reports bytes is shown in GB/s, others as times.
"""

import json
import os
import statistics
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

OURS = "shardwell"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


class Results:
    """Samples of speed by case and contender, gathered from any number of runs."""

    def __init__(self) -> None:
        self._speeds: dict[str, dict[str, list[float]]] = {}
        self._in_bytes: set[str] = set()

    def add(self, case: str, contender: str, seconds: float, size_bytes: float = 0) -> None:
        """Record one sample: `size_bytes` (or one operation) took `seconds`."""
        samples = self._speeds.setdefault(case, {}).setdefault(contender, [])
        samples.append((size_bytes or 1) / seconds)
        if size_bytes:
            self._in_bytes.add(case)

    def collect(self, command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> None:
        """Record what a command prints in Google Benchmark's JSON format."""
        output = subprocess.check_output(command, env={**os.environ, **(env or {})}, text=True)
        rows = json.loads(output)["benchmarks"] if output.strip() else []
        for row in sorted(rows, key=lambda row: row.get("family_index", 0)):
            if row.get("error_occurred"):
                raise SystemExit(f"{row['name']}: {row['error_message']}")
            if row.get("run_type") == "aggregate":
                continue
            name = row["name"].removesuffix("/real_time")
            clock = "cpu_time" if name == row["name"] else "real_time"
            seconds = row[clock] * _SECONDS[row["time_unit"]]
            case, _, contender = name.rpartition("/")
            self.add(case, contender, seconds, row.get("bytes_per_second", 0) * seconds)

    def run(
        self,
        program: Path,
        pattern: str = ".",
        *,
        repetitions: int = 7,
        min_seconds: float = 0.02,
        env: Mapping[str, str] | None = None,
    ) -> "Results":
        """Record the benchmarks of `program` that match `pattern`, repeated in a random order."""
        flags = {
            "filter": pattern,
            "repetitions": repetitions,
            "min_time": min_seconds,
            "enable_random_interleaving": "true",
            "format": "json",
        }
        self.collect([program, *(f"--benchmark_{key}={flags[key]}" for key in flags)], env)
        return self

    def cases(self, prefix: str = "") -> list[str]:
        return [case for case in self._speeds if case.startswith(prefix)]

    def medians(self, case: str) -> dict[str, float]:
        """Bytes, or operations, per second for each contender."""
        return {name: statistics.median(speeds) for name, speeds in self._speeds[case].items()}

    def print_table(
        self, title: str, peers: Sequence[str], *, prefix: str = "", ours: str = OURS
    ) -> None:
        """Print the cases that start with `prefix`: each median, and ours over the best peer's.

        A peer that was not measured is named and left out. Other contenders are shown, not rated.
        """
        medians = {case: self.medians(case) for case in self.cases(prefix)}
        names = list(dict.fromkeys(name for speeds in medians.values() for name in speeds))
        rows = [["", *names, "ratio"]]
        ratios = []
        for case, speeds in medians.items():
            cells = [self._show(case, speeds[name]) if name in speeds else "" for name in names]
            best = max((speeds[peer] for peer in peers if peer in speeds), default=0)
            rated = best > 0 and ours in speeds
            if rated:
                ratios.append(speeds[ours] / best)
            label = case.removeprefix(prefix).strip()
            rows.append([label, *cells, f"{ratios[-1]:.2f}" if rated else ""])
        print(f"\n{title}\n")
        print_rows(rows)
        if ratios:
            mean = statistics.geometric_mean(ratios)
            print(f"\nRatio to the best peer: geometric mean {mean:.2f}, least {min(ratios):.2f}")
        for peer in peers:
            if peer not in names:
                print(f"{peer} was not found, so it is left out")

    def _show(self, case: str, speed: float) -> str:
        if case in self._in_bytes:
            return f"{speed / 1e9:.{1 if speed >= 1e9 else 2}f} GB/s"
        unit = next((unit for unit, size in _SECONDS.items() if 1 / speed < 1e4 * size), "s")
        return f"{1 / speed / _SECONDS[unit]:.0f} {unit}"


def print_rows(rows: Iterable[Sequence[str]]) -> None:
    """Print a Markdown table whose first row is its heading and whose first column is labels."""
    table = [list(row) for row in rows]
    widths = [max(3, *map(len, column)) for column in zip(*table, strict=True)]
    table.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for label, *cells in table:
        padded = [cell.rjust(width) for cell, width in zip(cells, widths[1:], strict=True)]
        print("| " + " | ".join([label.ljust(widths[0]), *padded]) + " |", flush=True)
