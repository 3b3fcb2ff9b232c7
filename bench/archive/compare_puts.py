"""What a small durable put costs after a hundred and after very many, with no gc."""

import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import commands
import shardwell
from report import Report, parser, reporting

FEW = 100
WINDOW = 32  # As many puts as fill one page of the catalog.
THREADS = 16


def put(store: shardwell.Store) -> str:
    name = store.put(random.randbytes(200))
    store.flush()
    return name


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def filled(path: Path, puts: int, password: str | None) -> shardwell.Store:
    store = shardwell.Store.create(path, code="rs:4+2", password=password)
    for _ in range(puts):
        put(store)
    return store


def sample(store: shardwell.Store) -> dict[str, float]:
    """The mean seconds of each step, over the next few puts."""
    names: list[str] = []
    seconds = {"put and flush": timed(lambda: names.extend(put(store) for _ in range(WINDOW)))}
    steps: dict[str, Callable[[str], object]] = {
        "in": store.__contains__,
        "get": store.get,
        "release": store.release,
    }
    for step, work in steps.items():
        seconds[step] = sum(timed(partial(work, name)) for name in names)
    return {step: taken / WINDOW for step, taken in seconds.items()}


def growth(puts: int, rounds: int, password: str | None) -> dict[str, tuple[float, float]]:
    """For each step, its seconds in a young store and in an old one."""
    seconds: dict[str, list[tuple[float, float]]] = defaultdict(list)
    with commands.in_memory() as work, filled(work / "old", puts, password) as old:
        for number in range(rounds):
            with filled(work / str(number), FEW - WINDOW // 2, password) as young:
                early, late = sample(young), sample(old)
            for step in early:
                seconds[step].append((early[step], late[step]))
    return {
        step: (statistics.median(a for a, _ in pairs), statistics.median(b for _, b in pairs))
        for step, pairs in seconds.items()
    }


def puts_per_second(build: Path, threads: int) -> float:
    count = 50 * threads
    with (
        commands.scratch(build) as work,
        filled(work / "store", 0, None) as store,
        ThreadPoolExecutor(threads) as pool,
    ):
        return count / timed(lambda: list(pool.map(put, [store] * count)))


def main(report: Report) -> None:
    random.seed(1)
    puts, rounds = report.options.puts, report.options.rounds
    found = growth(puts, rounds, "password" if report.options.encrypted else None)
    rates = {threads: puts_per_second(report.options.build, threads) for threads in (1, THREADS)}
    with report.section("puts") as section:
        rows = (
            [step, f"{early * 1e6:.0f}", f"{late * 1e6:.0f}", f"{late / early:.2f}"]
            for step, (early, late) in found.items()
        )
        section.table([["Microseconds, after puts", str(FEW), f"{puts:,}", "Growth"], *rows])
        rows = ([str(threads), f"{rate:.0f}"] for threads, rate in rates.items())
        section.table([["Threads that put and flush, on disk", "Puts a second"], *rows])
        ratios = {step: late / early for step, (early, late) in found.items()}
        section.target(f"Costs after {puts:,} puts, over {FEW}", ratios, "at most", 1.5)


if __name__ == "__main__":
    made = parser(__doc__, rounds=9)
    made.add_argument("--puts", type=int, default=100_000)
    made.add_argument("--encrypted", action="store_true")
    with reporting(made) as started:
        main(started)
