"""`shardwell.compat` against zfec and pyeclib, through the same calls."""

import importlib
import importlib.metadata
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType

from ratios import OURS, Results
from report import Report, Section, parser, reporting
from shardwell._core.files import keep_freed_memory

SIZES = {"4 KiB": 2**12, "64 KiB": 2**16, "1 MiB": 2**20}
# More than the driver remembers headers of, so that headers with checksums never repeat.
OBJECTS = 160

Jobs = Iterator[tuple[str, list[Callable[[], object]]]]


def zfec_jobs(package: ModuleType, objects: list[bytes]) -> Jobs:
    encoder, decoder = package.Encoder(3, 10), package.Decoder(3, 10)
    stripes = list(map(package.easyfec.Encoder(3, 10).encode, objects))
    yield "encode", [partial(encoder.encode, one[:3]) for one in stripes]
    yield "decode, 3 lost", [partial(decoder.decode, one[7:], (7, 8, 9)) for one in stripes]


def pyeclib_jobs(package: ModuleType, objects: list[bytes]) -> Jobs:
    for suffix, checksum in (("", "none"), (", CRC-32", "inline_crc32")):
        driver = package.ECDriver(k=10, m=4, ec_type="isa_l_rs_cauchy", chksum_type=checksum)
        stripes = list(map(driver.encode, objects))
        yield f"encode{suffix}", [partial(driver.encode, one) for one in objects]
        yield f"decode{suffix}", [partial(driver.decode, one[:10]) for one in stripes]
        yield f"decode, 4 lost{suffix}", [partial(driver.decode, one[4:]) for one in stripes]
        rebuild = [partial(driver.reconstruct, one[1:11], [0]) for one in stripes]
        yield f"reconstruct{suffix}", list(rebuild)


def seconds(calls: list[Callable[[], object]]) -> float:
    start = time.thread_time()
    for call in calls:
        call()
    return time.thread_time() - start


def compare(
    section: Section, module: str, jobs: Callable[[ModuleType, list[bytes]], Jobs], rounds: int
) -> None:
    peer = module.partition(".")[0]
    try:
        theirs = importlib.import_module(module)
    except ImportError:
        section.peer(peer, None)
        return
    section.peer(peer, importlib.metadata.version(peer))
    ours = importlib.import_module(f"shardwell.compat.{module}")
    results = Results()
    for size, size_bytes in SIZES.items():
        objects = [os.urandom(size_bytes) for _ in range(OBJECTS)]
        pairs = zip(jobs(ours, objects), jobs(theirs, objects), strict=True)
        for (name, our_calls), (_, their_calls) in pairs:
            for contender, calls in [(OURS, our_calls), (peer, their_calls)] * rounds:
                results.add(f"{size} {name}", contender, seconds(calls), OBJECTS * size_bytes)
    results.rate(section, f"{peer}, GB/s", [peer])


def main(report: Report) -> None:
    # Otherwise malloc trims its heap after some calls and not others, by what earlier cases left
    # there, and one side pays for page faults.
    keep_freed_memory()
    with report.section("compat") as section:
        compare(section, "zfec", zfec_jobs, report.options.rounds)
        compare(section, "pyeclib.ec_iface", pyeclib_jobs, report.options.rounds)


if __name__ == "__main__":
    with reporting(parser(__doc__, rounds=7)) as started:
        main(started)
