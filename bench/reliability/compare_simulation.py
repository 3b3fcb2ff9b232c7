"""The simulator on one core, against the exact Markov answer."""

import statistics
import time

import shardwell
from report import Report, parser, reporting

# Code, failure, repair.
CASES = (
    ("rs:17+3", "afr:0.405%", "exp:6.5d"),
    ("rs:4+2", "afr:2%", "exp:24"),
    ("lrc:12+4,groups=2", "afr:2%", "exp:24"),
    ("rs:10+6", "afr:2%", "exp:24"),
)


def measure(spec: str, failure: str, repair: str, seeds: int) -> tuple[float, float, float]:
    """The exact chance of loss in a year, the worst error over the seeds, and the median time."""
    exact, errors, seconds = 0.0, [], []
    for seed in range(seeds):
        start = time.process_time()
        run = shardwell.simulate(spec, failure=failure, repair=repair, seed=seed, threads=1)
        seconds.append(time.process_time() - start)
        if run.markov is None:
            raise SystemExit(f"{spec} has no exact answer to compare with")
        exact = run.markov.loss_probability
        errors.append(abs(run.loss_probability / exact - 1))
    return exact, max(errors), statistics.median(seconds)


def main(report: Report) -> None:
    found = [measure(*case, report.options.rounds) for case in CASES]
    rows = [["Code, failure, repair", "Exact", "Worst error", "CPU seconds", "Plain missions"]]
    for case, (exact, error, seconds) in zip(CASES, found, strict=True):
        missions = (1.96 / 0.05) ** 2 / exact
        label = ", ".join(f"`{word}`" for word in case)
        rows.append([label, f"{exact:.3g}", f"{error:.1%}", f"{seconds:.2f}", f"{missions:.0e}"])
    _, error, seconds = found[0]
    with report.section("simulation") as section:
        section.table(rows)
        section.target(f"Simulating `{CASES[0][0]}`: error", error, "at most", 0.1, "{:.1%}")
        section.target(f"Simulating `{CASES[0][0]}`: time", seconds, "under", 10, "{:.2f} s")


if __name__ == "__main__":
    with reporting(parser(__doc__, rounds=5)) as started:
        main(started)
