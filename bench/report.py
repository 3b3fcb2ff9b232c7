"""How every benchmark takes its options, prints its figures and writes them to the page.

A section is written as soon as it is whole. One that lacks a peer is only printed, since a ratio to
the other peers would flatter it. So is a run with options, unless it is given a page of its own.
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

PAGE = Path(__file__).resolve().parents[1] / "docs/performance.md"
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
    """NaN stands for a figure that noise has swallowed. It meets no goal."""
    text = "in the noise" if math.isnan(figure) else form.format(figure)
    return f"**{text}**" if bold else text


def show_ratio(ratio: float) -> str:
    """A loss is in bold."""
    return show(ratio, bold=ratio < 1)


class Section:
    def __init__(self, name: str) -> None:
        self.name = name
        self.missing: list[str] = []
        self.panels: Mapping[str, Mapping[str, tuple[float, float]]] = {}
        self._chart_peer = ""
        self._parts: list[str] = []
        self._peers: list[str] = []
        self._targets: list[page.Target] = []

    def peer(self, name: str, version: str | None) -> None:
        """Names a peer under the figures. One with no version is missing."""
        if version is None:
            self.missing.append(name)
        else:
            self._peers.append(f"{name} {version}".strip())

    def text(self, text: str) -> None:
        print(f"\n{text}", flush=True)
        self._parts.append(text)

    def table(self, rows: Iterable[Sequence[str]], *, text_columns: int = 1) -> None:
        self.text(page.table(rows, text_columns=text_columns))

    def chart(self, panels: Mapping[str, Mapping[str, tuple[float, float]]], peer: str) -> None:
        """The arguments are those of `chart.draw`."""
        self.panels, self._chart_peer = panels, peer
        self._parts.append(f"![Speed over {peer}]({self._chart_file()})")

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
        """A row of the summary, met if every figure is. One not promised shows only as a loss.

        `excuse` is another way to meet the goal, and the cases that do so.
        """
        cases = dict(figures) if isinstance(figures, Mapping) else {"": figures}
        if not cases:
            return
        meets, (other_way, excused) = _RELATIONS[relation], excuse
        missed = [case for case in cases if not meets(cases[case], goal) and case not in excused]

        def listed(names: Iterable[str]) -> str:
            shown = (f"{name} {show(cases[name], form, bold=name in missed)}" for name in names)
            return "; ".join(shown).strip()

        measured = listed(cases)
        if len(cases) > _MOST_CASES_NAMED:
            measured = f"{show(min(cases.values()), form)} to {show(max(cases.values()), form)}"
            if missed:
                worst = sorted(missed, key=lambda case: -abs(cases[case] - goal))[:2]
                measured += f". Missed in {len(missed)} of {len(cases)}, worst: {listed(worst)}"
        wanted = f"{relation.capitalize()} {form.format(goal)} {other_way}".strip()
        wanted = wanted if promised else page.NO_GOAL
        self._targets.append(page.Target(what, wanted, measured, not missed, machine.cpu()))

    def print_targets(self) -> None:
        print()
        for what, goal, measured, is_met, _ in self._targets:
            print(f"{'ok  ' if is_met else 'LOSS'} {what}: {measured} (goal: {goal})")

    def write(self, path: Path) -> None:
        origin = "; ".join([machine.hardware(), ", ".join([machine.software(), *self._peers])])
        comments = "\n".join(target.comment() for target in self._targets)
        body = "\n\n".join([*self._parts, f"*{origin}.*", comments]).strip()
        text = page.with_section(path.read_text(encoding="utf-8"), self.name, body)
        if self.panels:
            import chart  # Late, so that matplotlib is in no command's peak memory.

            chart.draw(path.parent / self._chart_file(), self.panels, self._chart_peer)
        draft = path.with_suffix(".draft")
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)

    def _chart_file(self) -> str:
        return f"charts/{self.name.replace(' ', '-')}.png"


class Report:
    def __init__(self, options: argparse.Namespace, path: Path | None) -> None:
        self.options = options
        self.is_whole = True
        self._path = path

    def leave_out(self, reason: str) -> None:
        print(f"note: {reason}, so the page keeps its earlier figures", file=sys.stderr)
        self.is_whole = False

    @contextlib.contextmanager
    def section(self, name: str) -> Iterator[Section]:
        section = Section(name)
        yield section
        section.print_targets()
        if section.missing:
            self.leave_out(f"'{name}' lacks {' and '.join(dict.fromkeys(section.missing))}")
        elif self._path:
            section.write(self._path)


def parser(description: str | None, *, rounds: int | None = None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("build", type=Path, help="has the programs, and takes what goes to disk")
    made.add_argument("--page", type=Path, help="write to this copy of docs/performance.md")
    if rounds:
        made.add_argument("--rounds", type=int, default=rounds)
    return made


@contextlib.contextmanager
def reporting(made: argparse.ArgumentParser, words: list[str] | None = None) -> Iterator[Report]:
    """Ends the program with LEFT_OUT_STATUS if something could not be measured."""
    options = made.parse_args(words)
    is_standard = options == made.parse_args([str(options.build)])
    options.build = options.build.resolve()
    report = Report(options, options.page or (PAGE if is_standard else None))
    yield report
    if not report.is_whole:
        raise SystemExit(LEFT_OUT_STATUS)
