"""Self-checking shards from Python against pyeclib's ISA-L backend: `compare_pyeclib.py`.

Each call allocates its result, as a user's would. shardwell always checks; pyeclib is rated both
with its checksums and without, and the ratio is to the faster.
"""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import ratios
import shardwell as sw

K, M = 10, 4
MIB = 1 << 20
ROUNDS = 7
SAMPLE_BYTES = 64 * MIB
PEERS = ("pyeclib", "pyeclib+crc32")

Coder = tuple[Callable[[bytes], list[bytes]], Callable[[list[bytes]], bytes]]


def coders() -> dict[str, Coder]:
    code = sw.Code(f"rs:{K}+{M}")
    found: dict[str, Coder] = {ratios.OURS: (code.encode, code.decode)}
    try:
        from pyeclib.ec_iface import ECDriver
    except ImportError:
        return found
    driver: Any = partial(ECDriver, k=K, m=M, ec_type="isa_l_rs_cauchy")
    plain, checked = driver(), driver(chksum_type="inline_crc32")
    found[PEERS[0]] = (plain.encode, plain.decode)
    found[PEERS[1]] = (checked.encode, partial(checked.decode, force_metadata_checks=True))
    return found


def jobs(size_bytes: int) -> dict[tuple[str, str], Callable[[], object]]:
    """A call for each operation and contender, each first shown to give the data back."""
    data = os.urandom(size_bytes)
    found: dict[tuple[str, str], Callable[[], object]] = {}
    for name, (encode, decode) in coders().items():
        shards = encode(data)
        if decode(shards[:K]) != data or decode(shards[M:]) != data:
            raise SystemExit(f"{name} does not return the data")
        found["encode", name] = partial(encode, data)
        found["decode", name] = partial(decode, shards[:K])
        found[f"decode, {M} lost", name] = partial(decode, shards[M:])
    return found


def seconds_for(job: Callable[[], object], calls: int, threads: int) -> float:
    """CPU time on one thread, which other programs disturb less; elapsed time on several."""

    def repeat(_: object = None) -> None:
        for _ in range(calls):
            job()

    if threads == 1:
        start = time.thread_time()
        repeat()
        return time.thread_time() - start
    with ThreadPoolExecutor(threads) as pool:
        start = time.perf_counter()
        list(pool.map(repeat, range(threads)))
        return time.perf_counter() - start


def main() -> None:
    thread_counts = sorted({1, min(4, len(os.sched_getaffinity(0)))})
    results = ratios.Results()
    for size_bytes in (MIB, 64 * MIB):
        calls = SAMPLE_BYTES // size_bytes
        measured = jobs(size_bytes)
        for _ in range(ROUNDS):
            for threads in thread_counts:
                for (operation, name), job in measured.items():
                    case = f"{threads}: {size_bytes // MIB} MiB {operation}"
                    seconds = seconds_for(job, calls, threads)
                    results.add(case, name, seconds, threads * SAMPLE_BYTES)
    for threads in thread_counts:
        title = f"rs:{K}+{M} shards from Python on {threads} thread{'s' * (threads > 1)}"
        results.print_table(title, PEERS, prefix=f"{threads}:")


if __name__ == "__main__":
    main()
