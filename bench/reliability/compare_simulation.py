"""The simulator on one core, against the exact Markov answer."""

import statistics
import time

import shardwell
from ratios import print_rows

SEEDS = range(5)
# Code, failure, repair. The first must come within 10% in under 10 seconds.
CASES = (
    ("rs:17+3", "afr:0.405%", "exp:6.5d"),
    ("rs:4+2", "afr:2%", "exp:24"),
    ("lrc:12+4,groups=2", "afr:2%", "exp:24"),
    ("rs:10+6", "afr:2%", "exp:24"),
)


def measure(spec: str, failure: str, repair: str) -> tuple[float, float, float]:
    """The exact chance of loss in a year, the worst error over the seeds, and the median time."""
    exact, errors, seconds = 0.0, [], []
    for seed in SEEDS:
        start = time.process_time()
        run = shardwell.simulate(spec, failure=failure, repair=repair, seed=seed, threads=1)
        seconds.append(time.process_time() - start)
        if run.markov is None:
            raise SystemExit(f"{spec} has no exact answer to compare with")
        exact = run.markov.loss_probability
        errors.append(abs(run.loss_probability / exact - 1))
    return exact, max(errors), statistics.median(seconds)


def main() -> None:
    found = [measure(*case) for case in CASES]
    rows = [["", "exact", "worst error", "CPU time", "plain missions for 5%"]]
    for case, (exact, error, seconds) in zip(CASES, found, strict=True):
        missions = (1.96 / 0.05) ** 2 / exact
        rows.append(
            [" ".join(case), f"{exact:.3g}", f"{error:.1%}", f"{seconds:.2f} s", f"{missions:.0e}"]
        )
    print(f"\nThe chance of loss in a year, over {len(SEEDS)} seeds\n")
    print_rows(rows)
    _, error, seconds = found[0]
    if error > 0.1 or seconds > 10:
        raise SystemExit(f"{CASES[0][0]} was not within 10% in under 10 seconds")


if __name__ == "__main__":
    main()
