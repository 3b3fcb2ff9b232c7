"""Tune, then measure afresh how each choice compares with the best contender and with the default.

The tuner's own figures play no part. One pass of Google Benchmark over all contenders names the
best, and a second times only that one, the choice and the default, since the highest of a dozen
noisy medians is too high.
"""

import re
import statistics
import subprocess
import time
from pathlib import Path

from ratios import Results
from report import Report, parser, reporting

TOLERANCE = 0.95
NOISE = 0.98


def measure(program: Path, case: str, names: list[str], repetitions: int) -> dict[str, float]:
    pattern = "^{}/({})$".format(case.replace("+", "[+]"), "|".join(names))
    results = Results().run(program, pattern, repetitions=repetitions, min_seconds=0.002)
    return results.medians(case)


def rate(
    program: Path, case: str, choice: str, contenders: list[str], rounds: int
) -> tuple[str, float, float]:
    """Returns the best contender, and the choice's speed relative to it and to the default."""
    speeds = measure(program, case, contenders, 5)
    best, default = max(speeds, key=lambda name: speeds[name]), contenders[0]
    if choice == best == default:
        return best, 1, 1
    speeds = measure(program, case, [choice, best, default], rounds)
    best = max(speeds, key=lambda name: speeds[name])
    return best, speeds[choice] / speeds[best], speeds[choice] / speeds[default]


def main(report: Report) -> None:
    options = report.options
    program = options.build / "bench/bench_autotune"
    start = time.monotonic()
    choices = subprocess.check_output([program, "--tune"], text=True).splitlines()
    seconds = time.monotonic() - start
    shares, gains = {}, {}
    for case, choice, *contenders in (line.split("\t") for line in choices):
        if re.search(options.cases, case):
            best, shares[case], gains[case] = rate(
                program, case, choice, contenders, options.rounds
            )
            print(f"{case}: {choice} has {shares[case]:.2f} of {best}", flush=True)
    if not gains:
        raise SystemExit(f"no case matches {options.cases}")
    with report.section("tuning") as section:
        rows = [[f"Of {len(gains)} cases", "Goal", "Cases that meet it", "Worst", "Geometric mean"]]
        for rival, figures, goal in (("best", shares, TOLERANCE), ("default", gains, NOISE)):
            what, values = f"The tuner's choice over the {rival}", figures.values()
            met, mean = sum(one >= goal for one in values), statistics.geometric_mean(values)
            rows.append([what, str(goal), str(met), f"{min(values):.2f}", f"{mean:.2f}"])
            section.target(what, figures, "at least", goal)
        section.table(rows)
        section.target("`shardwell tune`", seconds, "under", 60, "{:.0f} s")


if __name__ == "__main__":
    made = parser(__doc__, rounds=41)
    made.add_argument("--cases", default="", help="a pattern for those to measure again")
    with reporting(made) as started:
        main(started)
