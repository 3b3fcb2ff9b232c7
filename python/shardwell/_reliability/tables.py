"""Reads a table as people and spreadsheets save it: with any separator, titles and totals."""

import csv
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import IO, TypeVar

from shardwell._errors import InvalidArgument
from shardwell._text import text_lines

_Value = TypeVar("_Value")

_SEPARATORS = (",", ";", "\t", "|", "  ", " ")
_TITLE_LINES = 100
_DASHES = frozenset(("-", "--", "\u2013", "\u2014", "\u2212"))
_BLANKS = _DASHES | {"", "?", "n/a", "na", "none", "null", "nan"}
_UNIT = re.compile(r"(.+?)(?:_in)?_(%|pct|percent|[kmgtp]i?b|bytes|w|watts|h|hours|years)")
# The units of coordinates are for those columns alone: in `Size (M)`, M is no metre.
_COORDINATE_UNIT = re.compile(
    r"(x|y|easting|northing)(?:_in)?_(c?m|km|ft|feet|mi|miles|meters|metres)"
    r"|(lat|latitude|lng|long?|longitude)(?:_(?:in|deg|degrees|decimal|dd|dms|wgs_?84))*"
    r"(?:_([nsew])(?:orth|outh|ast|est)?)?"
)
_TOTAL = re.compile(r"(?i)((grand |sub-?)?totals?( [^/]*)?|sum|summe|gesamt|average|mean):?")
_COMMENT = re.compile(r"// |#([\s#/~]|$)")


def table_lines(stream: IO[bytes], name: str) -> Iterator[str]:
    """Yield the lines of a text file, with Markdown fences and DOS's end-of-file mark removed."""
    for line in text_lines(stream, name):
        yield "" if line.startswith("```") else line.rstrip("\x1a")


def field_of(title: str, names: Mapping[str, Collection[str]]) -> tuple[str, str] | None:
    """The field that a title such as `Capacity (TB)` stands for, and the unit that it gives."""
    words = re.findall(r"[^\W_]+|%", title.casefold())
    whole = "_".join(words)
    readings = [(whole, "")]
    if match := _UNIT.fullmatch(whole):
        readings.append((match[1], {"pct": "%", "percent": "%"}.get(match[2], match[2])))
    if match := _COORDINATE_UNIT.fullmatch(whole):
        readings.append((match[1] or match[3], match[2] or match[4] or ""))
    for key, unit in readings:
        for field, spellings in names.items():
            if key.replace("_", "") in spellings:
                return field, unit
    return None


def is_dash(cell: str) -> bool:
    """Whether the cell holds only a dash, of any of the kinds that spreadsheets write."""
    return cell in _DASHES


def is_blank(cell: str) -> bool:
    """Whether a numeric cell has no value. Do not use it for names: a site may be called `NA`."""
    return cell.casefold() in _BLANKS


def is_total(cell: str) -> bool:
    """Whether the cell labels a summary row, as "Total" and "Average" do."""
    return _TOTAL.fullmatch(cell) is not None


def _split(line: str, separator: str) -> list[str]:
    """Split a line into cells. Raises csv.Error if a quote is left open."""
    if separator == "  " and '"' not in line:
        return re.split(r"\s{2,}", line.strip())
    if separator.isspace() and separator != "\t":
        line, separator = line.strip(), " "
    if '"' not in line and separator != " ":
        return line.split(separator)
    if line.count('"') % 2:
        before = line.rpartition('"')[0]
        if (separator + (before if separator == " " else before.rstrip(" "))).endswith(separator):
            raise csv.Error
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


class Table:
    """Iterates over the rows below the first line whose fields `is_header` accepts.

    `names` gives each field's spellings, in lower case and without spaces. `wanted` describes the
    header in the error if there is none. Each row is a dict from field to text. During iteration,
    `line` and `cells` hold the current row's line number and raw cells.
    """

    def __init__(
        self,
        lines: Iterable[str],
        name: str,
        names: Mapping[str, Collection[str]],
        is_header: Callable[[Collection[str]], bool],
        wanted: str,
    ) -> None:
        self.name = name
        self.line = 0
        self.cells: list[str] = []
        self.units: dict[str, str] = {}
        self.unknown: list[str] = []
        self._names = names
        self._is_header = is_header
        self._lines = enumerate(lines, 1)
        self._places: dict[str, int] = {}
        nearest = (0, 1, "")
        for line, text in itertools.islice(self._lines, _TITLE_LINES):
            self.line = line
            self._separator = max(_SEPARATORS, key=lambda one: self._fit(text, one))
            is_found, count, _ = self._fit(text, self._separator)
            if is_found:
                self._take_header(_split(text, self._separator))
                return
            if text.strip() and (count > nearest[0] or not nearest[2]):
                nearest = (count, self.line, text)
        if not nearest[2]:
            raise InvalidArgument(f"{name} is empty")
        self.line = nearest[1]
        raise self.error(f"expected a header with {wanted}, not {nearest[2][:80]!r}")

    def _fit(self, text: str, separator: str) -> tuple[bool, int, int]:
        """Score a line as a header with this separator: (is a header, known fields, -columns)."""
        try:
            titles = _split(text, separator)
        except csv.Error:
            return False, 0, 0
        known = {found[0] for title in titles if (found := field_of(title, self._names))}
        # Prose also splits at spaces, so with that separator most of the words must be titles.
        is_prose = separator == " " and (len(known) * 2 <= len(titles) or "," in text)
        return self._is_header(known) and not is_prose, 0 if is_prose else len(known), -len(titles)

    def _take_header(self, titles: list[str]) -> None:
        self._titles = [title.strip() for title in titles]
        for place, title in enumerate(self._titles):
            found = field_of(title, self._names)
            if found is None:
                self.unknown += [title] if title else []
            elif found[0] in self._places:
                first = self._titles[self._places[found[0]]]
                raise self.error(f"{first!r} and {title!r} both give the {found[0]}: rename one")
            else:
                self._places[found[0]], self.units[found[0]] = place, found[1]

    def error(self, cause: str) -> InvalidArgument:
        """Return an exception whose message names the file and the current line."""
        return InvalidArgument(f"{self.name}, line {self.line}: {cause}")

    def parse(self, parser: Callable[[str], _Value], cell: str) -> _Value:
        """`parser(cell)`, with the line added to its errors."""
        try:
            return parser(cell)
        except InvalidArgument as error:
            raise self.error(str(error)) from None

    def _cells(self, text: str) -> list[str]:
        """Split a row into cells, reading more lines if a quoted cell continues on them."""
        for _ in range(_TITLE_LINES):
            try:
                return _split(text, self._separator)
            except csv.Error:
                text += " " + next(self._lines, (0, ""))[1]
        raise self.error("a quote is opened and never closed")

    def __iter__(self) -> Iterator[dict[str, str]]:
        width, places = len(self._titles), self._places.items()
        first, first_place = next(iter(places))
        by_spaces = self._separator in ("  ", " ")
        first_title = self._titles[first_place].casefold()
        for line, text in self._lines:
            self.line = line
            if self._is_comment(text.lstrip()) or not text.strip(" \t\xa0,;|-=:+\"'"):
                continue
            self.cells = self._cells(text)
            if len(self.cells) != width:
                self.cells = self._fitted(self.cells, by_spaces)
            row = {field: self.cells[place].strip() for field, place in places}
            if row[first].casefold() != first_title or not self._repeats_header(text, row):
                yield row

    def _is_comment(self, text: str) -> bool:
        """Whether a line is a comment.

        Raises if it could also be a row that starts with `#1` or so.
        """
        if not text.startswith(("#", "// ")):
            return False
        if _COMMENT.match(text):
            return True
        try:
            cells = _split(text, self._separator)
        except csv.Error:
            return True
        if not any(cell.strip() for cell in cells[1:]) or (
            self._separator == " " and len(cells) != len(self._titles)
        ):
            return True
        if cells[0].strip() == self._titles[0]:
            return False
        raise self.error(
            f"{cells[0][:40]!r} may start a row or a comment. Put quotes round it if it is a"
            " value, and a space after the # if it is not"
        )

    def _repeats_header(self, text: str, row: Mapping[str, str]) -> bool:
        """Whether a row repeats the header, as in concatenated files.

        Raises if its columns differ.
        """
        if not self._fit(text, self._separator)[0]:
            return False
        for field, title in row.items():
            if field_of(title, self._names) != (field, self.units[field]):
                first = self._titles[self._places[field]]
                raise self.error(
                    f"this header has {title!r} where the first has {first!r}."
                    " Give all rows the same columns and units"
                )
        return True

    def _fitted(self, cells: list[str], by_spaces: bool) -> list[str]:
        """Pad a row that has too few cells.

        Raises if the cells cannot be matched to the columns.
        """
        width = len(self._titles)
        if by_spaces and len(cells) > 1:
            raise self.error(
                f"{len(cells)} values under {width} titles. Write - for one that is left out, "
                "and put quotes round one with spaces"
            )
        if any(cell.strip() for cell in cells[width:]):
            raise self.error(
                f"{len(cells)} values under {width} titles. "
                f"Put quotes round a value that has a {self._separator!r} in it"
            )
        return cells + [""] * (width - len(cells))
