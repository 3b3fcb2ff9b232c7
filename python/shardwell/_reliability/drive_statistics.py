"""Failure rates from drive statistics in the forms that Backblaze publishes."""

import contextlib
import errno
import functools
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import IO

from shardwell._arguments import Path, ProgressCallback, as_bytes_list, unsigned
from shardwell._core import analysis as native
from shardwell._errors import InvalidArgument, IoError
from shardwell._reliability.tables import Table, is_blank, is_dash, is_total, table_lines
from shardwell._units import parse_count, parse_size

__all__ = ["DriveModel", "FailureRate", "fit_failure_rate", "fit_failure_rates"]

_NAMES = {
    "date": ("date", "day"),
    "serial": ("serialnumber", "serial", "serialno"),
    "model": ("model", "drivemodel", "modelnumber"),
    "capacity": ("capacity", "size", "drivesize"),
    "failures": ("failure", "failed", "failures", "drivefailures"),
    "days": ("drivedays",),
    "drives": ("drivecount", "drives"),
}
_DAILY = {"date", "serial", "model", "failures"}
_TOTALS = {"model", "days", "failures"}
_WANTED = "date, serial_number, model and failure, or with model, drive days and failures"
_FLAGS = dict.fromkeys(("0", "0.0", "0,0", "0.00", "false", "no", "n"), False)
_FLAGS |= dict.fromkeys(("1", "1.0", "1,0", "1.00", "true", "yes", "y"), True)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SUFFIXES = (".csv", ".tsv", ".csv.gz")
_FIRST_SPREADSHEET_DAY = date(1899, 12, 30).toordinal()


@dataclass(frozen=True)
class DriveModel:
    """The failures of one drive model.

    `afr` is in failures per drive-year, with an exact 95% `interval`.
    """

    model: str
    capacity_bytes: int | None
    drives: int | None
    drive_days: int
    failures: int
    afr: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class FailureRate:
    """The constant rate that fits best, in failures a drive-year, and its exact 95% interval."""

    afr: float
    interval: tuple[float, float]


def fit_failure_rate(failures: int, drive_days: int) -> FailureRate:
    """Fit an annual failure rate to `failures` among drives that ran for `drive_days` in total."""
    counts = unsigned(failures, "failures", 32), unsigned(drive_days, "drive_days", 64)
    return native.fit_failure_rate(*counts)


@functools.lru_cache(4096)
def model_key(text: str) -> str:
    """Normalize the spacing, case and accents of a model's name, so that names can be compared."""
    return " ".join(unicodedata.normalize("NFC", text).split()).upper()


def _day(year: str, month: str, day: str) -> int | None:
    try:
        return date(int(year) + (2000 if len(year) <= 2 else 0), int(month), int(day)).toordinal()
    except ValueError:
        return None


@functools.lru_cache(16384)
def _candidate_days(text: str) -> tuple[int | None, int | None]:
    """Parse a date both ways, month first and day first, and return the two day numbers.

    They are equal if the date is unambiguous. A reading that is not a valid date is None.
    """
    bare = re.sub(r"[t ]+\d{1,2}:\d\d.*", "", text[:100].lower())
    parts = re.findall(r"[0-9]{1,8}|[a-z]{3,}", bare)
    days: tuple[int | None, int | None] = (None, None)
    months = [str(_MONTHS.index(part[:3]) + 1) for part in parts if part[:3] in _MONTHS]
    numbers = [part for part in parts if part.isdigit()]
    if len(months) == 1 and len(numbers) == 2:
        day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
        days = (_day(year, months[0], day),) * 2
    elif re.fullmatch(r"[3-6][0-9]{4}(\.0*)?", bare):
        days = (_FIRST_SPREADSHEET_DAY + int(bare[:5]),) * 2
    elif re.fullmatch(r"[0-9]{8}", bare):
        days = (_day(bare[:4], bare[4:6], bare[6:]),) * 2
    elif len(numbers) == len(parts) == 3:
        a, b, c = numbers
        if len(a) == 4 or "." in bare:
            days = (_day(a, b, c) if len(a) == 4 else _day(c, b, a),) * 2
        else:
            days = (_day(c, a, b), _day(c, b, a))
    if days == (None, None):
        raise InvalidArgument(f"{text[:40]!r} is not a date, such as 2018-02-25")
    return days


@functools.lru_cache(4096)
def _capacity(text: str, unit: str) -> int:
    """Parse a capacity. It is zero if unknown, which Backblaze's files write as -1."""
    return 0 if is_blank(text) or text[0] in "-\u2212(" else parse_size(text, unit or "B")


class _DailyFile:
    """Reads a file that has a row for each drive and day.

    Rows with ambiguous dates are held back until another row shows whether the month or the day
    comes first.
    """

    def __init__(self, table: Table, log: native.DriveLog) -> None:
        self._table = table
        self._log = log
        self._order: int | None = None
        self._ambiguous: list[tuple[int, str, tuple[str, str, bool, int]]] = []

    def read(self) -> None:
        table, unit = self._table, self._table.units.get("capacity", "")
        for row in table:
            failed = False if is_dash(row["failures"]) else _FLAGS.get(row["failures"].lower())
            if failed is None or not row["serial"] or not row["model"]:
                if _has_total_label(table) or not (row["date"] or row["serial"] or row["model"]):
                    continue
                raise table.error(_fault(row))
            try:
                capacity = _capacity(row.get("capacity", ""), unit)
                days = _candidate_days(row["date"])
            except InvalidArgument as error:
                raise table.error(str(error)) from None
            facts = (model_key(row["model"]), row["serial"].upper(), failed, capacity)
            if days[0] == days[1]:
                self._log.add(*facts, days[0] or 0)
                continue
            self._ambiguous.append((table.line, row["date"], facts))
            if self._order is None and None in days:
                self._order = 1 - days.index(None)
            if self._order is not None:
                self._flush(self._order)
        if self._ambiguous:
            self._flush(self._likely_order())

    def _flush(self, order: int) -> None:
        for line, text, facts in self._ambiguous:
            day = _candidate_days(text)[order]
            if day is None:
                self._table.line = line
                first = ("month", "day")[order]
                raise self._table.error(f"{text!r} does not have the {first} first, as others do")
            self._log.add(*facts, day)
        self._ambiguous.clear()

    def _likely_order(self) -> int:
        self._table.line, text, _ = self._ambiguous[0]
        named = re.search(r"(\d{4})-(\d\d)-(\d\d)", os.path.basename(self._table.name))
        if named and (day := _day(*named.groups())) in _candidate_days(text):
            return _candidate_days(text).index(day)
        if re.fullmatch(r"[1-9]\d?/[1-9]\d?/\d\d", text):  # Backblaze's own form.
            return 0
        raise self._table.error(
            f"{text!r} may have the month or the day first. Write dates as 2018-02-25, "
            "or name the file for its day in that form"
        )


def _fault(row: dict[str, str]) -> str:
    for field, title in (("serial", "serial number"), ("model", "model")):
        if not row[field]:
            return f"the row has no {title}"
    return f"a failure is 0 or 1, not {row['failures'][:40]!r}"


def _has_total_label(table: Table) -> bool:
    """Whether any cell of the row says "Total" or the like, even in a column that is not used."""
    return any(is_total(cell.strip()) for cell in table.cells)


def _count(cell: str) -> int:
    """Parse a count. Reports, and a spreadsheet's accounting format, print a dash for zero."""
    return 0 if is_dash(cell) else parse_count(cell)


def _read_totals(table: Table) -> Iterator[tuple[str, int, int, int, int]]:
    """Yield (model, capacity, drives, drive days, failures) from a table with a row for each model.

    A row without a model is skipped if it is labelled as a total, or is the sum of all the models
    or of those since the last total. Otherwise it is an error.
    """
    whole = section = (0, 0)  # Drive days and failures.
    unexplained: list[tuple[int, tuple[int, int]]] = []
    for row in table:
        has_model = bool(row["model"]) and not is_dash(row["model"])
        if any(map(is_total, row.values())) or (not has_model and _has_total_label(table)):
            section = (0, 0)
            continue
        if not any(row[field] for field in _TOTALS):
            continue
        days, failures = (table.parse(_count, row[field]) for field in ("days", "failures"))
        if not has_model:
            if (days, failures) not in ((0, 0), section):
                unexplained.append((table.line, (days, failures)))
            section = (0, 0)
            continue
        whole = whole[0] + days, whole[1] + failures
        section = section[0] + days, section[1] + failures
        if failures > days or days >> 50 or failures >> 24:
            raise table.error(f"{failures} failures in {days} drive days cannot be right")
        unit = table.units.get("capacity", "")
        capacity = table.parse(functools.partial(_capacity, unit=unit), row.get("capacity", ""))
        drives = 0 if is_blank(row.get("drives", "")) else table.parse(parse_count, row["drives"])
        yield model_key(row["model"]), capacity, drives, days, failures
    for line, sums in unexplained:
        if sums != whole:
            table.line = line
            raise table.error(
                "the row has no model, and its numbers are not the sum of the others."
                " Name the model, or write Total there"
            )


def _is_statistics(name: str) -> bool:
    """Whether to read this file. Backblaze's archives also hold hidden macOS files named .csv."""
    return name.lower().endswith(_SUFFIXES) and not os.path.basename(name).startswith(".")


def _files(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    paths = [os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names]
    found = [one for one in sorted(paths) if _is_statistics(one) or one.lower().endswith(".zip")]
    if not found:
        raise InvalidArgument(f"{path} holds no .csv or .zip file")
    return found


def _read_file(path: str, read: Callable[[IO[bytes], str], None]) -> None:
    import gzip
    import zipfile
    import zlib

    def read_plain(stream: IO[bytes], name: str) -> None:
        with contextlib.ExitStack() as stack:
            packed = name.lower().endswith(".gz")
            read(stack.enter_context(gzip.open(stream)) if packed else stream, name)  # type: ignore[arg-type]

    try:
        with open(path, "rb") as file:
            if not path.lower().endswith(".zip"):
                read_plain(file, path)
                return
            archive = zipfile.ZipFile(file)
            for name in sorted(filter(_is_statistics, archive.namelist())):
                method = archive.getinfo(name).compress_type
                if method not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InvalidArgument(f"{path}/{name} is not deflated. Unpack it first")
                with archive.open(name) as member:
                    read_plain(member, f"{path}/{name}")
    except InvalidArgument:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        ValueError,
        OverflowError,
    ) as error:
        raise InvalidArgument(f"cannot unpack {path}: {error}") from None
    except OSError as error:
        if error.errno in (None, errno.EINVAL):  # Bad compression, or a seek to a false offset.
            raise InvalidArgument(f"cannot unpack {path}: {error}") from None
        raise IoError(f"cannot read {path}: {error.strerror}") from None


def fit_failure_rates(
    paths: Path | Iterable[Path], *, progress: ProgressCallback | None = None
) -> list[DriveModel]:
    """Each model's annual failure rate, from files, folders and zip archives of statistics.

    A file has a row for each drive and day, or a row of totals for each model. Repeated drive-days
    count once, and a drive's days after its failure not at all. `progress` is called with the files
    done and their number. Raises InvalidArgument, with the line and the cause.
    """
    log = native.DriveLog()
    totals: list[tuple[str, int, int, int, int]] = []

    def is_header(fields: Collection[str]) -> bool:
        return _DAILY.issubset(fields) or _TOTALS.issubset(fields)

    def read(stream: IO[bytes], name: str) -> None:
        table = Table(table_lines(stream, name), name, _NAMES, is_header, _WANTED)
        if _DAILY.issubset(table.units):
            _DailyFile(table, log).read()
        else:
            totals.extend(_read_totals(table))

    given = [os.fsdecode(path) for path in as_bytes_list(paths, "a file of statistics")]
    files = {os.path.realpath(file): file for path in given for file in _files(path)}
    for done, file in enumerate(files.values()):
        if progress is not None:
            progress(done, len(files))
        _read_file(file, read)
    by_model: dict[str, list[tuple[int, int, int, int]]] = {}
    for model, capacity, drives, days, failures in [*log.totals(), *totals]:
        if days:
            by_model.setdefault(model, []).append((capacity, drives, days, failures))
    if not by_model:
        raise InvalidArgument(f"there are no drive-days in {', '.join(given) or 'no files'}")
    return [_fitted(model, by_model[model]) for model in sorted(by_model)]


def _fitted(model: str, parts: list[tuple[int, int, int, int]]) -> DriveModel:
    capacities, drives, days, failures = zip(*parts, strict=True)
    rate = fit_failure_rate(min(sum(failures), 2**32 - 1), sum(days))
    capacity = max(capacities) or None
    return DriveModel(
        model, capacity, max(drives) or None, sum(days), sum(failures), rate.afr, rate.interval
    )
