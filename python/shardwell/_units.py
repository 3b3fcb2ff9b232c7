"""Quantities as people type them: `8 TB`, `1.5%`, `6.5 days`, `100 MB/s`.

The parsing is done by core/detail/quantity.hpp. This module first rewrites the ways in which
spreadsheets print numbers, such as `1,5` and `8'000`, into the plain form that the engine reads.

The `unit` parameter is the unit to assume for a number that has none. A parser raises
`InvalidArgument`, with an example, for text that it cannot read. No result is negative or infinite.
"""

import math
import numbers
import re
import unicodedata
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TypeAlias

from shardwell._core import quantity as native
from shardwell._errors import InvalidArgument

Duration: TypeAlias = str | timedelta | float

HOURS_PER_YEAR = native.YEAR_SECONDS // 3600

_DIGITS = r"[0-9.,']([0-9.,'\s]{0,60}[0-9.,'])?"
_WITH_SEPARATORS = r"[1-9][0-9]{0,2}([.,'])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?"


def _plain(text: str, *, whole: bool = False) -> bytes:
    """Rewrite the numbers in `text` with a decimal point and without thousands separators.

    A single separator, as in `1,234`, is ambiguous. It separates thousands if `whole` is true.
    """

    def number(match: re.Match[str]) -> str:
        digits = "".join(match[0].split())
        marked = re.fullmatch(_WITH_SEPARATORS, digits)
        if marked and (whole or marked[1] == "'" or marked[2] or marked[3]):
            digits = digits.replace(marked[1], "")
        elif marked and marked[1] == ",":
            raise InvalidArgument(
                f"the comma in {digits!r} may mark thousands or decimals: "
                f"write {digits.replace(',', '')} or {digits.replace(',', '.')}"
            )
        return digits.replace(",", ".") if digits.count(",") == 1 else digits

    return _encoded(re.sub(_DIGITS, number, unicodedata.normalize("NFKC", text)))


def _encoded(text: str) -> bytes:
    return text.encode("ascii", "replace")


def _scaled(text: str, unit: str, scale_of: Callable[[str], float | None], kind: str) -> float:
    """Parse a number and multiply it by `scale_of(its unit)`. Errors say "... is not {kind}"."""
    term = native.term(_plain(text), _encoded(unit))
    if term and (scale := scale_of(term[1])):
        return term[0] * scale
    raise InvalidArgument(f"{text[:60]!r} is not {kind}")


def parse_number(text: str) -> float:
    """Parse a number that has no unit."""
    return native.plain_number(_plain(text), "a number of zero or more, such as 10 or 2.5")


def parse_count(text: str) -> int:
    """Parse a whole number, with or without thousands separators."""
    value = native.plain_number(_plain(text, whole="e" not in text.lower()), "a whole number")
    if not value.is_integer():
        raise InvalidArgument(f"{text!r} is not a whole number")
    return int(value)


def parse_size(text: str, unit: str = "B") -> int:
    """Parse a size below 2**63 bytes. kB, MB and TB are decimal; K, KiB and the like are binary."""
    return native.size_bytes(_plain(text), _encoded(unit))


def parse_capacity(text: str, unit: str = "B") -> int:
    """Parse the size of a disk. Less than 1 MB is refused, as the unit was probably forgotten."""
    size = parse_size(text, unit)
    if size < 10**12 and (marked := re.match(r"[1-9]\d{0,2}\.\d{3}(?![\d.,])", text)):
        raise InvalidArgument(
            f"the point in {text!r} may mark thousands or decimals: "
            f"write {marked[0].replace('.', '')} or {marked[0]}0"
        )
    if size < 10**6:
        raise InvalidArgument(f"{text!r} is under 1 MB. Give its unit, as in 8TB")
    return size


def parse_share(text: str, unit: str = "") -> float:
    """Parse a fraction from 0 to 1, written as `1.5%` or `0.015`."""
    return native.share(_plain(text), _encoded(unit))


def parse_afr(text: str, unit: str = "") -> float:
    """Parse an annual failure rate: a share, optionally followed by `/year`.

    A number such as 0.5 without a unit is refused, because it is more often meant as 0.5%.
    """
    bare = re.sub(r"(?i)(/|per|a) ?(year|yr|y|a)\s*$", "", text)
    return native.afr(_plain(bare), _encoded(unit))


def parse_seconds(text: str, unit: str = "") -> float:
    """Parse a duration such as `36h`, `6.5 days` or `1y6mo`, and return seconds."""
    return native.duration(_plain(text), 1, _encoded(unit))


def parse_hours(text: str, unit: str = "h") -> float:
    """Parse a duration as `parse_seconds` does, and return hours."""
    return native.duration(_plain(text), 3600, _encoded(unit))


def whole_seconds(duration: Duration, what: str) -> int:
    """Convert text, a timedelta or a number to seconds, rounded up. `what` names it in errors."""
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if isinstance(seconds, str):
        seconds = parse_seconds(seconds)
    if not (isinstance(seconds, numbers.Real) and 0 <= seconds < 2**40):
        raise InvalidArgument(
            f'{what} must be a duration from 0, as a timedelta, seconds or such as "36h",'
            f" not {duration!r}"
        )
    return math.ceil(seconds)


def parse_time(text: str) -> datetime:
    """Parse an ISO 8601 time. The result is naive, meaning local time, unless it has an offset."""
    try:
        # Python 3.10 does not know Z.
        return datetime.fromisoformat(text.strip().upper().replace("Z", "+00:00"))
    except ValueError:
        raise InvalidArgument(f"{text!r} is not a time, such as '2026-01-31 03:00'") from None


def _bytes_per_second_in(unit: str) -> float:
    if bits := re.fullmatch(r"([kmgt]?)(bit|bit/s|bps)", unit):
        return native.bytes_in(bits[1] + "b") / 8
    return native.bytes_in(unit[:-2]) if unit.endswith("/s") and unit != "/s" else 0


def parse_bandwidth(text: str) -> float:
    """Parse a bandwidth, and return bytes a second.

    `MB/s` and `MBps` count bytes; `Mbit/s`, `Mb/s` and `Mbps` count bits.
    """
    spelled = re.sub(r"(?<=[kKMGT])b/s", "bit/s", text.replace("Bps", "B/s"))
    speed = _scaled(spelled, "B/s", _bytes_per_second_in, "a bandwidth, such as 100MB/s or 1Gbit/s")
    if 0 < speed < 10**5 and text.strip()[-1].isdigit():
        raise InvalidArgument(f"{text!r} needs a unit, as in 100MB/s or 1Gbit/s")
    return speed


def parse_watts(text: str) -> float:
    """Parse a power such as `7.5W` or `1.2 kW`, and return watts."""
    units = {"w": 1, "watt": 1, "watts": 1, "kw": 1000}
    return _scaled(text, "W", units.get, "a power, such as 7.5W")


def parse_meters(text: str, unit: str = "m") -> float:
    """Parse a distance such as `30m`, `1.5 km`, `200ft` or `10mi`, and return metres."""
    units = {"km": 1000, "cm": 0.01, "ft": 0.3048, "feet": 0.3048}
    units |= dict.fromkeys(("m", "meter", "meters", "metre", "metres"), 1)
    units |= dict.fromkeys(("mi", "mile", "miles"), 1609.344)
    return _scaled(text, unit, units.get, "a distance, such as 30m or 50km")


def parse_joules(text: str) -> float:
    """Parse an energy such as `2uJ`, `1.5 kJ` or `3Wh`, and return joules. `MJ` is not `mJ`."""
    prefixes = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "mega": 1e6}
    units = {
        prefix + name: scale * joules
        for prefix, scale in prefixes.items()
        for name, joules in (("j", 1), ("wh", 3600))
    }
    spelled = re.sub("[\xb5\u03bc]", "u", re.sub("M(?=J|Wh)", "mega", text))
    return _scaled(spelled, "J", units.get, "an energy, such as 2uJ, 500J or 3Wh")


def parse_recurrence(text: str, unit: str = "h") -> float:
    """Parse the mean time between events, and return how many there are in a year."""
    if (hours := parse_hours(text, unit)) == 0:
        raise InvalidArgument(f"{text!r} must be a time above zero")
    return HOURS_PER_YEAR / hours


def parse_yearly(text: str, parse: Callable[[str], float]) -> float:
    """Parse an amount for a year. It may be given for another time, as in `5MB/day`."""
    amount, slash, time = text.partition("/")
    if not slash:
        return parse(amount)
    return parse(amount) * parse_recurrence(time if re.match(r"\s*[\d.]", time) else f"1{time}", "")


def size_label(chunk_bytes: int) -> str:
    """Format a chunk size for a survey's tables and plots."""
    return f"{chunk_bytes // 1024} KiB" if chunk_bytes % 1024 == 0 else f"{chunk_bytes} B"


def copies_label(most: int) -> str:
    """Format the range of copy counts, such as "5-8", of the `Sharing` band that ends at `most`."""
    return str(most) if most <= 2 else f"{most // 2 + 1}-{most}"
