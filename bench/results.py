"""The data files in bench/results/, which hold the latest figures of every benchmark.

Each section of a benchmark has one JSON file, in the shape of `Result`.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

FOLDER = Path(__file__).resolve().with_name("results")

Figure = float | str
"""A number in the unit that its table or column names, or text with its own unit: "250 ns"."""
Table = dict[str, dict[str, Figure]]
"""Figures by case and then by column."""


class Target(TypedDict):
    """A goal of the project's own, and whether the run met it."""

    what: str
    goal: str
    measured: str
    is_met: bool


class Result(TypedDict):
    hardware: str
    software: str
    tables: dict[str, Table]
    notes: list[str]
    targets: list[Target]


def without_markup(text: str) -> str:
    return text.replace("**", "").replace("`", "")


def _figure(cell: str) -> Figure:
    text = without_markup(cell)
    if re.fullmatch(r"\d[\d,]*", text):
        return int(text.replace(",", ""))
    return float(text) if re.fullmatch(r"[\d.]+(e[-+]\d+)?", text) else text


def parse_table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> tuple[str, Table]:
    """Converts a printed table, whose first row is the heading, to its title and its figures.

    The first `text_columns` cells of a row name its case. Empty cells are left out.
    """

    def label(row: Sequence[str]) -> str:
        return without_markup(", ".join(row[:text_columns]))

    heading, *body = rows
    columns = [without_markup(name) for name in heading[text_columns:]]
    return label(heading), {
        label(row): {
            column: _figure(cell)
            for column, cell in zip(columns, row[text_columns:], strict=True)
            if cell
        }
        for row in body
    }


def save(folder: Path, name: str, result: Result) -> None:
    """Replaces the file `name`.json atomically."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{name}.draft"
    draft.write_text(json.dumps(result, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    draft.replace(folder / f"{name}.json")


def load(folder: Path) -> dict[str, Result]:
    """Every result in `folder`, by the name of its file."""
    return {path.stem: json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))}
