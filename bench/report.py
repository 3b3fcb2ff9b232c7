"""How every benchmark takes its options, prints its figures and saves them in bench/results/.

A section is saved as soon as it is complete, and docs/performance.md is updated when the benchmark
ends. A section that lacks a peer is only printed, since a ratio to the remaining peers would
flatter us. A run with non-default options is also only printed, unless `--results` names a folder.
"""

import argparse
import contextlib
import math
import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import machine
import page
import results
from results import Table, Target, without_markup

NO_GOAL = "None"
LEFT_OUT_STATUS = 3

_RELATIONS: dict[str, Callable[[float, float], bool]] = {
    "at least": operator.ge,
    "over": operator.gt,
    "at most": operator.le,
    "under": operator.lt,
    "about": lambda figure, goal: figure <= 1.1 * goal,
}
_MOST_CASES_NAMED = 4


def show(figure: float, form: str = "{:.2f}", *, bold: bool = False) -> str:
    """Formats a figure. NaN means that noise was larger than the figure, and it meets no goal."""
    text = "in the noise" if math.isnan(figure) else form.format(figure)
    return f"**{text}**" if bold else text


def show_ratio(ratio: float) -> str:
    """Formats our speed over a peer's, in bold if we are slower."""
    return show(ratio, bold=ratio < 1)


class Section:
    """The figures that go into one data file."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.missing: list[str] = []
        self._tables: dict[str, Table] = {}
        self._notes: list[str] = []
        self._peers: list[str] = []
        self._targets: list[Target] = []

    def peer(self, name: str, version: str | None) -> None:
        """Records a peer's version. None means that the peer is not installed."""
        if version is None:
            self.missing.append(name)
        else:
            self._peers.append(f"{name} {version}".strip())

    def text(self, text: str) -> None:
        print(f"\n{text}", flush=True)
        self._notes.append(without_markup(text))

    def table(self, rows: Sequence[Sequence[str]], *, text_columns: int = 1) -> None:
        """Prints and records a table. Its first row is the heading, which starts with a title."""
        print(f"\n{page.table(rows, text_columns=text_columns)}", flush=True)
        title, figures = results.parse_table(rows, text_columns)
        self._tables[title] = figures

    def target(
        self,
        what: str,
        figures: float | Mapping[str, float],
        relation: str,
        goal: float,
        form: str = "{:.2f}",
        *,
        promised: bool = True,
        excuse: tuple[str, Sequence[str]] = ("", ()),
    ) -> None:
        """Records a target, which is met if every figure is in `relation` to `goal`.

        With `promised=False` it is a comparison for which the project has set no goal. `excuse`
        describes another way to meet the goal, and lists the cases that meet it that way.
        """
        cases = dict(figures) if isinstance(figures, Mapping) else {"": figures}
        if not cases:
            return
        meets, (other_way, excused) = _RELATIONS[relation], excuse
        missed = [case for case in cases if not meets(cases[case], goal) and case not in excused]

        def listed(names: Iterable[str]) -> str:
            shown = (f"{name} {show(cases[name], form)}" for name in names)
            return "; ".join(shown).strip()

        measured = listed(cases)
        if len(cases) > _MOST_CASES_NAMED:
            measured = f"{show(min(cases.values()), form)} to {show(max(cases.values()), form)}"
            if missed:
                worst = sorted(missed, key=lambda case: -abs(cases[case] - goal))[:2]
                measured += f". Missed in {len(missed)} of {len(cases)}, worst: {listed(worst)}"
        wanted = f"{relation.capitalize()} {form.format(goal)} {other_way}".strip()
        self._targets.append(
            Target(
                what=without_markup(what),
                goal=wanted if promised else NO_GOAL,
                measured=without_markup(measured),
                is_met=not missed,
            )
        )

    def print_targets(self) -> None:
        print()
        for target in self._targets:
            verdict = "ok  " if target["is_met"] else "LOSS"
            print(f"{verdict} {target['what']}: {target['measured']} (goal: {target['goal']})")

    def save(self, folder: Path) -> None:
        result = results.Result(
            hardware=machine.hardware(),
            software=", ".join([machine.software(), *self._peers]),
            tables=self._tables,
            notes=self._notes,
            targets=self._targets,
        )
        results.save(folder, self.name, result)


class Report:
    """One run of a benchmark. It saves its sections in `folder`, unless that is None."""

    def __init__(self, options: argparse.Namespace, folder: Path | None) -> None:
        self.options = options
        self.is_whole = True
        self.has_saved = False
        self._folder = folder

    def leave_out(self, reason: str) -> None:
        print(f"note: {reason}, so the earlier figures are kept", file=sys.stderr)
        self.is_whole = False

    @contextlib.contextmanager
    def section(self, name: str) -> Iterator[Section]:
        section = Section(name)
        yield section
        section.print_targets()
        if section.missing:
            self.leave_out(f"'{name}' lacks {' and '.join(dict.fromkeys(section.missing))}")
        elif self._folder:
            section.save(self._folder)
            self.has_saved = True


def parser(description: str | None, *, rounds: int | None = None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("build", type=Path, help="the build folder, also used for scratch files")
    made.add_argument("--results", type=Path, help="save in this folder, and leave the page alone")
    if rounds:
        made.add_argument("--rounds", type=int, default=rounds)
    return made


@contextlib.contextmanager
def reporting(made: argparse.ArgumentParser, words: list[str] | None = None) -> Iterator[Report]:
    """Runs a benchmark, and exits with LEFT_OUT_STATUS if something could not be measured."""
    options = made.parse_args(words)
    is_standard = options == made.parse_args([str(options.build)])
    options.build = options.build.resolve()
    report = Report(options, options.results or (results.FOLDER if is_standard else None))
    try:
        yield report
    finally:
        if is_standard and report.has_saved:
            page.update()
    if not report.is_whole:
        raise SystemExit(LEFT_OUT_STATUS)
