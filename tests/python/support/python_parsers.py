"""The parsers that are written in Python, with good inputs, and a fuzzer that mutates those.

Each must give a value that makes sense, or a refusal, and no other exception. Those in C++ have
tests/fuzz/targets.inl, and NBD has mount/test_serve.py.
"""

import gzip
import io
import math
import os
import zipfile
from datetime import datetime
from pathlib import Path

import click

import shardwell as sw
from shardwell import _units as units
from shardwell._reliability import coordinates
from shardwell._remote.url import parse_url
from shardwell.cli import _image_backup, _inputs, _passwords
from shardwell.cli._region_options import parse_event
from shardwell.cli._volume_command import VersionOrTime
from shardwell.cli.commands import scrub, serve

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


def nodes(data):
    found = sw.read_nodes(write_file("nodes", data), warn=lambda message: None)
    return found and all(
        math.isfinite(n.position.distance_meters(found[0].position)) for n in found
    )


def place(data):
    latitude, longitude = coordinates.parse_pair(os.fsdecode(data))
    return abs(latitude) <= 90 and abs(longitude) <= 180


def event(data):
    found = parse_event(os.fsdecode(data))
    return all(0 <= n < math.inf for n in (found.radius_meters, found.per_year, found.repair_hours))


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
NODE_LISTS = [
    b"name,x (km),y (km)\na,0,0\nb,-1.5,2\n",
    "name;lat;lon;afr\na;47\xb022'37\"N;8,54 E;2%\nb;-33.9;151.2;\n".encode(),
    b'[[node]]\nname = "a"\nlatitude = 47.4\nlongitude = 8.5\n',
]
# PARSER/INPUT: a check of what it makes of some bytes, and good inputs.
TARGETS = {
    "option/number": (amount(units.parse_number), [b"2.5", b"1,234,567.5", b"1e-14"]),
    "option/count": (amount(units.parse_count), [b"12", b"1'234", b"1.234.567"]),
    "option/size": (amount(units.parse_size, 2**63), [b"16KiB", b"1,5 TB", b"8e3 p"]),
    "option/capacity": (amount(units.parse_capacity, 2**63), [b"8TB", b"4.000.000.000"]),
    "option/rate": (amount(units.parse_afr, 1.001), [b"1.5%/year", b"0.015", b"2 percent"]),
    "option/duration": (amount(units.parse_hours), [b"36h", b"6.5 days", b"2y"]),
    "option/bandwidth": (amount(units.parse_bandwidth), [b"100MB/s", b"1 Gb/s", b"5MBps"]),
    "option/watts": (amount(units.parse_watts), [b"7.5W", b"1,2 kW"]),
    "option/distance": (amount(units.parse_meters), [b"50km", b"1,5 m", b"30"]),
    "option/energy": (amount(units.parse_joules), [b"400J", b"2.5 uJ"]),
    "option/place": (place, [b"47.377, 8.541", "(47\xb022'N 122\xb019'48\"W)".encode()]),
    "option/event": (
        event,
        [b"radius=50km,every=100y,repair=60d,lat=47.4,lon=8E", b"radius=25m,rate=2%,x=-1km,y=0"],
    ),
    "option/time": (time, [b"2026-01-31 03:00", b"2026-01-31T03:00:09.500z"]),
    "option/moment": (moment, [b"120", b"10 minutes ago", b"2026-01-31 14:05:09+01:00"]),
    "option/URL": (url, [b"s3://b/f?endpoint=https://[::1]:90&timeout=5s", b"sftp://me@host:22/a"]),
    "option/address": (address, [b"10809", b"[::1]:10809", b"localhost:1"]),
    "option/part": (part, [b"3/8", b" 12 / 30 "]),
    "option/password": (password, [b"a word\r\n", "a word\n".encode("utf-16")]),
    "list/ranges": (
        ranges,
        [b"offset,length\n0,512 # a\n0x200 4096\n", b'[{"start": 0, "length": 9}, [1, 2]]'],
    ),
    "list/devices": (devices, [*DEVICE_LISTS, DEVICE_LISTS[0].decode().encode("utf-16")]),
    "list/nodes": (nodes, NODE_LISTS),
    "statistics/plain": (statistics("2018-02-26.csv"), [DAILY, TOTALS]),
    "statistics/gzipped": (statistics("day.csv.gz"), [gzip.compress(TOTALS, mtime=0)]),
    "statistics/zipped": (statistics("days.zip"), [zipped(TOTALS)]),
}


def fuzz(name, choose, runs):
    """Try mutations on a target, which may write in the working folder. Count those refused.

    Inputs that are accepted are mutated further.
    """
    makes_sense, samples = TARGETS[name]
    accepted, refused = [], 0
    for _ in range(runs):
        data = mutated(choose, choose.choice([samples, accepted[-50:] or samples]))
        try:
            assert makes_sense(data)
            accepted += [data] if 0 < len(data) < 1000 else []
        except REFUSALS:
            refused += 1
        except Exception as error:
            raise AssertionError(f"{name}: {type(error).__name__} from {data[:1500]!r}") from error
    return refused
