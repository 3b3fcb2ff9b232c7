"""Gathers samples of speed, from Google Benchmark programs or one by one, and compares them.

A benchmark is named `CASE/CONTENDER`, such as `encode rs:10+4 4 KiB/ISA-L`. A contender may come in
variants, `NAME, VARIANT`, of which the fastest counts. Time is CPU time, unless the benchmark asks
for real time. A case that reports bytes is shown in GB/s, and others as times.
"""

import json
import os
import re
import statistics
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from report import Section, show_ratio

OURS = "shardwell"
LIMIT = "Limit"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


class Rating(NamedTuple):
    """How we compare, for each case."""

    ratios: dict[str, float]
    """Our speed over the best peer's."""
    shares: dict[str, float]
    """Our speed over the limit."""


class Results:
    """Samples of speed by case and contender, gathered from any number of runs."""

    def __init__(self) -> None:
        self._speeds: dict[str, dict[str, list[float]]] = {}
        self._in_bytes: set[str] = set()
        self.context: dict[str, str] = {}
        """The `context` that the programs printed. It maps each peer's name to its version."""

    def add(self, case: str, contender: str, seconds: float, size_bytes: float = 0) -> None:
        """Record one sample: `size_bytes` (or one operation) took `seconds`."""
        samples = self._speeds.setdefault(case, {}).setdefault(contender, [])
        samples.append((size_bytes or 1) / seconds)
        if size_bytes:
            self._in_bytes.add(case)

    def collect(self, command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> None:
        """Record what a command prints in Google Benchmark's JSON format."""
        output = subprocess.check_output(command, env={**os.environ, **(env or {})}, text=True)
        printed = json.loads(output)
        self.context.update(printed["context"])
        for row in sorted(printed["benchmarks"], key=lambda row: row.get("family_index", 0)):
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

    def best(self, case: str) -> dict[str, float]:
        """The medians, with each contender at its fastest variant."""
        speeds: dict[str, float] = {}
        for variant, speed in self.medians(case).items():
            name = variant.partition(", ")[0]
            speeds[name] = max(speed, speeds.get(name, 0))
        return speeds

    def rate(
        self,
        section: Section,
        heading: str,
        peers: Sequence[str],
        *,
        prefix: str = "",
        unrated: Sequence[str] = (),
    ) -> Rating:
        """Adds a table of the cases that start with `prefix`, and notes any peer that one lacks."""
        cases = {case: self.best(case) for case in self.cases(prefix)}
        has_limit = any(LIMIT in speeds for speeds in cases.values())
        names = [OURS, *unrated, *peers, *[LIMIT] * has_limit]
        rows = [[heading, *names, *["Ratio"] * bool(peers), *["Of limit"] * has_limit]]
        rating = Rating({}, {})
        for case, speeds in cases.items():
            label = re.sub(r"(\S+:\S+)", r"`\1`", case.removeprefix(prefix).strip())
            row = [label, *(self._show(case, speeds.get(name)) for name in names)]
            section.missing += [peer for peer in peers if peer not in speeds]
            if best := max((speeds.get(peer, 0) for peer in peers), default=0):
                rating.ratios[label] = speeds[OURS] / best
            if LIMIT in speeds:
                rating.shares[label] = speeds[OURS] / speeds[LIMIT]
            if peers:
                row.append(show_ratio(rating.ratios[label]) if best else "")
            if has_limit:
                row.append(f"{rating.shares[label]:.0%}" if LIMIT in speeds else "")
            rows.append(row)
        section.table(rows)
        return rating

    def _show(self, case: str, speed: float | None) -> str:
        if speed is None:
            return ""
        if case in self._in_bytes:
            return f"{speed / 1e9:.{1 if speed >= 1e9 else 2}f}"
        unit = next((unit for unit, size in _SECONDS.items() if 1 / speed < 1e4 * size), "s")
        return f"{1 / speed / _SECONDS[unit]:.0f} {unit.replace('u', 'µ')}"
