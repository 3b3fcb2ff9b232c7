"""What encryption costs backup and restore, on the corpus of make-corpus.

A plain and an encrypted store take turns, in memory, where no disk hides the cost. Each is opened
before the clock starts, so neither Python's start-up nor scrypt is counted. Every version of a set
is backed up in turn, and the last is restored and compared with its source.
"""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import commands
import corpus
import ratios
import shardwell as sw

PASSWORDS = {"plain": None, "encrypted": "benchmark"}

Sample = tuple[float, float]


def timed(*steps: Callable[[], object]) -> Sample:
    """Seconds on the clock, and of all cores."""
    wall, cpu = time.perf_counter(), time.process_time()
    for step in steps:
        step()
    return time.perf_counter() - wall, time.process_time() - cpu


def measure(versions: list[Path], password: str | None) -> dict[str, Sample]:
    with tempfile.TemporaryDirectory(prefix="compare-encryption-", dir="/dev/shm") as work:
        path, target = Path(work, "store"), Path(work, "target")
        with sw.Store.create(path, password=password, key_cost=1) as store:
            backup = timed(*(partial(store.backup, version) for version in versions))
        with sw.Store.open(path, password=password) as store:
            restore = timed(partial(store.restore, "latest", target))
        commands.require_same(versions[-1], target)
    return {"backup": backup, "restore": restore}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    corpus.add_options(parser)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    samples: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for name, versions in corpus.versions(arguments).items():
        for turn in range(arguments.rounds):
            for kind in sorted(PASSWORDS, reverse=turn % 2 == 0):
                for operation, sample in measure(versions, PASSWORDS[kind]).items():
                    samples[f"{operation} {name}"][kind].append(sample)
    rows = [["seconds", *PASSWORDS, "cost", "cost in CPU"]]
    for case, kinds in sorted(samples.items()):
        plain, sealed = (
            [statistics.median(clock) for clock in zip(*kinds[kind], strict=True)]
            for kind in PASSWORDS
        )
        costs = [f"{after / before - 1:+.0%}" for before, after in zip(plain, sealed, strict=True)]
        rows.append([case, f"{plain[0]:.2f}", f"{sealed[0]:.2f}", *costs])
    print("\nThe cost of encryption, key derivation aside: medians. The target is at most 15%\n")
    ratios.print_rows(rows)


if __name__ == "__main__":
    main()
