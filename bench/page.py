"""The text of docs/performance.md: its tables, its marked sections and its summary of targets.

A section lies between `<!-- begin NAME -->` and `<!-- end NAME -->`. It keeps its targets in
comments, from which the section `summary` is made again after every change.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

NO_GOAL = "None"
_WIDEST_PADDING = 32


class Target(NamedTuple):
    what: str
    goal: str
    measured: str
    is_met: bool
    cpu: str

    def comment(self) -> str:
        return f"<!-- target {json.dumps(self, ensure_ascii=False)} -->"


def table(rows: Iterable[Sequence[str]], *, text_columns: int = 1) -> str:
    """The first row is the heading. The columns after those of text are aligned as numbers."""
    heading, *body = rows
    columns = zip(heading, *body, strict=True)
    widths = [min(_WIDEST_PADDING, max(3, *map(len, column))) for column in columns]

    def line(cells: Sequence[str]) -> str:
        padded = (
            cell.ljust(width) if number < text_columns else cell.rjust(width)
            for number, (cell, width) in enumerate(zip(cells, widths, strict=True))
        )
        return f"| {' | '.join(padded)} |"

    rule = ["-" * (width - 1) + "-:"[number >= text_columns] for number, width in enumerate(widths)]
    return "\n".join(map(line, [heading, rule, *body]))


def with_section(page: str, name: str, body: str) -> str:
    """A section `KIND VARIANT` that the page lacks goes after the last of its kind."""
    page = _replace(page, name, body)
    return _replace(page, "summary", _summary(page))


def _replace(page: str, name: str, body: str) -> str:
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    section = f"{begin}\n\n{body}\n\n{end}"
    if page.count(begin) == page.count(end) == 1 and page.index(begin) < page.index(end):
        return page[: page.index(begin)] + section + page[page.index(end) + len(end) :]
    kin = list(re.finditer(rf"<!-- end {re.escape(name.split()[0])} \S+ -->", page))
    if begin in page or end in page or not kin:
        raise ValueError(f"the page must have {begin} and then {end}, once each")
    return f"{page[: kin[-1].end()]}\n\n{section}{page[kin[-1].end() :]}"


def _targets(page: str) -> Iterator[Target]:
    """In the order of the page, each linked to the heading above it."""
    anchor = ""
    for heading, fields in re.findall(r"(?m)^(?:##+ (.*)|<!-- target (.*) -->)$", page):
        if heading:
            anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        else:
            target = Target(*json.loads(fields))
            yield target._replace(what=f"[{target.what}](#{anchor})")


def _summary(page: str) -> str:
    targets = list(_targets(page))
    missed = [one for one in targets if not one.is_met and one.goal != NO_GOAL]
    lost = [one for one in targets if not one.is_met and one.goal == NO_GOAL]
    met = [one for one in targets if one.is_met and one.goal != NO_GOAL]
    parts = [f"Of {len(met) + len(missed)} targets, {len(met)} are met."]
    for title, group in (("Missed", missed), ("Lost, with no target", lost), ("Met", met)):
        if group:
            rows = [[one.what, one.goal, one.measured, one.cpu] for one in group]
            parts.append(table([[title, "Goal", "Measured", "On"], *rows], text_columns=4))
    return "\n\n".join(parts)
