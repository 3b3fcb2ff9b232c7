"""Tune, then measure afresh how each choice compares with the best contender and with the default.

Usage: compare_tuning.py BUILD_DIR [PATTERN], where PATTERN picks the cases that are measured again.

The tuner's own figures play no part. One pass of Google Benchmark over all contenders names the
best, and a second times only that one, the choice and the default, since the highest of a dozen
noisy medians is too high.
"""

import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from ratios import Results, print_rows

TOLERANCE = 0.95
NOISE = 0.98


def measure(program: Path, case: str, names: list[str], repetitions: int) -> dict[str, float]:
    pattern = "^{}/({})$".format(case.replace("+", "[+]"), "|".join(names))
    results = Results().run(program, pattern, repetitions=repetitions, min_seconds=0.002)
    return results.medians(case)


def rate(program: Path, case: str, choice: str, contenders: list[str]) -> tuple[str, float, float]:
    """The best contender, and the choice's speed over its and over the default's."""
    speeds = measure(program, case, contenders, 5)
    best, default = max(speeds, key=lambda name: speeds[name]), contenders[0]
    if choice == best == default:
        return best, 1, 1
    speeds = measure(program, case, [choice, best, default], 41)
    best = max(speeds, key=lambda name: speeds[name])
    return best, speeds[choice] / speeds[best], speeds[choice] / speeds[default]


def main() -> None:
    program = Path(sys.argv[1]) / "bench" / "bench_autotune"
    wanted = re.compile(sys.argv[2] if len(sys.argv) > 2 else "")
    start = time.monotonic()
    choices = subprocess.check_output([program, "--tune"], text=True).splitlines()
    print(f"\nTuning took {time.monotonic() - start:.0f} s. The choices, measured again:\n")

    rows = [["", "choice", "best, if another", "over best", "over default"]]
    near_best, gains = [], []
    for case, choice, *contenders in (line.split("\t") for line in choices):
        if not wanted.search(case):
            continue
        best, share, gain = rate(program, case, choice, contenders)
        rows.append([case, choice, "" if best == choice else best, f"{share:.2f}", f"{gain:.2f}"])
        near_best.append(share)
        gains.append(gain)
    if not gains:
        sys.exit(f"no case matches {wanted.pattern}")
    print_rows(rows)
    print(
        f"\nWithin 5% of the best: {sum(share >= TOLERANCE for share in near_best)} of {len(gains)}"
        f", least {min(near_best):.2f}\n"
        f"At least 0.98 of the default: {sum(gain >= NOISE for gain in gains)} of {len(gains)}"
        f", least {min(gains):.2f}, geometric mean {statistics.geometric_mean(gains):.2f}"
    )


if __name__ == "__main__":
    main()
