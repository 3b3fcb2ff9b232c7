"""Prints the speed of `shardwell.compat` over that of zfec and pyeclib: `python speed.py`."""

import itertools
import os
import time
from functools import partial

import pyeclib.ec_iface
import zfec

import shardwell.compat.pyeclib
import shardwell.compat.zfec

SIZES = {"4 KiB": 2**12, "64 KiB": 2**16, "1 MiB": 2**20}
# More than the driver remembers headers of, so that headers with checksums never repeat.
OBJECTS = 160
ROUNDS = 5


def zfec_jobs(package, objects):
    encoder, decoder = package.Encoder(3, 10), package.Decoder(3, 10)
    stripes = list(map(package.easyfec.Encoder(3, 10).encode, objects))
    yield "zfec: encode", [partial(encoder.encode, one[:3]) for one in stripes]
    yield "zfec: decode, 3 lost", [partial(decoder.decode, one[7:], (7, 8, 9)) for one in stripes]


def pyeclib_jobs(package, objects):
    for name, checksum in (("pyeclib", "none"), ("pyeclib with CRC-32", "inline_crc32")):
        driver = package.ECDriver(k=10, m=4, ec_type="isa_l_rs_cauchy", chksum_type=checksum)
        stripes = list(map(driver.encode, objects))
        yield f"{name}: encode", [partial(driver.encode, one) for one in objects]
        yield f"{name}: decode", [partial(driver.decode, one[:10]) for one in stripes]
        yield f"{name}: decode, 4 lost", [partial(driver.decode, one[4:]) for one in stripes]
        yield (
            f"{name}: reconstruct",
            [partial(driver.reconstruct, one[1:11], [0]) for one in stripes],
        )


def seconds(calls):
    start = time.thread_time()
    for call in calls:
        call()
    return time.thread_time() - start


def ratios(objects):
    """For each job, the peer's best time over ours."""
    ours = itertools.chain(
        zfec_jobs(shardwell.compat.zfec, objects), pyeclib_jobs(shardwell.compat.pyeclib, objects)
    )
    theirs = itertools.chain(zfec_jobs(zfec, objects), pyeclib_jobs(pyeclib.ec_iface, objects))
    for (name, our_calls), (_, their_calls) in zip(ours, theirs, strict=True):
        times = [(seconds(our_calls), seconds(their_calls)) for _ in range(ROUNDS)]
        our_best, their_best = map(min, zip(*times, strict=True))
        yield name, their_best / our_best


if __name__ == "__main__":
    columns = [dict(ratios([os.urandom(size) for _ in range(OBJECTS)])) for size in SIZES.values()]
    print(f"| Call | {' | '.join(SIZES)} |\n|---|---|---|---|")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(f'{column[name]:.2f}' for column in columns)} |")
