"""The parsers of typed text in Python, on seeded mutations of good input.

Each gives a value that makes sense, or a refusal, and no other exception. For a long run, set
SHARDWELL_PROPERTY_RUNS. Those in C++ have tests/fuzz/parsers.cpp, and NBD has mount/test_serve.py.
"""

import gzip
import io
import math
import os
import random
import zipfile
from datetime import datetime
from pathlib import Path

import click
import pytest

import shardwell as sw
from shardwell import _units as units
from shardwell._remote.url import parse_url
from shardwell.cli import _image_backup, _inputs, _passwords
from shardwell.cli._volume_command import VersionOrTime
from shardwell.cli.commands import scrub, serve

RUNS = int(os.environ.get("SHARDWELL_PROPERTY_RUNS", "300"))
REFUSALS = (sw.InvalidArgument, sw.PasswordError, click.UsageError)
TOKENS = [
    *(char.encode() for char in "0159 \t\r\n\0,.;:'\"#=+-e%/@?&~[]{}|\\\xa0\xb2\u0663\u0130\ufeff"),
    *(b"9" * digits for digits in (10, 19, 20, 40, 5000)),
    *b"1e99 1e-99 0x nan inf -1 0.0 true null [[ ]] :// %00 %40 \xff \xff\xfe \xfe\xff".split(),
]


def mutated(choose, samples):
    data = bytearray(choose.choice(samples))
    for _ in range(choose.choice([1, 1, 2, 4])):
        other = choose.choice(samples)
        piece = other[choose.randrange(len(other)) :][: choose.choice([2, 8, 40])]
        at = choose.randrange(len(data) + 1)
        new = choose.choice([b"", piece, choose.randbytes(1), *choose.choices(TOKENS, k=2)])
        data[at : at + choose.choice([0, 1, 1, 3, 12])] = new
    return bytes(data)


def amount(parse, most=math.inf):
    return lambda data: 0 <= parse(os.fsdecode(data)) < most


def time(data):
    return isinstance(units.parse_time(os.fsdecode(data)), datetime)


def moment(data):
    found = VersionOrTime().convert(os.fsdecode(data), None, None)
    return isinstance(found, datetime) or found >= 0


def url(data):
    found = parse_url(os.fsdecode(data))
    return found.path and 0.1 <= found.timeout_seconds <= 86400


def address(data):
    return 0 <= serve._address(os.fsdecode(data))[1] < 65536


def part(data):
    return min(scrub._part(None, None, os.fsdecode(data))) >= 0


def password(data):
    line = _passwords._first_line(data, "the file")
    return 0 < len(line) <= 4096 and not set(line) & set(b"\r\n")


def write_file(name, data):
    Path(name).write_bytes(data)
    return name


def ranges(data):
    lines = _inputs.read_lines(write_file("ranges", data), "list")
    found = _image_backup.parse_ranges(lines, "ranges")
    return all(type(at) is type(size) is int for at, size in found)


def devices(data):
    found = sw.read_devices(write_file("devices", data), warn=lambda message: None)
    return 0 < len({device.location for device in found}) == len(found) <= 128


def statistics(name):
    def check(data):
        models = sw.fit_failure_rates(write_file(name, data))
        return all(0 <= m.interval[0] <= m.afr <= m.interval[1] < math.inf for m in models)

    return check


def zipped(data):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("day.csv"), data, zipfile.ZIP_DEFLATED)
    return out.getvalue()


DAILY = b"date,serial_number,model,capacity_bytes,failure\n2018-02-25,A,M 1,4000787030016,0\n"
DAILY += b'2/26/18,A,"M 1",-1,1\n25 Feb 2018,B,N,8TB,no\n43156,C,N,8TB,0\n'
TOTALS = b"Model;Drive Size;Drive Count;Drive Days;Failures\nM;4TB;10;1,234,567;12\nTotal;;1;1;0\n"
DEVICE_LISTS = [
    b'location,capacity (TB),site,afr,count\n/a,8,home,1.5%,2\n"/b,c",4,away,-,1\n',
    b"| name | size | mttf | watts | read cost |\n|--|--|\n| a | 8TB | 1e6 h | 7W | 2 |\n",
    b"path  size  model\n/a  8 TB  M 1\n",
    b'site = "home"\n[[device]]\nlocation = "/a"\ncapacity = "8TB"\nafr = 0.01\ncount = 2\n',
    b'[defaults]\nsize = "1TB"\n[devices.a]\nwatts = 5\n[devices.b]\nmttf = "9y"\n',
    b'devices = [{path = "/a", size = 4e12}, {path = "s3://b"}]\n',
]
PARSERS = {
    "number": (amount(units.parse_number), [b"2.5", b"1,234,567.5", b"1e-14"]),
    "count": (amount(units.parse_count), [b"12", b"1'234", b"1.234.567"]),
    "size": (amount(units.parse_size, 2**63), [b"16KiB", b"1,5 TB", b"8e3 p"]),
    "capacity": (amount(units.parse_capacity, 2**63), [b"8TB", b"4.000.000.000"]),
    "rate": (amount(units.parse_afr, 1.001), [b"1.5%/year", b"0.015", b"2 percent"]),
    "duration": (amount(units.parse_hours), [b"36h", b"6.5 days", b"2y"]),
    "bandwidth": (amount(units.parse_bandwidth), [b"100MB/s", b"1 Gb/s", b"5MBps"]),
    "watts": (amount(units.parse_watts), [b"7.5W", b"1,2 kW"]),
    "time": (time, [b"2026-01-31 03:00", b"2026-01-31T03:00:09.500z"]),
    "moment": (moment, [b"120", b"10 minutes ago", b"2026-01-31 14:05:09+01:00"]),
    "URL": (url, [b"s3://b/f?endpoint=https://[::1]:90&timeout=5s", b"sftp://me@host:22/a"]),
    "address": (address, [b"10809", b"[::1]:10809", b"localhost:1"]),
    "part": (part, [b"3/8", b" 12 / 30 "]),
    "password": (password, [b"a word\r\n", "a word\n".encode("utf-16")]),
    "ranges": (
        ranges,
        [b"offset,length\n0,512 # a\n0x200 4096\n", b'[{"start": 0, "length": 9}, [1, 2]]'],
    ),
    "device list": (devices, [*DEVICE_LISTS, DEVICE_LISTS[0].decode().encode("utf-16")]),
    "drive statistics": (statistics("2018-02-26.csv"), [DAILY, TOTALS]),
    "gzipped statistics": (statistics("day.csv.gz"), [gzip.compress(TOTALS, mtime=0)]),
    "zipped statistics": (statistics("days.zip"), [zipped(TOTALS)]),
}


@pytest.mark.parametrize("name", PARSERS)
def test_a_parser_gives_a_sensible_value_or_a_refusal(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    makes_sense, samples = PARSERS[name]
    assert all(map(makes_sense, samples))
    choose, refused = random.Random(name), 0
    for _ in range(RUNS):
        data = mutated(choose, samples)
        try:
            assert makes_sense(data)
        except REFUSALS:
            refused += 1
        except Exception as error:
            raise AssertionError(f"{type(error).__name__} from {data[:500]!r}") from error
    assert refused


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("moment", b"9" * 5000),
        ("zipped statistics", zipped(TOTALS)[:15] + zipped(TOTALS)[27:]),
        ("zipped statistics", zipped(TOTALS).replace(b"\0\x08\0", b"\0\x0e\0")),
    ],
    ids=["digits", "false offset", "false method"],
)
def test_what_a_long_run_found_is_refused(name, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(REFUSALS):
        PARSERS[name][0](data)
