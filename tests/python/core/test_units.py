"""Quantities as people type them."""

import pytest

import shardwell as sw
from shardwell import _units as units


@pytest.mark.parametrize(
    ("parse", "expected", "texts"),
    [
        (units.parse_size, 8 * 10**12, "8TB|8 TB| 8tb |8\u00a0TB|8000 GB|8e12|8.0E+12|8,0 TB"),
        (units.parse_size, 8 * 10**12, "8,000,000,000,000|8.000.000.000.000|8'000 GB|8 000 GB"),
        (units.parse_size, 2**63 - 1, "9223372036854775807"),
        (units.parse_size, 16384, "16K|16KiB|16 ki|16384|16384 bytes"),
        (units.parse_size, 4_100_000_000_000, "4.1TB|4,100.0 GB|4.100,0 GB"),
        (units.parse_share, 0.015, "1.5%|1,5 %|0.015|.015|1.5e-2|1.5 percent"),
        (units.parse_afr, 0.015, "1.5%/year|1.5 percent a year|0.015"),
        (units.parse_share, 0.00405, "0,405%"),
        (units.parse_afr, 0.25, "25%|25 percent"),
        (
            units.parse_hours,
            156,
            "6.5 days|6.5d|156|156 Hours|6d12h|6 days 11h 60min|561600s",
        ),
        (units.parse_hours, 8766, "1y|12 months|6mo 182.625d"),
        (units.parse_seconds, 0, "0|0s|0 days"),
        (units.parse_bandwidth, 125e6, "125MB/s|125 mb/s|125MBps|1Gbit/s|1 Gb/s|1000Mbps"),
        (units.parse_watts, 7.5, "7.5|7.5W|7,5 watts"),
        (units.parse_count, 1234, "1234|1,234|1.234|1 234|1234.0"),
    ],
)
def test_every_spelling_gives_one_value(parse, expected, texts):
    assert {text: parse(text) for text in texts.split("|")} == dict.fromkeys(
        texts.split("|"), expected
    )


def test_a_bare_number_takes_the_unit_of_its_column():
    assert units.parse_size("8", "TB") == units.parse_size("8000GB", "TB") == 8 * 10**12
    assert units.parse_share("1.5", "%") == units.parse_share("1.5%", "%") == 0.015


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (units.parse_size, "", "not a size"),
        (units.parse_size, "-1", "not a size"),
        (units.parse_size, "8 TV", "not a size"),
        (units.parse_size, "1.2.3", "not a size"),
        (units.parse_size, "1e99", "too large"),
        (units.parse_size, "8,000 GB", "write 8000 or 8.000"),
        (units.parse_share, "1.5", "more than 100%"),
        (units.parse_capacity, "16", "Give its unit"),
        (units.parse_bandwidth, "100", "needs a unit"),
        (units.parse_afr, "0.15", "ambiguous"),
        (units.parse_share, "nan", "not a rate"),
        (units.parse_number, "inf", "not a number"),
        (units.parse_hours, "3m", "not a duration"),
        (units.parse_hours, "1d12", "not a duration"),
        (units.parse_seconds, "30", "not a duration"),
        (units.parse_size, "1TB 2GB", "not a size"),
        (units.parse_size, "1" * 201, "not a size"),
        (units.parse_count, "2.5", "not a whole number"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused(parse, text, cause):
    with pytest.raises(sw.InvalidArgument, match=cause):
        parse(text)


def test_a_devices_properties_take_the_same_units():
    spec = sw.DeviceSpec.parse("/a,capacity=7.5 TiB,afr=0.405%")
    assert (spec.capacity_bytes, spec.afr) == (15 * 2**39, 0.00405)
