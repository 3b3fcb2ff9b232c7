"""Quantities as people type them: `8 TB`, `1.5%`, `6.5 days`, `100 MB/s`.

Every parser ignores letter case and spaces, takes `1,5` for `1.5`, and raises InvalidArgument with
a message that quotes the text and shows a right form. None returns a negative or infinite value.
"""

import re
import unicodedata
from collections.abc import Mapping
from datetime import datetime
from fractions import Fraction

from shardwell._errors import InvalidArgument

HOURS_PER_YEAR = 8766

_QUANTITY = re.compile(r"\+?([0-9.,']{1,40})(?:e([+-]?[0-9]{1,2}))?([a-z%/]{0,24})")
_WITH_MARKS = re.compile(r"[1-9][0-9]{0,2}([.,'])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]+)?")
_PLAIN = re.compile(r"[0-9]+[.,]?[0-9]*|[.,][0-9]+")

_BYTES = {"": 1, "b": 1, "byte": 1, "bytes": 1} | {
    letter + suffix: (1000 if suffix == "b" else 1024) ** power
    for power, letter in enumerate("kmgtp", 1)
    for suffix in ("", "i", "ib", "b")
}
_HOURS = {
    name: Fraction(hours)
    for names, hours in (
        ("s sec secs second seconds", "1/3600"),
        ("min mins minute minutes", "1/60"),
        ("h hr hrs hour hours", "1"),
        ("d day days", "24"),
        ("w wk week weeks", "168"),
        ("mo month months", f"{HOURS_PER_YEAR}/12"),
        ("y yr yrs year years", f"{HOURS_PER_YEAR}"),
    )
    for name in names.split()
}
_BYTES_PER_SECOND: dict[str, int | Fraction] = {
    **{f"{unit}/s": size for unit, size in _BYTES.items() if unit},
    **{
        letter + suffix: Fraction(1000**power, 8)
        for power, letter in enumerate(("", *"kmgt"))
        for suffix in ("bit", "bit/s", "bps")
    },
}
_SHARES = {"": Fraction(1), "%": Fraction(1, 100), "percent": Fraction(1, 100)}


def _digits(text: str, whole: bool) -> Fraction | None:
    """`whole` says that the number has no decimals, so that a lone mark parts its thousands."""
    marked = _WITH_MARKS.fullmatch(text)
    if marked and (whole or marked[1] == "'" or marked[2] or marked[3]):
        return Fraction(text.replace(marked[1], "").replace(",", "."))
    if marked and marked[1] == ",":
        raise InvalidArgument(
            f"the comma in {text!r} may mark thousands or decimals: "
            f"write {text.replace(',', '')} or {text.replace(',', '.')}"
        )
    return Fraction(text.replace(",", ".")) if _PLAIN.fullmatch(text) else None


def _quantity(
    text: str, units: Mapping[str, int | Fraction], unit: str, kind: str, whole: bool = False
) -> Fraction:
    """`unit` is that of a bare number, and `kind` ends the sentence "... is not"."""
    match = _QUANTITY.fullmatch("".join(unicodedata.normalize("NFKC", text).lower().split()))
    if match and (scale := units.get(match[3] or unit.lower())) is not None:
        value = _digits(match[1], whole and not match[2] and (not match[3] or scale == 1))
        if value is not None:
            return value * Fraction(10) ** int(match[2] or 0) * scale
    raise InvalidArgument(f"{text[:60]!r} is not {kind}")


def parse_number(text: str) -> float:
    """A number without a unit."""
    return float(_quantity(text, {"": 1}, "", "a number of zero or more, such as 10 or 2.5"))


def parse_count(text: str) -> int:
    """A whole number, with or without marks between its thousands."""
    value = _quantity(text, {"": 1}, "", "a whole number", whole=True)
    if value.denominator != 1:
        raise InvalidArgument(f"{text!r} is not a whole number")
    return int(value)


def parse_size(text: str, unit: str = "B") -> int:
    """Bytes, below 2**63. kB, MB and TB are decimal; K, KiB and the like are binary."""
    size = int(_quantity(text, _BYTES, unit, "a size, such as 16KiB or 8TB") + Fraction(1, 2))
    if size >> 63:
        raise InvalidArgument(f"{text!r} is too large a size")
    return size


def parse_capacity(text: str, unit: str = "B") -> int:
    """The size of a disk or more, so that a unit that was left out is noticed."""
    size = parse_size(text, unit)
    if size < 10**12 and (marked := re.match(r"[1-9]\d{0,2}\.\d{3}(?![\d.,])", text)):
        raise InvalidArgument(
            f"the point in {text!r} may mark thousands or decimals: "
            f"write {marked[0].replace('.', '')} or {marked[0]}0"
        )
    if size < 10**6:
        raise InvalidArgument(f"{text!r} is under 1 MB. Give its unit, as in 8TB")
    return size


def parse_rate(text: str, unit: str = "") -> float:
    """A share from 0 to 1, written `1.5%` or `0.015`. `/year` may follow."""
    bare = re.sub(r"(?i)(/|per|a) ?(year|yr|y|a)\s*$", "", text)
    share = _quantity(bare, _SHARES, unit, "a rate, such as 1.5% or 0.015")
    if share > 1:
        raise InvalidArgument(f"{text!r} is more than 100%: write a rate as 1.5% or as 0.015")
    return float(share)


def parse_failure_rate(text: str, unit: str = "") -> float:
    """A rate a year. A bare 0.5 is refused, as it is more often meant for 0.5% than for 50%."""
    rate = parse_rate(text, unit)
    if rate >= 0.1 and not unit and not re.search(r"(?i)%|percent", text):
        raise InvalidArgument(
            f"is a rate of {text} {rate:g}% or {rate * 100:g}%? Write it with a %"
        )
    return rate


def parse_hours(text: str, unit: str = "h") -> float:
    """A duration, such as `36h`, `6.5 days` or `2y`, in hours."""
    return float(_quantity(text, _HOURS, unit, "a duration, such as 36h, 6.5 days or 2y"))


def parse_time(text: str) -> datetime:
    """A time in the form of ISO 8601. It is local unless it has an offset."""
    try:
        # Python 3.10 does not know Z.
        return datetime.fromisoformat(text.strip().upper().replace("Z", "+00:00"))
    except ValueError:
        raise InvalidArgument(f"{text!r} is not a time, such as '2026-01-31 03:00'") from None


def parse_bandwidth(text: str, unit: str = "B/s") -> float:
    """Bytes a second. `MB/s` and `MBps` count bytes; `Mbit/s`, `Mb/s` and `Mbps` count bits."""
    spelled = re.sub(r"(?<=[kKMGT])b/s", "bit/s", text.replace("Bps", "B/s"))
    kind = "a bandwidth, such as 100MB/s or 1Gbit/s"
    speed = _quantity(spelled, _BYTES_PER_SECOND, unit, kind)
    if 0 < speed < 10**5 and text.strip()[-1].isdigit():
        raise InvalidArgument(f"{text!r} needs a unit, as in 100MB/s or 1Gbit/s")
    return float(speed)


def parse_watts(text: str, unit: str = "W") -> float:
    """A power, such as `7.5W` or `1.2 kW`."""
    units = {"w": 1, "watt": 1, "watts": 1, "kw": 1000}
    return float(_quantity(text, units, unit, "a power, such as 7.5W"))
