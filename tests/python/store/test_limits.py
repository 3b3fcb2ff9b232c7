"""Input past a limit of docs/reference/limits.md is refused at once, with little memory."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.files import noise, write_sparse
from support.stores import DEVICES

pytestmark = pytest.mark.plain_only

# One process runs all the cases. Each may take 384 MiB beyond what is mapped, and seconds of CPU.
CAPPED = """
import json, os, resource, signal, sys
import shardwell as sw
from shardwell.cli import _image_backup, _inputs, _passwords

store = sw.Store.open("store", threads=1)
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + (384 << 20),) * 2)
for case in json.load(sys.stdin):
    signal.setitimer(signal.ITIMER_PROF, 10)
    try:
        eval(case)
        print("accepted", flush=True)
    except sw.Error as error:
        print(repr(str(error)[-2000:]), flush=True)
"""

# Each case, and words of its refusal.
CASES = {
    "sw.Code('rs:4000000000+4000000000')": "65535",
    "sw.Code('rs:' + '9' * 1001 + '+2')": "1000 digits",
    "sw.Code('xor:2,parity=' + '1/' * (5 << 20))": "longer than",
    "sw.Code('star:2000000000')": "65535",
    "sw.Store.create('new', code='rs:255+2')": "256",
    "sw.Store.create('new', [f'd{i}' for i in range(4097)], 'rs:4+2')": "4096",
    "sw.Store.create('new', chunk_bytes=1 << 40)": "1 KiB to 1 MiB",
    "sw.Store.open('store', threads=1025)": "1024",
    "sw.Store.open('huge-store')": "too large",
    "store.scrub(part=(1, 4097))": "4096",
    "store.volume('v' * 256)": "255",
    "store.volume('v').write('a/' * 1024 + 'f', b'')": "too deep",
    "store.volume('v').write('f', b'x', 1 << 60)": "2^60",
    "sw.UserKey.load('huge')": "not a key",
    "sw.Vault.create('vault', [f'a{i}' for i in range(65)])": "64 archives",
    "sw.Vault.create('vault', [f'a{i}' for i in range(6)], object_bytes=1 << 40)": "4 MiB",
    "sw.read_devices('lines')": "10000 lines",
    "sw.read_devices('long lines')": "2^20 characters",
    "sw.read_devices('huge')": "not a line of text",
    "sw.read_devices('nested.toml')": "not TOML",
    "sw.read_devices('spaces')": "header",
    "sw.fit_failure_rates('bomb.csv.gz')": "not a line of text",
    "sw.fit_failure_rates('long date')": "not a date",
    "_inputs.read_lines('huge', 'the list')": "256 MiB",
    "_image_backup.parse_ranges(['[' * 1000000], 'list')": "not a JSON list",
    "_image_backup.parse_ranges(['#' * 1000000 + 'x'], 'list')": "not an offset",
    "_passwords._from_file('huge', is_new=False)": "too long",
    "_passwords._from_command('yes')": "too long",
}


def run_capped(cases):
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], input=json.dumps(cases), capture_output=True, text=True
    )
    outcomes = done.stdout.splitlines()
    assert done.returncode == 0, (cases[len(outcomes)], done.returncode, done.stderr[-2000:])
    return dict(zip(cases, outcomes, strict=True))


def test_input_past_a_limit_is_refused_under_a_memory_cap(store):
    Path("huge-store").mkdir()
    for path in ("huge", "huge-store/store.txt"):
        write_sparse(path, 1 << 36)
    texts = {
        "lines": "\n" * 10_000,
        "long lines": ("x" * 100_000 + "\n") * 11,
        "nested.toml": "a = " + "[" * 100_000,
        "spaces": "a" + " " * 500_000 + 'b"',
        "long date": "date,serial,model,failure\n" + "t" * 500_000 + ",a,b,0",
    }
    for name, text in texts.items():
        Path(name).write_text(text)
    Path("bomb.csv.gz").write_bytes(gzip.compress(b"x" * (1 << 20)) * 2000)
    outcomes = run_capped(list(CASES))
    assert {c: o for c, o in outcomes.items() if CASES[c] not in o} == {}


def test_huge_objects_on_a_device_are_read_around_under_a_memory_cap(store):
    name = store.put(b"put")
    store.flush()
    store.volume("v").write("f", noise(3000))
    for path in Path(DEVICES[1]).rglob("*"):
        if path.is_file() and path.name != "label":
            write_sparse(path, 1 << 36)
    cases = [
        f"store.get({name!r})",
        "store.volume('v').read('f')",
        "store.status()",
        "store.scrub()",
    ]
    assert set(run_capped(cases).values()) == {"accepted"}
