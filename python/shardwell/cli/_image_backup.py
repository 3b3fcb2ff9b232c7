"""The list of changed ranges and the report of `backup --image`."""

import os
import re
from typing import Any

import click

from shardwell import ImageReport, InvalidArgument
from shardwell.cli._inputs import read_lines
from shardwell.cli._output import human_bytes, printable

_NUMBER = r"(0x[0-9a-f]{1,16}|[0-9]{1,20})"
_RANGE = re.compile(rf'"?{_NUMBER}"?(?:\s*[,;]\s*|\s+)"?{_NUMBER}"?')
# A comment needs a space after its #, so that a spreadsheet's #REF! is an error and not a comment.
_COMMENT = re.compile(r"(?<!#)#+(\s.*)?$")
_HEADING = re.compile(r"\W*(offset|start)\W+(length|size)\W*")


def _is_json(lines: list[str]) -> bool:
    return "".join(lines).lstrip().startswith("[")


def _from_json(text: str, source: str) -> list[tuple[int, int]]:
    import json

    try:
        items = json.loads(text)
        pairs: list[Any] = [
            (item.get("offset", item.get("start")), item.get("length"))
            if isinstance(item, dict)
            else item
            for item in items
        ]
        if all(type(at) is int and type(size) is int for at, size in pairs):
            return [(at, size) for at, size in pairs]
        cause = "an offset or a length is missing, or is not a whole number"
    except (TypeError, ValueError, RecursionError) as error:
        cause = str(error)
    raise InvalidArgument(f'{source} is not a JSON list of {{"offset", "length"}}: {cause}')


def parse_ranges(lines: list[str], source: str) -> list[tuple[int, int]]:
    """Parse (offset, length) pairs from JSON or from lines of text.

    A line that is not understood is an error, because skipping it would miss a change.
    """
    return _from_json("\n".join(lines), source) if _is_json(lines) else _from_lines(lines, source)


def read_changes(path: str, disk: str) -> list[tuple[int, int]]:
    """Return the ranges of `disk` that the file at `path` lists as changed.

    A file with no ranges means the whole disk, because a failed export leaves such a file. Only an
    empty JSON list means that nothing has changed.
    """
    lines = read_lines(path, "the list of changes")
    ranges = parse_ranges(lines, path)
    if ranges or _is_json(lines):
        return ranges
    click.echo(printable(f"note: {path} lists nothing, so all of the disk is read"), err=True)
    with open(disk, "rb") as file:
        return [(0, file.seek(0, os.SEEK_END))]


def _from_lines(lines: list[str], source: str) -> list[tuple[int, int]]:
    ranges = []
    for number, line in enumerate(lines, 1):
        words = _COMMENT.sub("", line).strip().rstrip(",; ").lower()
        if match := _RANGE.fullmatch(words):
            at, size = (int(word, 16 if "x" in word else 10) for word in match.groups())
            ranges.append((at, size))
        elif words and not _HEADING.fullmatch(words):
            raise InvalidArgument(
                f"line {number} of {source} is not an offset and a length in bytes: {line[:80]!r}"
            )
    return ranges


def describe_image(report: ImageReport) -> str:
    """Note on stderr which regions were stored whole, and return the text about the others."""
    lines = []
    for region in report.regions:
        place = f"partition {region.partition}" if region.partition else "the disk"
        what = f"{place} ({region.content}, {human_bytes(region.size_bytes)})"
        if region.note:
            click.echo(printable(f"note: {what} is stored whole: {region.note}"), err=True)
        else:
            lines.append(f"In {what}, {human_bytes(region.free_bytes)} is free.")
    if report.free_bytes:
        lines.append("Free space was not stored, and restores as zeros. --exact keeps every byte.")
    return "".join("\n" + line for line in lines)
