"""Fuzzes each parser in turn on one core, going on from the corpus of earlier runs."""

import argparse
import os
import random
import re
import subprocess
import sys
import time
from pathlib import Path

import fuzzing

from support import python_parsers

NATIVE = re.findall(r'^ +\{"([\w-]+)/', Path(__file__).with_name("targets.inl").read_text(), re.M)
DISKS = [name for name in fuzzing.SEEDS if name not in NATIVE]
PYTHON = [name.partition("/")[0] for name in python_parsers.TARGETS]
PARSERS = [name for name in dict.fromkeys(DISKS + NATIVE + PYTHON) if name != "disk"]


def fuzz_native(fuzzer, parser, folder, seconds):
    """Return the number of inputs tried. Exit at a fault, whose input is left in `folder`."""
    corpus, log = folder / "corpus", folder / "log"
    corpus.mkdir(exist_ok=True)
    if parser in fuzzing.SEEDS:
        fuzzing.add_seeds(parser, corpus)
    chosen = {"SHARDWELL_FUZZ_PARSER": "disk" if parser in DISKS else parser}
    command = [fuzzer, *fuzzing.OPTIONS, f"-max_total_time={seconds}", corpus]
    with log.open("w") as out:
        status = subprocess.call(command, cwd=folder, env=os.environ | chosen, stderr=out)
    if status != 0:
        sys.exit(f"error: the parser '{parser}' has a fault. See {log}")
    return int(re.findall(r"Done (\d+) runs", log.read_text(errors="replace"))[-1])


def fuzz_python(parser, folder, seconds):
    os.chdir(folder)
    names = [name for name in python_parsers.TARGETS if name.startswith(f"{parser}/")]
    choose, runs, end = random.Random(), 0, time.process_time() + seconds
    while time.process_time() < end:
        python_parsers.fuzz(choose.choice(names), choose, 1000)
        runs += 1000
    return runs


def main():
    options = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    options.add_argument("--seconds", type=int, default=600, help="for each parser")
    options.add_argument("parsers", nargs="*", help=f"by default all: {', '.join(PARSERS)}")
    arguments = options.parse_args()
    if unknown := [name for name in arguments.parsers if name not in PARSERS]:
        options.error(f"there is no parser '{unknown[0]}'. There are: {', '.join(PARSERS)}")

    top, fuzzer = fuzzing.ROOT / "build/fuzz", None
    for parser in arguments.parsers or PARSERS:
        folder = top / parser
        folder.mkdir(parents=True, exist_ok=True)
        if parser in PYTHON:
            runs = fuzz_python(parser, folder, arguments.seconds)
        else:
            fuzzer = fuzzer or fuzzing.build_fuzzer(top, "-O1")
            runs = fuzz_native(fuzzer, parser, folder, arguments.seconds)
        print(f"{parser}: no fault in {runs:,} inputs", flush=True)


if __name__ == "__main__":
    main()
